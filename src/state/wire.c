#include "portglow/wire.h"

#include <endian.h>
#include <string.h>

void pg_wire_bytes(pg_wire *wire, void *bytes, size_t size) {
    if (!wire->failed)
        wire->failed =
            (wire->reading ? fread(bytes, 1, size, wire->file) : fwrite(bytes, 1, size, wire->file)) != size;
    if (wire->failed && wire->reading)
        memset(bytes, 0, size);
}

void pg_wire_text(pg_wire *wire, char *text, size_t size) {
    pg_wire_bytes(wire, text, size);
    text[size - 1] = '\0';
}

void pg_wire_u64(pg_wire *wire, uint64_t *value) {
    uint64_t stored = htole64(*value);
    pg_wire_bytes(wire, &stored, sizeof stored);
    *value = le64toh(stored);
}

void pg_wire_i64(pg_wire *wire, int64_t *value) {
    pg_wire_u64(wire, (uint64_t *)value);
}

void pg_wire_cell(pg_wire *wire, pg_cell *cell) {
    pg_wire_u64(wire, &cell->packets);
    pg_wire_u64(wire, &cell->bytes);
}

uint32_t pg_wire_below(pg_wire *wire, uint32_t value, uint32_t limit) {
    uint32_t stored = htole32(value);
    pg_wire_bytes(wire, &stored, sizeof stored);
    if (le32toh(stored) < limit)
        return le32toh(stored);
    wire->failed = true;
    return 0;
}

void pg_wire_rate(pg_wire *wire, float *value) {
    const uint32_t infinity = 0x7f800000; /* negative numbers and NaNs lie above it */
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = pg_wire_below(wire, bits, infinity);
    memcpy(value, &bits, sizeof bits);
}
