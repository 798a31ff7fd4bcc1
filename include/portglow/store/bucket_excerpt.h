/* Packed copies of a bucket's ports or lengths, which a device can read as well as the host. Any thread. */
#pragma once

#include "portglow/store/model.h"

enum {
    PG_EXCERPT_CHUNK_ENTRIES = 32,
    PG_EXCERPT_SHORT_COUNTS = 4,
    PG_LARGEST_PORT_EXCERPT = 2 << 20 /* bytes, for PG_PORTS keys */
};

typedef struct pg_excerpt_chunk {
    uint32_t previous; /* the place of the entry before its first */
    uint32_t offset;   /* from the start of the excerpt */
} pg_excerpt_chunk;

/* The head of an excerpt, which its chunks follow, and then their entries as the bucket packed them. It holds
 * no pointer, and each chunk can be read without the others. */
typedef struct pg_excerpt {
    uint32_t first_key, end_key;
    uint32_t first_place, end_place;
    uint32_t shift;   /* 0 for single keys; otherwise its runs are 2^shift wide */
    uint32_t entries; /* some at either end may be outside its keys */
} pg_excerpt;

typedef struct pg_excerpt_reader {
    pg_excerpt head;
    const uint8_t *at;
    uint32_t left, place;
    uint64_t lone_bytes;
} pg_excerpt_reader;

PG_BEGIN_C

/* Copies what a bucket has of `count` keys of one block: the merged runs, or else the single keys. Returns
 * the size, a multiple of 8, or 0 where there is nothing. Where that is above `room`, nothing is written. */
size_t pg_bucket_excerpt(const pg_bucket *bucket, uint32_t first_key, uint32_t count, bool merged,
                         pg_excerpt *excerpt, size_t room);

PG_END_C

PG_SHARED uint32_t pg_excerpt_chunk_count(const pg_excerpt *excerpt) {
    return (excerpt->entries + PG_EXCERPT_CHUNK_ENTRIES - 1) / PG_EXCERPT_CHUNK_ENTRIES;
}

PG_SHARED const pg_excerpt_chunk *pg_excerpt_chunks(const pg_excerpt *excerpt) {
    return (const pg_excerpt_chunk *)(excerpt + 1);
}

/* The first key of the entry at a place. */
PG_SHARED uint32_t pg_excerpt_key(const pg_excerpt *excerpt, uint32_t place) {
    return excerpt->shift ? pg_key_at_index((place - PG_KEYS) << excerpt->shift, PG_BLOCK_MERGED) : place;
}

/* No run of this chunk starts below the key returned, and no run of an earlier one above it. */
PG_SHARED uint32_t pg_excerpt_boundary(const pg_excerpt *excerpt, uint32_t chunk) {
    if (chunk == pg_excerpt_chunk_count(excerpt))
        return excerpt->end_key;
    const uint32_t place = PG_MAX(pg_excerpt_chunks(excerpt)[chunk].previous, excerpt->first_place);
    return PG_MAX(pg_excerpt_key(excerpt, place), excerpt->first_key);
}

PG_SHARED pg_excerpt_reader pg_excerpt_read(const pg_excerpt *excerpt, uint32_t chunk) {
    const pg_excerpt_chunk start = pg_excerpt_chunks(excerpt)[chunk];
    const uint32_t left = excerpt->entries - chunk * PG_EXCERPT_CHUNK_ENTRIES;
    const pg_excerpt_reader reader = {*excerpt, (const uint8_t *)excerpt + start.offset,
                                      PG_MIN(left, (uint32_t)PG_EXCERPT_CHUNK_ENTRIES), start.previous, 0};
    return reader;
}

PG_SHARED uint64_t pg_excerpt_varint(pg_excerpt_reader *reader) {
    uint64_t value = 0;
    for (uint32_t shift = 0;; shift += 7) {
        const uint64_t byte = *reader->at++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

/* Of a count spread evenly over 2^shift keys, what those from `from` to `to` have. */
PG_SHARED uint64_t pg_excerpt_share(uint64_t count, uint32_t from, uint32_t to, uint32_t shift) {
    const uint64_t each = count >> shift, rest = count - (each << shift);
    return each * (to - from) + (rest * to >> shift) - (rest * from >> shift);
}

/* The chunk's next run, as pg_bucket_runs gives it. */
PG_SHARED bool pg_excerpt_next(pg_excerpt_reader *reader, pg_run *run) {
    const pg_excerpt *head = &reader->head;
    for (; reader->left > 0; reader->left--) {
        const uint32_t lead = (uint32_t)pg_excerpt_varint(reader), few = lead % PG_EXCERPT_SHORT_COUNTS;
        const uint32_t place = reader->place += lead / PG_EXCERPT_SHORT_COUNTS;
        if (place >= head->end_place)
            return false;
        pg_counter counter = {few, few * reader->lone_bytes};
        if (few == 0) {
            counter.packets = pg_excerpt_varint(reader);
            counter.bytes = pg_excerpt_varint(reader);
            reader->lone_bytes = counter.packets == 1 ? counter.bytes : reader->lone_bytes;
        }
        const uint32_t active = place < PG_KEYS ? 1 : (uint32_t)pg_excerpt_varint(reader);
        if (place < head->first_place)
            continue;
        run->key = place;
        run->width = run->active = 1;
        run->counter = counter;
        if (head->shift) {
            const uint32_t key = pg_excerpt_key(head, place);
            const uint32_t from = PG_MAX(key, head->first_key) - key,
                           to = PG_MIN(1u << head->shift, head->end_key - key);
            run->key = key + from;
            run->width = to - from;
            run->active = PG_MIN(active, to - from);
            run->counter.packets = pg_excerpt_share(counter.packets, from, to, head->shift);
            run->counter.bytes = pg_excerpt_share(counter.bytes, from, to, head->shift);
            if (run->counter.packets == 0)
                continue;
        }
        reader->left--;
        return true;
    }
    return false;
}
