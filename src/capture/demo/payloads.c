#include "payloads.h"

#include <assert.h>
#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pg_put_big_endian(uint8_t *bytes, uint32_t width, uint32_t value) {
    for (uint32_t at = width; at-- > 0; value >>= 8)
        bytes[at] = (uint8_t)value;
}

void pg_put_noise(uint8_t *bytes, uint32_t count, uint64_t *random) {
    uint64_t state = pg_random(random), word;
    for (; count >= sizeof word; count -= (uint32_t)sizeof word, bytes += sizeof word) {
        word = htole64(pg_random(&state));
        memcpy(bytes, &word, sizeof word);
    }
    word = htole64(pg_random(&state));
    memcpy(bytes, &word, count);
}

static uint8_t *grow(pg_payload *payload, size_t count) {
    assert(count <= sizeof payload->bytes - payload->size);
    payload->size += (uint32_t)count;
    return payload->bytes + payload->size - count;
}

static void put_text(pg_payload *payload, const char *text, size_t length) {
    memcpy(grow(payload, length), text, length);
}

static void put_name(pg_payload *payload, const char *name) {
    while (*name) {
        const size_t length = strcspn(name, ".");
        *grow(payload, 1) = (uint8_t)length;
        put_text(payload, name, length);
        name += length + (name[length] == '.');
    }
    *grow(payload, 1) = 0;
}

static void put_argument(pg_payload *payload, char letter, va_list *arguments) {
    if (letter == 'S' || letter == 'N') {
        const char *text = va_arg(*arguments, const char *);
        letter == 'S' ? put_text(payload, text, strlen(text)) : put_name(payload, text);
        return;
    }
    const uint32_t value = va_arg(*arguments, uint32_t);
    const uint32_t width = letter == 'B' ? 1 : letter == 'W' ? 2 : 4;
    if (letter == 'R')
        pg_put_noise(grow(payload, value), value, &payload->random);
    else if (letter == 'Z')
        memset(grow(payload, value), 0, value);
    else
        pg_put_big_endian(grow(payload, width), width, value);
}

static int hex_value(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

void pg_payload_put(pg_payload *payload, const char *layout, ...) {
    /* The width of each bracket's length, negative where it closes. */
    static const int8_t brackets[128] = {
        ['('] = 1, ['['] = 2, ['{'] = 3, ['<'] = 4, [')'] = -1, [']'] = -2, ['}'] = -3, ['>'] = -4};
    uint32_t opened[12] = {0}, depth = 0;
    va_list arguments;
    va_start(arguments, layout);
    for (const char *at = layout; *at; at++) {
        const int8_t bracket = brackets[(uint8_t)*at];
        if (bracket > 0) {
            assert(depth < PG_COUNT(opened));
            grow(payload, (size_t)bracket);
            opened[depth++] = payload->size;
        } else if (bracket < 0) {
            assert(depth > 0);
            const uint32_t first = opened[--depth];
            pg_put_big_endian(payload->bytes + first + bracket, (uint32_t)-bracket, payload->size - first);
        } else if (*at >= 'A' && *at <= 'Z') {
            put_argument(payload, *at, &arguments);
        } else if (*at != ' ') {
            *grow(payload, 1) = (uint8_t)(hex_value(at[0]) << 4 | hex_value(at[1]));
            at++;
        }
    }
    va_end(arguments);
}

void pg_payload_print(pg_payload *payload, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf((char *)payload->bytes + payload->size,
                                 sizeof payload->bytes - payload->size, format, arguments);
    va_end(arguments);
    grow(payload, (size_t)length);
}

void pg_payload_append(pg_payload *payload, const pg_payload *other) {
    memcpy(grow(payload, other->size), other->bytes, other->size);
}
