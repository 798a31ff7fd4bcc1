/* Searches for a pattern typed in the window, in the background: over the whole capture where that can be
 * read again, and otherwise over the traffic from now on. All calls come from one thread, and none of them
 * waits for the search but pg_search_job_wait_idle. */
#pragma once

#include "portglow/pipeline/recording.h"
#include "portglow/search/search.h"

typedef struct pg_search_job_desc {
    pg_backend_config backend;
    pg_engine engine;
    uint32_t threads; /* for building the index; 0 means 1 */
    pg_source *live;  /* any rx queue of a live input, which copies payloads only during a search; or NULL */
    pg_batch_consumer matching; /* optional, as in pg_search_desc */
} pg_search_job_desc;

typedef enum pg_search_job_state {
    PG_SEARCH_JOB_IDLE,      /* there is no search */
    PG_SEARCH_JOB_SEARCHING, /* results grow meanwhile */
    PG_SEARCH_JOB_DONE,
    PG_SEARCH_JOB_FOLLOWING, /* live or stream input, which has no end */
    PG_SEARCH_JOB_FAILED     /* what was found before the fault stands */
} pg_search_job_state;

typedef struct pg_search_job_status {
    pg_search_job_state state;
    double progress;  /* 0 to 1 while searching */
    int64_t took;     /* once done */
    bool index_ready; /* further searches need not read the capture again */
    char fault[256];
} pg_search_job_status;

typedef struct pg_search_job pg_search_job;

/* Costs nothing until the first search. */
pg_search_job *pg_search_job_create(const pg_search_job_desc *desc);
/* Once the input has stopped, and before its recording goes. Accepts NULL. */
void pg_search_job_destroy(pg_search_job *job);
/* For the pipeline: how the search job sees live and stream input. */
pg_batch_consumer pg_search_job_consumer(pg_search_job *job);

/* Replaces the last search, unless the patterns are wrong. `recording` is the same at every call. */
bool pg_search_job_start(pg_search_job *job, pg_recording *recording, const pg_patterns_desc *desc,
                         pg_error *error);
void pg_search_job_cancel(pg_search_job *job); /* drops the search, and its results */
void pg_search_job_wait_idle(
    pg_search_job *job); /* waits until nothing is left to do, for repeatable frames */

pg_search_job_status pg_search_job_describe(pg_search_job *job);
/* The current search's results, or NULL. Valid until the next start or cancel. Their times are those that
 * pg_player_seek and pg_player_place_of take: within one pass, however often the player has looped. */
pg_search *pg_search_job_search(pg_search_job *job);
