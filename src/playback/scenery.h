/* The scenery is the models that a player fills and shows, and their lock. Whatever is added to it goes on,
 * as each tick ends, to the timeline and to whoever watches ticks. The driver's thread alone changes it, and
 * so may read it unlocked; it takes the lock for each change. */
#pragma once

#include "portglow/playback/player.h"
#include "portglow/store/snapshot.h"
#include "range_set.h"
#include "timeline.h"

typedef struct pg_scenery {
    /* Turns are served in order, so that neither a player at full speed nor a reader can starve the other. */
    pthread_mutex_t mutex;
    pthread_cond_t turn_over;
    uint64_t turns_taken, turns_done;
    pg_guard guard;           /* that lock, as the models take it */
    pthread_mutex_t changing; /* held through a change that takes several turns; taken before the lock */

    pg_model *present;
    pg_model *since_reset; /* a view, or NULL */
    pg_rewind *recall;     /* NULL unless rewound */

    const pg_player_desc *desc;
    pg_source *source; /* the first worker */
    pg_timeline *timeline;
    int64_t pass_start; /* the timeline's 0 */
    int64_t origin;     /* the stamp of time 0; 0 until known */
    int64_t furthest;   /* the first tick past all that were played */

    pg_range_set unseen;
    int64_t watched_to; /* the tick after the last one watched */
    bool jumped;        /* the next one watched does not follow from it */
    uint64_t dropped;   /* packets that watched ticks have told of */
} pg_scenery;

/* Takes over `present`, and borrows the rest. */
void pg_scenery_init(pg_scenery *scenery, const pg_player_desc *desc, pg_model *present,
                     pg_timeline *timeline);
void pg_scenery_free(pg_scenery *scenery);

/* Any thread. */
void pg_scenery_lock(pg_scenery *scenery);
void pg_scenery_lock_whole(pg_scenery *scenery); /* waits until no change is half made */
void pg_scenery_unlock(pg_scenery *scenery);

/* With the lock held, or on the driver's thread. */
pg_model *pg_scenery_front(const pg_scenery *scenery); /* what is shown unless rewound */
pg_model *pg_scenery_shown(const pg_scenery *scenery);

/* As pg_model_add and pg_model_advance. These and the rest take the lock themselves. */
void pg_scenery_add(pg_scenery *scenery, int64_t tick, pg_delta delta);
void pg_scenery_advance(pg_scenery *scenery, int64_t time);
/* At the input's end, hands on the tick that will never be finished. */
void pg_scenery_finish(pg_scenery *scenery);
/* `history` may be NULL: see pg_snapshot_go_on. */
void pg_scenery_restore(pg_scenery *scenery, const pg_snapshot *snapshot, const pg_snapshot *history);

/* A change to a reset ends any rewind. */
void pg_scenery_set_reset(pg_scenery *scenery, bool reset);
void pg_scenery_set_rewound(pg_scenery *scenery, bool rewound);
