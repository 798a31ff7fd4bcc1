#include "support/player_fixture.h"

#include "portglow/counters/summary.h"

static int64_t read_clock(void *context) {
    return ((const rig *)context)->clock;
}

void rig_start(rig *self, tape *recording, pg_source_kind kind, pg_player_desc desc) {
    pg_error error;
    tape_open(recording, kind, &self->queues);
    desc.queues = &self->queues;
    desc.clock = self->threaded ? NULL : read_clock;
    desc.clock_context = self;
    self->player = pg_player_start(&desc, &error);
    assert_ok(self->player, error);
}

void rig_end(rig *self) {
    pg_player_destroy(self->player);
    pg_rx_queues_close(&self->queues);
}

pg_player_status rig_pass(rig *self, int64_t duration) {
    self->clock += duration;
    pg_player_settle(self->player);
    return pg_player_describe(self->player);
}

static uint64_t count_and_unlock(rig *self, const pg_model *model) {
    const uint64_t packets = pg_summary_of(pg_model_totals(model)).all.packets;
    pg_player_unlock(self->player);
    return packets;
}

uint64_t rig_packets(rig *self) {
    return count_and_unlock(self, pg_player_lock(self->player));
}

uint64_t rig_present_packets(rig *self) {
    return count_and_unlock(self, pg_player_lock_present(self->player));
}

likeness rig_likeness(rig *self) {
    const likeness like = likeness_of(pg_player_lock(self->player));
    pg_player_unlock(self->player);
    return like;
}

tape_packet *rig_steady_packets(uint32_t count, int64_t gap) {
    tape_packet *packets = pg_alloc(count, sizeof(tape_packet));
    for (uint32_t index = 0; index < count; index++)
        packets[index] = (tape_packet){RIG_ORIGIN + index * gap, 40000, (uint16_t)(1 + index % 1000), 100};
    return packets;
}
