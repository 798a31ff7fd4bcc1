/* A set-associative table of recent packets' hashes. The copies come from different rings in no fixed order,
 * so an entry stays until a newer one needs its place, and only stamps decide what is recent. */
#include "duplicates.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/packet/decode.h"

enum {
    SETS = 1 << 16, /* 16 MiB */
    WAYS = 8,
    LOCKS = 1024,
    VIEWS = 3, /* a port, its bridge and another port; further interfaces only ever see copies */
    HASHED_BYTES = 128,
    WINDOW_MILLISECONDS = 500 /* a copy may wait in a port's queue */
};

typedef struct view {
    uint32_t index, packets;
} view;

typedef struct set {
    uint32_t tags[WAYS]; /* 0 where free */
    uint32_t milliseconds[WAYS];
    view views[WAYS][VIEWS];
} set;

struct pg_duplicates {
    pthread_mutex_t locks[LOCKS];
    set *sets;
};

pg_duplicates *pg_duplicates_create(void) {
    pg_duplicates *duplicates = pg_alloc(1, sizeof *duplicates);
    for (uint32_t index = 0; index < LOCKS; index++)
        pthread_mutex_init(&duplicates->locks[index], NULL);
    duplicates->sets = pg_alloc(SETS, sizeof(set));
    return duplicates;
}

void pg_duplicates_destroy(pg_duplicates *duplicates) {
    if (!duplicates)
        return;
    for (uint32_t index = 0; index < LOCKS; index++)
        pthread_mutex_destroy(&duplicates->locks[index]);
    free(duplicates->sets);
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
    while (at + 4 <= captured &&
           pg_header_of_ethertype((uint32_t)packet[at] << 8 | packet[at + 1]) == PG_HEADER_VLAN)
        at += 4;
    return at;
}

/* Leaves out what may change between the copies: VLAN tags, padding, the checksums that offloading fills in,
 * and the IP identifier that segmentation gives. A routed packet has new MAC addresses, so it is another. */
static uint64_t hash_packet(uint64_t hash, const uint8_t *packet, pg_descriptor descriptor) {
    const bool ethernet = descriptor.link == PG_LINK_ETHERNET && descriptor.captured >= 14;
    if (ethernet)
        hash = mix_bytes(hash, packet, 12);
    const pg_decoded decoded = pg_decode(packet, descriptor, PG_TUNNELS_INNER);
    const bool tcp = decoded.transport == PG_TRANSPORT_TCP;
    if (!(tcp || decoded.transport == PG_TRANSPORT_UDP) || !decoded.has_ports ||
        decoded.reason != PG_REASON_NONE) {
        const uint32_t start = ethernet ? past_ethernet_tags(packet, descriptor.captured) : 0;
        uint32_t end = PG_MIN(descriptor.captured, start + HASHED_BYTES);
        while (end > start && packet[end - 1] == 0)
            end--;
        return mix_bytes(hash, packet + start, end - start);
    }
    const bool ipv4 = decoded.network == PG_NETWORK_IPV4;
    hash = mix_bytes(hash, packet + decoded.addresses, ipv4 ? 8 : 32);
    hash = mix(hash, (uint64_t)decoded.port[PG_SIDE_SRC] << 48 | (uint64_t)decoded.port[PG_SIDE_DST] << 32 |
                         (uint64_t)decoded.detail << 16 | (decoded.payload_length & 0xffff));
    if (tcp) { /* its sequence and acknowledgment numbers, unless IPv6 extensions come first */
        const uint32_t header =
            decoded.addresses + (ipv4 ? (packet[decoded.addresses - 12] & 0x0fu) * 4 - 12 : 32);
        hash = mix_bytes(hash, packet + header + 4, 8);
    }
    return mix_bytes(hash, packet + decoded.payload, PG_MIN(decoded.payload_length, HASHED_BYTES / 2));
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

bool pg_duplicates_seen(pg_duplicates *duplicates, uint32_t wire, uint32_t index, const uint8_t *packet,
                        pg_descriptor descriptor, int64_t stamp) {
    const uint64_t hash = hash_packet(mix(0, wire), packet, descriptor);
    const uint32_t tag = (uint32_t)(hash >> 32) | 1, now = (uint32_t)(stamp / PG_MILLISECOND);
    set *within = &duplicates->sets[hash % SETS];
    pthread_mutex_t *lock = &duplicates->locks[hash % LOCKS];
    pthread_mutex_lock(lock);
    const uint32_t way = way_for(within, tag, now);
    const int32_t age = (int32_t)(now - within->milliseconds[way]);
    const bool fresh = within->tags[way] != tag || age > WINDOW_MILLISECONDS;
    if (fresh)
        memset(within->views[way], 0, sizeof within->views[way]);
    if (fresh || age > 0)
        within->milliseconds[way] = now;
    within->tags[way] = tag;
    const bool seen = add_view(within->views[way], index);
    pthread_mutex_unlock(lock);
    return seen;
}
