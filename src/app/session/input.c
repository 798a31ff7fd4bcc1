/* Chooses the input and the back end. */
#include <math.h>

#include "portglow/app/input_choice.h"
#include "portglow/base/time_sum.h"
#include "portglow/capture/demo.h"
#include "portglow/capture/file.h"
#include "session_private.h"

/* More would gain little on a file, and each holds counters of its own. */
enum { MOST_DEFAULT_THREADS = 16 };

bool pg_session_draws(const pg_session *session) {
    return session->front_end == PG_FRONT_WINDOW || session->front_end == PG_FRONT_EXPORT;
}

bool pg_session_detects(const pg_session *session) {
    const pg_options *options = session->options;
    return session->front_end != PG_FRONT_BATCH || pg_options_live(options) || options->publish ||
           options->alerts || options->state || options->metrics || options->alert_log || options->on_alert ||
           options->alert_captures || options->mute.count || options->web;
}

bool pg_session_totals_only(const pg_session *session) {
    const pg_options *options = session->options;
    return !pg_session_detects(session) && !options->count && !options->duration;
}

int64_t pg_session_conversation_retention(const pg_session *session) {
    const pg_options *options = session->options;
    const bool read_later =
        pg_session_draws(session) || options->state || options->publish_hosts || options->web_hosts;
    if (!read_later || options->is_private || options->keep_hosts == 0)
        return 0;
    /* A file holds its hosts anyway, so forgetting them would protect nobody. */
    if (options->files.count && !options->state && session->queues.list[0]->kind == PG_SOURCE_FILE)
        return PG_LATEST_TIME;
    return llround(options->keep_hosts * 3600 * PG_SECOND);
}

bool pg_session_reads_names(const pg_session *session) {
    return session->options->top_conversations || pg_session_conversation_retention(session);
}

uint32_t pg_default_threads(void) {
    return PG_MIN(pg_thread_cores(), MOST_DEFAULT_THREADS);
}

uint32_t pg_session_threads(const pg_session *session) {
    const pg_options *options = session->options;
    const uint32_t usual = pg_options_live(options) ? 1 : pg_default_threads();
    return options->threads ? (uint32_t)options->threads : PG_MAX(usual, options->gpus.count);
}

/* A worker that loses its core holds up all the others, so on a large machine some cores are left for the
 * store, the detector and the frames. */
static uint32_t file_threads(const pg_session *session) {
    const uint32_t threads = pg_session_threads(session), cores = pg_thread_cores();
    if (session->options->threads || pg_session_totals_only(session) || cores < 8)
        return threads;
    const uint32_t for_frames = session->front_end != PG_FRONT_WINDOW ? 0
                                : cores < PG_CORES_TO_SPARE_ONE       ? 1
                                                                      : 2;
    const uint32_t spare = 1u + pg_session_detects(session) + for_frames;
    return PG_MAX(PG_MIN(threads, cores - spare), session->options->gpus.count);
}

bool pg_session_open_input(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    pg_rx_queues *queues = &session->queues;
    if (options->interfaces.count)
        return pg_session_open_live(session, error);
    if (options->files.count) {
        const pg_file_desc file = {.paths = options->files.list,
                                   .path_count = options->files.count,
                                   .filter = options->filter,
                                   .links = session->links,
                                   .whole_packets = session->patterns != NULL,
                                   .totals_only = pg_session_totals_only(session) && !options->write};
        /* A saved capture keeps its packets in order only if one thread sees them all. */
        return pg_file_open_queues(&file, options->write ? 1 : file_threads(session), queues, error);
    }
    session->implied_demo = !options->demo;
    if (session->implied_demo)
        pg_say("no input was named, so this is the demo; use -i NAME for an interface (-D lists them), "
               "or name a capture file");
    queues->list[0] = pg_demo_open(&(pg_demo_desc){options->seed, options->filter, session->links}, error);
    queues->count = queues->list[0] != NULL;
    return queues->count > 0;
}

/* Alerts need conversations, with which a thread takes half as long again on the CPU as it does with CUDA. So
 * many packets a thread repay CUDA's start. */
static bool repays_cuda(const pg_session *session) {
    enum { PACKETS_A_THREAD = 6000000 };
    const pg_options *options = session->options;
    const bool flat_out = session->front_end == PG_FRONT_BATCH || isinf(options->speed);
    if (!options->files.count || !pg_session_detects(session) || !flat_out || options->duration ||
        options->filter)
        return false;
    pg_source_status status;
    session->queues.list[0]->ops->status(session->queues.list[0], &status);
    const uint64_t packets = status.expected;
    return PG_MIN(packets, options->count ? options->count : packets) / session->queues.count >=
           PACKETS_A_THREAD;
}

/* Plain counting is bound by reading, which is the same work for both back ends, so it does not wait for CUDA
 * to start. docs/performance.md has the figures. */
bool pg_session_choose_backend(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const bool automatic = options->backend == PG_BACKEND_AUTO;
    pg_backend_config *backend = &session->backend;
    *backend =
        (pg_backend_config){.tunnels = options->tunnels, .rules = session->rules, .may_fall_back = automatic};
    const bool expected = pg_session_draws(session) || session->patterns || options->gpus.count;
    if (options->backend == PG_BACKEND_CPU || (automatic && !expected && !repays_cuda(session)))
        return true;

    backend->cuda = true;
    backend->gpu_count = PG_MAX(options->gpus.count, 1);
    /* Backwards, so that session->gpu ends up describing the first. */
    for (uint32_t index = backend->gpu_count; backend->cuda && index-- > 0;) {
        backend->gpus[index] = options->gpus.list[index];
        backend->cuda = pg_gpu_open(backend->gpus[index], &session->gpu, error);
    }
    if (!backend->cuda && automatic && expected)
        pg_say("counting on the CPU, since %s", error->text);
    return backend->cuda || automatic ||
           pg_fail(error, "cannot use CUDA, since %s; --backend cpu needs no GPU", error->text);
}

const char *pg_session_counted_on(const pg_session *session) {
    return session->backend.cuda && !pg_classifier_fell_back() ? session->gpu.name : "CPU";
}
