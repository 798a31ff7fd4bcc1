/* The input is a DHCP message. */
#include "name_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pg_dhcp_parse(data, (uint32_t)size, (pg_address_listener){.named = check_address});
    return 0;
}
