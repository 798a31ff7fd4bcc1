#include "portglow/packet/address.h"

#include <arpa/inet.h>

pg_label pg_address_text(const pg_address *address) {
    pg_label label = {0};
    if (address->version)
        inet_ntop(address->version == 4 ? AF_INET : AF_INET6, address->bytes, label.text, sizeof label.text);
    return label;
}

bool pg_address_parse(const char *text, pg_address *address) {
    *address = (pg_address){0};
    const bool v6 = strchr(text, ':');
    if (inet_pton(v6 ? AF_INET6 : AF_INET, text, address->bytes) == 1)
        address->version = v6 ? 6 : 4;
    return address->version;
}

const uint8_t *pg_ipv4_destination(const uint8_t *header) {
    enum { END = 0, NO_OPERATION = 1, LOOSE_ROUTE = 131, STRICT_ROUTE = 137, SHORTEST_ROUTE = 7 };
    enum { DESTINATION = PG_IPV4_ADDRESSES + 4 };
    const uint8_t *const end = header + (size_t)(*header & 0x0f) * 4;
    for (const uint8_t *option = header + PG_IPV4_OPTIONS;
         end - option >= SHORTEST_ROUTE && *option != END;) {
        const uint8_t length = *option == NO_OPERATION ? 1 : option[1], pointer = option[2];
        if (length > end - option || (length < 2 && *option != NO_OPERATION))
            break;
        if (*option == LOOSE_ROUTE || *option == STRICT_ROUTE) {
            const bool under_way =
                length >= SHORTEST_ROUTE && pointer >= 4 && pointer % 4 == 0 && pointer <= length;
            return under_way ? option + length - 4 : header + DESTINATION;
        }
        option += length;
    }
    return header + DESTINATION;
}
