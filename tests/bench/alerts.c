/* How many alerts simulated ordinary weeks raise, and how many events planted in them are caught. */
#include <stdlib.h>

#include "support/measure.h"
#include "support/sim_events.h"

enum { WEEKS = 6, FIRST_SEED = 1000, MOST_FALSE = 5 };

int main(void) {
    setenv("TZ", "UTC", 1);
    uint32_t least = UINT32_MAX, most = 0, planted = 0, caught = 0;
    for (uint32_t week = 0; week < 2 * WEEKS; week++) {
        const week_result result = sim_run_week(FIRST_SEED + week, week >= WEEKS, NULL);
        least = PG_MIN(least, result.later);
        most = PG_MAX(most, result.later);
        planted += result.planted;
        caught += result.caught;
    }
    measure_row(pg_format("Alerts after day 1 in each of %d simulated weeks", 2 * WEEKS).text,
                pg_format("%u-%u", least, most).text, "at most 5", most <= MOST_FALSE);
    measure_row("Planted events that raise one right alert in time",
                pg_format("%u of %u", caught, planted).text, "all", caught == planted);
    return 0;
}
