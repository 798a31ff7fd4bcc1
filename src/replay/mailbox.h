/* Between a player's callers and its thread: orders go in and a status comes back, so that no caller waits
 * for the work. Any thread. It takes no other lock while it holds its own. */
#pragma once

#include "driver.h"

typedef struct pg_mailbox pg_mailbox;

/* Takes the opening speed and pause from `desc`, and whether it has a clock. */
pg_mailbox *pg_mailbox_create(const pg_player_desc *desc);
void pg_mailbox_destroy(pg_mailbox *mailbox);

/* For callers. The status shows an order at once, so that the next key press builds on it. */
void pg_mailbox_give(pg_mailbox *mailbox, pg_order order);
pg_player_status pg_mailbox_status(pg_mailbox *mailbox);
bool pg_mailbox_result(pg_mailbox *mailbox, pg_error *error); /* false where the driver has failed */
/* Drops the waiting orders and all later ones. True for the first call alone. */
bool pg_mailbox_close(pg_mailbox *mailbox);

/* For whoever runs the driver. */
bool pg_mailbox_take(pg_mailbox *mailbox, pg_order *order); /* the oldest; false where there is none */
bool pg_mailbox_wait(pg_mailbox *mailbox, int64_t wait);    /* until an order at most; false once closed */
void pg_mailbox_publish(pg_mailbox *mailbox, const pg_driver *driver);
