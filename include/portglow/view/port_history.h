/* What a few busy ports count in each bucket of a copy's history, for lanes and stacked bands. Looking them
 * up is too slow for each frame, so a bucket's counts are kept while it and the ports stay the same. */
#pragma once

#include "portglow/view/view.h"

enum { PG_MOST_CHARTED = 8 };

typedef struct pg_history_item {
    pg_bucket_info info;
    pg_bucket *bucket; /* retained; NULL where the view reads no counter of it */
} pg_history_item;

typedef struct pg_charted_ports {
    uint32_t count, sides;
    uint32_t keys[PG_MOST_CHARTED]; /* of their services, in order */
} pg_charted_ports;

typedef struct pg_port_counts {
    int64_t start;
    uint64_t identity; /* of the bucket */
    pg_counter ports[PG_MOST_CHARTED];
} pg_port_counts;

/* Start it zeroed, and free() the list. */
typedef struct pg_port_history {
    pg_charted_ports charted;
    pg_port_counts *list; /* one for each item */
    uint32_t count;
} pg_port_history;

/* Of the first PG_MOST_CHARTED. */
pg_charted_ports pg_charted_ports_of(const pg_top *tops, uint32_t count, pg_sides sides);
/* Every item must have its bucket. */
void pg_port_history_update(pg_port_history *history, pg_charted_ports charted, const pg_history_item *items,
                            uint32_t count);
/* Its place in each pg_port_counts. It must be one of those charted. */
uint32_t pg_port_history_place(const pg_port_history *history, const pg_top *top);
