#include "router_advertisement.h"

enum {
    UNROUTED = 255, /* the hop limit of a packet that no router has passed on */
    PREFIX_OPTION = 3,
    PREFIX_OPTION_SIZE = 32,
    OPTION_UNIT = 8,
    ON_LINK = 0x80,
    AUTONOMOUS = 0x40
};

/* Section 6.1.2, but for the checksum, which offloading leaves wrong. */
static bool is_valid(const uint8_t *packet, uint32_t end) {
    const bool from_link_local = packet[8] == 0xfe && (packet[9] & 0xc0) == 0x80;
    uint32_t at = PG_SHORTEST_ADVERTISEMENT;
    while (at + OPTION_UNIT <= end && packet[at + 1])
        at += packet[at + 1] * OPTION_UNIT;
    return packet[0] >> 4 == 6 && packet[7] == UNROUTED && from_link_local &&
           packet[PG_IPV6_HEADER + 1] == 0 && at == end;
}

void pg_router_advertisement_visit(const uint8_t *packet, uint32_t size,
                                   void (*visit)(void *context, pg_prefix prefix), void *context) {
    if (!pg_may_be_router_advertisement(packet, size))
        return;
    const uint32_t end = PG_IPV6_HEADER + (uint32_t)pg_load_big_endian(packet + 4, 2);
    if (end > size || !is_valid(packet, end))
        return;
    for (uint32_t at = PG_SHORTEST_ADVERTISEMENT; at < end; at += packet[at + 1] * OPTION_UNIT) {
        const uint8_t *option = packet + at;
        const uint32_t length = option[2];
        if (option[0] != PREFIX_OPTION || option[1] * OPTION_UNIT != PREFIX_OPTION_SIZE ||
            length < PG_WIDEST_ADVERTISED || length > 128 || !(option[3] & (ON_LINK | AUTONOMOUS)) ||
            pg_load_big_endian(option + 4, 4) == 0 /* its lifetime: it is being withdrawn */)
            continue;
        pg_address address = {.version = 6};
        memcpy(address.bytes, option + 16, sizeof address.bytes);
        visit(context, pg_prefix_of(address, length));
    }
}
