/* Turns judged seconds into events, each with one start and one end. One thread at a time. */
#pragma once

#include "mute.h"
#include "rules.h"

typedef enum pg_news {
    PG_NEWS_START,
    PG_NEWS_WORSE, /* a newly busy port became a flood */
    PG_NEWS_FIGURES,
    PG_NEWS_END
} pg_news;

/* At the start the listener gives the alert its id, or leaves it 0 to hear no more of it. */
typedef void pg_listener(void *context, pg_news news, pg_alert *alert);

typedef struct pg_events pg_events;

/* It borrows the mutes. free() it. */
pg_events *pg_events_create(const pg_mutes *mutes, pg_listener *listener, void *context);
/* The second runs from `start`, whose stamp is given, to `end`. */
void pg_events_follow(pg_events *events, pg_second *second, const pg_baseline *baseline, int64_t start,
                      int64_t end, int64_t stamp);
void pg_events_end_all(pg_events *events);
