#include "subnets.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

#include "router_advertisement.h"

enum { MOST_LAYERS = 8 /* the kernel's limit on stacked devices */ };

typedef struct search {
    const pg_topology *topology;
    bool any;
    uint32_t captured[PG_MOST_INTERFACES]; /* their indexes, or 0 */
    void (*visit)(void *context, pg_prefix prefix);
    void *context;
} search;

// NOLINTNEXTLINE(misc-no-recursion): at most MOST_LAYERS deep
static bool is_on_captured(const search *self, uint32_t index, uint32_t depth) {
    bool found = self->any;
    for (uint32_t at = 0; index && at < PG_MOST_INTERFACES; at++)
        found |= self->captured[at] == index;
    const pg_device_info *device = pg_topology_find(self->topology, index);
    for (uint32_t at = 0; device && !found && depth < MOST_LAYERS && at < self->topology->count; at++) {
        const pg_device_info *lower = &self->topology->devices[at];
        found = (lower->master == index || lower->index == device->parent) &&
                is_on_captured(self, lower->index, depth + 1);
    }
    return found;
}

static pg_address address_of(const struct sockaddr *socket, int family) {
    pg_address address = {.version = family == AF_INET ? 4 : 6};
    if (family == AF_INET)
        memcpy(address.bytes, &((const struct sockaddr_in *)(const void *)socket)->sin_addr, 4);
    else
        memcpy(address.bytes, &((const struct sockaddr_in6 *)(const void *)socket)->sin6_addr, 16);
    return address;
}

static void visit_addresses(const search *self) {
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        const int family = each->ifa_addr && each->ifa_netmask ? each->ifa_addr->sa_family : AF_UNSPEC;
        if ((family != AF_INET && family != AF_INET6) ||
            !is_on_captured(self, if_nametoindex(each->ifa_name), 0))
            continue;
        const pg_address mask = address_of(each->ifa_netmask, family);
        uint32_t length = 0;
        for (size_t at = 0; at < sizeof mask.bytes; at++)
            length += (uint32_t)__builtin_popcount(mask.bytes[at]);
        if (length)
            self->visit(self->context, pg_prefix_of(address_of(each->ifa_addr, family), length));
    }
    freeifaddrs(all);
}

/* A machine that has its address from DHCPv6 knows its subnet only as such a route. */
static void visit_advertised_routes(const search *self) {
    FILE *routes = fopen("/proc/net/ipv6_route", "re");
    if (!routes)
        return;
    char network[33], length[3], flags[9], name[IF_NAMESIZE];
    while (fscanf(routes, "%32s %2s %*s %*s %*s %*s %*s %*s %8s %15s", network, length, flags, name) == 4) {
        const uint32_t bits = (uint32_t)strtoul(length, NULL, 16);
        if ((strtoul(flags, NULL, 16) & (RTF_ADDRCONF | RTF_GATEWAY)) != RTF_ADDRCONF ||
            bits < PG_WIDEST_ADVERTISED || !is_on_captured(self, if_nametoindex(name), 0))
            continue;
        pg_address address = {.version = 6};
        for (size_t at = 0; at < strlen(network) / 2; at++)
            address.bytes[at] = (uint8_t)strtoul((char[]){network[2 * at], network[2 * at + 1], 0}, NULL, 16);
        self->visit(self->context, pg_prefix_of(address, bits));
    }
    fclose(routes);
}

void pg_subnets_visit(const pg_live_desc *desc, const pg_topology *topology,
                      void (*visit)(void *context, pg_prefix prefix), void *context) {
    search self = {.topology = topology, .visit = visit, .context = context};
    for (uint32_t at = 0; at < desc->interface_count; at++) {
        self.any |= strcmp(desc->interfaces[at], "any") == 0;
        self.captured[at] = if_nametoindex(desc->interfaces[at]);
    }
    visit_addresses(&self);
    visit_advertised_routes(&self);
}
