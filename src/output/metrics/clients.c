#include "clients.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>

/* For so long after the start, a Prometheus that is new to us may have been scraping the run before. */
#define RESTART_GRACE (120 * PG_SECOND)

enum {
    MOST_CONNECTIONS = 512,
    LIMIT_SHARE = 2, /* and at most one in so many of the descriptors allowed */
    MOST_SCRAPERS = 64
};

typedef struct open_connection {
    int socket;
    bool ended; /* by us, and so out of the queue */
    int64_t scraped;
    TAILQ_ENTRY(open_connection) in_queue;
} open_connection;

/* For clients that connect anew each time. */
typedef struct scraper {
    char name[160]; /* its address and User-Agent */
    int64_t scraped;
} scraper;

struct pg_metrics_clients {
    int64_t started;
    uint32_t count, most;
    TAILQ_HEAD(, open_connection) queue; /* by their last scrape, or else their start */
    scraper scrapers[MOST_SCRAPERS];
};

pg_metrics_clients *pg_metrics_clients_create(void) {
    pg_metrics_clients *clients = pg_alloc(1, sizeof *clients);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    clients->started = pg_now();
    clients->most = (uint32_t)PG_CLAMP(limit.rlim_cur / LIMIT_SHARE, 1, MOST_CONNECTIONS);
    TAILQ_INIT(&clients->queue);
    return clients;
}

uint32_t pg_metrics_clients_limit(const pg_metrics_clients *clients) {
    return clients->most + clients->most / 8 + 1;
}

static void take_from_queue(pg_metrics_clients *clients, open_connection *open) {
    if (open->ended)
        return;
    open->ended = true;
    TAILQ_REMOVE(&clients->queue, open, in_queue);
    clients->count--;
}

void pg_metrics_clients_notify(void *context, struct MHD_Connection *connection, void **own,
                               enum MHD_ConnectionNotificationCode code) {
    pg_metrics_clients *clients = context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        take_from_queue(clients, *own);
        free(*own);
        return;
    }
    if (clients->count == clients->most) {
        /* The server then sees its end, and closes it. */
        shutdown(TAILQ_FIRST(&clients->queue)->socket, SHUT_RDWR);
        take_from_queue(clients, TAILQ_FIRST(&clients->queue));
    }
    open_connection *open = *own = pg_alloc(1, sizeof *open);
    open->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    TAILQ_INSERT_TAIL(&clients->queue, open, in_queue);
    clients->count++;
}

/* One that is new takes the place of the one that came longest ago. */
static scraper *find_scraper(pg_metrics_clients *clients, struct MHD_Connection *connection) {
    const struct sockaddr *address =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    const char *agent = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_USER_AGENT);
    char host[64] = "";
    getnameinfo(address,
                address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
                host, sizeof host, NULL, 0, NI_NUMERICHOST);
    scraper wanted = {0}, *oldest = clients->scrapers;
    snprintf(wanted.name, sizeof wanted.name, "%s %.90s", host, agent ? agent : "");
    for (scraper *known = clients->scrapers; known < clients->scrapers + MOST_SCRAPERS; known++) {
        if (strcmp(known->name, wanted.name) == 0)
            return known;
        oldest = known->scraped < oldest->scraped ? known : oldest;
    }
    *oldest = wanted;
    return oldest;
}

static open_connection *state_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

bool pg_metrics_is_prometheus(struct MHD_Connection *connection) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "X-Prometheus-Scrape-Timeout-Seconds");
}

int64_t pg_metrics_clients_last_scrape(pg_metrics_clients *clients, struct MHD_Connection *connection) {
    const open_connection *open = state_of(connection);
    const int64_t last = open->scraped ? open->scraped : find_scraper(clients, connection)->scraped;
    if (last)
        return last;
    return pg_metrics_is_prometheus(connection) && pg_now() - clients->started < RESTART_GRACE
               ? clients->started
               : PG_FOREVER;
}

void pg_metrics_clients_note_scrape(pg_metrics_clients *clients, struct MHD_Connection *connection,
                                    int64_t now) {
    open_connection *open = state_of(connection);
    open->scraped = find_scraper(clients, connection)->scraped = now;
    if (open->ended)
        return;
    TAILQ_REMOVE(&clients->queue, open, in_queue);
    TAILQ_INSERT_TAIL(&clients->queue, open, in_queue);
}
