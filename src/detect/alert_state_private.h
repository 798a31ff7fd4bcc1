/* The inside of pg_alert_state, shared by events.c, which keeps events, and signs.c, which finds new ones. */
#pragma once

#include "alert_state.h"

enum { PG_MOST_OPEN = 32, PG_MOST_REGULARS = 512 };

typedef struct pg_event {
    pg_alert alert; /* alert.open is false in a free slot, which remembers the event that last had it */
    uint32_t key;
    uint32_t began, active; /* on the seconds' clock */
    uint32_t hold;
    uint32_t others; /* ports that fell silent with it */
    uint64_t delivered;
} pg_event;

struct pg_alert_state {
    const pg_mutes *mutes;
    pg_listener *listener;
    void *context;
    pg_event slots[PG_MOST_OPEN];
    uint32_t regulars[PG_MOST_REGULARS], regular_count; /* keys of the ports that would be missed */

    /* Of the second being followed. */
    pg_interval *second;
    const pg_baseline *baseline;
    int64_t start, end, stamp;
};

/* Opens an event whose signs began `seconds` ago, this one included. Returns NULL if too many are open. */
pg_event *pg_alert_state_begin(pg_alert_state *events, pg_alert_kind kind, pg_transport transport,
                               uint32_t key, uint32_t seconds);
void pg_alert_state_tell(pg_alert_state *events, pg_event *it, pg_transition news);
/* Opens an event for each sign in the second that no open one accounts for. */
void pg_correlate(pg_alert_state *events);

/* The open event after `it`, or the first if that is NULL. */
static inline pg_event *pg_alert_state_next_open(pg_alert_state *events, pg_event *it) {
    for (it = it ? it + 1 : events->slots; it < events->slots + PG_MOST_OPEN; it++)
        if (it->alert.open)
            return it;
    return NULL;
}
