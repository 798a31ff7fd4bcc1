/* Runs libmicrohttpd, and holds the requests whose answers are not ready. */
#include <stdlib.h>
#include <string.h>

#include "exchange.h"
#include "listener.h"

struct pg_http_server {
    pg_http_desc desc;
    int listener;
    struct MHD_Daemon *daemon;
    pg_http_connections *connections;

    pthread_mutex_t lock; /* guards the rest */
    SLIST_HEAD(, pg_http_exchange) deferred;
    uint64_t retries;
    bool stopping;
};

/* A retry that came while the handler ran has missed this request, which is therefore asked again at once. */
static enum MHD_Result ask_handler(pg_http_server *server, pg_http_exchange *exchange) {
    pthread_mutex_lock(&server->lock);
    while (!exchange->status && !server->stopping) {
        const uint64_t retries = server->retries;
        pthread_mutex_unlock(&server->lock);
        server->desc.handle(server->desc.context, &exchange->request);
        pthread_mutex_lock(&server->lock);
        if (retries == server->retries)
            break;
    }
    const bool defers = !exchange->status && server->desc.may_defer && !server->stopping;
    if (defers) {
        MHD_suspend_connection(exchange->connection);
        SLIST_INSERT_HEAD(&server->deferred, exchange, among_deferred);
    }
    pthread_mutex_unlock(&server->lock);
    if (exchange->status == MHD_HTTP_OK && strcmp(exchange->request.method, "GET") == 0)
        pg_http_connections_note_answer(server->connections, exchange->connection);
    return defers || exchange->queued ? MHD_YES : MHD_NO;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **own) {
    (void)version;
    pg_http_server *server = context;
    pg_http_exchange *exchange = *own;
    if (!exchange) {
        *own = exchange = pg_http_exchange_create(&server->desc, connection, method, path);
        /* An answer to the first call, which comes before the request is known to have ended, closes the
         * connection. That suits only a body that nobody wants. */
        const bool reads_on = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0 || exchange->form;
        return reads_on ? MHD_YES : ask_handler(server, exchange);
    }
    pg_http_exchange_read(exchange, upload, *upload_size);
    if (*upload_size == 0)
        return ask_handler(server, exchange);
    *upload_size = 0;
    return MHD_YES;
}

static void end_exchange(void *context, struct MHD_Connection *connection, void **own,
                         enum MHD_RequestTerminationCode code) {
    (void)context, (void)connection, (void)code;
    pg_http_exchange_destroy(*own);
    *own = NULL;
}

pg_http_server *pg_http_start(const pg_http_desc *desc, pg_error *error) {
    const int listener = pg_http_listen(desc, error);
    if (listener < 0)
        return NULL;
    pg_http_server *server = pg_alloc(1, sizeof *server);
    server->desc = *desc;
    server->listener = listener;
    server->connections = pg_http_connections_create(desc);
    pthread_mutex_init(&server->lock, NULL);
    server->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | (desc->may_defer ? MHD_ALLOW_SUSPEND_RESUME : MHD_USE_ITC), 0, NULL,
        NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        pg_http_connections_limit(server->connections), MHD_OPTION_NOTIFY_CONNECTION,
        pg_http_connections_notify, server->connections, MHD_OPTION_NOTIFY_COMPLETED, end_exchange, NULL,
        MHD_OPTION_CONNECTION_TIMEOUT, desc->idle_seconds, MHD_OPTION_END);
    if (server->daemon)
        return server;
    pg_fail(error, "cannot start the server of %s: raise the limits on processes and open files",
            desc->option);
    pg_http_stop(server);
    return NULL;
}

void pg_http_retry_deferred(pg_http_server *server) {
    pthread_mutex_lock(&server->lock);
    server->retries++;
    while (!SLIST_EMPTY(&server->deferred)) {
        struct MHD_Connection *connection = SLIST_FIRST(&server->deferred)->connection;
        SLIST_REMOVE_HEAD(&server->deferred, among_deferred);
        MHD_resume_connection(connection);
    }
    pthread_mutex_unlock(&server->lock);
}

void pg_http_announce(const pg_http_server *server, const char *path) {
    pg_http_say_address(server->listener, server->desc.name, path);
}

void pg_http_stop(pg_http_server *server) {
    if (!server)
        return;
    pthread_mutex_lock(&server->lock);
    server->stopping = true;
    pthread_mutex_unlock(&server->lock);
    pg_http_retry_deferred(server); /* the library aborts if it is stopped with a connection suspended */
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    pthread_mutex_destroy(&server->lock);
    free(server->connections);
    free(server);
}
