#include "search_samples.h"

#include "check.h"
#include "search_cases.h"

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
    uint32_t length = pg_string_pool_length(&made->typed, pattern);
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
    uint8_t bytes[SAMPLE_LONGEST_PAYLOAD], variant[PG_LONGEST_MATCH + 2];
    while (made->payloads.count < made->recipe->payloads) {
        const uint32_t length = draw_variant(made, variant), place = draw(made, 6);
        const uint32_t size = place == 3 ? length : length + draw(made, made->recipe->longest_payload);
        const uint32_t at = place == 0 ? 0 : place == 1 ? size - length : draw(made, size - length + 1);
        const uint32_t cut = place == 4 ? at + length / 2 : 0;
        draw_bytes(made, bytes, size);
        if (place != 5)
            memcpy(bytes + at, variant, length);
        if (cut > 0)
            pg_string_pool_add(&made->payloads, bytes, cut);
        pg_string_pool_add(&made->payloads, bytes + cut, size - cut);
    }
}

pg_patterns *type_patterns(const pg_string_pool *typed, uint32_t errors, bool ignore_case) {
    char **texts = pg_alloc(typed->count, sizeof *texts);
    for (uint32_t i = 0; i < typed->count; i++) {
        texts[i] = pg_alloc(4 * pg_string_pool_length(typed, i) + 1, 1);
        pg_match_escape(texts[i], typed->bytes + typed->starts[i], pg_string_pool_length(typed, i));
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
    const uint32_t number = (uint32_t)(from - recipes);
    sample made = {
        from,
        number,
        errors,
        (seed ? strtoull(seed, NULL, 10) << 16 : 0) + (uint64_t)number * 4 + errors,
        .typed = pg_string_pool_create(from->patterns, (size_t)from->patterns * PG_LONGEST_PATTERN),
        .payloads =
            pg_string_pool_create(from->payloads + 1, (size_t)from->payloads * SAMPLE_LONGEST_PAYLOAD)};
    while (made.typed.count < from->patterns) {
        uint8_t bytes[PG_LONGEST_PATTERN];
        const uint32_t shortest = PG_MAX(from->shortest, errors + 1),
                       length = shortest + draw(&made, from->longest - shortest + 1);
        draw_bytes(&made, bytes, length);
        pg_string_pool_add(&made.typed, bytes, length);
    }
    draw_payloads(&made);
    made.patterns = type_patterns(&made.typed, errors, from->ignore_case);
    made.expected = pg_alloc(made.payloads.count, from->patterns);
    made.found = pg_alloc(made.payloads.count, from->patterns);
    uint32_t matches = 0;
    for (uint32_t cell = 0; cell < made.payloads.count * from->patterns; cell++) {
        const uint32_t payload = cell / from->patterns, pattern = cell % from->patterns;
        const uint32_t distance = plain_distance(
            made.typed.bytes + made.typed.starts[pattern], pg_string_pool_length(&made.typed, pattern),
            made.payloads.bytes + made.payloads.starts[payload],
            pg_string_pool_length(&made.payloads, payload), from->ignore_case, false);
        made.expected[cell] = (uint8_t)PG_MIN(distance, errors + 1);
        matches += distance <= errors;
    }
    assert_true(matches > 0);
    return made;
}

/* The samples are kept, since the plain distances take most of the time. */
void for_each_sample(void (*check)(sample *made, const pg_backend_config *backend),
                     const pg_backend_config *backend) {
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
