/* Reads a playlist on one thread, merging by stamp the files that overlap, and can return to any batch of it.
 * A file is opened when the merge reaches its first stamp. While only one is open, nothing is copied. */
#include <stdlib.h>

#include "merge_input.h"
#include "playlist.h"
#include "portglow/base/timing.h"

enum {
    FEW_INPUTS = 4,           /* up to so many read whole chunks */
    CROWDED_CHUNK = 32 << 10, /* for the others, to spare memory and the cache */
    /* Each batch costs a visit to every open file, so it grows by a chunk for so many of them. */
    INPUTS_PER_CHUNK = 256,
    MOST_BATCH_CHUNKS = 8,
    CACHE_LINE = 64,
    SHARED_NUMBER = PG_MOST_BATCH_INTERFACES - 1
};

/* In a mark, the used parts of a pg_merge_state and a pg_record_pos follow for each open file. */
struct pg_seek_pos {
    uint64_t received;
    uint32_t next_file;   /* the first that has not been opened */
    uint32_t batch_file;  /* the last that was opened with no other open */
    uint32_t next_number; /* for an interface's clock */
    uint32_t open_count;
};

typedef struct heap_node {
    int64_t key;
    uint32_t file;
    pg_merge_input *input;
} heap_node;

typedef struct merger {
    pg_source base;
    pg_playlist playlist;
    pg_file_filter filter;

    pg_seek_pos now;
    pg_merge_input **open; /* in the playlist's order */
    heap_node *heap;       /* those that have a packet, the earliest first */
    uint32_t ready;
    bool number_used[PG_MOST_BATCH_INTERFACES];

    uint8_t *bytes; /* of a merged batch */
    uint32_t room;
    pg_records records;
    pg_drop_records drops; /* of the batch being made, merged or not */

    uint8_t *mark; /* the start of the batch last read */
    size_t mark_size, mark_room;

    _Atomic uint32_t shown_file; /* for status, from any thread */
    _Atomic uint64_t shown_consumed, shown_received;
    pg_said said;
} merger;

static void add_input(merger *self, const pg_merge_state *state, const pg_record_pos *pos) {
    const pg_file_desc *desc = &self->playlist.desc;
    const uint64_t size = self->playlist.starts[state->file + 1] - self->playlist.starts[state->file];
    uint32_t chunk_size = desc->chunk_size;
    if (self->now.open_count >= FEW_INPUTS)
        chunk_size = PG_MIN(chunk_size, size > 0 && size < PG_FIRST_CHUNK ? PG_FIRST_CHUNK : CROWDED_CHUNK);
    pg_merge_input *input = pg_merge_input_create(&self->playlist.files[state->file], chunk_size, state, pos);
    input->reader->links = desc->links;
    self->open[self->now.open_count++] = input;
}

static void add_next_file(merger *self) {
    const uint32_t file = self->now.next_file++;
    if (self->now.open_count == 0) {
        self->now.batch_file = file;
        self->now.next_number = 0;
    }
    add_input(self, &(pg_merge_state){.file = file, .latest = self->playlist.files[file].first_stamp}, NULL);
}

static void set_numbers_used(merger *self, const pg_merge_input *input, bool used) {
    for (uint32_t interface = 0; interface < input->state.number_count; interface++)
        if (input->state.numbers[interface])
            self->number_used[input->state.numbers[interface] - 1] = used;
}

static void release_numbers(merger *self, pg_merge_input *input) {
    set_numbers_used(self, input, false);
    memset(input->state.numbers, 0, input->state.number_count * sizeof *input->state.numbers);
    input->state.number_count = 0;
}

static void close_input(merger *self, pg_merge_input *input) {
    release_numbers(self, input);
    pg_merge_input_destroy(input);
}

static void close_inputs(merger *self) {
    while (self->now.open_count > 0)
        close_input(self, self->open[--self->now.open_count]);
}

/* Numbers go round, so that a file does not take over one that another has only just left. */
static uint32_t take_number(merger *self) {
    for (uint32_t tried = 0; tried < SHARED_NUMBER; tried++) {
        const uint32_t number = self->now.next_number;
        self->now.next_number = (number + 1) % SHARED_NUMBER;
        if (!self->number_used[number]) {
            self->number_used[number] = true;
            return number;
        }
    }
    return SHARED_NUMBER;
}

static inline void renumber(merger *self, pg_merge_input *input, uint8_t *clock) {
    uint16_t *number = &input->state.numbers[*clock];
    if (!*number) {
        *number = (uint16_t)(take_number(self) + 1);
        input->state.number_count = PG_MAX(input->state.number_count, *clock + 1u);
    }
    *clock = (uint8_t)(*number - 1);
}

/* The last key that may be delivered before another file is opened. */
static int64_t key_limit(const merger *self) {
    return pg_playlist_overlaps_earlier(&self->playlist, self->now.next_file)
               ? self->playlist.files[self->now.next_file].first_stamp
               : PG_FOREVER;
}

/* Whether one input has the rest of its recording to itself, so that it needs no keys. */
static bool plays_alone(const merger *self) {
    return self->now.open_count == 1 && key_limit(self) == PG_FOREVER;
}

/* By key, then by file, with no branch: which input is next is hard to predict. No key is negative. */
static inline bool comes_before(const heap_node *a, const heap_node *b) {
    return (uint64_t)a->key < (uint64_t)b->key + (a->file < b->file);
}

static inline void sift_down(heap_node *heap, uint32_t count, uint32_t at, heap_node node) {
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count)
            child += comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &node))
            break;
        heap[at] = heap[child];
    }
    heap[at] = node;
}

static void push(merger *self, pg_merge_input *input) {
    const heap_node node = {pg_merge_input_find_key(input), input->state.file, input};
    uint32_t at = self->ready++;
    for (; at > 0 && comes_before(&node, &self->heap[(at - 1) / 2]); at = (at - 1) / 2)
        self->heap[at] = self->heap[(at - 1) / 2];
    self->heap[at] = node;
}

/* Returns whether the input has a next packet. One that never will gives up its numbers at once, so that
 * they do not depend on where batches end. The batch has `count` packets so far. */
static bool fill(merger *self, pg_merge_input *input, uint32_t count) {
    const bool filled = pg_merge_input_fill(input, &self->filter);
    pg_merge_input_take_drops(input, filled ? input->state.taken : UINT32_MAX, &self->drops, count);
    if (!filled && input->status != PG_READ_IDLE)
        release_numbers(self, input);
    return filled;
}

static void close_ended_inputs(merger *self) {
    uint32_t kept = 0;
    for (uint32_t at = 0; at < self->now.open_count; at++) {
        pg_merge_input *input = self->open[at];
        if (input->status == PG_READ_FAILED)
            pg_playlist_log_fault(&self->playlist, input->state.file, &input->fault, self->now.received);
        if (input->reader)
            self->open[kept++] = input;
        else
            close_input(self, input);
    }
    self->now.open_count = kept;
}

/* Reads where need be, closes the inputs that have ended, and makes the heap of those with a packet. */
static void fill_inputs(merger *self) {
    self->ready = 0;
    for (uint32_t at = 0; at < self->now.open_count; at++)
        if (fill(self, self->open[at], 0))
            self->heap[self->ready++] = (heap_node){0, self->open[at]->state.file, self->open[at]};
    close_ended_inputs(self);
    for (uint32_t at = 0; at < self->ready && !plays_alone(self); at++)
        self->heap[at].key = pg_merge_input_find_key(self->heap[at].input);
    for (uint32_t at = self->ready / 2; at-- > 0;)
        sift_down(self->heap, self->ready, at, self->heap[at]);
}

static bool next_file_is_due(const merger *self) {
    if (self->now.open_count == 0)
        return self->now.next_file < self->playlist.desc.path_count;
    return (self->ready > 0 ? self->heap[0].key : 0) > key_limit(self);
}

/* Waits for the idle pipes, unless they have kept others waiting too long. Returns false in that case. */
static bool wait_for_pipes(merger *self, int64_t wait) {
    pg_byte_stream **streams = pg_alloc(self->now.open_count, sizeof(pg_byte_stream *));
    const int64_t now = pg_now();
    int64_t longest = self->ready > 0 ? 0 : PG_FOREVER;
    uint32_t count = 0;
    for (uint32_t at = 0; at < self->now.open_count; at++) {
        pg_merge_input *input = self->open[at];
        if (input->status != PG_READ_IDLE)
            continue;
        streams[count++] = input->reader->stream;
        const int64_t left = self->ready > 0 ? pg_merge_input_await(input, now) : 0;
        longest = PG_MAX(longest, left);
    }
    if (longest > 0)
        pg_byte_stream_wait(streams, count, PG_MIN(wait, longest));
    free(streams);
    return longest > 0;
}

/* Gets to where the top of the heap is the next packet. */
static pg_read prepare(merger *self, int64_t wait, int64_t started, pg_error *error) {
    for (;;) {
        for (fill_inputs(self); next_file_is_due(self); fill_inputs(self))
            add_next_file(self);
        if (self->now.open_count == 0)
            return pg_playlist_outcome(&self->playlist, error);
        if (self->ready == self->now.open_count)
            return PG_READ_PACKETS;
        const int64_t left = wait - (pg_now() - started);
        if (!wait_for_pipes(self, PG_MAX(left, 0)))
            return PG_READ_PACKETS;
        if (left <= 0)
            return PG_READ_IDLE;
    }
}

static void log_drops(merger *self) {
    pg_loss_log_add_drops(self->playlist.losses, &self->drops, self->now.received);
    self->drops.count = 0;
}

static pg_batch finish_batch(merger *self, const uint8_t *bytes, pg_records *records) {
    pg_file_filter_apply(&self->filter, bytes, records, &self->drops, false);
    log_drops(self);
    self->now.received += records->count;
    return pg_records_batch(records, bytes);
}

/* The records of the only input that has any, where they lie. */
static pg_batch pass_through(merger *self) {
    pg_merge_input *input = self->heap[0].input;
    const pg_records *all = &input->reader->records;
    const uint32_t first = input->state.taken;
    const int64_t limit = key_limit(self);
    if (plays_alone(self))
        input->state.taken = all->count;
    else
        while (pg_merge_input_advance(input) && pg_merge_input_find_key(input) <= limit)
            continue;

    pg_records part = {all->descriptors + first, all->stamps + first, all->clocks + first,
                       input->state.taken - first};
    if (input->state.file != self->now.batch_file ||
        pg_playlist_overlaps_earlier(&self->playlist, input->state.file + 1))
        for (uint32_t at = 0; at < part.count; at++)
            renumber(self, input, &part.clocks[at]);
    while (input->drops_before < input->state.taken)
        pg_merge_input_take_drops(input, input->drops_before, &self->drops, input->drops_before - first);
    return finish_batch(self, input->reader->bytes, &part);
}

/* Takes the top of the heap, which has no next packet, out of it. Returns whether the batch can go on: a pipe
 * may have to be waited for, and a fault is logged where the batch ends. */
static bool drop_first(merger *self) {
    const pg_merge_input *input = self->heap[0].input;
    self->ready--;
    sift_down(self->heap, self->ready, 0, self->heap[self->ready]);
    return self->ready > 1 && input->status == PG_READ_END;
}

/* Returns the new key_limit. */
static int64_t open_due_files(merger *self, uint32_t count) {
    while (self->heap[0].key > key_limit(self)) {
        add_next_file(self);
        pg_merge_input *input = self->open[self->now.open_count - 1];
        if (fill(self, input, count))
            push(self, input);
    }
    return key_limit(self);
}

/* Copies packets in order, while files begin and end, until the batch is full or one input is left. */
static pg_batch merge(merger *self) {
    const uint32_t chunks = PG_MIN(self->ready / INPUTS_PER_CHUNK + 1, MOST_BATCH_CHUNKS);
    const uint32_t span = chunks * self->playlist.desc.chunk_size, most = span / PG_SHORTEST_RECORD + 1;
    int64_t limit = key_limit(self);
    heap_node *const heap = self->heap;
    pg_records merged = self->records;
    uint32_t size = 0;
    do {
        pg_merge_input *input = heap[0].input;
        const pg_record_reader *reader = input->reader;
        const pg_descriptor *from = &reader->records.descriptors[input->state.taken];
        const uint32_t captured = from->captured;
        if (!PG_LIKELY(input->drops_before > input->state.taken))
            pg_merge_input_take_drops(input, input->state.taken, &self->drops, merged.count);
        if (size + captured >= self->room)
            self->bytes = pg_realloc(self->bytes, self->room = 2 * span + captured, 1);
        memcpy(self->bytes + size, reader->bytes + from->offset, captured);
        /* Many inputs are more streams than the processor follows by itself. */
        __builtin_prefetch(reader->bytes + from->offset + captured + CACHE_LINE);
        __builtin_prefetch((const uint8_t *)from + CACHE_LINE);
        __builtin_prefetch((const uint8_t *)&reader->records.stamps[input->state.taken] + CACHE_LINE);
        pg_descriptor *to = &merged.descriptors[merged.count];
        *to = *from;
        to->offset = size;
        merged.clocks[merged.count] = reader->records.clocks[input->state.taken];
        renumber(self, input, &merged.clocks[merged.count]);
        merged.stamps[merged.count++] = reader->records.stamps[input->state.taken];
        size += captured;
        if (pg_merge_input_advance(input) || fill(self, input, merged.count))
            sift_down(heap, self->ready, 0,
                      (heap_node){pg_merge_input_find_key(input), input->state.file, input});
        else if (!drop_first(self))
            break;
        if (heap[0].key > limit)
            limit = open_due_files(self, merged.count);
    } while (size < span && merged.count < most);
    const pg_batch batch = finish_batch(self, self->bytes, &merged);
    close_ended_inputs(self);
    return batch;
}

static void append_to_mark(merger *self, const void *part, size_t size) {
    if (self->mark_size + size > self->mark_room)
        self->mark = pg_realloc(self->mark, self->mark_room = 2 * (self->mark_size + size), 1);
    memcpy(self->mark + self->mark_size, part, size);
    self->mark_size += size;
}

static void save_mark(merger *self) {
    self->mark_size = 0;
    append_to_mark(self, &self->now, sizeof self->now);
    for (uint32_t at = 0; at < self->now.open_count; at++) {
        const pg_merge_input *input = self->open[at];
        append_to_mark(self, &input->state, pg_merge_state_size(&input->state));
        append_to_mark(self, &input->reader->pos, pg_record_pos_size(&input->reader->pos));
    }
}

static void publish_status(merger *self) {
    const uint64_t *starts = self->playlist.starts;
    uint64_t consumed = starts[self->now.next_file];
    for (uint32_t at = 0; at < self->now.open_count; at++) {
        const uint32_t file = self->open[at]->state.file;
        const pg_byte_stream *stream = self->open[at]->reader->stream;
        const uint64_t size = starts[file + 1] - starts[file],
                       done = stream ? pg_byte_stream_consumed(stream) : 0;
        consumed -= size - PG_MIN(done, size);
    }
    self->shown_file = self->now.open_count > 0 ? self->open[0]->state.file : self->now.next_file;
    self->shown_consumed = consumed;
    self->shown_received = self->now.received;
}

static pg_read read_batch(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    merger *self = (merger *)source;
    const int64_t started = pg_now();
    const pg_read result = prepare(self, wait, started, error);
    log_drops(self);
    save_mark(self);
    if (result == PG_READ_PACKETS) {
        *batch = self->ready == 1 ? pass_through(self) : merge(self);
        batch->file = self->now.batch_file;
    }
    publish_status(self);
    if (source->kind == PG_SOURCE_FILE) /* a pipe's time is nearly all waiting */
        pg_timing_add(PG_STAGE_READ, pg_now() - started);
    return result;
}

static void describe(pg_source *source, pg_source_status *status) {
    merger *self = (merger *)source;
    const uint32_t file = self->shown_file;
    *status = pg_playlist_status(&self->playlist, file, self->shown_consumed - self->playlist.starts[file]);
    status->received = self->shown_received;
}

static bool find_losses(pg_source *source, uint64_t packets, pg_drops *drops, pg_error *error) {
    return pg_loss_log_before(((merger *)source)->playlist.losses, packets, drops, error);
}

static void describe_links(pg_source *source, pg_input_place place, pg_link_list *list) {
    pg_loss_log_describe_links(((merger *)source)->playlist.losses, place, list);
}

static void close_merger(pg_source *source) {
    merger *self = (merger *)source;
    close_inputs(self);
    pg_records_destroy(&self->records);
    pg_file_filter_close(&self->filter);
    pg_playlist_close(&self->playlist);
    free(self->open);
    free(self->heap);
    free(self->bytes);
    free(self->drops.list);
    free(self->mark);
    free(self);
}

static pg_seek_pos *mark_batch(pg_source *source) {
    const merger *self = (merger *)source;
    return pg_copy(self->mark, self->mark_size);
}

/* The files are opened again by the next read, which reports any fault. */
static bool seek(pg_source *source, const pg_seek_pos *mark, pg_error *error) {
    (void)error;
    merger *self = (merger *)source;
    close_inputs(self);
    self->now = mark ? *mark : (pg_seek_pos){0};
    self->now.open_count = 0;
    for (size_t at = sizeof *mark; mark && self->now.open_count < mark->open_count;) {
        const pg_merge_state *state = (const void *)((const uint8_t *)mark + at);
        const pg_record_pos *pos = (const void *)((const uint8_t *)state + pg_merge_state_size(state));
        add_input(self, state, pos);
        set_numbers_used(self, self->open[self->now.open_count - 1], true);
        at += pg_merge_state_size(state) + pg_record_pos_size(pos);
    }
    save_mark(self);
    publish_status(self);
    return true;
}

static pg_source *clone_merger(pg_source *source, pg_error *error) {
    return pg_file_open_merging(pg_playlist_copy(&((merger *)source)->playlist), true, error);
}

pg_source *pg_file_open_merging(pg_playlist playlist, bool quiet, pg_error *error) {
    static const pg_source_ops file_ops = {.read = read_batch,
                                           .status = describe,
                                           .close = close_merger,
                                           .mark = mark_batch,
                                           .seek = seek,
                                           .clone = clone_merger,
                                           .losses = find_losses,
                                           .describe_links = describe_links};
    static const pg_source_ops stream_ops = {.read = read_batch,
                                             .status = describe,
                                             .close = close_merger,
                                             .losses = find_losses,
                                             .describe_links = describe_links};
    merger *self = pg_alloc(1, sizeof *self);
    self->base = playlist.any_pipe ? (pg_source){.ops = &stream_ops, .kind = PG_SOURCE_STREAM}
                                   : (pg_source){.ops = &file_ops, .kind = PG_SOURCE_FILE};
    self->playlist = playlist;
    self->open = pg_alloc(playlist.desc.path_count, sizeof(pg_merge_input *));
    self->heap = pg_alloc(playlist.desc.path_count, sizeof *self->heap);
    self->records = pg_records_create(playlist.desc.chunk_size * MOST_BATCH_CHUNKS);
    save_mark(self);
    add_next_file(self);
    if (pg_file_filter_open(&self->filter, playlist.desc.filter, quiet ? NULL : &self->said, error) &&
        pg_record_reader_open(self->open[0]->reader, error))
        return &self->base;
    close_merger(&self->base);
    return NULL;
}
