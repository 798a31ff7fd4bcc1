/* Stands in for the input while saved history is only looked at: it has a name, and no packets. */
#include <stdlib.h>
#include <string.h>

#include "parts.h"
#include "portglow/base/text.h"

typedef struct saved_input {
    pg_source source;
    const char *path;
} saved_input;

static pg_read read_nothing(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    (void)source, (void)batch, (void)wait, (void)error;
    return PG_READ_END;
}

static void describe(pg_source *source, pg_source_status *status) {
    *status = (pg_source_status){.progress = 1};
    pg_text_clean(status->name, sizeof status->name, basename(((saved_input *)source)->path));
}

static void release(pg_source *source) {
    free(source);
}

void pg_session_open_saved(pg_session *session) {
    static const pg_source_ops ops = {.read = read_nothing, .status = describe, .close = release};
    saved_input *input = pg_alloc(1, sizeof *input);
    *input = (saved_input){{.ops = &ops, .kind = PG_SOURCE_STREAM}, session->options->state};
    session->queues = (pg_rx_queues){{&input->source}, 1};
}
