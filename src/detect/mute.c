#include "mute.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static uint8_t bits_of(pg_transport transport) {
    return (uint8_t)((uint32_t)transport < PG_PORT_TRANSPORTS ? 1u << transport
                                                              : (1u << PG_PORT_TRANSPORTS) - 1);
}

void pg_mutes_set(pg_mutes *mutes, pg_transport transport, uint32_t port, bool muted) {
    uint8_t *bits = &mutes->transports[port % PG_PORTS];
    *bits = muted ? *bits | bits_of(transport) : *bits & (uint8_t)~bits_of(transport);
}

bool pg_mutes_has(const pg_mutes *mutes, pg_transport transport, uint32_t port) {
    return (mutes->transports[port % PG_PORTS] & bits_of(transport)) == bits_of(transport);
}

static pg_transport find_transport(const char *name) {
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        if (strcasecmp(name, pg_transport_name(transport)) == 0)
            return transport;
    return PG_TRANSPORT_NONE;
}

static bool add_item(pg_mutes *mutes, char *item) {
    pg_transport transport = PG_TRANSPORT_NONE;
    char *ports = item, *slash = strchr(item, '/');
    if (slash) {
        *slash = '\0';
        const bool ports_first = isdigit((uint8_t)*item);
        transport = find_transport(ports_first ? slash + 1 : item);
        ports = ports_first ? item : slash + 1;
    }
    if ((slash && transport == PG_TRANSPORT_NONE) || !isdigit((uint8_t)*ports))
        return false;
    const uint64_t first = strtoull(ports, &ports, 10);
    const uint64_t last =
        *ports == '-' && isdigit((uint8_t)ports[1]) ? strtoull(ports + 1, &ports, 10) : first;
    if (*ports || first > last || last >= PG_PORTS)
        return false;
    for (uint32_t port = (uint32_t)first; port <= last; port++)
        pg_mutes_set(mutes, transport, port, true);
    return true;
}

bool pg_mutes_add(pg_mutes *mutes, const char *text, pg_error *error) {
    char *copy = pg_copy(text, strlen(text) + 1), *rest = NULL;
    bool good = true;
    for (char *item = strtok_r(copy, ", \t", &rest); item && good; item = strtok_r(NULL, ", \t", &rest))
        good = add_item(mutes, item);
    free(copy);
    return good || pg_fail_usage(error,
                                 "--mute cannot use \"%s\": give ports from 0 to 65535, such as 123, udp/123 "
                                 "or tcp/8000-8099",
                                 text);
}
