/* The text of --services and --local. A name is clean, and an address is local just where a listed network
 * holds it. */
#include "portglow/packet/rules.h"

#include <assert.h>
#include <stdlib.h>

static bool holds(const pg_prefix *prefix, const pg_address *address) {
    for (uint32_t bit = 0; bit < prefix->length; bit++)
        if ((prefix->address.bytes[bit / 8] ^ address->bytes[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return prefix->address.version == address->version;
}

static void check_networks(const char *text) {
    static pg_local_networks anywhere, local;
    if (!anywhere.longer_count[0])
        pg_local_networks_init(&anywhere, false);
    local = anywhere;
    pg_error error;
    pg_local_networks_add_list(&local, text, &error);
    for (uint32_t at = 0; at < PG_MIN(local.count, 4u); at++)
        for (uint32_t bit = 0; bit < (local.list[at].address.version == 4 ? 32u : 128u); bit++) {
            pg_address address = local.list[at].address;
            address.bytes[bit / 8] ^= 0x80 >> bit % 8;
            bool expected = pg_is_local(&anywhere, address.version == 6, address.bytes);
            for (uint32_t other = 0; other < local.count; other++)
                expected |= holds(&local.list[other], &address);
            assert(pg_is_local(&local, address.version == 6, address.bytes) == expected);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    check_networks(text);
    const char *digits = strpbrk(text, "0123456789");
    const uint32_t port = digits ? strtoul(digits, NULL, 10) % PG_PORTS : 0;
    pg_error error;
    pg_services_add(text, &error);
    for (const char *name = pg_service_name(PG_TRANSPORT_NONE, port); name && *name; name++)
        assert((uint8_t)*name > ' ');
    free(text);
    return 0;
}
