#include "portglow/packet/local_networks.h"

#include <stdlib.h>

enum { TABLE_BITS = 16 };

static const char local_anywhere[] =
    "127.0.0.0/8 169.254.0.0/16 0.0.0.0 224.0.0.0/4 255.255.255.255 ::/127 fe80::/10 ff00::/8";
static const char private_ranges_list[] = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7";

pg_prefix pg_prefix_of(pg_address address, uint32_t length) {
    for (uint32_t bit = length; bit < 8 * sizeof address.bytes; bit++)
        address.bytes[bit / 8] &= (uint8_t) ~(0x80u >> bit % 8);
    return (pg_prefix){address, (uint8_t)length};
}

bool pg_prefix_parse(const char *text, pg_prefix *prefix) {
    const size_t slash = strcspn(text, "/");
    pg_address address;
    if (slash >= sizeof(pg_label) || !pg_address_parse(pg_format("%.*s", (int)slash, text).text, &address))
        return false;
    const uint64_t longest = address.version == 4 ? 32 : 128;
    const char *digits = text + slash + (text[slash] != '\0');
    const uint64_t length = text[slash] ? strtoull(digits, NULL, 10) : longest;
    if (length > longest || (text[slash] && (!*digits || digits[strspn(digits, "0123456789")])))
        return false;
    *prefix = pg_prefix_of(address, (uint32_t)length);
    return true;
}

bool pg_prefix_holds(const pg_prefix *prefix, const pg_address *address) {
    const pg_prefix own = pg_prefix_of(*address, prefix->length);
    return pg_address_same(&own.address, &prefix->address);
}

pg_label pg_prefix_text(const pg_prefix *prefix) {
    return pg_format("%s/%u", pg_address_text(&prefix->address).text, prefix->length);
}

static uint64_t leading_ones(int32_t count) {
    return count <= 0 ? 0 : UINT64_MAX << (64 - PG_MIN(count, 64));
}

bool pg_local_networks_add(pg_local_networks *local, pg_prefix prefix, pg_error *error) {
    for (uint32_t at = 0; at < local->count; at++)
        if (local->list[at].length == prefix.length &&
            pg_address_same(&local->list[at].address, &prefix.address))
            return true;
    const bool v6 = prefix.address.version == 6;
    if (local->count == PG_MOST_LOCAL_NETWORKS || local->longer_count[v6] == PG_MOST_LOCAL_NETWORKS)
        return pg_fail(error, "there is room for about %d local networks: join neighbours into wider ones",
                       PG_MOST_LOCAL_NETWORKS);
    local->list[local->count++] = prefix;

    const uint8_t *bytes = prefix.address.bytes;
    uint8_t *first = &local->by_first_16_bits[v6][pg_load_big_endian(bytes, 2)];
    if (prefix.length <= TABLE_BITS) {
        memset(first, PG_ALL_LOCAL, (size_t)1 << (TABLE_BITS - prefix.length));
    } else if (*first != PG_ALL_LOCAL) {
        *first = PG_SOME_LOCAL;
        local->longer[v6][local->longer_count[v6]++] =
            (struct pg_long_prefix){{pg_load_big_endian(bytes, 8), pg_load_big_endian(bytes + 8, 8)},
                                    {leading_ones(prefix.length), leading_ones(prefix.length - 64)}};
    }
    return true;
}

bool pg_local_networks_add_list(pg_local_networks *local, const char *text, pg_error *error) {
    static const char separators[] = ", \t";
    text += strspn(text, separators);
    do {
        const size_t length = strcspn(text, separators);
        const pg_label word = pg_format("%.*s", (int)length, text);
        pg_prefix prefix;
        if (length >= sizeof word || !pg_prefix_parse(word.text, &prefix))
            return pg_fail(error, "'%s' is not a network: write it as in 192.0.2.0/24 or 2001:db8::/32",
                           word.text);
        if (!pg_local_networks_add(local, prefix, error))
            return false;
        text += length + strspn(text + length, separators);
    } while (*text);
    return true;
}

void pg_local_networks_init(pg_local_networks *local, bool private_ranges) {
    pg_error never;
    memset(local, 0, sizeof *local);
    pg_local_networks_add_list(local, local_anywhere, &never);
    local->count = 0;
    if (private_ranges)
        pg_local_networks_add_list(local, private_ranges_list, &never);
}
