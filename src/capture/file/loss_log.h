/* What an input lacks: the drops that its pcapng files record, and the files that cannot be read whole. Each
 * loss is kept with the number of packets delivered before it, so what counts up to a packet does not depend
 * on how far the readers are ahead. All readers of a playlist share one log, and what several of them meet,
 * or one meets again after a seek, is logged once. */
#pragma once

#include "format.h"
#include "portglow/capture/source.h"

typedef struct pg_loss_log pg_loss_log; /* any thread */

/* For a list of so many files. `endless` input is never read again, so old entries need not be kept. */
pg_loss_log *pg_loss_log_create(uint32_t files, bool endless);
void pg_loss_log_share(pg_loss_log *log); /* it then takes one more close */
void pg_loss_log_close(pg_loss_log *log);

/* Give losses in the order of play. `packets` were delivered before the record that the list calls 0. */
void pg_loss_log_add_drops(pg_loss_log *log, const pg_drop_records *drops, uint64_t packets);
void pg_loss_log_add_fault(pg_loss_log *log, uint32_t file, const char *name, const pg_error *fault,
                           uint64_t packets);
/* Whether it names each fault as that is logged, as it does for a list of several files. */
bool pg_loss_log_says_faults(const pg_loss_log *log);

/* As pg_source_ops.losses. */
bool pg_loss_log_before(pg_loss_log *log, uint64_t packets, pg_drops *drops, pg_error *error);
/* As pg_source_ops.describe_links. */
void pg_loss_log_describe_links(pg_loss_log *log, pg_input_place place, pg_link_list *list);
