/* Reading buckets. */
#include "bucket.h"

#include <stdlib.h>

enum { CACHE_LINE = 64, PREFETCHED_BYTES = 10 * CACHE_LINE /* with the skips of some 2,000 entries */ };

pg_bucket *pg_bucket_retain(pg_bucket *bucket) {
    atomic_fetch_add_explicit(&bucket->references, 1, memory_order_relaxed);
    return bucket;
}

void pg_bucket_release(pg_bucket *bucket) {
    /* Each holder's release orders its reads before the last holder's acquire, and so before the free. */
    if (bucket && atomic_fetch_sub_explicit(&bucket->references, 1, memory_order_acq_rel) == 1)
        free(bucket);
}

pg_bucket_info pg_bucket_describe(const pg_bucket *bucket) {
    return bucket->info;
}

void pg_bucket_prefetch(const pg_bucket *bucket) {
    for (uint32_t at = 0; at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)bucket + at)); /* NOLINT(performance-no-int-to-ptr) */
}

static pg_bucket_reader read_chunk(const pg_bucket *bucket, uint32_t chunk) {
    const pg_skip_index start = pg_bucket_chunk_start(bucket, chunk);
    return (pg_bucket_reader){pg_bucket_entry_bytes(bucket) + start.offset,
                              bucket->entries - chunk * PG_SKIP_INDEX_ENTRIES, start.previous, 0};
}

pg_bucket_reader pg_bucket_read_from(const pg_bucket *bucket, uint32_t place) {
    pg_bucket_reader reader = read_chunk(bucket, pg_bucket_chunk_of(bucket, place));
    pg_bucket_entry entry;
    for (pg_bucket_reader ahead = reader; pg_bucket_entry_read(&ahead, &entry) && entry.place < place;)
        reader = ahead;
    return reader;
}

pg_run pg_bucket_entry_run(const pg_bucket_entry *entry, uint32_t shift) {
    if (entry->place < PG_KEYS)
        return (pg_run){entry->place, 1, 1, entry->counter};
    const uint32_t first = (entry->place - PG_KEYS) << shift;
    return (pg_run){pg_key_at_index(first, PG_BLOCK_MERGED), 1u << shift, entry->active, entry->counter};
}

static bool find_entry(const pg_bucket *bucket, uint32_t place, pg_bucket_entry *entry) {
    pg_bucket_reader reader = pg_bucket_read_from(bucket, place);
    return pg_bucket_entry_read(&reader, entry) && entry->place == place;
}

pg_counter pg_bucket_counter(const pg_bucket *bucket, uint32_t key) {
    pg_bucket_entry entry;
    if (find_entry(bucket, key, &entry))
        return entry.counter;
    if (bucket->shift && pg_key_is_mergeable(key) &&
        find_entry(bucket, pg_key_block_place(key, bucket->shift), &entry))
        return (pg_counter){entry.counter.packets / entry.active, entry.counter.bytes / entry.active};
    return (pg_counter){0};
}

/* Whether a block with packets has keys on both sides of the start of `key`. */
static bool is_cut_at(const pg_bucket *bucket, uint32_t key) {
    pg_bucket_entry entry;
    return pg_key_is_mergeable(key) && find_entry(bucket, pg_key_block_place(key, bucket->shift), &entry) &&
           pg_bucket_entry_run(&entry, bucket->shift).key != key;
}

bool pg_bucket_is_exact(const pg_bucket *bucket, uint32_t first_key, uint32_t count) {
    pg_bucket_entry entry;
    return !bucket->shift || (count == 1 && find_entry(bucket, first_key, &entry)) ||
           !(is_cut_at(bucket, first_key) || is_cut_at(bucket, first_key + count));
}

/* The next block that has packets within [first, end), cut to that range. */
static bool next_block(pg_bucket_reader *reader, uint32_t shift, uint32_t first, uint32_t end, pg_run *run) {
    for (pg_bucket_entry entry; pg_bucket_entry_read(reader, &entry);) {
        const pg_run whole = pg_bucket_entry_run(&entry, shift);
        if (whole.key >= end)
            return false;
        const uint32_t from = PG_MAX(whole.key, first) - whole.key, to = PG_MIN(whole.width, end - whole.key);
        if (from >= to)
            continue;
        const pg_counter counter = {pg_even_share(whole.counter.packets, to, whole.width) -
                                        pg_even_share(whole.counter.packets, from, whole.width),
                                    pg_even_share(whole.counter.bytes, to, whole.width) -
                                        pg_even_share(whole.counter.bytes, from, whole.width)};
        *run = (pg_run){whole.key + from, to - from, PG_MIN(whole.active, to - from), counter};
        if (counter.packets)
            return true;
    }
    return false;
}

void pg_bucket_runs(const pg_bucket *bucket, uint32_t first_key, uint32_t count,
                    void (*visit)(void *context, const pg_run *run), void *context) {
    if (first_key >= PG_KEYS)
        return;
    const uint32_t end = first_key + PG_MIN(count, PG_KEYS - first_key);
    pg_bucket_reader keys = pg_bucket_read_from(bucket, first_key), blocks = {0};
    if (bucket->shift)
        blocks = pg_bucket_read_from(
            bucket, pg_key_is_mergeable(first_key) ? pg_key_block_place(first_key, bucket->shift) : PG_KEYS);
    pg_run block;
    bool has_block = next_block(&blocks, bucket->shift, first_key, end, &block);
    for (;;) {
        pg_bucket_entry entry;
        const bool has_key = pg_bucket_entry_read(&keys, &entry) && entry.place < end;
        while (has_block && (!has_key || block.key <= entry.place)) {
            visit(context, &block);
            has_block = next_block(&blocks, bucket->shift, first_key, end, &block);
        }
        if (!has_key)
            return;
        visit(context, &(pg_run){entry.place, 1, 1, entry.counter});
    }
}

static void take_run(void *counter, const pg_run *run) {
    *(pg_counter *)counter = run->counter;
}

/* All the searches come first, so that the cache misses on their entries overlap. */
void pg_bucket_look_up(const pg_bucket *bucket, const uint32_t *keys, uint32_t count, pg_counter *counters) {
    uint32_t chunks[PG_MOST_LOOKED_UP];
    for (uint32_t at = 0; at < count; at++) {
        chunks[at] = pg_bucket_chunk_of(bucket, keys[at]);
        __builtin_prefetch(read_chunk(bucket, chunks[at]).at);
    }
    pg_bucket_reader reader = {0};
    pg_bucket_entry entry = {0};
    for (uint32_t at = 0; at < count; at++) {
        if (at == 0 || chunks[at] != chunks[at - 1]) {
            reader = read_chunk(bucket, chunks[at]);
            if (!pg_bucket_entry_read(&reader, &entry))
                entry.place = PG_PLACES;
        }
        while (entry.place < keys[at] && pg_bucket_entry_read(&reader, &entry))
            continue;
        counters[at] = entry.place == keys[at] ? entry.counter : (pg_counter){0};
        if (entry.place != keys[at] && bucket->shift)
            pg_bucket_runs(bucket, keys[at], 1, take_run, &counters[at]);
    }
}
