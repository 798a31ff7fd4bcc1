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
