/* Makes the run a probe or a wall. */
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "session_private.h"

static bool choose_name(pg_session *session, pg_error *error) {
    const char *given = session->options->probe_name;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    if (!pg_probe_name_is_sound(given ? given : host))
        return pg_fail_usage(error,
                             "a probe cannot be called \"%.100s\": give --probe-name up to %d letters, "
                             "digits, - and _, with single dots between them",
                             given ? given : host, PG_PROBE_NAME_SIZE - 1);
    snprintf(session->probe_name, sizeof session->probe_name, "%.63s", given ? given : host);
    return true;
}

static void add_to_metrics(void *context, pg_delta delta) {
    const pg_session *session = context;
    if (session->metrics)
        pg_metrics_add_late(session->metrics, delta);
}

static void open_wall(pg_session *session) {
    const pg_options *options = session->options;
    if (pg_session_draws(session))
        session->probe_counts =
            pg_probe_counts_create(options->buffer_mib << 20, session->links, !options->interfaces.count);
    session->wall = pg_wall_create(&(pg_wall_desc){.broker = session->broker,
                                                   .links = session->links,
                                                   .detector = session->detector,
                                                   .rules = session->rules,
                                                   .with_hosts = !options->is_private,
                                                   .recent = session->probe_counts,
                                                   .on_late = add_to_metrics,
                                                   .context = session});
}

bool pg_session_open_remote(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    if (!options->publish && !options->subscribe)
        return true;
    const pg_broker_desc broker = {.flag = options->publish ? "--publish" : "--subscribe",
                                   .urls = options->publish ? options->publish : options->subscribe,
                                   .ca = options->nats_ca,
                                   .certificate = options->nats_cert,
                                   .key = options->nats_key,
                                   .creds = options->nats_creds,
                                   .nkey = options->nats_nkey,
                                   .password = options->nats_password,
                                   .carries_hosts = options->publish_hosts,
                                   .stream_bytes = options->stream_mib << 20,
                                   .stream_age = llround(options->stream_hours * 3600 * PG_SECOND)};
    if ((options->publish && !choose_name(session, error)) ||
        !(session->broker = pg_broker_create(&broker, error)))
        return false;
    if (options->subscribe)
        open_wall(session);
    else
        session->publisher =
            pg_publisher_create(&(pg_publisher_desc){.broker = session->broker,
                                                     .name = session->probe_name,
                                                     .with_hosts = options->publish_hosts,
                                                     .backlog_bytes = options->backlog_mib << 20,
                                                     .source = session->queues.list[0],
                                                     .links = session->links,
                                                     .detector = session->detector,
                                                     .tunnels = session->backend.tunnels,
                                                     .rules = session->rules});
    return true;
}

pg_state_section pg_session_remote_section(pg_session *session) {
    if (session->wall)
        return (pg_state_section){.name = "probes",
                                  .serialize = pg_wall_serialize,
                                  .reset = pg_wall_reset,
                                  .hold = pg_wall_hold,
                                  .context = session->wall};
    return (pg_state_section){.name = session->publisher ? "backlog" : NULL,
                              .serialize = pg_publisher_serialize,
                              .reset = pg_publisher_reset,
                              .context = session->publisher};
}
