#include "absences.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/time_sum.h"

#define DAY (86400 * PG_SECOND)
#define EARLIEST_STAMP (3652 * DAY) /* 1980: before it are zeroes, and clocks that count from a boot */
#define SHORTEST_ABSENCE PG_SECOND

enum { MOST_ABSENCES = 4096 };

pg_absences pg_absences_copy(const pg_absences *self) {
    pg_absences copy = *self;
    copy.list = self->count ? pg_copy(self->list, self->count * sizeof *self->list) : NULL;
    return copy;
}

void pg_absences_clear(pg_absences *self) {
    free(self->list);
    *self = (pg_absences){0};
}

static void drop(pg_absences *self, uint32_t index) {
    memmove(self->list + index, self->list + index + 1, (--self->count - index) * sizeof *self->list);
}

/* The shortest is moved to the one before it, so what lies between the two is forgotten that much later. */
static void make_room(pg_absences *self) {
    uint32_t shortest = 1;
    for (uint32_t index = 2; index < self->count; index++)
        shortest = self->list[index].length < self->list[shortest].length ? index : shortest;
    pg_absence *const before = &self->list[shortest - 1];
    before->length = pg_time_sum(before->length, self->list[shortest].length);
    drop(self, shortest);
}

static void add(pg_absences *self, pg_absence absence) {
    if (self->count == MOST_ABSENCES)
        make_room(self);
    self->list = pg_realloc(self->list, self->count + 1, sizeof *self->list);
    self->list[self->count++] = absence;
}

/* A stamp from the future would hide every absence until that date. */
static bool is_known(int64_t origin, int64_t time) {
    const int64_t stamp = pg_stamp_sum(origin, time);
    return origin != 0 && stamp >= EARLIEST_STAMP && stamp <= pg_stamp_now() + DAY;
}

static void raise_origin(pg_absences *self, int64_t origin) {
    self->origin = self->origin ? PG_MAX(self->origin, origin) : origin;
}

void pg_absences_resume(pg_absences *self, int64_t time, int64_t origin) {
    /* Left by a release that set the clock back without knowing of them. */
    while (self->count && self->list[self->count - 1].at >= time)
        self->count--;
    if (is_known(origin, time))
        raise_origin(self, origin);
    self->run_start = time;
}

bool pg_absences_note_origin(pg_absences *self, int64_t origin) {
    if (!self->run_start || !is_known(origin, self->run_start))
        return false;
    const int64_t length = self->origin ? pg_time_sum(origin, -self->origin) : 0;
    if (length >= SHORTEST_ABSENCE)
        add(self, (pg_absence){self->run_start, length});
    raise_origin(self, origin);
    self->run_start = 0;
    return length >= SHORTEST_ABSENCE;
}

int64_t pg_absences_reach_back(const pg_absences *self, int64_t now, int64_t age, int64_t step) {
    int64_t time = now - age, next = INT64_MAX;
    for (uint32_t left = self->count; left && self->list[left - 1].at > time; left--) {
        next = self->list[left - 1].at;
        time = PG_MIN(pg_time_sum(time, self->list[left - 1].length), next);
    }
    return PG_MIN((PG_MAX(time, 0) + step - 1) / step * step, next);
}

int64_t pg_absences_next(const pg_absences *self, int64_t after) {
    int64_t next = INT64_MAX;
    for (uint32_t left = self->count; left && self->list[left - 1].at > after; left--)
        next = self->list[left - 1].at;
    return next;
}

void pg_absences_drop_until(pg_absences *self, int64_t time) {
    while (self->count && self->list->at <= time)
        drop(self, 0);
}

void pg_absences_move_back(pg_absences *self, int64_t by) {
    pg_absences_drop_until(self, by);
    for (uint32_t index = 0; index < self->count; index++)
        self->list[index].at -= by;
    self->origin = self->origin ? pg_stamp_sum(self->origin, by) : 0;
}

void pg_absences_serialize(pg_absences *self, pg_serial *serial) {
    pg_serial_i64(serial, &self->origin);
    serial->failed |= self->origin == INT64_MIN;
    const uint32_t count = pg_serial_below(serial, self->count, MOST_ABSENCES + 1);
    for (uint32_t index = 0; index < count && !serial->failed; index++) {
        if (serial->reading)
            add(self, (pg_absence){0});
        pg_absence *const each = &self->list[index];
        pg_serial_i64(serial, &each->at);
        pg_serial_i64(serial, &each->length);
        serial->failed |=
            each->at <= (index ? each[-1].at : 0) || each->at > PG_LATEST_TIME + PG_TICK || each->length <= 0;
    }
}
