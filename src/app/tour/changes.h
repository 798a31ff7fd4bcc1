/* The largest changes in a capture's traffic, apart from its alerts. */
#pragma once

#include "survey.h"

enum { PG_MOST_CHANGES = 4 };

typedef struct pg_change {
    double size;         /* as a share of the traffic that no alert is about */
    uint32_t part;       /* of the survey, at whose start it comes */
    pg_time_range after; /* over which the new rate is taken */
    bool after_silence;
    pg_unit unit;
    double rates[2];   /* before and after */
    double lengths[2]; /* likewise, the mean of all packets; 0 with none */
    uint32_t service;  /* the key of the one that changed, or changed most; or PG_ABSENT */
    bool of_all;       /* the rates are those of all traffic, and not of that service */
    bool mostly;       /* that service makes over half of the difference */
} pg_change;

/* Largest first. Returns how many. */
uint32_t pg_changes_find(const pg_survey *survey, pg_change changes[PG_MOST_CHANGES]);
