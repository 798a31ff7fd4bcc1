/* Making buckets. A two-level bitmap over dense counters sorts rows at a cost that follows their number. */
#include <stdlib.h>
#include <string.h>

#include "bucket.h"
#include "varint.h"

enum {
    WORDS = (PG_PLACES + 63) / 64,
    GROUPS = (WORDS + 63) / 64,
    LONGEST_ROW = 4 + 2 * PG_LONGEST_VARINT + 3,
    GRADES = 64 * 16
};

struct pg_bucket_builder {
    uint32_t shift;
    uint64_t groups[GROUPS], words[WORDS];
    pg_counter counters[PG_PLACES];
    uint32_t active[PG_PLACES - PG_KEYS];
    pg_skip_index skips[PG_PLACES / PG_SKIP_INDEX_ENTRIES];
    uint8_t packed[(size_t)PG_PLACES * LONGEST_ROW]; /* its pages are touched only as far as it is used */
};

pg_bucket_builder *pg_bucket_builder_create(void) {
    return pg_alloc(1, sizeof(pg_bucket_builder));
}

void pg_bucket_builder_destroy(pg_bucket_builder *builder) {
    free(builder);
}

static inline void add_counter(pg_bucket_builder *builder, uint32_t place, pg_counter counter) {
    pg_counter_add(&builder->counters[place], counter);
    builder->words[place / 64] |= UINT64_C(1) << place % 64;
    builder->groups[place / 4096] |= UINT64_C(1) << place / 64 % 64;
}

static void add_block(pg_bucket_builder *builder, uint32_t place, uint32_t active, pg_counter counter) {
    add_counter(builder, place, counter);
    uint32_t *sum = &builder->active[place - PG_KEYS];
    *sum = PG_MIN(*sum + active, 1u << builder->shift);
}

static inline pg_bucket_entry take_row(pg_bucket_builder *builder, uint32_t place) {
    pg_bucket_entry row = {place, 1, builder->counters[place]};
    builder->counters[place] = (pg_counter){0};
    if (place >= PG_KEYS) {
        row.active = builder->active[place - PG_KEYS];
        builder->active[place - PG_KEYS] = 0;
    }
    return row;
}

/* In rising order, a block moves to a place that has already been passed. */
static void widen_blocks(pg_bucket_builder *builder, uint32_t shift) {
    const uint32_t old = builder->shift;
    builder->shift = shift;
    for (uint32_t block = 0; old && block < (uint32_t)PG_BLOCK_KEYS >> old; block++) {
        const uint32_t place = PG_KEYS + block;
        if (builder->active[block]) {
            const pg_bucket_entry row = take_row(builder, place);
            builder->words[place / 64] &= ~(UINT64_C(1) << place % 64);
            add_block(builder, PG_KEYS + (block >> (shift - old)), row.active, row.counter);
        }
    }
}

void pg_bucket_builder_add_entry(pg_bucket_builder *builder, const pg_bucket_entry *row, uint32_t shift) {
    if (row->place < PG_KEYS) {
        add_counter(builder, row->place, row->counter);
        return;
    }
    if (shift > builder->shift)
        widen_blocks(builder, shift);
    add_block(builder, PG_KEYS + ((row->place - PG_KEYS) >> (builder->shift - shift)), row->active,
              row->counter);
}

void pg_bucket_builder_add_delta(pg_bucket_builder *builder, pg_delta delta) {
    for (uint32_t index = 0; index < delta.count; index++)
        add_counter(builder, delta.entries[index].key, delta.entries[index].counter);
}

void pg_bucket_builder_add_bucket(pg_bucket_builder *builder, const pg_bucket *bucket) {
    pg_bucket_reader reader = pg_bucket_read_from(bucket, 0);
    for (pg_bucket_entry row; pg_bucket_entry_read(&reader, &row);)
        pg_bucket_builder_add_entry(builder, &row, bucket->shift);
}

typedef struct packing {
    pg_bucket_info info;
    uint8_t *at;
    uint32_t rows, mergeable, previous;
    uint64_t lone_bytes; /* 0 until a reader that starts at the last skip would know it */
} packing;

static inline void pack_row(pg_bucket_builder *builder, packing *state, pg_bucket_entry row) {
    const uint64_t head = (uint64_t)(row.place - state->previous) * PG_SHORT_COUNTS;
    if ((row.counter.packets - 1 < PG_SHORT_COUNTS - 1) & (state->lone_bytes != 0) &
        (row.counter.bytes == row.counter.packets * state->lone_bytes)) {
        state->at = pg_varint_put(state->at, head + row.counter.packets);
    } else {
        state->at = pg_varint_put(pg_varint_put(pg_varint_put(state->at, head), row.counter.packets),
                                  row.counter.bytes);
        state->lone_bytes = row.counter.packets == 1 ? row.counter.bytes : state->lone_bytes;
    }
    if (row.place >= PG_KEYS) {
        state->at = pg_varint_put(state->at, row.active);
        state->info.merged = true;
    } else if (row.place >= PG_KEY_PROTO_CLASSES && row.place < PG_KEY_PROTO_CLASSES + PG_PROTO_CLASSES) {
        pg_counter_add(&state->info.transport[pg_key_to_proto_class(row.place).transport], row.counter);
    }
    state->mergeable += row.place >= PG_KEYS || pg_key_is_mergeable(row.place);
    state->previous = row.place;
    if (++state->rows % PG_SKIP_INDEX_ENTRIES == 0) {
        builder->skips[state->rows / PG_SKIP_INDEX_ENTRIES - 1] =
            (pg_skip_index){row.place, (uint32_t)(state->at - builder->packed)};
        state->lone_bytes = 0;
    }
}

pg_bucket *pg_bucket_builder_pack(pg_bucket_builder *builder, int64_t start, int64_t end) {
    static atomic_uint_fast64_t identities;
    packing state = {.info = {.start = start, .end = end}, .at = builder->packed};
    state.info.identity = atomic_fetch_add_explicit(&identities, 1, memory_order_relaxed) + 1;
    for (uint32_t group = 0; group < GROUPS; group++)
        for (; builder->groups[group]; builder->groups[group] &= builder->groups[group] - 1) {
            const uint32_t word = group * 64 + (uint32_t)__builtin_ctzll(builder->groups[group]);
            for (uint64_t bits = builder->words[word]; bits; bits &= bits - 1)
                pack_row(builder, &state, take_row(builder, word * 64 + (uint32_t)__builtin_ctzll(bits)));
            builder->words[word] = 0;
        }

    const size_t skips = state.rows / PG_SKIP_INDEX_ENTRIES * sizeof(pg_skip_index);
    const size_t packed = (size_t)(state.at - builder->packed), size = sizeof(pg_bucket) + skips + packed;
    pg_bucket *bucket = pg_realloc(NULL, 1, size);
    atomic_init(&bucket->references, 1);
    bucket->charges = 0;
    bucket->info = state.info;
    bucket->shift = state.info.merged ? builder->shift : 0;
    bucket->rows = state.rows;
    bucket->mergeable = state.mergeable;
    bucket->size = (uint32_t)size;
    memcpy(bucket->skips, builder->skips, skips);
    memcpy((uint8_t *)bucket->skips + skips, builder->packed, packed);
    builder->shift = 0;
    return bucket;
}

/* Sixteen grades to each doubling. */
static uint32_t grade_of(uint64_t count) {
    if (count < 16)
        return (uint32_t)count;
    const uint32_t bits = 63 - (uint32_t)__builtin_clzll(count);
    return bits * 16 + (uint32_t)(count >> (bits - 4) & 15);
}

/* The lowest grade that, with all above it, has no more than `most` keys. */
static uint32_t pass_grade(const uint32_t *keys_by_grade, uint32_t most) {
    uint32_t grade = GRADES;
    for (uint32_t kept = 0; grade > 0 && kept + keys_by_grade[grade - 1] <= most; grade--)
        kept += keys_by_grade[grade - 1];
    return grade;
}

pg_bucket *pg_bucket_builder_shrink(pg_bucket_builder *builder, const pg_bucket *bucket, uint32_t rows) {
    uint32_t by_packets[GRADES] = {0}, by_bytes[GRADES] = {0};
    pg_bucket_entry row;
    pg_bucket_reader reader = pg_bucket_read_from(bucket, 0);
    while (pg_bucket_entry_read(&reader, &row) && row.place < PG_KEY_PROTO_CLASSES) {
        by_packets[grade_of(row.counter.packets)]++;
        by_bytes[grade_of(row.counter.bytes)]++;
    }
    const uint32_t packets_grade = pass_grade(by_packets, rows / 4),
                   bytes_grade = pass_grade(by_bytes, rows / 4);

    builder->shift = PG_MAX(bucket->shift, (uint32_t)PG_LEAST_SHIFT);
    while ((uint32_t)PG_BLOCK_KEYS >> builder->shift > rows / 2 && builder->shift < PG_MOST_SHIFT)
        builder->shift++;
    for (reader = pg_bucket_read_from(bucket, 0); pg_bucket_entry_read(&reader, &row);)
        if (pg_key_is_mergeable(row.place) && grade_of(row.counter.packets) < packets_grade &&
            grade_of(row.counter.bytes) < bytes_grade)
            add_block(builder, pg_key_block_place(row.place, builder->shift), 1, row.counter);
        else
            pg_bucket_builder_add_entry(builder, &row, bucket->shift);
    return pg_bucket_builder_pack(builder, bucket->info.start, bucket->info.end);
}
