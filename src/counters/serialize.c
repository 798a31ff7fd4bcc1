#include "portglow/counters/serialize.h"

#include <endian.h>
#include <string.h>

void pg_serial_bytes(pg_serial *serial, void *bytes, size_t size) {
    if (!serial->failed)
        serial->failed = (serial->reading ? fread(bytes, 1, size, serial->file)
                                          : fwrite(bytes, 1, size, serial->file)) != size;
    if (serial->failed && serial->reading)
        memset(bytes, 0, size);
}

void pg_serial_text(pg_serial *serial, char *text, size_t size) {
    pg_serial_bytes(serial, text, size);
    text[size - 1] = '\0';
}

void pg_serial_string(pg_serial *serial, char *text, size_t size) {
    const size_t length = pg_serial_below(serial, serial->reading ? 0 : (uint32_t)strlen(text), UINT32_MAX);
    if (serial->reading)
        memset(text, 0, size);
    pg_serial_bytes(serial, text, PG_MIN(length, size - 1));
    for (size_t at = size - 1; at < length && !serial->failed; at++)
        pg_serial_bytes(serial, &(char){0}, 1);
}

void pg_serial_u64(pg_serial *serial, uint64_t *value) {
    uint64_t stored = htole64(*value);
    pg_serial_bytes(serial, &stored, sizeof stored);
    *value = le64toh(stored);
}

void pg_serial_i64(pg_serial *serial, int64_t *value) {
    pg_serial_u64(serial, (uint64_t *)value);
}

void pg_serial_counter(pg_serial *serial, pg_counter *counter) {
    pg_serial_u64(serial, &counter->packets);
    pg_serial_u64(serial, &counter->bytes);
}

uint32_t pg_serial_below(pg_serial *serial, uint32_t value, uint32_t limit) {
    uint32_t stored = htole32(value);
    pg_serial_bytes(serial, &stored, sizeof stored);
    if (le32toh(stored) < limit)
        return le32toh(stored);
    serial->failed = true;
    return 0;
}

void pg_serial_rate(pg_serial *serial, float *value) {
    const uint32_t infinity = 0x7f800000; /* negative numbers and NaNs lie above it */
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = pg_serial_below(serial, bits, infinity);
    memcpy(value, &bits, sizeof bits);
}
