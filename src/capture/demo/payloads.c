#include "payloads.h"

#include <assert.h>
#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pg_store(uint8_t *bytes, uint32_t width, uint32_t value) {
    for (uint32_t at = width; at-- > 0; value >>= 8)
        bytes[at] = (uint8_t)value;
}

void pg_store_noise(uint8_t *bytes, uint32_t count, uint64_t *random) {
    uint64_t state = pg_random(random), word;
    for (; count >= sizeof word; count -= (uint32_t)sizeof word, bytes += sizeof word) {
        word = htole64(pg_random(&state));
        memcpy(bytes, &word, sizeof word);
    }
    word = htole64(pg_random(&state));
    memcpy(bytes, &word, count);
}

static uint8_t *grow(pg_payload *body, size_t count) {
    assert(count <= sizeof body->bytes - body->size);
    body->size += (uint32_t)count;
    return body->bytes + body->size - count;
}

static void put_text(pg_payload *body, const char *text, size_t length) {
    memcpy(grow(body, length), text, length);
}

static void put_name(pg_payload *body, const char *name) {
    while (*name) {
        const size_t length = strcspn(name, ".");
        *grow(body, 1) = (uint8_t)length;
        put_text(body, name, length);
        name += length + (name[length] == '.');
    }
    *grow(body, 1) = 0;
}

static void put_argument(pg_payload *body, char letter, va_list *arguments) {
    if (letter == 'S' || letter == 'N') {
        const char *text = va_arg(*arguments, const char *);
        letter == 'S' ? put_text(body, text, strlen(text)) : put_name(body, text);
        return;
    }
    const uint32_t value = va_arg(*arguments, uint32_t);
    const uint32_t width = letter == 'B' ? 1 : letter == 'W' ? 2 : 4;
    if (letter == 'R')
        pg_store_noise(grow(body, value), value, &body->random);
    else if (letter == 'Z')
        memset(grow(body, value), 0, value);
    else
        pg_store(grow(body, width), width, value);
}

static int hex_value(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

void pg_payload_put(pg_payload *body, const char *layout, ...) {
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
            grow(body, (size_t)bracket);
            opened[depth++] = body->size;
        } else if (bracket < 0) {
            assert(depth > 0);
            const uint32_t first = opened[--depth];
            pg_store(body->bytes + first + bracket, (uint32_t)-bracket, body->size - first);
        } else if (*at >= 'A' && *at <= 'Z') {
            put_argument(body, *at, &arguments);
        } else if (*at != ' ') {
            *grow(body, 1) = (uint8_t)(hex_value(at[0]) << 4 | hex_value(at[1]));
            at++;
        }
    }
    va_end(arguments);
}

void pg_payload_print(pg_payload *body, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length =
        vsnprintf((char *)body->bytes + body->size, sizeof body->bytes - body->size, format, arguments);
    va_end(arguments);
    grow(body, (size_t)length);
}
