/* A pattern that is a domain name is two queries: the text, and after it the name as DNS writes it. */
#pragma once

#include "string_pool.h"

/* Where the bytes are a domain name, puts the length of the label that follows in place of each dot (RFC
 * 1035, 3.1), and returns true. As with text, more may stand before and after the name, unless a dot ends it
 * there. */
bool pg_dns_name_encode(const uint8_t *text, uint32_t length, uint8_t *encoded);

/* Where both queries of a name hit one payload, leaves the closer, or else the text. Returns the new count.
 */
uint32_t pg_dns_hits_merge(const pg_queries *queries, pg_hit *hits, uint32_t count);

static inline bool pg_query_is_dns(const pg_queries *queries, uint32_t query) {
    return queries->dns && query < queries->pool.count && queries->dns[query];
}

/* The first query of the pattern that this one belongs to, and the one after its last. */
static inline uint32_t pg_query_first(const pg_queries *queries, uint32_t query) {
    return query - pg_query_is_dns(queries, query);
}

static inline uint32_t pg_query_end(const pg_queries *queries, uint32_t query) {
    return query + 1 + pg_query_is_dns(queries, query + 1);
}
