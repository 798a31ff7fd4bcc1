/* One message is in flight at a time, so the stream has a probe's records in order. Whatever gathers
 * meanwhile goes in the next. */
#include "portglow/remote/publisher.h"

#include <stdlib.h>
#include <string.h>

#include "backlog.h"
#include "portglow/base/worker.h"
#include "ticks_to_records.h"

#define LAST_PATIENCE (10 * PG_SECOND) /* at the end, in which a cluster can choose a new leader */

struct pg_publisher {
    pg_publisher_desc desc;
    pg_ticks_to_records *records;

    pg_worker sender; /* its lock guards the rest */
    pg_backlog *backlog;
    bool started, finishing, gave_up, said_too_large;
    int64_t retry_at, patience, last_progress;
};

static void add_record(void *context, const pg_record *record) {
    pg_publisher *self = context;
    pg_worker_lock(&self->sender);
    pg_backlog_add(self->backlog, record);
    if (self->started)
        pg_worker_wake(&self->sender);
    pg_worker_unlock(&self->sender);
}

static int64_t send_oldest(void *context) {
    pg_publisher *self = context;
    if (pg_backlog_size(self->backlog) == 0 || self->gave_up || self->sender.stopping)
        return PG_FOREVER;
    const int64_t wait = self->retry_at - pg_now();
    if (wait > 0)
        return wait;
    const pg_bytes message = pg_backlog_message(self->backlog, pg_stamp_now());
    pg_worker_unlock(&self->sender);
    const pg_publish_result result = pg_broker_publish(self->desc.broker, self->desc.name, message);
    free(message.bytes);
    if (result == PG_PUBLISH_TOO_LARGE && !self->said_too_large)
        pg_say("the broker takes no message of %zu bytes, so walls will have only the totals of such: leave "
               "its max_payload at 1MB or more",
               message.size);
    pg_worker_lock(&self->sender);
    self->said_too_large |= result == PG_PUBLISH_TOO_LARGE;
    if (result == PG_PUBLISH_FAILED) {
        self->retry_at = pg_now() + PG_BROKER_RETRY;
        self->gave_up = self->finishing && pg_now() - self->last_progress >= self->patience;
    } else {
        pg_backlog_remove_sent(self->backlog);
        self->last_progress = pg_now();
    }
    return 0;
}

static void describe(void *context, pg_link_list *list) {
    pg_publisher *self = context;
    list->broker.role = PG_ROLE_PROBE;
    pg_broker_describe(self->desc.broker, &list->broker);
    pg_worker_lock(&self->sender);
    list->broker.backlog = pg_backlog_size(self->backlog);
    pg_worker_unlock(&self->sender);
}

pg_publisher *pg_publisher_create(const pg_publisher_desc *desc) {
    pg_publisher *self = pg_alloc(1, sizeof *self);
    self->desc = *desc;
    self->records = pg_ticks_to_records_create(&self->desc, add_record, self);
    self->backlog = pg_backlog_create(desc->backlog_bytes, desc->with_hosts);
    pg_worker_init(&self->sender, send_oldest, self);
    pg_link_table_set_describer(desc->links, describe, self);
    return self;
}

void pg_publisher_destroy(pg_publisher *self) {
    if (!self)
        return;
    pg_link_table_set_describer(self->desc.links, NULL, NULL);
    pg_worker_stop(&self->sender);
    pg_backlog_destroy(self->backlog);
    pg_ticks_to_records_destroy(self->records);
    free(self);
}

pg_batch_consumer pg_publisher_consumer(pg_publisher *self) {
    return pg_ticks_to_records_consumer(self->records);
}

void pg_publisher_start(pg_publisher *self, pg_conversation_history *history) {
    if (self->desc.with_hosts)
        pg_ticks_to_records_follow_hosts(self->records, history);
    pg_worker_lock(&self->sender);
    self->started = true;
    pg_worker_wake(&self->sender);
    pg_worker_unlock(&self->sender);
}

void pg_publisher_ticks(void *publisher, const pg_tick *ticks, uint32_t count) {
    for (uint32_t at = 0; at < count; at++)
        pg_ticks_to_records_add(((pg_publisher *)publisher)->records, &ticks[at]);
}

void pg_publisher_end_input(pg_publisher *self) {
    pg_ticks_to_records_flush(self->records);
}

bool pg_publisher_finish(pg_publisher *self, bool saved, pg_error *error) {
    pg_worker_lock(&self->sender);
    self->finishing = true;
    self->patience = saved ? 0 : LAST_PATIENCE;
    self->last_progress = pg_now();
    self->retry_at = 0;
    while (self->started && pg_backlog_size(self->backlog) && !self->gave_up)
        pg_worker_wait(&self->sender);
    const int64_t left = self->started ? pg_backlog_duration(self->backlog) : 0;
    pg_worker_unlock(&self->sender);
    if (left && saved)
        pg_say("%s of counts wait in the state file for the broker", pg_text_duration(left).text);
    return !left || saved ||
           pg_fail(error,
                   "%s of counts never reached the broker, and are lost: add --state FILE, which keeps them "
                   "for the next run",
                   pg_text_duration(left).text);
}

void pg_publisher_serialize(void *publisher, pg_serial *serial) {
    pg_publisher *self = publisher;
    pg_worker_lock(&self->sender);
    pg_backlog_serialize(self->backlog, serial);
    pg_worker_unlock(&self->sender);
}

void pg_publisher_reset(void *publisher) {
    pg_backlog_clear(((pg_publisher *)publisher)->backlog);
}
