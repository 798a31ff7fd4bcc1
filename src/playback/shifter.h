/* Moves a batch's times from a pass's clock to the model's, in a buffer of its own. One thread at a time. */
#pragma once

#include "portglow/capture/source.h"

/* Starts zeroed. */
typedef struct pg_shifter {
    int64_t *times;
    uint32_t room;
} pg_shifter;

/* The result is a view of `batch`, valid until the next call. */
pg_batch pg_shifter_shift(pg_shifter *shifter, const pg_batch *batch, int64_t by);
void pg_shifter_free(pg_shifter *shifter);
