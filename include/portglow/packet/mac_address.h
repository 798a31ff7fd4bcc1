/* A MAC address held in a pg_address, which stands for a host whose packets have no IP address. */
#pragma once

#include "portglow/packet/address.h"

enum { PG_MAC_VERSION = 1 /* in place of an IP version */, PG_MAC_BYTES = 6 };

pg_address pg_mac_address(const uint8_t mac[PG_MAC_BYTES]);

/* As pg_address_text and pg_address_parse, for either kind of address. */
pg_label pg_host_text(const pg_address *address);
bool pg_host_parse(const char *text, pg_address *address);
