/* Finds the value that has over half of a list's weight, in two passes and no table (Boyer and Moore). The
 * answer does not depend on the list's order. */
#pragma once

#include "portglow/base/base.h"

typedef enum pg_majority_pass { PG_NOMINATE, PG_VERIFY, PG_MAJORITY_PASSES } pg_majority_pass;

/* Start it zeroed. */
typedef struct pg_majority {
    uint64_t value[2];
    uint64_t lead, weight, total;
} pg_majority;

static inline void pg_majority_add(pg_majority *self, pg_majority_pass pass, uint64_t high, uint64_t low,
                                   uint64_t weight) {
    const bool same = self->value[0] == high && self->value[1] == low;
    if (pass == PG_VERIFY) {
        self->weight += same ? weight : 0;
        self->total += weight;
    } else if (same || weight <= self->lead) {
        self->lead = same ? self->lead + weight : self->lead - weight;
    } else {
        *self = (pg_majority){{high, low}, weight - self->lead, 0, 0};
    }
}

/* Whether the value has two thirds of the weight, so that it can stand for the whole. */
static inline bool pg_majority_stands(const pg_majority *self) {
    return self->total > 0 && self->weight * 3 >= self->total * 2;
}
