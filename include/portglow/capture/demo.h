/* The built-in demo: a lab network's packets, generated from a seed. */
#pragma once

#include "portglow/capture/links.h"

/* The tour's scenes, in seconds of capture time. assets/tour.srt and assets/tour.script follow them. */
enum {
    PG_DEMO_CALL_START = 15,
    PG_DEMO_CALL_END = 35,
    PG_DEMO_SCAN_START = 40,
    PG_DEMO_SCAN_END = 55,
    PG_DEMO_LOOKALIKE_START = 60,
    PG_DEMO_LOOKALIKE_END = 72,
    PG_DEMO_FLOOD_START = 80,
    PG_DEMO_FLOOD_END = 100,
    PG_DEMO_END = 120
};

#define PG_DEMO_DOMAIN "portal-login.example"
#define PG_DEMO_LOOKALIKE "porta1-logim.example"
#define PG_DEMO_SCANNER "192.0.2.66"
#define PG_DEMO_FLOOD_SOURCE "203.0.113.123" /* the heaviest of the flood's NTP reflectors */

typedef struct pg_demo_desc {
    uint64_t seed;
    const char *filter;   /* BPF, or NULL; must outlive the source */
    pg_link_table *links; /* likewise, or NULL */
} pg_demo_desc;

/* Ends at PG_DEMO_END. Returns NULL on failure. */
pg_source *pg_demo_open(const pg_demo_desc *desc, pg_error *error);
