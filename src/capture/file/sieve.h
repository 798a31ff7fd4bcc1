/* Applies -f to parsed records, and says once what would otherwise be missed in silence. */
#pragma once

#include <stdatomic.h>

#include "format.h"
#include "portglow/filter.h"

/* What has been said already. Shared by all the lanes of an input. */
typedef struct pg_said {
    atomic_bool tagged;
    atomic_bool link[UINT16_MAX + 1];
} pg_said;

typedef struct pg_sieve {
    const char *expression;
    pg_filter *filter; /* NULL passes everything */
    pg_said *said;     /* NULL says nothing */
} pg_sieve;

bool pg_sieve_open(pg_sieve *sieve, const char *expression, pg_said *said, pg_error *error);
void pg_sieve_close(pg_sieve *sieve);

/* Looks over a section's interfaces. Fails where the filter fits none of them. */
bool pg_sieve_check(pg_sieve *sieve, const pg_section *section, pg_error *error);

/* Drops the records that the filter rejects, and gives the rest as a batch. */
pg_batch pg_sieve_apply(pg_sieve *sieve, const uint8_t *bytes, pg_records *records);
