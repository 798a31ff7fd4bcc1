/* From a changed selection to the finished picture, with default flags, once a file has ended. */
#include <GL/glew.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "portglow/render/offscreen.h"
#include "src/app/presentation.h"
#include "support/measure.h"
#include "support/traffic.h"

#define ALL "tcp or udp"
#define FEW "tcp dst port 443"
#define TSHARK_PACKETS "200000"

static const pg_size size = {1280, 720};

typedef struct bench {
    const char *path;
    pg_label name;
    traffic_counts *counts;
    pg_options options;
    pg_session session;
    pg_ui ui;

    const char *command;
    uint64_t packets;     /* that it selects */
    double longest_frame; /* meanwhile, without the drawing */
} bench;

static void run_command(bench *self, const char *command) {
    MUST(pg_ui_command(&self->ui, command, &error));
    pg_ui_update(&self->ui, pg_now());
}

static void draw(bench *self) {
    MUST(pg_presentation_draw(&self->ui, &self->session, size, &error));
    glFinish();
}

/* As the window does: it looks often, and draws whenever something has changed. */
static double answer(void *context) {
    bench *self = context;
    pg_ui *ui = &self->ui;
    run_command(self, "unselect all");
    draw(self);
    pg_sleep(100 * PG_MILLISECOND);
    const int64_t started = pg_now();
    uint64_t drawn = ui->data->changes;
    run_command(self, self->command);
    for (;; pg_sleep(PG_MILLISECOND)) {
        const int64_t looked = pg_now();
        pg_ui_update(ui, looked);
        self->longest_frame = fmax(self->longest_frame, measure_since(looked));
        const bool done = !ui->data->awaits_answer;
        if (done || drawn != ui->data->changes) {
            drawn = ui->data->changes;
            draw(self);
        }
        if (done)
            break;
    }
    const double took = measure_since(started);
    const uint64_t shown = ui->view.id == PG_VIEW_HOSTS ? ui->data->conversations.total.packets
                                                        : ui->data->model.sums.summary.all.packets;
    if (shown != self->packets)
        measure_fail("%s shows %" PRIu64 " packets, and has %" PRIu64, self->command, shown, self->packets);
    return took;
}

/* Returns the median, in seconds. */
static double time_answer(bench *self, const char *view, const char *command, uint64_t packets) {
    const bool cuda = self->session.backend.cuda, hosts = strcmp(view, "hosts") == 0;
    if (!measure_wants("BENCH_VIEWS", view))
        return NAN;
    run_command(self, pg_format("view %s", view).text);
    self->command = command;
    self->packets = packets;
    const measure took = measure_repeat(answer, self);
    const double most = !cuda ? 1 : hosts ? 0.04 : 0.016;
    char work[160];
    snprintf(work, sizeof work, "Query, %s, %s, %s", self->name.text, view, command);
    if (cuda || measure_cores() <= 2)
        measure_row(work, measure_text(took, 1e3, "ms").text, pg_format("%.0f ms", most * 1e3).text,
                    took.median <= most);
    else
        measure_note(work, measure_text(took, 1e3, "ms").text);
    return took.median;
}

static void play_to_end(bench *self, const char *backend) {
    char *arguments[] = {"portglow", "-r",        (char *)self->path, "--speed",
                         "max",      "--backend", (char *)backend,    NULL};
    MUST(pg_options_parse(&self->options, PG_COUNT(arguments) - 1, arguments, &error) &&
         pg_session_open(&self->session, &self->options, &error) &&
         pg_presentation_open_ui(&self->ui, &self->session, &error) &&
         (self->ui.renderer = pg_presentation_renderer(&self->session, &error)));
    const pg_player_desc desc = pg_session_player_desc(&self->session);
    MUST(pg_presentation_play(&self->ui, &self->session, &desc, &error));
    while (!pg_player_describe(self->session.player).ended)
        pg_sleep(10 * PG_MILLISECOND);
}

static void stop(bench *self) {
    pg_render_destroy(self->ui.renderer);
    pg_ui_close(&self->ui);
    pg_session_close(&self->session);
    pg_options_free(&self->options);
}

typedef struct results {
    bool cuda;
    double few, all, hosts;
} results;

static results time_answers(bench *self, const char *input, const char *backend, int64_t gap) {
    const traffic_counts *counts = self->counts;
    const uint64_t https = counts->ports[PG_TRANSPORT_TCP][PG_SIDE_DST][443], half = counts->packets / 2;
    const double seconds = (double)gap / PG_SECOND;
    play_to_end(self, backend);
    const uint64_t quarter = half / 2;
    results made = {.cuda = self->session.backend.cuda};
    self->name =
        pg_format("%s, %.0f M, %s", input, (double)counts->packets / 1e6, made.cuda ? "CUDA" : "CPU");
    self->longest_frame = 0;
    made.few = time_answer(self, "overview", "filter " FEW, https);
    made.all = time_answer(self, "overview", "filter " ALL, counts->packets);
    time_answer(self, "overview", "select tcp dst 443", https);
    time_answer(
        self, "overview",
        pg_format("stretch %.9g %.9g", seconds * (double)quarter, seconds * (double)(quarter + half)).text,
        half);
    made.hosts = time_answer(self, "hosts", "filter " ALL, counts->packets);
    measure_row(pg_format("Query, %s, the window's longest wait", self->name.text).text,
                pg_format("%.1f ms", self->longest_frame * 1e3).text, "50 ms", self->longest_frame <= 0.05);
    stop(self);
    return made;
}

/* Returns the seconds that it took, or 0 where it could not be run. */
static double time_program(const char *const *command) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int status;
    const int64_t started = pg_now();
    const bool ran = !posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ) &&
                     waitpid(child, &status, 0) == child && status == 0;
    posix_spawn_file_actions_destroy(&actions);
    return ran ? measure_since(started) : 0;
}

static void time_rivals(const bench *self, results ours) {
    const double packets = (double)self->counts->packets;
    const double tcpdump = time_program((const char *[]){"tcpdump", "--count", "-r", self->path, FEW, NULL});
    const double start_up = time_program((const char *[]){"tshark", "-nqr", self->path, "-c", "1", NULL});
    const double tshark = time_program((const char *[]){"tshark", "-nr", self->path, "-c", TSHARK_PACKETS,
                                                        "-Y", "tcp.dstport == 443", NULL});
    const pg_label result =
        pg_format("%.1f times, at %.1f Mpps", tcpdump / ours.few, packets / tcpdump / 1e6);
    if (tcpdump == 0)
        measure_skip("  against tcpdump -r", "it is not installed, or has no --count");
    else if (ours.cuda)
        measure_row("  against tcpdump -r", result.text, "300 times", tcpdump / ours.few >= 300);
    else
        measure_note("  against tcpdump -r", result.text);
    const double rate = strtod(TSHARK_PACKETS, NULL) / (tshark - start_up);
    if (tshark == 0)
        measure_skip("  against tshark -Y", "it is not installed");
    else
        measure_note("  against tshark -Y",
                     pg_format("%.0f times, at %.3f Mpps", packets / ours.few / rate, rate / 1e6).text);
}

static void time_input(const char *input, int64_t gap) {
    bench *self = pg_alloc(1, sizeof *self);
    const traffic_desc traffic = {.mix = TRAFFIC_SMALL,
                                  .conversations = true,
                                  .packets = measure_cores() >= 8 ? 100000000 : 14000000,
                                  .gap = gap};
    self->path = measure_scratch("query.pcap");
    self->counts = traffic_write(self->path, &traffic);
    const results usual = time_answers(self, input, "auto", gap);
    if (!isnan(usual.few))
        time_rivals(self, usual);
    if (usual.cuda) {
        const results cpu = time_answers(self, input, "cpu", gap);
        const double counters = cpu.all / usual.all, hosts = cpu.hosts / usual.hosts;
        measure_row("  CUDA against the CPU: counters, conversations",
                    pg_format("%.1f and %.1f times", counters, hosts).text, "10 times",
                    fmin(counters, hosts) >= 10);
    } else {
        measure_skip(pg_format("Query, %s, CUDA", input).text, "there is no GPU");
    }
    free(self->counts);
    free(self);
}

int main(void) {
    pg_offscreen *offscreen;
    MUST(offscreen = pg_offscreen_create(size.width, size.height, 0, &error));
    if (measure_wants("BENCH_INPUTS", "small"))
        time_input("small", 200);
    if (measure_wants("BENCH_INPUTS", "long"))
        time_input("long", 100000);
    pg_offscreen_destroy(offscreen);
    return 0;
}
