#include "listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns the port, or NULL where the address is not sound. */
static const char *split(const char *address, char host[NI_MAXHOST]) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    const int length = colon ? (int)(colon - address) : 0;
    const bool bracketed = length > 2 && address[0] == '[' && colon[-1] == ']';
    if (length)
        snprintf(host, NI_MAXHOST, "%.*s", length - 2 * bracketed, address + bracketed);
    else
        snprintf(host, NI_MAXHOST, "127.0.0.1");
    const bool sound = *port && !port[strspn(port, "0123456789")] && strtoull(port, NULL, 10) <= UINT16_MAX &&
                       !strpbrk(host, bracketed ? "[]" : "[]:/");
    return sound ? port : NULL;
}

bool pg_http_is_loopback(const char *address) {
    char host[NI_MAXHOST];
    split(address, host);
    return strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0 || strcasecmp(host, "localhost") == 0;
}

static struct addrinfo *resolve(const pg_http_desc *desc, pg_error *error) {
    char host[NI_MAXHOST];
    const char *port = split(desc->address, host);
    if (!port) {
        pg_fail_usage(error,
                      "%s cannot use \"%s\": give a port, or a host and a port, such as 9876, "
                      "0.0.0.0:9876 or [::1]:9876",
                      desc->option, desc->address);
        return NULL;
    }
    struct addrinfo *found = NULL;
    const int failure = getaddrinfo(
        host, port, &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        pg_fail(error, "%s cannot find %s: %s; give one of this machine's addresses", desc->option, host,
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

int pg_http_listen(const pg_http_desc *desc, pg_error *error) {
    struct addrinfo *places = resolve(desc, error);
    if (!places)
        return -1;
    int listener = -1;
    for (const struct addrinfo *place = places; place && listener < 0; place = place->ai_next)
        listener = listen_at(place);
    if (listener < 0)
        pg_fail(error,
                "cannot serve %s at %s: %s; choose a free port above 1023, at an address of this machine",
                desc->name, desc->address, strerror(errno));
    freeaddrinfo(places);
    return listener;
}

void pg_http_say_address(int listener, const char *name, const char *path) {
    struct sockaddr_storage place = {0};
    socklen_t size = sizeof place;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&place, &size);
    getnameinfo((struct sockaddr *)&place, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool six = place.ss_family == AF_INET6;
    pg_say("%s at http://%s%s%s:%s%s", name, six ? "[" : "", host, six ? "]" : "", port, path);
}
