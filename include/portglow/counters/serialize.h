/* The saved state's numbers, little-endian. Each call reads or writes as the serial says, so that one
 * function describes a record for both directions. After a failure, reads give zeros. */
#pragma once

#include <stdio.h>

#include "portglow/counters/counters.h"

typedef struct pg_serial {
    FILE *file;
    bool reading, failed;
} pg_serial;

void pg_serial_bytes(pg_serial *serial, void *bytes, size_t size);
void pg_serial_text(pg_serial *serial, char *text,
                    size_t size); /* exactly `size` bytes, the last of them NUL */
/* Its length in 32 bits, then its bytes. Reading cuts one that does not fit in `size` with its NUL. */
void pg_serial_string(pg_serial *serial, char *text, size_t size);
void pg_serial_u64(pg_serial *serial, uint64_t *value);
void pg_serial_i64(pg_serial *serial, int64_t *value);
void pg_serial_rate(pg_serial *serial, float *value); /* fails unless finite and not negative */
void pg_serial_counter(pg_serial *serial, pg_counter *counter);
/* 32 bits. Returns the value written or read, and fails unless that is below `limit`. */
uint32_t pg_serial_below(pg_serial *serial, uint32_t value, uint32_t limit);
