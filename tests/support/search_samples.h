/* Seeded patterns and payloads, with the distance of every pair by plain dynamic programming. TEST_SEED draws
 * others. */
#pragma once

#include "src/search/patterns.h"

enum { SAMPLE_LONGEST_PAYLOAD = 2048 };

typedef struct recipe {
    const char *name;
    const char *alphabet; /* NULL is every byte */
    uint32_t patterns, shortest, longest;
    uint32_t payloads, longest_payload;
    bool ignore_case;
    uint32_t run; /* a byte repeats the one before, except one time in so many */
} recipe;

typedef struct sample {
    const recipe *recipe;
    uint32_t number; /* of the recipe */
    uint32_t errors;
    uint64_t seed;
    pg_string_pool typed,
        payloads; /* the patterns as they were drawn, before case is folded or twins are merged */
    pg_patterns *patterns;
    uint8_t *expected; /* [payload][pattern]: the distance, or errors + 1 */
    uint8_t *found;    /* [payload][query]: errors + 1 throughout when a check begins */
} sample;

/* Every recipe with every number of errors. Skips the test where the back end is CUDA and there is no GPU. */
void for_each_sample(void (*check)(sample *made, const pg_backend_config *backend),
                     const pg_backend_config *backend);

/* Parses the strings, escaped as a user would type them. The caller destroys the result. */
pg_patterns *type_patterns(const pg_string_pool *typed, uint32_t errors, bool ignore_case);
