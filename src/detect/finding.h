/* What one second showed of an event that is judged by what it is, and not by a baseline. */
#pragma once

#include "portglow/detect/alert.h"
#include "portglow/packet/local_networks.h"

enum { PG_MOST_FINDINGS = 32 };

typedef enum pg_link_fault { PG_LINK_DOWN, PG_LINK_SILENT, PG_LINK_FULL, PG_LINK_FAULTS } pg_link_fault;

/* What an alert's sentence needs beside the alert. */
typedef struct pg_alert_detail {
    uint32_t others; /* services or links that fell silent with it */
    bool broker_lost;
    uint64_t delivered; /* during a loss */
    bool mixed;         /* a flood has had several vectors, or a storm several protocols */
    pg_link_fault fault;
    pg_interface_state state; /* of a link that is down */
    pg_direction direction;   /* in which one is full, or PG_DIRECTION_NONE */
    uint64_t capacity;
    float usual_bits; /* a second, before one fell silent */
} pg_alert_detail;

typedef struct pg_finding {
    /* Its `start`, `end` and `total` are of the packets that no earlier finding had. Its `rate` is 0 if it
     * has already stopped. */
    pg_alert alert;
    pg_alert_detail detail;
    /* These tell it from others of its kind: a flood's victims or a scan's culprit, and for the rest a
     * number. */
    pg_prefix subject;
    uint32_t number;

    bool may_be_sweep;       /* a flood from one sender, at more ports than one */
    const uint64_t *senders; /* a flood's, as hashes */
    uint32_t sender_count;
    float senders_each; /* that one of them stands for */
} pg_finding;

static inline pg_prefix pg_prefix_of_host(pg_address host) {
    return (pg_prefix){host, host.version == 4 ? 32 : 128};
}

typedef struct pg_findings {
    uint32_t count;
    pg_finding list[PG_MOST_FINDINGS];
} pg_findings;

/* A blank one, or NULL where there is no room. */
static inline pg_finding *pg_findings_add(pg_findings *findings, pg_alert_kind kind) {
    if (findings->count == PG_MOST_FINDINGS)
        return NULL;
    findings->list[findings->count] = (pg_finding){.alert = {.kind = kind, .transport = PG_TRANSPORT_NONE}};
    return &findings->list[findings->count++];
}
