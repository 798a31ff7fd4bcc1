/* Everything here streams in order of place, so no table with a counter for every key is needed. */
#include "bucket_builder.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_ENTRY = 4 + 2 * PG_LONGEST_VARINT + 3,
    USUAL_ENTRY = 4,
    MOST_GUESSED = 900 << 10, /* bytes, which keeps a first allocation on the heap */
    WINDOW = 1024,            /* places summed at a time, in the first-level cache */
    GRADES = 64 * 16
};

static size_t head_size(uint32_t entries) {
    return sizeof(pg_bucket) + entries / PG_SKIP_INDEX_ENTRIES * sizeof(pg_skip_index);
}

static inline pg_bucket_builder with_room(pg_bucket_builder builder, size_t size) {
    const size_t used = (size_t)(builder.at - builder.first);
    builder.bucket = pg_realloc(builder.bucket, size, 1);
    builder.first = (uint8_t *)builder.bucket + head_size(builder.most_entries);
    builder.at = builder.first + used;
    builder.end = (uint8_t *)builder.bucket + size - LONGEST_ENTRY;
    return builder;
}

pg_bucket_builder pg_bucket_builder_start(uint32_t most_entries) {
    const size_t guess = PG_MIN(head_size(most_entries) + (size_t)most_entries * USUAL_ENTRY, MOST_GUESSED);
    const pg_bucket_builder builder =
        with_room((pg_bucket_builder){.most_entries = most_entries}, guess + LONGEST_ENTRY);
    builder.bucket->info = (pg_bucket_info){0};
    return builder;
}

static inline __attribute__((always_inline)) void add(pg_bucket_builder *self, pg_bucket_entry entry) {
    if (self->at > self->end)
        *self = with_room(*self, 2 * (size_t)(self->at - (uint8_t *)self->bucket) + LONGEST_ENTRY);
    const pg_counter counter = entry.counter;
    const uint64_t head = (uint64_t)(entry.place - self->previous) * PG_SHORT_COUNTS;
    if ((counter.packets - 1 < PG_SHORT_COUNTS - 1) & (self->lone_bytes != 0) &
        (counter.bytes == counter.packets * self->lone_bytes)) {
        self->at = pg_varint_put(self->at, head + counter.packets);
    } else {
        self->at =
            pg_varint_put(pg_varint_put(pg_varint_put(self->at, head), counter.packets), counter.bytes);
        self->lone_bytes = counter.packets == 1 ? counter.bytes : self->lone_bytes;
    }
    if (PG_LIKELY(pg_key_is_mergeable(entry.place))) {
        self->mergeable++;
    } else if (entry.place >= PG_KEYS) {
        self->at = pg_varint_put(self->at, entry.active);
        self->bucket->info.merged = true;
        self->mergeable++;
    } else if (entry.place - PG_KEY_PROTO_CLASSES < PG_PROTO_CLASSES) {
        pg_counter_add(&self->bucket->info.transport[pg_key_to_proto_class(entry.place).transport], counter);
    } else if (entry.place >= PG_KEY_LINKS && entry.place <= PG_LAST_KEY_LINKS) {
        self->bucket->info.direction_bytes[(entry.place - PG_KEY_LINKS) % PG_DIRECTIONS] += counter.bytes;
    }
    self->previous = entry.place;
    if (++self->entries % PG_SKIP_INDEX_ENTRIES == 0) {
        self->bucket->skips[self->entries / PG_SKIP_INDEX_ENTRIES - 1] =
            (pg_skip_index){entry.place, (uint32_t)(self->at - self->first)};
        self->lone_bytes = 0;
    }
}

void pg_bucket_builder_add(pg_bucket_builder *builder, pg_bucket_entry entry) {
    add(builder, entry);
}

/* By value, so that a caller's builder can stay in registers. */
static pg_bucket *finish(pg_bucket_builder builder, uint32_t shift, int64_t start, int64_t end) {
    static atomic_uint_fast64_t identities;
    const size_t head = head_size(builder.entries), packed = (size_t)(builder.at - builder.first);
    memmove((uint8_t *)builder.bucket + head, builder.first, packed);
    pg_bucket *bucket = pg_realloc(builder.bucket, head + packed, 1);
    atomic_init(&bucket->references, 1);
    bucket->charges = 0;
    bucket->info.start = start;
    bucket->info.end = end;
    bucket->info.identity = atomic_fetch_add_explicit(&identities, 1, memory_order_relaxed) + 1;
    bucket->shift = bucket->info.merged ? shift : 0;
    bucket->entries = builder.entries;
    bucket->mergeable = builder.mergeable;
    bucket->size = (uint32_t)(head + packed);
    return bucket;
}

pg_bucket *pg_bucket_builder_finish(pg_bucket_builder *builder, uint32_t shift, int64_t start, int64_t end) {
    return finish(*builder, shift, start, end);
}

pg_bucket *pg_bucket_from_tick(pg_delta sorted, int64_t tick) {
    pg_bucket_builder builder = pg_bucket_builder_start(sorted.count);
    for (const pg_counter_update *entry = sorted.entries; entry != sorted.entries + sorted.count; entry++)
        if (pg_key_index(entry->key, PG_BLOCK_PERSONAL) == PG_ABSENT)
            add(&builder, (pg_bucket_entry){entry->key, 1, entry->counter});
    return finish(builder, 0, tick * PG_TICK, (tick + 1) * PG_TICK);
}

pg_bucket *pg_bucket_from_unsorted(pg_delta delta, int64_t tick) {
    pg_counter_update *sorted = pg_realloc(NULL, delta.count, sizeof *sorted);
    pg_delta_sort(delta, sorted);
    pg_bucket *bucket = pg_bucket_from_tick((pg_delta){sorted, delta.count}, tick);
    free(sorted);
    return bucket;
}

/* One of the buckets being merged. */
typedef struct input {
    pg_bucket_reader reader;
    pg_bucket_entry next; /* its place is the merged bucket's; PG_ABSENT at the end */
    uint32_t widening;    /* from its shift to the merged bucket's */
} input;

typedef struct window {
    pg_counter sums[WINDOW];
    uint32_t active[WINDOW];
    uint64_t used[WINDOW / 64];
} window;

static inline void advance(input *from) {
    if (!pg_bucket_entry_read(&from->reader, &from->next))
        from->next.place = PG_ABSENT;
    else if (from->next.place >= PG_KEYS)
        from->next.place = PG_KEYS + ((from->next.place - PG_KEYS) >> from->widening);
}

static void gather(window *places, input *source, uint32_t end) {
    input from = *source;
    for (; from.next.place < end; advance(&from)) {
        const uint32_t at = from.next.place % WINDOW;
        pg_counter_add(&places->sums[at], from.next.counter);
        places->active[at] += from.next.active;
        places->used[at / 64] |= UINT64_C(1) << at % 64;
    }
    *source = from;
}

pg_bucket *pg_bucket_merge(pg_bucket *const *buckets, uint32_t count, int64_t start, int64_t end) {
    uint32_t shift = 0, most = 0;
    for (uint32_t index = 0; index < count; index++) {
        shift = PG_MAX(shift, buckets[index]->shift);
        most = PG_MIN(most + buckets[index]->entries, (uint32_t)PG_PLACES);
    }
    input *inputs = pg_alloc(count, sizeof *inputs);
    uint32_t next = PG_ABSENT;
    for (uint32_t index = 0; index < count; index++) {
        inputs[index].reader = pg_bucket_read_from(buckets[index], 0);
        inputs[index].widening = shift - buckets[index]->shift;
        advance(&inputs[index]);
        next = PG_MIN(next, inputs[index].next.place);
    }
    pg_bucket_builder builder = pg_bucket_builder_start(most);
    window places = {0};
    while (next != PG_ABSENT) {
        const uint32_t first = next / WINDOW * WINDOW;
        next = PG_ABSENT;
        for (input *from = inputs; from != inputs + count; from++) {
            gather(&places, from, first + WINDOW);
            next = PG_MIN(next, from->next.place);
        }
        for (uint32_t word = 0; word < WINDOW / 64; word++) {
            for (uint64_t bits = places.used[word]; bits; bits &= bits - 1) {
                const uint32_t at = word * 64 + (uint32_t)__builtin_ctzll(bits);
                add(&builder,
                    (pg_bucket_entry){first + at, PG_MIN(places.active[at], 1u << shift), places.sums[at]});
                places.sums[at] = (pg_counter){0};
                places.active[at] = 0;
            }
            places.used[word] = 0;
        }
    }
    free(inputs);
    return finish(builder, shift, start, end);
}

/* Sixteen grades to each doubling. */
static uint32_t grade_of(uint64_t count) {
    const uint32_t bits = 63 - (uint32_t)__builtin_clzll(count | 16);
    return count < 16 ? (uint32_t)count : bits * 16 + (uint32_t)(count >> (bits - 4) & 15);
}

/* The lowest grade that, with all above it, has no more than `most` keys. */
static uint32_t pass_grade(const uint32_t *keys_by_grade, uint32_t most) {
    uint32_t grade = GRADES;
    for (uint32_t kept = 0; grade > 0 && kept + keys_by_grade[grade - 1] <= most; grade--)
        kept += keys_by_grade[grade - 1];
    return grade;
}

pg_bucket *pg_bucket_shrink(const pg_bucket *bucket, uint32_t entries) {
    uint32_t by_packets[GRADES] = {0}, by_bytes[GRADES] = {0};
    const pg_bucket_reader from_start = pg_bucket_read_from(bucket, 0);
    pg_bucket_entry entry;
    for (pg_bucket_reader reader = from_start; pg_bucket_entry_read(&reader, &entry);)
        if (pg_key_is_mergeable(entry.place)) {
            by_packets[grade_of(entry.counter.packets)]++;
            by_bytes[grade_of(entry.counter.bytes)]++;
        }
    const uint32_t packets_grade = pass_grade(by_packets, entries / 4),
                   bytes_grade = pass_grade(by_bytes, entries / 4);

    uint32_t shift = PG_MAX(bucket->shift, (uint32_t)PG_LEAST_SHIFT);
    while ((uint32_t)PG_MERGED_KEYS >> shift > entries / 2 && shift < PG_MOST_SHIFT)
        shift++;
    const uint32_t block_count = (uint32_t)PG_MERGED_KEYS >> shift;
    pg_bucket_entry *blocks = pg_alloc(block_count, sizeof *blocks);
    pg_bucket_builder builder = pg_bucket_builder_start(bucket->entries);
    for (pg_bucket_reader reader = from_start; pg_bucket_entry_read(&reader, &entry);) {
        pg_bucket_entry *block;
        if (entry.place >= PG_KEYS) {
            block = &blocks[(entry.place - PG_KEYS) >> (shift - bucket->shift)];
        } else if (pg_key_is_mergeable(entry.place) && grade_of(entry.counter.packets) < packets_grade &&
                   grade_of(entry.counter.bytes) < bytes_grade) {
            block = &blocks[pg_key_block_place(entry.place, shift) - PG_KEYS];
        } else {
            add(&builder, entry);
            continue;
        }
        pg_counter_add(&block->counter, entry.counter);
        block->active += entry.active;
    }
    for (uint32_t block = 0; block < block_count; block++)
        if (blocks[block].active)
            add(&builder, (pg_bucket_entry){PG_KEYS + block, PG_MIN(blocks[block].active, 1u << shift),
                                            blocks[block].counter});
    free(blocks);
    return finish(builder, shift, bucket->info.start, bucket->info.end);
}
