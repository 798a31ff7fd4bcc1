/* Reads plain files on many threads. Each takes the next chunk, guesses where its first record starts, and
 * parses from there. It then waits its turn, when the chunk before has shown where that record really starts.
 * A right guess is thereby proved; after a wrong one the chunk is parsed again. Nothing is counted unproved.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "file_filter.h"
#include "input.h"
#include "playlist.h"
#include "portglow/timing.h"
#include "window.h"

enum {
    OVERLAP = 4096,             /* read past a chunk's end, for the record that straddles it */
    LONGEST_UNPROVED = 1 << 20, /* a longer record is not read on a guess */
    SPARSE_RECORD = 256,        /* from this mean size on, mapping beats reading */
    SPINS = 4000
};

typedef struct chunk {
    uint64_t turn;
    uint32_t file;
    uint64_t offset;
    uint32_t size;
} chunk;

typedef struct team {
    pg_playlist playlist;
    uint32_t lanes_open;

    pthread_mutex_t dealing; /* guards `next` */
    chunk next;

    /* The turn is the lock on what follows it: stored with release, loaded with acquire. */
    _Atomic uint64_t turn;
    _Atomic uint32_t sleepers;
    pthread_mutex_t sleeping;
    pthread_cond_t turn_passed;
    uint64_t proved;  /* offset of the next record in the current file */
    uint64_t version; /* counts changes to `section` */
    pg_section section;

    atomic_bool failed;
    _Atomic uint32_t shown_file;
    _Atomic uint64_t shown_offset, received;
    pg_said said;
} team;

typedef struct lane {
    pg_source base;
    team *team;
    pg_file_filter filter;
    pg_records records;
    pg_file_window window;
    uint32_t file;
    bool sparse; /* the last chunk's records were large */
    bool faulty; /* `fault` is due once the records before it have been delivered */
    pg_error fault;
    uint64_t version; /* of `section`, this lane's copy of the team's; 0 while it has none */
    pg_section section;
} lane;

static uint64_t file_size(const team *shared, uint32_t file) {
    return shared->playlist.starts[file + 1] - shared->playlist.starts[file];
}

/* A file's first chunk is small, since every guess waits for the headers in it. */
static bool deal(team *shared, chunk *dealt) {
    pthread_mutex_lock(&shared->dealing);
    chunk *next = &shared->next;
    const bool any = next->file < shared->playlist.desc.path_count && !atomic_load(&shared->failed);
    if (any) {
        const uint64_t left = file_size(shared, next->file) - next->offset;
        const uint32_t chunk_size = shared->playlist.desc.chunk_size;
        next->size = (uint32_t)PG_MIN(left, next->offset ? chunk_size : PG_MIN(chunk_size, 4096));
        *dealt = *next;
        *next = next->size < left ? (chunk){next->turn + 1, next->file, next->offset + next->size, 0}
                                  : (chunk){next->turn + 1, next->file + 1, 0, 0};
    }
    pthread_mutex_unlock(&shared->dealing);
    return any;
}

/* A turn usually lasts well under a microsecond, far less than it takes to sleep and wake. */
static void await_turn(team *shared, uint64_t turn) {
    for (uint32_t spin = 0; spin < SPINS; spin++) {
        if (atomic_load_explicit(&shared->turn, memory_order_acquire) == turn)
            return;
        PG_RELAX();
    }
    pthread_mutex_lock(&shared->sleeping);
    shared->sleepers++;
    while (atomic_load(&shared->turn) != turn)
        pthread_cond_wait(&shared->turn_passed, &shared->sleeping);
    shared->sleepers--;
    pthread_mutex_unlock(&shared->sleeping);
}

static void pass_turn(team *shared) {
    atomic_fetch_add(&shared->turn, 1);
    if (atomic_load(&shared->sleepers) == 0)
        return;
    pthread_mutex_lock(&shared->sleeping);
    pthread_cond_broadcast(&shared->turn_passed);
    pthread_mutex_unlock(&shared->sleeping);
}

/* Parses on, widening the window for records of up to `longest` bytes. */
static pg_parsed parse(lane *self, pg_parser *parser, pg_section *section, uint32_t longest) {
    for (;;) {
        parser->bytes = self->window.bytes;
        parser->size = self->window.size;
        const pg_parsed parsed = pg_format_parse(parser, section, &self->records);
        if (parsed != PG_PARSED_SHORT || parser->needed > longest)
            return parsed;
        if (!pg_file_window_grow(&self->window, parser->at + parser->needed))
            return parsed;
    }
}

/* Returns the guessed start, with the records from there parsed and `parser` past them; or NO_GUESS. */
#define NO_GUESS UINT32_MAX
static uint32_t guess(lane *self, pg_parser *parser) {
    if (self->version == 0)
        return NO_GUESS;
    const uint32_t start = parser->at = pg_format_guess(parser, &self->section);
    const pg_parsed parsed = parse(self, parser, &self->section, LONGEST_UNPROVED);
    if (parsed == PG_PARSED_HEADER) /* it may be none, and it has changed the copy */
        self->version = 0;
    return parsed == PG_PARSED_ALL && !self->window.truncated ? start : NO_GUESS;
}

static bool fail_parse(lane *self, const pg_parser *parser, pg_parsed parsed, uint64_t offset) {
    const char *path = self->team->playlist.desc.paths[self->file];
    if (self->window.failure)
        return pg_fail(&self->fault, "cannot read %s at byte %" PRIu64 ": %s; check the disk", path, offset,
                       strerror(self->window.failure));
    if (self->window.truncated)
        return pg_input_fail_truncated(path, offset, &self->fault);
    return pg_format_fail(parser, parsed, path, offset, &self->fault);
}

/* In turn: parses from the proved start, with the team's own section. It reads rather than maps, since a
 * mapping of a truncated file shows zeros, which pass for records. */
static bool parse_proved(lane *self, const chunk *part, pg_parser *parser) {
    team *shared = self->team;
    *parser = (pg_parser){.at = (uint32_t)(shared->proved - part->offset), .stop = part->size};
    self->records.count = 0;
    if (self->window.mapped && parser->at < parser->stop) {
        pg_file_window_move(&self->window, part->offset, false);
        pg_file_window_grow(&self->window, part->size + OVERLAP);
    }
    for (;;) {
        const uint32_t before = self->records.count;
        const pg_parsed parsed = parse(self, parser, &shared->section, PG_LONGEST_BLOCK);
        if (self->records.count > before &&
            !pg_file_filter_check(&self->filter, &shared->section, &self->fault)) {
            self->records.count = before;
            return false;
        }
        if (parsed != PG_PARSED_HEADER)
            return parsed == PG_PARSED_ALL || fail_parse(self, parser, parsed, part->offset + parser->at);
        shared->version++;
    }
}

/* In turn: leaves the chunk's true records in the lane, and the next chunk's true start with the team. */
static void prove(lane *self, const chunk *part, pg_parser *parser, uint32_t guessed) {
    team *shared = self->team;
    if (part->offset == 0) {
        shared->proved = 0;
        shared->version++;
        pg_section_reset(&shared->section);
    }
    const bool right =
        guessed != NO_GUESS && self->version == shared->version && shared->proved == part->offset + guessed;
    self->faulty = !right && !parse_proved(self, part, parser);
    if (self->faulty)
        atomic_store(&shared->failed, true);
    shared->proved = part->offset + parser->at;
    if (self->version != shared->version && shared->section.format != PG_FILE_UNREAD && self->records.count) {
        memcpy(&self->section, &shared->section, pg_section_size(&shared->section));
        self->version = shared->version;
    }
    atomic_store_explicit(&shared->shown_file, part->file, memory_order_relaxed);
    atomic_store_explicit(&shared->shown_offset, shared->proved, memory_order_relaxed);
}

static void take_chunk(lane *self, const chunk *part) {
    team *shared = self->team;
    if (self->window.file < 0 || self->file != part->file) {
        self->file = part->file;
        self->version = 0;
        pg_file_window_open(&self->window, shared->playlist.desc.paths[part->file],
                            file_size(shared, part->file));
    }
    pg_file_window_move(&self->window, part->offset,
                        getenv("PG_MAP") ? atoi(getenv("PG_MAP")) && self->version
                                         : self->sparse && self->version);
    pg_file_window_grow(&self->window, part->size + OVERLAP);
    pg_parser parser = {.bytes = self->window.bytes, .size = self->window.size, .stop = part->size};
    self->records.count = 0;
    const uint32_t guessed = guess(self, &parser);

    await_turn(shared, part->turn);
    if (atomic_load(&shared->failed))
        self->records.count = 0;
    else
        prove(self, part, &parser, guessed);
    pass_turn(shared);
    self->sparse = (uint64_t)self->records.count * SPARSE_RECORD < part->size;
}

static pg_read read_batch(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    (void)wait;
    lane *self = (lane *)source;
    /* The last batch was proved, and then the file lost bytes from under its mapping. */
    if (self->window.truncated && self->window.mapped && !atomic_exchange(&self->team->failed, true))
        self->faulty = !fail_parse(self, NULL, PG_PARSED_SHORT, self->window.offset);
    if (self->faulty) {
        *error = self->fault;
        return PG_READ_FAILED;
    }
    chunk part;
    if (!deal(self->team, &part)) {
        pg_file_window_close(&self->window); /* here, so that the lanes unmap in parallel */
        return PG_READ_END;
    }
    const int64_t started = pg_now();
    take_chunk(self, &part);
    *batch = pg_file_filter_apply(&self->filter, self->window.bytes, &self->records);
    self->team->received += batch->count;
    pg_timing_add(PG_STAGE_READ, pg_now() - started);
    return PG_READ_PACKETS;
}

static void describe(pg_source *source, pg_source_status *status) {
    team *shared = ((lane *)source)->team;
    *status = pg_playlist_status(&shared->playlist, shared->shown_file, shared->shown_offset);
    status->received = shared->received;
}

static void close_lane(pg_source *source) {
    lane *self = (lane *)source;
    team *shared = self->team;
    pg_file_window_close(&self->window);
    pg_records_destroy(&self->records);
    pg_file_filter_close(&self->filter);
    free(self);
    if (--shared->lanes_open > 0)
        return;
    pg_playlist_close(&shared->playlist);
    free(shared);
}

bool pg_file_open_parallel(pg_playlist playlist, uint32_t threads, pg_lanes *lanes, pg_error *error) {
    static const pg_source_ops ops = {.read = read_batch, .status = describe, .close = close_lane};
    const uint64_t chunks = playlist.starts[playlist.desc.path_count] / playlist.desc.chunk_size + 1;
    team *shared = pg_alloc(1, sizeof *shared);
    shared->playlist = playlist;
    pthread_mutex_init(&shared->dealing, NULL);
    pthread_mutex_init(&shared->sleeping, NULL);
    pthread_cond_init(&shared->turn_passed, NULL);
    do {
        lane *self = pg_alloc(1, sizeof *self);
        self->base = (pg_source){&ops, PG_SOURCE_FILE};
        self->team = shared;
        self->records = pg_records_create(playlist.desc.chunk_size);
        self->window = PG_FILE_WINDOW_CLOSED;
        shared->lanes_open++;
        lanes->list[lanes->count++] = &self->base;
        if (!pg_file_filter_open(&self->filter, playlist.desc.filter, &shared->said, error)) {
            pg_lanes_close(lanes);
            return false;
        }
    } while (lanes->count < PG_MIN(PG_MIN(threads, PG_MOST_LANES), chunks));
    return true;
}
