/* The time of a whole frame, drawn to its last pixel, while a player classifies flat out with every port
 * busy. */
#include <GL/glew.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/capture/file.h"
#include "portglow/render/offscreen.h"
#include "portglow/render/render.h"
#include "support/measure.h"
#include "support/traffic.h"

enum { WARM_UP = 10, MOST_FRAMES = 20000 };

#define NAME(id, name) name,
static const char *const view_names[PG_VIEWS] = {PG_VIEW_LIST(NAME)};

typedef enum part { LOCK, COMPOSE, DRAW, PARTS } part;

static double time_frame(pg_renderer *renderer, pg_scene *scene, double sums[PARTS]) {
    pg_error error;
    const int64_t started = pg_now();
    scene->model = pg_player_lock(scene->player);
    scene->status = pg_player_describe(scene->player);
    const double locked = measure_since(started);
    pg_render_compose(renderer, scene);
    const double composed = measure_since(started);
    pg_player_unlock(scene->player);
    if (!pg_render_draw(renderer, &error))
        measure_fail("%s", error.text);
    glFinish();
    const double drawn = measure_since(started);
    sums[LOCK] += locked;
    sums[COMPOSE] += composed - locked;
    sums[DRAW] += drawn - composed;
    return drawn;
}

static void time_view(pg_renderer *renderer, pg_scene scene, pg_view_id id, bool software) {
    static double times[MOST_FRAMES];
    scene.view = &(pg_view){.id = id};
    for (uint32_t frame = 0; frame < WARM_UP; frame++)
        time_frame(renderer, &scene, (double[PARTS]){0});
    double sums[PARTS] = {0};
    uint32_t count = 0;
    for (const int64_t started = pg_now();
         count < MOST_FRAMES && (count < 3 || measure_since(started) < measure_seconds()); count++) {
        times[count] = time_frame(renderer, &scene, sums);
        pg_sleep((int64_t)(fmax(1.0 / 120 - times[count], 0) *
                           PG_SECOND)); /* as a display would, so counts pile up */
    }
    const double median = measure_of(times, count).median, slow = times[count * 99 / 100];
    const pg_label work = pg_format("Frame, %s, %ux%u, %s", view_names[id], scene.width, scene.height,
                                    software ? "software" : "GPU");
    const pg_label result = pg_format("%.2f ms median, %.2f ms at 99%%", median * 1e3, slow * 1e3);
    measure_row(work.text, result.text, software ? "50 ms median" : "4 ms at 99%",
                software ? median <= 0.05 : slow <= 0.004);
    measure_note("  mean of lock, compose, draw",
                 pg_format("%.2f, %.2f, %.2f ms", sums[LOCK] / count * 1e3, sums[COMPOSE] / count * 1e3,
                           sums[DRAW] / count * 1e3)
                     .text);
}

/* Returns false, having timed nothing, where the size is for a GPU and OpenGL is in software. */
static bool time_views(pg_player *player, bool cuda, uint32_t width, uint32_t height, bool needs_gpu) {
    pg_error error;
    pg_offscreen *offscreen = pg_offscreen_create(width, height, &error);
    pg_renderer *renderer = offscreen ? pg_render_create(&(pg_render_desc){.cuda = cuda}, &error) : NULL;
    if (!renderer || !pg_render_check(renderer, &error))
        measure_fail("%s", error.text);
    pg_render_hurry(renderer, true); /* as the window does */
    const bool software = strstr(pg_render_describe(renderer).gl_renderer, "llvmpipe");
    for (pg_view_id id = 0; id < PG_VIEWS && !(needs_gpu && software); id++)
        time_view(renderer, (pg_scene){.player = player, .width = width, .height = height}, id, software);
    pg_render_destroy(renderer);
    pg_offscreen_destroy(offscreen);
    return !(needs_gpu && software);
}

int main(void) {
    pg_error error;
    const bool cuda = pg_gpu_count(&error) > 0;
    const char *path = measure_scratch("frames.pcap");
    free(traffic_write(path, &(traffic_desc){.mix = TRAFFIC_SMALL, .size = measure_input_size() / 4}));
    pg_rx_queues queues = {.list = {pg_file_open(&(pg_file_desc){.paths = &path, .path_count = 1}, &error)},
                           .count = 1};
    const pg_player_desc desc = {
        .queues = &queues, .backend = {.cuda = cuda}, .speed = PG_SPEED_MAX, .loop = true, .index = true};
    pg_player *player = queues.list[0] ? pg_player_start(&desc, &error) : NULL;
    if (!player)
        measure_fail("%s", error.text);
    if (time_views(player, cuda, 3840, 2160, true)) {
        measure_note("The same with the player paused", "");
        pg_player_pause(player, true);
        time_views(player, cuda, 3840, 2160, true);
    } else {
        measure_skip("Frame, 3840x2160, GPU", "OpenGL is in software");
        pg_player_set_speed(player,
                            1); /* a million packets a second: flat out would leave no core to draw on */
        time_views(player, cuda, 1280, 720, false);
    }
    pg_player_destroy(player);
    pg_rx_queues_close(&queues);
    return 0;
}
