#include "support/selection_cases.h"

#include <pcap/pcap.h>
#include <string.h>

#include "portglow/capture/file.h"
#include "portglow/capture/writer.h"
#include "portglow/counters/derived_figures.h"
#include "portglow/playback/player.h"
#include "portglow/query/inspector.h"
#include "portglow/query/selected_hosts.h"
#include "portglow/query/selected_model.h"
#include "support/host_traffic.h"
#include "support/measure.h"

#ifndef ROUNDS
#define ROUNDS 24
#endif

enum { PACKETS = 40000, HOSTS = 301 };

/* The last three read payload, which is kept only of small packets. */
static const char *const filters[] = {"",
                                      "udp",
                                      "tcp or (vlan and tcp)",
                                      "not ip6 and portrange 55-70",
                                      "len > 200",
                                      "tcp[tcpflags] & tcp-rst != 0 or arp",
                                      "host 10.0.0.3 or ip6 src net 2001:db8::/125",
                                      "udp[20] = 0x5a",
                                      "not ether[300] = 0x5a",
                                      "icmp or (len > 590 and len < 594 and ether[500] != 0)"};

static host_packet packets[PACKETS];
static bool chosen[PACKETS];
static pg_batch everything;
static const char *path;
static uint64_t seed;
static pg_rules rules; /* which count addresses */

static query_device_opener *open_device; /* or NULL */
static uint32_t calls_until_loss;        /* of that device, or 0 */

static uint32_t below(uint32_t limit) {
    return (uint32_t)(pg_random(&seed) % limit);
}

static void write_packets(const char *to, uint32_t first, uint32_t end) {
    const pg_batch part = pg_batch_part(&everything, first, end - first);
    pg_error error;
    pg_writer *writer = pg_writer_open(&(pg_writer_desc){.path = to}, &error);
    assert_ok(writer && pg_writer_add(writer, &part, &error) && pg_writer_close(writer, &error), error);
}

/* Some 200 seconds, with silences and with thousands of packets of one time. No SYN overrules the ports. */
static void write_capture(void) {
    int64_t time = 0;
    for (uint32_t at = 0; at < PACKETS; at++) {
        packets[at] = host_packet_random(&seed, time);
        packets[at].flags &= ~PG_TCP_SYN;
        time += at / 3000 % 3 == 1 ? 0 : at % 9000 == 1 ? 12 * PG_SECOND : below(10) * PG_MILLISECOND;
    }
    everything = host_traffic_batch(packets, PACKETS);
    pg_rules_init(&rules, true);
    pg_address_cells_init(&rules.cells, &rules.local);
    write_packets(path = measure_scratch("selected.pcap"), 0, PACKETS);
}

static void choose_keeper(void **state) {
    open_device = *state ? ((const tested_keeper *)*state)->open_device : NULL;
    if (open_device == pg_query_device_open)
        require_gpu();
    if (!path)
        write_capture();
}

typedef struct fixture {
    pg_rx_queues queues;
    pg_player *player;
    tested_keeping keeping;
    pg_packet_archive archive;
    pg_selected_model *selected;
    int64_t now;
} fixture;

static int64_t read_clock(void *now) {
    return *(const int64_t *)now;
}

/* The player reads some of the file beside its index. */
static void open_file(fixture *self, uint64_t cap, uint32_t threads) {
    pg_error error;
    *self = (fixture){0};
    assert_ok(
        pg_file_open_queues(&(pg_file_desc){.paths = &path, .path_count = 1}, threads, &self->queues, &error),
        error);
    pg_recording *recording = pg_recording_create(self->queues.list[0], (pg_limits){0}, NULL, NULL);
    pg_query_device *device = NULL;
    if (cap && open_device)
        assert_ok(device = open_device(0, NULL, &rules, &error), error);
    if (calls_until_loss)
        device = query_device_that_fails(device, calls_until_loss);
    pg_kept_headers *kept =
        cap ? pg_kept_headers_create(&(pg_kept_headers_desc){recording, cap, NULL, device}) : NULL;
    pg_player_desc desc = {.queues = &self->queues,
                           .recording = recording,
                           .paused = true,
                           .index = true,
                           .start = 90 * PG_SECOND,
                           .clock = read_clock,
                           .clock_context = &self->now};
    if (device) {
        self->keeping =
            (tested_keeping){open_device == pg_query_device_open, NULL, pg_kept_headers_keeper(kept)};
        tested_keeping_connect(&self->keeping, &desc.backend, &desc.consumers);
        desc.index_consumers = desc.consumers;
        desc.keep_conversations = PG_SECOND;
    } else if (kept) {
        desc.consumers = (pg_batch_consumers){{pg_kept_headers_consumer(kept, PG_READER_PLAYER)}, 1};
        desc.index_consumers = (pg_batch_consumers){{pg_kept_headers_consumer(kept, PG_READER_INDEX)}, 1};
    }
    assert_ok(self->player = pg_player_start(&desc, &error), error);
    pg_player_settle(self->player);
    self->archive =
        (pg_packet_archive){.recording = recording, .kept = kept, .threads = threads, .rules = &rules};
    self->selected = pg_selected_model_create(&self->archive);
}

/* An empty ring takes the file's place. */
static void open_ring(fixture *self, uint64_t bytes, bool keep_payloads) {
    open_file(self, 0, 3);
    pg_player_settle(self->player); /* again, for the length that the index found */
    self->archive.recent =
        pg_packet_ring_create(&(pg_packet_ring_desc){.bytes = bytes, .keep_payloads = keep_payloads});
    pg_selected_model_destroy(self->selected);
    self->selected = pg_selected_model_create(&self->archive);
}

/* Three workers take turns, as a link's rx queues do. */
static void arrive(const fixture *self, uint32_t first, uint32_t end) {
    const pg_batch_consumer ring = pg_packet_ring_consumer(self->archive.recent);
    while (first < end) {
        const uint32_t some = 1 + below(100);
        const pg_batch part = pg_batch_part(&everything, first, PG_MIN(end - first, some));
        assert_true(ring.consume(ring.context, below(3), &part, &(pg_error){0}));
        first += part.count;
    }
}

static void close_file(fixture *self) {
    pg_selected_model_destroy(self->selected);
    pg_player_destroy(self->player);
    pg_kept_headers_destroy(self->archive.kept);
    pg_packet_ring_destroy(self->archive.recent);
    pg_recording_destroy(self->archive.recording);
    pg_rx_queues_close(&self->queues);
}

/* Often that of a packet, or the next. */
static int64_t any_time(void) {
    return packets[below(PACKETS)].time + (below(2) ? below(2) : below(1000000000));
}

static pg_question any_question(void) {
    const int64_t length = packets[PACKETS - 1].time + 1, one = any_time(), other = any_time();
    pg_question question = {.time = any_time(), .length = length, .wants_detail = below(3) == 0};
    pg_selection *selection = &question.selection;
    question.time = PG_MIN(question.time, length);
    question.wants_addresses = below(3) == 0;
    if (below(3) == 0) {
        question.time = length;
        question.ended = question.covers_all = true;
    }
    snprintf(selection->filter, sizeof selection->filter, "%s", filters[below(PG_COUNT(filters))]);
    if (below(2) || !*selection->filter)
        selection->stretch = (pg_stretch){PG_MIN(one, other), PG_MAX(one, other) + 1};
    const uint32_t port = 50 + below(10), shortest = below(300);
    if (below(4) == 0)
        selection->target =
            (pg_pick){PG_PICK_PORTS, port, port + below(20), PG_SHOW_DST + below(3), below(3)};
    if (below(6) == 0)
        selection->lengths = (pg_pick){PG_PICK_FRAME_LENGTHS, shortest, shortest + below(300)};
    if (below(6) == 0)
        selection->host = host_traffic_address(1 + below(3), below(2));
    return question;
}

static bool has_ports(const host_packet *packet) {
    return packet->transport <= PG_TRANSPORT_TCP;
}

static bool meets_choices(const pg_selection *selection, const host_packet *packet) {
    const pg_pick *ports = &selection->target, *lengths = &selection->lengths;
    const uint32_t length = host_packet_length(packet);
    bool port = !ports->kind, host = !selection->host.version;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_address address = host_traffic_address(packet->host[side], packet->ipv6);
        host |=
            packet->transport != PG_TRANSPORT_NONE && memcmp(&address, &selection->host, sizeof address) == 0;
        port |= has_ports(packet) && ports->sides != (side == PG_SIDE_SRC ? PG_SHOW_DST : PG_SHOW_SRC) &&
                ports->transports != (packet->transport == PG_TRANSPORT_UDP ? PG_SHOW_TCP : PG_SHOW_UDP) &&
                packet->port[side] >= ports->first && packet->port[side] <= ports->last;
    }
    return port && host && (!lengths->kind || (length >= lengths->first && length <= lengths->last));
}

/* At any time. */
static void choose_by_reference(const pg_selection *selection) {
    struct bpf_program program;
    pcap_t *dead = pcap_open_dead(DLT_EN10MB, 65535);
    assert_int_equal(pcap_compile(dead, &program, selection->filter, 1, PCAP_NETMASK_UNKNOWN), 0);
    for (uint32_t at = 0; at < PACKETS; at++) {
        const pg_descriptor packet = everything.descriptors[at];
        chosen[at] =
            meets_choices(selection, &packets[at]) &&
            bpf_filter(program.bf_insns, everything.bytes + packet.offset, packet.length, packet.captured);
    }
    pcap_freecode(&program);
    pcap_close(dead);
}

typedef struct expected {
    uint32_t first, end; /* of the packets in the span */
    pg_counter all, keys[PG_KEY_UDP_LENGTHS];
    uint64_t hosts[PG_SIDES][2][HOSTS];
    pg_counter local_hosts[HOSTS], ipv6; /* to or from each; all of IPv6 is in one prefix */
} expected;

static void add_addresses(expected *want, const host_packet *packet, pg_counter one) {
    const uint32_t src = packet->host[PG_SIDE_SRC], dst = packet->host[PG_SIDE_DST];
    if (packet->transport != PG_TRANSPORT_NONE)
        pg_counter_add(packet->ipv6 ? &want->ipv6 : &want->local_hosts[src], one);
    if (packet->transport != PG_TRANSPORT_NONE && !packet->ipv6 && dst != src)
        pg_counter_add(&want->local_hosts[dst], one);
}

static void add_by_reference(expected *want, int64_t from, int64_t to) {
    for (const host_packet *packet = packets; packet < packets + PACKETS && packet->time < to; packet++) {
        const pg_counter one = {1, host_packet_length(packet)};
        want->first += packet->time < from;
        want->end++;
        if (packet->time < from || !chosen[packet - packets])
            continue;
        pg_counter_add(&want->all, one);
        add_addresses(want, packet, one);
        pg_counter_add(&want->keys[PG_KEY_FRAME_LENGTHS + one.bytes], one);
        for (pg_side side = 0; side < PG_SIDES; side++) {
            if (has_ports(packet))
                pg_counter_add(&want->keys[pg_key_port(packet->transport, side, packet->port[side])], one);
            want->hosts[side][packet->ipv6][packet->host[side]] += packet->transport != PG_TRANSPORT_NONE;
        }
    }
}

static expected *count_by_reference(int64_t from, int64_t to) {
    expected *want = pg_alloc(1, sizeof *want);
    add_by_reference(want, from, to);
    return want;
}

static void add_segments(void *totals, const pg_segment *const *segments, uint32_t count) {
    for (uint32_t at = 0; at < count; at++)
        for (uint32_t entry = 0; entry < segments[at]->delta.count; entry++)
            pg_counter_add((pg_counter *)totals + segments[at]->delta.entries[entry].key,
                           segments[at]->delta.entries[entry].counter);
}

static void check_against_fresh_run(const pg_counter *totals, const char *filter, const expected *want) {
    const char *cut = measure_scratch("stretch.pcap");
    pg_counter *fresh = pg_alloc(PG_KEYS, sizeof *fresh);
    pg_rx_queues queues;
    pg_error error;
    write_packets(cut, want->first, want->end);
    assert_ok(pg_file_open_queues(
                  &(pg_file_desc){.paths = &cut, .path_count = 1, .filter = *filter ? filter : NULL}, 1,
                  &queues, &error),
              error);
    pg_pipeline *pipeline = pg_pipeline_create(
        &(pg_pipeline_desc){
            .queues = &queues, .totals_only = true, .consume = add_segments, .context = fresh},
        &error);
    while (pg_pipeline_step(pipeline, PG_FOREVER, 0, &error) == PG_STEP_MORE)
        continue;
    assert_int_equal(memcmp(totals, fresh, PG_KEY_IPV4_CELLS * sizeof *fresh), 0);
    pg_pipeline_destroy(pipeline);
    pg_rx_queues_close(&queues);
    free(fresh);
}

static void check_addresses(const pg_counter *totals, const expected *want) {
    const uint32_t first_row = rules.cells.row_offsets[rules.cells.slot_of[10 << 8] - 1]; /* of 10.0.0.0/24 */
    for (uint32_t host = 0; host < HOSTS; host++) {
        const uint32_t cell = (first_row * PG_SUBNET_HOSTS + host) % (PG_SUBNET_ROWS * PG_SUBNET_HOSTS);
        assert_memory_equal(&totals[pg_key_cell(cell)], &want->local_hosts[host], sizeof *totals);
    }
    const pg_counter ipv6 = pg_counters_sum(totals, PG_KEY_IPV6_CELLS, PG_ADDRESS_CELLS - PG_CELL_IPV6);
    assert_memory_equal(&ipv6, &want->ipv6, sizeof ipv6);
}

static void check_counters(const pg_counter *totals, const pg_question *question, const expected *want) {
    if (question->wants_addresses)
        check_addresses(totals, want);
    const pg_counter all = pg_summary_of(totals).all;
    assert_memory_equal(&all, &want->all, sizeof all);
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_side side = 0; side < PG_SIDES; side++) {
            const uint32_t key = pg_key_port(transport, side, 0);
            assert_int_equal(memcmp(totals + key, want->keys + key, PG_PORTS * sizeof *totals), 0);
        }
    assert_int_equal(memcmp(totals + PG_KEY_FRAME_LENGTHS, want->keys + PG_KEY_FRAME_LENGTHS,
                            PG_LONGEST_FRAME * sizeof *totals),
                     0);
}

typedef struct history_sums {
    uint64_t packets, by_length;
} history_sums;

static void add_run(void *sum, const pg_run *run) {
    *(uint64_t *)sum += run->counter.packets;
}

static void add_bucket(void *context, const pg_bucket *bucket) {
    history_sums *sums = context;
    pg_bucket_runs(bucket, PG_KEY_PROTO_CLASSES, PG_PROTO_CLASSES, add_run, &sums->packets);
    pg_bucket_runs(bucket, PG_KEY_FRAME_LENGTHS, PG_LONGEST_FRAME, add_run, &sums->by_length);
}

/* Each packet is in the history of its own tick, and its length too where detail is wanted. */
static void check_history(pg_model *model, const pg_question *question, int64_t from, int64_t to) {
    const bool summed = question->covers_all || question->selection.stretch.to;
    const int64_t start = PG_MAX(from, to - 50 * PG_SECOND) / PG_TICK * PG_TICK + PG_TICK;
    history_sums sums = {0};
    uint64_t want = 0;
    pg_model_history(model, start, PG_FOREVER, add_bucket, &sums);
    for (uint32_t at = 0; at < PACKETS; at++)
        want += chosen[at] && packets[at].time >= start && packets[at].time < to;
    assert_int_equal(sums.packets, want);
    assert_int_equal(pg_model_is_summed(model), summed);
    if (question->wants_detail || !summed)
        assert_int_equal(sums.by_length, want);
}

static void check_timeline(const pg_tick_series *series, const pg_selection *selection, int64_t length) {
    assert_int_equal(series != NULL, (pg_selection_choices(selection) & PG_PACKET_CHOICES) != 0);
    assert_true(!series || series->covered >= length);
    uint32_t at = 0;
    for (uint32_t step = 0; series && step < series->count; step++) {
        uint64_t want = 0;
        for (; at < PACKETS && packets[at].time / PG_TICK <= series->steps[step].last; at++)
            want += chosen[at] && packets[at].time < series->covered;
        assert_int_equal(series->steps[step].counter.packets, want);
    }
    for (; series && at < PACKETS; at++)
        assert_false(chosen[at] && packets[at].time < series->covered);
}

static void check_hosts(const fixture *self, const pg_selection *selection, int64_t from, int64_t to,
                        expected *want) {
    static const atomic_bool abandoned;
    pg_selected_hosts hosts = pg_selected_hosts_count(&self->archive, selection, from, to, &abandoned);
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_summary_entry *ranked[PG_SUMMARY_ROWS];
        const uint32_t count = pg_conversation_summary_rank(&hosts.summary->lists[side], PG_UNIT_PACKETS,
                                                            PG_SUMMARY_ROWS, ranked);
        uint64_t least = 0;
        for (uint32_t at = 0; at < count; at++) {
            const pg_host host = pg_host_describe(&ranked[at]->record, ranked[at]->error);
            const uint8_t *number = host.address.bytes + (host.address.version == 6 ? 14 : 2);
            uint64_t *its = &want->hosts[side][host.address.version == 6][number[0] << 8 | number[1]];
            assert_true(host.counter.packets == *its && host.error == 0);
            least = count == PG_SUMMARY_ROWS ? *its : 0;
            *its = 0;
        }
        for (uint32_t at = 0; at < 2 * HOSTS; at++)
            assert_true(want->hosts[side][at / HOSTS][at % HOSTS] <= least);
    }
    pg_selected_hosts_free(&hosts);
}

static void check_inspector(const fixture *self, const pg_selection *selection, int64_t from, int64_t to,
                            const expected *want) {
    pg_inspector *inspector = pg_inspector_create(&self->archive);
    pg_query_result result;
    pg_error error = {0};
    pg_inspector_pin(inspector, from, true);
    pg_inspector_select(inspector, selection, PG_MAX(to - from, 1));
    pg_inspector_wait_idle(inspector);
    assert_ok(pg_inspector_read(inspector, &result, &error) == PG_OUTCOME_DONE, error);
    assert_memory_equal(&result.total, &want->all, sizeof result.total);
    pg_inspector_destroy(inspector);
}

/* Unlock it afterwards. */
static pg_model *answer_to(const fixture *self, const pg_question *question, pg_selected_status *status) {
    pg_selected_model_ask(self->selected, question);
    choose_by_reference(&question->selection);
    pg_selected_model_wait(self->selected);
    pg_model *model = pg_selected_model_lock(self->selected, status);
    assert_true(status->answered && !status->working && !*status->fault);
    return model;
}

static void check_question(fixture *self, const pg_question *question) {
    const pg_selection *selection = &question->selection;
    const int64_t from = selection->stretch.from, to = selection->stretch.to
                                                           ? PG_MIN(selection->stretch.to, question->length)
                                                           : question->time;
    pg_selected_status status;
    pg_model *model = answer_to(self, question, &status);
    expected *want = count_by_reference(from, to);
    assert_false(status.dropped || status.missed || status.lacks_payloads);
    assert_int_equal(status.packets, want->all.packets);
    check_counters(pg_model_totals(model), question, want);
    if (want->first < want->end &&
        !(pg_selection_choices(selection) & ~(1u << PG_CHOICE_FILTER | 1u << PG_CHOICE_STRETCH)))
        check_against_fresh_run(pg_model_totals(model), selection->filter, want);
    check_history(model, question, from, to);
    check_timeline(pg_selected_model_series(self->selected), selection,
                   question->length - (self->archive.recent ? PG_SECOND : 0));
    pg_selected_model_unlock(self->selected);
    check_inspector(self, selection, from, to, want);
    check_hosts(self, selection, from, to, want);
    free(want);
}

/* Between new questions, the last one's stretch or moment moves, and some are withdrawn before their answer.
 */
static void ask_in_turn(fixture *file) {
    pg_question question = any_question();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        const pg_question other = any_question();
        check_question(file, &question);
        pg_selected_model_ask(file->selected, &other);
        pg_sleep(below(2) * below(3000000));
        if (round % 3 == 2)
            question = any_question();
        else if (question.selection.stretch.to)
            question.selection.stretch.to = PG_MAX(other.time, question.selection.stretch.from + 1);
        else if (!question.ended)
            question.time = other.time;
        question.wants_addresses ^= below(4) == 0;
    }
}

static void check_questions(uint64_t cap, uint32_t threads) {
    fixture file;
    open_file(&file, cap, threads);
    seed = cap + threads;
    ask_in_turn(&file);
    close_file(&file);
}

void with_all_headers_kept(void **state) {
    choose_keeper(state);
    check_questions(64 << 20, 1);
    check_questions(64 << 20, 3);
}

void with_a_cap_too_small_for_the_file(void **state) {
    choose_keeper(state);
    check_questions(2 << 20, 1);
    check_questions(2 << 20, 3);
}

/* In one question or another. */
void with_a_device_that_is_lost(void **state) {
    choose_keeper(state);
    for (uint32_t calls = 1; calls < 40; calls += 1 + calls / 6) {
        fixture file;
        calls_until_loss = seed = calls;
        open_file(&file, 64 << 20, 2);
        calls_until_loss = 0;
        for (bool lost = false; !lost;) {
            lost = pg_kept_headers_end(file.archive.kept) == 0;
            const pg_question question = any_question();
            check_question(&file, &question);
        }
        close_file(&file);
    }
}

void with_none_kept(void **state) {
    choose_keeper(state);
    check_questions(0, 3);
}

void from_a_ring_that_holds_it_all(void **state) {
    choose_keeper(state);
    fixture link;
    open_ring(&link, 64 << 20, true);
    seed = 1;
    arrive(&link, 0, PACKETS);
    ask_in_turn(&link);
    close_file(&link);
}

/* Returns its status, having checked its counters over the time that it says it covers. */
static pg_selected_status check_live(const fixture *link, const pg_question *question) {
    pg_selected_status status;
    pg_model *model = answer_to(link, question, &status);
    expected *want = count_by_reference(status.from, question->time);
    if (!status.missed)
        check_counters(pg_model_totals(model), question, want);
    assert_int_equal(status.missed, status.packets < want->all.packets);
    pg_selected_model_unlock(link->selected);
    free(want);
    return status;
}

void a_small_ring_is_followed_and_its_losses_are_told(void **state) {
    choose_keeper(state);
    enum { FOLLOWED = 18000, STEP = 500 };
    fixture link;
    open_ring(&link, 4 << 20, true);
    seed = 2;
    pg_question question = {.selection.filter = "udp", .wants_addresses = true};
    for (uint32_t first = 0; first < FOLLOWED; first += STEP) {
        arrive(&link, first, first + STEP);
        question.time = question.length = packets[first + STEP].time;
        const pg_selected_status status = check_live(&link, &question);
        assert_true(status.from == 0 && !status.dropped && !status.missed);
    }
    strcpy(question.selection.filter, "tcp");
    const pg_selected_status late = check_live(&link, &question);
    assert_true(late.dropped && !late.missed && late.from > 0 && late.packets > 0);
    arrive(&link, FOLLOWED, PACKETS);
    question.time = question.length = packets[PACKETS - 1].time + 1;
    assert_true(check_live(&link, &question).missed);
    close_file(&link);
}

void a_filter_that_needs_payloads_says_where_the_ring_has_none(void **state) {
    choose_keeper(state);
    fixture link;
    open_ring(&link, 64 << 20, false);
    arrive(&link, 0, PACKETS);
    pg_question question = {.selection.filter = "tcp[tcpflags] & tcp-rst != 0", .time = 60 * PG_SECOND};
    assert_false(check_live(&link, &question).lacks_payloads);
    strcpy(question.selection.filter, "udp[20] = 0x5a");
    pg_selected_status status;
    answer_to(&link, &question, &status);
    assert_true(status.lacks_payloads && status.packets == 0);
    pg_selected_model_unlock(link.selected);
    close_file(&link);
}

/* An answer goes on from pass to pass, even over a whole one; a stretch is of the pass being played. */
static void check_loop(uint64_t cap) {
    fixture file;
    open_file(&file, cap, 3);
    seed = cap;
    for (uint32_t round = 0; round < ROUNDS / 4; round++) {
        pg_question question = any_question();
        const pg_stretch stretch = question.selection.stretch;
        const int64_t length = question.length, pass = (length + PG_TICK - 1) / PG_TICK * PG_TICK;
        question.ended = question.covers_all = false;
        for (int64_t number = 1; number < 8; number *= 2) {
            const int64_t moment = any_time() % length;
            question.pass_start = number * pass;
            question.time = question.pass_start + moment;
            pg_selected_status status;
            pg_model *model = answer_to(&file, &question, &status);
            expected *want = count_by_reference(stretch.from, stretch.to ? stretch.to : moment);
            for (int64_t whole = 1; !stretch.to && whole < number; whole++)
                add_by_reference(want, 0, length);
            check_counters(pg_model_totals(model), &question, want);
            check_timeline(pg_selected_model_series(file.selected), &question.selection, length);
            pg_selected_model_unlock(file.selected);
            free(want);
        }
    }
    close_file(&file);
}

void round_a_loop(void **state) {
    choose_keeper(state);
    check_loop(64 << 20);
    check_loop(2 << 20);
}

static uint64_t packets_kept(uint64_t cap) {
    fixture file;
    open_file(&file, cap, 1);
    const pg_kept_runs runs = pg_kept_headers_find(file.archive.kept, 0, PG_FOREVER, UINT64_MAX);
    uint64_t count = 0;
    for (uint32_t at = 0; at < runs.count; at++) {
        assert_int_equal(runs.list[at].first_packet, count);
        count += runs.list[at].count;
    }
    assert_true(count == PACKETS ? runs.to == PG_FOREVER : packets[count].time >= runs.to);
    free(runs.list);
    close_file(&file);
    return count;
}

/* A packet takes 24 bytes and its headers, which here are 42 to 78. */
void the_cap_bounds_what_is_kept(void **state) {
    choose_keeper(state);
    assert_int_equal(packets_kept(64 << 20), PACKETS);
    assert_in_range(packets_kept(2 << 20), 8000, (2 << 20) / 66);
}
