/* The scan engine on the CPU. The filter goes first; where a payload keeps it so busy that working out every
 * distance would be quicker, that is done instead. */
#include <stdlib.h>

#include "prefilter.h"

enum {
    HITS_AT_ONCE = 8192,
    LANES = 8,
    VECTORS = PG_COLUMN_GROUP / LANES,
    PLACE_BITS = 10,
    MEASURE_COST = 6, /* of measuring at a seed, in seeds tried */
    RESPITE = 3 /* payloads that skip the filter of a few patterns after it gave up: like follows like */
};

typedef uint32_t lanes __attribute__((vector_size(LANES * sizeof(uint32_t))));

typedef struct scan {
    const pg_prefilter *prefilter;
    const pg_string_pool *payloads;
    uint32_t payload;
    pg_hit *hits; /* with room for one more payload's, past HITS_AT_ONCE */
    uint32_t count;
    uint32_t *hit_of; /* by pattern: where its hit in this payload is, if it has one */
    int64_t patience; /* seeds that the filter may still try in this payload */
    uint32_t respite;
    pg_trie_scan *trie_scan;          /* NULL until it is needed */
    uint8_t *condensed;               /* room for any payload; NULL until it is needed */
    uint32_t places[1 << PLACE_BITS]; /* by the hash of eight bytes: where in the pool they last stood */
} scan;

typedef struct stretch {
    const uint8_t *bytes;
    uint32_t length;
} stretch;

static void record(void *context, uint32_t pattern, uint32_t distance) {
    scan *job = context;
    const pg_hit hit = pg_hit_make(job->payload, pattern, distance);
    const uint32_t at = job->hit_of[pattern];
    if (at < job->count && pg_hit_pair(job->hits[at]) == pg_hit_pair(hit)) {
        job->hits[at] = PG_MIN(job->hits[at], hit);
    } else {
        job->hit_of[pattern] = job->count;
        job->hits[job->count++] = hit;
    }
}

/* The payload with whole cycles cut out of its runs and repeats. Each keeps a cycle and the length of the
 * longest match, so the substrings that could match are the same as before. */
static stretch condense(scan *job) {
    const uint8_t *bytes = job->payloads->bytes;
    const uint32_t start = job->payloads->starts[job->payload], end = job->payloads->starts[job->payload + 1];
    const uint32_t reach = job->prefilter->longest + job->prefilter->queries.errors;
    /* It looks harder where more is at stake. */
    const uint32_t step = job->prefilter->few ? PG_MOST_COLUMN_WORDS / job->prefilter->columns.words : 1;
    uint32_t copied = start, length = 0;
    if (!job->condensed)
        job->condensed = pg_realloc(NULL, PG_LONGEST_RECORD, 1);
    for (uint32_t at = start; at + reach < end;) {
        uint32_t *place = &job->places[pg_seed_hash(pg_load8(bytes + at, false), 8, PLACE_BITS)];
        const uint32_t earlier = *place, cycle = at - earlier;
        const int32_t rest = (int32_t)(end - at);
        const pg_outlook outlook = {bytes + earlier, bytes + at, rest, rest, false, false};
        const uint32_t repeated = earlier >= start && earlier < at ? (uint32_t)pg_slide(&outlook, 0, 0) : 0;
        *place = at;
        if (cycle > 0 && repeated >= reach + cycle) {
            memcpy(job->condensed + length, bytes + copied, at - copied);
            length += at - copied;
            copied = at + (repeated - reach) / cycle * cycle;
        }
        at += PG_MAX(repeated, step);
    }
    memcpy(job->condensed + length, bytes + copied, end - copied);
    return (stretch){job->condensed, length + end - copied};
}

PG_SHARED void measure_group(scan *job, stretch text, uint32_t group, uint32_t words) {
    const pg_prefilter *prefilter = job->prefilter;
    const uint32_t count = PG_MIN(prefilter->queries.pool.count - group, (uint32_t)PG_COLUMN_GROUP);
    const size_t stride = prefilter->columns.stride;
    uint32_t start[PG_MOST_COLUMN_WORDS + 1][PG_COLUMN_GROUP] = {{0}}, least[PG_COLUMN_GROUP];
    uint32_t deepest = 0; /* no later row is within the errors yet, so their words can wait */
    for (uint32_t i = 0; i < count; i++) {
        start[words][i] = pg_string_pool_length(&prefilter->queries.pool, group + i);
        deepest = PG_MAX(deepest, words * 32 - start[words][i] + prefilter->queries.errors);
        for (uint32_t word = 0; word < words; word++)
            start[word][i] = pg_pattern_rows(words, word, start[words][i]);
    }
    lanes plus[PG_MOST_COLUMN_WORDS][VECTORS], minus[PG_MOST_COLUMN_WORDS][VECTORS], score[VECTORS],
        best[VECTORS];
    memcpy(plus, start, words * sizeof plus[0]);
    memset(minus, 0, words * sizeof minus[0]);
    memcpy(score, start[words], sizeof score);
    memcpy(best, score, sizeof best);

    for (const uint8_t *at = text.bytes; at < text.bytes + text.length; at++, deepest++) {
        const uint32_t *rows = prefilter->columns.equal + *at * words * stride + group;
#pragma GCC unroll 2
        for (uint32_t vector = 0; vector < VECTORS; vector++) {
            lanes equal, rise = {0}, fall = {0};
#pragma GCC unroll 8
            for (uint32_t word = 0; word < words; word++) {
                if (word * 32 > deepest)
                    break;
                memcpy(&equal, rows + word * stride + vector * LANES, sizeof equal);
                PG_MYERS_STEP(lanes, equal, plus[word][vector], minus[word][vector], rise, fall);
            }
            score[vector] += rise - fall;
            best[vector] -= (score[vector] - best[vector]) >> 31; /* a score falls by one at most */
        }
    }
    memcpy(least, best, sizeof least);
    for (uint32_t i = 0; i < count; i++)
        if (least[i] <= prefilter->queries.errors)
            record(job, group + i, least[i]);
}

/* The number of words is passed as a constant, which keeps the columns in registers. */
PG_SHARED void measure_groups(scan *job, stretch text) {
    for (uint32_t group = 0; group < job->prefilter->columns.stride; group += PG_COLUMN_GROUP) {
        if (job->prefilter->columns.words == 1)
            measure_group(job, text, group, 1);
        else if (job->prefilter->columns.words == 2)
            measure_group(job, text, group, 2);
        else if (job->prefilter->columns.words == 4)
            measure_group(job, text, group, 4);
        else
            measure_group(job, text, group, PG_MOST_COLUMN_WORDS);
    }
}

PG_SHARED void try_seeds(scan *job, uint32_t at, uint32_t lengths) {
    const pg_prefilter *prefilter = job->prefilter;
    const uint64_t bytes = pg_load8(job->payloads->bytes + at, prefilter->queries.ignore_case);
    for (; lengths; lengths &= lengths - 1) {
        const uint32_t *bucket =
            prefilter->buckets +
            pg_seed_hash(bytes, (uint32_t)__builtin_ctz(lengths) + 1, prefilter->bucket_bits);
        job->patience--;
        if (bucket[1] - bucket[0] > PG_CROWDED_BUCKET &&
            pg_place_repeats(prefilter, job->payloads, job->payload, at))
            return;
        for (const pg_seed *seed = prefilter->seeds + bucket[0];
             seed < prefilter->seeds + bucket[1] && job->patience >= 0; seed++) {
            job->patience--;
            if (!pg_seed_fits(&prefilter->queries, seed, job->payloads->bytes + at, bytes))
                continue;
            job->patience -= MEASURE_COST;
            const uint32_t distance = pg_distance_through(&prefilter->queries, seed->pattern, seed->offset,
                                                          job->payloads, job->payload, at);
            if (distance <= prefilter->queries.errors)
                record(job, seed->pattern, distance);
        }
    }
}

static void measure_by_trie(scan *job, stretch text) {
    if (!job->trie_scan)
        job->trie_scan = pg_trie_scan_create(&job->prefilter->trie, &job->prefilter->queries,
                                             (pg_distance_consumer){job, record});
    pg_trie_scan_text(job->trie_scan, text.bytes, text.length);
}

/* Allows the filter a fraction of the time that measuring would take at worst. */
PG_SHARED int64_t patience_for(const pg_prefilter *prefilter, size_t length) {
    if (prefilter->few)
        return 32 + (int64_t)length * prefilter->columns.stride * prefilter->columns.words / 256;
    return 32 + (int64_t)((length + 256) * prefilter->trie.nodes * (prefilter->queries.errors + 1) / 8192);
}

/* Returns false where it ran out of patience. */
PG_SHARED bool filter_payload(scan *job) {
    const pg_prefilter prefilter = *job->prefilter;
    const uint8_t *text = job->payloads->bytes;
    const size_t start = job->payloads->starts[job->payload], end = job->payloads->starts[job->payload + 1];
    job->patience = patience_for(&prefilter, end - start);
    for (size_t at = start; at < end && job->patience >= 0; at += 8) {
        uint32_t any = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            any |= prefilter.gate[pg_gate_index(&prefilter, pg_load8(text + at + i, false))];
        for (size_t place = at; any && place < PG_MIN(at + 8, end); place++) {
            const uint32_t lengths = prefilter.gate[pg_gate_index(&prefilter, pg_load8(text + place, false))];
            if (lengths)
                try_seeds(job, (uint32_t)place, lengths);
        }
    }
    return job->patience >= 0;
}

PG_SHARED void scan_payload(scan *job) {
    stretch text = {job->payloads->bytes + job->payloads->starts[job->payload],
                    pg_string_pool_length(job->payloads, job->payload)};
    if (!pg_prefilter_filters_poorly(job->prefilter)) {
        if (job->respite == 0 && filter_payload(job))
            return;
        job->respite = job->respite ? job->respite - 1 : job->prefilter->few ? RESPITE : 0;
        text = condense(job);
    }
    if (job->prefilter->few)
        measure_groups(job, text);
    else
        measure_by_trie(job, text);
}

static void scan_plainly(scan *job) {
    scan_payload(job);
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi,bmi2"))) static void scan_with_avx2(scan *job) {
    scan_payload(job);
}
#endif

void pg_scan_cpu(const pg_prefilter *prefilter, const pg_string_pool *payloads, uint32_t first, uint32_t end,
                 pg_hit_consumer consumer) {
    scan job = {.prefilter = prefilter,
                .payloads = payloads,
                .hits = pg_realloc(NULL, HITS_AT_ONCE + prefilter->queries.pool.count, sizeof(pg_hit)),
                .hit_of = pg_alloc(prefilter->queries.pool.count, sizeof(uint32_t))};
    void (*scan_one)(scan *) = scan_plainly;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        scan_one = scan_with_avx2;
#endif
    for (job.payload = first; job.payload < end; job.payload++) {
        scan_one(&job);
        if (job.count >= HITS_AT_ONCE || (job.count > 0 && job.payload + 1 == end)) {
            consumer.consume(consumer.context, job.hits, job.count);
            job.count = 0;
        }
    }
    free(job.trie_scan);
    free(job.condensed);
    free(job.hits);
    free(job.hit_of);
}
