/* The input is a UDP payload. */
#include "name_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pg_name name = {0};
    const bool found = pg_google_quic_parse(data, (uint32_t)size, &name);
    assert(found == (name.source == PG_NAME_QUIC));
    check_name(&name);
    return 0;
}
