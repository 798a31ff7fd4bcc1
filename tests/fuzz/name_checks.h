/* What must hold for every name, and for every parser that waits for more. */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>

#include "src/classify/names/parsers.h"

static inline void check_name(const pg_name *name) {
    const size_t length = strnlen(name->text, sizeof name->text);
    assert(length <= PG_LONGEST_NAME && (length == 0) == (name->source == PG_NAME_NONE));
    for (const char *at = name->text; *(at += strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789.-_:*"));
         at += 4)
        assert(at[0] == '\\' && at[1] == 'x' && strspn(at + 2, "0123456789abcdef") >= 2);
}

static inline bool check_address(void *context, const pg_address *address, const pg_name *name) {
    static const uint8_t zeros[12];
    (void)context;
    assert(address->version == 6 ||
           (address->version == 4 && memcmp(address->bytes + 4, zeros, sizeof zeros) == 0));
    assert(name->source != PG_NAME_NONE);
    check_name(name);
    return true;
}

/* The input's first byte says where to cut the rest. What the start alone gives must stand. */
static inline void check_stream(pg_parsed (*parse)(const uint8_t *, uint32_t, pg_name *), const uint8_t *data,
                                size_t size) {
    if (size == 0)
        return;
    const uint32_t length = (uint32_t)size - 1, cut = length * data[0] / 256;
    uint8_t *start = pg_copy(data + 1, cut);
    pg_name early = {0}, name = {0};
    const pg_parsed first = parse(start, cut, &early), last = parse(data + 1, length, &name);
    check_name(&name);
    assert((last == PG_PARSED_NAME) == (name.source != PG_NAME_NONE));
    assert(first == PG_PARSED_MORE || (first == last && strcmp(early.text, name.text) == 0));
    free(start);
}
