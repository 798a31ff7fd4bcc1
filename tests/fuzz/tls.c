/* The input is a place to cut, then TLS records. */
#include "name_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_stream(pg_tls_parse_records, data, size);
    return 0;
}
