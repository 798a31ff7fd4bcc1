/* The moments that a tour slows down for, each with its view and its words. */
#pragma once

#include "changes.h"

enum { PG_MOST_ALERT_SCENES = 24, PG_MOST_SCENES = PG_MOST_ALERT_SCENES + PG_MOST_CHANGES };

typedef struct pg_scene {
    pg_time_range time; /* whole milliseconds */
    const char *view;
    pg_unit unit;
    bool has_port; /* for the cursor to point out */
    uint32_t port;
    pg_label label;
    char caption[384];
} pg_scene;

/* In order and apart, and over by `end`. Returns how many. */
uint32_t pg_scenes_choose(const pg_survey *survey, bool show_hosts, int64_t end,
                          pg_scene scenes[PG_MOST_SCENES]);

pg_label pg_survey_service_label(uint32_t key); /* "https", "UDP 5004" */
