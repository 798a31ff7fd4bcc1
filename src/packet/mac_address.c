#include "portglow/packet/mac_address.h"

#include <netinet/ether.h>

pg_address pg_mac_address(const uint8_t mac[PG_MAC_BYTES]) {
    pg_address address = {.version = PG_MAC_VERSION};
    memcpy(address.bytes, mac, PG_MAC_BYTES);
    return address;
}

pg_label pg_host_text(const pg_address *address) {
    const uint8_t *mac = address->bytes;
    return address->version == PG_MAC_VERSION
               ? pg_format("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5])
               : pg_address_text(address);
}

/* Six pairs of digits, with colons or hyphens between. */
bool pg_host_parse(const char *text, pg_address *address) {
    pg_label colons = pg_format("%s", text);
    for (char *hyphen; (hyphen = strchr(colons.text, '-'));)
        *hyphen = ':';
    struct ether_addr mac;
    if (strlen(text) != 3 * PG_MAC_BYTES - 1 || !ether_aton_r(colons.text, &mac))
        return pg_address_parse(text, address);
    *address = pg_mac_address(mac.ether_addr_octet);
    return true;
}
