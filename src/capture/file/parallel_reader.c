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
    SPARSE_RECORD = 256,        /* from this mean size on, mapping beats reading */
    SPARSE_CHUNKS = 8           /* taken at once then, since little of them has to fit the cache */
};

typedef struct team {
    pg_chunk_scheduler chain;
    uint32_t queues_open;
    _Atomic uint64_t received;
    pg_said said;
} team;

typedef struct queue {
    pg_source base;
    team *team;
    pg_file_filter filter;
    pg_records records;
    pg_file_view window;
    uint32_t file;
    bool sparse; /* the last chunk's records were large */
    bool faulty; /* `fault` is due once the records before it have been delivered */
    pg_error fault;
    pg_chunk_candidate claim;
    /* What this queue believes of the file. It guesses only while `format` is set. */
    pg_section section;
} queue;

/* Parses on, widening the window for records of up to `longest` bytes. */
static pg_parsed parse(queue *self, pg_parser *parser, pg_section *section, uint32_t longest) {
    for (;;) {
        parser->bytes = self->window.bytes;
        parser->size = self->window.size;
        const pg_parsed parsed = pg_format_parse(parser, section, &self->records);
        if (parsed != PG_PARSED_SHORT || parser->needed > longest ||
            !pg_file_view_grow(&self->window, parser->at + parser->needed))
            return parsed;
    }
}

static void load(queue *self, bool mapped) {
    pg_file_view_move(&self->window, self->claim.chunk.offset, mapped);
    pg_file_view_grow(&self->window, self->claim.chunk.size + OVERLAP);
}

/* Fills in the claim, and the records that go with it. */
static void guess(queue *self) {
    pg_chunk_candidate *claim = &self->claim;
    pg_parser parser = {.bytes = self->window.bytes, .size = self->window.size, .stop = claim->chunk.size};
    if (self->window.mapped)
        pg_format_prefetch(&parser, &self->section);
    parser.at = pg_format_guess(&parser, &self->section);
    claim->start = claim->chunk.offset + parser.at;
    const pg_parsed parsed = parse(self, &parser, &self->section, LONGEST_UNPROVED);
    claim->end = claim->chunk.offset + parser.at;
    if (parsed == PG_PARSED_ALL && !self->window.truncated)
        claim->section = &self->section;
}

/* So that the queue's first guess in a file can be right. */
static void read_headers(queue *self) {
    pg_parser parser = {.stop = PG_MIN(PG_FIRST_CHUNK, self->team->chain.playlist.desc.chunk_size)};
    pg_file_view_move(&self->window, 0, false);
    pg_file_view_grow(&self->window, parser.stop);
    pg_section_reset(&self->section);
    self->records.count = 0;
    while (parse(self, &parser, &self->section, 0) == PG_PARSED_HEADER)
        continue;
}

static bool fail_parse(queue *self, const pg_parser *parser, pg_parsed parsed, uint64_t offset) {
    const char *path = self->team->chain.playlist.desc.paths[self->file];
    if (self->window.failure)
        return pg_fail(&self->fault, "cannot read %s at byte %" PRIu64 ": %s; check the disk", path, offset,
                       strerror(self->window.failure));
    if (self->window.truncated)
        return pg_byte_stream_fail_truncated(path, offset, &self->fault);
    return pg_format_fail(parser, parsed, path, offset, &self->fault);
}

/* With the turn: parses from the proved start, with the chain's own section. It reads rather than maps, since
 * a mapping of a truncated file shows zeros, which pass for records. */
static bool parse_proved(queue *self, pg_chunk_scheduler *chain) {
    const pg_chunk *chunk = &self->claim.chunk;
    pg_parser parser = {.at = (uint32_t)(chain->proved - chunk->offset), .stop = chunk->size};
    self->records.count = 0;
    if (self->window.mapped && parser.at < parser.stop)
        load(self, false);
    for (;;) {
        const uint32_t before = self->records.count;
        const pg_parsed parsed = parse(self, &parser, &chain->section, PG_LONGEST_BLOCK);
        chain->proved = chunk->offset + parser.at;
        if (self->records.count > before &&
            !pg_file_filter_check(&self->filter, &chain->section, &self->fault)) {
            self->records.count = before;
            return false;
        }
        if (parsed != PG_PARSED_HEADER)
            return parsed == PG_PARSED_ALL || fail_parse(self, &parser, parsed, chain->proved);
    }
}

static void correct(queue *self, pg_chunk_scheduler *chain) {
    if (!parse_proved(self, chain))
        self->faulty = pg_chunk_scheduler_fail(chain);
    memcpy(&self->section, &chain->section, pg_section_size(&chain->section));
    pg_chunk_scheduler_resume(chain);
}

static void take_chunk(queue *self) {
    pg_chunk_scheduler *chain = &self->team->chain;
    const pg_chunk *chunk = &self->claim.chunk;
    if (self->window.file < 0 || self->file != chunk->file) {
        self->file = chunk->file;
        pg_file_view_open(&self->window, chain->playlist.desc.paths[chunk->file],
                          pg_chunk_scheduler_file_size(chain, chunk->file));
        read_headers(self);
    }
    const bool guessing = chunk->offset > 0 && self->section.format != PG_FILE_UNREAD;
    self->records.count = 0;
    self->claim.section = NULL;
    load(self, guessing && self->sparse);
    if (guessing)
        guess(self);

    const pg_verdict verdict = pg_chunk_scheduler_judge(chain, &self->claim);
    if (verdict == PG_VERDICT_WRONG) {
        correct(self, chain);
    } else if (verdict == PG_VERDICT_TOO_LATE) {
        self->records.count = 0;
    } else if (self->records.count > 0 &&
               !pg_file_filter_check(&self->filter, &self->section, &self->fault)) {
        self->records.count = 0;
        self->faulty = pg_chunk_scheduler_fail(chain);
    }
    self->sparse =
        !chain->playlist.desc.whole_packets && (uint64_t)self->records.count * SPARSE_RECORD < chunk->size;
}

static pg_read read_batch(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    (void)wait;
    queue *self = (queue *)source;
    pg_chunk_scheduler *chain = &self->team->chain;
    /* The last batch was proved, and then the file lost bytes from under its mapping. */
    if (self->window.truncated && self->window.mapped && pg_chunk_scheduler_fail(chain))
        self->faulty = !fail_parse(self, NULL, PG_PARSED_SHORT, self->window.offset);
    if (self->faulty) {
        *error = self->fault;
        return PG_READ_FAILED;
    }
    pg_file_view_release(&self->window); /* before the next chunk, which others may come to wait for */
    const uint32_t size = chain->playlist.desc.chunk_size * (self->sparse ? SPARSE_CHUNKS : 1);
    if (!pg_chunk_scheduler_deal(chain, size, &self->claim.chunk))
        return PG_READ_END;
    const int64_t started = pg_now();
    take_chunk(self);
    *batch = pg_file_filter_apply(&self->filter, self->window.bytes, &self->records);
    self->team->received += batch->count;
    pg_timing_add(PG_STAGE_READ, pg_now() - started);
    return PG_READ_PACKETS;
}

static void describe(pg_source *source, pg_source_status *status) {
    team *shared = ((queue *)source)->team;
    *status =
        pg_playlist_status(&shared->chain.playlist, shared->chain.shown_file, shared->chain.shown_offset);
    status->received = shared->received;
}

static void close_queue(pg_source *source) {
    queue *self = (queue *)source;
    team *shared = self->team;
    pg_file_view_close(&self->window);
    pg_records_destroy(&self->records);
    pg_file_filter_close(&self->filter);
    sem_destroy(&self->claim.judged);
    free(self);
    if (--shared->queues_open > 0)
        return;
    pg_playlist_close(&shared->chain.playlist);
    free(shared);
}

bool pg_file_open_parallel(pg_playlist playlist, uint32_t threads, pg_rx_queues *queues, pg_error *error) {
    static const pg_source_ops ops = {.read = read_batch, .status = describe, .close = close_queue};
    const uint64_t chunks = playlist.starts[playlist.desc.path_count] / playlist.desc.chunk_size + 1;
    const uint32_t count = (uint32_t)PG_MIN(PG_MIN(threads, PG_MOST_WORKERS), chunks);
    team *shared = pg_alloc(1, sizeof *shared);
    pg_chunk_scheduler_start(&shared->chain, playlist, count);
    do {
        queue *self = pg_alloc(1, sizeof *self);
        self->base = (pg_source){&ops, PG_SOURCE_FILE};
        self->team = shared;
        self->records = pg_records_create(playlist.desc.chunk_size * SPARSE_CHUNKS);
        self->window = PG_FILE_VIEW_CLOSED;
        sem_init(&self->claim.judged, 0, 0);
        shared->queues_open++;
        queues->list[queues->count++] = &self->base;
        if (!pg_file_filter_open(&self->filter, playlist.desc.filter, &shared->said, error)) {
            pg_rx_queues_close(queues);
            return false;
        }
    } while (queues->count < count);
    return true;
}
