#include "wireshark_fields.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "portglow/packet/local_networks.h"
#include "portglow/packet/mac_address.h"

typedef enum field_kind { PROTOCOL, BY_PORT, HOST, MAC, PORT, NUMBER, FLAG, TAG } field_kind;

typedef struct field {
    const char *name;
    field_kind kind;
    const char *presence, *words;
    /* libpcap's `tcp[` and `udp[` read IPv4 alone. This is the same place after a plain IPv6 header. */
    const char *in_ipv6;
} field;

/* clang-format off */
#define ENDS(name, both, src, dst, kind, presence, words) \
    {name "." both, kind, presence, words, NULL}, \
    {name "." src, kind, presence, words " src", NULL}, \
    {name "." dst, kind, presence, words " dst", NULL}
#define TCP_FLAG(name, bit, in_words) \
    {"tcp.flags." name, FLAG, "tcp", "tcp[tcpflags] & " in_words, "ip6[6] = 6 and ip6[53] & " bit}
#define PLAIN(name, kind, presence, words) {name, kind, presence, words, NULL}

static const field fields[] = {
    PLAIN("ip", PROTOCOL, "ip", NULL),
    PLAIN("ipv6", PROTOCOL, "ip6", NULL),
    PLAIN("arp", PROTOCOL, "arp", NULL),
    PLAIN("tcp", PROTOCOL, "tcp", NULL),
    PLAIN("udp", PROTOCOL, "udp", NULL),
    PLAIN("sctp", PROTOCOL, "sctp", NULL),
    PLAIN("icmp", PROTOCOL, "icmp", NULL),
    PLAIN("icmpv6", PROTOCOL, "icmp6", NULL),
    PLAIN("igmp", PROTOCOL, "igmp", NULL),
    PLAIN("esp", PROTOCOL, "esp", NULL),
    PLAIN("gre", PROTOCOL, "proto 47", NULL),
    PLAIN("ospf", PROTOCOL, "proto 89", NULL),
    PLAIN("lldp", PROTOCOL, "ether proto 0x88cc", NULL),
    PLAIN("dns", BY_PORT, "port 53", NULL),
    PLAIN("mdns", BY_PORT, "udp port 5353", NULL),
    PLAIN("dhcp", BY_PORT, "udp portrange 67-68", NULL),
    PLAIN("ntp", BY_PORT, "udp port 123", NULL),
    PLAIN("snmp", BY_PORT, "udp portrange 161-162", NULL),
    PLAIN("ssh", BY_PORT, "tcp port 22", NULL),
    PLAIN("smtp", BY_PORT, "tcp port 25", NULL),
    PLAIN("http", BY_PORT, "tcp port 80", NULL),
    PLAIN("tls", BY_PORT, "tcp port 443", NULL),
    PLAIN("ssl", BY_PORT, "tcp port 443", NULL),
    PLAIN("quic", BY_PORT, "udp port 443", NULL),
    PLAIN("bootp", BY_PORT, "udp portrange 67-68", NULL),
    PLAIN("ftp", BY_PORT, "tcp port 21", NULL),
    PLAIN("telnet", BY_PORT, "tcp port 23", NULL),
    PLAIN("kerberos", BY_PORT, "port 88", NULL),
    PLAIN("nbns", BY_PORT, "udp port 137", NULL),
    PLAIN("ldap", BY_PORT, "tcp port 389", NULL),
    PLAIN("ssdp", BY_PORT, "udp port 1900", NULL),
    PLAIN("smb", BY_PORT, "tcp port 445", NULL),
    PLAIN("smb2", BY_PORT, "tcp port 445", NULL),
    PLAIN("sip", BY_PORT, "port 5060", NULL),
    ENDS("ip", "addr", "src", "dst", HOST, "ip", "ip"),
    ENDS("ip", "host", "src_host", "dst_host", HOST, "ip", "ip"),
    ENDS("ipv6", "addr", "src", "dst", HOST, "ip6", "ip6"),
    ENDS("eth", "addr", "src", "dst", MAC, "len > 0", "ether"),
    ENDS("tcp", "port", "srcport", "dstport", PORT, "tcp", "tcp"),
    ENDS("udp", "port", "srcport", "dstport", PORT, "udp", "udp"),
    ENDS("sctp", "port", "srcport", "dstport", PORT, "sctp", "sctp"),
    PLAIN("vlan", TAG, "vlan", NULL),
    PLAIN("vlan.id", TAG, "vlan", "vlan"),
    PLAIN("frame.len", NUMBER, "len > 0", "len"),
    PLAIN("eth.type", NUMBER, "len > 0", "ether[12:2]"),
    PLAIN("eth.dst.ig", FLAG, "len > 0", "ether[0] & 1"),
    PLAIN("arp.opcode", NUMBER, "arp", "arp[6:2]"),
    PLAIN("ip.len", NUMBER, "ip", "ip[2:2]"),
    PLAIN("ip.id", NUMBER, "ip", "ip[4:2]"),
    PLAIN("ip.ttl", NUMBER, "ip", "ip[8]"),
    PLAIN("ip.proto", NUMBER, "ip", "ip[9]"),
    PLAIN("ip.dsfield.dscp", NUMBER, "ip", "(ip[1] >> 2)"),
    PLAIN("ip.flags.df", FLAG, "ip", "ip[6] & 0x40"),
    PLAIN("ip.flags.mf", FLAG, "ip", "ip[6] & 0x20"),
    PLAIN("ipv6.nxt", NUMBER, "ip6", "ip6[6]"),
    PLAIN("ipv6.hlim", NUMBER, "ip6", "ip6[7]"),
    PLAIN("icmp.type", NUMBER, "icmp", "icmp[icmptype]"),
    PLAIN("icmp.code", NUMBER, "icmp", "icmp[icmpcode]"),
    PLAIN("icmpv6.type", NUMBER, "icmp6", "icmp6[0]"),
    PLAIN("icmpv6.code", NUMBER, "icmp6", "icmp6[1]"),
    {"udp.length", NUMBER, "udp", "udp[4:2]", "ip6[6] = 17 and ip6[44:2]"},
    {"tcp.window_size_value", NUMBER, "tcp", "tcp[14:2]", "ip6[6] = 6 and ip6[54:2]"},
    {"tcp.flags", NUMBER, "tcp", "(tcp[12:2] & 0xfff)", "ip6[6] = 6 and (ip6[52:2] & 0xfff)"},
    TCP_FLAG("fin", "1", "tcp-fin"),
    TCP_FLAG("syn", "2", "tcp-syn"),
    TCP_FLAG("reset", "4", "tcp-rst"),
    TCP_FLAG("push", "8", "tcp-push"),
    TCP_FLAG("ack", "16", "tcp-ack"),
    TCP_FLAG("urg", "32", "tcp-urg"),
    TCP_FLAG("ece", "64", "64"),
    TCP_FLAG("cwr", "128", "128"),
};
/* clang-format on */

static PG_PRINTF(1) pg_bpf_term term_of(const char *format, ...) {
    pg_bpf_term term = {0};
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(term.text, sizeof term.text, format, arguments);
    va_end(arguments);
    return (size_t)length < sizeof term.text ? term : (pg_bpf_term){0};
}

/* In BPF `and` binds no more tightly than `or`. */
static pg_bpf_term operand(const pg_bpf_term *term, pg_bpf_operator op) {
    return term_of(term->op == PG_BPF_OPERATOR_NONE || term->op == op ? "%s" : "(%s)", term->text);
}

pg_bpf_term pg_bpf_term_join(const pg_bpf_term *one, pg_bpf_operator op, const pg_bpf_term *other) {
    const uint32_t tags = (uint32_t)one->enters_tag + other->enters_tag;
    const pg_bpf_term first = operand(other->enters_tag ? other : one, op),
                      second = operand(other->enters_tag ? one : other, op);
    if (!*one->text || !*other->text || !*first.text || !*second.text || tags > (op == PG_BPF_OPERATOR_AND))
        return (pg_bpf_term){0};
    pg_bpf_term both = term_of("%s %s %s", first.text, op == PG_BPF_OPERATOR_AND ? "and" : "or", second.text);
    both.op = op;
    both.by_port = one->by_port || other->by_port;
    both.enters_tag = tags > 0;
    return both;
}

pg_bpf_term pg_bpf_term_negate(const pg_bpf_term *term) {
    if (!*term->text || term->enters_tag)
        return (pg_bpf_term){0};
    pg_bpf_term negated = term_of(term->op == PG_BPF_OPERATOR_NONE ? "not %s" : "not (%s)", term->text);
    negated.by_port = term->by_port;
    return negated;
}

static const field *find(const char *name) {
    for (const field *each = fields; each != fields + PG_COUNT(fields); each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

bool pg_wireshark_knows(const char *name) {
    return find(name) != NULL;
}

pg_bpf_term pg_wireshark_presence(const char *name) {
    const field *known = find(name);
    pg_bpf_term term = term_of("%s", known ? known->presence : "");
    term.by_port = known && known->kind == BY_PORT;
    term.enters_tag = known && known->kind == TAG;
    return term;
}

static bool read_number(const char *text, uint32_t most, uint32_t *number) {
    char *end;
    const unsigned long long value = strtoull(text, &end, 0);
    *number = (uint32_t)value;
    return isdigit((uint8_t)*text) && !*end && value <= most;
}

static pg_bpf_term compare_number(const field *known, const char *test) {
    const pg_bpf_term ipv4 = term_of("%s %s", known->words, test);
    if (!known->in_ipv6)
        return ipv4;
    pg_bpf_term ipv6 = term_of("%s %s", known->in_ipv6, test);
    ipv6.op = PG_BPF_OPERATOR_AND;
    return pg_bpf_term_join(&ipv4, PG_BPF_OPERATOR_OR, &ipv6);
}

static pg_bpf_term ports_between(const field *known, uint32_t first, uint32_t last) {
    return first > last    ? (pg_bpf_term){0}
           : first == last ? term_of("%s port %u", known->words, first)
                           : term_of("%s portrange %u-%u", known->words, first, last);
}

static pg_bpf_term compare_port(const field *known, const char *relation, const char *value) {
    uint32_t port;
    const uint32_t strict = relation[1] == '\0';
    if (!read_number(value, UINT16_MAX, &port) || *relation == '&' || (*relation == '<' && port < strict))
        return (pg_bpf_term){0};
    return *relation == '<'   ? ports_between(known, 0, port - strict)
           : *relation == '>' ? ports_between(known, port + strict, UINT16_MAX)
                              : ports_between(known, port, port);
}

static pg_bpf_term match_host(const field *known, const char *value) {
    pg_prefix prefix;
    if (!pg_prefix_parse(value, &prefix) ||
        (prefix.address.version == 4) != (strcmp(known->presence, "ip") == 0))
        return (pg_bpf_term){0};
    const pg_label address = pg_address_text(&prefix.address);
    return strchr(value, '/') ? term_of("%s net %s/%u", known->words, address.text, prefix.length)
                              : term_of("%s host %s", known->words, address.text);
}

static pg_bpf_term match_mac(const field *known, const char *value) {
    pg_address address;
    if (!pg_host_parse(value, &address) || address.version != PG_MAC_VERSION)
        return (pg_bpf_term){0};
    return term_of("%s host %s", known->words, pg_host_text(&address).text);
}

static pg_bpf_term match_tag(const field *known, const char *value) {
    enum { LAST_VLAN = 4095 };
    uint32_t id;
    if (!known->words || !read_number(value, LAST_VLAN, &id))
        return (pg_bpf_term){0};
    pg_bpf_term term = term_of("vlan %u", id);
    term.enters_tag = true;
    return term;
}

static pg_bpf_term compare_flag(const field *known, bool equal, const char *value) {
    const bool set = strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0;
    if (!set && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0)
        return (pg_bpf_term){0};
    return compare_number(known, set == equal ? "!= 0" : "= 0");
}

/* Wireshark's != holds where the field is there, and none of its occurrences is equal. */
static pg_bpf_term unequal(const field *known, const pg_bpf_term *equal) {
    const pg_bpf_term there = pg_wireshark_presence(known->name), negated = pg_bpf_term_negate(equal);
    return known->kind == MAC ? negated : pg_bpf_term_join(&there, PG_BPF_OPERATOR_AND, &negated);
}

pg_bpf_term pg_wireshark_comparison(const char *name, const char *relation, const char *value) {
    const field *known = find(name);
    const bool equal = *relation == '=', orders = !equal && *relation != '!';
    uint32_t number;
    if (!known || (orders && known->kind != NUMBER && known->kind != PORT))
        return (pg_bpf_term){0};
    if (known->kind == FLAG)
        return compare_flag(known, equal, value);
    if (known->kind == NUMBER && read_number(value, UINT32_MAX, &number))
        return compare_number(known, pg_format(strncasecmp(value, "0x", 2) == 0 ? "%s %#x%s" : "%s %u%s",
                                               relation, number, *relation == '&' ? " != 0" : "")
                                         .text);
    const pg_bpf_term term = known->kind == PORT   ? compare_port(known, relation, value)
                             : known->kind == HOST ? match_host(known, value)
                             : known->kind == MAC  ? match_mac(known, value)
                             : known->kind == TAG  ? match_tag(known, value)
                                                   : (pg_bpf_term){0};
    return *relation == '!' ? unequal(known, &term) : term;
}

pg_bpf_term pg_wireshark_range(const char *name, const char *first, const char *last) {
    const field *known = find(name);
    uint32_t low, high;
    if (known && known->kind == PORT && read_number(first, UINT16_MAX, &low) &&
        read_number(last, UINT16_MAX, &high))
        return ports_between(known, low, high);
    const pg_bpf_term from = pg_wireshark_comparison(name, ">=", first),
                      to = pg_wireshark_comparison(name, "<=", last);
    return pg_bpf_term_join(&from, PG_BPF_OPERATOR_AND, &to);
}
