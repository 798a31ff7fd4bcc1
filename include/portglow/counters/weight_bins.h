/* Bins for a number of packets or bytes, eight to a doubling. Counting records by them finds the heaviest
 * without a sort. */
#pragma once

#include "portglow/base/base.h"

enum {
    PG_WEIGHT_STEP_BITS = 3,
    PG_WEIGHT_STEPS = 1 << PG_WEIGHT_STEP_BITS,
    PG_WEIGHT_BINS = 64 * PG_WEIGHT_STEPS
};

PG_SHARED size_t pg_weight_bin(uint64_t weight) {
#ifdef __CUDA_ARCH__
    const uint32_t zeros = (uint32_t)__clzll((long long)(weight | PG_WEIGHT_STEPS));
#else
    const uint32_t zeros = (uint32_t)__builtin_clzll(weight | PG_WEIGHT_STEPS);
#endif
    const uint32_t shift = 63 - PG_WEIGHT_STEP_BITS - zeros;
    return (size_t)shift * PG_WEIGHT_STEPS + (weight >> shift);
}
