#include "pcap_handle.h"

#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    SNAPLEN = 262144,
    BLOCK_MILLISECONDS = 8, /* immediate mode would turn TPACKET_V3 off */
    ALL_RINGS_MIB = 128,
    SMALLEST_RING_MIB = 8,
    LARGEST_RING_MIB = 64,
    FANOUT_IGNORE_OUTGOING = 0x4000 /* Linux 6.2; earlier kernels ignore the bit, and their headers lack it */
};

void pg_pcap_handle_close(pg_pcap_handle *ring) {
    if (ring && ring->pcap)
        pcap_close(ring->pcap);
    free(ring);
}

/* pcap_stats would give a 32-bit running total, and read sysfs each time. The kernel's own counter starts
 * again from 0 whenever it is read, so sums of it never wrap. */
uint32_t pg_pcap_handle_take_drops(const pg_pcap_handle *ring) {
    struct tpacket_stats_v3 counts = {0};
    socklen_t size = sizeof counts;
    return getsockopt(ring->fd, SOL_PACKET, PACKET_STATISTICS, &counts, &size) == 0 ? counts.tp_drops : 0;
}

static struct sockaddr_ll bound_address(const pg_pcap_handle *ring) {
    struct sockaddr_ll address = {0};
    socklen_t size = sizeof address;
    getsockname(ring->fd, (struct sockaddr *)&address, &size);
    return address;
}

int pg_pcap_handle_bound_index(const pg_pcap_handle *ring) {
    return bound_address(ring).sll_ifindex;
}

static bool explain(const pg_pcap_handle *ring, const char *name, int status, pg_error *error) {
    if (status == PCAP_ERROR_NO_SUCH_DEVICE)
        return pg_fail(error, "there is no interface named '%s'; portglow -D lists them", name);
    if (status == PCAP_ERROR_PERM_DENIED)
        return pg_fail(error, "no permission to capture on %s; use sudo, or run this once: %s", name,
                       pg_live_setcap_command().text);
    const char *detail = pcap_geterr(ring->pcap);
    return pg_fail(error, "cannot capture on %s: %s; portglow -D lists the interfaces", name,
                   detail[0] ? detail : pcap_statustostr(status));
}

static int activate(pg_pcap_handle *ring, const pg_live_desc *desc, const char *name, uint32_t count) {
    const uint32_t share = ALL_RINGS_MIB / (count * desc->interface_count);
    pcap_set_snaplen(ring->pcap, SNAPLEN);
    pcap_set_promisc(ring->pcap, !desc->no_promiscuous && strcmp(name, "any") != 0);
    pcap_set_timeout(ring->pcap, BLOCK_MILLISECONDS);
    pcap_set_buffer_size(ring->pcap, PG_CLAMP((int)share, SMALLEST_RING_MIB, LARGEST_RING_MIB) << 20);
    pcap_set_tstamp_precision(ring->pcap, PCAP_TSTAMP_PRECISION_NANO);
    return pcap_activate(ring->pcap);
}

/* Even an empty filter is installed, since the kernel applies the snaplen only through one. */
static bool set_filter(pg_pcap_handle *ring, const char *filter, const char *name, pg_error *error) {
    char ignored[PCAP_ERRBUF_SIZE];
    bpf_u_int32 network, mask;
    if (!filter || pcap_lookupnet(name, &network, &mask, ignored) != 0)
        mask = 0;
    struct bpf_program program;
    if (pcap_compile(ring->pcap, &program, filter ? filter : "", 1, mask) != 0)
        return pg_fail_usage(error, "the filter does not work on %s: %s; see man pcap-filter", name,
                             pcap_geterr(ring->pcap));
    const int status = pcap_setfilter(ring->pcap, &program);
    pcap_freecode(&program);
    return status == 0 || explain(ring, name, status, error);
}

static pg_opening open_ring(pg_pcap_handle *ring, const pg_live_desc *desc, const char *name, uint32_t count,
                            pg_error *error) {
    char reason[PCAP_ERRBUF_SIZE];
    ring->pcap = pcap_create(name, reason);
    if (!ring->pcap) {
        pg_fail(error, "cannot capture on %s: %s; portglow -D lists the interfaces", name, reason);
        return PG_OPENING_FAILED;
    }
    int status = activate(ring, desc, name, count);
    if (status >= 0)
        status = pcap_setnonblock(ring->pcap, 1, reason);
    if (status < 0) {
        explain(ring, name, status, error);
        return status == PCAP_ERROR_IFACE_NOT_UP ? PG_OPENING_DOWN : PG_OPENING_FAILED;
    }
    const int type = pcap_datalink(ring->pcap);
    ring->link = type == DLT_RAW ? PG_LINK_RAW : (uint16_t)type;
    ring->fd = pcap_get_selectable_fd(ring->pcap);
    ring->packet_socket = bound_address(ring).sll_family == AF_PACKET;
    return set_filter(ring, desc->filter, name, error) ? PG_OPENING_DONE : PG_OPENING_FAILED;
}

/* Loopback shows each packet leaving and again arriving. libpcap discards the first copy, but only after it
 * has taken room in the ring or counted as a drop. */
static bool skip_loopback_copies(const pg_pcap_handle *ring) {
    enum { LOOPBACK_INDEX = 1 };
    const int on = 1;
    return pg_pcap_handle_bound_index(ring) == LOOPBACK_INDEX &&
           setsockopt(ring->fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof on) == 0;
}

/* A packet goes to the ring of the CPU that received it, so that CPUs never share a lock, and to another ring
 * when that one is full. The first to join has the kernel choose a free group: `*group` is negative until
 * then. */
static bool join_fanout(const pg_pcap_handle *ring, bool incoming_only, int *group) {
    const int mode =
        PACKET_FANOUT_CPU | PACKET_FANOUT_FLAG_ROLLOVER | (incoming_only ? FANOUT_IGNORE_OUTGOING : 0);
    uint32_t request = *group < 0 ? (uint32_t)(mode | PACKET_FANOUT_FLAG_UNIQUEID) << 16
                                  : (uint32_t)mode << 16 | (uint32_t)*group;
    socklen_t size = sizeof request;
    if (setsockopt(ring->fd, SOL_PACKET, PACKET_FANOUT, &request, size) != 0 ||
        getsockopt(ring->fd, SOL_PACKET, PACKET_FANOUT, &request, &size) != 0)
        return false;
    *group = (int)(request & 0xffff);
    return true;
}

static pg_opening open_all(const pg_live_desc *desc, const char *name, pg_pcap_handle **rings, uint32_t count,
                           pg_error *error) {
    int group = -1;
    for (uint32_t queue = 0; queue < count; queue++) {
        rings[queue] = pg_alloc(1, sizeof **rings);
        const pg_opening opening = open_ring(rings[queue], desc, name, count, error);
        if (opening != PG_OPENING_DONE || !rings[queue]->packet_socket)
            return opening;
        const bool incoming_only = skip_loopback_copies(rings[queue]);
        if (count > 1 && !join_fanout(rings[queue], incoming_only, &group)) {
            pg_fail(error, "cannot share %s among threads: %s; use --threads 1", name, strerror(errno));
            return PG_OPENING_FAILED;
        }
    }
    return PG_OPENING_DONE;
}

pg_opening pg_pcap_handles_open(const pg_live_desc *desc, const char *name, pg_pcap_handle **rings,
                                uint32_t count, pg_error *error) {
    for (uint32_t queue = 0; queue < count; queue++)
        rings[queue] = NULL;
    const pg_opening opening = open_all(desc, name, rings, count, error);

    /* A socket hears everything until it joins its group, so capture begins only now, for all at once. */
    const int64_t since = pg_stamp_now();
    for (uint32_t queue = 0; queue < count && rings[queue]; queue++) {
        if (opening != PG_OPENING_DONE) {
            pg_pcap_handle_close(rings[queue]);
            rings[queue] = NULL;
        } else if (rings[queue]->packet_socket) {
            rings[queue]->since = since;
            pg_pcap_handle_take_drops(rings[queue]);
        }
    }
    return opening;
}
