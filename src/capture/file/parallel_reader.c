/* Reads plain files on many threads. Each takes the next chunk, guesses where its first record starts, and
 * parses from there. The chunk before then shows where that record really starts: a right guess is thereby
 * proved, and after a wrong one the chunk is parsed again. Nothing is counted unproved. */
#include <inttypes.h>
#include <stdlib.h>

#include "byte_stream.h"
#include "chunk_scheduler.h"
#include "file_filter.h"
#include "file_view.h"
#include "portglow/base/timing.h"

enum {
    OVERLAP = 4096,             /* read past a chunk's end, for the record that straddles it */
    LONGEST_UNPROVED = 1 << 20, /* a longer record is not read on a guess */
    DENSE_RECORD = 100,         /* up to this mean size, with its header, one is not worth cutting down */
    SPARSE_RECORD = 256,        /* from this mean size on, mapping beats reading */
    SPARSE_CHUNKS = 8           /* taken at once then, since little of them has to fit the cache */
};

typedef struct shared_input {
    pg_chunk_scheduler scheduler;
    uint32_t queues_open;
    _Atomic uint64_t received;
    uint64_t seeks;
    pg_said said;
} shared_input;

/* Only the used part of `section` is allocated in one that is handed out. */
struct pg_seek_pos {
    uint32_t file;
    uint64_t offset, packets;
    pg_section section;
};

typedef struct queue {
    pg_source base;
    shared_input *shared;
    pg_file_filter filter;
    pg_records records;
    pg_drop_records drops;
    pg_file_view view;
    uint32_t file;
    uint32_t parsed;   /* records of the last chunk, before the filter */
    bool dealt;        /* a chunk, since the last seek */
    bool lost_mapping; /* likewise */
    bool sparse;       /* the last chunk's records were large */
    pg_chunk_candidate candidate;
    /* What this queue believes of the file. It guesses only while `format` is set. */
    pg_section section;
    pg_seek_pos start; /* of the batch last read */
    uint64_t seeks;    /* that it has caught up with */
} queue;

/* Parses on, widening the view for records of up to `longest` bytes. */
static pg_parsed parse(queue *self, pg_parser *parser, pg_section *section, uint32_t longest) {
    for (;;) {
        parser->bytes = self->view.bytes;
        parser->size = self->view.size;
        parser->offset = self->view.offset;
        parser->links = self->shared->scheduler.playlist.desc.links;
        const pg_parsed parsed = pg_format_parse(parser, section, &self->records);
        if (parsed != PG_PARSED_SHORT || parser->needed > longest ||
            !pg_file_view_grow(&self->view, parser->at + parser->needed))
            return parsed;
    }
}

static void load(queue *self, bool mapped) {
    pg_file_view_move(&self->view, self->candidate.chunk.offset, mapped);
    pg_file_view_grow(&self->view, self->candidate.chunk.size + OVERLAP);
}

/* Fills in the candidate, and the records that go with it. */
static void guess(queue *self) {
    pg_chunk_candidate *candidate = &self->candidate;
    pg_parser parser = {.bytes = self->view.bytes,
                        .size = self->view.size,
                        .stop = candidate->chunk.size,
                        .drops = &self->drops};
    if (self->view.mapped)
        pg_format_prefetch(&parser, &self->section);
    parser.at = pg_format_guess(&parser, &self->section);
    self->section.last_stamp = PG_STAMP_UNKNOWN;
    candidate->start = candidate->chunk.offset + parser.at;
    const pg_parsed parsed = parse(self, &parser, &self->section, LONGEST_UNPROVED);
    candidate->end = candidate->chunk.offset + parser.at;
    self->parsed = self->records.count;
    pg_error misfit;
    if (parsed == PG_PARSED_ALL && pg_file_filter_check(&self->filter, &self->section, &misfit) &&
        pg_file_filter_apply(&self->filter, self->view.bytes, &self->records, &self->drops, true) &&
        !self->view.truncated)
        candidate->section = &self->section;
    candidate->packets = self->records.count;
}

/* So that the queue's first guess in a file can be right. */
static void read_headers(queue *self) {
    pg_parser parser = {.stop = PG_MIN(PG_FIRST_CHUNK, self->shared->scheduler.playlist.desc.chunk_size)};
    pg_file_view_move(&self->view, 0, false);
    pg_file_view_grow(&self->view, parser.stop);
    pg_section_reset(&self->section);
    self->records.count = 0;
    while (parse(self, &parser, &self->section, 0) == PG_PARSED_HEADER)
        continue;
}

static bool fail_parse(const queue *self, const pg_parser *parser, pg_parsed parsed, uint64_t offset,
                       pg_error *fault) {
    const char *path = self->shared->scheduler.playlist.desc.paths[self->file];
    if (self->view.file < 0)
        return pg_file_fail_open(path, self->view.failure, fault);
    if (self->view.failure)
        return pg_fail(fault, "cannot read %s at byte %" PRIu64 ": %s; check the disk", path, offset,
                       strerror(self->view.failure));
    if (self->view.truncated)
        return pg_byte_stream_fail_truncated(path, offset, fault);
    return pg_format_fail(parser, parsed, path, offset, fault);
}

/* With the turn: parses from the proved start, with the scheduler's own section. It reads rather than maps,
 * since a mapping of a truncated file shows zeros, which pass for records. */
static bool parse_proved(queue *self, pg_chunk_scheduler *scheduler, pg_error *fault) {
    const pg_chunk *chunk = &self->candidate.chunk;
    pg_parser parser = {.at = (uint32_t)(scheduler->proved - chunk->offset),
                        .stop = chunk->size,
                        .in_order = true,
                        .drops = &self->drops};
    self->records.count = 0;
    self->drops.count = 0;
    if (self->view.mapped && parser.at < parser.stop)
        load(self, false);
    for (;;) {
        const uint32_t before = self->records.count;
        const pg_parsed parsed = parse(self, &parser, &scheduler->section, PG_LONGEST_BLOCK);
        scheduler->proved = chunk->offset + parser.at;
        if (self->records.count > before &&
            !pg_file_filter_check(&self->filter, &scheduler->section, fault)) {
            self->records.count = before;
            return false;
        }
        if (parsed != PG_PARSED_HEADER)
            return parsed == PG_PARSED_ALL || fail_parse(self, &parser, parsed, scheduler->proved, fault);
    }
}

static void note_start(queue *self, uint64_t offset, const pg_section *section) {
    self->start.file = self->file;
    self->start.offset = offset;
    self->start.packets = self->candidate.packets_before;
    memcpy(&self->start.section, section, pg_section_size(section));
}

static void accept_guess(queue *self) {
    note_start(self, self->candidate.start, &self->section);
    self->start.section.last_stamp = self->candidate.stamp_before;
    for (uint32_t index = 0; index < self->records.count && self->records.stamps[index] == PG_STAMP_UNKNOWN;
         index++)
        self->records.stamps[index] = self->candidate.stamp_before;
}

static void correct(queue *self, pg_chunk_scheduler *scheduler) {
    note_start(self, scheduler->proved, &scheduler->section);
    pg_error fault;
    const bool sound = parse_proved(self, scheduler, &fault);
    self->parsed = self->records.count;
    pg_file_filter_apply(&self->filter, self->view.bytes, &self->records, &self->drops, false);
    self->candidate.packets = self->records.count;
    if (!sound)
        pg_chunk_scheduler_fail(scheduler, self->file, &fault, scheduler->packets + self->records.count);
    memcpy(&self->section, &scheduler->section, pg_section_size(&scheduler->section));
    pg_chunk_scheduler_resume(scheduler, &self->candidate);
}

static void take_chunk(queue *self) {
    pg_chunk_scheduler *scheduler = &self->shared->scheduler;
    const pg_chunk *chunk = &self->candidate.chunk;
    if (self->view.file < 0 || self->file != chunk->file) {
        self->file = chunk->file;
        self->drops.file = scheduler->playlist.files[chunk->file].given;
        pg_file_view_open(&self->view, scheduler->playlist.files[chunk->file].shared,
                          pg_chunk_scheduler_file_size(scheduler, chunk->file));
        read_headers(self);
    }
    const bool guessing = chunk->offset > 0 && self->section.format != PG_FILE_UNREAD;
    self->records.count = 0;
    self->drops.count = 0;
    self->parsed = 0;
    self->candidate.section = NULL;
    self->view.lent = self->base.room;
    self->view.lent_size = self->base.room_wanted;
    load(self, guessing && self->sparse);
    if (guessing)
        guess(self);

    const pg_verdict verdict = pg_chunk_scheduler_judge(scheduler, &self->candidate);
    if (verdict == PG_VERDICT_WRONG)
        correct(self, scheduler);
    else if (verdict == PG_VERDICT_PROVED)
        accept_guess(self);
    else
        self->records.count = 0;
    self->sparse =
        !scheduler->playlist.desc.whole_packets && (uint64_t)self->parsed * SPARSE_RECORD < chunk->size;
    const bool dense = (uint64_t)self->records.count * DENSE_RECORD >= chunk->size;
    self->base.room_wanted = dense ? scheduler->playlist.desc.chunk_size + OVERLAP : 0;
}

/* Faults are reported by the queue that had the last chunk. It knows of all but a mapping lost later, and it
 * does not come back for more where a limit has ended the run before them. */
static pg_read meet_end(queue *self, pg_error *error) {
    pg_chunk_scheduler *scheduler = &self->shared->scheduler;
    const bool last = self->dealt && pg_chunk_scheduler_was_last(scheduler, &self->candidate.chunk);
    return last || self->lost_mapping ? pg_playlist_outcome(&scheduler->playlist, error) : PG_READ_END;
}

static pg_read read_batch(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    (void)wait;
    queue *self = (queue *)source;
    pg_chunk_scheduler *scheduler = &self->shared->scheduler;
    if (self->seeks != self->shared->seeks) {
        self->dealt = self->lost_mapping = false;
        if (self->view.failure || self->view.truncated)
            pg_file_view_close(&self->view);
    }
    self->seeks = self->shared->seeks;
    /* The last batch was proved, and then the file lost bytes from under its mapping. */
    if (self->view.truncated && self->view.mapped) {
        pg_error fault;
        fail_parse(self, NULL, PG_PARSED_SHORT, self->view.offset, &fault);
        pg_chunk_scheduler_fail(scheduler, self->file, &fault, self->candidate.packets_before);
        self->lost_mapping = true;
    }
    pg_file_view_release(&self->view); /* before the next chunk, which others may come to wait for */
    const uint32_t size = scheduler->playlist.desc.chunk_size * (self->sparse ? SPARSE_CHUNKS : 1);
    if (!pg_chunk_scheduler_deal(scheduler, size, &self->candidate.chunk))
        return meet_end(self, error);
    self->dealt = true;
    const int64_t started = pg_now();
    take_chunk(self);
    *batch = pg_records_batch(&self->records, self->view.bytes);
    batch->file = self->file;
    batch->sequence = self->candidate.chunk.turn;
    batch->overlap_start = PG_MAX(scheduler->playlist.files[self->file].overlap_start, 0);
    self->shared->received += batch->count;
    pg_timing_add(PG_STAGE_READ, pg_now() - started);
    return PG_READ_PACKETS;
}

static void describe(pg_source *source, pg_source_status *status) {
    shared_input *shared = ((queue *)source)->shared;
    *status = pg_playlist_status(&shared->scheduler.playlist, shared->scheduler.shown_file,
                                 shared->scheduler.shown_offset);
    status->received = shared->received;
}

static bool find_losses(pg_source *source, uint64_t packets, pg_drops *drops, pg_error *error) {
    return pg_loss_log_before(((queue *)source)->shared->scheduler.playlist.losses, packets, drops, error);
}

static void describe_links(pg_source *source, pg_input_place place, pg_link_list *list) {
    pg_loss_log_describe_links(((queue *)source)->shared->scheduler.playlist.losses, place, list);
}

static void close_queue(pg_source *source) {
    queue *self = (queue *)source;
    shared_input *shared = self->shared;
    pg_file_view_close(&self->view);
    pg_records_destroy(&self->records);
    pg_file_filter_close(&self->filter);
    free(self->drops.list);
    sem_destroy(&self->candidate.judged);
    free(self);
    if (--shared->queues_open > 0)
        return;
    pg_chunk_scheduler_close(&shared->scheduler);
    free(shared);
}

static void name_file(pg_source *source, uint32_t file, pg_source_status *status) {
    const pg_source_status then = pg_playlist_status(&((queue *)source)->shared->scheduler.playlist, file, 0);
    memcpy(status->name, then.name, sizeof status->name);
}

static pg_seek_pos *mark_batch(pg_source *source) {
    const pg_seek_pos *start = &((queue *)source)->start;
    return pg_copy(start, offsetof(pg_seek_pos, section) + pg_section_size(&start->section));
}

static bool seek(pg_source *source, const pg_seek_pos *mark, pg_error *error) {
    (void)error;
    shared_input *shared = ((queue *)source)->shared;
    shared->seeks++;
    pg_chunk_scheduler_seek(&shared->scheduler, mark ? mark->file : 0, mark ? mark->offset : 0,
                            mark ? mark->packets : 0, mark ? &mark->section : NULL);
    return true;
}

static bool clone_queues(pg_source *source, uint32_t threads, pg_rx_queues *queues, pg_error *error) {
    return pg_file_open_parallel(pg_playlist_copy(&((queue *)source)->shared->scheduler.playlist), threads,
                                 true, queues, error);
}

bool pg_file_open_parallel(pg_playlist playlist, uint32_t threads, bool quiet, pg_rx_queues *queues,
                           pg_error *error) {
    static const pg_source_ops ops = {.read = read_batch,
                                      .status = describe,
                                      .close = close_queue,
                                      .mark = mark_batch,
                                      .seek = seek,
                                      .clone_queues = clone_queues,
                                      .name_file = name_file,
                                      .losses = find_losses,
                                      .describe_links = describe_links};
    const uint64_t chunks = playlist.starts[playlist.desc.path_count] / playlist.desc.chunk_size + 1;
    const uint32_t count = (uint32_t)PG_MIN(PG_MIN(threads, PG_MOST_WORKERS), chunks);
    shared_input *shared = pg_alloc(1, sizeof *shared);
    pg_chunk_scheduler_start(&shared->scheduler, playlist, count);
    do {
        queue *self = pg_alloc(1, sizeof *self);
        self->base = (pg_source){.ops = &ops, .kind = PG_SOURCE_FILE};
        self->shared = shared;
        self->records = pg_records_create(playlist.desc.chunk_size * SPARSE_CHUNKS);
        self->view = PG_FILE_VIEW_CLOSED;
        self->candidate.drops = &self->drops;
        sem_init(&self->candidate.judged, 0, 0);
        shared->queues_open++;
        queues->list[queues->count++] = &self->base;
        if (!pg_file_filter_open(&self->filter, playlist.desc.filter, quiet ? NULL : &shared->said, error)) {
            pg_rx_queues_close(queues);
            return false;
        }
    } while (queues->count < count);
    return true;
}
