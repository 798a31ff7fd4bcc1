#include "support/likeness.h"

#include <string.h>

static void stir(uint64_t *hash, uint64_t value) {
    uint64_t state = *hash ^ value;
    *hash = pg_random(&state);
}

static void stir_run(void *hash, const pg_run *run) {
    stir(hash, (uint64_t)run->key << 40 ^ (uint64_t)run->width << 20 ^ run->active);
    stir(hash, run->cell.packets << 32 ^ run->cell.bytes);
}

static void stir_slice(void *hash, const pg_slice *slice) {
    stir(hash, (uint64_t)pg_slice_describe(slice).start);
    stir(hash, (uint64_t)pg_slice_describe(slice).end);
    pg_slice_runs(slice, 0, PG_KEYS, stir_run, hash);
}

likeness likeness_of(pg_model *model) {
    likeness like = {.time = pg_model_time(model)};
    const pg_cell *totals = pg_model_totals(model);
    const pg_fade *fades = pg_model_fades(model);
    for (uint32_t key = 0; key < PG_KEYS; key++) {
        if (!totals[key].packets)
            continue;
        const pg_rate fading = pg_fade_at(fades[key], like.time);
        uint64_t rate;
        memcpy(&rate, &fading, sizeof rate);
        stir(&like.totals, key);
        stir(&like.totals, totals[key].packets);
        stir(&like.totals, totals[key].bytes);
        stir(&like.fades, rate);
    }
    pg_model_history(model, 0, PG_FOREVER, stir_slice, &like.history);
    return like;
}
