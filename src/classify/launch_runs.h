/* Which of a launch's packets stay on the device as kept runs, and where. With a keeper that is zeroed, or a
 * buffer with no times, none does. */
#pragma once

#include "portglow/classify/device.h"

/* What the host knows of them beside pg_launch_runs. Start it zeroed. */
typedef struct pg_run_notes {
    struct pg_run_note {
        uint64_t first_packet, captured;
        int64_t last_time;
    } list[PG_LAUNCH_RUNS];
    const pg_descriptor *next; /* in the batch that the last run came from */
} pg_run_notes;

/* For the runs of any one batch. */
static inline bool pg_launch_runs_have_room(const pg_launch *launch) {
    return launch->kept.count + PG_LAUNCH_PACKETS / PG_RUN_PACKETS + 1 <= PG_LAUNCH_RUNS;
}

/* In turn: after each batch that has been packed whole, before the start, and after the finish. */
void pg_launch_runs_note(pg_launch *launch, pg_run_notes *notes, const pg_batch *packed,
                         const pg_header_keeper *keeper);
void pg_launch_runs_place(pg_launch *launch, const pg_run_notes *notes, const pg_header_keeper *keeper);
void pg_launch_runs_hand_on(const pg_launch *launch, const pg_run_notes *notes,
                            const pg_header_keeper *keeper);
