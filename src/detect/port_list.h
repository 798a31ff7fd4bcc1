/* Short lists of ports, as the rules name them. */
#pragma once

#include "portglow/base/base.h"

static inline bool pg_port_is_among(uint32_t port, const uint16_t *ports, size_t count) {
    bool found = false;
    for (size_t at = 0; at < count; at++)
        found |= ports[at] == port;
    return found;
}

#define PG_PORT_IS_AMONG(port, ports) pg_port_is_among(port, ports, PG_COUNT(ports))
