/* The time of a whole frame as the window makes it, drawn to its last pixel, while a capture plays flat out
 * with alerts on. */
#include <GL/glew.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "portglow/render/offscreen.h"
#include "src/app/presentation.h"
#include "support/measure.h"
#include "support/traffic.h"

enum { WARM_UP = 10, FEWEST_FRAMES = 500 /* for a 99th percentile */, MOST_FRAMES = 20000 };

#define NAME(id, name) name,
static const char *const view_names[PG_VIEWS] = {PG_VIEW_LIST(NAME)};

typedef enum part { UPDATE, COPY, COMPOSE, DRAW, PARTS } part;

/* Seconds, of which the rest were spent blocked, on a lock or on the GPU. */
typedef struct thread_times {
    double whole, running, runnable;
} thread_times;

typedef struct bench {
    const char *input;
    pg_options options;
    pg_session session;
    pg_ui ui;
    pg_size size;
    bool software;
    int64_t started;
} bench;

/* pg_presentation_draw, with a time for each of its parts. */
static double time_frame(bench *self, double times[PARTS]) {
    pg_ui *ui = &self->ui;
    pg_error error;
    const int64_t started = pg_now();
    pg_ui_update(ui, started - self->started);
    times[UPDATE] = measure_since(started);
    const uint32_t columns = pg_render_timeline_columns(ui->renderer, &ui->view, self->size.width,
                                                        self->size.height, ui->data->status.length);
    const pg_frame_data *data = pg_collector_begin_frame(
        ui->collector, &(pg_frame_desc){&ui->view, self->size.width, self->size.height, columns});
    times[COPY] = measure_since(started);
    pg_render_compose(ui->renderer, data);
    times[COMPOSE] = measure_since(started);
    if (!pg_render_draw(ui->renderer, &error))
        measure_fail("%s", error.text);
    pg_collector_end_frame(ui->collector);
    glFinish();
    const double whole = times[DRAW] = measure_since(started);
    for (part at = DRAW; at > UPDATE; at--)
        times[at] -= times[at - 1];
    return whole;
}

/* `runnable` is not a number where the kernel does not keep it. */
static thread_times read_thread_times(void) {
    thread_times times = {.runnable = NAN};
    char line[128];
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (file && fgets(line, sizeof line, file))
        times.runnable = strtod(strchrnul(line, ' '), NULL) / PG_SECOND;
    if (file)
        fclose(file);
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    times.running = (double)used.tv_sec + (double)used.tv_nsec / PG_SECOND;
    return times;
}

/* Tells work that is slow from a thread that was kept from it. */
static void explain_slow_frames(const thread_times *frames, uint32_t count, double least) {
    thread_times sum = {0};
    uint32_t slow = 0;
    for (const thread_times *frame = frames; frame != frames + count; frame++)
        if (frame->whole >= least) {
            sum = (thread_times){sum.whole + frame->whole, sum.running + frame->running,
                                 sum.runnable + frame->runnable};
            slow++;
        }
    const double blocked = fdim(sum.whole, sum.running + sum.runnable), scale = 1e3 / slow;
    measure_note(
        "  the slowest 5%: running, waiting for a core, blocked",
        pg_format("%.2f, %.2f, %.2f ms", sum.running * scale, sum.runnable * scale, blocked * scale).text);
}

static void time_view(bench *self, pg_view_id id) {
    static double wholes[MOST_FRAMES], parts[PARTS][MOST_FRAMES];
    static thread_times frames[MOST_FRAMES];
    double times[PARTS];
    self->ui.view.id = id;
    for (uint32_t frame = 0; frame < WARM_UP; frame++)
        time_frame(self, times);
    const uint32_t fewest = self->software ? 3 : FEWEST_FRAMES;
    uint32_t count = 0;
    for (const int64_t started = pg_now();
         count < MOST_FRAMES && (count < fewest || measure_since(started) < measure_seconds()); count++) {
        const thread_times before = read_thread_times();
        wholes[count] = time_frame(self, times);
        const thread_times after = read_thread_times();
        frames[count] =
            (thread_times){wholes[count], after.running - before.running, after.runnable - before.runnable};
        for (part at = 0; at < PARTS; at++)
            parts[at][count] = times[at] * 1e3;
        pg_session_poll(&self->session);
        /* As a display would, so that counts pile up. */
        pg_sleep((int64_t)(fmax(1.0 / 60 - wholes[count], 0) * PG_SECOND));
    }
    const uint32_t slow = (count * 99 + 99) / 100 - 1;
    const double median = measure_of(wholes, count).median;
    const pg_label work = pg_format("Frame, %s, %s, %ux%u, %s", view_names[id], self->input, self->size.width,
                                    self->size.height, self->software ? "software" : "GPU");
    const pg_label result = pg_format("%.2f ms median, %.2f ms at 99%%", median * 1e3, wholes[slow] * 1e3);
    measure_row(work.text, result.text, self->software ? "50 ms median" : "4 ms at 99%",
                self->software ? median <= 0.05 : wholes[slow] <= 0.004);
    pg_label texts[PARTS];
    for (part at = 0; at < PARTS; at++) {
        const double middle = measure_of(parts[at], count).median;
        texts[at] = pg_format("%.2f/%.2f", middle, parts[at][slow]);
    }
    measure_note("  update, lock and copy, compose, draw: median/99%",
                 pg_format("%s, %s, %s, %s ms", texts[UPDATE].text, texts[COPY].text, texts[COMPOSE].text,
                           texts[DRAW].text)
                     .text);
    explain_slow_frames(frames, count, wholes[count * 95 / 100]);
}

static void time_views(bench *self) {
    for (pg_view_id id = 0; id < PG_VIEWS; id++)
        if (measure_wants("BENCH_VIEWS", view_names[id]))
            time_view(self, id);
}

static void time_input(const char *input, traffic_desc traffic, pg_size size, bool software) {
    if (!measure_wants("BENCH_INPUTS", input))
        return;
    bench *self = pg_alloc(1, sizeof *self);
    *self = (bench){.input = input, .size = size, .software = software, .started = pg_now()};
    const char *path = measure_scratch("frames.pcap");
    traffic.size = measure_input_size() / 4;
    free(traffic_write(path, &traffic));
    /* In software, flat out would leave no core to draw on. */
    char *arguments[] = {"portglow", "-r", (char *)path, "--loop", "--speed", software ? "1" : "max", NULL};
    pg_error error;
    if (!pg_options_parse(&self->options, PG_COUNT(arguments) - 1, arguments, &error) ||
        !pg_session_open(&self->session, &self->options, &error) ||
        !pg_presentation_open_ui(&self->ui, &self->session, &error) ||
        !(self->ui.renderer = pg_presentation_renderer(&self->session, &error)) ||
        !pg_render_check(self->ui.renderer, &error))
        measure_fail("%s", error.text);
    const pg_player_desc desc = pg_session_player_desc(&self->session);
    if (!pg_presentation_play(&self->ui, &self->session, &desc, &error))
        measure_fail("%s", error.text);
    pg_render_hurry(self->ui.renderer, true); /* as the window does */
    time_views(self);
    pg_render_destroy(self->ui.renderer);
    pg_ui_close(&self->ui);
    pg_session_close(&self->session);
    pg_options_free(&self->options);
    free(self);
}

static pg_offscreen *open_offscreen(pg_size size) {
    pg_error error;
    pg_offscreen *offscreen = pg_offscreen_create(size.width, size.height, 0, &error);
    if (!offscreen)
        measure_fail("%s", error.text);
    return offscreen;
}

int main(void) {
    pg_size size = {3840, 2160};
    pg_offscreen *offscreen = open_offscreen(size);
    const bool software = strstr((const char *)glGetString(GL_RENDERER), "llvmpipe");
    if (software) {
        measure_skip("Frame, 3840x2160, GPU", "OpenGL is in software");
        pg_offscreen_destroy(offscreen);
        offscreen = open_offscreen(size = (pg_size){1280, 720});
    }
    /* With the first every port changes between two frames, and with the second all of the history. */
    time_input("small", (traffic_desc){.mix = TRAFFIC_SMALL, .conversations = true, .gap = 200}, size,
               software);
    if (!software)
        time_input("long", (traffic_desc){.mix = TRAFFIC_SMALL, .conversations = true, .gap = 100000}, size,
                   software);
    pg_offscreen_destroy(offscreen);
    return 0;
}
