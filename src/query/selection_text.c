/* A selection in words, and as a tcpdump expression. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "portglow/base/time_sum.h"
#include "portglow/base/time_text.h"
#include "portglow/counters/blocks.h"
#include "portglow/query/selection.h"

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

static void describe_service(const pg_selection *selection, char *text, size_t size) {
    static const char *const sides[] = {[PG_SHOW_SERVICE] = "service ",
                                        [PG_SHOW_DST] = "destination ",
                                        [PG_SHOW_SRC] = "source ",
                                        [PG_SHOW_BOTH] = ""};
    const pg_pick *target = &selection->target;
    const pg_header_match *headers = &selection->headers;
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
            append(text, size, ", ", "%s", transports[pg_transport_shown(target->transports)].words);
        append(text, size, " ", "%sport%s %s", sides[target->sides], target->first == target->last ? "" : "s",
               range_of(target).text);
        if (selection->fragments)
            append(text, size, " ", "and fragments");
    } else if (target->kind == PG_PICK_TRANSPORT) {
        append(text, size, ", ", "%s", transports[target->first].words);
    }
}

static void describe_lengths(const pg_selection *selection, char *text, size_t size) {
    const pg_pick *lengths = &selection->lengths;
    if (lengths->kind == PG_PICK_FRAME_LENGTHS)
        append(text, size, ", ", "frames of %s bytes", range_of(lengths).text);
    if (lengths->kind == PG_PICK_UDP_LENGTHS)
        append(text, size, ", ", "UDP length %s", range_of(lengths).text);
    if (selection->longest)
        append(text, size, ", ", "frames of up to %" PRIu32 " bytes", selection->longest);
}

static pg_label moment(pg_stretch stretch, int64_t time, bool fine) {
    return stretch.origin ? pg_format_clock(pg_stamp_sum(stretch.origin, time), false)
                          : pg_format_time(time, fine);
}

static void describe_stretch(pg_stretch stretch, char *text, size_t size) {
    const bool open = stretch.to >= PG_LATEST_TIME,
               fine = stretch.from % PG_SECOND || (!open && stretch.to % PG_SECOND);
    append(text, size, "", "%s %s%s", moment(stretch, stretch.from, fine).text, open ? "onwards" : "to ",
           open ? "" : moment(stretch, stretch.to, fine).text);
}

void pg_selection_describe_choice(const pg_selection *selection, pg_choice choice, char *text, size_t size) {
    *text = '\0';
    if (choice == PG_CHOICE_STRETCH)
        describe_stretch(selection->stretch, text, size);
    else if (choice == PG_CHOICE_SERVICE)
        describe_service(selection, text, size);
    else if (choice == PG_CHOICE_LENGTH)
        describe_lengths(selection, text, size);
    else if (choice == PG_CHOICE_HOST)
        append(text, size, "", "host %s", pg_host_text(&selection->host).text);
    else if (choice == PG_CHOICE_LINK && selection->link[strlen(selection->link) - 1] == '/')
        append(text, size, "", "probe %.*s", (int)strlen(selection->link) - 1, selection->link);
    else if (choice == PG_CHOICE_LINK)
        append(text, size, "", "link %s", selection->link);
    else
        append(text, size, "", "%s", choice == PG_CHOICE_NAME ? selection->name : selection->filter);
}

void pg_selection_describe(const pg_selection *selection, char *text, size_t size) {
    static const pg_choice order[] = {PG_CHOICE_SERVICE, PG_CHOICE_LENGTH, PG_CHOICE_HOST, PG_CHOICE_NAME,
                                      PG_CHOICE_LINK};
    *text = '\0';
    for (const pg_choice *choice = order; choice != order + PG_COUNT(order); choice++) {
        char words[PG_LONGEST_NAME + 1];
        if (!(pg_selection_choices(selection) >> *choice & 1))
            continue;
        pg_selection_describe_choice(selection, *choice, words, sizeof words);
        append(text, size, ", ", "%s", words);
    }
    if (!*text)
        append(text, size, "", "%s traffic", *selection->filter ? "filtered" : "all");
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
            append(text, size, "", "%s", transports[pg_transport_shown(target->transports)].filter);
        append(text, size, " ", "%sport%s %s", sides[target->sides],
               target->first == target->last ? "" : "range", range_of(target).text);
    } else if (target->kind == PG_PICK_TRANSPORT) {
        append(text, size, "", "%s", transports[target->first].filter);
    }
}

static void append_lengths(const pg_pick *lengths, char *text, size_t size) {
    if (lengths->kind == PG_PICK_FRAME_LENGTHS)
        append(text, size, " and ", "%s", test_of("len", lengths).text);
    if (lengths->kind == PG_PICK_UDP_LENGTHS) /* libpcap's udp[] reads IPv4 packets only */
        append(text, size, " and ", "((%s) or (ip6[6] = 17 and %s))", test_of("udp[4:2]", lengths).text,
               test_of("ip6[44:2]", lengths).text);
}

/* A bare "host" would take in the host's ARP packets too. */
static void append_host(const pg_address *host, char *text, size_t size) {
    if (host->version)
        append(text, size, " and ", "%s host %s",
               host->version == PG_MAC_VERSION ? "ether"
               : host->version == 4            ? "ip"
                                               : "ip6",
               pg_host_text(host).text);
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

/* All but the filter. */
static void append_conditions(const pg_selection *selection, bool tagged, char *text, size_t size) {
    char plain[(PG_LONGEST_EXPRESSION - PG_LONGEST_FILTER) / 2 - 32] = "";
    append_target(&selection->target, plain, sizeof plain);
    if (selection->fragments) {
        const pg_label ports = pg_format("%s", plain);
        snprintf(plain, sizeof plain, "(%s or (%s and " LATER_FRAGMENT "))", ports.text,
                 transports[pg_transport_shown(selection->target.transports)].filter);
    }
    append_lengths(&selection->lengths, plain, sizeof plain);
    append_headers(&selection->headers, plain, sizeof plain);
    if (selection->longest)
        append(plain, sizeof plain, " and ", "len <= %" PRIu32, selection->longest);
    append_host(&selection->host, plain, sizeof plain);
    append_host(&selection->named, plain, sizeof plain);
    const bool without_ip =
        selection->target.kind == PG_PICK_TRANSPORT && selection->target.first == PG_TRANSPORT_NONE;
    if (!*plain)
        return;
    if (!tagged)
        append(text, size, " and ", "%s", plain);
    else if (without_ip)
        append(text, size, " and ", "%s and not (vlan and (ip or ip6))", plain);
    else
        append(text, size, " and ", *text ? "((%s) or (vlan and %s))" : "(%s) or (vlan and %s)", plain,
               plain);
}

/* "vlan" moves the offsets of all that follows it. So a filter that has it goes last, unless it has let
 * tagged packets through, and then the rest needs none of its own. */
void pg_selection_filter(const pg_selection *selection, bool tagged, char *text, size_t size) {
    const char *filter = selection->filter;
    const bool shifts = strstr(filter, "vlan") != NULL;
    *text = '\0';
    append_conditions(selection, tagged, text, size);
    if (!*filter)
        return;
    if (*text && tagged) {
        snprintf(text, size, "(%s)", filter);
        append_conditions(selection, !shifts, text, size);
    } else {
        append(text, size, " and ", *text ? "(%s)" : "%s", filter);
    }
}
