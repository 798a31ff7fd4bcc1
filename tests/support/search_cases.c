#include "search_cases.h"

#include <pthread.h>

#include "check.h"
#include "src/match/index.h"
#include "src/match/patterns.h"

typedef struct recipe {
    const char *name;
    const char *alphabet; /* NULL is every byte */
    uint32_t patterns, shortest, longest;
    uint32_t payloads, longest_payload;
    bool ignore_case;
    uint32_t run; /* a byte repeats the one before, except one time in so many */
} recipe;

/* clang-format off */
static const recipe recipes[] = {
    {"one byte",           NULL,          3,   1,   1, 200,  200, false,   1},
    {"just over K",        "abcdefgh",    6,   2,   6, 900,   30, false,   1},
    {"32 bytes",           NULL,          5,  32,  32,  90,  300, false,   1},
    {"33 bytes",           NULL,          5,  33,  33,  90,  300, false,   1},
    {"64 bytes",           "ab",          3,  64,  64,  60,  500, false,   1},
    {"65 bytes",           NULL,          3,  65,  65,  60,  500, true,    1},
    {"256 bytes",          NULL,          2, 256, 256,  24, 1200, false,   1},
    {"every length",       "acgt",        9,   4, 256,  30,  700, false,   1},
    {"sixteen",            "acgt",       16,  16,  32, 150,  300, false,   1},
    {"case",               "@AZ[`az{\xc1\xe1", 20, 8, 24, 150, 200, true,  1},
    {"runs",               "\x01x",      16,  16,  32,  60,  600, false,  60},
    {"runs, filtered",     "ab",         40,  20,  70,  24,  900, false,  90},
    {"one run",            "z",           4,   4, 256,  40,  500, false,   1},
    {"many, binary",       NULL,        300,  16,  32, 100,  200, true,    1},
    {"many, crowded",      "ab",        300,  12,  20, 120,  160, false,   1},
    {"many, short",        NULL,        300,   4,   9, 200,  100, false,   1},
    {"many, long",         "acgt",       34, 250, 256,  20,  900, false,   1},
};
/* clang-format on */

typedef struct sample {
    const recipe *recipe;
    uint32_t errors;
    uint64_t seed;
    pg_pool typed, payloads; /* the patterns as they were drawn, before case is folded or twins are merged */
    pg_patterns *patterns;
    uint8_t *expected; /* [payload][pattern]: the distance, or errors + 1 */
    uint8_t *found;    /* [payload][query] */
} sample;

static uint32_t draw(sample *made, uint32_t below) {
    return (uint32_t)((pg_random(&made->seed) >> 32) * below >> 32);
}

static void draw_bytes(sample *made, uint8_t *bytes, uint32_t length) {
    const char *alphabet = made->recipe->alphabet;
    for (uint32_t i = 0; i < length; i++) {
        const uint8_t fresh =
            alphabet ? (uint8_t)alphabet[draw(made, strlen(alphabet))] : (uint8_t)draw(made, 256);
        /* 1 stands for NUL, which an alphabet cannot hold. */
        bytes[i] = i > 0 && draw(made, made->recipe->run) ? bytes[i - 1] : alphabet && fresh == 1 ? 0 : fresh;
    }
}

/* A pattern with up to one edit more than is allowed, and perhaps another case. */
static uint32_t draw_variant(sample *made, uint8_t *bytes) {
    const uint32_t pattern = draw(made, made->typed.count);
    uint32_t length = pg_pool_length(&made->typed, pattern);
    memcpy(bytes, made->typed.bytes + made->typed.starts[pattern], length);
    for (uint32_t edits = draw(made, made->errors + 2); edits > 0 && length > 1; edits--) {
        const uint32_t at = draw(made, 4) ? draw(made, length) : draw(made, 2) * (length - 1),
                       kind = draw(made, 3);
        if (kind == 0)
            memmove(bytes + at, bytes + at + 1, --length - at);
        if (kind == 1)
            memmove(bytes + at + 1, bytes + at, length++ - at);
        if (kind != 0)
            draw_bytes(made, bytes + at, 1);
    }
    for (uint32_t flips = draw(made, 3) == 0 ? 2 : 0; flips > 0; flips--)
        bytes[draw(made, length)] ^= 0x20;
    return length;
}

/* Variants go at the start, at the end, inside, alone, and across two payloads. */
static void draw_payloads(sample *made) {
    uint8_t bytes[2048], variant[PG_LONGEST_STRETCH + 2];
    while (made->payloads.count < made->recipe->payloads) {
        const uint32_t length = draw_variant(made, variant), place = draw(made, 6);
        const uint32_t size = place == 3 ? length : length + draw(made, made->recipe->longest_payload);
        const uint32_t at = place == 0 ? 0 : place == 1 ? size - length : draw(made, size - length + 1);
        const uint32_t cut = place == 4 ? at + length / 2 : 0;
        draw_bytes(made, bytes, size);
        if (place != 5)
            memcpy(bytes + at, variant, length);
        if (cut > 0)
            pg_pool_add(&made->payloads, bytes, cut);
        pg_pool_add(&made->payloads, bytes + cut, size - cut);
    }
}

static pg_patterns *type_patterns(const pg_pool *typed, uint32_t errors, bool ignore_case) {
    char **texts = pg_alloc(typed->count, sizeof *texts);
    for (uint32_t i = 0; i < typed->count; i++) {
        texts[i] = pg_alloc(4 * pg_pool_length(typed, i) + 1, 1);
        pg_match_escape(texts[i], typed->bytes + typed->starts[i], pg_pool_length(typed, i));
    }
    pg_error error;
    pg_patterns *patterns =
        pg_patterns_create(&(pg_patterns_desc){(const char *const *)texts, typed->count, .errors = errors,
                                               .ignore_case = ignore_case},
                           &error);
    assert_ok(patterns, error);
    for (uint32_t i = 0; i < typed->count; i++)
        free(texts[i]);
    free(texts);
    return patterns;
}

static sample make_sample(const recipe *from, uint32_t errors) {
    const char *seed = getenv("TEST_SEED");
    sample made = {from, errors,
                   (seed ? strtoull(seed, NULL, 10) << 16 : 0) + (uint64_t)(from - recipes) * 4 + errors,
                   .typed = pg_pool_create(from->patterns, (size_t)from->patterns * PG_LONGEST_PATTERN),
                   .payloads = pg_pool_create(from->payloads + 1, (size_t)from->payloads * 2048)};
    while (made.typed.count < from->patterns) {
        uint8_t bytes[PG_LONGEST_PATTERN];
        const uint32_t shortest = PG_MAX(from->shortest, errors + 1),
                       length = shortest + draw(&made, from->longest - shortest + 1);
        draw_bytes(&made, bytes, length);
        pg_pool_add(&made.typed, bytes, length);
    }
    draw_payloads(&made);
    made.patterns = type_patterns(&made.typed, errors, from->ignore_case);
    made.expected = pg_alloc(made.payloads.count, from->patterns);
    made.found = pg_alloc(made.payloads.count, from->patterns);
    uint32_t matches = 0;
    for (uint32_t cell = 0; cell < made.payloads.count * from->patterns; cell++) {
        const uint32_t payload = cell / from->patterns, pattern = cell % from->patterns;
        const uint32_t distance = plain_distance(
            made.typed.bytes + made.typed.starts[pattern], pg_pool_length(&made.typed, pattern),
            made.payloads.bytes + made.payloads.starts[payload], pg_pool_length(&made.payloads, payload),
            from->ignore_case, false);
        made.expected[cell] = (uint8_t)PG_MIN(distance, errors + 1);
        matches += distance <= errors;
    }
    assert_true(matches > 0);
    return made;
}

/* The samples are kept, since the plain distances take most of the time. */
static void for_each_sample(void (*check)(sample *made, const pg_backend *backend),
                            const pg_backend *backend) {
    static sample samples[PG_COUNT(recipes)][PG_MOST_ERRORS + 1];
    if (backend->cuda)
        require_gpu();
    for (size_t i = 0; i < PG_COUNT(recipes); i++)
        for (uint32_t errors = 0; errors <= PG_MOST_ERRORS && errors < recipes[i].longest; errors++) {
            sample *made = &samples[i][errors];
            if (!made->recipe)
                *made = make_sample(&recipes[i], errors);
            memset(made->found, (int)errors + 1, (size_t)made->payloads.count * made->typed.count);
            check(made, backend);
        }
}

/* A pair that comes twice is marked with a distance that none has. */
static void take_hits(void *context, pg_hit *hits,
                      uint32_t count) { // NOLINT(readability-non-const-parameter)
    sample *made = context;
    for (uint32_t i = 0; i < count; i++) {
        uint8_t *cell = &made->found[pg_hit_payload(hits[i]) * made->typed.count + pg_hit_pattern(hits[i])];
        *cell = *cell == made->errors + 1 ? pg_hit_distance(hits[i]) : 99;
    }
}

static void compare_hits(const sample *made) {
    const uint32_t count = made->typed.count;
    for (uint32_t payload = 0; payload < made->payloads.count; payload++)
        for (uint32_t pattern = 0; pattern < count; pattern++) {
            const uint32_t found = made->found[payload * count + made->patterns->query_of[pattern]];
            if (found != made->expected[payload * count + pattern])
                fail_msg("%s, %u errors: payload %u and pattern %u are at %u, not %u", made->recipe->name,
                         made->errors, payload, pattern, made->expected[payload * count + pattern], found);
        }
}

static void check_scan(sample *made, const pg_backend *backend) {
    pg_plan plan = pg_plan_create(&made->patterns->queries);
    const pg_hit_sink sink = {made, take_hits};
    if (backend->cuda) {
        pg_error error;
        uint32_t done;
        pg_device_plan *tables = pg_device_plan_create(0, &plan, &error);
        pg_device *device =
            tables ? pg_device_create(0, 512, &error) : NULL; /* so little that runs overflow */
        assert_ok(device && pg_device_load(device, &made->payloads, &error) &&
                      pg_device_scan(device, tables, &made->payloads, 0, made->payloads.count, &error) &&
                      pg_device_finish_scan(device, tables, &made->payloads, sink, &done, &error),
                  error);
        pg_device_destroy(device);
        pg_device_plan_destroy(tables);
    } else {
        pg_scan_cpu(&plan, &made->payloads, 0, made->payloads.count, sink);
    }
    pg_plan_destroy(&plan);
    compare_hits(made);
}

static uint32_t scanned, asked;

static void check_index(sample *made, const pg_fm_index_desc *desc) {
    pg_error error;
    pg_fm_index *index = pg_fm_index_create(desc);
    assert_ok(
        pg_fm_index_build(index, &made->payloads, NULL, &error) &&
            pg_fm_index_search(index, &made->patterns->queries, (pg_hit_sink){made, take_hits}, NULL, &error),
        error);
    scanned += pg_fm_index_scanned(index);
    asked += made->patterns->queries.pool.count;
    pg_fm_index_destroy(index);
    compare_hits(made);
}

static void check_one_shard(sample *made, const pg_backend *backend) {
    check_index(made, &(pg_fm_index_desc){*backend, .most_rows = 30000});
}

static void check_small_shards(sample *made, const pg_backend *backend) {
    check_index(made, &(pg_fm_index_desc){*backend, .threads = 3, .shard = 4000, .most_rows = 20});
}

void scan_agrees_with_plain_distance(void **backend) {
    for_each_sample(check_scan, *backend);
}

void index_agrees_with_plain_distance(void **backend) {
    scanned = asked = 0;
    for_each_sample(check_one_shard, *backend);
    assert_true(scanned < asked / 10);
}

void index_agrees_where_queries_go_to_the_scan(void **backend) {
    scanned = asked = 0;
    for_each_sample(check_small_shards, *backend);
    assert_in_range(scanned, asked / 10, asked - asked / 10);
}

/* Payload i comes from port i, and three in a row share a stamp. */
typedef struct lane_job {
    const pg_pool *payloads;
    pg_tap tap;
    uint32_t lane, lanes;
    bool ok;
    pg_error error;
} lane_job;

static void *feed_lane(void *context) {
    lane_job *job = context;
    uint8_t frame[UDP_FRAME_HEADERS + 2048 + 8];
    job->ok = true;
    for (uint32_t i = job->lane; i < job->payloads->count && job->ok; i += job->lanes) {
        const uint32_t size = pg_pool_length(job->payloads, i),
                       length = udp_frame_headers(frame, i, 53, size);
        memcpy(frame + UDP_FRAME_HEADERS, job->payloads->bytes + job->payloads->starts[i], size);
        const pg_slot slot = {0, length, length, PG_LINK_ETHERNET, 0};
        const int64_t stamp = i / 3;
        job->ok = job->tap.see(job->tap.context, job->lane, &(pg_batch){frame, &slot, &stamp, NULL, 1},
                               &job->error);
    }
    job->ok = job->ok && job->tap.flush(job->tap.context, job->lane, &job->error);
    return NULL;
}

static pg_search *search_lanes(const pg_search_desc *desc, const pg_pool *payloads, uint32_t lanes) {
    pg_error error;
    pg_search *search = pg_search_create(desc, &error);
    assert_ok(search, error);
    lane_job jobs[4];
    pthread_t threads[4];
    for (uint32_t lane = 0; lane < lanes; lane++) {
        jobs[lane] = (lane_job){payloads, pg_search_tap(search), lane, .lanes = lanes};
        assert_int_equal(pthread_create(&threads[lane], NULL, feed_lane, &jobs[lane]), 0);
    }
    for (uint32_t lane = 0; lane < lanes; lane++)
        pthread_join(threads[lane], NULL);
    for (uint32_t lane = 0; lane < lanes; lane++)
        assert_ok(jobs[lane].ok, jobs[lane].error);
    assert_int_equal(pg_search_describe(search).cuda, desc->backend.cuda);
    assert_int_equal(pg_search_describe(search).indexed, desc->engine == PG_ENGINE_INDEX);
    assert_int_equal(pg_search_describe(search).payload_bytes, pg_pool_size(payloads));
    return search;
}

static void check_position(const sample *made, uint32_t pattern, const pg_position *position) {
    const uint32_t payload = position->port[PG_SIDE_SRC], length = pg_pool_length(&made->typed, pattern);
    assert_int_equal(position->distance, made->expected[payload * made->typed.count + pattern]);
    assert_true(position->offset + position->length <= pg_pool_length(&made->payloads, payload));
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

static void check_searches(sample *made, const pg_backend *backend) {
    /* Lanes are slow to start under compute-sanitizer, so CUDA takes one number of errors for each recipe. */
    if (backend->cuda && made->errors != (uint32_t)(made->recipe - recipes) % (PG_MOST_ERRORS + 1))
        return;
    pg_search *search = search_lanes(&(pg_search_desc){made->patterns, *backend, .engine = PG_ENGINE_SCAN},
                                     &made->payloads, 1);
    const pg_engine engine = made->errors % 2 ? PG_ENGINE_INDEX : PG_ENGINE_AUTO;
    pg_search *twin =
        search_lanes(&(pg_search_desc){made->patterns, *backend, .engine = engine}, &made->payloads, 3);
    for (uint32_t pattern = 0; pattern < made->typed.count; pattern++)
        check_pattern(made, pattern, search, twin);
    pg_search_destroy(search);
    pg_search_destroy(twin);
}

void searches_agree_on_any_number_of_lanes(void **backend) {
    for_each_sample(check_searches, *backend);
}

static bool expect_next_port(void *context, uint32_t lane, const pg_batch *batch, pg_error *error) {
    uint32_t *next = context;
    for (uint32_t i = 0; i < batch->count; i++, *next += *next % 5 == 3 ? 2 : 1) {
        const uint8_t *frame = batch->bytes + batch->slots[i].offset;
        if (lane != 0 || batch->times || batch->stamps[i] != *next / 3 ||
            (uint32_t)(frame[34] << 8 | frame[35]) != *next)
            return pg_fail(error, "packet %u did not come next", *next);
    }
    return true;
}

/* Four payloads in five hold every pattern: more hits than a device returns at once, in several parcels. */
void very_many_hits_are_all_counted(void **backend) {
    enum { PATTERNS = 40, PAYLOADS = 20000, LENGTH = 12 };
    const uint8_t *letters = (const uint8_t *)"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (((pg_backend *)*backend)->cuda)
        require_gpu();
    pg_pool typed = pg_pool_create(PATTERNS, (size_t)PATTERNS * LENGTH),
            payloads = pg_pool_create(PAYLOADS, (size_t)PAYLOADS * 52);
    for (uint32_t i = 0; i < PATTERNS; i++)
        pg_pool_add(&typed, letters + i, LENGTH);
    for (uint32_t i = 0; i < PAYLOADS; i++)
        pg_pool_add(&payloads, letters, i % 5 == 4 ? LENGTH - 2 : 52);
    pg_patterns *patterns = type_patterns(&typed, 1, false);
    for (pg_engine engine = PG_ENGINE_SCAN; engine <= PG_ENGINE_INDEX; engine++) {
        uint32_t next = 0;
        pg_search *search = search_lanes(
            &(pg_search_desc){patterns, *(pg_backend *)*backend, engine, {&next, expect_next_port, NULL}},
            &payloads, 1);
        assert_int_equal(next, PAYLOADS);
        assert_int_equal(pg_search_describe(search).packets, PAYLOADS / 5 * 4);
        for (uint32_t i = 0; i < PATTERNS; i++)
            assert_int_equal(pg_search_match(search, i).packets, PAYLOADS / 5 * 4);
        pg_search_destroy(search);
    }
    pg_patterns_destroy(patterns);
    pg_pool_destroy(&typed);
    pg_pool_destroy(&payloads);
}

/* TCP with an IPv4 length of 0, as segmentation offload leaves it, between packets of the usual size. */
void payloads_larger_than_a_parcel_are_searched(void **backend) {
    enum { LARGE = 5 << 20, SMALL = 9000 };
    if (((pg_backend *)*backend)->cuda)
        require_gpu();
    uint8_t *frame = pg_alloc(LARGE, 1);
    memcpy(frame + 12, (uint8_t[]){8, 0, 0x45, [11] = 6, [34] = 0x50}, 35);
    memcpy(frame + SMALL - 6, "needle", 6); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(frame + LARGE - 6, "thread", 6); // NOLINT(bugprone-not-null-terminated-result)
    const pg_slot small = {0, SMALL, SMALL, PG_LINK_ETHERNET, 0},
                  slots[] = {small, {0, LARGE, LARGE, PG_LINK_ETHERNET, 0}, small};
    pg_error error;
    pg_patterns *patterns = pg_patterns_create(
        &(pg_patterns_desc){(const char *[]){"needle", "thread"}, .text_count = 2}, &error);
    for (pg_engine engine = PG_ENGINE_SCAN; engine <= PG_ENGINE_INDEX; engine++) {
        pg_search *search =
            pg_search_create(&(pg_search_desc){patterns, *(pg_backend *)*backend, .engine = engine}, &error);
        const pg_tap tap = pg_search_tap(search);
        assert_ok(tap.see(search, 7, &(pg_batch){frame, slots, (int64_t[]){1, 2, 3}, NULL, 3}, &error) &&
                      tap.flush(search, 7, &error),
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
