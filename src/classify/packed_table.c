#include "packed_table.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { TABLE_KEYS = PG_TABLE_LINES * PG_LINE_KEYS, HUGE_PAGE_KEYS = (2 << 20) / sizeof(uint64_t) };

void pg_packed_table_init(pg_packed_table *table, pg_delta_consumer consumer, bool dense) {
    table->consumer = consumer;
    table->memory = table->packed = pg_alloc(TABLE_KEYS + (dense ? HUGE_PAGE_KEYS : 0), sizeof(uint64_t));
    if (dense) { /* nothing is written here, so the blocks that a run never counts in take no memory */
        table->packed += -((uintptr_t)table->memory / sizeof(uint64_t)) % HUGE_PAGE_KEYS;
        pg_use_huge_pages(table->packed, TABLE_KEYS * sizeof(uint64_t));
    }
    table->keys = pg_alloc(TABLE_KEYS, sizeof(uint32_t));
    table->values = pg_alloc(TABLE_KEYS, sizeof(uint64_t));
}

void pg_packed_table_free(pg_packed_table *table) {
    free(table->values);
    free(table->keys);
    free(table->memory);
}

/* Without a branch, since which of a line's counters are in use cannot be foretold. */
static inline uint32_t drain_line(uint64_t *packed, uint32_t line, uint32_t *keys, uint64_t *values,
                                  uint32_t found) {
#pragma GCC unroll 8
    for (uint32_t place = 0; place < PG_LINE_KEYS; place++) {
        const uint32_t key = line * PG_LINE_KEYS + place;
        const uint64_t value = packed[key];
        keys[found] = key;
        values[found] = value;
        found += value != 0;
    }
    memset(&packed[line * PG_LINE_KEYS], 0, PG_LINE_KEYS * sizeof *packed);
    return found;
}

/* `line` and `end` are multiples of 8. */
static void drain_lines(pg_packed_table *table, uint32_t line, uint32_t end, uint32_t packets) {
    uint32_t found = 0;
    for (; line < end; line += 8) {
        uint64_t marks;
        memcpy(&marks, &table->touched[line], sizeof marks);
        if (!marks) {
            const bool *next = memchr(&table->touched[line], true, end - line);
            if (!next)
                break;
            line = (uint32_t)(next - table->touched) / 8 * 8;
            memcpy(&marks, &table->touched[line], sizeof marks);
        }
        memset(&table->touched[line], 0, sizeof marks);
        for (marks = le64toh(marks); marks; marks &= marks - 1)
            found = drain_line(table->packed, line + (uint32_t)__builtin_ctzll(marks) / 8, table->keys,
                               table->values, found);
    }
    table->consumer.consume(table->consumer.context, table->group, packets,
                            (pg_packed_delta){table->keys, table->values, found});
}

void pg_packed_table_drain(pg_packed_table *table) {
    const uint32_t packets = (uint32_t)table->held.packets;
    table->held = (pg_counter){0};
    if (packets)
        drain_lines(table, 0, PG_TABLE_LINES, packets);
}

void pg_packed_table_drain_series(pg_packed_table *table) {
    enum { KEYS = 8 * PG_LINE_KEYS };
    if (table->held.packets)
        drain_lines(table, PG_FIRST_SERIES_KEY / KEYS * 8, (PG_LAST_SERIES_KEY / KEYS + 1) * 8, 0);
}

void pg_packed_table_set_group(pg_packed_table *table, uint64_t group) {
    if (group != table->group)
        pg_packed_table_drain(table);
    table->group = group;
}

void pg_packed_table_add_delta(pg_packed_table *table, pg_counter size, pg_packed_delta delta) {
    if (table->held.packets + size.packets > PG_PACKED_MOST_PACKETS ||
        table->held.bytes + size.bytes > PG_PACKED_MOST_BYTES)
        pg_packed_table_drain(table);
    pg_counter_add(&table->held, size);
    uint64_t *const packed = table->packed;
    for (uint32_t index = 0; index < delta.count; index++)
        pg_packed_table_add(table, packed, delta.keys[index], delta.values[index]);
}
