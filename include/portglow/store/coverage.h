/* The time that a model has counts for. A rate is a count over that time, and no other. Plain values. */
#pragma once

#include "portglow/base/time_sum.h"

enum { PG_MOST_GAPS = 256 };

/* Between two runs of a saved state, when nothing was counting. */
typedef struct pg_gap {
    int64_t from, to;
    int64_t origin; /* the stamp of time 0, as the run before it had it; 0 if unknown */
} pg_gap;

typedef struct pg_gaps {
    uint32_t count;
    pg_gap list[PG_MOST_GAPS]; /* in order */
} pg_gaps;

typedef struct pg_coverage {
    int64_t from, to;   /* of history; it has every packet before `to` */
    bool dropped;       /* there was history before `from`, which is no longer kept */
    int64_t rates_from; /* when rates began: with the run, a reset or a display filter */
    int64_t shortest;   /* no rate since then is taken over less time than this */
    pg_gaps gaps;
} pg_coverage;

PG_BEGIN_C

/* After all the others. A full list forgets the one that is shortest on both clocks. */
void pg_gaps_add(pg_gaps *gaps, pg_gap gap);
void pg_gaps_fill(pg_gaps *gaps, int64_t from, int64_t to);                  /* that time is then in none */
int64_t pg_gaps_time_outside(const pg_gaps *gaps, int64_t from, int64_t to); /* of [from, to) */
const pg_gap *pg_gaps_find(const pg_gaps *gaps, int64_t time); /* the one with `time` inside, or NULL */
int64_t pg_gaps_run_start(const pg_gaps *gaps, int64_t time);  /* the end of the last gap by then, or 0 */
/* The gap that ends the run of `time`, or the first after it whose origin is known. NULL in the last run. */
const pg_gap *pg_gaps_next_with_origin(const pg_gaps *gaps, int64_t time);

/* Whether it starts where a wall first has counts, after the gap with which that one's time begins. */
bool pg_coverage_starts_late(const pg_coverage *coverage);
int64_t pg_coverage_within(const pg_coverage *coverage, int64_t from, int64_t to);
/* Whether history has too little before `time`, since rates began, to give one. */
bool pg_coverage_is_young(const pg_coverage *coverage, int64_t time);
/* What a count over [from, to) is divided by to give its rate. Above 0. */
int64_t pg_coverage_divisor(const pg_coverage *coverage, int64_t from, int64_t to);

/* The time that all of an input's packets are taken to span. One packet, or one timestamp, has no rate to
 * speak of, and is given a second. */
int64_t pg_rate_duration(uint64_t packets, int64_t duration);

PG_END_C
