/* Reads a query's packets from the archive, and saves them. */
#include "packet_query.h"

#include <stdio.h>
#include <stdlib.h>

#include "portglow/capture/writer.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/header_block.h"
#include "portglow/store/coverage.h"

enum {
    MOST_OVERHEAD = 96,    /* a packet's block and padding, with a section and an interface before it */
    STEP_PACKETS = 1 << 19 /* of a thread, between looks at whether it is still wanted */
};

pg_packet_query pg_packet_query_take(const pg_packet_archive *archive, const pg_selection *selection,
                                     int64_t from, int64_t to) {
    pg_packet_query query = {.archive = *archive, .selection = *selection, .from = PG_MAX(from, 0), .to = to};
    query.archive.rules = pg_rules_or_default(archive->rules);
    if (archive->recent) {
        query.range = pg_packet_ring_range(archive->recent, query.from, to, NULL);
        query.from = PG_MAX(pg_packet_range_start(query.range), PG_MIN(archive->start, to));
        query.dropped = query.from == to || pg_packet_range_start(query.range) > PG_MAX(from, archive->start);
    } else {
        query.pass_start = pg_recording_playhead(archive->recording).pass_start;
        query.from = PG_MAX(from, query.pass_start);
        query.to = PG_CLAMP(to, query.from, PG_LATEST_TIME);
    }
    return query;
}

bool pg_packet_archive_keeps(const pg_packet_archive *archive, int64_t from, int64_t to) {
    const pg_packet_query query = pg_packet_query_take(archive, &(pg_selection){0}, from, to);
    pg_packet_range_destroy(query.range);
    return query.from < query.to;
}

pg_archive_reader *pg_packet_query_open(const pg_packet_query *query, const pg_query_scan *scan,
                                        pg_batch_consumer consumer) {
    return pg_archive_reader_open(&(pg_archive_reader_desc){.archive = &query->archive,
                                                            .selection = &query->selection,
                                                            .pass_start = query->pass_start,
                                                            .from = query->from,
                                                            .range = query->range,
                                                            .in_order = !scan->in_any_order,
                                                            .to_save = scan->to_save,
                                                            .consumer = consumer});
}

void pg_packet_query_close(pg_archive_reader *reader, pg_query_scan *scan) {
    const pg_archive_progress progress = pg_archive_reader_describe(reader);
    scan->packets = progress.packets;
    scan->reached = progress.last_time;
    pg_archive_reader_close(reader);
}

bool pg_packet_query_scan(const pg_packet_query *query, pg_query_scan *scan, pg_batch_consumer consumer,
                          pg_error *error) {
    pg_archive_reader *reader = pg_packet_query_open(query, scan, consumer);
    bool well = true;
    while (well && pg_archive_reader_describe(reader).covered < query->to)
        well = scan->abandoned && *scan->abandoned
                   ? pg_fail(error, "the question was withdrawn")
                   : pg_archive_reader_step(reader, query->to, STEP_PACKETS, error);
    pg_packet_query_close(reader, scan);
    return well;
}

int64_t pg_packet_query_duration(const pg_packet_query *query, const pg_query_scan *scan) {
    const int64_t end =
        query->range ? query->to
                     : PG_MAX(query->pass_start + pg_recording_playhead(query->archive.recording).length,
                              scan->reached);
    return pg_rate_duration(scan->packets, PG_MIN(end, query->to) - query->from);
}

pg_decoded pg_packet_query_decode(const pg_packet_query *query, const uint8_t *bytes,
                                  pg_descriptor descriptor) {
    pg_decoded packet = pg_decode(bytes, descriptor, query->archive.tunnels);
    pg_rules_apply(query->archive.rules, bytes, descriptor, &packet);
    return packet;
}

typedef struct saving {
    const pg_packet_query *query;
    pg_writer *writer;
    uint64_t most_bytes;
    pg_saved *saved;
} saving;

static bool save_selected(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    const saving *job = context;
    for (uint32_t at = 0; at < batch->count; at++) {
        pg_descriptor descriptor = batch->descriptors[at];
        const uint8_t *bytes = batch->bytes + descriptor.offset;
        if (job->query->archive.headers_only)
            descriptor.captured = pg_headers_end(bytes, descriptor, job->query->archive.tunnels);
        if (job->most_bytes &&
            pg_writer_size(job->writer) + descriptor.captured + MOST_OVERHEAD > job->most_bytes)
            return pg_fail(error, "the capture has reached its limit");
        uint8_t *whole =
            job->query->archive.matched
                ? pg_matched_packets_find(job->query->archive.matched, bytes, &descriptor, batch->stamps[at])
                : NULL;
        descriptor.offset = 0;
        const pg_batch one = {.bytes = whole ? whole : bytes,
                              .descriptors = &descriptor,
                              .stamps = batch->stamps + at,
                              .count = 1};
        const bool stored = pg_writer_add(job->writer, &one, error);
        free(whole);
        if (!stored)
            return false;
        job->saved->packets++;
    }
    return true;
}

bool pg_packet_query_save(const pg_packet_query *query, const char *path, uint64_t most_bytes,
                          pg_saved *saved, pg_error *error) {
    *saved = (pg_saved){0};
    snprintf(saved->path, sizeof saved->path, "%s", path);
    saving job = {query, pg_writer_open(&(pg_writer_desc){.path = path, .never_overwrite = true}, error),
                  most_bytes, saved};
    if (!job.writer)
        return false;
    saved->cut = !pg_packet_query_scan(query, &(pg_query_scan){.to_save = true},
                                       (pg_batch_consumer){.context = &job, .consume = save_selected}, error);
    saved->bytes = pg_writer_size(job.writer);
    return pg_writer_close(job.writer, error) && (!saved->cut || saved->packets);
}
