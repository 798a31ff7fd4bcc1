/* Keeps the best few of many items, best first. */
#pragma once

#include <string.h>

#include "portglow/base/base.h"

typedef bool pg_top_beats(const void *one, const void *other);

/* Puts `item` in its place among the `*count` in `list`, behind its equals. Where there were `most` already,
 * the last drops out; returns false where that is the item itself. Inline, so that `beats` is too. */
static inline bool pg_top_insert(void *list, uint32_t *count, uint32_t most, const void *item, size_t size,
                                 pg_top_beats *beats) {
    char *const items = list;
    uint32_t place = *count;
    while (place > 0 && beats(item, items + (place - 1) * size))
        place--;
    if (place == most)
        return false;
    *count += *count < most;
    memmove(items + (place + 1) * size, items + place * size, (*count - 1 - place) * size);
    memcpy(items + place * size, item, size);
    return true;
}
