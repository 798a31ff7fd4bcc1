#include "topology.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { REPLY_SIZE = 64 << 10, MOST_LAYERS = 8 /* the kernel's limit on stacked devices */ };

/* A tunnel or a veth names a link too, but what that link shows is other packets. */
static bool passes_frames_to_parent(const char *kind) {
    static const char *const kinds[] = {"vlan", "macvlan", "macvtap", "ipvlan", "ipvtap"};
    for (size_t index = 0; index < PG_COUNT(kinds); index++)
        if (strcmp(kind, kinds[index]) == 0)
            return true;
    return false;
}

static const void *find_attribute(const struct rtattr *each, size_t size, uint16_t type) {
    for (; RTA_OK(each, size); each = RTA_NEXT(each, size))
        if ((each->rta_type & NLA_TYPE_MASK) == type)
            return RTA_DATA(each);
    return NULL;
}

static const void *link_attribute(const struct nlmsghdr *message, uint16_t type) {
    return find_attribute(IFLA_RTA(NLMSG_DATA(message)), IFLA_PAYLOAD(message), type);
}

static uint32_t link_number(const struct nlmsghdr *message, uint16_t type) {
    const uint32_t *value = link_attribute(message, type);
    return value ? *value : 0;
}

static bool has_lro(int fd, const char *name) {
    struct ethtool_value flags = {.cmd = ETHTOOL_GFLAGS};
    struct ifreq request = {.ifr_data = (char *)&flags};
    strncpy(request.ifr_name, name, IFNAMSIZ - 1);
    return ioctl(fd, SIOCETHTOOL, &request) == 0 && flags.data & ETH_FLAG_LRO;
}

uint64_t pg_topology_speed(int fd, const char *name) {
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_data = (char *)&settings};
    strncpy(request.ifr_name, name, IFNAMSIZ - 1);
    const bool known = ioctl(fd, SIOCETHTOOL, &request) == 0 && ethtool_cmd_speed(&settings) <= INT32_MAX;
    return known ? ethtool_cmd_speed(&settings) * UINT64_C(1000000) : 0;
}

static pg_device_info describe(int fd, const struct nlmsghdr *message) {
    const struct rtattr *info = link_attribute(message, IFLA_LINKINFO);
    const char *kind = info ? find_attribute(info, RTA_PAYLOAD(info - 1), IFLA_INFO_KIND) : NULL;
    const char *name = link_attribute(message, IFLA_IFNAME);
    const bool stacked = kind && passes_frames_to_parent(kind) && !link_attribute(message, IFLA_LINK_NETNSID);
    return (pg_device_info){.index = (uint32_t)((const struct ifinfomsg *)NLMSG_DATA(message))->ifi_index,
                            .mtu = link_number(message, IFLA_MTU),
                            .master = link_number(message, IFLA_MASTER),
                            .parent = stacked ? link_number(message, IFLA_LINK) : 0,
                            .vlan = kind && strcmp(kind, "vlan") == 0,
                            .lro = name && has_lro(fd, name)};
}

static bool receive_devices(int fd, pg_topology *topology, struct nlmsghdr *reply) {
    for (uint32_t room = 0;;) {
        const ssize_t received = TEMP_FAILURE_RETRY(recv(fd, reply, REPLY_SIZE, 0));
        if (received <= 0)
            return false;
        size_t size = (size_t)received;
        for (const struct nlmsghdr *each = reply; NLMSG_OK(each, size); each = NLMSG_NEXT(each, size)) {
            if (each->nlmsg_type == NLMSG_ERROR)
                errno = -((const struct nlmsgerr *)NLMSG_DATA(each))->error;
            if (each->nlmsg_type != RTM_NEWLINK)
                return each->nlmsg_type == NLMSG_DONE;
            if (topology->count == room)
                topology->devices =
                    pg_realloc(topology->devices, room = 2 * room + 16, sizeof(pg_device_info));
            topology->devices[topology->count++] = describe(fd, each);
        }
    }
}

static int by_index(const void *one, const void *other) {
    const pg_device_info *a = one, *b = other;
    return (a->index > b->index) - (a->index < b->index);
}

bool pg_topology_read(pg_topology *topology, pg_error *error) {
    const struct {
        struct nlmsghdr header;
        struct ifinfomsg body;
    } request = {.header = {sizeof request, RTM_GETLINK, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}};
    *topology = (pg_topology){0};
    struct nlmsghdr *reply = pg_alloc(REPLY_SIZE, 1);
    const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    const bool ok =
        (fd >= 0 && send(fd, &request, sizeof request, 0) > 0 && receive_devices(fd, topology, reply)) ||
        pg_fail(error, "cannot list the interfaces: %s; allow netlink sockets", strerror(errno));
    if (fd >= 0)
        close(fd);
    free(reply);
    if (!ok) {
        free(topology->devices);
        *topology = (pg_topology){0};
    }
    if (topology->count)
        qsort(topology->devices, topology->count, sizeof(pg_device_info), by_index);
    return ok;
}

pg_device_info *pg_topology_find(const pg_topology *topology, uint32_t index) {
    const pg_device_info key = {.index = index};
    return topology->count ? bsearch(&key, topology->devices, topology->count, sizeof key, by_index) : NULL;
}

bool pg_topology_has_upper(const pg_topology *topology, uint32_t index) {
    for (const pg_device_info *each = topology->devices; each < topology->devices + topology->count; each++)
        if (each->index == index ? each->master : each->parent == index && !each->vlan)
            return true;
    return false;
}

/* A wire has the lowest index among its devices, so it keeps its number while others come and go. */
static void join(pg_topology *topology, pg_device_info *one, pg_device_info *other) {
    const uint32_t first = one->wire ? one->wire : one->index,
                   second = other->wire ? other->wire : other->index;
    one->wire = first;
    other->wire = second;
    for (pg_device_info *each = topology->devices; each < topology->devices + topology->count; each++)
        if (each->wire == PG_MAX(first, second))
            each->wire = PG_MIN(first, second);
}

static bool counts(const pg_device_info *device) {
    return device->captured && !device->covered;
}

/* Joins `lower` with each captured device that is stacked on `layer`, directly or not. */
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_LAYERS deep
static void join_uppers(pg_topology *topology, pg_device_info *lower, const pg_device_info *layer,
                        uint32_t depth) {
    for (pg_device_info *upper = topology->devices; upper < topology->devices + topology->count; upper++) {
        if (upper->index != layer->master && upper->parent != layer->index)
            continue;
        if (counts(upper))
            join(topology, lower, upper);
        else if (depth < MOST_LAYERS)
            join_uppers(topology, lower, upper, depth + 1);
    }
}

/* A VLAN's packets count on its parent, where they have their tag and their full length. */
static bool is_covered(const pg_topology *topology, const pg_device_info *device) {
    for (uint32_t depth = 0; depth < MOST_LAYERS && device && device->vlan; depth++) {
        device = pg_topology_find(topology, device->parent);
        if (device && device->captured)
            return true;
    }
    return false;
}

void pg_topology_group(pg_topology *topology, bool filtered) {
    for (uint32_t at = 0; at < topology->count; at++)
        topology->devices[at].covered = !filtered && is_covered(topology, &topology->devices[at]);
    for (uint32_t at = 0; at < topology->count; at++)
        if (counts(&topology->devices[at]))
            join_uppers(topology, &topology->devices[at], &topology->devices[at], 1);
}
