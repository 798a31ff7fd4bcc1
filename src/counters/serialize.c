#include "portglow/counters/serialize.h"

#include <endian.h>
#include <stdlib.h>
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

static uint64_t read_number(pg_serial *serial) {
    uint64_t value = 0;
    for (uint32_t shift = 0; !serial->failed; shift += 7) {
        const int byte = getc_unlocked(serial->file);
        serial->failed = byte == EOF || (shift == 63 && byte > 1);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

uint64_t pg_serial_number(pg_serial *serial, uint64_t value, uint64_t most) {
    if (serial->reading) {
        value = read_number(serial);
        serial->failed |= value > most;
        return serial->failed ? 0 : value;
    }
    uint64_t left = value;
    for (; left >= 0x80; left >>= 7)
        serial->failed |= putc_unlocked((uint8_t)(left | 0x80), serial->file) == EOF;
    serial->failed |= putc_unlocked((uint8_t)left, serial->file) == EOF;
    return value;
}

static void require_memory(bool had) {
    if (had)
        return;
    pg_say("out of memory");
    abort();
}

pg_bytes pg_serial_write_memory(pg_serializer *serialize, void *context) {
    pg_bytes made = {0};
    pg_serial serial = {.file = open_memstream(&made.bytes, &made.size)};
    require_memory(serial.file);
    serialize(context, &serial);
    const bool whole = !ferror(serial.file);
    require_memory(fclose(serial.file) == 0 && whole);
    return made;
}

bool pg_serial_read_memory(pg_serializer *serialize, void *context, const void *bytes, size_t size) {
    pg_serial serial = {.file = fmemopen(size ? (void *)bytes : "", size, "r"), .reading = true};
    require_memory(serial.file);
    serialize(context, &serial);
    fclose(serial.file);
    return !serial.failed;
}
