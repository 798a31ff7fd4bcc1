/* The HTTP side of the metrics. */
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clients.h"
#include "counters.h"

/* One thread serves every client without blocking, so a slow one costs a connection and nothing else. A
 * scraper is best known by its connection, which therefore lasts from one scrape to the next. */
enum { IDLE_SECONDS = 330 };

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, char *text, size_t size) {
    struct MHD_Response *response = MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    const enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request) {
    (void)version, (void)upload;
    pg_metrics *metrics = context;
    static char hint[] = "portglow serves GET /metrics\n";
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, hint, strlen(hint));
    if (strcmp(path, "/metrics") != 0)
        return reply(connection, MHD_HTTP_NOT_FOUND, hint, strlen(hint));
    /* An answer to the first call, which comes before the request is known to have ended, closes the
     * connection. */
    if (!*request) {
        *request = connection;
        return MHD_YES;
    }
    if (*upload_size > 0) {
        *upload_size = 0;
        return MHD_YES;
    }
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return MHD_NO;
    const int64_t now =
        pg_metrics_write(metrics, pg_metrics_clients_last_scrape(metrics->clients, connection),
                         pg_metrics_is_prometheus(connection), out);
    if (strcmp(method, "GET") == 0)
        pg_metrics_clients_note_scrape(metrics->clients, connection, now);
    const enum MHD_Result result = fclose(out) == 0 ? reply(connection, MHD_HTTP_OK, text, size) : MHD_NO;
    free(text);
    return result;
}

static struct addrinfo *resolve(const char *address, pg_error *error) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    const int length = colon ? (int)(colon - address) : 0;
    const bool bracketed = length > 2 && address[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST] = "127.0.0.1";
    if (length)
        snprintf(host, sizeof host, "%.*s", length - 2 * bracketed, address + bracketed);
    if (!*port || port[strspn(port, "0123456789")] || strtoull(port, NULL, 10) >= PG_PORTS ||
        strpbrk(host, bracketed ? "[]" : "[]:/")) {
        pg_fail_usage(error,
                      "--metrics cannot use \"%s\": give a port, or a host and a port, such as 9876, "
                      "0.0.0.0:9876 or [::1]:9876",
                      address);
        return NULL;
    }
    struct addrinfo *found = NULL;
    const int failure = getaddrinfo(
        host, port, &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        pg_fail(error, "--metrics cannot find %s: %s; give one of this machine's addresses", host,
                gai_strerror(failure));
    return found;
}

static int listen_at(const struct addrinfo *place) {
    const int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, place->ai_addr, place->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    const int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

void pg_metrics_announce(pg_metrics *metrics) {
    const int listener = MHD_get_daemon_info(metrics->server, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd;
    struct sockaddr_storage place = {0};
    socklen_t size = sizeof place;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&place, &size);
    getnameinfo((struct sockaddr *)&place, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool six = place.ss_family == AF_INET6;
    pg_say("metrics at http://%s%s%s:%s/metrics", six ? "[" : "", host, six ? "]" : "", port);
}

bool pg_metrics_serve(pg_metrics *metrics, const pg_metrics_desc *desc, pg_error *error) {
    struct addrinfo *places = resolve(desc->address, error);
    if (!places)
        return false;
    int listener = -1;
    for (const struct addrinfo *place = places; place && listener < 0; place = place->ai_next)
        listener = listen_at(place);
    if (listener < 0)
        pg_fail(
            error,
            "cannot serve metrics at %s: %s; choose a free port above 1023, at an address of this machine",
            desc->address, strerror(errno));
    freeaddrinfo(places);
    if (listener < 0)
        return false;

    metrics->desc = *desc;
    metrics->clients = pg_metrics_clients_create();
    metrics->server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, metrics, MHD_OPTION_LISTEN_SOCKET,
        listener, MHD_OPTION_CONNECTION_LIMIT, pg_metrics_clients_limit(metrics->clients),
        MHD_OPTION_NOTIFY_CONNECTION, pg_metrics_clients_notify, metrics->clients,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!metrics->server)
        return pg_fail(error,
                       "cannot start the metrics server: raise the limits on processes and open files");
    return true;
}

void pg_metrics_stop(pg_metrics *metrics) {
    if (metrics->server)
        MHD_stop_daemon(metrics->server);
    free(metrics->clients);
}
