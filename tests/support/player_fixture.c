#include "support/player_fixture.h"

#include "portglow/counters/derived_figures.h"

static int64_t read_clock(void *context) {
    return ((const player_fixture *)context)->clock;
}

void player_fixture_start(player_fixture *self, memory_source *recording, pg_source_kind kind,
                          pg_player_desc desc) {
    pg_error error;
    memory_source_open(recording, kind, &self->queues);
    desc.queues = &self->queues;
    desc.clock = self->threaded ? NULL : read_clock;
    desc.clock_context = self;
    self->player = pg_player_start(&desc, &error);
    assert_ok(self->player, error);
}

void player_fixture_end(player_fixture *self) {
    pg_player_destroy(self->player);
    pg_rx_queues_close(&self->queues);
}

pg_player_status player_fixture_advance(player_fixture *self, int64_t duration) {
    self->clock += duration;
    pg_player_settle(self->player);
    return pg_player_describe(self->player);
}

static uint64_t count_and_unlock(player_fixture *self, const pg_model *model) {
    const uint64_t packets = pg_summary_of(pg_model_totals(model)).all.packets;
    pg_player_unlock(self->player);
    return packets;
}

uint64_t player_fixture_packets(player_fixture *self) {
    return count_and_unlock(self, pg_player_lock(self->player));
}

uint64_t player_fixture_present_packets(player_fixture *self) {
    return count_and_unlock(self, pg_player_lock_present(self->player));
}

model_hash player_fixture_model_hash(player_fixture *self) {
    const model_hash like = model_hash_of(pg_player_lock(self->player));
    pg_player_unlock(self->player);
    return like;
}

memory_packet *player_fixture_steady_packets(uint32_t count, int64_t gap) {
    memory_packet *packets = pg_alloc(count, sizeof(memory_packet));
    for (uint32_t index = 0; index < count; index++)
        packets[index] = (memory_packet){FIRST_STAMP + index * gap, 40000, (uint16_t)(1 + index % 1000), 100};
    return packets;
}
