#include "portglow/view/port_history.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/top.h"

enum { PREFETCH_AHEAD = 2 /* buckets */ };

/* The ports' keys in order, and the place that each adds to. */
typedef struct key_list {
    uint32_t count, keys[PG_MOST_LOOKED_UP], places[PG_MOST_LOOKED_UP];
} key_list;

static uint32_t key_of(const pg_top *top) {
    return pg_key_port(top->transport, PG_SIDE_SERVICE, top->port);
}

static bool is_lower(const void *one, const void *other) {
    return *(const uint32_t *)one < *(const uint32_t *)other;
}

pg_charted_ports pg_charted_ports_of(const pg_top *tops, uint32_t count, pg_sides sides) {
    pg_charted_ports charted = {.sides = pg_side_bits(sides)};
    for (uint32_t at = 0; at < PG_MIN(count, (uint32_t)PG_MOST_CHARTED); at++)
        pg_top_insert(charted.keys, &charted.count, PG_MOST_CHARTED, &(uint32_t){key_of(&tops[at])},
                      sizeof(uint32_t), is_lower);
    return charted;
}

static key_list list_keys(const pg_charted_ports *charted) {
    _Static_assert(PG_MOST_CHARTED * PG_PORT_SIDES <= PG_MOST_LOOKED_UP, "a port has one transport");
    key_list list = {0};
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_side side = 0; side < PG_PORT_SIDES; side++)
            for (uint32_t place = 0; charted->sides >> side & 1 && place < charted->count; place++)
                if (pg_key_transport(charted->keys[place]) == transport) {
                    list.keys[list.count] =
                        pg_key_port(transport, side, pg_key_port_number(charted->keys[place]));
                    list.places[list.count++] = place;
                }
    return list;
}

static pg_port_counts look_up(const pg_history_item *item, const key_list *list) {
    pg_port_counts counts = {item->info.start, item->info.identity, {{0}}};
    pg_counter counters[PG_MOST_LOOKED_UP];
    pg_bucket_look_up(item->bucket, list->keys, list->count, counters);
    for (uint32_t at = 0; at < list->count; at++)
        pg_counter_add(&counts.ports[list->places[at]], counters[at]);
    return counts;
}

void pg_port_history_update(pg_port_history *history, pg_charted_ports charted, const pg_history_item *items,
                            uint32_t count) {
    const key_list keys = list_keys(&charted);
    const pg_port_history old = *history;
    *history = (pg_port_history){charted, pg_realloc(NULL, count, sizeof(pg_port_counts)), count};
    uint32_t kept = memcmp(&charted, &old.charted, sizeof charted) == 0 ? 0 : old.count;
    for (uint32_t at = 0; at < count; at++) {
        while (kept < old.count && old.list[kept].start < items[at].info.start)
            kept++;
        if (kept < old.count && old.list[kept].identity == items[at].info.identity) {
            history->list[at] = old.list[kept];
            continue;
        }
        pg_bucket_prefetch(items[PG_MIN(at + PREFETCH_AHEAD, count - 1)].bucket);
        history->list[at] = look_up(&items[at], &keys);
    }
    free(old.list);
}

uint32_t pg_port_history_place(const pg_port_history *history, const pg_top *top) {
    uint32_t place = 0;
    while (place + 1 < history->charted.count && history->charted.keys[place] != key_of(top))
        place++;
    return place;
}
