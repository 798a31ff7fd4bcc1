/* The demo as a source. A batch is one tick, and a tick is a function of the seed and its number alone. */
#include "portglow/capture/demo.h"

#include "portglow/packet/bpf.h"
#include "scripts.h"

#include <assert.h>
#include <stdlib.h>

enum { MICROSECONDS_A_TICK = PG_TICK / 1000, TICKS = PG_DEMO_END * PG_SECOND / PG_TICK };

typedef enum rhythm {
    CLOCKED,   /* one at the start of each period */
    SCATTERED, /* one somewhere in each period */
    BURSTY     /* likewise, but more or fewer are left out from one moment to the next */
} rhythm;

typedef struct kind {
    pg_demo_script *script;
    rhythm rhythm;
    int64_t period, lifetime; /* milliseconds; no conversation outlasts its lifetime */
    int64_t start, end;       /* seconds */
} kind;

#define ALWAYS 0, PG_DEMO_END

static const kind kinds[] = {
    {pg_demo_ping, CLOCKED, 250, 5, ALWAYS}, /* the first packet, which sets the capture's clock to 0 */
    {pg_demo_arp, BURSTY, 90, 5, ALWAYS},
    {pg_demo_neighbour, SCATTERED, 600, 5, ALWAYS},
    {pg_demo_dns, BURSTY, 12, 50, ALWAYS},
    {pg_demo_mdns, BURSTY, 150, 130, ALWAYS},
    {pg_demo_ssdp, SCATTERED, 700, 5, ALWAYS},
    {pg_demo_dhcp, SCATTERED, 500, 5, ALWAYS},
    {pg_demo_ntp, SCATTERED, 250, 50, ALWAYS},
    {pg_demo_syslog, BURSTY, 40, 5, ALWAYS},
    {pg_demo_snmp, CLOCKED, 1000, 40, ALWAYS},
    {pg_demo_stray, SCATTERED, 300, 5, ALWAYS},
    {pg_demo_https, BURSTY, 40, 3500, ALWAYS},
    {pg_demo_tls_service, BURSTY, 40, 1400, ALWAYS},
    {pg_demo_http, BURSTY, 200, 300, ALWAYS},
    {pg_demo_scrape, CLOCKED, 200, 10, ALWAYS},
    {pg_demo_player, BURSTY, 50, 550, ALWAYS},
    {pg_demo_beacon, CLOCKED, 5000, 300, ALWAYS},
    {pg_demo_portal, SCATTERED, 700, 2200, ALWAYS},
    {pg_demo_ssh, SCATTERED, 1100, 2100, ALWAYS},
    {pg_demo_typing, CLOCKED, 140, 130, ALWAYS},
    {pg_demo_nfs, CLOCKED, 120, 5, ALWAYS},
    {pg_demo_smb, CLOCKED, 60, 5, ALWAYS},
    {pg_demo_database, CLOCKED, 70, 5, ALWAYS},
    {pg_demo_sensor, SCATTERED, 500, 10, ALWAYS},
    {pg_demo_diameter, CLOCKED, 200, 5, ALWAYS},
    {pg_demo_ike, SCATTERED, 900, 100, ALWAYS},
    {pg_demo_esp, SCATTERED, 25, 5, ALWAYS},
    {pg_demo_wireguard, BURSTY, 12, 100, ALWAYS},
    {pg_demo_camera, CLOCKED, PG_DEMO_VIDEO_PERIOD, 5, ALWAYS},
    {pg_demo_sip, CLOCKED, (PG_DEMO_CALL_END - PG_DEMO_CALL_START) * 1000, 20, PG_DEMO_CALL_START,
     PG_DEMO_CALL_END + 1},
    {pg_demo_voice, CLOCKED, PG_DEMO_VOICE_PERIOD, 20, PG_DEMO_CALL_START, PG_DEMO_CALL_END},
    {pg_demo_video, CLOCKED, PG_DEMO_VIDEO_PERIOD, 40, PG_DEMO_CALL_START, PG_DEMO_CALL_END},
    {pg_demo_scan, CLOCKED, PG_DEMO_SCAN_PERIOD, 15, PG_DEMO_SCAN_START, PG_DEMO_SCAN_END},
    /* A conversation names the domain in its first second. */
    {pg_demo_lookalike, SCATTERED, 125, 2200, PG_DEMO_LOOKALIKE_START, PG_DEMO_LOOKALIKE_END - 1},
    {pg_demo_flood, CLOCKED, PG_DEMO_FLOOD_PERIOD, 2, PG_DEMO_FLOOD_START, PG_DEMO_FLOOD_END},
    {pg_demo_player_start, CLOCKED, PG_DEMO_PLAYER_START_PERIOD, 150, 0, 1},
    {pg_demo_http3, SCATTERED, 600, 300, ALWAYS},
    {pg_demo_announcement, SCATTERED, 200, 5, ALWAYS},
};

struct pg_seek_pos {
    uint32_t tick;
};

typedef struct demo {
    pg_source source;
    pg_demo_desc desc;
    pg_bpf *filter;
    _Atomic uint32_t next_tick;
    uint32_t pos_tick; /* of the batch last read; after a seek or the end, the next */
    _Atomic uint64_t received;
    pg_demo_tick tick;
    pg_descriptor *descriptors;
    int64_t *stamps;
} demo;

static uint64_t mix(uint64_t seed, uint64_t value) {
    uint64_t state = pg_random(&seed) ^ value;
    return pg_random(&state);
}

static void run_conversation(pg_demo_tick *tick, const kind *of, uint64_t seed, int64_t number) {
    pg_conversation conv = {
        .tick = tick, .seed = seed, .random = mix(seed, (uint64_t)number), .number = (uint32_t)number};
    conv.payload.random = pg_random(&conv.random);
    conv.at = (of->start * 1000 + number * of->period) * 1000;
    if (of->rhythm != CLOCKED)
        pg_conversation_pause(&conv, 0, (uint32_t)of->period * 1000 - 1);
    const uint32_t moment = 10000 + (uint32_t)(conv.at / 700000);
    if (of->rhythm == BURSTY &&
        !pg_conversation_chance(&conv, pg_conversation_steady(&conv, moment, 35, 100)))
        return;
    const int64_t deadline = conv.at + of->lifetime * 1000;
    if (deadline < tick->start || pg_conversation_over(&conv))
        return;
    of->script(&conv);
    assert(conv.at <= deadline);
}

static int by_time(const void *left, const void *right) {
    const pg_demo_frame *a = left, *b = right;
    if (a->at != b->at)
        return a->at < b->at ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void make_tick(pg_demo_tick *tick, uint64_t seed, int64_t number) {
    tick->start = number * MICROSECONDS_A_TICK;
    tick->end = tick->start + MICROSECONDS_A_TICK;
    tick->size = tick->count = 0;
    for (size_t index = 0; index < PG_COUNT(kinds); index++) {
        const kind *of = &kinds[index];
        const int64_t from = tick->start / 1000 - of->lifetime - of->start * 1000;
        const int64_t to = PG_MIN(tick->end / 1000, of->end * 1000) - of->start * 1000;
        for (int64_t conv = PG_MAX(from, 0) / of->period; conv * of->period < to; conv++)
            run_conversation(tick, of, mix(seed, index), conv);
    }
    qsort(tick->frames, tick->count, sizeof *tick->frames, by_time);
}

static pg_read read_demo(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    (void)wait, (void)error;
    demo *self = (demo *)source;
    self->pos_tick = self->next_tick;
    if (self->next_tick == TICKS)
        return PG_READ_END;
    const uint32_t room = self->tick.frame_room;
    make_tick(&self->tick, self->desc.seed, self->next_tick++);
    if (room != self->tick.frame_room) {
        self->descriptors = pg_realloc(self->descriptors, self->tick.frame_room, sizeof *self->descriptors);
        self->stamps = pg_realloc(self->stamps, self->tick.frame_room, sizeof *self->stamps);
    }
    const uint8_t link = pg_link_table_add(self->desc.links, "demo", sizeof "demo");
    uint32_t count = 0;
    for (uint32_t index = 0; index < self->tick.count; index++) {
        const pg_demo_frame *frame = &self->tick.frames[index];
        self->descriptors[count] =
            (pg_descriptor){frame->offset, frame->length, frame->length, PG_LINK_ETHERNET, false, link};
        self->stamps[count] = PG_DEMO_EPOCH * PG_SECOND + frame->at * 1000;
        if (!self->filter ||
            pg_bpf_accepts(self->filter, self->tick.bytes + frame->offset, &self->descriptors[count]))
            count++;
    }
    self->received += count;
    *batch = (pg_batch){
        .bytes = self->tick.bytes, .descriptors = self->descriptors, .stamps = self->stamps, .count = count};
    return PG_READ_PACKETS;
}

static void demo_status(pg_source *source, pg_source_status *status) {
    demo *self = (demo *)source;
    *status = (pg_source_status){
        .name = "demo", .progress = (double)self->next_tick / TICKS, .received = self->received};
}

static void close_demo(pg_source *source) {
    demo *self = (demo *)source;
    pg_bpf_destroy(self->filter);
    pg_quic_cipher_destroy(self->tick.cipher);
    free(self->tick.bytes);
    free(self->tick.frames);
    free(self->descriptors);
    free(self->stamps);
    free(self);
}

static pg_seek_pos *tell_demo(pg_source *source) {
    return pg_copy(&(pg_seek_pos){((demo *)source)->pos_tick}, sizeof(pg_seek_pos));
}

static bool seek_demo(pg_source *source, const pg_seek_pos *pos, pg_error *error) {
    (void)error;
    demo *self = (demo *)source;
    self->next_tick = self->pos_tick = pos ? pos->tick : 0;
    return true;
}

static pg_source *clone_demo(pg_source *source, pg_error *error) {
    return pg_demo_open(&((demo *)source)->desc, error);
}

pg_source *pg_demo_open(const pg_demo_desc *desc, pg_error *error) {
    static const pg_source_ops ops = {.read = read_demo,
                                      .status = demo_status,
                                      .close = close_demo,
                                      .mark = tell_demo,
                                      .seek = seek_demo,
                                      .clone = clone_demo};
    demo *self = pg_alloc(1, sizeof *self);
    self->source = (pg_source){.ops = &ops, .kind = PG_SOURCE_DEMO};
    self->desc = *desc;
    self->tick.cipher = pg_quic_cipher_create(error);
    bool ready = self->tick.cipher != NULL;
    if (ready && desc->filter) {
        self->filter = pg_bpf_create(desc->filter, error);
        ready = self->filter && pg_bpf_prepare(self->filter, PG_LINK_ETHERNET, false, error);
    }
    if (ready)
        return &self->source;
    close_demo(&self->source);
    return NULL;
}
