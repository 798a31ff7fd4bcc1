/* Fingerprints of all that a model shows, for telling whether two models are the same to the bit. */
#pragma once

#include "portglow/store/model.h"

typedef struct model_hash {
    int64_t time;
    uint64_t totals, ewmas, history;
} model_hash;

model_hash model_hash_of(pg_model *model);

#define assert_same_hash(one, other)                             \
    do {                                                         \
        const model_hash one_like = (one), other_like = (other); \
        assert_int_equal(one_like.time, other_like.time);        \
        assert_int_equal(one_like.totals, other_like.totals);    \
        assert_int_equal(one_like.ewmas, other_like.ewmas);      \
        assert_int_equal(one_like.history, other_like.history);  \
    } while (0)

uint64_t history_bytes(const pg_model *model); /* that count against its cap */
