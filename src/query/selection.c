/* One selection three ways: as a test of a packet, in words, and as a tcpdump expression. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "packet_query.h"

static const struct {
    const char *words, *filter;
} transports[PG_TRANSPORTS] = {
    [PG_TRANSPORT_UDP] = {"UDP", "udp"},
    [PG_TRANSPORT_TCP] = {"TCP", "tcp"},
    [PG_TRANSPORT_SCTP] = {"SCTP", "sctp"},
    [PG_TRANSPORT_ICMP] = {"ICMP", "icmp"},
    [PG_TRANSPORT_ICMPV6] = {"ICMPv6", "icmp6"},
    [PG_TRANSPORT_OTHER] = {"other IP protocols",
                            "(ip or ip6) and not (udp or tcp or sctp or icmp or icmp6)"},
    [PG_TRANSPORT_NONE] = {"packets without IP", "not (ip or ip6)"}};

static const struct {
    const char *words, *filter;
} networks[PG_NETWORKS] = {[PG_NETWORK_ARP] = {"ARP", "arp"},
                           [PG_NETWORK_IPV4] = {"IPv4", "ip"},
                           [PG_NETWORK_IPV6] = {"IPv6", "ip6"}};

/* With an offset, in IPv4 or straight after IPv6's header. */
#define LATER_FRAGMENT "(ip[6:2] & 0x1fff != 0 or (ip6[6] = 44 and ip6[42:2] & 0xfff8 != 0))"

/* For a target that names one. */
static pg_transport transport_of(const pg_pick *target) {
    return (pg_transport)(target->transports - PG_SHOW_UDP);
}

static bool within(const pg_pick *target, uint32_t value) {
    return value >= target->first && value <= target->last;
}

static bool has_port(const pg_pick *target, const pg_decoded *packet) {
    if (target->sides == PG_SHOW_SERVICE)
        return within(target, packet->port[PG_SIDE_SERVICE]);
    return (target->sides != PG_SHOW_DST && within(target, packet->port[PG_SIDE_SRC])) ||
           (target->sides != PG_SHOW_SRC && within(target, packet->port[PG_SIDE_DST]));
}

static bool target_holds(const pg_selection *selection, const pg_decoded *packet, uint32_t length) {
    const pg_pick *target = &selection->target;
    switch (target->kind) {
    case PG_PICK_PORTS:
        return (target->transports == PG_SHOW_ALL || packet->transport == transport_of(target)) &&
               (packet->has_ports ? has_port(target, packet) : selection->fragments && packet->fragment);
    case PG_PICK_FRAME_LENGTHS:
        return within(target, PG_MIN(length, (uint32_t)PG_LONGEST_FRAME));
    case PG_PICK_UDP_LENGTHS:
        return packet->transport == PG_TRANSPORT_UDP && packet->detail != PG_ABSENT &&
               within(target, packet->detail);
    case PG_PICK_TRANSPORT:
        return (uint32_t)packet->transport == target->first;
    default:
        return true;
    }
}

uint32_t pg_ethertype_of(const uint8_t *bytes, pg_descriptor descriptor, const pg_decoded *packet) {
    enum { OFFSET = 12, TAG = 4, LEAST_TYPE = 0x600 };
    const uint32_t at = OFFSET + (packet->vlan != PG_ABSENT ? TAG : 0);
    if (descriptor.link != PG_LINK_ETHERNET || descriptor.captured < at + 2)
        return 0;
    const uint32_t type = (uint32_t)pg_load_big_endian(bytes + at, 2);
    return type >= LEAST_TYPE ? type : 0;
}

static bool headers_hold(const pg_header_match *match, const uint8_t *bytes, pg_descriptor descriptor,
                         const pg_decoded *packet) {
    return (!match->dst_type || packet->dst_type == match->dst_type) &&
           (!match->network || packet->network == match->network) &&
           (!match->ip_protocol || packet->protocol == match->ip_protocol) &&
           (!match->ethertype || pg_ethertype_of(bytes, descriptor, packet) == match->ethertype);
}

static bool is_host_on(pg_side side, const pg_address *host, const uint8_t *bytes, const pg_decoded *packet) {
    if (host->version == PG_MAC_VERSION)
        return packet->mac[side] != PG_ABSENT &&
               memcmp(bytes + packet->mac[side], host->bytes, PG_MAC_BYTES) == 0;
    if (packet->addresses == PG_ABSENT)
        return false;
    pg_address address;
    pg_address_read(&address, bytes, packet, side);
    return pg_address_same(&address, host);
}

bool pg_selection_holds(const pg_selection *selection, const uint8_t *bytes, pg_descriptor descriptor,
                        const pg_decoded *packet) {
    const pg_address *host = &selection->host;
    return target_holds(selection, packet, descriptor.length) &&
           (!selection->longest || descriptor.length <= selection->longest) &&
           headers_hold(&selection->headers, bytes, descriptor, packet) &&
           (!host->version || is_host_on(PG_SIDE_SRC, host, bytes, packet) ||
            is_host_on(PG_SIDE_DST, host, bytes, packet));
}

bool pg_selection_same(const pg_selection *one, const pg_selection *other) {
    const pg_pick *a = &one->target, *b = &other->target;
    return a->kind == b->kind && a->first == b->first && a->last == b->last && a->sides == b->sides &&
           a->transports == b->transports && one->longest == other->longest &&
           one->fragments == other->fragments &&
           memcmp(&one->headers, &other->headers, sizeof one->headers) == 0 &&
           pg_address_same(&one->host, &other->host);
}

/* Appends, with `joint` in front unless the text is empty. */
static void PG_PRINTF(4) append(char *text, size_t size, const char *joint, const char *format, ...) {
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s", used ? joint : "");
    used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

static pg_label range_of(const pg_pick *target) {
    pg_label label = {0};
    append(label.text, sizeof label.text, "", "%" PRIu32, target->first);
    if (target->last >= PG_LONGEST_FRAME)
        append(label.text, sizeof label.text, " ", "or more");
    else if (target->last != target->first)
        append(label.text, sizeof label.text, "-", "%" PRIu32, target->last);
    return label;
}

void pg_selection_describe(const pg_selection *selection, char *text, size_t size) {
    static const char *const sides[] = {[PG_SHOW_SERVICE] = "service ",
                                        [PG_SHOW_DST] = "destination ",
                                        [PG_SHOW_SRC] = "source ",
                                        [PG_SHOW_BOTH] = ""};
    const pg_pick *target = &selection->target;
    const pg_header_match *headers = &selection->headers;
    *text = '\0';
    if (headers->network)
        append(text, size, "", "%s", networks[headers->network].words);
    if (headers->dst_type)
        append(text, size, " ", "%s", pg_dst_type_name(headers->dst_type));
    if (headers->ip_protocol)
        append(text, size, ", ", "IP protocol %" PRIu32, headers->ip_protocol);
    if (headers->ethertype)
        append(text, size, ", ", "EtherType 0x%04" PRIx32, headers->ethertype);
    if (target->kind == PG_PICK_PORTS) {
        if (target->transports != PG_SHOW_ALL)
            append(text, size, ", ", "%s", transports[transport_of(target)].words);
        append(text, size, " ", "%sport%s %s", sides[target->sides], target->first == target->last ? "" : "s",
               range_of(target).text);
        if (selection->fragments)
            append(text, size, " ", "and fragments");
    } else if (target->kind == PG_PICK_FRAME_LENGTHS) {
        append(text, size, ", ", "frames of %s bytes", range_of(target).text);
    } else if (target->kind == PG_PICK_UDP_LENGTHS) {
        append(text, size, ", ", "UDP length %s", range_of(target).text);
    } else if (target->kind == PG_PICK_TRANSPORT) {
        append(text, size, ", ", "%s", transports[target->first].words);
    }
    if (selection->longest)
        append(text, size, ", ", "frames of up to %" PRIu32 " bytes", selection->longest);
    if (selection->host.version)
        append(text, size, ", ", "host %s", pg_host_text(&selection->host).text);
    if (!*text)
        append(text, size, "", "all traffic");
}

static pg_label test_of(const char *field, const pg_pick *target) {
    pg_label label = {0};
    const bool open = target->last >= PG_LONGEST_FRAME, one = !open && target->first == target->last;
    append(label.text, sizeof label.text, "", "%s %s %" PRIu32, field, one ? "=" : ">=", target->first);
    if (!open && !one)
        append(label.text, sizeof label.text, " and ", "%s <= %" PRIu32, field, target->last);
    return label;
}

static void append_target(const pg_pick *target, char *text, size_t size) {
    /* A filter cannot tell a server from a client with the same port. */
    static const char *const sides[] = {
        [PG_SHOW_SERVICE] = "", [PG_SHOW_DST] = "dst ", [PG_SHOW_SRC] = "src ", [PG_SHOW_BOTH] = ""};
    if (target->kind == PG_PICK_PORTS) {
        if (target->transports != PG_SHOW_ALL)
            append(text, size, "", "%s", transports[transport_of(target)].filter);
        append(text, size, " ", "%sport%s %s", sides[target->sides],
               target->first == target->last ? "" : "range", range_of(target).text);
    } else if (target->kind == PG_PICK_FRAME_LENGTHS) {
        append(text, size, "", "%s", test_of("len", target).text);
    } else if (target->kind == PG_PICK_UDP_LENGTHS) {
        /* libpcap's udp[] reads IPv4 packets only. */
        append(text, size, "", "((%s) or (ip6[6] = 17 and %s))", test_of("udp[4:2]", target).text,
               test_of("ip6[44:2]", target).text);
    } else if (target->kind == PG_PICK_TRANSPORT) {
        append(text, size, "", "%s", transports[target->first].filter);
    }
}

static void append_headers(const pg_header_match *headers, char *text, size_t size) {
    if (headers->network)
        append(text, size, " and ", "%s", networks[headers->network].filter);
    if (headers->ip_protocol)
        append(text, size, " and ", "proto %" PRIu32, headers->ip_protocol);
    if (headers->ethertype)
        append(text, size, " and ", "ether proto 0x%04" PRIx32, headers->ethertype);
    /* To tcpdump, a broadcast is a multicast too. */
    if (headers->dst_type)
        append(text, size, " and ", "%sether broadcast",
               headers->dst_type == PG_DST_TYPE_MULTICAST ? "ether multicast and not " : "");
}

void pg_selection_filter(const pg_selection *selection, bool tagged, char *text, size_t size) {
    char plain[PG_LONGEST_EXPRESSION / 2] = "";
    const uint8_t version = selection->host.version;
    append_target(&selection->target, plain, sizeof plain);
    if (selection->fragments) {
        const pg_label ports = pg_format("%s", plain);
        snprintf(plain, sizeof plain, "(%s or (%s and " LATER_FRAGMENT "))", ports.text,
                 transports[transport_of(&selection->target)].filter);
    }
    append_headers(&selection->headers, plain, sizeof plain);
    if (selection->longest)
        append(plain, sizeof plain, " and ", "len <= %" PRIu32, selection->longest);
    /* A bare "host" would take in the host's ARP packets too. */
    if (version)
        append(plain, sizeof plain, " and ", "%s host %s",
               version == PG_MAC_VERSION ? "ether"
               : version == 4            ? "ip"
                                         : "ip6",
               pg_host_text(&selection->host).text);
    *text = '\0';
    const bool without_ip =
        selection->target.kind == PG_PICK_TRANSPORT && selection->target.first == PG_TRANSPORT_NONE;
    if (!tagged || !*plain)
        append(text, size, "", "%s", plain);
    else if (without_ip)
        append(text, size, "", "%s and not (vlan and (ip or ip6))", plain);
    else
        append(text, size, "", "(%s) or (vlan and %s)", plain, plain);
}
