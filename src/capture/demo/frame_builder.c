/* A conversation's payloads into frames, with true lengths and checksums. */
#include "conversation.h"

#include <endian.h>
#include <netinet/in.h>
#include <string.h>

enum { SHORTEST_FRAME = 60, MAC_SIZE = 6, IPV6_SIZE = 16 };

static bool is_multicast(uint32_t host) {
    return host >> 28 == PG_MULTICAST >> 28;
}

static void store_mac(uint8_t *bytes, uint32_t host, bool ipv6) {
    if (host == PG_BROADCAST) {
        memset(bytes, 0xff, MAC_SIZE);
    } else if (is_multicast(host)) {
        pg_put_big_endian(bytes, 2, ipv6 ? 0x3333 : 0x0100);
        pg_put_big_endian(bytes + 2, 4, ipv6 ? host & 0xff : 0x5e000000 | (host & 0x7fffff));
    } else {
        pg_put_big_endian(bytes, 2, 0x0200);
        pg_put_big_endian(bytes + 2, 4, 0x5e100000 | ((pg_demo_is_remote(host) ? PG_ROUTER : host) & 0xff));
    }
}

static void store_ipv6(uint8_t *bytes, uint32_t host) {
    memset(bytes, 0, IPV6_SIZE);
    pg_put_big_endian(bytes, 4,
                      is_multicast(host)        ? 0xff020000
                      : pg_demo_is_remote(host) ? 0x20010db8
                                                : 0xfd5e7a11);
    bytes[5] = is_multicast(host) ? 0 : (uint8_t)(host >> 8);
    bytes[15] = (uint8_t)host;
}

void pg_conversation_put_mac(pg_conversation *conv, uint32_t host) {
    pg_payload_put(&conv->payload, "Z", MAC_SIZE);
    store_mac(conv->payload.bytes + conv->payload.size - MAC_SIZE, host, false);
}

void pg_conversation_put_ipv6(pg_conversation *conv, uint32_t host) {
    pg_payload_put(&conv->payload, "Z", IPV6_SIZE);
    store_ipv6(conv->payload.bytes + conv->payload.size - IPV6_SIZE, host);
}

/* RFC 1071: the sum may be taken in wide words of either byte order, and swapped at the end. */
static uint32_t sum_words(const uint8_t *bytes, uint32_t count) {
    uint64_t sum = 0, word;
    for (; count >= sizeof word; count -= (uint32_t)sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        sum += (word >> 32) + (uint32_t)word;
    }
    word = 0;
    memcpy(&word, bytes, count);
    sum += (word >> 32) + (uint32_t)word;
    return be16toh((uint16_t)(sum % 0xffff));
}

/* Never 0, which UDP reserves for "no checksum". */
static uint32_t udp_checksum(uint32_t sum) {
    return 0xffff - sum % 0xffff;
}

static uint32_t checksum(uint32_t sum) {
    return udp_checksum(sum) % 0xffff;
}

/* RFC 9260, appendix A. */
static uint32_t crc32c(const uint8_t *bytes, uint32_t count) {
    uint32_t crc = UINT32_MAX;
    for (uint32_t at = 0; at < count; at++) {
        crc ^= bytes[at];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    return __builtin_bswap32(~crc);
}

static uint8_t *add_frame(pg_demo_tick *tick, int64_t at, uint32_t length) {
    if (tick->count == tick->frame_room) {
        tick->frame_room = 2 * tick->count + 256;
        tick->frames = pg_realloc(tick->frames, tick->frame_room, sizeof *tick->frames);
    }
    if (tick->size + length > tick->byte_room) {
        tick->byte_room = 2 * (tick->size + length);
        tick->bytes = pg_realloc(tick->bytes, tick->byte_room, 1);
    }
    tick->frames[tick->count++] = (pg_demo_frame){at, tick->size, length};
    tick->size += length;
    return tick->bytes + tick->size - length;
}

static uint32_t payload_length(const pg_conversation *conv) {
    return conv->payload.size + conv->payload.noise;
}

/* Sends the payload behind `headers` zeroed bytes, and returns those; NULL outside the tick. */
static uint8_t *send_frame(pg_conversation *conv, pg_party side, uint16_t type, uint32_t headers) {
    const uint32_t size = conv->payload.size, noise = conv->payload.noise;
    const int64_t at = conv->at++;
    conv->payload.size = conv->payload.noise = 0;
    if (at < conv->tick->start || at >= conv->tick->end)
        return NULL;

    const uint32_t link = conv->vlan ? 18 : 14;
    const uint32_t length = link + headers + size + noise;
    uint8_t *frame = add_frame(conv->tick, at, PG_MAX(length, SHORTEST_FRAME));
    memset(frame, 0, PG_MAX(link + headers, SHORTEST_FRAME));
    store_mac(frame, conv->hosts[!side], conv->ipv6);
    store_mac(frame + MAC_SIZE, conv->hosts[side], conv->ipv6);
    if (conv->vlan)
        pg_put_big_endian(frame + 12, 4, 0x81000000 | conv->vlan);
    pg_put_big_endian(frame + link - 2, 2, type);
    memcpy(frame + link + headers, conv->payload.bytes, size);
    uint64_t random = conv->random ^ (uint64_t)at;
    pg_put_noise(frame + link + headers + size, noise, &random);
    return frame + link;
}

void pg_conversation_ethernet(pg_conversation *conv, pg_party side, uint16_t type) {
    send_frame(conv, side, type, 0);
}

typedef struct segment {
    uint8_t *bytes; /* NULL outside the tick */
    uint32_t length;
    uint32_t pseudo_sum;
} segment;

static segment send_ip(pg_conversation *conv, pg_party side, uint8_t protocol, uint32_t header) {
    const uint32_t length = header + payload_length(conv), from = conv->hosts[side], to = conv->hosts[!side];
    const uint8_t hops = pg_demo_is_remote(from)                          ? 54
                         : protocol == IPPROTO_ICMPV6 || is_multicast(to) ? 255
                                                                          : 64;
    uint8_t *ip = send_frame(conv, side, conv->ipv6 ? 0x86dd : 0x0800, (conv->ipv6 ? 40 : 20) + header);
    if (!ip)
        return (segment){NULL, 0, 0};
    if (conv->ipv6) {
        ip[0] = 0x60;
        pg_put_big_endian(ip + 4, 4, length << 16 | (uint32_t)protocol << 8 | hops);
        store_ipv6(ip + 8, from);
        store_ipv6(ip + 24, to);
        return (segment){ip + 40, length, sum_words(ip + 8, 32) + protocol + length};
    }
    pg_put_big_endian(ip, 4, 0x45000000 | (20 + length));
    pg_put_big_endian(ip + 4, 4, (uint32_t)conv->at << 16 | 0x4000);
    ip[8] = hops;
    ip[9] = protocol;
    pg_put_big_endian(ip + 12, 4, from);
    pg_put_big_endian(ip + 16, 4, to);
    pg_put_big_endian(ip + 10, 2, checksum(sum_words(ip, 20)));
    return (segment){ip + 20, length, sum_words(ip + 12, 8) + protocol + length};
}

static void store_ports(uint8_t *header, const pg_conversation *conv, pg_party side) {
    pg_put_big_endian(header, 2, conv->ports[side]);
    pg_put_big_endian(header + 2, 2, conv->ports[!side]);
}

void pg_conversation_ip(pg_conversation *conv, pg_party side, uint8_t protocol) {
    const segment sent = send_ip(conv, side, protocol, 0);
    if (!sent.bytes)
        return;
    const uint32_t pseudo_sum = protocol == IPPROTO_ICMPV6 ? sent.pseudo_sum : 0;
    if (protocol == IPPROTO_SCTP)
        pg_put_big_endian(sent.bytes + 8, 4, crc32c(sent.bytes, sent.length));
    else
        pg_put_big_endian(sent.bytes + 2, 2, checksum(pseudo_sum + sum_words(sent.bytes, sent.length)));
}

void pg_conversation_udp(pg_conversation *conv, pg_party side) {
    const segment sent = send_ip(conv, side, IPPROTO_UDP, 8);
    if (!sent.bytes)
        return;
    store_ports(sent.bytes, conv, side);
    pg_put_big_endian(sent.bytes + 4, 2, sent.length);
    pg_put_big_endian(sent.bytes + 6, 2, udp_checksum(sent.pseudo_sum + sum_words(sent.bytes, sent.length)));
}

void pg_conversation_tcp(pg_conversation *conv, pg_party side, uint8_t flags) {
    static const uint8_t syn_options[] = {2, 4, 0x05, 0xb4, 1, 3, 3, 7, 1, 1, 4, 2}; /* MSS, scale, SACK */
    const uint32_t header = flags & PG_TCP_SYN ? 20 + sizeof syn_options : 20,
                   sequence = conv->sequences[side];
    conv->sequences[side] += payload_length(conv) + (flags & (PG_TCP_SYN | PG_TCP_FIN) ? 1 : 0);
    const segment sent = send_ip(conv, side, IPPROTO_TCP, header);
    if (!sent.bytes)
        return;
    store_ports(sent.bytes, conv, side);
    pg_put_big_endian(sent.bytes + 4, 4, sequence);
    pg_put_big_endian(sent.bytes + 8, 4, flags & PG_TCP_ACK ? conv->sequences[!side] : 0);
    pg_put_big_endian(sent.bytes + 12, 4,
                      header << 26 | (uint32_t)flags << 16 | (flags & PG_TCP_RST ? 0 : 64240));
    memcpy(sent.bytes + 20, syn_options, header - 20);
    pg_put_big_endian(sent.bytes + 16, 2, checksum(sent.pseudo_sum + sum_words(sent.bytes, sent.length)));
}
