#include "drawer.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../presentation.h"
#include "portglow/base/task.h"
#include "portglow/render/offscreen.h"

enum { NICENESS = 10 /* a tenth of the share of a thread that captures */ };

struct pg_web_drawer {
    pg_task task; /* works on the rest */
    void (*job)(pg_web_drawer *self);
    pg_error *error;

    pg_size largest;
    int32_t gpu;
    pg_offscreen *offscreen;
    pg_renderer *renderer;

    const pg_frame_data *data;
    uint8_t *png;
    size_t png_size;
};

static void run_job(void *context) {
    pg_web_drawer *self = context;
    self->job(self);
}

static void run(pg_web_drawer *self, void (*job)(pg_web_drawer *), pg_error *error) {
    self->job = job;
    self->error = error;
    pg_task_start(&self->task);
    pg_task_collect(&self->task, true);
}

/* The priority comes first, for the driver's threads to inherit. */
static void open_context(pg_web_drawer *self) {
    const id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + NICENESS);
    self->offscreen = pg_offscreen_create(self->largest.width, self->largest.height, self->gpu, self->error);
    if (self->offscreen)
        self->renderer = pg_render_create(&(pg_render_desc){.cuda = false}, self->error);
}

static void close_context(pg_web_drawer *self) {
    pg_render_destroy(self->renderer);
    pg_offscreen_destroy(self->offscreen);
}

static void draw(pg_web_drawer *self) {
    const pg_size size = {self->data->width, self->data->height};
    self->png = NULL;
    pg_render_compose(self->renderer, self->data);
    if (!pg_render_draw(self->renderer, self->error))
        return;
    uint8_t *rgb = pg_presentation_read(size);
    self->png = pg_picture_encode(size.width, size.height, rgb, &self->png_size, self->error);
    free(rgb);
}

pg_web_drawer *pg_web_drawer_create(pg_size largest, int32_t gpu, pg_error *error) {
    pg_web_drawer *self = pg_alloc(1, sizeof *self);
    self->largest = largest;
    self->gpu = gpu;
    pg_task_init(&self->task, run_job, self);
    run(self, open_context, error);
    if (self->renderer)
        return self;
    pg_web_drawer_destroy(self);
    return NULL;
}

void pg_web_drawer_destroy(pg_web_drawer *self) {
    if (!self)
        return;
    run(self, close_context, NULL);
    pg_worker_stop(&self->task.worker);
    free(self);
}

/* This one is arithmetic, and needs no context. */
uint32_t pg_web_drawer_timeline_columns(pg_web_drawer *self, const pg_view *view, pg_size size,
                                        int64_t length) {
    return pg_render_timeline_columns(self->renderer, view, size.width, size.height, length);
}

uint8_t *pg_web_drawer_draw(pg_web_drawer *self, const pg_frame_data *data, size_t *size, pg_error *error) {
    self->data = data;
    run(self, draw, error);
    *size = self->png_size;
    return self->png;
}
