/* A player on a tape, with a clock that the test moves. For cmocka tests. */
#pragma once

#include "portglow/playback/player.h"
#include "support/check.h"
#include "support/memory_source.h"
#include "support/model_hash.h"

#define RIG_ORIGIN (INT64_C(1700000000) * PG_SECOND)

typedef struct rig {
    pg_rx_queues queues;
    pg_player *player;
    int64_t clock;
    bool threaded; /* set before starting, for a player on the real clock */
} rig;

void rig_start(rig *self, tape *recording, pg_source_kind kind, pg_player_desc desc);
void rig_end(rig *self);

/* Moves the clock on and lets the player settle. */
pg_player_status rig_pass(rig *self, int64_t duration);

uint64_t rig_packets(rig *self); /* shown */
uint64_t rig_present_packets(rig *self);
likeness rig_likeness(rig *self);

/* A packet each `gap` from RIG_ORIGIN on, to destination port 1 + its index modulo 1,000. Free the result. */
tape_packet *rig_steady_packets(uint32_t count, int64_t gap);

/* For threaded players. The bound only keeps a broken one from hanging the test. */
#define rig_wait_for(condition)                                               \
    for (const int64_t give_up = pg_now() + 120 * PG_SECOND; !(condition);) { \
        assert_true(pg_now() < give_up);                                      \
        pg_sleep(PG_MILLISECOND);                                             \
    }
