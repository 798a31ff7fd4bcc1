/* Answers a pattern typed in the window, in the background: over the whole capture where that can be read
 * again, and otherwise over the traffic from now on. All calls come from one thread, and none of them waits
 * for the search but pg_finder_settle. */
#pragma once

#include "portglow/match.h"
#include "portglow/player.h"

typedef struct pg_finder_desc {
    pg_backend backend;
    pg_engine engine;
    uint32_t threads; /* for building the index; 0 means 1 */
} pg_finder_desc;

typedef enum pg_finder_state {
    PG_FINDER_IDLE,      /* no question stands */
    PG_FINDER_SEARCHING, /* results grow meanwhile */
    PG_FINDER_DONE,
    PG_FINDER_FOLLOWING, /* live or stream input, which has no end */
    PG_FINDER_FAILED     /* what was found before the fault stands */
} pg_finder_state;

typedef struct pg_finder_status {
    pg_finder_state state;
    double progress;  /* 0 to 1 while searching */
    int64_t took;     /* once done */
    bool index_ready; /* further questions need not read the capture again */
    char fault[256];
} pg_finder_status;

typedef struct pg_finder pg_finder;

/* Costs nothing until the first question. */
pg_finder *pg_finder_create(const pg_finder_desc *desc);
/* After pg_player_stop and before pg_player_destroy. Accepts NULL. */
void pg_finder_destroy(pg_finder *finder);
/* For the player's `once_taps`: how the finder sees live and stream input. */
pg_tap pg_finder_tap(pg_finder *finder);

/* Replaces the last question, unless the patterns are wrong. `player` is the same at every call. */
bool pg_finder_ask(pg_finder *finder, pg_player *player, const pg_patterns_desc *desc, pg_error *error);
void pg_finder_cancel(pg_finder *finder); /* withdraws the question, and its results */
void pg_finder_settle(pg_finder *finder); /* waits until nothing is left to do, for repeatable frames */

pg_finder_status pg_finder_describe(pg_finder *finder);
/* The standing question's results, or NULL. Valid until the next ask or cancel. Their times are those that
 * pg_player_seek and pg_player_place_of take: within one pass, however often the player has looped. */
pg_search *pg_finder_search(pg_finder *finder);
