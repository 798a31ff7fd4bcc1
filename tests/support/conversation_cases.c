#include "support/conversation_cases.h"

#include <math.h>

#include "portglow/classify/conversation_totals.h"
#include "support/host_traffic.h"

enum { MOST_GROUPS = 100, THREADS = 3, STEP = 7001 };

static const tested_backend *backend_of(void **state) {
    const tested_backend *backend = *state;
    if (backend->config.cuda)
        require_gpu();
    return backend;
}

/* A conversation with its ends in the order of their bytes, whichever is the server. */
typedef struct plain_row {
    struct plain_end {
        pg_address address;
        uint8_t port[2];
    } ends[PG_ENDS];
    uint8_t transport;
    pg_counter sent[PG_ENDS];
    int64_t first, last;
    bool syn, ack;
} plain_row;

static plain_row in_order(plain_row row) {
    const int order = memcmp(&row.ends[0], &row.ends[1], sizeof *row.ends);
    if (order < 0 || (order == 0 && row.sent[0].packets))
        return row;
    plain_row swapped = row;
    for (uint32_t end = 0; end < PG_ENDS; end++) {
        swapped.ends[end] = row.ends[!end];
        swapped.sent[end] = row.sent[!end];
    }
    return swapped;
}

static struct plain_end plain_end(pg_address address, uint16_t port) {
    return (struct plain_end){address, {(uint8_t)(port >> 8), (uint8_t)port}};
}

static plain_row row_of_packet(const host_packet *packet) {
    const bool ports = packet->transport != PG_TRANSPORT_ICMP;
    const uint32_t flags = packet->transport == PG_TRANSPORT_TCP ? packet->flags : 0;
    plain_row row = {.transport = ports ? packet->transport : PG_TRANSPORT_NONE,
                     .sent = {{1, host_packet_length(packet)}},
                     .first = packet->time,
                     .last = packet->time,
                     .syn = flags & PG_TCP_SYN,
                     .ack = (flags & (PG_TCP_SYN | PG_TCP_RST | PG_TCP_ACK)) == PG_TCP_ACK};
    for (pg_side side = 0; side < PG_SIDES; side++)
        row.ends[side] =
            plain_end(host_traffic_address(packet->host[side], packet->ipv6), ports ? packet->port[side] : 0);
    return in_order(row);
}

static plain_row row_of_result(const pg_conversation_info *info) {
    return in_order((plain_row){
        .ends = {plain_end(info->server, info->server_port), plain_end(info->client, info->client_port)},
        .transport = info->transport,
        .sent = {info->from_server, info->from_client},
        .first = info->first,
        .last = info->last,
        .syn = info->handshake != PG_HANDSHAKE_UNSEEN,
        .ack = info->handshake == PG_HANDSHAKE_COMPLETE});
}

static int by_ends(const void *one, const void *other) {
    return memcmp(one, other, offsetof(plain_row, transport) + 1);
}

static uint32_t sum_packets(const host_packet *packets, uint32_t count, bool with_ports, plain_row *rows) {
    uint32_t listed = 0, kept = 0;
    for (const host_packet *packet = packets; packet != packets + count; packet++)
        if (packet->transport != PG_TRANSPORT_NONE && !(with_ports && packet->transport == PG_TRANSPORT_ICMP))
            rows[listed++] = row_of_packet(packet);
    qsort(rows, listed, sizeof *rows, by_ends);
    for (const plain_row *row = rows; row != rows + listed; row++) {
        if (kept == 0 || by_ends(row, &rows[kept - 1]) != 0) {
            rows[kept++] = *row;
            continue;
        }
        plain_row *sum = &rows[kept - 1];
        for (uint32_t end = 0; end < PG_ENDS; end++)
            pg_counter_add(&sum->sent[end], row->sent[end]);
        sum->first = PG_MIN(sum->first, row->first);
        sum->last = PG_MAX(sum->last, row->last);
        sum->syn |= row->syn;
        sum->ack |= row->ack;
    }
    return kept;
}

static void assert_conversations(const host_packet *packets, uint32_t count, bool with_ports,
                                 const pg_conversation_info *results, uint32_t result_count) {
    plain_row *expected = pg_alloc(count, sizeof *expected), *got = pg_alloc(result_count, sizeof *got);
    assert_int_equal(result_count, sum_packets(packets, count, with_ports, expected));
    for (uint32_t at = 0; at < result_count; at++) {
        assert_int_equal(results[at].error.packets, 0);
        got[at] = row_of_result(&results[at]);
    }
    qsort(got, result_count, sizeof *got, by_ends);
    for (uint32_t at = 0; at < result_count; at++) {
        assert_int_equal(by_ends(&got[at], &expected[at]), 0);
        assert_memory_equal(got[at].sent, expected[at].sent, sizeof got->sent);
        assert_int_equal(got[at].first, expected[at].first);
        assert_int_equal(got[at].last, expected[at].last);
        assert_int_equal(got[at].syn, expected[at].syn);
        assert_int_equal(got[at].ack, expected[at].syn && expected[at].ack);
    }
    free(got);
    free(expected);
}

/* Half of them repeat an earlier packet's ends, either way round. Times are in no order. */
static host_packet *random_packets(uint32_t count) {
    host_packet *packets = pg_alloc(count, sizeof *packets);
    uint64_t seed = 15;
    for (uint32_t at = 0; at < count; at++) {
        const uint64_t luck = pg_random(&seed);
        const host_packet fresh = host_packet_random(&seed, (int64_t)(luck >> 20));
        packets[at] = fresh;
        if (at == 0 || luck % 2)
            continue;
        const host_packet *earlier = &packets[at - 1 - (luck >> 8) % PG_MIN(at, luck & 4 ? 20 : 5000)];
        packets[at].transport = earlier->transport;
        packets[at].ipv6 = earlier->ipv6;
        for (pg_side side = 0; side < PG_SIDES; side++) {
            packets[at].host[side] = earlier->host[side ^ (luck >> 1 & 1)];
            packets[at].port[side] = earlier->port[side ^ (luck >> 1 & 1)];
        }
    }
    return packets;
}

static void add_packets(pg_classifier *classifier, const host_packet *packets, uint32_t count,
                        uint64_t group) {
    pg_error error;
    pg_batch batch = host_traffic_batch(packets, count);
    assert_ok(pg_classifier_add(classifier, &batch, group, &error), error);
    host_traffic_free(&batch);
}

typedef struct groups {
    pg_conversation_table tables[MOST_GROUPS];
    uint32_t uncounted[MOST_GROUPS];
} groups;

static void note_packets(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)delta;
    if (context)
        ((groups *)context)->uncounted[group] -= packets;
}

static void keep_records(void *context, uint64_t group, pg_conversations records) {
    groups *got = context;
    assert_true(got->uncounted[group] > 0);
    for (uint32_t at = 0; at < records.count; at++) {
        const pg_conversation *record = &records.list[at];
        assert_int_equal(record->hash, (uint32_t)pg_conversation_hash(&record->key, pg_conversation_seed()));
        pg_conversation_table_add(&got->tables[group], record);
    }
}

void conversations_of_each_group(void **state) {
    const tested_backend *backend = backend_of(state);
    enum { PACKETS = 100000, LARGE_GROUP = 40 };
    host_packet *packets = random_packets(PACKETS);
    groups *got = pg_alloc(1, sizeof *got);
    pg_backend_config config = backend->config;
    config.group_conversations = true;
    pg_error error;
    pg_classifier *classifier =
        backend->create(&config, 0, (pg_delta_consumer){got, note_packets, keep_records}, &error);
    assert_ok(classifier, error);
    uint32_t starts[MOST_GROUPS + 1] = {0};
    for (uint32_t group = 0; group < MOST_GROUPS; group++) {
        got->uncounted[group] = group == LARGE_GROUP ? PACKETS / 2 : 1 + group * group % 997;
        starts[group + 1] = starts[group] + got->uncounted[group];
        pg_conversation_table_init(&got->tables[group], &(pg_conversation_table_desc){.capacity = PACKETS});
        add_packets(classifier, packets + starts[group], got->uncounted[group], group);
    }
    assert_ok(pg_classifier_flush(classifier, &error), error);
    pg_classifier_destroy(classifier);
    pg_conversation_info *results = pg_alloc(PACKETS, sizeof *results);
    for (uint32_t group = 0; group < MOST_GROUPS; group++) {
        pg_conversation_table *table = &got->tables[group];
        for (uint32_t at = 0; at < table->count; at++)
            results[at] = pg_conversation_describe(&table->list[at], (pg_counter){0});
        assert_conversations(packets + starts[group], starts[group + 1] - starts[group], false, results,
                             table->count);
        pg_conversation_table_free(table);
    }
    free(results);
    free(got);
    free(packets);
}

typedef struct share {
    pg_classifier *classifier;
    const host_packet *packets;
    uint32_t count, worker;
} share;

static void *count_share(void *context) {
    const share *job = context;
    for (uint32_t first = job->worker * STEP; first < job->count; first += THREADS * STEP)
        add_packets(job->classifier, job->packets + first, PG_MIN(job->count - first, STEP), 0);
    pg_error error;
    assert_ok(pg_classifier_flush(job->classifier, &error), error);
    return NULL;
}

static pg_conversation_totals *count_run(const tested_backend *backend, const host_packet *packets,
                                         uint32_t count) {
    pg_backend_config config = backend->config;
    config.conversations = pg_conversation_totals_create(PG_TUNNELS_OUTER, NULL, true);
    pg_error error;
    share jobs[THREADS];
    pthread_t threads[THREADS];
    for (uint32_t worker = 0; worker < THREADS; worker++) {
        jobs[worker] =
            (share){backend->create(&config, worker, (pg_delta_consumer){NULL, note_packets}, &error),
                    packets, count, worker};
        assert_ok(jobs[worker].classifier, error);
    }
    for (uint32_t worker = 0; worker < THREADS; worker++)
        threads[worker] = pg_thread_start(count_share, &jobs[worker]);
    for (uint32_t worker = 0; worker < THREADS; worker++) {
        pthread_join(threads[worker], NULL);
        pg_classifier_destroy(jobs[worker].classifier);
    }
    assert_ok(pg_conversation_totals_finish(config.conversations, &error), error);
    return config.conversations;
}

static void assert_run(const tested_backend *backend, host_packet *packets, uint32_t count) {
    pg_conversation_totals *totals = count_run(backend, packets, count);
    const pg_conversation_ranking ranking = pg_conversation_totals_rank(totals, count);
    assert_conversations(packets, count, true, ranking.list, ranking.count);
    assert_true(ranking.distinct.exact);
    assert_int_equal(ranking.distinct.count, ranking.count);
    for (uint32_t at = 1; at < ranking.count; at++)
        assert_true(ranking.list[at - 1].total.bytes >= ranking.list[at].total.bytes);
    free(ranking.list);
    pg_conversation_totals_destroy(totals);
    free(packets);
}

void conversations_of_a_run_on_several_threads(void **state) {
    const tested_backend *backend = backend_of(state);
    assert_run(backend, random_packets(150000), 150000);
}

void conversations_of_one_flow(void **state) {
    const tested_backend *backend = backend_of(state);
    enum { PACKETS = 60001 };
    host_packet *packets = pg_alloc(PACKETS, sizeof *packets);
    for (uint32_t at = 0, back; at < PACKETS; at++) {
        back = at % 7 == 0;
        packets[at] = (host_packet){.transport = PG_TRANSPORT_TCP,
                                    .host = {1 + back, 2 - back},
                                    .port = {back ? 443 : 40000, back ? 40000 : 443},
                                    .flags = at == 30011 ? PG_TCP_SYN : PG_TCP_ACK,
                                    .payload = at % 90,
                                    .time = (at * 7919 + 5) % PACKETS};
    }
    assert_run(backend, packets, PACKETS);
}

/* A few quiet conversations that are over before the flood, one that is heavy in bytes alone, and a flood of
 * single packets between few hosts. */
static host_packet *flood_packets(uint32_t count, uint32_t quiet, uint32_t each) {
    host_packet *packets = pg_alloc(count, sizeof *packets);
    for (uint32_t at = 0; at < count; at++)
        packets[at] = at < quiet * each
                          ? (host_packet){.host = {2000 + at % quiet, 1}, .port = {40000, 53}}
                          : (host_packet){.host = {100 + at / 60000, 2}, .port = {1 + at % 60000, 0}};
    packets[count / 2] = (host_packet){.host = {3000, 1}, .port = {40000, 53}, .payload = 1400};
    return packets;
}

void conversations_past_the_limit(void **state) {
    const tested_backend *backend = backend_of(state);
    enum { QUIET = 50, EACH = 2, MANY = 4 * PG_EXACT_CONVERSATIONS, REPEATS = QUIET * (EACH - 1) };
    const uint32_t counts[] = {PG_EXACT_CONVERSATIONS + REPEATS, MANY + REPEATS};
    for (size_t turn = 0; turn < PG_COUNT(counts); turn++) {
        host_packet *packets = flood_packets(counts[turn], QUIET, EACH);
        pg_conversation_totals *totals = count_run(backend, packets, counts[turn]);
        const pg_conversation_ranking ranking = pg_conversation_totals_rank(totals, QUIET + 1);
        assert_int_equal(ranking.distinct.exact, turn == 0);
        assert_true(fabs((double)ranking.distinct.count / (counts[turn] - REPEATS) - 1) <=
                    turn * PG_DISTINCT_ERROR);
        for (uint32_t at = 0; at <= QUIET; at++) {
            assert_int_equal(ranking.list[at].server_port, 53);
            assert_int_equal(ranking.list[at].total.bytes, at ? EACH * 42 : 1442);
            assert_true(at == 0 || ranking.list[at].error.packets == 0);
        }
        const pg_ranking victims = pg_conversation_totals_rank_hosts(totals, PG_SIDE_DST, PG_UNIT_PACKETS, 5);
        assert_true(victims.distinct.exact && victims.count == 2 && victims.list->error == 0);
        assert_int_equal(victims.list->counter.packets, counts[turn] - QUIET * EACH - 1);
        free(victims.list);
        free(ranking.list);
        pg_conversation_totals_destroy(totals);
        free(packets);
    }
}
