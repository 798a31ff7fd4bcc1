#include "portglow/packet/address_cells.h"

/* Odd, so that 256 slots in a row all differ, and near 256 over the golden ratio, so that a few are far
 * apart. */
enum { ROW_STRIDE = 159 };

_Static_assert(PG_ADDRESS_CELLS < 1 << PG_PLACE_CELL_BITS && PG_LOCAL_SLOTS < 1 << (32 - PG_PLACE_CELL_BITS),
               "a place fits in a word");

/* The third bytes that are local within one /16. */
typedef struct subnet_span {
    uint32_t first, count;
} subnet_span;

static uint32_t first_word(const pg_prefix *prefix) {
    return (uint32_t)pg_load_big_endian(prefix->address.bytes, 4);
}

static subnet_span span_of(const pg_local_networks *local, uint32_t bits) {
    if (local->by_first_16_bits[false][bits] == PG_ALL_LOCAL)
        return (subnet_span){0, PG_SUBNET_ROWS};
    uint32_t first = PG_SUBNET_ROWS, end = 0;
    for (const pg_prefix *prefix = local->list; prefix < local->list + local->count; prefix++)
        if (prefix->address.version == 4 && first_word(prefix) >> 16 == bits) {
            const uint32_t third = prefix->address.bytes[2];
            first = PG_MIN(first, third);
            end = PG_MAX(end, third + (1u << (24 - PG_MIN(prefix->length, 24u))));
        }
    return (subnet_span){first, end - first};
}

static uint32_t give_slots(pg_address_cells *cells, const pg_local_networks *local) {
    uint32_t count = 0;
    for (uint32_t length = 33; length-- > 0;)
        for (const pg_prefix *prefix = local->list; prefix < local->list + local->count; prefix++) {
            if (prefix->address.version != 4 || prefix->length != length)
                continue;
            const uint32_t first = first_word(prefix) >> 16, end = first + (1u << (16 - PG_MIN(length, 16u)));
            for (uint32_t bits = first; bits < end && count < PG_LOCAL_SLOTS; bits++)
                if (!cells->slot_of[bits]) {
                    cells->slot_bits[count++] = (uint16_t)bits;
                    cells->slot_of[bits] = (uint16_t)count;
                }
        }
    return count;
}

/* Networks take rows side by side while they fit, and then no two /24s share one. The rest are spread out. */
void pg_address_cells_init(pg_address_cells *cells, const pg_local_networks *local) {
    memset(cells, 0, sizeof *cells);
    cells->counted = true;
    const uint32_t slots = give_slots(cells, local);
    for (uint32_t slot = 0, taken = 0; slot < slots; slot++) {
        const subnet_span span = span_of(local, cells->slot_bits[slot]);
        const bool fits = taken + span.count <= PG_SUBNET_ROWS;
        cells->row_offsets[slot] = (uint8_t)(fits ? taken - span.first : slot * ROW_STRIDE);
        taken += fits ? span.count : 0;
    }
}

static pg_prefix prefix_of_words(uint8_t version, uint64_t high, uint64_t low, uint32_t length) {
    pg_address address = {.version = version};
    const uint64_t words[2] = {htobe64(high), htobe64(low)};
    memcpy(address.bytes, words, sizeof words);
    return pg_prefix_of(address, length);
}

pg_prefix pg_subnet_prefix(const pg_address_cells *cells, uint32_t subnet) {
    const uint32_t slot = subnet / PG_SUBNET_ROWS;
    const uint64_t third = (subnet - cells->row_offsets[slot]) % PG_SUBNET_ROWS;
    return prefix_of_words(4, (uint64_t)cells->slot_bits[slot] << 48 | third << 40, 0, 24);
}

pg_prefix pg_cell_prefix(const pg_local_networks *local, uint32_t cell) {
#define RANGE(bits, length) {bits, length},
    static const struct {
        uint64_t bits;
        uint32_t length;
    } ranges[] = {PG_IPV6_RANGE_LIST(RANGE)};
#undef RANGE
    if (cell < PG_CELL_IPV6)
        return prefix_of_words(4, (uint64_t)(cell - PG_CELL_IPV4) << 48, 0, 16);
    if (cell >= PG_CELL_LOCAL_IPV6) {
        const struct pg_long_prefix *own = &local->longer[true][cell - PG_CELL_LOCAL_IPV6];
        return prefix_of_words(
            6, own->bits[0], own->bits[1],
            (uint32_t)(__builtin_popcountll(own->mask[0]) + __builtin_popcountll(own->mask[1])));
    }
    const uint32_t range = (cell - PG_CELL_IPV6) >> PG_IPV6_RANGE_BITS,
                   length = ranges[range].length + PG_IPV6_RANGE_BITS;
    const uint64_t within = (cell - PG_CELL_IPV6) % (1u << PG_IPV6_RANGE_BITS);
    return prefix_of_words(6, ranges[range].bits << 32 | within << (64 - length), 0, length);
}

uint32_t pg_address_cells_digest(const pg_address_cells *cells, const pg_local_networks *local) {
    uint64_t digest = 0;
    for (uint32_t slot = 0; slot < PG_LOCAL_SLOTS; slot++)
        digest = pg_random(
            &(uint64_t){digest ^ ((uint32_t)cells->slot_bits[slot] << 8 | cells->row_offsets[slot])});
    for (uint32_t at = 0; at < local->longer_count[true]; at++)
        for (uint32_t word = 0; word < 2; word++)
            digest = pg_random(&(uint64_t){digest ^ local->longer[true][at].bits[word]}) +
                     local->longer[true][at].mask[word];
    return (uint32_t)digest;
}
