/* The inside of a wall. wall.c keeps it and tells of it, wall_receive.c queues what comes, and wall_add.c
 * counts that. */
#pragma once

#include "portglow/base/worker.h"
#include "portglow/remote/wall.h"
#include "wall_probe.h"

enum { PG_MOST_PROBES = 4096 };

#define PG_PROBE_SILENCE (5 * PG_SECOND)
#define PG_PROBE_RETIRED (48 * (3600 * PG_SECOND)) /* of silence, after which it is no longer missed */
#define PG_LONGEST_WAIT PG_SECOND                  /* for a busy probe's tick */

typedef struct pg_wall_link {
    const pg_probe *probe; /* NULL unless its latest record has this link */
    pg_link_status status;
} pg_wall_link;

struct pg_wall {
    pg_wall_desc desc;
    uint32_t cells;
    pthread_mutex_t adding; /* held while the store and the probes' runs disagree; taken before the next */

    pg_worker reader; /* its lock guards the rest */
    pg_wall_clock clock;
    int64_t started;         /* this run's time */
    int64_t joined;          /* the stamp of the first run's start; 0 before that */
    pg_stream_position next; /* after all that has been queued */
    bool at_end;             /* of the stream, or of what could be had, when it was last read */
    int64_t stream_time;     /* up to which all that the broker took has been read */
    uint64_t waiting;        /* the weight of all that is queued */
    pg_probe **probes;       /* by name */
    uint32_t probe_count;
    pg_wall_link links[PG_MOST_LINKS];
    pg_link_gaps own_gaps; /* between its runs */
    uint64_t refused;
    pg_error last_refused;
    int64_t refusal_said_at;
};

int64_t pg_wall_read(void *wall); /* the reader's step */
/* With the lock held. NULL where there is no room for another. */
pg_probe *pg_wall_find_probe(pg_wall *self, const char *name);
bool pg_wall_finds_silent(const pg_wall *self, const pg_probe *probe);
