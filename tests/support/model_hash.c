#include "support/model_hash.h"

#include <string.h>

#include "src/store/model_state.h"

static void stir(uint64_t *hash, uint64_t value) {
    uint64_t state = *hash ^ value;
    *hash = pg_random(&state);
}

static void stir_run(void *hash, const pg_run *run) {
    stir(hash, (uint64_t)run->key << 40 ^ (uint64_t)run->width << 20 ^ run->active);
    stir(hash, run->counter.packets << 32 ^ run->counter.bytes);
}

static void stir_bucket(void *hash, const pg_bucket *bucket) {
    stir(hash, (uint64_t)pg_bucket_describe(bucket).start);
    stir(hash, (uint64_t)pg_bucket_describe(bucket).end);
    pg_bucket_runs(bucket, 0, PG_KEYS, stir_run, hash);
}

static void stir_conversations(uint64_t *hash, const pg_model *model, int64_t length) {
    pg_conversation_span span = {model->time - length, model->time + 1, 0};
    pg_conversation_summary *summary = pg_conversation_history_read(model->conversations, &span);
    for (uint32_t list = 0; summary && list < PG_SUMMARY_LISTS; list++)
        for (uint32_t at = 0; at < summary->lists[list].count; at++) {
            const pg_summary_entry *entry = &summary->lists[list].entries[at];
            stir(hash, pg_conversation_hash(&entry->record.key, 0));
            stir(hash, pg_conversation_total(&entry->record).bytes << 32 ^ entry->error.bytes);
            stir(hash, (uint64_t)span.from);
        }
    pg_conversation_summary_release(summary);
}

model_hash model_hash_of(pg_model *model) {
    model_hash like = {.time = pg_model_time(model)};
    const pg_counter *totals = pg_model_totals(model);
    const pg_ewma *ewmas = pg_model_ewmas(model);
    for (uint32_t key = 0; key < PG_KEYS; key++) {
        if (!totals[key].packets)
            continue;
        const pg_rate fading = pg_ewma_at(ewmas[key], like.time);
        uint64_t rate;
        memcpy(&rate, &fading, sizeof rate);
        stir(&like.totals, key);
        stir(&like.totals, totals[key].packets);
        stir(&like.totals, totals[key].bytes);
        stir(&like.ewmas, rate);
    }
    pg_model_history(model, 0, PG_FOREVER, stir_bucket, &like.history);
    stir_conversations(&like.history, model, 3 * PG_SECOND);
    stir_conversations(&like.history, model, like.time);
    return like;
}

uint64_t history_bytes(const pg_model *model) {
    return model->rollup->bytes;
}
