#include "shifter.h"

#include <stdlib.h>

#include "pace.h"

pg_batch pg_shifter_shift(pg_shifter *shifter, const pg_batch *batch, int64_t by) {
    pg_batch shifted = *batch;
    if (by == 0)
        return shifted;
    if (batch->count > shifter->room) {
        shifter->room = batch->count;
        shifter->times = pg_realloc(shifter->times, shifter->room, sizeof(int64_t));
    }
    for (uint32_t index = 0; index < batch->count; index++)
        shifter->times[index] = pg_time_sum(by, batch->times[index]);
    shifted.times = shifter->times;
    return shifted;
}

void pg_shifter_free(pg_shifter *shifter) {
    free(shifter->times);
}
