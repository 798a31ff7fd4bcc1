#include "support/plain_query_device.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/counters/delta_sum.h"
#include "portglow/packet/decode.h"

enum { MOST_ALLOCATIONS = 1024 };

typedef struct plain_device {
    pg_query_device base;
    pg_tunnels tunnels;
    const pg_rules *rules;
    void *allocations[MOST_ALLOCATIONS];
    atomic_uint allocation_count;
    pg_kept_run *runs;
    uint32_t run_count;
    pg_delta_sum *totals, *group;
    pg_group_update *series;
    pg_counter traffic[PG_MOST_COUNTED_TICKS];
} plain_device;

/* Between an address that the host can use and one that it cannot. */
static void *flip(const void *address) {
    return (void *)((uintptr_t)address ^ UINT64_C(1) << 55); // NOLINT(performance-no-int-to-ptr)
}

static uint8_t *allocate(pg_query_device *device, size_t size) {
    plain_device *self = (plain_device *)device;
    return flip(self->allocations[self->allocation_count++] = pg_realloc(NULL, size, 1));
}

static pg_kept_run flip_run(pg_kept_run run) {
    run.descriptors = flip(run.descriptors);
    run.times = flip(run.times);
    run.bytes = flip(run.bytes);
    return run;
}

static bool keep_batch(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    enum { ROOM = 256 << 10 };
    const tested_keeping *keeping = context;
    const pg_header_keeper *keeper = &keeping->keeper;
    uint8_t *trial = pg_realloc(NULL, ROOM, 1);
    int64_t shift;
    for (pg_batch rest = *batch;
         rest.count && keeper->first_wanted(keeper->context, &shift) < rest.first_packet + rest.count;) {
        const pg_kept_run packed = pg_kept_run_pack(trial, ROOM, &rest, shift, keeping->tunnels);
        uint8_t *place = keeper->reserve(keeper->context, packed.size);
        if (!place)
            break;
        pg_kept_run run = packed;
        run.descriptors = memcpy(flip(place), trial, packed.size);
        run.times = (const int64_t *)run.descriptors + (packed.times - (const int64_t *)trial);
        run.bytes = (const uint8_t *)run.descriptors + (packed.bytes - trial);
        for (uint32_t at = 0; at < run.count; at++)
            keeper->note_link_kind(keeper->context, pg_link_kind(run.descriptors[at]));
        run = flip_run(run);
        keeper->add(keeper->context, &run, 1);
        rest = pg_batch_part(&rest, run.count, rest.count - run.count);
    }
    free(trial);
    return true;
}

void tested_keeping_connect(tested_keeping *keeping, pg_backend_config *backend,
                            pg_batch_consumers *consumers) {
    if (keeping->cuda)
        *backend = (pg_backend_config){.cuda = true,
                                       .tunnels = keeping->tunnels,
                                       .group_conversations = true,
                                       .keeper = keeping->keeper};
    else
        consumers->list[consumers->count++] = (pg_batch_consumer){keeping, keep_batch};
}

static pg_device_outcome add_runs(pg_query_device *device, const pg_kept_run *runs, uint32_t count,
                                  pg_error *error) {
    (void)error;
    plain_device *self = (plain_device *)device;
    self->runs = pg_realloc(self->runs, self->run_count + count, sizeof *runs);
    for (uint32_t at = 0; at < count; at++)
        self->runs[self->run_count++] = flip_run(runs[at]);
    return PG_DEVICE_ANSWERED;
}

/* Goes through the packets of some runs that are in a selection's time. */
typedef struct cursor {
    const plain_device *device;
    const pg_device_selection *selection;
    uint32_t run, end_run, next;
    pg_packets_read read;
    int64_t time; /* of the packet; after the last, of the one that follows */
    pg_descriptor descriptor;
    const uint8_t *bytes;
    uint32_t size, verdict;
    pg_decoded decoded;
} cursor;

static cursor start(const plain_device *self, const pg_device_selection *selection) {
    return (cursor){self, selection, pg_first_run_at(self->runs, self->run_count, selection->from),
                    self->run_count};
}

static void judge(cursor *at) {
    const pg_descriptor descriptor = at->descriptor;
    const pg_bpf_packet packet = {at->bytes, at->size, descriptor.captured, descriptor.length};
    uint32_t memory[PG_BPF_MEMORY_WORDS] = {0};
    pg_bpf_registers registers = {0};
    for (at->verdict = pg_device_selection_start(at->selection, descriptor); at->verdict < PG_BPF_ACCEPT;)
        at->verdict = pg_bpf_step(at->selection->code.list[at->verdict], &registers, memory, packet);
    at->decoded = pg_decode_any(at->bytes, descriptor, at->device->tunnels);
    if (!pg_packet_conditions_hold(&at->selection->test, at->device->rules, at->bytes, descriptor,
                                   &at->decoded))
        at->verdict = PG_BPF_REJECT;
}

/* To the next that is not rejected. */
static bool advance(cursor *at) {
    for (; at->run < at->end_run; at->run++, at->next = 0)
        for (const pg_kept_run *run = &at->device->runs[at->run]; at->next < run->count;) {
            const pg_descriptor *descriptor = &run->descriptors[at->next];
            at->time = run->times[at->next++];
            if (at->time >= at->selection->to)
                return false;
            if (at->time < at->selection->from)
                continue;
            at->read = (pg_packets_read){at->read.count + 1, at->time};
            at->descriptor = *descriptor;
            at->bytes = run->bytes + descriptor->offset;
            at->size = descriptor[1].offset - descriptor->offset;
            judge(at);
            if (at->verdict != PG_BPF_REJECT)
                return true;
        }
    at->time = PG_FOREVER;
    return false;
}

static void add_key(plain_device *self, uint32_t key, pg_counter one) {
    const bool by_group = key >= PG_FIRST_SERIES_KEY && key <= PG_LAST_SERIES_KEY;
    pg_delta_sum_add(by_group ? self->group : self->totals, (pg_delta){&(pg_counter_update){key, one}, 1});
}

static void end_group(plain_device *self, uint32_t group, uint32_t *count) {
    const pg_delta delta = pg_delta_sum_get(self->group);
    self->series = pg_realloc(self->series, *count + delta.count, sizeof *self->series);
    for (uint32_t at = 0; at < delta.count; at++)
        self->series[(*count)++] = (pg_group_update){delta.entries[at].key, group, delta.entries[at].counter};
    pg_delta_sum_clear(self->group);
}

static pg_device_outcome count(pg_query_device *device, const pg_device_selection *selection,
                               const pg_device_counting *counting, pg_device_counts *counts,
                               pg_error *error) {
    (void)error;
    plain_device *self = (plain_device *)device;
    uint32_t group = 0, series = 0;
    pg_delta_sum_clear(self->totals);
    pg_delta_sum_clear(self->group);
    memset(self->traffic, 0, counting->ticks * sizeof *self->traffic);
    cursor at = start(self, selection);
    while (advance(&at)) {
        const pg_counter one = {1, at.descriptor.length};
        if (at.verdict == PG_BPF_UNDECIDED)
            return PG_DEVICE_DECLINED;
        if (counting->ticks)
            pg_counter_add(&self->traffic[(at.time - counting->ticks_start) / PG_TICK], one);
        if (!counting->groups)
            continue;
        while (at.time >= counting->group_ends[group])
            end_group(self, group++, &series);
        pg_rules_apply(self->rules, at.bytes, at.descriptor, &at.decoded);
        at.decoded.places[PG_SIDE_SRC] *= counting->with_addresses;
        at.decoded.length_by_direction &= counting->splits_lengths;
#define ADD(key) add_key(self, key, one)
        PG_FOR_EACH_KEY(&at.decoded, at.descriptor.length, ADD);
#undef ADD
    }
    end_group(self, group, &series);
    counting->meanwhile(counting->context, at.read.count << 8);
    *counts = (pg_device_counts){
        pg_delta_sum_get(self->totals), self->series, series, self->traffic, at.read, at.time};
    return PG_DEVICE_ANSWERED;
}

/* It gives them all. */
static pg_device_outcome find_heaviest(pg_query_device *device, const pg_device_selection *selection,
                                       pg_heaviest_consumer consumer, pg_error *error) {
    (void)error;
    const plain_device *self = (plain_device *)device;
    const uint64_t seed = pg_conversation_seed();
    for (cursor at = start(self, selection); advance(&at);) {
        if (at.verdict == PG_BPF_UNDECIDED)
            return PG_DEVICE_DECLINED;
        if (at.decoded.addresses == PG_ABSENT)
            continue;
        const pg_conversation_packet keyed =
            pg_conversation_packet_of(self->rules, at.bytes, at.descriptor, &at.decoded);
        pg_conversation record =
            pg_conversation_blank(&keyed.key, (uint32_t)pg_conversation_hash(&keyed.key, seed));
        pg_conversation_count(&record, &keyed, at.descriptor.length, at.time);
        consumer.consume(consumer.context, PG_SIDES, (pg_conversations){&record, 1});
        for (pg_side side = 0; side < PG_SIDES; side++) {
            const pg_conversation host = pg_conversation_host(&record, keyed.sender, side, seed);
            consumer.consume(consumer.context, side, (pg_conversations){&host, 1});
        }
    }
    return PG_DEVICE_ANSWERED;
}

static pg_device_outcome gather(pg_query_device *device, const pg_device_selection *selection, uint32_t first,
                                uint32_t runs, pg_gathered_run *gathered, uint8_t *memory, pg_error *error) {
    (void)error;
    for (uint32_t run = 0, offset = 0; run < runs; run++) {
        const cursor begun = {(plain_device *)device, selection, first + run, first + run + 1};
        uint32_t packets = 0, used = 0;
        for (cursor at = begun; advance(&at);)
            packets++;
        pg_descriptor *descriptor = (pg_descriptor *)(memory + offset);
        int64_t *time = (int64_t *)(descriptor + packets + 1);
        cursor at = begun;
        for (; advance(&at); used += at.size) {
            memcpy(memory + offset + pg_run_bytes_start(packets) + used, at.bytes, at.size);
            *descriptor = at.descriptor;
            descriptor++->offset = used;
            *time++ = at.time;
        }
        descriptor->offset = used;
        gathered[run] = (pg_gathered_run){offset, packets, at.read};
        offset += pg_run_size(packets, used);
    }
    return PG_DEVICE_ANSWERED;
}

static void destroy(pg_query_device *device) {
    plain_device *self = (plain_device *)device;
    for (uint32_t at = 0; at < self->allocation_count; at++)
        free(self->allocations[at]);
    pg_delta_sum_destroy(self->totals);
    pg_delta_sum_destroy(self->group);
    free(self->runs);
    free(self->series);
    free(self);
}

pg_query_device *plain_query_device_open(int32_t gpu, pg_tunnels tunnels, const pg_rules *rules,
                                         pg_error *error) {
    (void)gpu, (void)error;
    plain_device *self = pg_alloc(1, sizeof *self);
    self->base = (pg_query_device){UINT64_C(8) << 30,
                                   UINT64_C(7) << 30,
                                   allocate,

                                   add_runs,
                                   count,
                                   find_heaviest,
                                   gather,
                                   destroy};
    self->tunnels = tunnels;
    self->rules = pg_rules_or_default(rules);
    self->totals = pg_delta_sum_create();
    self->group = pg_delta_sum_create();
    return &self->base;
}
