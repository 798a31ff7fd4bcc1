/* The second being judged, and the little that is remembered of those just before it. */
#pragma once

#include "baseline.h"

enum {
    PG_CALL_PORTS = 16384, /* calls take any UDP port from here to the clients' */
    PG_NOTABLE_RATE = 20,  /* packets a second, below which a port is of no interest to any detector */
    PG_LEVEL_SECONDS = 10,
    PG_LEVEL_MEMORY = 100, /* seconds, after which nothing is left of a level */
};

typedef enum pg_key_mark {
    PG_MARK_SURGE = 1,  /* far above normal, and no transfer */
    PG_MARK_SURGED = 2, /* the same when it last had packets */
    PG_MARK_BUSY = 4,
    PG_MARK_USUAL = 8,    /* near a normal that is known, when it was last judged */
    PG_MARK_INCIDENT = 16 /* a flood, a scan or a storm has packets there */
} pg_key_mark;

/* Times here are values of pg_interval.clock. */
typedef struct pg_key_state {
    pg_counter now;
    float last;    /* packets in the second before */
    float level;   /* mean of the PG_LEVEL_SECONDS or so before */
    uint32_t seen; /* its last second with packets, before this one */
    uint8_t marks;
    uint8_t busy_seconds; /* in a row */
} pg_key_state;

/* What is remembered of a service alone, and of its answers: the packets from its port. */
typedef struct pg_service_state {
    uint32_t since; /* start of its unbroken run */
    bool regular;   /* listed among those that would be missed */
} pg_service_state;

typedef struct pg_key_list {
    uint32_t count;
    uint32_t list[PG_TRACKED_KEYS];
} pg_key_list;

typedef struct pg_interval {
    uint32_t clock;  /* counts seconds, and leaps over a gap */
    uint32_t opened; /* when watching began or resumed */
    uint64_t packets, dropped;
    uint64_t fragments[2], broadcasts[2];  /* packets, in this second and the last; the second of IPv4 */
    uint32_t busiest_call;                 /* a service's key, where PG_KEY_CALLS has packets */
    float level_left[PG_LEVEL_MEMORY + 1]; /* after so many seconds with no packets */

    /* Once it is closed, every key with packets is in one of these, in order. */
    uint32_t quiet_count;
    pg_quiet_sample quiet[PG_TRACKED_KEYS]; /* ports below PG_NOTABLE_RATE, which are nearly all */
    pg_key_list others;                     /* keys that are not ports */
    pg_key_list notable;                    /* ports at PG_NOTABLE_RATE or more */
    pg_service_state services[PG_PORT_TRANSPORTS][2][PG_PORTS]; /* the answers second */
    pg_key_state *keys; /* PG_TRACKED_KEYS of them, none across two cache lines */
    pg_key_state room[PG_TRACKED_KEYS + 1];
} pg_interval;

pg_interval *pg_interval_create(bool dense); /* free() it */
/* Takes the second's counts, from a pg_second_sum, and works out the detector's own keys and `notable`. */
void pg_interval_close(pg_interval *interval, pg_delta sum);
/* Once it is closed. `ports` are a flow's, where its transport has any. */
void pg_interval_mark_incident(pg_interval *interval, pg_transport transport, const uint16_t ports[PG_SIDES]);
void pg_interval_next(pg_interval *interval);
void pg_interval_leap(
    pg_interval *interval); /* between seconds: what came before says nothing of what follows */

static inline float pg_key_state_rate(const pg_key_state *state) {
    return (float)state->now.packets;
}

static inline uint64_t pg_counter_mean(pg_counter counter) {
    return counter.packets ? (counter.bytes + counter.packets / 2) / counter.packets : 0;
}

static inline bool pg_key_is_port(uint32_t key) {
    return key < PG_KEY_FRAME_LENGTHS;
}

static inline bool pg_key_is_service(uint32_t key) {
    return pg_key_is_port(key) && pg_key_side(key) == PG_SIDE_SERVICE;
}

/* The same transport and port. */
static inline uint32_t pg_key_on_side(uint32_t key, pg_side side) {
    return pg_key_port(pg_key_transport(key), side, pg_key_port_number(key));
}

/* Of a service's two directions, from its port and to it, the key of that with more packets. */
static inline uint32_t pg_interval_busier_way(const pg_interval *interval, uint32_t service) {
    const uint32_t from = pg_key_on_side(service, PG_SIDE_SRC), to = pg_key_on_side(service, PG_SIDE_DST);
    return interval->keys[from].now.packets > interval->keys[to].now.packets ? from : to;
}

static inline pg_service_state *pg_interval_service(pg_interval *interval, uint32_t key) {
    return &interval
                ->services[pg_key_transport(key)][pg_key_side(key) == PG_SIDE_SRC][pg_key_port_number(key)];
}
