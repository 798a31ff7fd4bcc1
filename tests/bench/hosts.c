/* Top hosts under a spoofed flood, and what the packet ring and an open inspector cost a thread of live
 * counting. The source copies packets out of memory, as an rx queue does out of the kernel's ring, but with
 * no sender to wait for and without libpcap's own work, so no link can make these costs greater. */
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/classify/conversation_totals.h"
#include "portglow/packet/header_block.h"
#include "portglow/playback/player.h"
#include "portglow/query/inspector.h"
#include "support/host_traffic.h"
#include "support/measure.h"

enum {
    BATCH = 1024,
    SOURCE_AT = 26,
    FLOOD = 8 << 20,
    HEAVY = 8,
    HEAVY_PACKETS = FLOOD / BATCH / HEAVY,
    USUAL_HOSTS = 4096
};

typedef struct flood {
    pg_batch batch;
    uint32_t sent, hosts; /* the senders' addresses repeat after `hosts` */
} flood;

static void set_sender(const flood *link, uint32_t at, uint32_t host) {
    const pg_address address = host_traffic_address(host, false);
    memcpy((uint8_t *)link->batch.bytes + link->batch.descriptors[at].offset + SOURCE_AT, address.bytes, 4);
}

/* One packet of each batch is from a heavy sender. */
static void next_senders(flood *link) {
    for (uint32_t at = 1; at < BATCH; at++)
        set_sender(link, at, HEAVY + (link->sent + at) % link->hosts);
    set_sender(link, 0, link->sent / BATCH % HEAVY);
    link->sent += BATCH;
}

static flood open_flood(uint32_t hosts) {
    host_packet packets[BATCH];
    for (uint32_t at = 0; at < BATCH; at++)
        packets[at] = (host_packet){.host = {0, 1}, .port = {1024 + at, 123}, .payload = 18};
    flood link = {host_traffic_batch(packets, BATCH), 0, hosts};
    next_senders(&link);
    link.sent = 0;
    return link;
}

static double allocated(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

typedef struct ranking_run {
    uint32_t hosts;
    double memory;
    pg_distinct distinct;
} ranking_run;

static double rank_flood(void *context) {
    ranking_run *run = context;
    flood link = open_flood(run->hosts);
    const double before = allocated();
    pg_conversation_totals *hosts =
        pg_conversation_totals_create(PG_TUNNELS_OUTER, NULL, (pg_totals_wanted){.hosts = true});
    const pg_batch_consumer consumer = pg_conversation_totals_batch_consumer(hosts);
    double seconds = 0;
    while (link.sent < FLOOD) {
        next_senders(&link);
        const int64_t start = pg_now();
        consumer.consume(consumer.context, 0, &link.batch, NULL);
        seconds += measure_since(start);
    }
    const int64_t start = pg_now();
    pg_conversation_totals_finish(hosts, NULL);
    seconds += measure_since(start);
    const pg_ranking top = pg_conversation_totals_rank_hosts(hosts, PG_SIDE_SRC, PG_UNIT_PACKETS, HEAVY);
    run->memory = allocated() - before;
    run->distinct = top.distinct;
    for (uint32_t at = 0; run->hosts == FLOOD && at < HEAVY; at++) {
        const pg_address address = host_traffic_address(at, false);
        if (memcmp(&top.list[at].address, &address, sizeof address) != 0 ||
            top.list[at].counter.packets != HEAVY_PACKETS)
            measure_fail("heavy sender %u was lost in the flood", at);
    }
    if (run->hosts == USUAL_HOSTS && top.list[0].counter.packets != FLOOD / USUAL_HOSTS)
        measure_fail("the top sender's count is wrong");
    free(top.list);
    pg_conversation_totals_destroy(hosts);
    host_traffic_free(&link.batch);
    return FLOOD / seconds;
}

static void bench_ranking(void) {
    ranking_run usual = {.hosts = USUAL_HOSTS}, spoofed = {.hosts = FLOOD};
    measure_note("top hosts, 4,096 senders, 1 thread",
                 measure_text(measure_repeat(rank_flood, &usual), 1e-6, "Mpps").text);
    measure_note("top hosts, 8 million spoofed senders, 1 thread",
                 measure_text(measure_repeat(rank_flood, &spoofed), 1e-6, "Mpps").text);
    measure_row("top hosts, 8 million spoofed senders, memory", pg_text_si(spoofed.memory, "B").text,
                "under 300 MB", spoofed.memory < 300e6);
    const double off = fabs((double)spoofed.distinct.count / (FLOOD - HEAVY * HEAVY_PACKETS + HEAVY) - 1);
    measure_row("top hosts, 8 million spoofed senders, distinct count",
                pg_format("off by %.2f%%", 100 * off).text, "within 2.1%", off < PG_DISTINCT_ERROR);
}

enum { KERNEL_RING = 64 << 20, KERNEL_HEADER = 84 };

/* Frames laid out as in a full ring of the kernel's. */
typedef struct ring_source {
    pg_source source;
    uint8_t *ring;
    pg_descriptor descriptor;
    uint32_t stride, frames, next;
    pg_header_block *block;
} ring_source;

static pg_read read_ring(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    (void)wait, (void)error;
    ring_source *self = (ring_source *)source;
    if (self->block->count + BATCH > self->block->capacity) {
        pg_header_block_release(self->block);
        self->block = pg_header_block_create(false, 0);
    }
    pg_header_block *const block = self->block;
    const pg_descriptor descriptor = self->descriptor;
    const uint32_t first = block->count, stride = self->stride;
    const int64_t stamp = pg_stamp_now();
    const uint8_t *frame = self->ring + (size_t)self->next * stride + KERNEL_HEADER;
    for (uint32_t index = 0; index < BATCH; index++, frame += stride) {
        const uint32_t bytes = pg_header_bytes(frame, descriptor, PG_TUNNELS_OUTER);
        if (!pg_header_block_fits(block, bytes))
            measure_fail("a header block is too small for the benchmark's frames");
        pg_header_block_append(block, frame, bytes, descriptor, stamp);
    }
    self->next = (self->next + BATCH) % self->frames;
    *batch = pg_header_block_batch(block, first, block->count);
    return PG_READ_PACKETS;
}

static void describe_ring(pg_source *source, pg_source_status *status) {
    (void)source;
    *status = (pg_source_status){.name = "ring", .progress = -1};
}

static ring_source open_ring(uint16_t payload) {
    static const pg_source_ops ops = {.read = read_ring, .status = describe_ring};
    host_packet packets[BATCH];
    for (uint32_t at = 0; at < BATCH; at++)
        packets[at] = (host_packet){.host = {at, 1}, .port = {1024 + at, 123}, .payload = payload};
    pg_batch batch = host_traffic_batch(packets, BATCH);
    const pg_descriptor descriptor = batch.descriptors[0];
    const uint32_t stride = (KERNEL_HEADER + descriptor.captured + 7) / 8 * 8;
    const ring_source self = {.source = {&ops, PG_SOURCE_LIVE},
                              .ring = pg_alloc(KERNEL_RING, 1),
                              .descriptor = descriptor,
                              .stride = stride,
                              .frames = KERNEL_RING / stride / BATCH * BATCH,
                              .block = pg_header_block_create(false, 0)};
    for (size_t at = 0; at < self.frames; at++)
        memcpy(self.ring + at * stride + KERNEL_HEADER, batch.bytes + batch.descriptors[at % BATCH].offset,
               descriptor.captured);
    host_traffic_free(&batch);
    return self;
}

typedef struct live_run {
    pg_player *player;
    pg_inspector *inspector;
    pg_query_result answer;
} live_run;

/* A second of a window's frames. */
static double count_live(void *context) {
    live_run *run = context;
    const uint64_t before = pg_player_describe(run->player).packets;
    const int64_t start = pg_now();
    for (pg_error error; measure_since(start) < 1; pg_sleep(16 * PG_MILLISECOND))
        if (pg_inspector_read(run->inspector, &run->answer, &error) == PG_OUTCOME_FAILED)
            measure_fail("%s", error.text);
    return (double)(pg_player_describe(run->player).packets - before) / measure_since(start);
}

static measure measure_live(uint16_t payload, bool buffer, bool inspect) {
    ring_source link = open_ring(payload);
    const pg_rx_queues queues = {{&link.source}, 1};
    pg_packet_ring *recent = pg_packet_ring_create(&(pg_packet_ring_desc){0});
    pg_error error;
    live_run run = {
        .player = pg_player_start(
            &(pg_player_desc){.queues = &queues, .consumers = {{pg_packet_ring_consumer(recent)}, buffer}},
            &error)};
    if (!run.player)
        measure_fail("%s", error.text);
    run.inspector = pg_inspector_create(
        &(pg_packet_archive){.recording = pg_player_recording(run.player), .recent = recent});
    pg_inspector_select(run.inspector, inspect ? &(pg_selection){0} : NULL, 0);
    const measure speed = measure_repeat(count_live, &run);
    pg_inspector_destroy(run.inspector);
    pg_player_stop(run.player);
    const pg_counter counted =
        pg_model_totals(pg_player_lock(run.player))[pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 123)];
    pg_player_unlock(run.player);
    if (counted.packets != pg_player_describe(run.player).packets ||
        (inspect && run.answer.distinct[PG_SIDE_SRC].count != BATCH))
        measure_fail("the live counts are wrong (the inspector saw %" PRIu64 " packets)",
                     run.answer.total.packets);
    pg_player_destroy(run.player);
    pg_packet_ring_destroy(recent);
    pg_header_block_release(link.block);
    free(link.ring);
    return speed;
}

static void bench_live(uint16_t payload) {
    const pg_label work = pg_format("live, 1 thread, %u-byte frames", 42u + payload);
    const measure without = measure_live(payload, false, false), with = measure_live(payload, true, false);
    measure_note(pg_format("%s, no packets kept", work.text).text, measure_text(without, 1e-6, "Mpps").text);
    measure_row(pg_format("%s, recent packets kept", work.text).text, measure_text(with, 1e-6, "Mpps").text,
                pg_format("85%% of that: %.1f Mpps", 0.85e-6 * without.median).text,
                with.median >= 0.85 * without.median);
    measure_note(pg_format("%s, kept and inspected", work.text).text,
                 measure_text(measure_live(payload, true, true), 1e-6, "Mpps").text);
}

int main(void) {
    bench_ranking();
    bench_live(18);
    bench_live(728);
    return 0;
}
