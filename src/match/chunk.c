#include "chunk.h"

#include <stdlib.h>

pg_chunk pg_chunk_create(uint32_t most_payloads, size_t most_bytes) {
    return (pg_chunk){pg_pool_create(most_payloads, most_bytes),
                      pg_realloc(NULL, most_payloads, sizeof(pg_note))};
}

void pg_chunk_destroy(pg_chunk *chunk) {
    pg_pool_destroy(&chunk->payloads);
    free(chunk->notes);
    chunk->notes = NULL;
}
