/* The records that the broker has yet to take, oldest first and under a cap. To keep to it, the oldest are
 * merged, which costs them their exact times; then they lose their quiet ports; and last they go, leaving
 * their packets in the running totals. One thread at a time. */
#pragma once

#include "record.h"

typedef struct pg_backlog pg_backlog;

pg_backlog *pg_backlog_create(uint64_t cap, bool with_hosts);
void pg_backlog_destroy(pg_backlog *self);
void pg_backlog_clear(pg_backlog *self);

void pg_backlog_add(pg_backlog *self, const pg_record *record);
uint64_t pg_backlog_size(const pg_backlog *self);
int64_t pg_backlog_duration(const pg_backlog *self); /* that its records cover */

/* A message of the oldest records, for the caller to free(). They stay as they are until removed, since the
 * broker may have taken a message whose answer was lost. It must not be empty. */
pg_bytes pg_backlog_message(pg_backlog *self, int64_t sent);
void pg_backlog_remove_sent(pg_backlog *self);

/* For the state file. Reading drops any hosts unless they are wanted. */
void pg_backlog_serialize(pg_backlog *self, pg_serial *serial);
