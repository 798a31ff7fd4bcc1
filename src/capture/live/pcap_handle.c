#include "pcap_handle.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    SNAPLEN = 262144,
    BLOCK_MILLISECONDS = 8,            /* immediate mode would turn TPACKET_V3 off */
    NO_PROTOCOL = ETH_P_802_3_MIN - 1, /* neither an EtherType nor one of the kernel's own numbers */
    LOOPBACK_INDEX = 1
};

void pg_pcap_handle_close(pg_pcap_handle *handle) {
    if (!handle)
        return;
    if (handle->pcap)
        pcap_close(handle->pcap);
    pcap_freecode(&handle->filter);
    free(handle);
}

/* pcap_stats would give 32-bit running totals, and read sysfs each time. The kernel's own counters start
 * again from 0 whenever they are read, so sums of them never wrap. */
void pg_pcap_handle_add_stats(const pg_pcap_handle *handle, pg_pcap_stats *stats) {
    struct tpacket_stats_v3 counts = {0};
    socklen_t size = sizeof counts;
    if (getsockopt(handle->fd, SOL_PACKET, PACKET_STATISTICS, &counts, &size) != 0)
        return;
    stats->offered += counts.tp_packets;
    stats->dropped += counts.tp_drops;
}

static struct sockaddr_ll bound_address(const pg_pcap_handle *handle) {
    struct sockaddr_ll address = {0};
    socklen_t size = sizeof address;
    getsockname(handle->fd, (struct sockaddr *)&address, &size);
    return address;
}

int pg_pcap_handle_bound_index(const pg_pcap_handle *handle) {
    return bound_address(handle).sll_ifindex;
}

static bool fail_to_capture(const char *name, const char *cause, pg_error *error) {
    return pg_fail(error, "cannot capture on %s: %s; portglow -D lists the interfaces", name, cause);
}

static bool explain(const pg_pcap_handle *handle, const char *name, int status, pg_error *error) {
    if (status == PCAP_ERROR_NO_SUCH_DEVICE)
        return pg_fail(error, "there is no interface named '%s'; portglow -D lists them", name);
    if (status == PCAP_ERROR_PERM_DENIED)
        return pg_fail(error, "no permission to capture on %s; use sudo, or run this once: %s", name,
                       pg_live_setcap_command().text);
    const char *detail = pcap_geterr(handle->pcap);
    return fail_to_capture(name, detail[0] ? detail : pcap_statustostr(status), error);
}

/* A socket hears packets from the moment that it is bound, which is before libpcap lets it have a filter. So
 * it is first bound to a protocol that no packet has. */
static int activate(pg_pcap_handle *handle, const pg_live_desc *desc, const char *name) {
    pcap_set_protocol_linux(handle->pcap, NO_PROTOCOL);
    pcap_set_snaplen(handle->pcap, SNAPLEN);
    pcap_set_promisc(handle->pcap, !desc->no_promiscuous && strcmp(name, "any") != 0);
    pcap_set_timeout(handle->pcap, BLOCK_MILLISECONDS);
    pcap_set_buffer_size(handle->pcap, (int)handle->ring_mib << 20);
    pcap_set_tstamp_precision(handle->pcap, PCAP_TSTAMP_PRECISION_NANO);
    return pcap_activate(handle->pcap);
}

/* Even an empty filter is compiled, since the kernel applies the snaplen only through one. */
static bool compile_filter(pg_pcap_handle *handle, const char *filter, const char *name, pg_error *error) {
    char ignored[PCAP_ERRBUF_SIZE];
    bpf_u_int32 network, mask;
    if (!filter || pcap_lookupnet(name, &network, &mask, ignored) != 0)
        mask = 0;
    return pcap_compile(handle->pcap, &handle->filter, filter ? filter : "", 1, mask) == 0 ||
           pg_fail_usage(error, "the filter does not work on %s: %s; see man pcap-filter", name,
                         pcap_geterr(handle->pcap));
}

static bool set_filter(pg_pcap_handle *handle, struct bpf_program *filter, const char *name,
                       pg_error *error) {
    const int status = pcap_setfilter(handle->pcap, filter);
    return status == 0 || explain(handle, name, status, error);
}

/* Binds the socket to every protocol, behind a filter that rejects all packets. */
static bool bind_muted(pg_pcap_handle *handle, const char *name, pg_error *error) {
    struct bpf_program reject_all = {1, &(struct bpf_insn)BPF_STMT(BPF_RET | BPF_K, 0)};
    if (!set_filter(handle, &reject_all, name, error))
        return false;
    const struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                        .sll_protocol = htons(ETH_P_ALL),
                                        .sll_ifindex = pg_pcap_handle_bound_index(handle)};
    /* Loopback shows each packet leaving and again arriving. libpcap discards the first copy, but only after
     * it has taken room in the ring or counted as a drop. */
    const int on = 1;
    handle->incoming_only = address.sll_ifindex == LOOPBACK_INDEX &&
                            setsockopt(handle->fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof on) == 0;
    return bind(handle->fd, (const struct sockaddr *)&address, sizeof address) == 0 ||
           fail_to_capture(name, strerror(errno), error);
}

pg_opening pg_pcap_handle_open(const pg_live_desc *desc, const char *name, uint32_t ring_mib,
                               pg_pcap_handle **opened, pg_error *error) {
    char reason[PCAP_ERRBUF_SIZE];
    pg_pcap_handle *handle = *opened = pg_alloc(1, sizeof *handle);
    handle->ring_mib = ring_mib;
    handle->pcap = pcap_create(name, reason);
    if (!handle->pcap) {
        fail_to_capture(name, reason, error);
        return PG_OPENING_FAILED;
    }
    int status = activate(handle, desc, name);
    if (status >= 0)
        status = pcap_setnonblock(handle->pcap, 1, reason);
    if (status < 0) {
        explain(handle, name, status, error);
        return status == PCAP_ERROR_IFACE_NOT_UP ? PG_OPENING_DOWN : PG_OPENING_FAILED;
    }
    const int type = pcap_datalink(handle->pcap);
    handle->link = type == DLT_RAW ? PG_LINK_RAW : (uint16_t)type;
    handle->fd = pcap_get_selectable_fd(handle->pcap);
    handle->packet_socket = bound_address(handle).sll_family == AF_PACKET;
    const bool ready = compile_filter(handle, desc->filter, name, error) &&
                       (!handle->packet_socket || bind_muted(handle, name, error));
    return ready ? PG_OPENING_DONE : PG_OPENING_FAILED;
}

bool pg_pcap_handle_start(pg_pcap_handle *handle, const char *name, pg_error *error) {
    return set_filter(handle, &handle->filter, name, error);
}
