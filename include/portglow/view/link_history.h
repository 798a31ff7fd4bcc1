/* The bytes of each link and VLAN over an hour, a day or a month, in steps of equal length. It is kept from
 * one frame to the next, and reads only the history that is new. One thread at a time. */
#pragma once

#include "portglow/view/view.h"

enum {
    PG_LINK_HISTORY_STEPS = 384,
    PG_LINK_HISTORY_ROWS = PG_LAST_KEY_VLANS + 1 - PG_KEY_LINKS /* one for each of their keys */
};

typedef struct pg_link_history {
    int64_t from, to; /* to be shown; `from` is negative while there is too little to fill a graph */
    int64_t step;     /* step k starts at k * step */
    int64_t first;    /* the step that holds the start of what is shown */

    /* The rest is the module's own. */
    int64_t summed_to, covered_from;
    uint64_t epoch;
    uint32_t used_count;
    uint16_t used[PG_LINK_HISTORY_ROWS];
    uint64_t *rows[PG_LINK_HISTORY_ROWS]; /* NULL until used; step k is at k % PG_LINK_HISTORY_STEPS */
} pg_link_history;

int64_t pg_period_length(pg_period period);

/* Start it zeroed. With the model locked; `epoch` is that of a pg_change_cursor that is up to date. */
void pg_link_history_update(pg_link_history *history, pg_model *model, const pg_coverage *coverage,
                            uint64_t epoch, pg_period period, bool ended);
void pg_link_history_free(pg_link_history *history); /* what it holds */

/* Of a link's or a VLAN's key, in a step from `first` to the one that holds the end. */
static inline uint64_t pg_link_history_bytes(const pg_link_history *history, uint32_t key, int64_t step) {
    const uint64_t *row = history->rows[key - PG_KEY_LINKS];
    return row ? row[step % PG_LINK_HISTORY_STEPS] : 0;
}
