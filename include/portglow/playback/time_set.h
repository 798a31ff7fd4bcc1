/* Stretches of a pass, in order and apart. Start from zeroes, and free() the list. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_time_set {
    pg_time_range *list;
    size_t count, room;
} pg_time_set;

/* Joins the part to those that lie within `gap` of it. */
void pg_time_set_add(pg_time_set *set, pg_time_range part, int64_t gap);
int64_t pg_time_set_outside(const pg_time_set *set, int64_t from, int64_t to); /* how much of [from, to) */
/* How many parts have ended by `time`. */
size_t pg_time_set_before(const pg_time_set *set, int64_t time);
