/* Applies -f to parsed records, and says once what would otherwise be missed in silence. */
#pragma once

#include <stdatomic.h>

#include "format.h"
#include "portglow/packet/bpf.h"

/* What has been said already. Shared by all the queues of an input. */
typedef struct pg_said {
    atomic_bool tagged;
    atomic_bool link[UINT16_MAX + 1];
} pg_said;

typedef struct pg_file_filter {
    const char *expression;
    pg_bpf *programs; /* NULL passes everything */
    pg_said *said;    /* NULL says nothing */
} pg_file_filter;

bool pg_file_filter_open(pg_file_filter *filter, const char *expression, pg_said *said, pg_error *error);
void pg_file_filter_close(pg_file_filter *filter);

/* Looks over a section's interfaces. Fails where the filter fits none of them. */
bool pg_file_filter_check(pg_file_filter *filter, const pg_section *section, pg_error *error);

/* Drops the records that the filter rejects, and gives the rest as a batch. */
pg_batch pg_file_filter_apply(pg_file_filter *filter, const uint8_t *bytes, pg_records *records);
