#include "filter.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <net/if_arp.h>
#include <pcap/sll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define ANCILLARY(field) ((uint32_t)(SKF_AD_OFF + (field)))

struct pg_compiled_filter {
    pg_compiled_filter *next;
    int link_type;
    bpf_u_int32 mask;
    struct bpf_program program;
};

/* Only `ip broadcast` depends on it. */
static bpf_u_int32 netmask(const char *expression, const char *name) {
    char ignored[PCAP_ERRBUF_SIZE];
    bpf_u_int32 network, mask;
    return strstr(expression, "broadcast") && pcap_lookupnet(name, &network, &mask, ignored) == 0 ? mask : 0;
}

/* Even an empty filter is compiled, since the kernel applies the snaplen only through one. */
static struct bpf_program *find_or_compile(pg_live_filter *filter, pcap_t *pcap, const char *name,
                                           pg_error *error) {
    const char *expression = filter->expression ? filter->expression : "";
    pg_compiled_filter wanted = {filter->compiled, pcap_datalink(pcap), netmask(expression, name), {0}};
    for (pg_compiled_filter *known = filter->compiled; known; known = known->next)
        if (known->link_type == wanted.link_type && known->mask == wanted.mask)
            return &known->program;
    if (pcap_compile(pcap, &wanted.program, expression, 1, wanted.mask) != 0) {
        pg_fail_usage(error, "the filter does not work on %s: %s; see man pcap-filter", name,
                      pcap_geterr(pcap));
        return NULL;
    }
    filter->compiled = pg_copy(&wanted, sizeof wanted);
    return &filter->compiled->program;
}

struct bpf_program *pg_live_filter_program(pg_live_filter *filter, pcap_t *pcap, const char *name,
                                           pg_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* handles are opened side by side */
    pthread_mutex_lock(&lock);
    struct bpf_program *program = find_or_compile(filter, pcap, name, error);
    pthread_mutex_unlock(&lock);
    return program;
}

void pg_live_filter_free(pg_live_filter *filter) {
    for (pg_compiled_filter *each; (each = filter->compiled); free(each)) {
        filter->compiled = each->next;
        pcap_freecode(&each->program);
    }
}

static bool loads_from_packet(const struct bpf_insn *step) {
    const uint32_t mode = BPF_MODE(step->code);
    return (BPF_CLASS(step->code) == BPF_LD || BPF_CLASS(step->code) == BPF_LDX) &&
           (mode == BPF_ABS || mode == BPF_IND || mode == BPF_MSH);
}

/* The kernel has no cooked header, but gives its fields as ancillary data, and finds the network header. */
static void remove_cooked_header(struct bpf_insn *step) {
    const bool absolute = BPF_MODE(step->code) == BPF_ABS;
    if (!loads_from_packet(step) || step->k >= ANCILLARY(0))
        return;
    if (step->k >= SLL_HDR_LEN)
        step->k += (uint32_t)(SKF_NET_OFF - SLL_HDR_LEN);
    else if (absolute && step->k == offsetof(struct sll_header, sll_pkttype))
        step->k = ANCILLARY(SKF_AD_PKTTYPE);
    else if (absolute && step->k == offsetof(struct sll_header, sll_hatype))
        step->k = ANCILLARY(SKF_AD_HATYPE);
    else if (absolute && step->k == offsetof(struct sll_header, sll_protocol))
        step->k = ANCILLARY(SKF_AD_PROTOCOL);
}

static void append(struct bpf_program *program, const struct bpf_insn *steps, uint32_t count) {
    program->bf_insns = pg_realloc(program->bf_insns, program->bf_len + count, sizeof *steps);
    memcpy(program->bf_insns + program->bf_len, steps, count * sizeof *steps);
    program->bf_len += count;
}

static void build_kernel_program(pg_socket_filter *filter, bool loopback) {
    static const struct bpf_insn reject_leaving_loopback[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ANCILLARY(SKF_AD_PKTTYPE)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ANCILLARY(SKF_AD_HATYPE)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPHRD_LOOPBACK, 0, 1), BPF_STMT(BPF_RET | BPF_K, 0)};
    const struct bpf_insn pass_long_frames[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, filter->longest_judged, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, PG_RING_BLOCK_SIZE)};
    filter->kernel.bf_len = 0;
    if (loopback)
        append(&filter->kernel, reject_leaving_loopback, PG_COUNT(reject_leaving_loopback));
    if (filter->longest_judged != UINT32_MAX)
        append(&filter->kernel, pass_long_frames, PG_COUNT(pass_long_frames));
    if (filter->longest_judged)
        append(&filter->kernel, filter->whole.bf_insns, filter->whole.bf_len);
    else
        append(&filter->kernel, &(struct bpf_insn)BPF_STMT(BPF_RET | BPF_K, 0), 1);
}

/* Addresses, protocols and ports are the same in all of a frame's packets. Lengths and bytes are not. */
static bool tells_segments_apart(const char *expression) {
    return strchr(expression, '[') || strstr(expression, "len") || strstr(expression, "less") ||
           strstr(expression, "greater") || strstr(expression, "byte");
}

pg_socket_filter pg_socket_filter_create(const pg_socket_filter_desc *desc, int fd) {
    /* Beyond the second, BIG TCP may have put a header before the ports. */
    enum { LONGEST_ETHERNET = 1522, LONGEST_IP = 65535 };
    pg_socket_filter filter = {.judge_segments = desc->expression && tells_segments_apart(desc->expression)};
    filter.longest_judged = filter.judge_segments ? LONGEST_ETHERNET
                            : desc->expression    ? LONGEST_IP
                                                  : UINT32_MAX;
    append(&filter.whole, desc->program->bf_insns, desc->program->bf_len);
    for (uint32_t at = 0; desc->cooked && at < filter.whole.bf_len; at++)
        remove_cooked_header(&filter.whole.bf_insns[at]);
    build_kernel_program(&filter, desc->loopback);
    struct bpf_program longer = pg_socket_filter_clipped(&filter, 1); /* which must fit too */
    const bool fits = pg_live_filter_attach(fd, &longer);
    free(longer.bf_insns);
    if (!fits) {
        filter.longest_judged = 0;
        build_kernel_program(&filter, desc->loopback);
    }
    return filter;
}

void pg_socket_filter_free(pg_socket_filter *filter) {
    free(filter->whole.bf_insns);
    free(filter->kernel.bf_insns);
}

struct bpf_program pg_socket_filter_clipped(const pg_socket_filter *filter, uint32_t length) {
    const struct bpf_insn reject_short_frames[] = {BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
                                                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, length, 1, 0),
                                                   BPF_STMT(BPF_RET | BPF_K, 0)};
    struct bpf_program clipped = {0};
    append(&clipped, reject_short_frames, PG_COUNT(reject_short_frames));
    append(&clipped, filter->kernel.bf_insns, filter->kernel.bf_len);
    for (struct bpf_insn *step = clipped.bf_insns; step < clipped.bf_insns + clipped.bf_len; step++)
        if (step->code == (BPF_RET | BPF_K) && step->k)
            step->k = length;
    return clipped;
}

static uint32_t ancillary_value(const pg_ring_slot *slot, uint32_t field) {
    const struct sockaddr_ll *address = pg_ring_slot_address(slot);
    switch (field) {
    case SKF_AD_PROTOCOL:
        return ntohs(address->sll_protocol);
    case SKF_AD_PKTTYPE:
        return address->sll_pkttype;
    case SKF_AD_IFINDEX:
        return (uint32_t)address->sll_ifindex;
    case SKF_AD_HATYPE:
        return address->sll_hatype;
    case SKF_AD_VLAN_TAG:
        return slot->hv1.tp_vlan_tci;
    case SKF_AD_VLAN_TAG_PRESENT:
        return (slot->tp_status & TP_STATUS_VLAN_VALID) != 0;
    default:
        return 0;
    }
}

void pg_socket_filter_for_frame(const pg_socket_filter *filter, const pg_ring_slot *slot, uint32_t network,
                                struct bpf_insn *steps) {
    enum { MAC_ADDRESSES = 12, TAG = 4 };
    memcpy(steps, filter->whole.bf_insns, filter->whole.bf_len * sizeof *steps);
    for (struct bpf_insn *step = steps; step < steps + filter->whole.bf_len; step++) {
        if (!loads_from_packet(step))
            continue;
        if (step->k >= ANCILLARY(0))
            *step =
                (struct bpf_insn)BPF_STMT(BPF_LD | BPF_IMM, ancillary_value(slot, step->k - ANCILLARY(0)));
        else if (step->k >= (uint32_t)SKF_NET_OFF)
            step->k += network - (uint32_t)SKF_NET_OFF;
        else if (slot->tp_status & TP_STATUS_VLAN_VALID &&
                 (step->k >= MAC_ADDRESSES || BPF_MODE(step->code) == BPF_IND))
            step->k += TAG; /* which the kernel had taken out, and libpcap has put back */
    }
}

/* pcap_setfilter may not be called while another thread reads. It also runs the program a second time on the
 * ring's first block, where `inbound` and the like reject everything. */
bool pg_live_filter_attach(int fd, const struct bpf_program *program) {
    struct sock_filter reject_all = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog attached = {1, &reject_all};
    if (program)
        attached = (struct sock_fprog){(uint16_t)PG_MIN(program->bf_len, UINT16_MAX),
                                       (struct sock_filter *)(void *)program->bf_insns};
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &attached, sizeof attached) == 0;
}
