#include "pcap_handle.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    SNAPLEN = 262144,
    NO_PROTOCOL = ETH_P_802_3_MIN - 1, /* neither an EtherType nor one of the kernel's own numbers */
    UNBOUND = 0x10000, /* reaches the kernel as protocol 0, which an interface that is down accepts too */
    LOOPBACK_INDEX = 1
};

void pg_pcap_handle_close(pg_pcap_handle *handle) {
    if (!handle)
        return;
    if (handle->pcap)
        pcap_close(handle->pcap);
    pg_socket_filter_free(&handle->filter);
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
    if (strncmp(name, "nflog", strlen("nflog")) == 0 && strstr(detail, strerror(EPERM)))
        return pg_fail(
            error, "no permission to capture on %s; use sudo, and stop any other reader of that log", name);
    return fail_to_capture(name, detail[0] ? detail : pcap_statustostr(status), error);
}

/* A socket hears packets from the moment that it is bound, which is before libpcap lets it have a filter. So
 * it is first bound to a protocol that no packet has. Immediate mode would turn TPACKET_V3 off. */
static int activate(pg_pcap_handle *handle, const pg_live_desc *desc) {
    pcap_set_protocol_linux(handle->pcap, handle->any ? UNBOUND : NO_PROTOCOL);
    pcap_set_snaplen(handle->pcap, SNAPLEN);
    pcap_set_promisc(handle->pcap, !desc->no_promiscuous && !handle->any);
    pcap_set_timeout(handle->pcap, PG_BLOCK_MILLISECONDS);
    pcap_set_buffer_size(handle->pcap, (int)handle->ring_mib << 20);
    pcap_set_tstamp_precision(handle->pcap, PCAP_TSTAMP_PRECISION_NANO); /* not every device has it */
    return pcap_activate(handle->pcap);
}

static bool is_cooked(const pg_pcap_handle *handle) {
    int type = 0;
    getsockopt(handle->fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type != SOCK_RAW;
}

static bool prepare_ring(pg_pcap_handle *handle, const pg_pcap_request *request, pg_error *error) {
    if (!pg_kernel_ring_find(&handle->ring, handle->fd))
        return pg_fail(error, "cannot find the ring of %s in /proc/self/maps: %s; mount /proc", request->name,
                       strerror(errno));
    return !request->flow_hashes || pg_kernel_ring_add_flow_hashes(&handle->ring, handle->fd) ||
           fail_to_capture(request->name, strerror(errno), error);
}

static struct bpf_program *compile(const pg_pcap_handle *handle, const pg_pcap_request *request,
                                   pg_error *error) {
    pcap_t *cooked = handle->any ? pcap_open_dead(DLT_LINUX_SLL, SNAPLEN) : NULL;
    struct bpf_program *program =
        pg_live_filter_program(request->filter, cooked ? cooked : handle->pcap, request->name, error);
    if (cooked)
        pcap_close(cooked);
    return program;
}

/* Binds the socket to every protocol, behind a filter that rejects all packets. */
static bool bind_muted(pg_pcap_handle *handle, const char *name, pg_error *error) {
    if (!pg_pcap_handle_set_muted(handle, true, name, error))
        return false;
    const struct sockaddr_ll address = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = (int)handle->index};
    /* This spares the kernel from cloning each packet that leaves on lo, only for the filter to reject it. */
    const int on = 1;
    handle->incoming_only = handle->index == LOOPBACK_INDEX &&
                            setsockopt(handle->fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof on) == 0;
    return bind(handle->fd, (const struct sockaddr *)&address, sizeof address) == 0 ||
           fail_to_capture(name, strerror(errno), error);
}

static bool prepare(pg_pcap_handle *handle, const pg_pcap_request *request, pg_error *error) {
    const int type = pcap_datalink(handle->pcap);
    handle->link = type == DLT_RAW ? PG_LINK_RAW : (uint16_t)type;
    handle->stamp_unit = pcap_get_tstamp_precision(handle->pcap) == PCAP_TSTAMP_PRECISION_NANO ? 1 : 1000;
    handle->fd = pcap_get_selectable_fd(handle->pcap);
    if (handle->fd < 0)
        return fail_to_capture(request->name, "it is not a network interface", error);
    const struct sockaddr_ll address = bound_address(handle);
    handle->packet_socket = address.sll_family == AF_PACKET;
    handle->index = handle->packet_socket && !handle->any ? (uint32_t)address.sll_ifindex : 0;
    struct bpf_program *program = compile(handle, request, error);
    if (!program)
        return false;
    if (!handle->packet_socket)
        return pcap_setfilter(handle->pcap, program) == 0 ||
               explain(handle, request->name, PCAP_ERROR, error);
    const pg_socket_filter_desc filter = {request->filter->expression, program,
                                          .cooked = handle->any || is_cooked(handle),
                                          .loopback = handle->any || handle->index == LOOPBACK_INDEX};
    handle->filter = pg_socket_filter_create(&filter, handle->fd);
    return prepare_ring(handle, request, error) && bind_muted(handle, request->name, error);
}

/* libpcap's own `any` is a cooked socket, which has neither link headers nor segment sizes. A handle on lo
 * has both, and hears every interface once it is bound to none. */
pg_opening pg_pcap_handle_open(const pg_pcap_request *request, pg_pcap_handle **opened, pg_error *error) {
    char reason[PCAP_ERRBUF_SIZE], loopback[IF_NAMESIZE];
    pg_pcap_handle *handle = *opened = pg_alloc(1, sizeof *handle);
    handle->ring_mib = request->ring_mib;
    handle->any = strcmp(request->name, "any") == 0;
    handle->pcap = pcap_create(!handle->any                               ? request->name
                               : if_indextoname(LOOPBACK_INDEX, loopback) ? loopback
                                                                          : "lo",
                               reason);
    if (!handle->pcap) {
        fail_to_capture(request->name, reason, error);
        return PG_OPENING_FAILED;
    }
    int status = activate(handle, request->desc);
    if (status >= 0)
        status = pcap_setnonblock(handle->pcap, 1, reason);
    if (status < 0) {
        explain(handle, request->name, status, error);
        return status == PCAP_ERROR_IFACE_NOT_UP ? PG_OPENING_DOWN : PG_OPENING_FAILED;
    }
    return prepare(handle, request, error) ? PG_OPENING_DONE : PG_OPENING_FAILED;
}

bool pg_pcap_handle_set_muted(pg_pcap_handle *handle, bool muted, const char *name, pg_error *error) {
    if (!handle->packet_socket || muted == handle->muted)
        return true;
    if (!pg_live_filter_attach(handle->fd, muted ? NULL : &handle->filter.kernel))
        return fail_to_capture(name, strerror(errno), error);
    handle->muted = muted;
    return true;
}
