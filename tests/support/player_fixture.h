/* A player on a memory source, with a clock that the test moves. For cmocka tests. */
#pragma once

#include "portglow/playback/player.h"
#include "support/check.h"
#include "support/memory_source.h"
#include "support/model_hash.h"

#define FIRST_STAMP (INT64_C(1700000000) * PG_SECOND)

typedef struct player_fixture {
    pg_rx_queues queues;
    pg_player *player;
    int64_t clock;
    bool threaded; /* set before starting, for a player on the real clock */
} player_fixture;

void player_fixture_start(player_fixture *self, memory_source *recording, pg_source_kind kind,
                          pg_player_desc desc);
void player_fixture_end(player_fixture *self);

/* Moves the clock on and lets the player settle. */
pg_player_status player_fixture_advance(player_fixture *self, int64_t duration);

uint64_t player_fixture_packets(player_fixture *self); /* shown */
uint64_t player_fixture_present_packets(player_fixture *self);
model_hash player_fixture_model_hash(player_fixture *self);

/* A packet each `gap` from FIRST_STAMP on, to destination port 1 + its index modulo 1,000. Free the result.
 */
memory_packet *player_fixture_steady_packets(uint32_t count, int64_t gap);

/* For threaded players. The bound only keeps a broken one from hanging the test. */
#define player_fixture_wait_for(condition)                                    \
    for (const int64_t give_up = pg_now() + 120 * PG_SECOND; !(condition);) { \
        assert_true(pg_now() < give_up);                                      \
        pg_sleep(PG_MILLISECOND);                                             \
    }
