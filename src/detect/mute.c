#include "mute.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static uint8_t bits_of(pg_transport transport) {
    return (uint8_t)((uint32_t)transport < PG_PORT_TRANSPORTS ? 1u << transport
                                                              : (1u << PG_PORT_TRANSPORTS) - 1);
}

static void set_port(pg_mutes *mutes, pg_transport transport, uint32_t port, bool muted) {
    uint8_t *bits = &mutes->transports[port % PG_PORTS];
    *bits = muted ? *bits | bits_of(transport) : *bits & (uint8_t)~bits_of(transport);
}

static bool has_port(const pg_mutes *mutes, pg_transport transport, uint32_t port) {
    return (mutes->transports[port % PG_PORTS] & bits_of(transport)) == bits_of(transport);
}

static bool parse_host(const char *text, pg_prefix *host) {
    host->length = 8 * PG_MAC_BYTES;
    return pg_prefix_parse(text, host) || pg_host_parse(text, &host->address);
}

/* Its place in the list, or the list's end. */
static uint32_t find_host(const pg_mutes *mutes, const pg_prefix *host) {
    uint32_t at = 0;
    while (at < mutes->host_count && memcmp(&mutes->hosts[at], host, sizeof *host) != 0)
        at++;
    return at;
}

static bool set_host(pg_mutes *mutes, const pg_prefix *host, bool muted) {
    const uint32_t at = find_host(mutes, host);
    if (muted && at == PG_MOST_MUTED_HOSTS)
        return false;
    if (muted && at == mutes->host_count)
        mutes->hosts[mutes->host_count++] = *host;
    else if (!muted && at < mutes->host_count)
        mutes->hosts[at] = mutes->hosts[--mutes->host_count];
    return true;
}

bool pg_mutes_set(pg_mutes *mutes, pg_mute mute, bool muted) {
    pg_prefix host;
    if (mute.by == PG_MUTE_HOST)
        return parse_host(mute.host, &host) && set_host(mutes, &host, muted);
    if (mute.by == PG_MUTE_KIND)
        mutes->kinds[mute.kind] = muted;
    else
        set_port(mutes, mute.transport, mute.port, muted);
    return true;
}

bool pg_mutes_has(const pg_mutes *mutes, pg_mute mute) {
    pg_prefix host;
    if (mute.by == PG_MUTE_HOST)
        return parse_host(mute.host, &host) && find_host(mutes, &host) < mutes->host_count;
    return mute.by == PG_MUTE_KIND ? mutes->kinds[mute.kind] : has_port(mutes, mute.transport, mute.port);
}

static bool is_party(const pg_prefix *host, const pg_parties *parties) {
    return pg_prefix_holds(host, &parties->culprit) || pg_prefix_holds(host, &parties->victim) ||
           pg_prefix_holds(host, &parties->mac);
}

bool pg_mutes_cover(const pg_mutes *mutes, const pg_alert *alert) {
    for (uint32_t at = 0; at < mutes->host_count; at++)
        if (is_party(&mutes->hosts[at], &alert->parties))
            return true;
    return mutes->kinds[alert->kind] || (alert->has_port && has_port(mutes, alert->transport, alert->port));
}

static pg_transport find_transport(const char *name) {
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        if (strcasecmp(name, pg_transport_name(transport)) == 0)
            return transport;
    return PG_TRANSPORT_NONE;
}

/* "123", "udp/123" or "123/udp"; with `last_port`, also "tcp/8000-8099". */
static bool parse_ports(char *item, pg_mute *mute, uint32_t *last_port) {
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
        last_port && *ports == '-' && isdigit((uint8_t)ports[1]) ? strtoull(ports + 1, &ports, 10) : first;
    if (*ports || first > last || last >= PG_PORTS)
        return false;
    *mute = (pg_mute){PG_MUTE_PORT, transport, .port = (uint32_t)first};
    if (last_port)
        *last_port = (uint32_t)last;
    return true;
}

bool pg_mute_parse(const char *text, pg_mute *mute, uint32_t *last_port) {
    for (pg_alert_kind kind = 0; kind < PG_ALERT_KINDS; kind++)
        if (strcasecmp(text, pg_alert_kind_name(kind)) == 0) {
            *mute = (pg_mute){.by = PG_MUTE_KIND, .kind = kind};
            return true;
        }
    *mute = (pg_mute){.by = PG_MUTE_HOST, .host = text};
    if (parse_host(text, &(pg_prefix){0}))
        return true;
    char *const copy = pg_copy(text, strlen(text) + 1);
    const bool good = parse_ports(copy, mute, last_port);
    free(copy);
    return good;
}

static bool add_item(pg_mutes *mutes, const char *item, const char *text, pg_error *error) {
    pg_mute mute;
    uint32_t last_port = 0;
    if (!pg_mute_parse(item, &mute, &last_port))
        return pg_fail_usage(
            error,
            "--mute cannot use \"%s\": give ports such as 123 or tcp/8000-8099, addresses such as "
            "10.0.0.66, 10.0.8.0/24 or 02:00:0a:00:00:0b, or kinds of alert such as scan",
            text);
    for (; mute.port <= last_port; mute.port++)
        if (!pg_mutes_set(mutes, mute, true))
            return pg_fail_usage(error, "--mute has room for %d hosts: join neighbours into networks",
                                 PG_MOST_MUTED_HOSTS);
    return true;
}

bool pg_mutes_add(pg_mutes *mutes, const char *text, pg_error *error) {
    char *copy = pg_copy(text, strlen(text) + 1), *rest = NULL;
    bool good = true;
    for (char *item = strtok_r(copy, ", \t", &rest); item && good; item = strtok_r(NULL, ", \t", &rest))
        good = add_item(mutes, item, text, error);
    free(copy);
    return good;
}
