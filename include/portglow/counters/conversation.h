/* What is counted of one conversation, on the host and on the device. Every field is a sum, a least, a
 * greatest or a union, so records merge to the same result in any order. */
#pragma once

#include "portglow/counters/counters.h"
#include "portglow/packet/rules.h"

enum { PG_ENDS = 2 };

/* End 0 is the one that the ports make the server, or with equal ports the lower address. */
typedef struct pg_conversation_key {
    uint64_t address[PG_ENDS][2]; /* as numbers, the high half first; IPv4 is in the top 32 bits */
    uint64_t rest; /* from the lowest bits: both ports, the protocol, the IP version, the kind */
} pg_conversation_key;

/* The kinds below these are the transports with ports. A host is kept as a conversation with one end. */
enum { PG_KIND_NO_PORTS = PG_PORT_TRANSPORTS, PG_KIND_HOST };

/* What an end has sent. End 1's bits lie PG_SENT_BITS above end 0's. */
enum {
    PG_SENT_SYN = 1,
    PG_SENT_SYN_ACK = 2,
    PG_SENT_ACK = 4, /* with neither SYN nor RST */
    PG_SENT_FIN = 8,
    PG_SENT_RST = 16,
    PG_SENT_BITS = 8,
    PG_SERVER_IS_END_1 = 1 << PG_ENDS * PG_SENT_BITS /* see PG_SERVER_RANKS_SECOND */
};

typedef struct pg_conversation {
    pg_conversation_key key;
    uint32_t hash; /* of the key, under pg_conversation_seed */
    uint32_t flags;
    pg_counter sent[PG_ENDS];
    int64_t first, last; /* times */
} pg_conversation;

/* A view of memory that is not its own. A key may come more than once. */
typedef struct pg_conversations {
    const pg_conversation *list;
    uint32_t count;
} pg_conversations;

/* clang-format off */
#define PG_HANDSHAKE_LIST(X) \
    X(UNSEEN, "unseen") \
    X(UNANSWERED, "unanswered") \
    X(REFUSED, "refused") \
    X(HALF_OPEN, "half_open") \
    X(COMPLETE, "complete")
/* clang-format on */

#define PG_ENUMERATE(id, name) PG_HANDSHAKE_##id,
typedef enum pg_handshake { PG_HANDSHAKE_LIST(PG_ENUMERATE) } pg_handshake;
#undef PG_ENUMERATE

/* A conversation as people read it. With no ports, the lower address stands as the server. */
typedef struct pg_conversation_info {
    pg_transport transport; /* one with ports, or PG_TRANSPORT_NONE */
    uint8_t protocol;
    pg_address client, server;
    uint16_t client_port, server_port;
    pg_counter total, from_client, from_server;
    pg_counter error; /* the most that `total` may lack; with no packets in it, every figure is exact */
    int64_t first, last;
    pg_handshake handshake;
} pg_conversation_info;

PG_SHARED uint64_t pg_hash_words(uint64_t one, uint64_t other) {
#ifdef __CUDA_ARCH__
    return one * other ^ __umul64hi(one, other);
#else
    const __uint128_t product = (__uint128_t)one * other;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
}

PG_SHARED uint64_t pg_hash_address(const uint64_t address[2], uint64_t seed) {
    return pg_hash_words(address[0] ^ seed ^ UINT64_C(0x9e3779b97f4a7c15),
                         address[1] ^ (seed << 32 | seed >> 32) ^ UINT64_C(0xd6e8feb86659fd93));
}

/* A seed of 0 gives the same hash in every run, for results that must repeat. */
PG_SHARED uint64_t pg_conversation_hash(const pg_conversation_key *key, uint64_t seed) {
    return pg_hash_words(pg_hash_address(key->address[0], seed) ^ key->rest,
                         pg_hash_address(key->address[1], ~seed));
}

PG_SHARED bool pg_conversation_key_same(const pg_conversation_key *one, const pg_conversation_key *other) {
    return ((one->address[0][0] ^ other->address[0][0]) | (one->address[0][1] ^ other->address[0][1]) |
            (one->address[1][0] ^ other->address[1][0]) | (one->address[1][1] ^ other->address[1][1]) |
            (one->rest ^ other->rest)) == 0;
}

PG_SHARED uint64_t pg_conversation_rest(uint32_t ports, uint32_t protocol, uint32_t version, uint32_t kind) {
    return ports | (uint64_t)((protocol & 0xff) | version << 8 | kind << 16) << 32;
}

PG_SHARED uint16_t pg_conversation_port(const pg_conversation_key *key, uint32_t end) {
    return (uint16_t)(key->rest >> 16 * end);
}

PG_SHARED uint8_t pg_conversation_version(const pg_conversation_key *key) {
    return (uint8_t)(key->rest >> 40);
}

PG_SHARED uint32_t pg_conversation_kind(const pg_conversation_key *key) {
    return (uint8_t)(key->rest >> 48);
}

PG_SHARED pg_counter pg_conversation_total(const pg_conversation *conversation) {
    const pg_counter total = {conversation->sent[0].packets + conversation->sent[1].packets,
                              conversation->sent[0].bytes + conversation->sent[1].bytes};
    return total;
}

/* What one packet adds to its conversation, beside its length and time. */
typedef struct pg_conversation_packet {
    pg_conversation_key key;
    uint32_t sender; /* an end */
    uint32_t flags;
} pg_conversation_packet;

/* `size` is 4 or 8, and the bytes fill the word from its top. */
PG_SHARED uint64_t pg_address_word(const uint8_t *bytes, uint32_t size) {
#ifdef __CUDA_ARCH__
    return pg_load_big_endian(bytes, size) << (64 - 8 * size);
#else
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return be64toh(word);
#endif
}

PG_SHARED uint32_t pg_sent_bits(uint32_t tcp_flags) {
    const uint32_t fin = tcp_flags & 1, syn = tcp_flags >> 1 & 1, rst = tcp_flags >> 2 & 1,
                   ack = tcp_flags >> 4 & 1;
    return syn * PG_SENT_SYN << ack | (ack & ~syn & ~rst) * PG_SENT_ACK | fin * PG_SENT_FIN |
           rst * PG_SENT_RST;
}

/* For a packet that has addresses. Which end sent it cannot be foretold, so that takes no branch. */
PG_SHARED pg_conversation_packet pg_conversation_packet_of(const pg_rules *rules, const uint8_t *bytes,
                                                           pg_descriptor descriptor,
                                                           const pg_decoded *packet) {
    const uint8_t *const src = pg_address_in(bytes, packet, PG_SIDE_SRC), *const dst = pg_address_in(
                                                                              bytes, packet, PG_SIDE_DST);
    const bool v4 = packet->network == PG_NETWORK_IPV4;
    const uint64_t src_high = v4 ? pg_address_word(src, 4) : pg_address_word(src, 8),
                   dst_high = v4 ? pg_address_word(dst, 4) : pg_address_word(dst, 8),
                   src_low = v4 ? 0 : pg_address_word(src + 8, 8),
                   dst_low = v4 ? 0 : pg_address_word(dst + 8, 8);
    uint32_t src_order = 0, dst_order = 0;
    if (packet->has_ports) {
        src_order = pg_port_order(rules, packet->transport, packet->port[PG_SIDE_SRC]);
        dst_order = pg_port_order(rules, packet->transport, packet->port[PG_SIDE_DST]);
    }
    uint32_t sender = src_order > dst_order;
    if (!PG_LIKELY(src_order != dst_order))
        sender = src_high != dst_high ? src_high > dst_high : src_low > dst_low;

    const uint64_t swap = 0 - (uint64_t)sender, high = (src_high ^ dst_high) & swap,
                   low = (src_low ^ dst_low) & swap;
    const uint32_t order = (src_order ^ dst_order) & (uint32_t)swap;
    const uint32_t ports = (src_order ^ order) % PG_PORTS | (dst_order ^ order) << 16;
    const uint32_t kind = packet->has_ports ? (uint32_t)packet->transport : (uint32_t)PG_KIND_NO_PORTS;
    const bool flagged = packet->transport == PG_TRANSPORT_TCP && packet->detail != PG_ABSENT;
    const pg_conversation_packet result = {
        {{{src_high ^ high, src_low ^ low}, {dst_high ^ high, dst_low ^ low}},
         pg_conversation_rest(ports, packet->protocol, v4 ? 4 : 6, kind)},
        sender,
        (flagged ? pg_sent_bits(packet->detail) : 0) << sender * PG_SENT_BITS |
            (descriptor.flags & PG_SERVER_RANKS_SECOND ? (uint32_t)PG_SERVER_IS_END_1 : 0)};
    return result;
}

PG_SHARED void pg_conversation_merge(pg_conversation *into, const pg_conversation *part) {
    into->flags |= part->flags;
    pg_counter_add(&into->sent[0], part->sent[0]);
    pg_counter_add(&into->sent[1], part->sent[1]);
    into->first = PG_MIN(into->first, part->first);
    into->last = PG_MAX(into->last, part->last);
}

PG_SHARED void pg_conversation_count(pg_conversation *into, const pg_conversation_packet *packet,
                                     uint32_t length, int64_t time) {
    into->flags |= packet->flags;
    into->sent[packet->sender].packets++;
    into->sent[packet->sender].bytes += length;
    into->first = PG_MIN(into->first, time);
    into->last = PG_MAX(into->last, time);
}

/* With nothing counted. */
PG_SHARED pg_conversation pg_conversation_blank(const pg_conversation_key *key, uint32_t hash) {
    const pg_conversation blank = {*key, hash, 0, {{0, 0}, {0, 0}}, INT64_MAX, INT64_MIN};
    return blank;
}

/* The host on one side of what `sender` has sent, with those packets as its own, and no times. */
PG_SHARED pg_conversation pg_conversation_host(const pg_conversation *conversation, uint32_t sender,
                                               pg_side side, uint64_t seed) {
    const uint64_t *const address = conversation->key.address[sender ^ (uint32_t)side];
    const pg_conversation_key key = {
        {{address[0], address[1]}, {0, 0}},
        pg_conversation_rest(0, 0, pg_conversation_version(&conversation->key), PG_KIND_HOST)};
    pg_conversation host = pg_conversation_blank(&key, (uint32_t)pg_conversation_hash(&key, seed));
    host.sent[0] = conversation->sent[sender];
    return host;
}

PG_BEGIN_C

/* A secret of this process, which keeps senders from choosing keys that collide. Any thread. */
uint64_t pg_conversation_seed(void);

/* By IP version, then end 0's address, end 1's, and the rest. */
int pg_conversation_key_compare(const pg_conversation_key *one, const pg_conversation_key *other);
pg_address pg_conversation_address(const pg_conversation_key *key, uint32_t end);
pg_conversation_info pg_conversation_describe(const pg_conversation *conversation, pg_counter error);
const char *pg_handshake_name(pg_handshake handshake);

PG_END_C
