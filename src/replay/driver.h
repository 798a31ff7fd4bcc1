/* What moves a player's models: a deck for input that is paced by its timestamps, a link for live input, and
 * a rewinder in front of either where the input cannot be read again. All on the player's one thread. */
#pragma once

#include "index.h"
#include "pace.h"
#include "scenery.h"

#define PG_FRAME_WAIT (8 * PG_MILLISECOND) /* between turns, while the picture moves */
#define PG_STALL (5 * PG_SECOND)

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
    int64_t time;
    double speed;
} pg_order;

typedef struct pg_driver pg_driver;

typedef struct pg_driver_ops {
    void (*obey)(pg_driver *driver, const pg_order *order);
    /* Works for a few milliseconds, and may wait for input up to `patience`. Returns how long until there is
     * more to do: 0 while work is due, PG_FOREVER where only an order can bring any. */
    int64_t (*turn)(pg_driver *driver, int64_t clock, int64_t patience);
    void (*stop)(pg_driver *driver);
    void (*destroy)(pg_driver *driver);
} pg_driver_ops;

struct pg_driver {
    const pg_driver_ops *ops;
    /* Up to date after each turn, but for `kind`, `source`, `length`, `place`, `indexed` and
     * `paused`, and `speed` unless the input is live. */
    pg_player_status status;
    pg_error fault; /* where status.failed */
};

/* `index` may be NULL. These two return NULL on failure. */
pg_driver *pg_deck_create(pg_scenery *scenery, pg_seek_index *index, int64_t clock, pg_error *error);
pg_driver *pg_link_create(pg_scenery *scenery, pg_error *error);
pg_driver *pg_rewinder_create(pg_scenery *scenery, pg_driver *head, int64_t clock); /* takes over `head` */
