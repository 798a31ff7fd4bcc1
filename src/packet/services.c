#include "portglow/packet/services.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/assets.h"

enum { MOST_SERVICES = 512 };

typedef struct service {
    uint32_t port;
    pg_transport transport; /* PG_TRANSPORT_NONE for any */
    char name[24];
} service;

static service services[MOST_SERVICES];
static uint32_t service_count;
static uint16_t first_row[PG_PORTS]; /* one more than a port's first row; 0 where it has none */

static service parse_row(const char *line) {
    char *rest;
    service row = {.port = (uint32_t)strtoul(line, &rest, 10)};
    const char *transport = rest + 1, *name = strchr(transport, ' ') + 1;
    while (row.transport < PG_TRANSPORT_NONE &&
           strncmp(transport, pg_transport_name(row.transport), (size_t)(name - 1 - transport)) != 0)
        row.transport++;
    memcpy(row.name, name, PG_MIN(strcspn(name, "\n"), sizeof row.name - 1));
    return row;
}

static void load_services(void) {
    for (const char *line = pg_asset("assets/services.txt"); *line; line = strchr(line, '\n') + 1) {
        assert(service_count < MOST_SERVICES);
        if (*line != '#')
            services[service_count++] = parse_row(line);
    }
    for (uint32_t row = service_count; row > 0; row--)
        first_row[services[row - 1].port] = (uint16_t)row;
}

const char *pg_service_name(pg_transport transport, uint32_t port) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_services);
    if (port >= PG_PORTS || first_row[port] == 0)
        return NULL;
    for (const service *row = &services[first_row[port] - 1];
         row < services + service_count && row->port == port; row++)
        if (row->transport == transport || row->transport == PG_TRANSPORT_NONE ||
            transport == PG_TRANSPORT_NONE)
            return row->name;
    return NULL;
}
