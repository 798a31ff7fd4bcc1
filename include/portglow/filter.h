/* A BPF expression over packets of any link type, selecting what tcpdump selects from a file. */
#pragma once

#include "portglow/batch.h"
#include "portglow/text.h"

typedef struct pg_filter pg_filter; /* one thread at a time */

/* Returns NULL where the expression compiles for no link type. */
pg_filter *pg_filter_create(const char *expression, pg_error *error);
void pg_filter_destroy(pg_filter *filter);

/* Compiles for one link type, unless that is done. Fails where the expression has no meaning on it. */
bool pg_filter_prepare(pg_filter *filter, uint16_t link, bool big_endian, pg_error *error);

/* False as well on a link type for which the expression does not compile. */
bool pg_filter_accepts(pg_filter *filter, const uint8_t *packet, const pg_slot *slot);

pg_label pg_link_name(uint16_t link); /* "113 (LINUX_SLL)" */
