#include "string_pool.h"

#include <stdlib.h>

pg_string_pool pg_string_pool_create(uint32_t most_strings, size_t most_bytes) {
    const pg_string_pool pool = {pg_alloc(most_bytes + 2 * (size_t)PG_STRING_POOL_MARGIN, 1),
                                 pg_alloc(most_strings + 1, sizeof(uint32_t)), 0};
    pool.starts[0] = PG_STRING_POOL_MARGIN;
    return pool;
}

void pg_string_pool_destroy(pg_string_pool *pool) {
    free(pool->bytes);
    free(pool->starts);
    *pool = (pg_string_pool){0};
}
