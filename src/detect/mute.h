/* The ports, hosts and kinds that raise no alerts. */
#pragma once

#include "portglow/detect/detector.h"
#include "portglow/packet/local_networks.h"

enum { PG_MOST_MUTED_HOSTS = 256 };

/* Start it zeroed. */
typedef struct pg_mutes {
    uint8_t transports[PG_PORTS]; /* a bit for each */
    bool kinds[PG_ALERT_KINDS];
    uint32_t host_count;
    pg_prefix hosts[PG_MOST_MUTED_HOSTS]; /* networks, IP addresses and MAC addresses */
} pg_mutes;

/* Adds what --mute takes: one thing, or several with commas or spaces between. */
bool pg_mutes_add(pg_mutes *mutes, const char *text, pg_error *error);
/* As pg_detector_mute and pg_detector_muted. */
bool pg_mutes_set(pg_mutes *mutes, pg_mute mute, bool muted);
bool pg_mutes_has(const pg_mutes *mutes, pg_mute mute);
bool pg_mutes_cover(const pg_mutes *mutes, const pg_alert *alert);
