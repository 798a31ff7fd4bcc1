/* Calls each tap in turn; see batch.h. */
#include "portglow/batch.h"

bool pg_taps_see(const pg_taps *taps, uint32_t lane, const pg_batch *batch, pg_error *error) {
    for (const pg_tap *tap = taps->list; tap != taps->list + taps->count; tap++)
        if (!tap->see(tap->context, lane, batch, error))
            return false;
    return true;
}

bool pg_taps_flush(const pg_taps *taps, uint32_t lane, pg_error *error) {
    for (const pg_tap *tap = taps->list; tap != taps->list + taps->count; tap++)
        if (tap->flush && !tap->flush(tap->context, lane, error))
            return false;
    return true;
}
