#include "checkpoints.h"

#include <stdlib.h>

enum { MOST_CHECKPOINTS = 512, FEW_CHECKPOINTS = 16, MOST_WAYPOINTS_TRIED = 64 };

#define FIRST_SPACING (2 * PG_MILLISECOND)

/* Checkpoints of one kind, in order. */
typedef struct series {
    int64_t spacing;
    uint32_t count;
    pg_checkpoint *list[MOST_CHECKPOINTS + 1];
} series;

struct pg_checkpoints {
    uint64_t cap, bytes;
    pthread_mutex_t
        mutex; /* guards the lists and `users`; the thread that fills the lists reads them freely */
    series kinds[PG_CHECKPOINT_KINDS];
};

pg_checkpoints *pg_checkpoints_create(uint64_t cap) {
    pg_checkpoints *store = pg_alloc(1, sizeof(pg_checkpoints));
    store->cap = cap;
    pthread_mutex_init(&store->mutex, NULL);
    pg_checkpoints_clear(store);
    return store;
}

void pg_checkpoints_destroy(pg_checkpoints *store) {
    pg_checkpoints_clear(store);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

static uint32_t count_up_to(const series *from, int64_t time, uint64_t packets) {
    uint32_t count = from->count;
    while (count > 0 &&
           (from->list[count - 1]->time > time || from->list[count - 1]->place.packets > packets))
        count--;
    return count;
}

pg_checkpoint *pg_checkpoints_borrow(pg_checkpoints *store, int64_t time, uint64_t packets) {
    const series *full = &store->kinds[PG_CHECKPOINT_FULL];
    pthread_mutex_lock(&store->mutex);
    const uint32_t count = count_up_to(full, time, packets);
    pg_checkpoint *found = count ? full->list[count - 1] : NULL;
    if (found)
        found->users++;
    pthread_mutex_unlock(&store->mutex);
    return found;
}

pg_checkpoint *pg_checkpoints_borrow_waypoint(pg_checkpoints *store, const pg_checkpoint *from, int64_t time,
                                              uint64_t packets) {
    const series *waypoints = &store->kinds[PG_CHECKPOINT_WAYPOINT];
    pthread_mutex_lock(&store->mutex);
    pg_checkpoint *found = NULL;
    uint32_t count = count_up_to(waypoints, time, packets);
    for (uint32_t tried = 0; !found && count > 0 && tried < MOST_WAYPOINTS_TRIED; tried++)
        if (pg_snapshot_reaches(from->snapshot, waypoints->list[--count]->snapshot))
            found = waypoints->list[count];
    if (found)
        found->users++;
    pthread_mutex_unlock(&store->mutex);
    return found;
}

void pg_checkpoints_give_back(pg_checkpoints *store, pg_checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    pthread_mutex_lock(&store->mutex);
    const bool last = --checkpoint->users == 0;
    pthread_mutex_unlock(&store->mutex);
    if (last) {
        pg_ordered_counter_mark_destroy(checkpoint->mark);
        pg_snapshot_destroy(checkpoint->snapshot);
        free(checkpoint);
    }
}

static void drop(pg_checkpoints *store, series *from, uint32_t at) {
    pg_checkpoint *dropped = from->list[at];
    pthread_mutex_lock(&store->mutex);
    for (from->count--; at < from->count; at++)
        from->list[at] = from->list[at + 1];
    pthread_mutex_unlock(&store->mutex);
    store->bytes -= pg_snapshot_refund(dropped->snapshot);
    pg_checkpoints_give_back(store, dropped);
}

void pg_checkpoints_clear(pg_checkpoints *store) {
    for (series *kind = store->kinds; kind != store->kinds + PG_CHECKPOINT_KINDS; kind++) {
        while (kind->count > 0)
            drop(store, kind, kind->count - 1);
        kind->spacing = FIRST_SPACING;
    }
}

/* Drops the one that leaves the shortest stretch to read again, and spaces later ones to match. */
static void thin(pg_checkpoints *store, series *from) {
    uint32_t least = 0;
    int64_t shortest = PG_FOREVER;
    for (uint32_t at = 0; at + 1 < from->count; at++) {
        const int64_t stretch = from->list[at + 1]->work - (at ? from->list[at - 1]->work : 0);
        if (stretch < shortest) {
            shortest = stretch;
            least = at;
        }
    }
    from->spacing =
        from->count > 1 ? PG_MAX(from->spacing, shortest / 2) : PG_MIN(2 * from->spacing, PG_SECOND);
    drop(store, from, least);
}

void pg_checkpoints_add(pg_checkpoints *store, pg_checkpoint_kind kind, pg_checkpoint checkpoint) {
    series *to = &store->kinds[kind];
    checkpoint.users = 1;
    pg_checkpoint *kept = pg_copy(&checkpoint, sizeof checkpoint);
    store->bytes += pg_snapshot_charge(kept->snapshot);
    pthread_mutex_lock(&store->mutex);
    to->list[to->count++] = kept;
    pthread_mutex_unlock(&store->mutex);
    if (to->count > MOST_CHECKPOINTS)
        thin(store, to);

    /* Waypoints are small, so full checkpoints give way first, until few are left. */
    series *full = &store->kinds[PG_CHECKPOINT_FULL], *waypoints = &store->kinds[PG_CHECKPOINT_WAYPOINT];
    while (store->bytes > store->cap)
        thin(store, full->count > FEW_CHECKPOINTS || waypoints->count == 0 ? full : waypoints);
}

int64_t pg_checkpoints_spacing(const pg_checkpoints *store, pg_checkpoint_kind kind) {
    return store->kinds[kind].spacing;
}
