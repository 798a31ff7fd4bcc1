#include "portglow/counters/delta_encoding.h"

#include <assert.h>

#define KEYS_OF(name) PG_KEY_##name, PG_LAST_KEY_##name + 1 - PG_KEY_##name

/* In key order. A released block keeps its number. */
static const struct {
    uint32_t number, first, size;
} blocks[] = {
    {1, KEYS_OF(PORTS)},       {2, KEYS_OF(FRAME_LENGTHS)}, {3, KEYS_OF(LONG_FRAMES)},
    {4, KEYS_OF(UDP_LENGTHS)}, {5, KEYS_OF(PROTO_CLASSES)}, {6, KEYS_OF(TCP_FLAGS)},
    {7, KEYS_OF(ICMP_TYPES)},  {8, KEYS_OF(ICMPV6_TYPES)},  {9, KEYS_OF(SIGNATURES)},
    {10, KEYS_OF(REASONS)},    {11, KEYS_OF(FRAGMENTS)},    {12, KEYS_OF(LINKS)},
    {13, KEYS_OF(VLANS)},      {14, KEYS_OF(KNOCKS)},       {15, KEYS_OF(IPV4_CELLS)},
    {16, KEYS_OF(IPV6_CELLS)}, {17, KEYS_OF(SUBNETS)},      {18, KEYS_OF(LENGTH_DIRECTIONS)},
};

#define PLUS_ONE(name, keys, binned, uses) +1
static_assert(PG_COUNT(blocks) == 0 PG_BLOCK_LIST(PLUS_ONE), "each block needs a number here");

static void encode(pg_delta sorted, pg_serial *serial) {
    const pg_counter_update *entry = sorted.entries;
    for (size_t block = 0; sorted.count && block < PG_COUNT(blocks); block++) {
        const pg_counter_update *const end =
            pg_delta_first_from(sorted, blocks[block].first + blocks[block].size);
        if (entry == end)
            continue;
        pg_serial_number(serial, blocks[block].number, 0);
        pg_serial_number(serial, (uint64_t)(end - entry), 0);
        for (uint32_t next = blocks[block].first; entry != end; next = entry++->key + 1) {
            pg_serial_number(serial, entry->key - next, 0);
            pg_serial_number(serial, entry->counter.packets, 0);
            pg_serial_number(serial, entry->counter.bytes, 0);
        }
    }
    pg_serial_number(serial, 0, 0);
}

typedef struct decoded {
    pg_counter_update *entries;
    uint32_t count, room;
} decoded;

/* With no `into`, it only passes over them. */
static void decode_block(pg_serial *serial, uint32_t first, uint32_t size, decoded *into) {
    uint64_t next = 0;
    for (uint64_t left = pg_serial_number(serial, 0, size); left > 0 && !serial->failed; left--) {
        next += pg_serial_number(serial, 0, size) + 1;
        pg_counter counter = {.packets = pg_serial_number(serial, 0, PG_MOST_ENCODED_COUNT)};
        counter.bytes = pg_serial_number(serial, 0, PG_MOST_ENCODED_COUNT);
        serial->failed |= next > size || counter.packets == 0;
        if (!into || serial->failed)
            continue;
        if (into->count == into->room)
            into->entries =
                pg_realloc(into->entries, into->room = 2 * into->room + 64, sizeof *into->entries);
        into->entries[into->count++] = (pg_counter_update){first + (uint32_t)next - 1, counter};
    }
}

static pg_delta decode(pg_serial *serial) {
    decoded all = {0};
    size_t passed = 0;
    for (uint64_t number; (number = pg_serial_number(serial, 0, UINT32_MAX));) {
        size_t block = 0;
        while (block < PG_COUNT(blocks) && blocks[block].number != number)
            block++;
        if (block == PG_COUNT(blocks)) {
            decode_block(serial, 0, UINT32_MAX, NULL);
            continue;
        }
        serial->failed |= block < passed;
        passed = block + 1;
        decode_block(serial, blocks[block].first, blocks[block].size, &all);
    }
    return (pg_delta){pg_realloc(all.entries, all.count, sizeof *all.entries), all.count};
}

void pg_delta_transfer(pg_delta *delta, pg_serial *serial) {
    if (serial->reading)
        *delta = decode(serial);
    else
        encode(*delta, serial);
}
