/* The second being judged, and the little that is remembered of those just before it. */
#pragma once

#include "baseline.h"

enum {
    PG_PROBE_BYTES = 160, /* sweeps are made of frames no longer than this, on average */
    PG_SYSTEM_PORTS = 1024,
    PG_CALL_PORTS = 16384,   /* calls take any UDP port from here to the clients' */
    PG_CLIENT_PORTS = 32768, /* systems give clients the ports from here up */
    PG_NOTABLE_RATE = 20,    /* packets a second, below which a port is of no interest to any detector */
    PG_LEVEL_SECONDS = 10
};

/* How far beyond normal a key is. */
typedef enum pg_grade { PG_GRADE_NONE, PG_GRADE_BUSY, PG_GRADE_FLOOD, PG_GRADES } pg_grade;

/* Times here are values of pg_second.clock. */
typedef struct pg_track {
    pg_cell now;
    float last;     /* packets in the second before */
    float level;    /* mean of the PG_LEVEL_SECONDS or so before */
    uint32_t seen;  /* its last second with packets, before this one */
    uint32_t since; /* start of its unbroken run */
    uint8_t grade;
    uint8_t streak[PG_GRADES]; /* seconds in a row at that grade or above */
    bool regular;              /* listed among the ports that would be missed */
} pg_track;

typedef struct pg_keys {
    uint32_t count;
    uint32_t list[PG_WATCHED_KEYS];
} pg_keys;

typedef struct pg_second {
    uint32_t clock;  /* counts seconds, and leaps over a gap */
    uint32_t opened; /* when watching began or resumed */
    uint64_t packets, dropped;
    uint64_t syns, resets;                     /* TCP packets with SYN alone, and with RST */
    uint32_t source_ports[PG_PORT_TRANSPORTS]; /* distinct */
    uint32_t busiest_call;                     /* a key, where PG_KEY_CALLS has packets */
    pg_keys touched;
    pg_keys notable; /* ports at PG_NOTABLE_RATE or more */
    pg_track tracks[PG_WATCHED_KEYS];
} pg_second;

pg_second *pg_second_create(void); /* free() it */
void pg_second_add(pg_second *second, const pg_tick *tick);
/* After the last tick of a second: works out the watch's own keys and `notable`. */
void pg_second_close(pg_second *second);
void pg_second_next(pg_second *second);
void pg_second_leap(pg_second *second); /* between seconds: what came before says nothing of what follows */

static inline float pg_track_rate(const pg_track *track) {
    return (float)track->now.packets;
}

static inline float pg_track_rise(const pg_track *track) {
    return pg_track_rate(track) - track->level;
}

static inline uint64_t pg_cell_mean(pg_cell cell) {
    return cell.packets ? (cell.bytes + cell.packets / 2) / cell.packets : 0;
}

static inline bool pg_key_is_port(uint32_t key) {
    return key < PG_KEY_FRAME_LENGTHS;
}

/* The same port on the other side. */
static inline uint32_t pg_key_mirror(uint32_t key) {
    return key ^ PG_PORTS;
}

static inline uint32_t pg_key_spread(pg_transport transport, pg_band band) {
    return PG_KEY_SPREADS + (uint32_t)transport * PG_BANDS + (uint32_t)band;
}
