/* Opens the interfaces that the options name. */
#include "portglow/capture/live.h"
#include "session_private.h"

enum { MOST_AUTOMATIC_THREADS = 16 };

bool pg_session_open_live(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    /* A saved capture keeps its packets in order only if one thread sees them all. */
    const uint32_t fixed_threads = options->write ? 1 : (uint32_t)options->threads;
    const pg_live_desc live = {.interfaces = options->interfaces.list,
                               .interface_count = options->interfaces.count,
                               .filter = options->filter,
                               .no_promiscuous = options->no_promiscuous,
                               .threads = fixed_threads ? fixed_threads : options->gpus.count,
                               .most_threads =
                                   fixed_threads ? 0 : PG_MIN(pg_thread_cores(), MOST_AUTOMATIC_THREADS),
                               .whole_packets = session->patterns || options->write ||
                                                options->keep_payloads || pg_session_reads_names(session),
                               .keep_frames = options->write != NULL,
                               .save_packets = session->patterns != NULL,
                               .tunnels = (pg_tunnels)options->tunnels,
                               .links = session->links,
                               .local = options->local.count ? NULL : &session->rules->local};
    return pg_live_open(&live, &session->queues, error) && pg_live_drop_privileges(error);
}
