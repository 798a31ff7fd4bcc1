/* The inside of a set of patterns. The engines see queries, which leave duplicates out. */
#pragma once

#include "string_pool.h"

struct pg_patterns {
    pg_queries queries; /* each distinct pattern once, and a domain name twice */
    uint32_t count;
    char **texts;       /* these two by pattern */
    uint32_t *query_of; /* the first */
};
