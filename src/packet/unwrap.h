/* The packet inside a capture header or a switch's tag. libpcap cannot filter on these link types, or looks
 * in the wrong place. */
#pragma once

#include "portglow/packet/batch.h"

typedef struct pg_unwrapped {
    const uint8_t *bytes;
    uint32_t captured;
    uint16_t link;
    uint8_t *copy; /* kept from one packet to the next; start it zeroed, and free it at the end */
    uint32_t copy_room;
} pg_unwrapped;

bool pg_link_wraps(uint16_t link);

/* For such a link type. Where the packet inside has no link header of its own, it is given Ethernet's. */
void pg_unwrap(const uint8_t *packet, pg_descriptor descriptor, pg_unwrapped *inside);
