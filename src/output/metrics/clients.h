/* What the metrics server remembers of its clients: which connection has waited longest, and when each
 * scraper last came. For the server's thread alone. */
#pragma once

#include <microhttpd.h>

#include "portglow/base/base.h"

typedef struct pg_metrics_clients pg_metrics_clients;

pg_metrics_clients *pg_metrics_clients_create(void); /* free() it once the server has stopped */

/* The server must accept so many, for a newcomer to be able to take the place of another. */
uint32_t pg_metrics_clients_limit(const pg_metrics_clients *clients);

/* For MHD_OPTION_NOTIFY_CONNECTION. Where there are too many, it ends the one with the oldest request. */
void pg_metrics_clients_notify(void *context, struct MHD_Connection *connection, void **own,
                               enum MHD_ConnectionNotificationCode code);

bool pg_metrics_is_prometheus(struct MHD_Connection *connection);
/* When that client last scraped, on the steady clock. PG_FOREVER where this scrape is where it starts from.
 */
int64_t pg_metrics_clients_last_scrape(pg_metrics_clients *clients, struct MHD_Connection *connection);
void pg_metrics_clients_note_scrape(pg_metrics_clients *clients, struct MHD_Connection *connection,
                                    int64_t now);
