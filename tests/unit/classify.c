/* The CPU back end, and the host's side of the CUDA one over a pretended device. */
#include <string.h>

#include "portglow/counters/derived_figures.h"
#include "portglow/packet/decode.h"
#include "src/classify/backends.h"
#include "support/conversation_cases.h"
#include "support/tick_summaries.h"

enum { BATCH = 1000, BATCHES = 60, BATCHES_A_GROUP = 7 };

/* Counts with the CPU, and is lost at a chosen call. */
typedef struct pretended_device {
    pg_classify_device base;
    const pg_rules *rules;
    int32_t calls_left;
    void *memory[PG_STAGING_BUFFERS];
    uint32_t keys[PG_LAUNCH_PACKETS * PG_MOST_PACKET_KEYS], used;
    uint64_t values[PG_LAUNCH_PACKETS * PG_MOST_PACKET_KEYS];
    pg_packed_delta *deltas;
    int64_t times[PG_STAGING_BUFFERS][PG_LAUNCH_PACKETS];
    pg_conversation own_records[PG_LAUNCH_PACKETS], *records;
    uint32_t record_count;
} pretended_device;

static bool start_launch(pg_classify_device *base, const pg_launch *launch, pg_error *error) {
    (void)launch;
    return ((pretended_device *)base)->calls_left-- > 0 || pg_fail(error, "GPU lost");
}

static void keep_delta(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)packets;
    pretended_device *self = context;
    self->deltas[group] =
        (pg_packed_delta){memcpy(self->keys + self->used, delta.keys, delta.count * 4),
                          memcpy(self->values + self->used, delta.values, delta.count * 8), delta.count};
    self->used += delta.count;
}

static void keep_conversations(void *context, uint64_t group, pg_conversations records) {
    pretended_device *self = context;
    pg_conversations *kept = &self->base.conversations[group];
    memcpy(self->records + self->record_count, records.list, records.count * sizeof *records.list);
    self->record_count += records.count;
    kept->count += records.count;
    kept->list = self->records + self->record_count - kept->count;
}

/* Moves each group's results to its first packet's place, from the last so that none is written over. */
static void leave_in_pool(pretended_device *self, const pg_launch *launch) {
    for (uint32_t group = launch->groups; group-- > 0;) {
        const size_t packet = group ? launch->ends[group - 1] : 0, entry = packet * PG_POOLED_ENTRIES;
        pg_conversations *records = &self->base.conversations[group];
        if (records->count)
            memmove(self->records + packet, records->list, records->count * sizeof *records->list);
        records->list = self->records + packet;
        pg_packed_delta *delta = &self->deltas[group];
        if (!pg_delta_is_pooled(delta->count, launch->ends[group] - (uint32_t)packet))
            continue;
        memcpy(launch->pooled.keys + entry, delta->keys, delta->count * sizeof *delta->keys);
        memcpy(launch->pooled.values + entry, delta->values, delta->count * sizeof *delta->values);
        *delta = (pg_packed_delta){.count = delta->count};
    }
}

static void leave_runs(const pg_launch *launch) {
    const pg_descriptor *staged = (const pg_descriptor *)launch->buffer.bytes - 1;
    for (const pg_launch_run *run = launch->kept.list; run != launch->kept.list + launch->kept.count; run++) {
        const pg_kept_run kept = pg_kept_run_in(launch->kept.memory + run->offset, run->count, 0);
        uint32_t used = 0;
        for (uint32_t at = 0; at < run->count; at++) {
            pg_descriptor descriptor = *(staged - run->first - at);
            const uint32_t next =
                               at + 1 < run->count ? (staged - run->first - at - 1)->offset : run->bytes_end,
                           size = PG_MIN(next - descriptor.offset, descriptor.captured);
            memcpy((uint8_t *)kept.bytes + used, launch->buffer.bytes + descriptor.offset, size);
            descriptor.offset = used;
            ((pg_descriptor *)kept.descriptors)[at] = descriptor;
            ((int64_t *)kept.times)[at] = *(launch->buffer.times - 1 - run->first - at) + launch->kept.shift;
            used += size;
        }
        ((pg_descriptor *)kept.descriptors)[run->count].offset = used;
    }
}

static bool finish_launch(pg_classify_device *base, const pg_launch *launch,
                          pg_packed_delta deltas[PG_LAUNCH_GROUPS], pg_error *error) {
    pretended_device *self = (pretended_device *)base;
    if (!start_launch(base, launch, error))
        return false;
    leave_runs(launch);
    self->deltas = deltas;
    self->records = launch->pooled.records ? launch->pooled.records : self->own_records;
    self->used = self->record_count = 0;
    memset(base->conversations, 0, sizeof base->conversations);
    pg_classifier *cpu = pg_cpu_backend_create(
        &(pg_backend_config){.rules = self->rules, .group_conversations = launch->buffer.times != NULL}, 0,
        (pg_delta_consumer){self, keep_delta, keep_conversations});
    for (uint32_t group = 0; group < launch->groups; group++) {
        const pg_batch batch = pg_staging_buffer_batch(&launch->buffer, group ? launch->ends[group - 1] : 0,
                                                       launch->ends[group]);
        pg_classifier_add(cpu, &batch, group, error);
    }
    pg_classifier_flush(cpu, error);
    pg_classifier_destroy(cpu);
    if (launch->pooled.records)
        leave_in_pool(self, launch);
    return true;
}

static void destroy_device(pg_classify_device *base) {
    for (uint32_t buffer = 0; buffer < PG_STAGING_BUFFERS; buffer++)
        free(((pretended_device *)base)->memory[buffer]);
    free(base);
}

static pg_classify_device *pretend_device(const pg_rules *rules, int32_t calls) {
    pretended_device *self = pg_alloc(1, sizeof *self);
    self->base =
        (pg_classify_device){.start = start_launch, .finish = finish_launch, .destroy = destroy_device};
    self->rules = rules;
    self->calls_left = calls;
    for (uint32_t buffer = 0; buffer < PG_STAGING_BUFFERS; buffer++) {
        self->memory[buffer] = pg_alloc(pg_staging_buffer_size(PG_LAUNCH_PACKETS, PG_LAUNCH_BYTES), 1);
        self->base.buffers[buffer] =
            pg_staging_buffer_in(self->memory[buffer], PG_LAUNCH_PACKETS, PG_LAUNCH_BYTES);
    }
    return &self->base;
}

typedef struct received {
    pg_counter *counters;
    uint32_t by_group[BATCHES], packets, deltas;
} received;

static void receive(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    received *got = context;
    pg_packed_add_to(got->counters, delta);
    got->by_group[group] += packets;
    got->packets += packets;
    got->deltas++;
}

/* Adds batches until that fails. Checks that what came out is the first packets, whole. */
static received count_until_lost(int32_t calls, pg_backend_config backend, pg_error *error) {
    static uint8_t bytes[BATCH * TRAFFIC_LONGEST];
    pg_descriptor descriptors[BATCH];
    received got = {pg_alloc(PG_KEYS, sizeof(pg_counter))};
    traffic_counts *expected = pg_alloc(1, sizeof *expected);
    pg_classifier *classifier =
        pg_gpu_backend_create(pretend_device(NULL, calls), &backend, 0, (pg_delta_consumer){&got, receive});
    bool well = true;
    for (uint32_t number = 0; well && number < BATCHES; number++) {
        for (uint32_t index = 0; index < BATCH; index++) {
            const uint32_t at = index * TRAFFIC_LONGEST;
            const uint32_t length = traffic_frame(TRAFFIC_MIXED, number * BATCH + index, bytes + at, NULL);
            descriptors[index] = (pg_descriptor){at, length, length, PG_LINK_ETHERNET, 0};
        }
        const pg_batch batch = {.bytes = bytes, .descriptors = descriptors, .count = BATCH};
        well = pg_classifier_add(classifier, &batch, number / BATCHES_A_GROUP, error);
    }
    if (well && pg_classifier_flush(classifier, error))
        for (uint32_t group = 0; group < BATCHES / BATCHES_A_GROUP; group++)
            assert_int_equal(got.by_group[group], BATCHES_A_GROUP * BATCH);
    for (uint32_t index = 0; index < got.packets; index++)
        traffic_frame(TRAFFIC_MIXED, index, bytes, expected);
    traffic_check("the classifier", expected, got.counters);
    pg_classifier_destroy(classifier);
    free(expected);
    free(got.counters);
    got.counters = NULL;
    return got;
}

enum { CALLS = 2 * (BATCHES * BATCH / PG_LAUNCH_PACKETS + 1) };

static void a_lost_gpu_ends_the_run_with_what_was_counted(void **state) {
    (void)state;
    for (int long_groups = 0; long_groups < 2; long_groups++) {
        const pg_backend_config backend = {.long_groups = long_groups};
        for (int32_t calls = 0; calls < CALLS; calls++) {
            pg_error error;
            assert_int_equal(count_until_lost(calls, backend, &error).packets, calls / 2 * PG_LAUNCH_PACKETS);
            assert_non_null(strstr(error.text, "GPU lost"));
        }
        assert_int_equal(count_until_lost(CALLS, backend, &(pg_error){0}).packets, BATCHES * BATCH);
    }
    assert_false(pg_classifier_fell_back());
}

static void under_auto_a_lost_gpu_loses_nothing(void **state) {
    (void)state;
    for (int long_groups = 0; long_groups < 2; long_groups++) {
        const pg_backend_config backend = {.may_fall_back = true, .long_groups = long_groups};
        for (int32_t calls = 0; calls < CALLS; calls++)
            assert_int_equal(count_until_lost(calls, backend, &(pg_error){0}).packets, BATCHES * BATCH);
    }
    assert_true(pg_classifier_fell_back());
}

/* Each batch is written into lent memory and added in two parts, some with a flush between. The shortest
 * frames use up a buffer's descriptors before its bytes. */
static void count_in_lent_room(int32_t calls, uint32_t batch_size, uint32_t captured) {
    enum { PACKETS = 120000 };
    received got = {pg_alloc(PG_KEYS, sizeof(pg_counter))};
    traffic_counts *expected = pg_alloc(1, sizeof *expected);
    pg_descriptor *descriptors = pg_alloc(batch_size, sizeof *descriptors);
    pg_classifier *classifier =
        pg_gpu_backend_create(pretend_device(NULL, calls), &(pg_backend_config){.may_fall_back = true}, 0,
                              (pg_delta_consumer){&got, receive});
    uint8_t *const own = pg_alloc(batch_size, captured), *room, frame[TRAFFIC_LONGEST];
    pg_error error;
    for (uint32_t first = 0; first < PACKETS; first += batch_size) {
        assert_ok(pg_classifier_lend(classifier, batch_size * captured, &room, &error), error);
        assert_true(room || calls < INT32_MAX);
        room = room ? room : own;
        for (uint32_t index = 0; index < batch_size; index++) {
            const uint32_t length = traffic_frame(TRAFFIC_SMALL, first + index, frame, expected);
            memcpy(room + (size_t)index * captured, frame, captured);
            descriptors[index] = (pg_descriptor){index * captured, captured, length, PG_LINK_ETHERNET, 0};
        }
        const pg_batch batch = {.bytes = room, .descriptors = descriptors, .count = batch_size},
                       head = pg_batch_part(&batch, 0, 777),
                       tail = pg_batch_part(&batch, 777, batch_size - 777);
        assert_ok(pg_classifier_add(classifier, &head, 0, &error) &&
                      (first / batch_size % 7 < 6 || pg_classifier_flush(classifier, &error)) &&
                      pg_classifier_add(classifier, &tail, 0, &error),
                  error);
    }
    assert_ok(pg_classifier_flush(classifier, &error), error);
    traffic_check("the classifier", expected, got.counters);
    pg_classifier_destroy(classifier);
    free(own);
    free(descriptors);
    free(expected);
    free(got.counters);
}

static void batches_are_counted_in_lent_room_even_as_the_gpu_is_lost(void **state) {
    (void)state;
    static const int32_t calls[] = {INT32_MAX, 0, 1, 2, 5};
    for (size_t at = 0; at < PG_COUNT(calls); at++) {
        count_in_lent_room(calls[at], 3000, 60);
        count_in_lent_room(calls[at], 3000, 42);
        count_in_lent_room(calls[at], 24000, 42);
    }
}

static int32_t calls_before_loss;

static pg_classifier *create_doomed(const pg_backend_config *backend, uint32_t worker,
                                    pg_delta_consumer consumer, pg_error *error) {
    (void)worker, (void)error;
    pg_classify_device *device = pretend_device(backend->rules, calls_before_loss);
    for (uint32_t buffer = 0; buffer < PG_STAGING_BUFFERS; buffer++)
        device->buffers[buffer].times = ((pretended_device *)device)->times[buffer] + PG_LAUNCH_PACKETS;
    return pg_gpu_backend_create(device, backend, 0, consumer);
}

static void under_auto_a_lost_gpu_loses_no_conversation(void **state) {
    (void)state;
    void *backend = &(tested_backend){{.may_fall_back = true}, create_doomed};
    for (calls_before_loss = 1; calls_before_loss < 100; calls_before_loss *= 4) {
        conversations_of_each_group(&backend);
        conversations_of_a_run_on_several_threads(&backend);
    }
}

enum { FIRST_KEPT = 1234, KEPT_SHIFT = -7 };

/* A packet's time is its number. Each is from traffic_frame_of, with a mix that changes every so often. */
static uint32_t kept_frame(uint64_t number, uint8_t *frame) {
    return traffic_frame_of(&(traffic_desc){number / 9000 % 2 ? TRAFFIC_MIXED : TRAFFIC_SMALL}, number,
                            frame);
}

typedef struct checking_keeper {
    uint8_t *memory, *end;
    uint64_t next;
    uint32_t kinds;
} checking_keeper;

static uint64_t first_to_keep(void *context, int64_t *shift) {
    (void)context;
    *shift = KEPT_SHIFT;
    return FIRST_KEPT;
}

static void note_kind(void *context, uint32_t kind) {
    ((checking_keeper *)context)->kinds |= 1u << (kind >> 16);
}

static uint8_t *reserve_room(void *context, uint32_t size) {
    checking_keeper *self = context;
    self->memory = pg_realloc(self->memory, size, 1);
    self->end = self->memory + size;
    return self->memory;
}

static void check_runs(void *context, const pg_kept_run *runs, uint32_t count) {
    checking_keeper *self = context;
    for (const pg_kept_run *run = runs; run != runs + count; run++) {
        const uint8_t *end = run + 1 == runs + count ? self->end : (const uint8_t *)run[1].descriptors;
        assert_true(run->first_packet == self->next && run->count <= PG_RUN_PACKETS);
        assert_true(run->last_time == run->times[run->count - 1] &&
                    run->bytes + run->descriptors[run->count].offset <= end);
        for (uint32_t at = 0; at < run->count; at++, self->next++) {
            uint8_t frame[TRAFFIC_LONGEST];
            const pg_descriptor descriptor = run->descriptors[at];
            const uint32_t kept = run->descriptors[at + 1].offset - descriptor.offset;
            assert_true(descriptor.captured == kept_frame(self->next, frame) &&
                        run->times[at] == (int64_t)self->next + KEPT_SHIFT);
            assert_in_range(kept, pg_decode_any(frame, descriptor, NULL).reach, descriptor.captured);
            assert_memory_equal(run->bytes + descriptor.offset, frame, kept);
        }
    }
}

static void ignore_records(void *context, uint64_t group, pg_conversations records) {
    (void)context, (void)group, (void)records;
}

/* Batches of any size, some in lent memory, come in parts of any size. */
static void launches_leave_their_packets_as_runs(void **state) {
    (void)state;
    enum { PACKETS = 150000, MOST = 5000 };
    static uint8_t own[MOST * (TRAFFIC_LONGEST + 16)];
    static pg_descriptor descriptors[MOST];
    static int64_t times[MOST];
    checking_keeper keeper = {.next = FIRST_KEPT};
    received got = {pg_alloc(PG_KEYS, sizeof(pg_counter))};
    const pg_backend_config backend = {
        .group_conversations = true, .keeper = {&keeper, first_to_keep, note_kind, reserve_room, check_runs}};
    calls_before_loss = INT32_MAX;
    pg_error error;
    pg_classifier *classifier =
        create_doomed(&backend, 0, (pg_delta_consumer){&got, receive, ignore_records}, &error);
    uint64_t seed = 1, number = 0;
    while (number < PACKETS) {
        const uint32_t count = 1 + (uint32_t)(pg_random(&seed) % (number / 20000 % 3 == 1 ? 20 : MOST));
        uint32_t size = 0;
        for (uint32_t at = 0; at < count; size += descriptors[at++].captured + 16) {
            const uint32_t length = kept_frame(number + at, own + size);
            descriptors[at] = (pg_descriptor){size, length, length, PG_LINK_ETHERNET, number + at == 77777};
            times[at] = (int64_t)(number + at);
        }
        uint8_t *room = NULL;
        assert_ok(pg_random(&seed) % 2 || pg_classifier_lend(classifier, size, &room, &error), error);
        const pg_batch batch = {
            room ? memcpy(room, own, size) : own, descriptors, NULL, times, count, number};
        for (uint32_t done = 0, some; done < count; done += some) {
            some = 1 + (uint32_t)(pg_random(&seed) % (count - done));
            const pg_batch part = pg_batch_part(&batch, done, some);
            assert_ok(pg_classifier_add(classifier, &part, (number + done) / 4000, &error), error);
        }
        number += count;
    }
    assert_ok(pg_classifier_flush(classifier, &error), error);
    assert_true(keeper.next == number && keeper.kinds == 3);
    pg_classifier_destroy(classifier);
    free(keeper.memory);
    free(got.counters);
}

static int32_t pool_calls_left;

static bool sum_pooled(const pg_device_parts *parts, pg_filter_sums sums) {
    if (pool_calls_left-- <= 0)
        return false;
    for (const pg_device_part *part = parts->list; part != parts->list + parts->count; part++)
        for (const pg_conversation *record = part->records; record != part->records + part->count; record++) {
            const pg_record_buckets buckets = pg_record_buckets_of(&record->key, sums.bits);
            PG_FOR_EACH_FILTER_SUM(sums, buckets, record, pg_counter_add);
        }
    return true;
}

static bool fetch_pooled(const pg_device_parts *parts, const uint8_t *passes,
                         pg_conversation_consumer consumer) {
    for (const pg_device_part *part = parts->list; part != parts->list + parts->count; part++) {
        if (pool_calls_left-- <= 0)
            return false;
        for (const pg_conversation *record = part->records; record != part->records + part->count; record++)
            if (pg_filter_wants(passes, pg_record_buckets_of(&record->key, PG_MOST_FILTER_BITS)))
                consumer.consume(consumer.context, 0, (pg_conversations){record, 1});
    }
    return true;
}

static bool merge_pooled(const pg_device_parts *parts, pg_merged_consumer consumer) {
    const pg_pool_room memory = parts->device->memory;
    static uint64_t values[PG_KEYS];
    static uint32_t keys[PG_KEYS];
    memset(values, 0, sizeof values);
    for (const pg_device_part *part = parts->list; part != parts->list + parts->count; part++)
        for (ptrdiff_t first = (part->records - memory.records) * PG_POOLED_ENTRIES, at = first;
             at < first + part->entries; at++)
            values[memory.keys[at]] += memory.values[at];
    uint32_t count = 0;
    for (uint32_t key = 0; key < PG_KEYS; key++) {
        keys[count] = key;
        count += (values[count] = values[key]) != 0;
    }
    consumer.consume(consumer.context, (pg_packed_delta){keys, values, count});
    return true;
}

static void destroy_pooled(pg_pool_device *device) {
    free(device->memory.records);
    free(device->memory.keys);
    free(device->memory.values);
    free(device);
}

static pg_pool_device *pretend_pool_device(int32_t gpu, pg_error *error) {
    (void)gpu, (void)error;
    const size_t packets = (size_t)PG_POOL_LAUNCHES * PG_LAUNCH_PACKETS,
                 entries = packets * PG_POOLED_ENTRIES;
    const pg_pool_device device = {{pg_alloc(packets, sizeof(pg_conversation)),
                                    pg_alloc(entries, sizeof(uint32_t)), pg_alloc(entries, sizeof(uint64_t))},
                                   sum_pooled,
                                   fetch_pooled,
                                   merge_pooled,
                                   destroy_pooled};
    return pg_copy(&device, sizeof device);
}

static void a_tick_in_the_pool_gives_the_same_summary(void **state) {
    (void)state;
    calls_before_loss = pool_calls_left = INT32_MAX;
    assert_pool_changes_nothing(&(tested_backend){.create = create_doomed}, pretend_pool_device);
}

static void a_tick_that_is_lost_with_the_pool_has_no_summary(void **state) {
    (void)state;
    calls_before_loss = INT32_MAX;
    pg_launch_pool *pool = pg_launch_pool_create(0, pretend_pool_device);
    for (int32_t calls = 0; calls < 3; calls++) {
        pool_calls_left = calls;
        tick_summary lost =
            tick_summary_count(&(tested_backend){.create = create_doomed}, pool,
                               &(traffic_desc){TRAFFIC_SMALL, .conversations = true, .packets = 120000});
        assert_true(!lost.summary && !lost.sample);
        tick_summary_free(&lost);
    }
    pg_launch_pool_give_up(pool);
    assert_null(pg_launch_pool_take(pool, 0, 0).records);
    pg_launch_pool_destroy(pool);
}

static void a_long_group_is_handed_on_once_whatever_its_launches(void **state) {
    (void)state;
    const uint32_t groups = (BATCHES + BATCHES_A_GROUP - 1) / BATCHES_A_GROUP;
    const uint32_t cuts = BATCHES * BATCH / PG_LAUNCH_PACKETS;
    pg_error error;
    assert_int_equal(count_until_lost(CALLS, (pg_backend_config){0}, &error).deltas, groups + cuts);
    assert_int_equal(count_until_lost(CALLS, (pg_backend_config){.long_groups = true}, &error).deltas,
                     groups);
}

static void a_staging_buffer_carries_headers_alone_and_counts_the_same(void **state) {
    (void)state;
    enum { DESCRIPTORS = 5000, BYTES = 100000 };
    void *buffer = pg_alloc(pg_staging_buffer_size(DESCRIPTORS, BYTES), 1);
    pg_staging_buffer block = pg_staging_buffer_in(buffer, DESCRIPTORS, BYTES);
    uint8_t frame[TRAFFIC_LONGEST];
    for (bool fitted = true; fitted;) {
        const uint32_t length = traffic_frame(TRAFFIC_MIXED, block.count, frame, NULL);
        const pg_batch one = {.bytes = frame,
                              .descriptors = &(pg_descriptor){0, length, length, PG_LINK_ETHERNET, 0},
                              .count = 1};
        fitted = pg_staging_buffer_pack(&block, &one, PG_TUNNELS_OUTER);
    }
    assert_in_range(block.used, BYTES - 72, BYTES);
    assert_in_range(block.count, BYTES / 72, BYTES / 42);

    traffic_counts *expected = pg_alloc(1, sizeof *expected);
    for (uint32_t index = 0; index < block.count; index++)
        traffic_frame(TRAFFIC_MIXED, index, frame, expected);
    pg_counter *counters = pg_alloc(PG_KEYS, sizeof *counters);
    pg_classifier *cpu = pg_cpu_backend_create(&(pg_backend_config){0}, 0, pg_delta_consumer_into(counters));
    pg_error error;
    const pg_batch carried = pg_staging_buffer_batch(&block, 0, block.count);
    assert_ok(pg_classifier_add(cpu, &carried, 0, &error) && pg_classifier_flush(cpu, &error), error);
    traffic_check("the staging buffer", expected, counters);
    pg_classifier_destroy(cpu);
    free(counters);
    free(expected);
    free(buffer);
}

static void a_staging_buffer_carries_all_that_the_decoder_reads(void **state) {
    (void)state;
    static const uint8_t values[] = {0,    0,    1,    4,    6,    8,    17,   19,  41,
                                     0x11, 0x94, 0x45, 0x46, 0x60, 0x81, 0x86, 0xdd};
    uint8_t frame[TRAFFIC_LONGEST], memory[2 * TRAFFIC_LONGEST] __attribute__((aligned(16)));
    uint64_t seed = 3, beyond_a_line = 0;
    for (uint32_t turn = 0; turn < 300000; turn++) {
        const uint32_t length = traffic_frame(TRAFFIC_MIXED, turn, frame, NULL);
        for (uint32_t changes = turn % 4; changes > 0; changes--)
            frame[12 + pg_random(&seed) % 56] = values[pg_random(&seed) % sizeof values];
        const uint32_t clipped = 60 + (uint32_t)(pg_random(&seed) % 30);
        const pg_descriptor descriptor = {0, turn % 3 ? length : PG_MIN(length, clipped), length,
                                          PG_LINK_ETHERNET, 0};
        const pg_tunnels tunnels = turn % 5 ? PG_TUNNELS_OUTER : PG_TUNNELS_INNER;
        pg_staging_buffer block = pg_staging_buffer_in(memory, 1, TRAFFIC_LONGEST);
        assert_int_equal(pg_staging_buffer_pack(&block, &(pg_batch){frame, &descriptor, .count = 1}, tunnels),
                         1);
        const uint32_t reach = pg_decode(frame, descriptor, tunnels).reach;
        assert_in_range(block.used, reach, descriptor.captured);
        assert_memory_equal(block.bytes, frame, block.used);
        beyond_a_line += reach > 64;
    }
    assert_true(beyond_a_line > 1000);
}

static pg_classifier *create_pretended(const pg_backend_config *backend, uint32_t worker,
                                       pg_delta_consumer consumer, pg_error *error) {
    (void)worker, (void)error;
    return pg_gpu_backend_create(pretend_device(backend->rules, INT32_MAX), backend, 0, consumer);
}

static int use_cpu(void **state) {
    static tested_backend backend = {.create = pg_classifier_create};
    *state = &backend;
    return 0;
}

static int use_summed_launches(void **state) {
    static tested_backend backend = {{.long_groups = true}, create_pretended};
    *state = &backend;
    return 0;
}

int main(void) {
    const struct CMUnitTest counting[] = {COUNTING_TESTS, cmocka_unit_test(counting_past_32_bits)};
    const struct CMUnitTest launches[] = {
        cmocka_unit_test(a_lost_gpu_ends_the_run_with_what_was_counted),
        cmocka_unit_test(under_auto_a_lost_gpu_loses_nothing),
        cmocka_unit_test(batches_are_counted_in_lent_room_even_as_the_gpu_is_lost),
        cmocka_unit_test(under_auto_a_lost_gpu_loses_no_conversation),
        cmocka_unit_test(launches_leave_their_packets_as_runs),
        cmocka_unit_test(a_tick_in_the_pool_gives_the_same_summary),
        cmocka_unit_test(a_tick_that_is_lost_with_the_pool_has_no_summary),
        cmocka_unit_test(a_long_group_is_handed_on_once_whatever_its_launches),
        cmocka_unit_test(a_staging_buffer_carries_headers_alone_and_counts_the_same),
        cmocka_unit_test(a_staging_buffer_carries_all_that_the_decoder_reads)};
    return cmocka_run_group_tests_name("cpu", counting, use_cpu, NULL) +
           cmocka_run_group_tests_name("summed launches", counting, use_summed_launches, NULL) +
           cmocka_run_group_tests(launches, NULL, NULL);
}
