/* The numbers of saved state and of probes' messages, little-endian. Each call reads or writes as the serial
 * says, so that one function describes a record for both directions. After a failure, reads give zeros. */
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
/* Unsigned LEB128. Returns the value written or read, and fails unless that is `most` at most. */
uint64_t pg_serial_number(pg_serial *serial, uint64_t value, uint64_t most);

/* Runs `serialize` on a serial that writes to new memory, for the caller to free(), or that reads these
 * bytes. Reading returns whether the serial stayed sound. */
typedef void pg_serializer(void *context, pg_serial *serial);

typedef struct pg_bytes {
    char *bytes;
    size_t size;
} pg_bytes;

pg_bytes pg_serial_write_memory(pg_serializer *serialize, void *context);
bool pg_serial_read_memory(pg_serializer *serialize, void *context, const void *bytes, size_t size);
