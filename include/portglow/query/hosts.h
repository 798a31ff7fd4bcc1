/* Who sends and receives the most, in bounded memory, and the names that the user gives to addresses. */
#pragma once

#include "portglow/counters/counters.h"
#include "portglow/packet/address.h"
#include "portglow/packet/batch.h"

enum { PG_EXACT_HOSTS = 1 << 18 /* addresses a side that pg_hosts counts exactly */ };

/* The host has at least `counter`, and at most `error` packets more. With no error the count is exact. */
typedef struct pg_host {
    pg_address address;
    pg_counter counter;
    uint64_t error;
} pg_host;

/* A number of different addresses. An estimate is within PG_DISTINCT_ERROR of the truth, 99 times in 100. */
#define PG_DISTINCT_ERROR 0.021
typedef struct pg_distinct {
    uint64_t count;
    bool exact;
} pg_distinct;

/* Most packets first; ties go by address. */
typedef struct pg_ranking {
    pg_host *list;
    uint32_t count;
    pg_distinct distinct;
} pg_ranking;

typedef struct pg_hosts pg_hosts;

pg_hosts *pg_hosts_create(pg_tunnels tunnels);
void pg_hosts_destroy(pg_hosts *hosts); /* accepts NULL */
pg_batch_consumer pg_hosts_consumer(pg_hosts *hosts);
/* The top `most` of all that the consumer has seen. Any thread. The caller frees `list`. */
pg_ranking pg_hosts_rank(pg_hosts *hosts, pg_side side, uint32_t most);

typedef struct pg_hosts_file pg_hosts_file; /* immutable */

/* Reads a file in the format of /etc/hosts. Returns NULL on failure. */
pg_hosts_file *pg_hosts_file_load(const char *path, pg_error *error);
void pg_hosts_file_destroy(pg_hosts_file *names); /* accepts NULL */
/* The first name given to the address, as printable UTF-8; NULL where it has none, or `names` is NULL. */
const char *pg_hosts_file_find(const pg_hosts_file *names, const pg_address *address);
