/* Stands in for the input where there are no packets: while saved history is only looked at, and on a wall
 * with no interface, for which it keeps the time. */
#include <stdlib.h>
#include <string.h>

#include "portglow/base/text.h"
#include "session_private.h"

typedef struct no_packets {
    pg_source source;
    const char *name;
} no_packets;

static pg_read read_nothing(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    (void)batch, (void)error;
    if (source->kind != PG_SOURCE_LIVE)
        return PG_READ_END;
    pg_sleep(wait);
    return PG_READ_IDLE;
}

static void describe(pg_source *source, pg_source_status *status) {
    *status = (pg_source_status){.progress = source->kind == PG_SOURCE_LIVE ? -1 : 1};
    pg_text_clean(status->name, sizeof status->name, ((no_packets *)source)->name);
}

static void release(pg_source *source) {
    free(source);
}

void pg_session_open_no_packets(pg_session *session) {
    static const pg_source_ops ops = {.read = read_nothing, .status = describe, .close = release};
    const pg_options *options = session->options;
    no_packets *input = pg_alloc(1, sizeof *input);
    *input = options->subscribe
                 ? (no_packets){{.ops = &ops, .kind = PG_SOURCE_LIVE}, ""}
                 : (no_packets){{.ops = &ops, .kind = PG_SOURCE_STREAM}, basename(options->state)};
    session->queues = (pg_rx_queues){{&input->source}, 1};
}
