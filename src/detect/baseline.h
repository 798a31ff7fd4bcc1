/* What is normal for each key at each hour of the local day. One thread at a time. */
#pragma once

#include "portglow/detect/detector.h"

/* Beside the counters' keys, the detector has some of its own. baseline_file.c names them. */
enum {
    PG_KEY_TRANSPORT_SUMS = PG_LEARNED_KEYS,   /* all packets of a transport */
    PG_KEY_CALLS = PG_KEY_TRANSPORT_SUMS + 15, /* two-way UDP streams at the ports that calls use */
    /* Ports with short frames, as saved state may bring them. No rule reads or learns these. */
    PG_KEY_SCAN_WIDTHS = PG_KEY_TRANSPORT_SUMS + 16,
    PG_KEY_INCIDENTS = PG_KEY_TRANSPORT_SUMS + 32, /* floods and storms, by a hash of what they are */
    PG_INCIDENT_KEYS = 1024,
    PG_TRACKED_KEYS = (PG_KEY_INCIDENTS + PG_INCIDENT_KEYS + 255) / 256 * 256
};

/* One key's second. */
typedef struct pg_sample {
    float rate;
    float peak;   /* what it may add to the ceiling */
    bool suspect; /* a surge or part of an incident, which must recur before it is normal */
} pg_sample;

/* The same for a port so quiet that no rule looks at it. */
typedef struct pg_quiet_sample {
    uint32_t key;
    float rate, peak;
} pg_quiet_sample;

typedef struct pg_baseline pg_baseline;

pg_baseline *pg_baseline_create(bool dense);
void pg_baseline_destroy(pg_baseline *baseline);
/* Both read into a new baseline. Format 1 had no services: each starts from its port's two sides together. */
void pg_baseline_transfer(pg_baseline *baseline, pg_sections *sections);
void pg_baseline_load_format_1(pg_baseline *baseline, pg_serial *serial);

/* For each second that was watched: begin, then ask, then learn the keys that had packets, then end. */
void pg_baseline_begin(pg_baseline *baseline, int64_t stamp);
void pg_baseline_learn(pg_baseline *baseline, uint32_t key, pg_sample sample);
void pg_baseline_learn_quiet(pg_baseline *baseline, const pg_quiet_sample *samples, uint32_t count);
void pg_baseline_end(pg_baseline *baseline);

/* The mean at this hour of earlier days; on the first day, the mean of the last hour or so. */
float pg_baseline_normal(const pg_baseline *baseline, uint32_t key);
/* The highest rate lately seen at this hour and the two beside it. The hour under way is not among them. */
float pg_baseline_ceiling(const pg_baseline *baseline, uint32_t key);
float pg_baseline_peak_this_hour(const pg_baseline *baseline, uint32_t key);
uint32_t pg_baseline_hours_above(const pg_baseline *baseline, uint32_t key, float rate); /* a bit for each */
/* Whether it has packets now and then at this hour, apart from the last `run` seconds. */
bool pg_baseline_is_in_use(const pg_baseline *baseline, uint32_t key, uint32_t run);
/* Whether it had packets nearly every second of this hour and the next, when they were last seen. */
bool pg_baseline_steady(const pg_baseline *baseline, uint32_t key);

bool pg_baseline_knows(const pg_baseline *baseline, uint32_t hours_ahead);
bool pg_baseline_has_watched(const pg_baseline *baseline, uint32_t seconds);
double pg_baseline_learned(const pg_baseline *baseline); /* 1 once it knows every hour */
