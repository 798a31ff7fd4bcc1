/* One request and its response, from the request's headers on. For the server's thread alone. */
#pragma once

#include <sys/queue.h>

#include "connections.h"

enum { PG_LONGEST_FIELD = 2048 };

typedef struct pg_http_exchange {
    pg_http_request request; /* first, so that each leads to the other */
    const pg_http_desc *desc;
    struct MHD_Connection *connection;
    struct MHD_PostProcessor *form; /* while one is being read */
    char field[PG_LONGEST_FIELD + 1];
    size_t field_size;
    uint32_t status; /* once there is a response */
    bool queued;     /* and the library has taken it */
    SLIST_ENTRY(pg_http_exchange) among_deferred;
} pg_http_exchange;

pg_http_exchange *pg_http_exchange_create(const pg_http_desc *desc, struct MHD_Connection *connection,
                                          const char *method, const char *path);
void pg_http_exchange_destroy(pg_http_exchange *exchange); /* accepts NULL */

/* Takes the next part of the body, or with none its end. Any body but a form's is dropped. */
void pg_http_exchange_read(pg_http_exchange *exchange, const char *bytes, size_t size);
