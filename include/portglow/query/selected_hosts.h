/* The heaviest conversations and hosts among a selection's packets, counted afresh on the archive's threads.
 */
#pragma once

#include <stdatomic.h>

#include "portglow/query/archive.h"
#include "portglow/store/conversation_summary.h"
#include "portglow/store/store.h"

typedef struct pg_selected_hosts {
    int64_t from, to; /* as asked, or less where packets are no longer kept */
    int64_t duration; /* of that, as far as the input goes */
    pg_conversation_summary
        *summary;    /* with names, and PG_MOST_SUMMARY_ROWS conversations; NULL where none is kept */
    pg_store *store; /* a summed model of the same packets, for their services */
} pg_selected_hosts;

/* Times are the model's. It gives nothing once `abandoned` is set, and of a damaged file what can be read. */
pg_selected_hosts pg_selected_hosts_count(const pg_packet_archive *archive, const pg_selection *selection,
                                          int64_t from, int64_t to, const atomic_bool *abandoned);
void pg_selected_hosts_free(pg_selected_hosts *hosts);
