/* The input is a place to cut, then a request. */
#include "name_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_stream(pg_http_parse, data, size);
    return 0;
}
