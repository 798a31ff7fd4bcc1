#include "learned_networks.h"

static bool contains(const pg_prefix *prefix, uint8_t version, const uint8_t *address) {
    const uint32_t whole = prefix->length / 8u, bits = prefix->length % 8u;
    return prefix->address.version == version && memcmp(prefix->address.bytes, address, whole) == 0 &&
           (bits == 0 || (prefix->address.bytes[whole] ^ address[whole]) >> (8 - bits) == 0);
}

static bool covers(const pg_prefix *list, uint32_t count, pg_prefix prefix) {
    for (uint32_t at = 0; at < count; at++)
        if (list[at].length <= prefix.length &&
            contains(&list[at], prefix.address.version, prefix.address.bytes))
            return true;
    return false;
}

/* Link-local networks are in no list. */
static bool is_known(const pg_local_networks *known, pg_prefix prefix) {
    const uint8_t locality =
        known->by_first_16_bits[prefix.address.version == 6][pg_load_big_endian(prefix.address.bytes, 2)];
    return (locality == PG_ALL_LOCAL && prefix.length >= 16) || covers(known->list, known->count, prefix);
}

void pg_learned_networks_add(pg_learned_networks *learned, pg_prefix prefix) {
    if (is_known(learned->known, prefix))
        return;
    pthread_mutex_lock(&learned->lock);
    const uint32_t count = learned->count;
    const bool news = !covers(learned->list, count, prefix), full = count == PG_MOST_LEARNED_NETWORKS;
    const bool tell = news && full && !learned->said_full;
    learned->said_full |= tell;
    if (news && !full) {
        learned->list[count] = prefix;
        /* Pairs with the acquire in pg_learned_networks_flag. */
        atomic_store_explicit(&learned->count, count + 1, memory_order_release);
    }
    pthread_mutex_unlock(&learned->lock);
    if (tell)
        pg_say("over %d new networks have appeared, and later ones will not count as local; name the local "
               "networks with --local",
               PG_MOST_LEARNED_NETWORKS);
}

void pg_learned_networks_flag(const pg_learned_networks *learned, pg_header_block *block, uint32_t first,
                              pg_tunnels tunnels) {
    const uint32_t count = atomic_load_explicit(&learned->count, memory_order_acquire);
    for (uint32_t index = first; count && index < block->count; index++) {
        pg_descriptor *descriptor = &block->descriptors[index];
        const uint8_t *bytes = block->bytes + descriptor->offset;
        const pg_decoded packet = pg_decode(bytes, *descriptor, tunnels);
        const uint8_t version = packet.network == PG_NETWORK_IPV4 ? 4 : 6;
        for (uint32_t at = 0; packet.addresses != PG_ABSENT && at < count; at++) {
            if (contains(&learned->list[at], version, pg_address_in(bytes, &packet, PG_SIDE_SRC)))
                descriptor->flags |= PG_SRC_LEARNED_LOCAL;
            if (contains(&learned->list[at], version, pg_address_in(bytes, &packet, PG_SIDE_DST)))
                descriptor->flags |= PG_DST_LEARNED_LOCAL;
        }
    }
}
