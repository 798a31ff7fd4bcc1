/* A server's open connections, and which of them gives way to a new one. For the server's thread alone. */
#pragma once

#include <microhttpd.h>

#include "portglow/output/http.h"

typedef struct pg_http_connections pg_http_connections;

/* free() it once the server has stopped. */
pg_http_connections *pg_http_connections_create(const pg_http_desc *desc);

/* The server must accept so many, for a newcomer to be able to take the place of another. */
uint32_t pg_http_connections_limit(const pg_http_connections *connections);

/* For MHD_OPTION_NOTIFY_CONNECTION. Where there are too many, it ends the one answered longest ago. */
void pg_http_connections_notify(void *context, struct MHD_Connection *connection, void **own,
                                enum MHD_ConnectionNotificationCode code);
void pg_http_connections_note_answer(pg_http_connections *connections, struct MHD_Connection *connection);

int64_t *pg_http_connection_value(struct MHD_Connection *connection);
