/* Top hosts against plain arrays of counts, and the file of names. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "portglow/classify/conversation_totals.h"
#include "portglow/query/hosts_file.h"
#include "support/check.h"
#include "support/host_traffic.h"
#include "support/measure.h"

enum { STEP = 5000, MOST_THREADS = 5 };

typedef struct share {
    pg_batch_consumer consumer;
    const uint32_t *senders;
    uint32_t count, worker, workers;
} share;

static void *send_share(void *context) {
    const share *job = context;
    host_packet *packets = pg_alloc(STEP, sizeof *packets);
    for (uint32_t first = job->worker * STEP; first < job->count; first += job->workers * STEP) {
        const uint32_t count = PG_MIN(job->count - first, STEP);
        for (uint32_t at = 0; at < count; at++)
            packets[at] = (host_packet){.host = {job->senders[first + at], 1}};
        pg_batch batch = host_traffic_batch(packets, count);
        job->consumer.consume(job->consumer.context, job->worker, &batch, &(pg_error){0});
        host_traffic_free(&batch);
    }
    free(packets);
    return NULL;
}

static pg_ranking rank_senders(const uint32_t *senders, uint32_t count, uint32_t workers, uint32_t most) {
    pg_conversation_totals *hosts =
        pg_conversation_totals_create(PG_TUNNELS_OUTER, NULL, (pg_totals_wanted){.hosts = true});
    pthread_t threads[MOST_THREADS];
    share jobs[MOST_THREADS];
    for (uint32_t worker = 0; worker < workers; worker++) {
        jobs[worker] = (share){pg_conversation_totals_batch_consumer(hosts), senders, count, worker, workers};
        assert_int_equal(pthread_create(&threads[worker], NULL, send_share, &jobs[worker]), 0);
    }
    for (uint32_t worker = 0; worker < workers; worker++)
        pthread_join(threads[worker], NULL);
    assert_true(pg_conversation_totals_finish(hosts, &(pg_error){0}));
    const pg_ranking ranking = pg_conversation_totals_rank_hosts(hosts, PG_SIDE_SRC, PG_UNIT_PACKETS, most),
                     victim = pg_conversation_totals_rank_hosts(hosts, PG_SIDE_DST, PG_UNIT_PACKETS, most);
    assert_int_equal(victim.count, count > 0);
    assert_int_equal(victim.list[0].counter.packets, count);
    assert_int_equal(victim.list[0].error, 0);
    free(victim.list);
    pg_conversation_totals_destroy(hosts);
    return ranking;
}

static uint32_t number_of(const pg_host *host) {
    return (uint32_t)host->address.bytes[1] << 16 | host->address.bytes[2] << 8 | host->address.bytes[3];
}

static void no_packets_give_no_hosts(void **state) {
    (void)state;
    const pg_ranking ranking = rank_senders(NULL, 0, 1, 10);
    assert_int_equal(ranking.count, 0);
    assert_true(ranking.distinct.exact && ranking.distinct.count == 0);
    free(ranking.list);
}

static void exact_up_to_the_limit_on_any_number_of_workers(void **state) {
    (void)state;
    enum { PACKETS = 2 * PG_EXACT_HOSTS, TOP = 100 };
    uint32_t *senders = pg_alloc(PACKETS, sizeof *senders), *truth = pg_alloc(PG_EXACT_HOSTS, sizeof *truth);
    uint64_t seed = 1;
    for (uint32_t at = 0; at < PACKETS; at++)
        truth[senders[at] = at % 2 ? at / 2 : (uint32_t)(pg_random(&seed) % 30000)]++;
    const pg_ranking one = rank_senders(senders, PACKETS, 1, TOP),
                     many = rank_senders(senders, PACKETS, MOST_THREADS, TOP);
    assert_true(many.distinct.exact);
    assert_int_equal(many.distinct.count, PG_EXACT_HOSTS);
    assert_int_equal(many.count, TOP);
    for (uint32_t place = 0; place < TOP; place++) {
        uint32_t best = 0;
        for (uint32_t host = 0; host < 30000; host++)
            best = truth[host] > truth[best] ? host : best;
        const pg_host *found[] = {&one.list[place], &many.list[place]};
        for (size_t at = 0; at < PG_COUNT(found); at++) {
            assert_int_equal(number_of(found[at]), best);
            assert_int_equal(found[at]->counter.packets, truth[best]);
            assert_int_equal(found[at]->counter.bytes, truth[best] * 42);
            assert_int_equal(found[at]->error, 0);
        }
        truth[best] = 0;
    }
    free(one.list);
    free(many.list);
    free(senders);
    free(truth);
}

/* Each heavy sender sends once, is forgotten, and only then begins in earnest. */
static void a_spoofed_flood_hides_no_heavy_sender(void **state) {
    (void)state;
    enum { PACKETS = 1500000, HEAVY = 8, TOP = 50 };
    uint32_t *senders = pg_alloc(PACKETS, sizeof *senders), *truth = pg_alloc(PACKETS, sizeof *truth);
    uint32_t distinct = 0;
    for (uint32_t at = 0; at < PACKETS; at++) {
        senders[at] = at > PACKETS / 2 && at % 500 == 0 ? at / 500 % HEAVY : at;
        distinct += truth[senders[at]]++ == 0;
    }
    const pg_ranking ranking = rank_senders(senders, PACKETS, 3, TOP);
    assert_int_equal(ranking.count, TOP);
    for (uint32_t place = 0; place < TOP; place++) {
        const pg_host *host = &ranking.list[place];
        assert_int_equal(number_of(host) < HEAVY, place < HEAVY);
        assert_in_range(truth[number_of(host)], host->counter.packets, host->counter.packets + host->error);
        assert_in_range(host->error, 0, 2 * PACKETS / PG_EXACT_HOSTS);
    }
    assert_false(ranking.distinct.exact);
    assert_true(fabs((double)ranking.distinct.count / distinct - 1) < PG_DISTINCT_ERROR);
    free(ranking.list);
    free(senders);
    free(truth);
}

static pg_hosts_file *load(const char *text, pg_error *error) {
    const char *path = measure_scratch("hosts");
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
    return pg_hosts_file_load(path, error);
}

static const char *name_of(const pg_hosts_file *names, const char *text) {
    pg_address address;
    assert_true(pg_address_parse(text, &address));
    const char *name = pg_hosts_file_find(names, &address);
    return name ? name : "(none)";
}

static void names_are_read_as_people_type_them(void **state) {
    (void)state;
    pg_error error;
    pg_hosts_file *names =
        load("\xef\xbb\xbf# lab\r\n\r\n 192.0.2.1\tgateway gw # first\r\n192.0.2.1 second\r\n"
             "2001:DB8:0::1\xc2\xa0six\nfe80::1%lo0 local\n192.0.2.3 red\x1b[31m\n192.0.2.4 last#tight",
             &error);
    assert_ok(names, error);
    static const char *const rows[][2] = {{"192.0.2.1", "gateway"}, {"2001:db8::1", "six"},
                                          {"fe80::1", "local"},     {"192.0.2.3", "red\\x1b[31m"},
                                          {"192.0.2.4", "last"},    {"192.0.2.2", "(none)"},
                                          {"c000:201::", "(none)"}};
    for (size_t at = 0; at < PG_COUNT(rows); at++)
        assert_string_equal(name_of(names, rows[at][0]), rows[at][1]);
    pg_hosts_file_destroy(names);
}

static void a_bad_line_is_refused_by_number(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"192.0.2.1 a\nprinter 192.0.2.2\n", "line 2: \"printer\" is not an IP address"},
        {"\n\n192.0.2.1 # nameless\n", "line 3: 192.0.2.1 has no name"},
        {"192.0.2.010 octal\n", "line 1"}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        pg_error error;
        assert_null(load(rows[at][0], &error));
        assert_non_null(strstr(error.text, rows[at][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_packets_give_no_hosts),
                                       cmocka_unit_test(exact_up_to_the_limit_on_any_number_of_workers),
                                       cmocka_unit_test(a_spoofed_flood_hides_no_heavy_sender),
                                       cmocka_unit_test(names_are_read_as_people_type_them),
                                       cmocka_unit_test(a_bad_line_is_refused_by_number)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
