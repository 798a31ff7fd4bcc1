#include "merged_frame.h"

#include <string.h>

#include "portglow/packet/decode.h"

enum { IPV4_HEADER = 20, IPV6_HEADER = 40, JUMBO_HEADER = 8, UDP_HEADER = 8, TCP_HEADER = 20 };
enum { TCP_CWR = 0x80, OPTION_JUMBO = 0xc2 };

static void put_be16(uint8_t *bytes, uint32_t value) {
    bytes[0] = (uint8_t)(value >> 8);
    bytes[1] = (uint8_t)value;
}

static bool is_ipv4(const uint8_t *ip) {
    return ip[0] >> 4 == 4;
}

static uint32_t ipv4_header_length(const uint8_t *ip) {
    return (ip[0] & 0x0fu) * 4;
}

/* Where the decoder finds the outermost or the innermost IP header, or PG_ABSENT. */
static uint32_t find_ip(const uint8_t *bytes, pg_descriptor descriptor, pg_tunnels tunnels) {
    const pg_decoded packet = pg_decode(bytes, descriptor, tunnels);
    return packet.addresses == PG_ABSENT ? PG_ABSENT
                                         : packet.addresses - (packet.network == PG_NETWORK_IPV4 ? 12 : 8);
}

typedef struct next_header {
    uint32_t at, protocol;
} next_header;

/* What follows an IP header and its extensions. The protocol is PG_ABSENT for a fragment, or past `end`. */
static next_header after_ip(const uint8_t *bytes, uint32_t ip, uint32_t end) {
    const next_header none = {0, PG_ABSENT};
    if (ip >= end || ip + IPV4_HEADER > end)
        return none;
    if (is_ipv4(bytes + ip)) {
        const uint32_t length = ipv4_header_length(bytes + ip);
        const bool fragment = pg_get_be16(bytes + ip + 6) & 0x3fff;
        return length < IPV4_HEADER || fragment ? none : (next_header){ip + length, bytes[ip + 9]};
    }
    next_header next = {ip + IPV6_HEADER, bytes[ip + 6]};
    while (next.at + 2 <= end && (next.protocol == PG_IP_HOP_BY_HOP || next.protocol == PG_IP_ROUTING ||
                                  next.protocol == PG_IP_OPTIONS))
        next = (next_header){next.at + (bytes[next.at + 1] + 1u) * 8, bytes[next.at]};
    return bytes[ip] >> 4 == 6 ? next : none;
}

/* The IP header that leads to `transport`, in a tunnel of any kind and on any port. Its length is the rest of
 * the frame, or 0 where that is too much for the field. */
static uint32_t find_inner_ip(const uint8_t *bytes, pg_descriptor descriptor, uint32_t from,
                              next_header transport) {
    for (uint32_t ip = transport.at - IPV4_HEADER; ip >= from && ip < transport.at; ip -= 4) {
        const next_header next = after_ip(bytes, ip, descriptor.captured);
        if (next.at != transport.at || next.protocol != transport.protocol)
            continue;
        const bool ipv4 = is_ipv4(bytes + ip);
        const uint32_t length = pg_get_be16(bytes + ip + (ipv4 ? 2 : 4));
        if (length == 0 || length == descriptor.length - ip - (ipv4 ? 0 : IPV6_HEADER))
            return ip;
    }
    return PG_ABSENT;
}

uint32_t pg_find_tunnelled_ip(const uint8_t *bytes, pg_descriptor descriptor, uint32_t from) {
    enum { LONGEST_TUNNEL_HEADERS = 96 };
    for (uint32_t ip = from; ip <= from + LONGEST_TUNNEL_HEADERS && ip + IPV4_HEADER <= descriptor.captured;
         ip += 2) {
        const bool ipv4 = is_ipv4(bytes + ip);
        if (pg_get_be16(bytes + ip + (ipv4 ? 2 : 4)) != descriptor.length - ip - (ipv4 ? 0 : IPV6_HEADER))
            continue;
        const uint32_t protocol = after_ip(bytes, ip, descriptor.captured).protocol;
        if (protocol == PG_IP_TCP || protocol == PG_IP_UDP)
            return ip;
    }
    return PG_ABSENT;
}

static bool find_headers(pg_merged_frame *frame, const uint8_t *bytes, pg_merging merging) {
    const pg_descriptor descriptor = frame->descriptor;
    const uint32_t protocol = merging.udp ? PG_IP_UDP : PG_IP_TCP;
    frame->ip[0] = find_ip(bytes, descriptor, PG_TUNNELS_OUTER);
    frame->ip[1] = frame->tunnel_udp = PG_ABSENT;
    const next_header outer = after_ip(bytes, frame->ip[0], descriptor.captured);
    frame->transport = outer.at;
    if (outer.protocol == PG_ABSENT || (outer.protocol == PG_IP_TCP && merging.transport <= outer.at))
        return outer.protocol == protocol;
    const uint32_t tunnelled = outer.protocol == PG_IP_UDP && !merging.transport
                                   ? pg_find_tunnelled_ip(bytes, descriptor, outer.at + UDP_HEADER)
                                   : PG_ABSENT;
    if (outer.protocol == protocol && merging.transport <= outer.at && tunnelled == PG_ABSENT)
        return true;

    if (outer.protocol == PG_IP_UDP)
        frame->tunnel_udp = outer.at;
    const bool located = merging.transport > outer.at && merging.transport < descriptor.captured;
    frame->ip[1] =
        located ? find_inner_ip(bytes, descriptor, outer.at, (next_header){merging.transport, protocol})
                : find_ip(bytes, descriptor, merging.tunnels);
    if (tunnelled != PG_ABSENT && frame->ip[1] == frame->ip[0])
        frame->ip[1] = tunnelled;
    const next_header inner = after_ip(bytes, frame->ip[1], descriptor.captured);
    frame->transport = inner.at;
    return inner.protocol == protocol &&
           frame->ip[1] >= outer.at + (outer.protocol == PG_IP_UDP ? UDP_HEADER : 0);
}

/* BIG TCP gives an IPv6 frame a hop-by-hop header with its length, which no packet has on the wire. */
static void remove_jumbo_header(pg_merged_frame *frame, uint32_t ip) {
    if (ip == PG_ABSENT || is_ipv4(frame->headers + ip))
        return;
    uint8_t *const header = frame->headers + ip, *const jumbo = header + IPV6_HEADER;
    const uint32_t end = ip + IPV6_HEADER + JUMBO_HEADER;
    if (end > frame->transport || header[6] != PG_IP_HOP_BY_HOP || jumbo[1] != 0 || jumbo[2] != OPTION_JUMBO)
        return;
    header[6] = jumbo[0];
    memmove(jumbo, jumbo + JUMBO_HEADER, frame->header_length - end);
    uint32_t *const offsets[] = {&frame->ip[1], &frame->tunnel_udp, &frame->transport, &frame->header_length};
    for (size_t index = 0; index < PG_COUNT(offsets); index++)
        if (*offsets[index] != PG_ABSENT && *offsets[index] >= end)
            *offsets[index] -= JUMBO_HEADER;
}

bool pg_merged_frame_open(pg_merged_frame *frame, uint8_t *bytes, pg_descriptor descriptor,
                          pg_merging merging) {
    frame->descriptor = descriptor;
    frame->udp = merging.udp;
    const uint32_t least = merging.udp ? UDP_HEADER : TCP_HEADER;
    if (descriptor.length < descriptor.captured || !find_headers(frame, bytes, merging) ||
        frame->transport + least > descriptor.captured)
        return false;
    const uint8_t *const transport = bytes + frame->transport;
    const uint32_t length = frame->transport + (merging.udp ? UDP_HEADER : (transport[12] >> 4) * 4u);
    if (length < frame->transport + least || length > PG_MIN(descriptor.captured, sizeof frame->headers))
        return false;
    frame->sequence = merging.udp ? 0 : pg_get_be16(transport + 4) << 16 | pg_get_be16(transport + 6);
    frame->flags = merging.udp ? 0 : transport[13];
    frame->payload = bytes + length;
    frame->payload_length = descriptor.length - length;
    frame->payload_captured = descriptor.captured - length;
    frame->done = 0;
    frame->header_length = length;
    memcpy(frame->headers, bytes, length);
    remove_jumbo_header(frame, frame->ip[1]);
    remove_jumbo_header(frame, frame->ip[0]);
    const uint32_t within_mtu = frame->header_length - frame->ip[0];
    frame->segment_size =
        merging.segment_size ? merging.segment_size : merging.mtu - PG_MIN(within_mtu, merging.mtu);
    return frame->segment_size > 0;
}

/* `length` counts from this header on. */
static void update_ip(uint8_t *ip, uint32_t length, bool first) {
    if (!is_ipv4(ip)) {
        put_be16(ip + 4, length - IPV6_HEADER);
        return;
    }
    put_be16(ip + 2, length);
    put_be16(ip + 4, pg_get_be16(ip + 4) + !first);
    put_be16(ip + 10, 0);
    uint32_t sum = 0;
    for (uint32_t at = 0; at < ipv4_header_length(ip); at += 2)
        sum += pg_get_be16(ip + at);
    sum = (sum & 0xffff) + (sum >> 16);
    put_be16(ip + 10, ~(sum + (sum >> 16)));
}

/* As the kernel segments: CWR stays on the first packet, and PSH and FIN on the last. */
static void update_tcp(pg_merged_frame *frame, bool first, bool last) {
    uint8_t *const tcp = frame->headers + frame->transport;
    const uint32_t sequence = frame->sequence + frame->done;
    put_be16(tcp + 4, sequence >> 16);
    put_be16(tcp + 6, sequence);
    tcp[13] = (uint8_t)(frame->flags & ~(first ? 0 : TCP_CWR) & ~(last ? 0 : PG_TCP_PSH | PG_TCP_FIN));
}

const uint8_t *pg_merged_frame_next(pg_merged_frame *frame, pg_descriptor *descriptor) {
    const uint32_t done = frame->done, left = frame->payload_length - done;
    if (left == 0)
        return NULL;
    const uint32_t size = PG_MIN(left, frame->segment_size), length = frame->header_length + size;
    if (frame->tunnel_udp != PG_ABSENT)
        put_be16(frame->headers + frame->tunnel_udp + 4, length - frame->tunnel_udp);
    for (size_t index = 0; index < PG_COUNT(frame->ip) && frame->ip[index] != PG_ABSENT; index++)
        update_ip(frame->headers + frame->ip[index], length - frame->ip[index], done == 0);
    if (frame->udp)
        put_be16(frame->headers + frame->transport + 4, UDP_HEADER + size);
    else
        update_tcp(frame, done == 0, size == left);
    frame->done += size;

    const uint32_t captured = PG_MIN(size, frame->payload_captured - PG_MIN(done, frame->payload_captured));
    *descriptor = frame->descriptor;
    descriptor->length = length;
    descriptor->captured = frame->header_length + captured;
    if (captured == 0)
        return frame->headers;
    return memcpy(frame->payload + done - frame->header_length, frame->headers, frame->header_length);
}
