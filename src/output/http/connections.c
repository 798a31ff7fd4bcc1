#include "connections.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>

typedef struct open_connection {
    int socket;
    bool ended; /* by us, and so out of the queue */
    int64_t value;
    TAILQ_ENTRY(open_connection) in_queue;
} open_connection;

struct pg_http_connections {
    uint32_t count, most;
    TAILQ_HEAD(, open_connection) queue; /* by their last answer, or else their start */
};

pg_http_connections *pg_http_connections_create(const pg_http_desc *desc) {
    pg_http_connections *connections = pg_alloc(1, sizeof *connections);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    connections->most = (uint32_t)PG_CLAMP(limit.rlim_cur / desc->limit_share, 1, desc->most_connections);
    TAILQ_INIT(&connections->queue);
    return connections;
}

uint32_t pg_http_connections_limit(const pg_http_connections *connections) {
    return connections->most + connections->most / 8 + 1;
}

static void take_from_queue(pg_http_connections *connections, open_connection *open) {
    if (open->ended)
        return;
    open->ended = true;
    TAILQ_REMOVE(&connections->queue, open, in_queue);
    connections->count--;
}

void pg_http_connections_notify(void *context, struct MHD_Connection *connection, void **own,
                                enum MHD_ConnectionNotificationCode code) {
    pg_http_connections *connections = context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        take_from_queue(connections, *own);
        free(*own);
        return;
    }
    if (connections->count == connections->most) {
        /* The server then sees its end, and closes it. */
        shutdown(TAILQ_FIRST(&connections->queue)->socket, SHUT_RDWR);
        take_from_queue(connections, TAILQ_FIRST(&connections->queue));
    }
    open_connection *open = *own = pg_alloc(1, sizeof *open);
    open->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    TAILQ_INSERT_TAIL(&connections->queue, open, in_queue);
    connections->count++;
}

static open_connection *state_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void pg_http_connections_note_answer(pg_http_connections *connections, struct MHD_Connection *connection) {
    open_connection *open = state_of(connection);
    if (open->ended)
        return;
    TAILQ_REMOVE(&connections->queue, open, in_queue);
    TAILQ_INSERT_TAIL(&connections->queue, open, in_queue);
}

int64_t *pg_http_connection_value(struct MHD_Connection *connection) {
    return &state_of(connection)->value;
}
