#include "search_rivals.h"

#include <edlib.h>
#include <hs/hs.h>
#include <stdio.h>
#include <stdlib.h>

#include "portglow/packet/decode.h"
#include "support/measure.h"

typedef struct worker_state {
    hs_scratch_t *scratch;
    uint64_t packets[RIVAL_MOST_PATTERNS];
} worker_state;

struct rival {
    const corpus *made;
    hs_database_t *database;
    uint32_t by_edlib[RIVAL_MOST_PATTERNS], edlib_count;
    worker_state workers[PG_MOST_WORKERS];
};

/* Leaves one more pattern to edlib for each refusal. */
static void compile(rival *other, uint32_t count) {
    static const hs_expr_ext_t within = {.flags = HS_EXT_FLAG_EDIT_DISTANCE, .edit_distance = CORPUS_ERRORS};
    char typed[RIVAL_MOST_PATTERNS][4 * CORPUS_LONGEST + 1];
    const char *texts[RIVAL_MOST_PATTERNS];
    const hs_expr_ext_t *extras[RIVAL_MOST_PATTERNS];
    unsigned flags[RIVAL_MOST_PATTERNS], ids[RIVAL_MOST_PATTERNS];
    for (uint32_t i = 0; i < count; i++) {
        for (size_t at = 0; at < other->made->lengths[i]; at++)
            snprintf(typed[i] + 4 * at, 5, "\\x%02x", other->made->bytes[i][at]);
        texts[i] = typed[i];
        extras[i] = &within;
        flags[i] = HS_FLAG_SINGLEMATCH | HS_FLAG_DOTALL;
        ids[i] = i;
    }
    for (hs_compile_error_t *error;
         count > 0 && hs_compile_ext_multi(texts, flags, ids, extras, count, HS_MODE_BLOCK, NULL,
                                           &other->database, &error) != HS_SUCCESS;) {
        const uint32_t refused = error->expression < 0 ? count - 1 : (uint32_t)error->expression;
        hs_free_compile_error(error);
        other->by_edlib[other->edlib_count++] = ids[refused];
        texts[refused] = texts[--count];
        ids[refused] = ids[count];
    }
}

rival *rival_create(const corpus *made, uint32_t count, bool hyperscan) {
    rival *other = pg_alloc(1, sizeof *other);
    other->made = made;
    if (hyperscan)
        compile(other, count);
    for (; !hyperscan && other->edlib_count < count; other->edlib_count++)
        other->by_edlib[other->edlib_count] = other->edlib_count;
    return other;
}

void rival_destroy(rival *other) {
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        hs_free_scratch(other->workers[worker].scratch);
    hs_free_database(other->database);
    free(other);
}

static int count_match(unsigned pattern, unsigned long long from, unsigned long long to, unsigned flags,
                       void *worker) {
    (void)from, (void)to, (void)flags;
    ((worker_state *)worker)->packets[pattern]++;
    return 0;
}

static bool see(void *context, uint32_t number, const pg_batch *batch, pg_error *error) {
    rival *other = context;
    worker_state *worker = &other->workers[number];
    if (other->database && !worker->scratch &&
        hs_alloc_scratch(other->database, &worker->scratch) != HS_SUCCESS)
        return pg_fail(error, "Hyperscan has no memory");
    for (const pg_descriptor *descriptor = batch->descriptors; descriptor < batch->descriptors + batch->count;
         descriptor++) {
        const pg_decoded packet = pg_decode(batch->bytes + descriptor->offset, *descriptor, PG_TUNNELS_OUTER);
        const char *payload = (const char *)batch->bytes + descriptor->offset + packet.payload;
        if (other->database && hs_scan(other->database, payload, packet.payload_length, 0, worker->scratch,
                                       count_match, worker) != HS_SUCCESS)
            return pg_fail(error, "Hyperscan failed");
        for (const uint32_t *pattern = other->by_edlib; pattern < other->by_edlib + other->edlib_count;
             pattern++) {
            const EdlibAlignResult result =
                edlibAlign((const char *)other->made->bytes[*pattern], (int)other->made->lengths[*pattern],
                           payload, (int)packet.payload_length,
                           edlibNewAlignConfig(CORPUS_ERRORS, EDLIB_MODE_HW, EDLIB_TASK_DISTANCE, NULL, 0));
            worker->packets[*pattern] += result.editDistance >= 0;
            edlibFreeAlignResult(result);
        }
    }
    return true;
}

pg_batch_consumer rival_consumer(rival *other) {
    return (pg_batch_consumer){other, see, NULL};
}

uint64_t rival_packets(const rival *other, uint32_t pattern) {
    uint64_t packets = 0;
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        packets += other->workers[worker].packets[pattern];
    return packets;
}

uint32_t rival_edlib_patterns(const rival *other) {
    return other->edlib_count;
}
