/* The HTTP server of the metrics and the web page. One thread serves every client without blocking, so a slow
 * one costs a connection and nothing else. */
#pragma once

#include "portglow/base/text.h"

/* For the handler, while it runs. */
typedef struct pg_http_request {
    const char *method, *path;
    int64_t arrived;           /* on the steady clock */
    int64_t *connection_value; /* the handler's own, which starts at 0 and lasts as long as the connection */
} pg_http_request;

/* Each is NULL where the request has none. A field is one of a posted form. */
const char *pg_http_header(const pg_http_request *request, const char *name);
const char *pg_http_cookie(const pg_http_request *request, const char *name);
const char *pg_http_parameter(const pg_http_request *request, const char *name);
const char *pg_http_field(const pg_http_request *request); /* that the server's `form_field` names */
pg_label pg_http_client_address(const pg_http_request *request);

typedef struct pg_http_header_line {
    const char *name, *value;
} pg_http_header_line;

typedef struct pg_http_response {
    uint32_t status;
    const char *type;
    pg_http_header_line headers[4]; /* those with a value */
    const void *body;
    size_t size;
    /* Called once the body has been sent, on any thread. With none, the body is copied. */
    void (*release)(void *owner);
    void *owner;
} pg_http_response;

/* A status of 400 or more also ends the connection. */
void pg_http_respond(pg_http_request *request, const pg_http_response *response);

/* The strings must outlive the server. */
typedef struct pg_http_desc {
    const char *address;       /* "[HOST:]PORT"; an IPv6 host goes in brackets; port 0 takes a free one */
    const char *option, *name; /* for messages: "--metrics" and "metrics" */
    /* Past so many, or one in `limit_share` of the descriptors allowed, a new connection ends the one that
     * has gone longest without a good answer. */
    uint32_t most_connections, limit_share;
    uint32_t idle_seconds;
    const char *form_field;             /* the one that a POST may carry, or NULL */
    const pg_http_header_line *headers; /* of every response, up to one with no name; or NULL */

    /* On the server's thread. With `may_defer` it need not respond, and is then asked again after
     * pg_http_retry_deferred. */
    void (*handle)(void *context, pg_http_request *request);
    void *context;
    bool may_defer;
} pg_http_desc;

typedef struct pg_http_server pg_http_server;

pg_http_server *pg_http_start(const pg_http_desc *desc, pg_error *error); /* NULL on failure */
void pg_http_stop(pg_http_server *server);                                /* frees it; accepts NULL */
void pg_http_retry_deferred(pg_http_server *server);                      /* any thread */
void pg_http_announce(const pg_http_server *server, const char *path);    /* says where it serves */

/* Whether that "[HOST:]PORT" leaves the host out, or gives 127.0.0.1, [::1] or localhost. */
bool pg_http_is_loopback(const char *address);
