/* A probe's side: turns each tick into records, and sends them on a thread of its own. See docs/probes.md. */
#pragma once

#include "portglow/detect/detector.h"
#include "portglow/remote/broker.h"
#include "portglow/store/conversation_history.h"

/* All borrowed until the publisher is destroyed. */
typedef struct pg_publisher_desc {
    pg_broker *broker;
    const char *name;
    bool with_hosts;
    uint64_t backlog_bytes;
    pg_source *source;
    pg_link_table *links;
    pg_detector *detector;
    pg_tunnels tunnels;
    const pg_rules *rules;
} pg_publisher_desc;

typedef struct pg_publisher pg_publisher;

pg_publisher *pg_publisher_create(const pg_publisher_desc *desc);
void pg_publisher_destroy(pg_publisher *self); /* accepts NULL; after the player */

pg_batch_consumer pg_publisher_consumer(pg_publisher *self);
/* Starts sending, with top conversations from that history if hosts are wanted. */
void pg_publisher_start(pg_publisher *self, pg_conversation_history *history);
/* A pg_tick_listener, to be called after the detector's. It never waits for the broker. */
void pg_publisher_ticks(void *publisher, const pg_tick *ticks, uint32_t count);
/* Sends what waits for a later tick. After the detector has finished, and beside no other tick. */
void pg_publisher_end_input(pg_publisher *self);
/* Then waits for the broker to take the rest, for as long as it does. Fails where some is left, unless that
 * is `saved`. */
bool pg_publisher_finish(pg_publisher *self, bool saved, pg_error *error);

/* For the state file: the backlog. */
void pg_publisher_serialize(void *publisher, pg_serial *serial);
void pg_publisher_reset(void *publisher);
