#pragma once

#include "pool.h"

struct pg_patterns {
    pg_queries queries; /* each distinct pattern once */
    uint32_t count;
    char **texts;
    uint32_t *query_of;
};
