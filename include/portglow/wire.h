/* The saved state's numbers, little-endian. Each call reads or writes as the wire says, so that one function
 * describes a record for both directions. After a failure, reads give zeros. */
#pragma once

#include <stdio.h>

#include "portglow/counters.h"

typedef struct pg_wire {
    FILE *file;
    bool reading, failed;
} pg_wire;

void pg_wire_bytes(pg_wire *wire, void *bytes, size_t size);
void pg_wire_text(pg_wire *wire, char *text, size_t size); /* exactly `size` bytes, the last of them NUL */
void pg_wire_u64(pg_wire *wire, uint64_t *value);
void pg_wire_i64(pg_wire *wire, int64_t *value);
void pg_wire_rate(pg_wire *wire, float *value); /* fails unless finite and not negative */
void pg_wire_cell(pg_wire *wire, pg_cell *cell);
/* 32 bits. Returns the value written or read, and fails unless that is below `limit`. */
uint32_t pg_wire_below(pg_wire *wire, uint32_t value, uint32_t limit);
