/* The time between runs that the capture's clock leaves out, since a file or pipe goes on from the next tick.
 * It is found from the captures' stamps. Where those leave any doubt, too little is counted. */
#pragma once

#include "portglow/counters/serialize.h"

typedef struct pg_absence {
    int64_t at, length; /* all before the time `at` is that much older than the clock says */
} pg_absence;

/* Start it zeroed. An origin is the stamp of time 0, as some run's stamps have it. */
typedef struct pg_absences {
    pg_absence *list; /* oldest first */
    uint32_t count;
    int64_t origin;    /* the highest so far; 0 until one is known */
    int64_t run_start; /* of a resumed run whose origin is not yet known; otherwise 0 */
} pg_absences;

pg_absences pg_absences_copy(const pg_absences *self);
void pg_absences_clear(pg_absences *self); /* frees all that it holds */

/* A run begins at `time`, after one that ended with this origin. */
void pg_absences_resume(pg_absences *self, int64_t time, int64_t origin);
/* The origin of that run's packets. Returns whether it shows an absence. */
bool pg_absences_note_origin(pg_absences *self, int64_t origin);

/* The earliest time that is at most `age` old at `now`, rounded up to a multiple of `step` or to the next
 * absence. */
int64_t pg_absences_reach_back(const pg_absences *self, int64_t now, int64_t age, int64_t step);
int64_t pg_absences_next(const pg_absences *self, int64_t after); /* its time, or INT64_MAX */

void pg_absences_drop_until(pg_absences *self, int64_t time);
void pg_absences_move_back(pg_absences *self, int64_t by);
void pg_absences_serialize(pg_absences *self, pg_serial *serial);
