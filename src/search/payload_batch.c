#include "payload_batch.h"

#include <stdlib.h>

pg_payload_batch pg_payload_batch_create(uint32_t most_payloads, size_t most_bytes) {
    return (pg_payload_batch){pg_string_pool_create(most_payloads, most_bytes),
                              pg_realloc(NULL, most_payloads, sizeof(pg_payload_meta))};
}

void pg_payload_batch_destroy(pg_payload_batch *batch) {
    pg_string_pool_destroy(&batch->payloads);
    free(batch->metas);
    batch->metas = NULL;
}
