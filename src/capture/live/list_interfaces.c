/* -D. Traffic comes from the kernel's own counters, so listing needs no privileges. */
#include "portglow/capture/live.h"

#include <errno.h>
#include <ifaddrs.h>
#include <linux/if_link.h>
#include <pcap/pcap.h>
#include <string.h>

#include "portglow/base/text.h"

#define SAMPLE (500 * PG_MILLISECOND)

static const struct rtnl_link_stats *counters_of(const struct ifaddrs *entry) {
    return !entry->ifa_addr || entry->ifa_addr->sa_family == AF_PACKET ? entry->ifa_data : NULL;
}

static const struct rtnl_link_stats *find_counters(const struct ifaddrs *entry, const char *name) {
    for (; entry; entry = entry->ifa_next)
        if (counters_of(entry) && strcmp(entry->ifa_name, name) == 0)
            return counters_of(entry);
    return NULL;
}

static const char *state_of(const pcap_if_t *device) {
    if (!(device->flags & PCAP_IF_UP))
        return "down";
    return device->flags & PCAP_IF_RUNNING ? "up" : "no carrier";
}

/* libpcap also offers D-Bus, USB and Bluetooth, which carry no network packets, and nfqueue, which would take
 * packets from the program that they are queued for. */
static bool shows_network_packets(const pcap_if_t *device, const struct ifaddrs *interfaces) {
    for (const struct ifaddrs *entry = interfaces; entry; entry = entry->ifa_next)
        if (strcmp(entry->ifa_name, device->name) == 0)
            return true;
    return strcmp(device->name, "any") == 0 || strcmp(device->name, "nflog") == 0;
}

static void print_device(const pcap_if_t *device, const struct ifaddrs *before, const struct ifaddrs *after,
                         double seconds) {
    const struct rtnl_link_stats *first = find_counters(before, device->name);
    const struct rtnl_link_stats *last = find_counters(after, device->name);
    char name[128];
    pg_text_clean(name, sizeof name, device->name);
    if (!first || !last) {
        printf("%-18s %-11s %s\n", name, device->flags & PCAP_IF_UP ? "up" : "-",
               device->description ? device->description : "-");
        return;
    }
    /* The counters have 32 bits, and so must their differences. */
    const uint32_t in = last->rx_packets - first->rx_packets, out = last->tx_packets - first->tx_packets;
    printf("%-18s %-11s ", name, state_of(device));
    if (in || out)
        printf("%s in, %s out\n", pg_text_si(in / seconds, "pps").text,
               pg_text_si(out / seconds, "pps").text);
    else
        puts("idle");
}

static bool fail_to_list(const char *cause, pg_error *error) {
    return pg_fail(error, "cannot list the interfaces: %s; allow netlink sockets", cause);
}

static bool sample(struct ifaddrs **counters, pg_error *error) {
    return getifaddrs(counters) == 0 || fail_to_list(strerror(errno), error);
}

bool pg_live_list(pg_error *error) {
    char reason[PCAP_ERRBUF_SIZE];
    pcap_if_t *devices;
    if (pcap_findalldevs(&devices, reason) != 0)
        return fail_to_list(reason, error);
    struct ifaddrs *before = NULL, *after = NULL;
    const int64_t start = pg_now();
    bool ok = sample(&before, error);
    pg_sleep(SAMPLE);
    ok = ok && sample(&after, error);
    if (ok) {
        const double seconds = (double)(pg_now() - start) / PG_SECOND;
        printf("%-18s %-11s %s\n", "INTERFACE", "STATE", "TRAFFIC");
        for (const pcap_if_t *device = devices; device; device = device->next)
            if (shows_network_packets(device, after))
                print_device(device, before, after, seconds);
    }
    freeifaddrs(before);
    freeifaddrs(after);
    pcap_freealldevs(devices);
    return ok;
}
