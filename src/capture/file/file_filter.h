/* Applies -f to parsed records, and says once what would otherwise be missed in silence. */
#pragma once

#include <stdatomic.h>

#include "format.h"
#include "portglow/packet/bpf.h"

typedef enum pg_link_warning {
    PG_LINK_WARNING_UNJUDGED,
    PG_LINK_WARNING_DUE, /* at the first packet of that type */
    PG_LINK_WARNING_NONE /* given, or not needed */
} pg_link_warning;

/* What has been said already. Shared by all the queues of an input. */
typedef struct pg_said {
    atomic_bool tagged;
    _Atomic uint32_t links_due;
    _Atomic uint8_t link[UINT16_MAX + 1]; /* a pg_link_warning */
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

/* Takes out the records that the filter rejects, and renumbers `drops` to match. Records that are only
 * `guessed` must cause no warning: where they would, it returns false and leaves them spoiled. */
bool pg_file_filter_apply(pg_file_filter *filter, const uint8_t *bytes, pg_records *records,
                          pg_drop_records *drops, bool guessed);
