/* Connects alerts, metrics and saved state to each other, and alerts to the recent packets. */
#include "portglow/app/input_choice.h"
#include "portglow/detect/alert_details.h"
#include "portglow/detect/alert_query.h"
#include "run_files.h"
#include "session_private.h"

enum { BUFFERED_PACKET = 96 /* bytes, with its descriptor and times */ };

static bool is_run_file(const void *files, const char *path) {
    return pg_run_files_include(files, path);
}

bool pg_session_open_detector(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const pg_tunnels tunnels = session->backend.tunnels;
    /* A plain file is read again for each alert, as far back as the buffer would reach; but a loop's alerts
     * span its passes. Under --private, the buffer is only for those who draw. */
    const pg_source *source = session->queues.list[0];
    const bool plain_file = source->ops->clone_queues != NULL, reads_again = plain_file && !options->loop;
    session->buffered = (pg_packet_archive){.recording = session->recording,
                                            .tunnels = tunnels,
                                            .rules = session->rules,
                                            .headers_only = reads_again && !options->keep_payloads};
    if (!reads_again && (!options->is_private || pg_session_draws(session)))
        session->buffered.recent = pg_packet_ring_create(
            &(pg_packet_ring_desc){options->buffer_mib << 20, options->keep_payloads, tunnels});
    const bool looks = pg_options_view_saved_state(options);
    const pg_detector_desc detector = {
        .mute = options->mute.list,
        .mute_count = options->mute.count,
        .log = looks ? NULL : options->alert_log,
        .program = looks ? NULL : options->on_alert,
        .captures = looks ? NULL : options->alert_captures,
        .captures_bytes = options->alert_captures_mib << 20,
        .in_use = is_run_file,
        .in_use_context = session->files,
        .announce = session->front_end == PG_FRONT_PROBE,
        .find_hosts = options->is_private ? NULL : pg_alert_query_hosts,
        .save_packets = options->is_private ? NULL : pg_alert_query_save,
        .identify = reads_again || session->buffered.recent ? pg_alert_identify : NULL,
        .context = &session->buffered,
        .live = source->kind == PG_SOURCE_LIVE ? session->queues.list[0] : NULL,
        .links = session->links,
        .dense = plain_file,
        .may_trail = reads_again && !options->publish,
        .probes = !options->subscribe         ? PG_PROBES_NONE
                  : options->interfaces.count ? PG_PROBES_TOO
                                              : PG_PROBES_ALONE,
        .wait = source->kind == PG_SOURCE_LIVE ? PG_DETECTOR_WAIT_NEVER
                : reads_again                  ? PG_DETECTOR_WAIT_FOR_ROOM
                                               : PG_DETECTOR_WAIT_ALWAYS,
        .most_packets = reads_again ? (options->buffer_mib << 20) / BUFFERED_PACKET : 0};
    session->detector = pg_detector_create(&detector, error);
    if (!session->detector || !pg_session_open_remote(session, error))
        return false;
    if (pg_session_draws(session) && pg_recording_can_read_again(session->recording))
        session->alert_index =
            pg_alert_index_create(&detector, &session->buffered, options->buffer_mib << 20);
    if (options->metrics)
        session->metrics = pg_metrics_create();
    if (options->state) {
        const pg_state_desc state = {.path = options->state,
                                     .read_only = looks,
                                     .set_aside_damaged = options->set_aside_damaged,
                                     .drop_conversations = !pg_session_conversation_retention(session),
                                     .history_bytes = options->history_mib << 20,
                                     .detector = session->detector,
                                     .metrics = session->metrics,
                                     .sections = {pg_session_link_section(session),
                                                  pg_session_vlan_section(session),
                                                  pg_session_remote_section(session)}};
        session->state = pg_state_open(&state, error);
        if (!session->state)
            return false;
    }
    const pg_metrics_desc metrics = {options->metrics, session->queues.list[0], session->detector,
                                     pg_session_counted_on(session), session->links};
    return !session->metrics || pg_metrics_serve(session->metrics, &metrics, error);
}
