/* The most recent packets of live or stream input, in bounded memory. Every call is safe from any thread. */
#pragma once

#include "portglow/batch.h"
#include "portglow/packet.h"

typedef struct pg_recent_desc {
    uint64_t bytes;     /* 0 means 64 MiB */
    bool keep_payloads; /* otherwise each packet is cut where its headers end */
    pg_tunnels tunnels;
} pg_recent_desc;

typedef struct pg_recent pg_recent;
typedef struct pg_excerpt pg_excerpt; /* immutable; keeps its packets, whatever the buffer drops */

pg_recent *pg_recent_create(const pg_recent_desc *desc);
void pg_recent_destroy(pg_recent *recent); /* accepts NULL; excerpts may outlive it */
/* For batches that have times. It never waits for a reader. */
pg_tap pg_recent_tap(pg_recent *recent);

/* How far a reader has got in each lane. Start it zeroed. */
typedef struct pg_recent_cursor {
    uint64_t packets[PG_MOST_LANES];
} pg_recent_cursor;

/* The packets with times in [from, to) that are still there. It copies none of them. With a cursor, which may
 * be NULL, it holds only packets past the cursor, and moves it on. */
pg_excerpt *pg_recent_excerpt(pg_recent *recent, int64_t from, int64_t to, pg_recent_cursor *cursor);
/* Another hold on the same excerpt; destroy each. Accepts NULL. */
pg_excerpt *pg_excerpt_share(pg_excerpt *excerpt);
void pg_excerpt_destroy(pg_excerpt *excerpt); /* accepts NULL */
/* `from`, or later where the buffer had already dropped some of the stretch. */
int64_t pg_excerpt_start(const pg_excerpt *excerpt);
/* Shows the tap every packet, in order of time, on lane 0. */
bool pg_excerpt_scan(const pg_excerpt *excerpt, pg_tap tap, pg_error *error);
