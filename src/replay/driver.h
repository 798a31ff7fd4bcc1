/* A driver moves a player's models through the input. It is run by one thread at a time. The player's parts:
 *
 *   mailbox    passes callers' orders to the driver, and its status back
 *   deck       the driver for a file, a stream or the demo: it decides what time is due
 *   reel       reads that input up to the deck's time, and jumps about in it
 *   index      reads a file ahead, to fill the timeline and leave checkpoints for those jumps
 *   link       the driver for live capture
 *   rewinder   a driver in front of a link or a stream's deck, which shows their past from history
 *   scenery    the models that drivers fill and frames read, and their lock */
#pragma once

#include "index.h"
#include "pace.h"
#include "scenery.h"

#define PG_FRAME_WAIT (8 * PG_MILLISECOND) /* between turns, while the picture moves */
#define PG_STALL (5 * PG_SECOND) /* with no packets, after which a stream or link shows as stalled */

typedef enum pg_order_kind {
    PG_ORDER_PAUSE,
    PG_ORDER_PLAY,
    PG_ORDER_SPEED,
    PG_ORDER_STEP,
    PG_ORDER_SEEK,
    PG_ORDER_NEXT_ACTIVITY,
    PG_ORDER_END,
    PG_ORDER_RESET
} pg_order_kind;

typedef struct pg_order {
    pg_order_kind kind;
    int64_t clock; /* when it was given */
    int64_t time;  /* within the pass, for a seek */
    double speed;
} pg_order;

typedef struct pg_driver pg_driver;

typedef struct pg_driver_ops {
    void (*obey)(pg_driver *driver, const pg_order *order);
    /* Works for a few milliseconds, and may wait for input up to `patience`. Returns how long until there is
     * more to do: 0 while work is due, PG_FOREVER where only an order can bring any. */
    int64_t (*turn)(pg_driver *driver, int64_t clock, int64_t patience);
    void (*stop)(pg_driver *driver); /* ends the input, with all that was read counted */
    void (*destroy)(pg_driver *driver);
} pg_driver_ops;

struct pg_driver {
    const pg_driver_ops *ops;
    /* Up to date after each turn, but for `kind`, `source`, `length`, `place`, `indexed` and
     * `paused`, and `speed` unless the input is live. */
    pg_player_status status;
    pg_error fault; /* where status.failed */
};

/* A file or the demo, rather than a stream or a link. */
static inline bool pg_can_read_again(pg_source_kind kind) {
    return kind == PG_SOURCE_FILE || kind == PG_SOURCE_DEMO;
}

/* They borrow `scenery` and `index`, which may be NULL. The first two return NULL on failure. */
pg_driver *pg_deck_create(pg_scenery *scenery, pg_seek_index *index, int64_t clock, pg_error *error);
pg_driver *pg_link_create(pg_scenery *scenery, pg_error *error);
pg_driver *pg_rewinder_create(pg_scenery *scenery, pg_driver *head, int64_t clock); /* takes over `head` */
