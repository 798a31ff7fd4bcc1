/* Events to plant in the simulated network, and the alerts that each should raise. */
#pragma once

#include "portglow/detect/detector.h"
#include "sim_network.h"

enum { EVENT_SECONDS = 40, EVENT_NO_PORT = PG_PORTS };

typedef struct sim_event {
    const char *name;
    void (*send)(sim_network *net); /* one second of it */
    pg_alert_kind kind;
    pg_transport transport;
    uint32_t port;
    int64_t within; /* seconds */
} sim_event;

extern const sim_event sim_events[];
extern const uint32_t sim_event_count;

typedef struct week_result {
    uint32_t first_day, later; /* alerts that no planted event accounts for */
    uint32_t planted, caught;  /* caught: as exactly one alert, of the right kind and port, in time */
} week_result;

/* Runs the detector for a week. With `plant`, each event happens once at a random moment after the first day.
 * Whatever was missed or not planted is written to `log`, unless that is NULL. */
week_result sim_run_week(uint64_t seed, bool plant, FILE *log);
