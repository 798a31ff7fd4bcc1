/* Opens the interfaces that the options name. */
#include "parts.h"
#include "portglow/capture/live.h"

bool pg_session_open_live(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    /* A saved capture keeps its packets in order only if one thread sees them all. */
    const pg_live_desc live = {options->interfaces.list, options->interfaces.count, options->filter,
                               options->no_promiscuous, options->write ? 1 : pg_session_threads(session)};
    return pg_live_open(&live, &session->queues, error) && pg_live_drop_privileges(error);
}
