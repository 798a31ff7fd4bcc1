#include "reassembly.h"

enum { BITS = 64 };

uint32_t pg_reassembly_room(uint64_t offset, uint32_t length) {
    return offset < PG_LONGEST_OPENING ? (uint32_t)PG_MIN(offset + length, PG_LONGEST_OPENING) : 0;
}

void pg_reassembly_add(pg_reassembly *stream, uint8_t *bytes, uint64_t offset, const uint8_t *piece,
                       uint32_t length) {
    const uint32_t end = pg_reassembly_room(offset, length);
    if (offset >= end)
        return;
    memcpy(bytes + offset, piece, end - offset);
    for (uint32_t at = (uint32_t)offset, run; at < end; at += run) {
        run = PG_MIN(end - at, BITS - at % BITS);
        stream->present[at / BITS] |= UINT64_MAX >> (BITS - run) << at % BITS;
    }
}

uint32_t pg_reassembly_length(const pg_reassembly *stream) {
    for (uint32_t word = 0; word < PG_COUNT(stream->present); word++)
        if (~stream->present[word])
            return word * BITS + (uint32_t)__builtin_ctzll(~stream->present[word]);
    return PG_LONGEST_OPENING;
}
