/* The cases that go through a whole search: frames in, and counts, ports and positions out. */
#include "search_cases.h"

#include <pthread.h>

#include "check.h"
#include "portglow/base/text.h"
#include "search_samples.h"

/* Payload i comes from port i, and three in a row share a stamp. */
typedef struct worker_job {
    const pg_string_pool *payloads;
    pg_batch_consumer consumer;
    uint32_t worker, workers;
    bool ok;
    pg_error error;
} worker_job;

static void *send_to_worker(void *context) {
    worker_job *job = context;
    uint8_t frame[UDP_FRAME_HEADERS + SAMPLE_LONGEST_PAYLOAD];
    job->ok = true;
    for (uint32_t i = job->worker; i < job->payloads->count && job->ok; i += job->workers) {
        const uint32_t size = pg_string_pool_length(job->payloads, i),
                       length = udp_frame_headers(frame, i, 53, size);
        memcpy(frame + UDP_FRAME_HEADERS, job->payloads->bytes + job->payloads->starts[i], size);
        const pg_descriptor descriptor = {0, length, length, PG_LINK_ETHERNET, 0};
        const int64_t stamp = i / 3;
        job->ok = job->consumer.consume(job->consumer.context, job->worker,
                                        &(pg_batch){frame, &descriptor, &stamp, NULL, 1}, &job->error);
    }
    job->ok = job->ok && job->consumer.flush(job->consumer.context, job->worker, &job->error);
    return NULL;
}

static pg_search *search_workers(const pg_search_desc *desc, const pg_string_pool *payloads,
                                 uint32_t workers) {
    pg_error error;
    pg_search *search = pg_search_create(desc, &error);
    assert_ok(search, error);
    worker_job jobs[4];
    pthread_t threads[4];
    for (uint32_t worker = 0; worker < workers; worker++) {
        jobs[worker] = (worker_job){payloads, pg_search_consumer(search), worker, .workers = workers};
        assert_int_equal(pthread_create(&threads[worker], NULL, send_to_worker, &jobs[worker]), 0);
    }
    for (uint32_t worker = 0; worker < workers; worker++)
        pthread_join(threads[worker], NULL);
    for (uint32_t worker = 0; worker < workers; worker++)
        assert_ok(jobs[worker].ok, jobs[worker].error);
    assert_int_equal(pg_search_describe(search).cuda, desc->backend.cuda);
    assert_int_equal(pg_search_describe(search).indexed, desc->engine == PG_ENGINE_INDEX);
    assert_int_equal(pg_search_describe(search).payload_bytes, pg_string_pool_size(payloads));
    return search;
}

static void check_position(const sample *made, uint32_t pattern, const pg_position *position) {
    const uint32_t payload = position->port[PG_SIDE_SRC],
                   length = pg_string_pool_length(&made->typed, pattern);
    assert_int_equal(position->distance, made->expected[payload * made->typed.count + pattern]);
    assert_true(position->offset + position->length <= pg_string_pool_length(&made->payloads, payload));
    assert_memory_equal(position->bytes,
                        made->payloads.bytes + made->payloads.starts[payload] + position->offset,
                        position->length);
    assert_int_equal(position->distance,
                     plain_distance(made->typed.bytes + made->typed.starts[pattern], length, position->bytes,
                                    position->length, made->recipe->ignore_case, true));
    uint32_t edits = position->missing;
    for (uint32_t i = 0; i < position->length; i++)
        edits += position->differs[i];
    assert_int_equal(edits, position->distance);
}

static void check_pattern(const sample *made, uint32_t pattern, pg_search *search, pg_search *twin) {
    static pg_match_port ports[1024];
    static pg_position positions[PG_MOST_POSITIONS], twins[PG_MOST_POSITIONS];
    const uint32_t port_count = pg_search_ports(search, pattern, ports, PG_COUNT(ports));
    const uint32_t kept = pg_search_positions(search, pattern, positions, PG_MOST_POSITIONS);
    assert_int_equal(pg_search_positions(twin, pattern, twins, PG_MOST_POSITIONS), kept);
    uint32_t packets = 0, best = PG_ABSENT;
    for (uint32_t payload = 0; payload < made->payloads.count; payload++) {
        const uint32_t distance = made->expected[payload * made->typed.count + pattern];
        if (distance > made->errors)
            continue;
        assert_int_equal(ports[packets + (port_count > 2)].key,
                         pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, payload));
        if (packets < kept) {
            assert_int_equal(positions[packets].stamp, payload / 3);
            assert_int_equal(positions[packets].port[PG_SIDE_SRC], twins[packets].port[PG_SIDE_SRC]);
            assert_int_equal(positions[packets].offset, twins[packets].offset);
            check_position(made, pattern, &positions[packets]);
        }
        best = PG_MIN(best, distance);
        packets++;
    }
    assert_int_equal(kept, PG_MIN(packets, PG_MOST_POSITIONS));
    assert_int_equal(port_count, packets + (packets > 0));
    for (pg_search *const *each = (pg_search *[]){search, twin, NULL}; *each; each++) {
        assert_int_equal(pg_search_match(*each, pattern).packets, packets);
        assert_int_equal(pg_search_match(*each, pattern).best_distance, best);
    }
}

static void check_searches(sample *made, const pg_backend_config *backend) {
    /* Workers are slow to start under compute-sanitizer, so CUDA takes one number of errors for each recipe.
     */
    if (backend->cuda && made->errors != made->number % (PG_MOST_ERRORS + 1))
        return;
    pg_search *search = search_workers(&(pg_search_desc){made->patterns, *backend, .engine = PG_ENGINE_SCAN},
                                       &made->payloads, 1);
    const pg_engine engine = made->errors % 2 ? PG_ENGINE_INDEX : PG_ENGINE_AUTO;
    pg_search *twin =
        search_workers(&(pg_search_desc){made->patterns, *backend, .engine = engine}, &made->payloads, 3);
    for (uint32_t pattern = 0; pattern < made->typed.count; pattern++)
        check_pattern(made, pattern, search, twin);
    pg_search_destroy(search);
    pg_search_destroy(twin);
}

void searches_agree_on_any_number_of_workers(void **backend) {
    for_each_sample(check_searches, *backend);
}

/* One plain pattern comes first, so that a name's two queries straddle the end of a device's run. Some names
 * are so common in one form that the index leaves that form to the scan. */
void a_name_counts_once_in_either_form(void **backend) {
    enum { NAMES = 2100, COMMON = 600, LENGTH = 12 };
    if (((pg_backend_config *)*backend)->cuda)
        require_gpu();
    pg_string_pool typed = pg_string_pool_create(NAMES + 1, (size_t)(NAMES + 1) * LENGTH),
                   payloads = pg_string_pool_create(3 * NAMES + COMMON, (size_t)(3 * NAMES + COMMON) * 32);
    pg_string_pool_add(&typed, (const uint8_t *)"plain", 5);
    for (uint32_t i = 0; i < NAMES; i++) {
        const pg_label text = pg_format("n%04u.ab.org", i), dns = pg_format("n%04u\2ab\3org", i);
        pg_string_pool_add(&typed, (const uint8_t *)text.text, LENGTH);
        pg_string_pool_add(&payloads, (const uint8_t *)dns.text, LENGTH);
        pg_string_pool_add(&payloads, (const uint8_t *)text.text, LENGTH);
        pg_string_pool_add(&payloads, (const uint8_t *)pg_format("%s%s", dns.text, text.text).text,
                           2 * LENGTH);
    }
    for (uint32_t i = 0; i < COMMON; i++)
        pg_string_pool_add(&payloads, (const uint8_t *)"n0000.ab.orgn0001\2ab\3org", 2 * LENGTH);
    pg_patterns *patterns = type_patterns(&typed, 0, false);
    for (pg_engine engine = PG_ENGINE_SCAN; engine <= PG_ENGINE_INDEX; engine++) {
        pg_search *search = search_workers(
            &(pg_search_desc){patterns, *(pg_backend_config *)*backend, .engine = engine}, &payloads, 1);
        for (uint32_t i = 0; i < NAMES; i++) {
            pg_position positions[3];
            assert_int_equal(pg_search_match(search, 1 + i).packets, i < 2 ? 3 + COMMON : 3);
            assert_int_equal(pg_search_positions(search, 1 + i, positions, 3), 3);
            for (const pg_position *at = positions; at < positions + 3; at++) {
                const uint32_t kind = at->port[PG_SIDE_SRC] - 3 * i;
                assert_int_equal(at->bytes[5], kind == 0 ? 2 : '.');
                assert_int_equal(at->offset, kind == 2 ? LENGTH : 0);
                assert_false(at->differs[5]);
            }
        }
        pg_search_destroy(search);
    }
    pg_patterns_destroy(patterns);
    pg_string_pool_destroy(&typed);
    pg_string_pool_destroy(&payloads);
}

static bool expect_next_port(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    uint32_t *next = context;
    for (uint32_t i = 0; i < batch->count; i++, *next += *next % 5 == 3 ? 2 : 1) {
        const uint8_t *frame = batch->bytes + batch->descriptors[i].offset;
        if (worker != 0 || batch->times || batch->stamps[i] != *next / 3 ||
            (uint32_t)(frame[34] << 8 | frame[35]) != *next)
            return pg_fail(error, "packet %u did not come next", *next);
    }
    return true;
}

/* Four payloads in five hold every pattern: more hits than a device returns at once, in several blocks. */
void very_many_hits_are_all_counted(void **backend) {
    enum { PATTERNS = 40, PAYLOADS = 20000, LENGTH = 12 };
    const uint8_t *letters = (const uint8_t *)"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (((pg_backend_config *)*backend)->cuda)
        require_gpu();
    pg_string_pool typed = pg_string_pool_create(PATTERNS, (size_t)PATTERNS * LENGTH),
                   payloads = pg_string_pool_create(PAYLOADS, (size_t)PAYLOADS * 52);
    for (uint32_t i = 0; i < PATTERNS; i++)
        pg_string_pool_add(&typed, letters + i, LENGTH);
    for (uint32_t i = 0; i < PAYLOADS; i++)
        pg_string_pool_add(&payloads, letters, i % 5 == 4 ? LENGTH - 2 : 52);
    pg_patterns *patterns = type_patterns(&typed, 1, false);
    for (pg_engine engine = PG_ENGINE_SCAN; engine <= PG_ENGINE_INDEX; engine++) {
        uint32_t next = 0;
        pg_search *search = search_workers(
            &(pg_search_desc){
                patterns, *(pg_backend_config *)*backend, engine, {&next, expect_next_port, NULL}},
            &payloads, 1);
        assert_int_equal(next, PAYLOADS);
        assert_int_equal(pg_search_describe(search).packets, PAYLOADS / 5 * 4);
        for (uint32_t i = 0; i < PATTERNS; i++)
            assert_int_equal(pg_search_match(search, i).packets, PAYLOADS / 5 * 4);
        pg_search_destroy(search);
    }
    pg_patterns_destroy(patterns);
    pg_string_pool_destroy(&typed);
    pg_string_pool_destroy(&payloads);
}

/* TCP with an IPv4 length of 0, as segmentation offload leaves it, between packets of the usual size. */
void payloads_larger_than_a_block_are_searched(void **backend) {
    enum { LARGE = 5 << 20, SMALL = 9000 };
    if (((pg_backend_config *)*backend)->cuda)
        require_gpu();
    uint8_t *frame = pg_alloc(LARGE, 1);
    memcpy(frame + 12, (uint8_t[]){8, 0, 0x45, [11] = 6, [34] = 0x50}, 35);
    memcpy(frame + SMALL - 6, "needle", 6); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(frame + LARGE - 6, "thread", 6); // NOLINT(bugprone-not-null-terminated-result)
    const pg_descriptor small = {0, SMALL, SMALL, PG_LINK_ETHERNET, 0},
                        descriptors[] = {small, {0, LARGE, LARGE, PG_LINK_ETHERNET, 0}, small};
    pg_error error;
    pg_patterns *patterns = pg_patterns_create(
        &(pg_patterns_desc){(const char *[]){"needle", "thread"}, .text_count = 2}, &error);
    for (pg_engine engine = PG_ENGINE_SCAN; engine <= PG_ENGINE_INDEX; engine++) {
        pg_search *search = pg_search_create(
            &(pg_search_desc){patterns, *(pg_backend_config *)*backend, .engine = engine}, &error);
        const pg_batch_consumer consumer = pg_search_consumer(search);
        assert_ok(consumer.consume(search, 7, &(pg_batch){frame, descriptors, (int64_t[]){1, 2, 3}, NULL, 3},
                                   &error) &&
                      consumer.flush(search, 7, &error),
                  error);
        pg_position position;
        assert_int_equal(pg_search_match(search, 0).packets, 3);
        assert_int_equal(pg_search_positions(search, 1, &position, 1), 1);
        assert_int_equal(position.offset, LARGE - 6 - 54);
        pg_search_destroy(search);
    }
    pg_patterns_destroy(patterns);
    free(frame);
}
