/* Opens what the options ask for, connects it to the player, and winds it all up in order. */
#include <stdlib.h>
#include <string.h>

#include "../web/web.h"
#include "portglow/app/input_choice.h"
#include "portglow/base/interrupt.h"
#include "portglow/output/report.h"
#include "run_files.h"
#include "session_private.h"
#include "watchdog.h"

static pg_front_end front_end_for(const pg_options *options) {
    if (options->screenshot || options->video)
        return PG_FRONT_EXPORT;
    if (options->no_window)
        return PG_FRONT_PROBE;
    const bool only_saves = options->write && options->view < 0 && !options->fullscreen;
    return options->report != PG_FORMAT_NONE || only_saves ? PG_FRONT_BATCH : PG_FRONT_WINDOW;
}

static bool load_typed_files(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const pg_patterns_desc patterns = {options->matches.list,     options->matches.count,
                                       options->match_files.list, options->match_files.count,
                                       (uint32_t)options->errors, options->ignore_case};
    if (patterns.text_count + patterns.file_count > 0) {
        session->patterns = pg_patterns_create(&patterns, error);
        if (!session->patterns)
            return false;
    }
    if (options->web && !(session->web = pg_web_create(options, error)))
        return false;
    if (options->hosts)
        session->names = pg_hosts_file_load(options->hosts, error);
    return !options->hosts || session->names;
}

static bool make_rules(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    if (options->services && !pg_services_load(options->services, error))
        return false;
    session->rules = pg_alloc(1, sizeof *session->rules);
    pg_rules_init(session->rules, options->local.count == 0);
    for (uint32_t at = 0; at < options->local.count; at++)
        if (!pg_local_networks_add_list(&session->rules->local, options->local.list[at], error))
            return pg_fail_usage(error, "in --local, %s", error->text);
    return true;
}

static bool counts_on_one_gpu(const pg_backend_config *backend) {
    uint32_t same = 0;
    while (same < backend->gpu_count && backend->gpus[same] == *backend->gpus)
        same++;
    return backend->cuda && same == backend->gpu_count;
}

/* Only a window or a script can select. */
static void keep_headers(pg_session *session) {
    const pg_options *options = session->options;
    const pg_backend_config *backend = &session->backend;
    const bool asks =
        session->front_end == PG_FRONT_WINDOW || (session->front_end == PG_FRONT_EXPORT && options->script);
    if (!asks || !pg_recording_can_read_again(session->recording))
        return;
    pg_kept_headers_desc desc = {session->recording, options->headers_mib << 20, backend->tunnels, NULL};
    if (counts_on_one_gpu(backend))
        desc.device = pg_query_device_open(*backend->gpus, backend->tunnels, session->rules, &(pg_error){0});
    session->kept_headers = pg_kept_headers_create(&desc);
}

static bool keeps_headers_on_host(const pg_session *session) {
    return session->kept_headers && !pg_kept_headers_are_on_device(session->kept_headers);
}

static bool open_consumers(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const pg_tunnels tunnels = session->backend.tunnels;
    const pg_engine engine = (pg_engine)options->search_engine;
    if (options->top_hosts || options->top_conversations)
        session->conversations = pg_conversation_totals_create(
            tunnels, session->rules,
            (pg_totals_wanted){options->top_conversations > 0, options->top_hosts > 0});
    keep_headers(session);
    if (pg_session_reads_names(session))
        session->traffic_names = pg_names_create(tunnels);
    if (session->traffic_names && pg_session_draws(session) &&
        pg_recording_can_read_again(session->recording))
        session->index_names = pg_names_create(tunnels);
    if (options->top_conversations)
        pg_names_set_keeper(session->traffic_names, PG_KEEPER_REPORT,
                            pg_conversation_totals_name_keeper(session->conversations));
    if (pg_session_draws(session) && !pg_recording_can_read_again(session->recording) &&
        !options->is_private && !options->keep_payloads)
        session->matched = pg_matched_packets_create(tunnels);
    const pg_batch_consumer keeping =
        session->matched ? pg_matched_packets_consumer(session->matched) : (pg_batch_consumer){0};
    /* An index pays only for someone who goes on asking, as neither a video nor the demo's tour does. */
    const bool few_questions =
        session->front_end == PG_FRONT_EXPORT || session->queues.list[0]->kind == PG_SOURCE_DEMO;
    const pg_search_job_desc search_job = {
        session->backend, engine == PG_ENGINE_AUTO && few_questions ? PG_ENGINE_SCAN : engine,
        pg_session_threads(session), options->interfaces.count ? session->queues.list[0] : NULL, keeping};
    if (pg_session_draws(session))
        session->search_job = pg_search_job_create(&search_job);
    if (options->write) {
        session->writer = pg_writer_create(
            &(pg_writer_desc){options->write,
                              .replace_at_close = pg_recording_can_read_again(session->recording)},
            error);
        if (!session->writer)
            return false;
    }
    if (!session->patterns)
        return true;
    const pg_batch_consumer matching = session->writer ? pg_writer_consumer(session->writer) : keeping;
    session->search = pg_search_create(
        &(pg_search_desc){session->patterns, session->backend, engine, matching, session->writer != NULL},
        error);
    return session->search != NULL;
}

bool pg_session_open(pg_session *session, const pg_options *options, pg_error *error) {
    *session = (pg_session){.options = options, .front_end = front_end_for(options)};
    if (session->front_end == PG_FRONT_WINDOW)
        pg_thread_favour_main(pg_thread_cores() >= PG_CORES_TO_SPARE_ONE);
    session->files = pg_run_files_create(options);
    if (!pg_run_files_check_harmless(session->files, error) || !load_typed_files(session, error) ||
        !make_rules(session, error) || !pg_session_make_links(session, error))
        return false;
    /* The input comes before anything that starts a thread or needs the user's rights, as root is given up
     * there. */
    if (pg_options_view_saved_state(options) || (options->subscribe && !options->interfaces.count))
        pg_session_open_no_packets(session);
    else if (!pg_session_open_input(session, error))
        return false;
    if (((pg_session_draws(session) || options->publish_hosts) && !options->is_private) || options->web_hosts)
        pg_address_cells_init(&session->rules->cells, &session->rules->local);
    session->rules->length_by_direction = pg_session_draws(session) || options->web;
    if (!pg_run_files_check_writable(session->files, error))
        return false;
    session->recording =
        pg_recording_create(session->queues.list[0], (pg_limits){options->count, options->duration},
                            options->tunnels, session->rules);
    return pg_session_choose_backend(session, error) &&
           (!pg_session_detects(session) || pg_session_open_detector(session, error)) &&
           open_consumers(session, error) && (!session->web || pg_web_open(session->web, session, error));
}

/* The folder of captures may hold the others. */
bool pg_session_start_outputs(pg_session *session, pg_error *error) {
    if ((session->detector && !pg_detector_start(session->detector, error)) ||
        (session->writer && !pg_writer_start(session->writer, error)) ||
        (session->state && !pg_state_start(session->state, error)))
        return false;
    if (session->metrics)
        pg_metrics_announce(session->metrics);
    return true;
}

pg_batch_consumers pg_session_consumers(pg_session *session) {
    pg_batch_consumers consumers = {0};
    if (session->traffic_names)
        consumers.list[consumers.count++] = pg_names_consumer(session->traffic_names);
    if (session->search)
        consumers.list[consumers.count++] = pg_search_consumer(session->search);
    else if (session->writer)
        consumers.list[consumers.count++] = pg_writer_consumer(session->writer);
    if (session->conversations && !pg_session_totals_only(session))
        consumers.list[consumers.count++] = pg_conversation_totals_batch_consumer(session->conversations);
    if (session->buffered.recent)
        consumers.list[consumers.count++] = pg_packet_ring_consumer(session->buffered.recent);
    if (keeps_headers_on_host(session))
        consumers.list[consumers.count++] = pg_kept_headers_consumer(session->kept_headers, PG_READER_PLAYER);
    if (session->search_job && !pg_recording_can_read_again(session->recording))
        consumers.list[consumers.count++] = pg_search_job_consumer(session->search_job);
    if (session->publisher)
        consumers.list[consumers.count++] = pg_publisher_consumer(session->publisher);
    return consumers;
}

pg_packet_archive pg_session_archive(const pg_session *session) {
    return (pg_packet_archive){
        .recording = session->recording,
        .kept = session->kept_headers,
        .threads = session->options->threads ? (uint32_t)session->options->threads : pg_default_threads(),
        .recent = pg_recording_can_read_again(session->recording) ? NULL : session->buffered.recent,
        .probes = session->probe_counts,
        .tunnels = session->backend.tunnels,
        .rules = session->rules,
        .matched = session->matched,
        .links = session->links,
        .hosts_file = session->names,
        .names = session->traffic_names};
}

static void on_ticks(void *context, const pg_tick *ticks, uint32_t count) {
    const pg_session *session = context;
    pg_detector_ticks(session->detector, ticks, count);
    for (uint32_t at = 0; session->metrics && at < count; at++)
        pg_metrics_tick(session->metrics, &ticks[at]);
    if (session->publisher)
        pg_publisher_ticks(session->publisher, ticks, count);
}

void pg_session_end_input(const pg_session *session) {
    pg_detector_finish(session->detector);
    if (session->publisher)
        pg_publisher_end_input(session->publisher);
}

/* The screen outlasts the input, whose last part of a second may hold a whole flood. */
static void on_end(void *context) {
    pg_session_end_input(context);
}

pg_player_desc pg_session_player_desc(pg_session *session) {
    const pg_options *options = session->options;
    pg_batch_consumers of_index = {0};
    if (keeps_headers_on_host(session))
        of_index.list[of_index.count++] = pg_kept_headers_consumer(session->kept_headers, PG_READER_INDEX);
    if (session->index_names)
        of_index.list[of_index.count++] = pg_names_consumer(session->index_names);
    pg_backend_config backend = session->backend;
    if (pg_kept_headers_are_on_device(session->kept_headers))
        backend.keeper = pg_kept_headers_keeper(session->kept_headers);
    return (pg_player_desc){.queues = &session->queues,
                            .recording = session->recording,
                            .backend = backend,
                            .limits = {options->count, options->duration},
                            .consumers = pg_session_consumers(session),
                            .history_bytes = options->history_mib << 20,
                            .keep_conversations = pg_session_conversation_retention(session),
                            .names = session->traffic_names,
                            .index_names = session->index_names,
                            .speed = options->speed,
                            .start = options->start,
                            .paused = options->paused,
                            .loop = options->loop,
                            .keep_silences = options->keep_silences,
                            .fill_duration = pg_session_draws(session) && !options->state,
                            .index = session->front_end == PG_FRONT_WINDOW || options->video,
                            .alert_index = session->alert_index,
                            .index_consumers = of_index,
                            .thorough = session->search || session->writer || session->conversations,
                            .wall = session->wall,
                            .on_ticks = session->detector ? on_ticks : NULL,
                            .on_end = pg_session_draws(session) ? on_end : NULL,
                            .tick_context = session};
}

bool pg_session_play(pg_session *session, const pg_player_desc *desc, pg_error *error) {
    if (!pg_session_start_outputs(session, error))
        return false;
    pg_player_desc resumed = *desc;
    if (session->state)
        pg_state_resume(session->state, &resumed);
    session->player = pg_player_start(&resumed, error);
    if (!session->player)
        return false;
    if (session->state)
        pg_state_follow(session->state, session->player);
    if (session->publisher) {
        pg_conversation_history *history = pg_model_conversations(pg_player_lock_present(session->player));
        pg_player_unlock(session->player);
        pg_publisher_start(session->publisher, history);
    }
    if (session->web)
        pg_web_start(session->web, session);
    /* A link may be quiet for long, and the last capture must not pass for this one's meanwhile. */
    if (session->writer && session->queues.list[0]->kind == PG_SOURCE_LIVE)
        pg_writer_replace(session->writer);
    if (resumed.resume_only && resumed.start)
        pg_player_seek(session->player, resumed.start);
    return true;
}

static double seconds(int64_t duration) {
    return (double)duration / PG_SECOND;
}

static void tell_of_index(pg_session *session) {
    if (!session->options->timing || session->told_of_index)
        return;
    const int64_t took = pg_player_describe(session->player).indexing_took;
    session->told_of_index = took != 0;
    if (took)
        pg_say("indexed the file in %.3f s", seconds(took));
}

static pg_player_status final_status(pg_session *session) {
    return session->player ? pg_player_describe(session->player) : session->totalled;
}

static void tell_of_counting(pg_session *session) {
    const pg_player_status status = final_status(session);
    if (session->player)
        tell_of_index(session);
    pg_say("counted %lu packets in %.3f s, using %.3f s of processor time", status.packets,
           seconds(status.counting_took), seconds(status.counting_cpu));
}

void pg_session_poll(pg_session *session) {
    /* A picture shows its alerts' hosts, and must be the same every time. */
    if (session->front_end == PG_FRONT_EXPORT && session->queues.list[0]->kind != PG_SOURCE_LIVE)
        pg_detector_wait_idle(session->detector);
    tell_of_index(session);
    pg_watchdog_feed(session->player);
}

static pg_drops final_drops(pg_session *session) {
    pg_source_status status;
    if (session->player)
        status = pg_player_describe(session->player).source;
    else
        session->queues.list[0]->ops->status(session->queues.list[0], &status);
    return (pg_drops){status.drops_known, status.dropped};
}

static bool write_report(pg_session *session, bool complete, pg_error *error) {
    const pg_options *options = session->options;
    const pg_player_status counted = final_status(session);
    const pg_drops drops = final_drops(session);
    pg_link_list *links = pg_session_read_links(session);
    const pg_counter *totals =
        session->player ? pg_model_totals(pg_player_lock_present(session->player)) : session->totals;
    const pg_counter old = session->state ? pg_state_from_format_1(session->state) : (pg_counter){0};
    pg_counter *without_stand_ins = old.packets ? pg_state_counted_totals(session->state, totals) : NULL;
    const pg_report report = {.totals = without_stand_ins ? without_stand_ins : totals,
                              .from_format_1 = old,
                              .backend = session->backend.cuda && !pg_classifier_fell_back() ? "cuda" : "cpu",
                              .complete = complete,
                              .services_estimated = counted.services_estimated,
                              .resumed = session->state != NULL,
                              .earlier = session->state ? pg_state_earlier(session->state) : (pg_counter){0},
                              .timed = counted.packets > 0,
                              .first_stamp = counted.first_stamp,
                              .duration = counted.played,
                              .drops_known = drops.known,
                              .dropped = drops.count,
                              .links = links,
                              .run_start = counted.run_start,
                              .conversations = session->conversations,
                              .top_conversations = (uint32_t)options->top_conversations,
                              .unit = options->unit == PG_UNIT_BITS ? PG_UNIT_BITS : PG_UNIT_PACKETS,
                              .traffic_names = session->traffic_names,
                              .top_hosts = (uint32_t)options->top_hosts,
                              .names = session->names,
                              .search = session->search,
                              .detector = session->detector};
    const bool written = pg_report_write((pg_report_format)options->report, &report, stdout, error);
    if (session->player)
        pg_player_unlock(session->player);
    free(links);
    free(without_stand_ins);
    return written;
}

typedef struct outcome {
    int status;
    pg_error last;
} outcome;

/* Says the fault, unless it was the last one said, and keeps the first one's exit status. */
static void note(outcome *result, bool well, const pg_error *error) {
    if (well || strcmp(result->last.text, error->text) == 0)
        return;
    pg_say("%s", error->text);
    result->last = *error;
    result->status = result->status ? result->status : pg_error_status(error);
}

int pg_session_finish(pg_session *session, const pg_error *fault) {
    outcome result = {0};
    pg_error error;
    note(&result, !fault, fault);
    pg_watchdog_dismiss();
    pg_web_close(&session->web);
    if (session->player) {
        pg_player_stop(session->player);
        note(&result, pg_player_result(session->player, &error), &error);
    }
    if (session->player && session->wall && session->options->report != PG_FORMAT_NONE)
        note(&result, pg_wall_check_complete(session->wall, &error), &error);
    if (session->detector)
        pg_session_end_input(session);
    const bool counted = (session->player || session->totals) && result.status != PG_EXIT_USAGE;
    if (session->writer && (result.status || pg_interrupted()) && final_status(session).packets == 0)
        pg_writer_abandon(session->writer, result.status == 0);
    if (session->writer && counted)
        pg_writer_set_drops(session->writer, final_drops(session));
    if (counted && session->conversations)
        note(&result, pg_conversation_totals_finish(session->conversations, &error), &error);
    if (counted)
        pg_session_tell_of_unused_capacities(session);
    if (counted && session->options->timing)
        tell_of_counting(session);
    if (counted && session->options->report != PG_FORMAT_NONE)
        note(&result, write_report(session, result.status == 0, &error), &error);
    note(&result, pg_writer_close(session->writer, &error), &error);
    if (session->publisher)
        note(&result, pg_publisher_finish(session->publisher, session->state != NULL, &error), &error);
    note(&result, pg_state_close(session->state, &error), &error);
    if (session->detector)
        note(&result, pg_detector_close_outputs(session->detector, &error), &error);
    session->writer = NULL;
    session->state = NULL;
    return result.status;
}

void pg_session_close(pg_session *session) {
    pg_web_close(&session->web);
    /* Stopping hands on the last tick, so it must come while its listeners are still there. */
    if (session->player)
        pg_player_stop(session->player);
    pg_metrics_destroy(session->metrics);
    pg_detector_destroy(session->detector);
    pg_search_job_destroy(session->search_job);
    if (session->player)
        pg_player_destroy(session->player);
    pg_publisher_destroy(session->publisher);
    pg_wall_destroy(session->wall);
    pg_broker_destroy(session->broker);
    pg_probe_counts_destroy(session->probe_counts);
    pg_alert_index_destroy(session->alert_index);
    pg_search_destroy(session->search);
    pg_matched_packets_destroy(session->matched);
    pg_kept_headers_destroy(session->kept_headers);
    pg_patterns_destroy(session->patterns);
    pg_packet_ring_destroy(session->buffered.recent);
    pg_conversation_totals_destroy(session->conversations);
    pg_names_destroy(session->traffic_names);
    pg_names_destroy(session->index_names);
    pg_hosts_file_destroy(session->names);
    pg_recording_destroy(session->recording);
    pg_rx_queues_close(&session->queues);
    pg_run_files_destroy(session->files);
    pg_link_table_destroy(session->links);
    free(session->rules);
    free(session->totals);
}
