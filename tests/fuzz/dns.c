/* The input is a DNS message, which is also read as mDNS and as a TCP segment. */
#include "name_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const pg_address_listener listener = {.named = check_address};
    pg_dns_parse(data, (uint32_t)size, listener);
    pg_mdns_parse(data, (uint32_t)size, listener);
    pg_dns_parse_tcp(data, (uint32_t)size, listener);
    return 0;
}
