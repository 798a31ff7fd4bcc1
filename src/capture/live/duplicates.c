/* A set-associative table of recent packets' hashes. The copies come from different rings in no fixed order,
 * so an entry stays until a newer one needs its place, and only stamps decide what is recent. */
#include "duplicates.h"

#include <stdlib.h>
#include <string.h>

#include "merged_frame.h"
#include "portglow/packet/decode.h"

enum {
    SETS = 1 << 16, /* 16 MiB a table */
    WAYS = 8,
    LOCKS = 1024,
    VIEWS = 3, /* a port, its bridge and another port; further interfaces only ever see copies */
    HASHED_BYTES = 128,
    SENDER_BITS = 12, /* the low ones of a destination's hash, which are those of the sender's MAC address */
    WINDOW_MILLISECONDS = 500 /* a copy may wait in a port's queue */
};

typedef struct view {
    uint32_t index;
    union {
        uint32_t packets;
        uint32_t address; /* its hash, in the table of translated packets */
    };
} view;

typedef struct set {
    uint32_t tags[WAYS]; /* 0 where free */
    uint32_t milliseconds[WAYS];
    view views[WAYS][VIEWS];
} set;

struct pg_duplicates {
    pthread_mutex_t locks[LOCKS];
    set *sets;
    set *translated; /* each packet without its source, and without its destination, which NAT may change */
    pg_tunnels tunnels;
};

pg_duplicates *pg_duplicates_create(pg_tunnels tunnels) {
    pg_duplicates *duplicates = pg_alloc(1, sizeof *duplicates);
    for (uint32_t index = 0; index < LOCKS; index++)
        pthread_mutex_init(&duplicates->locks[index], NULL);
    duplicates->sets = pg_alloc(SETS, sizeof(set));
    duplicates->translated = pg_alloc(SETS, sizeof(set));
    duplicates->tunnels = tunnels;
    return duplicates;
}

void pg_duplicates_destroy(pg_duplicates *duplicates) {
    if (!duplicates)
        return;
    for (uint32_t index = 0; index < LOCKS; index++)
        pthread_mutex_destroy(&duplicates->locks[index]);
    free(duplicates->sets);
    free(duplicates->translated);
    free(duplicates);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash ^= word;
    return pg_random(&hash);
}

static uint64_t mix_bytes(uint64_t hash, const uint8_t *bytes, uint32_t length) {
    uint64_t word;
    for (; length >= sizeof word; bytes += sizeof word, length -= (uint32_t)sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 1; length; length--)
        word = word << 8 | *bytes++;
    return mix(hash, word);
}

static uint32_t past_ethernet_tags(const uint8_t *packet, uint32_t captured) {
    uint32_t at = 12;
    while (at + 4 <= captured && pg_header_of_ethertype(pg_get_be16(packet + at)) == PG_HEADER_VLAN)
        at += 4;
    return at;
}

static bool has_whole_ports(const pg_decoded *decoded) {
    return (decoded->transport == PG_TRANSPORT_TCP || decoded->transport == PG_TRANSPORT_UDP) &&
           decoded->has_ports && decoded->reason == PG_REASON_NONE;
}

/* What address translation leaves alone. */
static uint64_t mix_transport(uint64_t hash, const uint8_t *packet, const pg_decoded *decoded) {
    hash = mix(hash, (uint64_t)decoded->detail << 16 | (decoded->payload_length & 0xffff));
    if (decoded->transport != PG_TRANSPORT_TCP)
        return hash;
    /* Its sequence and acknowledgment numbers, unless IPv6 extensions come first. */
    const bool ipv4 = decoded->network == PG_NETWORK_IPV4;
    const uint32_t header =
        decoded->addresses + (ipv4 ? (packet[decoded->addresses - 12] & 0x0fu) * 4 - 12 : 32);
    return mix_bytes(hash, packet + header + 4, 8);
}

static uint64_t hash_address(const uint8_t *packet, const pg_decoded *decoded, pg_side side) {
    const uint32_t size = decoded->network == PG_NETWORK_IPV4 ? 4 : 16;
    return mix_bytes(side, packet + decoded->addresses + side * size, size);
}

/* A datagram may be a tunnel's, with checksums and an identifier in what seems to be its payload. */
static uint64_t mix_payload(uint64_t hash, const uint8_t *packet, pg_descriptor descriptor,
                            pg_decoded decoded) {
    const uint32_t ip = decoded.transport == PG_TRANSPORT_UDP && decoded.payload_length
                            ? pg_find_tunnelled_ip(packet, descriptor, decoded.payload)
                            : PG_ABSENT;
    if (ip != PG_ABSENT) {
        const pg_descriptor rest = {
            .captured = descriptor.captured - ip, .length = descriptor.length - ip, .link = PG_LINK_RAW};
        const pg_decoded inner = pg_decode(packet + ip, rest, PG_TUNNELS_OUTER);
        if (has_whole_ports(&inner)) {
            hash = mix_bytes(hash, packet + decoded.payload, ip - decoded.payload);
            hash = mix_transport(hash, packet += ip, &inner);
            for (pg_side side = PG_SIDE_SRC; side < PG_SIDES; side++)
                hash = mix(hash, hash_address(packet, &inner, side) + inner.port[side]);
            decoded = inner;
        }
    }
    return mix_bytes(hash, packet + decoded.payload, PG_MIN(decoded.payload_length, HASHED_BYTES / 2));
}

/* The hop limit, and IPv4's identifier or IPv6's flow label. */
static uint64_t mix_origin(uint64_t hash, const uint8_t *packet, const pg_decoded *decoded) {
    const uint8_t *source = packet + decoded->addresses;
    return decoded->network == PG_NETWORK_IPV4 ? mix_bytes(mix(hash, source[-4]), source - 8, 2)
                                               : mix_bytes(mix(hash, source[-1]), source - 6, 2);
}

typedef struct hashes {
    uint64_t whole;
    bool has_ends;
    uint64_t without[PG_SIDES], address[PG_SIDES]; /* the first leaves out that side's address and port */
} hashes;

/* Leaves out what may change between the copies: VLAN tags, padding, the checksums that offloading fills in,
 * and the IP identifier that segmentation gives. A routed packet has new MAC addresses, so it is another. */
static hashes hash_packet(uint64_t seed, const uint8_t *packet, pg_descriptor descriptor,
                          pg_tunnels tunnels) {
    const bool ethernet = descriptor.link == PG_LINK_ETHERNET && descriptor.captured >= 14;
    const uint64_t macs = ethernet ? mix_bytes(seed, packet, 12) : seed;
    const pg_decoded decoded = pg_decode(packet, descriptor, tunnels);
    if (!has_whole_ports(&decoded)) {
        const uint32_t start = ethernet ? past_ethernet_tags(packet, descriptor.captured) : 0;
        uint32_t end = PG_MIN(descriptor.captured, start + HASHED_BYTES);
        while (end > start && packet[end - 1] == 0)
            end--;
        return (hashes){.whole = mix_bytes(macs, packet + start, end - start)};
    }
    const uint64_t content = mix_payload(mix_transport(seed, packet, &decoded), packet, descriptor, decoded);
    const uint64_t source = hash_address(packet, &decoded, PG_SIDE_SRC),
                   destination = hash_address(packet, &decoded, PG_SIDE_DST);
    const uint64_t from = mix(content, source + decoded.port[PG_SIDE_SRC]),
                   to = mix(content, destination + decoded.port[PG_SIDE_DST]) + macs;
    const uint64_t sender = ethernet ? mix_bytes(0, packet + 6, 6) % (1 << SENDER_BITS) : 0;
    /* A new destination has a new MAC address, and the bridge may show its own as the sender's. An answer
     * that gets its source back keeps both. */
    return (hashes){.whole = mix(from, to),
                    .has_ends = true,
                    .without = {mix_origin(to, packet, &decoded), mix_origin(from, packet, &decoded)},
                    .address = {source, destination << SENDER_BITS | sender}};
}

/* The packet's own way, or else a free one or the oldest. */
static uint32_t way_for(const set *within, uint32_t tag, uint32_t now) {
    uint32_t oldest = 0;
    int32_t greatest_age = INT32_MIN;
    for (uint32_t way = 0; way < WAYS; way++) {
        if (within->tags[way] == tag)
            return way;
        const int32_t age =
            within->tags[way] ? abs((int32_t)(now - within->milliseconds[way]) / 2) : INT32_MAX;
        if (age > greatest_age) {
            greatest_age = age;
            oldest = way;
        }
    }
    return oldest;
}

static bool add_view(view *views, uint32_t index) {
    view *own = NULL;
    uint32_t most = 0;
    for (view *each = views; each < views + VIEWS; each++) {
        most = PG_MAX(most, each->packets);
        if (!own && (each->index == index || each->index == 0))
            own = each;
    }
    if (!own)
        return true;
    own->index = index;
    if (++own->packets == UINT32_MAX) /* start again, rather than wrap */
        memset(views, 0, VIEWS * sizeof *views);
    return own->packets && own->packets <= most;
}

/* Whether an interface has seen this packet with another address. One that sees it with two shows that these
 * are different packets, such as one datagram sent to several hosts. A bridge may show one packet with
 * two senders, though. */
static bool add_address(view *views, uint32_t index, uint32_t address) {
    enum { SEVERAL = 0 };
    address |= 1;
    for (view *each = views; each < views + VIEWS; each++) {
        if (each->index == 0)
            *each = (view){.index = index, .address = address};
        if (each->index != index)
            continue;
        if (each->address >> SENDER_BITS != address >> SENDER_BITS)
            views->address = SEVERAL;
        break;
    }
    return views->address != SEVERAL && views->address != address;
}

/* The hash's views, which are empty unless it is recent. Hold its lock. */
static view *views_of(set *sets, uint64_t hash, uint32_t now) {
    const uint32_t tag = (uint32_t)(hash >> 32) | 1;
    set *within = &sets[hash % SETS];
    const uint32_t way = way_for(within, tag, now);
    const int32_t age = (int32_t)(now - within->milliseconds[way]);
    const bool fresh = within->tags[way] != tag || age > WINDOW_MILLISECONDS;
    if (fresh)
        memset(within->views[way], 0, sizeof within->views[way]);
    if (fresh || age > 0)
        within->milliseconds[way] = now;
    within->tags[way] = tag;
    return within->views[way];
}

bool pg_duplicates_seen(pg_duplicates *duplicates, uint32_t wire, uint32_t index, const uint8_t *packet,
                        pg_descriptor descriptor, int64_t stamp) {
    const hashes found = hash_packet(mix(0, wire), packet, descriptor, duplicates->tunnels);
    const uint32_t now = (uint32_t)(stamp / PG_MILLISECOND);
    __builtin_prefetch(&duplicates->sets[found.whole % SETS], 1);
    __builtin_prefetch(&duplicates->translated[found.without[PG_SIDE_DST] % SETS], 1);
    bool seen = false;
    for (pg_side side = PG_SIDE_SRC; found.has_ends && side < PG_SIDES; side++) {
        pthread_mutex_t *lock = &duplicates->locks[found.without[side] % LOCKS];
        pthread_mutex_lock(lock);
        seen |= add_address(views_of(duplicates->translated, found.without[side], now), index,
                            (uint32_t)found.address[side]);
        pthread_mutex_unlock(lock);
    }
    if (seen) /* and is not noted, so that a later copy counts if this proves wrong */
        return true;
    pthread_mutex_t *lock = &duplicates->locks[found.whole % LOCKS];
    pthread_mutex_lock(lock);
    seen = add_view(views_of(duplicates->sets, found.whole, now), index);
    pthread_mutex_unlock(lock);
    return seen;
}
