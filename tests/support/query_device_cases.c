#include "support/query_device_cases.h"

#include "portglow/capture/file.h"
#include "portglow/capture/writer.h"
#include "portglow/counters/derived_figures.h"
#include "portglow/query/selected_hosts.h"
#include "portglow/query/selected_model.h"
#include "support/bpf_programs.h"
#include "support/measure.h"
#include "support/model_hash.h"
#include "support/traffic.h"

static uint64_t seed = 5;

static uint32_t below(uint32_t end) {
    return (uint32_t)(pg_random(&seed) % end);
}

static bool is_cuda(void **state) {
    return ((const tested_keeper *)*state)->open_device == pg_query_device_open;
}

static void skip_without_device(void **state) {
    if (is_cuda(state))
        require_gpu();
}

static pg_query_device *open_device(void **state, pg_tunnels tunnels, const pg_rules *rules) {
    pg_query_device *device;
    pg_error error;
    assert_ok(device = ((const tested_keeper *)*state)->open_device(0, tunnels, rules, &error), error);
    return device;
}

static uint64_t want_all(void *context, int64_t *shift) {
    (void)context;
    *shift = 0;
    return 0;
}

static void ignore_delta(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)context, (void)group, (void)packets, (void)delta;
}

static void ignore_conversations(void *context, uint64_t group, pg_conversations records) {
    (void)context, (void)group, (void)records;
}

/* As one run, with no file. */
static pg_kept_headers *keep_batch(void **state, const pg_batch *batch) {
    pg_kept_headers *kept =
        pg_kept_headers_create(&(pg_kept_headers_desc){.device = open_device(state, NULL, NULL)});
    tested_keeping keeping = {is_cuda(state), NULL, pg_kept_headers_keeper(kept)};
    pg_backend_config backend = {0};
    pg_batch_consumers consumers = {0};
    pg_error error;
    keeping.keeper.first_wanted = want_all;
    tested_keeping_connect(&keeping, &backend, &consumers);
    pg_classifier *classifier = pg_classifier_create(
        &backend, 0, (pg_delta_consumer){NULL, ignore_delta, ignore_conversations}, &error);
    assert_ok(classifier && pg_batch_consumers_consume(&consumers, 0, batch, &error) &&
                  pg_classifier_add(classifier, batch, 0, &error) && pg_classifier_flush(classifier, &error),
              error);
    pg_classifier_destroy(classifier);
    return kept;
}

/* Packets of two link types, which take different programs, in no order. A packet's time is its number. */
void generated_programs_agree_with_libpcap(void **state) {
    skip_without_device(state);
    enum { PACKETS = 150, TURNS = 20000 };
    static uint8_t bytes[PACKETS * BPF_PACKET_BYTES];
    pg_descriptor descriptors[PACKETS];
    int64_t times[PACKETS];
    for (uint32_t at = 0; at < PACKETS; at++) {
        descriptors[at] = bpf_packet_generate(bytes, at * BPF_PACKET_BYTES);
        descriptors[at].link = (uint16_t)below(2);
        times[at] = at;
    }
    pg_kept_headers *kept = keep_batch(
        state, &(pg_batch){.bytes = bytes, .descriptors = descriptors, .times = times, .count = PACKETS});
    pg_query_device *device = pg_kept_headers_lock_device(kept);
    uint8_t *memory = pg_alloc_huge(PG_GATHERED_BYTES);
    pg_error error;
    uint32_t divided = 0;
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        pg_device_selection selection = {.to = PACKETS, .links = {1}, .kind_count = 2, .kinds = {0, 1}};
        struct bpf_insn steps[2][BPF_LONGEST_PROGRAM];
        for (uint32_t kind = 0; kind < 2; kind++) {
            const struct bpf_program program = bpf_program_generate(steps[kind]);
            selection.starts[kind] = pg_bpf_code_append(&selection.code, &program);
        }
        pg_gathered_run found;
        assert_ok(device->gather(device, &selection, 0, 1, &found, memory, &error) == PG_DEVICE_ANSWERED,
                  error);
        const int64_t *chosen =
            (const int64_t *)((const pg_descriptor *)(memory + found.offset) + found.count + 1);
        uint32_t count = 0;
        for (const pg_descriptor *each = descriptors; each != descriptors + PACKETS; each++)
            if (bpf_filter(steps[each->link], bytes + each->offset, each->length, each->captured))
                assert_true(count < found.count && chosen[count++] == each - descriptors);
        assert_int_equal(found.count, count);
        divided += count > 0 && count < PACKETS;
        free(selection.code.list);
    }
    assert_true(divided > TURNS / 2);
    free(memory);
    pg_kept_headers_unlock_device(kept, NULL);
    pg_kept_headers_destroy(kept);
}

/* A file that has been read once, with its headers kept in both places. */
typedef struct twins {
    pg_rx_queues queues;
    pg_rules rules;
    pg_query_device *device;
    pg_packet_archive archives[2]; /* the host's, and the device's */
    int64_t length;
} twins;

static void ignore_segments(void *context, const pg_segment *const *segments, uint32_t count) {
    (void)context, (void)segments, (void)count;
}

static twins *open_twins(void **state, const char *path, pg_tunnels tunnels) {
    twins *self = pg_alloc(1, sizeof *self);
    const uint32_t threads = PG_MIN(measure_cores() + 1, 8);
    pg_link_table *links = pg_link_table_create();
    pg_error error;
    pg_rules_init(&self->rules, true);
    self->rules.length_by_direction = true;
    pg_address_cells_init(&self->rules.cells, &self->rules.local);
    self->rules.length_by_direction = true;
    self->device = query_device_that_fails(open_device(state, tunnels, &self->rules), UINT32_MAX);
    assert_ok(pg_file_open_queues(&(pg_file_desc){.paths = &path, .path_count = 1, .links = links}, threads,
                                  &self->queues, &error),
              error);
    pg_recording *recording =
        pg_recording_create(self->queues.list[0], (pg_limits){0}, tunnels, &self->rules);
    tested_keeping keeping = {is_cuda(state), tunnels};
    pg_pipeline_desc desc = {.queues = &self->queues, .backend.tunnels = tunnels, .consume = ignore_segments};
    for (uint32_t at = 0; at < 2; at++) {
        pg_kept_headers *kept = pg_kept_headers_create(
            &(pg_kept_headers_desc){recording, UINT64_C(4) << 30, tunnels, at ? self->device : NULL});
        if (at) {
            keeping.keeper = pg_kept_headers_keeper(kept);
            tested_keeping_connect(&keeping, &desc.backend, &desc.consumers);
        } else {
            desc.consumers = (pg_batch_consumers){{pg_kept_headers_consumer(kept, PG_READER_INDEX)}, 1};
        }
        self->archives[at] = (pg_packet_archive){.recording = recording,
                                                 .kept = kept,
                                                 .threads = threads,
                                                 .tunnels = tunnels,
                                                 .rules = &self->rules,
                                                 .links = links};
    }
    pg_pipeline *pipeline = pg_pipeline_create(&desc, &error);
    while (pg_pipeline_step(pipeline, PG_FOREVER, 0, &error) == PG_STEP_MORE)
        continue;
    pg_recording_note_end(recording, pipeline);
    pg_pipeline_destroy(pipeline);
    const pg_kept_runs all = pg_kept_headers_find(self->archives[1].kept, 0, PG_FOREVER, UINT64_MAX);
    assert_true(all.to == PG_FOREVER);
    self->length = all.list[all.count - 1].last_time + 1;
    free(all.list);
    return self;
}

static void close_twins(twins *self) {
    for (uint32_t at = 0; at < 2; at++)
        pg_kept_headers_destroy(self->archives[at].kept);
    pg_recording_destroy(self->archives->recording);
    pg_rx_queues_close(&self->queues);
    pg_link_table_destroy(self->archives->links);
    free(self);
}

static void add_to_sum(void *sum, const pg_bucket *bucket) {
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        *(uint64_t *)sum += pg_bucket_describe(bucket).transport[transport].packets;
}

/* Returns the packets. On the device the answer is counted on from an earlier end, as in a drag. */
static uint64_t compare_models(const twins *self, const pg_question *question) {
    static pg_tick_series series[2];
    model_hash hashes[2];
    pg_selected_status status;
    for (uint32_t at = 0; at < 2; at++) {
        pg_selected_model *selected = pg_selected_model_create(&self->archives[at]);
        pg_question earlier = *question;
        pg_stretch *stretch = &earlier.selection.stretch;
        stretch->to -= (int64_t)(pg_random(&seed) % (uint64_t)PG_MAX(stretch->to - stretch->from, 1));
        for (uint32_t turn = !at; turn < 2; turn++) {
            pg_selected_model_ask(selected, turn ? question : &earlier);
            pg_selected_model_wait(selected);
        }
        pg_model *model = pg_selected_model_lock(selected, &status);
        assert_true(status.answered && !*status.fault);
        hashes[at] = model_hash_of(model);
        series[at] =
            pg_selected_model_series(selected) ? *pg_selected_model_series(selected) : (pg_tick_series){0};
        uint64_t in_history = 0;
        pg_model_history(model, 0, PG_FOREVER, add_to_sum, &in_history);
        assert_true(stretch->from || in_history == status.packets);
        pg_selected_model_unlock(selected);
        pg_selected_model_destroy(selected);
    }
    assert_true(hashes[0].time == hashes[1].time && hashes[0].totals == hashes[1].totals);
    assert_true(hashes[0].history == hashes[1].history);
    assert_int_equal(series[0].count, series[1].count);
    assert_int_equal(memcmp(series[0].steps, series[1].steps, series->count * sizeof *series->steps), 0);
    return status.packets;
}

static void compare_hosts(const twins *self, const pg_selection *selection, bool exact) {
    static const atomic_bool abandoned;
    const pg_stretch span = selection->stretch.to ? selection->stretch : (pg_stretch){0, self->length};
    pg_selected_hosts hosts[2];
    for (uint32_t at = 0; at < 2; at++)
        hosts[at] = pg_selected_hosts_count(&self->archives[at], selection, span.from, span.to, &abandoned);
    assert_int_equal(hosts[0].duration, hosts[1].duration);
    assert_int_equal(memcmp(pg_model_totals(pg_store_present(hosts[0].store)),
                            pg_model_totals(pg_store_present(hosts[1].store)), PG_KEYS * sizeof(pg_counter)),
                     0);
    for (uint32_t list = 0; exact && list < PG_SUMMARY_LISTS; list++) {
        const pg_summary_list *want = &hosts[0].summary->lists[list], *got = &hosts[1].summary->lists[list];
        assert_int_equal(got->count, want->count);
        for (uint32_t at = 0; at < want->count; at++)
            assert_memory_equal(&got->entries[at].record, &want->entries[at].record, sizeof(pg_conversation));
    }
    for (uint32_t at = 0; at < 2; at++)
        pg_selected_hosts_free(&hosts[at]);
}

/* All of the file, and then a stretch. Returns whether the device did the counting. */
static bool compare(const twins *self, pg_selection selection, bool exact) {
    const uint32_t before = query_device_answers(self->device);
    pg_question question = {selection,     self->length,       .length = self->length,
                            .ended = true, .covers_all = true, .wants_addresses = below(2)};
    if (pg_selection_choices(&selection))
        assert_true(compare_models(self, &question) > 0);
    compare_hosts(self, &selection, exact);
    const bool on_device =
        query_device_answers(self->device) >= before + 2 + (pg_selection_choices(&selection) != 0);
    question.selection.stretch =
        (pg_stretch){self->length / 1000 * below(300), self->length - self->length / 1000 * below(300)};
    compare_models(self, &question);
    compare_hosts(self, &question.selection, exact);
    return on_device;
}

static twins *open_traffic(void **state, const traffic_desc *desc) {
    const char *path = measure_scratch("twins.pcap");
    free(traffic_write(path, desc));
    return open_twins(state, path, NULL);
}

void days_of_traffic_give_the_hosts_answers(void **state) {
    skip_without_device(state);
    static const int64_t gaps[] = {3 * PG_MILLISECOND, 100 * PG_MILLISECOND, 4 * PG_SECOND};
    for (size_t at = 0; at < PG_COUNT(gaps); at++) {
        twins *self = open_traffic(
            state, &(traffic_desc){TRAFFIC_MIXED, .conversations = true, .packets = 60000, .gap = gaps[at]});
        assert_true(compare(self, (pg_selection){0}, true));
        assert_true(compare(self, (pg_selection){.filter = "port 443 or (vlan and ip6)"}, true));
        assert_true(compare(self, (pg_selection){.target = {PG_PICK_PORTS, 1, 1023}, .longest = 1000}, true));
        assert_false(compare(self, (pg_selection){.filter = "udp[100] > 99"}, true));
        close_twins(self);
    }
}

/* Tunnels, frames that are cut, damaged or of any length, and raw IP on a second link. With `wrapped`, a few
 * are of a link type that only the host can filter. */
static const char *write_odd_packets(bool wrapped) {
    enum { TUNNEL = 50 };
    static const uint8_t vxlan[TUNNEL] = {
        [12] = 8, [14] = 0x45, [16] = 0xff, [23] = 17, [36] = 0x12, 0xb5, 0xfe, [42] = 8};
    const char *path = measure_scratch("odd.pcapng");
    pg_error error;
    pg_writer *writer = pg_writer_open(&(pg_writer_desc){.path = path}, &error);
    assert_ok(writer, error);
    for (int64_t at = 0; at < 30000; at++) {
        uint8_t frame[TUNNEL + TRAFFIC_LONGEST];
        memcpy(frame, vxlan, TUNNEL);
        const uint32_t size = traffic_frame_of(&(traffic_desc){TRAFFIC_MIXED, .conversations = true},
                                               (uint64_t)at, frame + TUNNEL);
        const bool raw = below(9) == 0, tunnelled = !raw && (at / 1000 % 2 || below(9) == 0);
        const uint32_t start = raw ? TUNNEL + 14 : tunnelled ? 0 : TUNNEL, whole = TUNNEL + size - start;
        if (below(5) == 0)
            frame[start + below(60)] = (uint8_t)below(256);
        const uint32_t cut = below(120);
        const pg_descriptor descriptor = {
            start, below(9) ? whole : PG_MIN(cut, whole),
            below(50) && !tunnelled ? whole : 65500 + below(below(2) ? 70 : 1 << 30),
            raw ? (wrapped && at % 10 == 0 ? PG_LINK_PPI : PG_LINK_RAW) : PG_LINK_ETHERNET, .interface = raw};
        const int64_t stamp = 1700000000 * PG_SECOND + at * PG_MILLISECOND;
        assert_ok(pg_writer_add(writer, &(pg_batch){frame, &descriptor, &stamp, .count = 1}, &error), error);
    }
    assert_ok(pg_writer_close(writer, &error), error);
    return path;
}

void odd_packets_give_the_hosts_answers(void **state) {
    skip_without_device(state);
    for (uint32_t wrapped = 0; wrapped < 2; wrapped++) {
        twins *self =
            open_twins(state, write_odd_packets(wrapped), wrapped ? PG_TUNNELS_OUTER : PG_TUNNELS_INNER);
        assert_true(compare(self, (pg_selection){0}, true));
        assert_true(compare(self, (pg_selection){.headers.network = PG_NETWORK_IPV6}, true));
        assert_int_equal(compare(self, (pg_selection){.filter = "greater 200"}, true), !wrapped);
        compare(self, (pg_selection){.filter = "ip protochain 17 or tcp dst port 443"}, true);
        close_twins(self);
    }
}

void large_captures_give_the_hosts_answers(void **state) {
    const struct {
        traffic_desc traffic;
        bool fits;
    } rows[] = {{{TRAFFIC_SMALL, .conversations = true, .packets = 20000000, .gap = 10000}, true},
                {{TRAFFIC_ONE_FLOW, .packets = 18000000, .gap = 1}, true},
                {{TRAFFIC_SMALL, .packets = 900000}, true},
                {{TRAFFIC_SMALL, .packets = 2500000}, false}};
    skip_without_device(state);
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        twins *self = open_traffic(state, &rows[at].traffic);
        assert_int_equal(compare(self, (pg_selection){.filter = "tcp or udp"}, rows[at].fits), rows[at].fits);
        close_twins(self);
    }
}
