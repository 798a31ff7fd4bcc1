#include "frames.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "drawer.h"
#include "portglow/base/worker.h"
#include "status.h"

#define FRESH (500 * PG_MILLISECOND)
#define LONGEST_REST (250 * PG_MILLISECOND)

/* For a phone held upright, at two pixels to each of the page's. */
static const pg_size narrow_size = {840, 1260};
#define NARROW_FONT_SCALE 2.3f

typedef struct slot {
    pg_view_id view;
    pg_web_form form;
    pg_web_frame *frame;
    int64_t made, ordered; /* on the steady clock; the second is 0 while nobody waits */
} slot;

struct pg_web_frames {
    pg_web_frames_desc desc;
    pg_web_drawer *drawer;
    pg_collector *collector; /* made for the first viewer */
    bool failing;
    int64_t rested_at;

    /* It takes the store's lock, so it keeps the priority that the drawer gives up. Its lock guards the rest.
     */
    pg_worker worker;
    bool running;
    pg_collector_desc inputs;
    slot slots[PG_WEB_FORMS * PG_VIEWS];
};

void pg_web_frame_release(void *frame) {
    pg_web_frame *held = frame;
    if (!held || atomic_fetch_sub(&held->holders, 1) > 1)
        return;
    free(held->bytes);
    free(held);
}

static const pg_frame_data *collect(pg_web_frames *self, const slot *order) {
    const pg_size size = order->form == PG_WEB_NARROW ? narrow_size : self->desc.size;
    pg_view view = self->desc.view;
    view.id = order->view;
    view.font_scale = order->form == PG_WEB_NARROW ? NARROW_FONT_SCALE : view.font_scale;
    if (!self->collector)
        self->collector = pg_collector_create(&self->inputs);
    pg_collector_update(self->collector, &view, pg_now(), true);
    const int64_t length = pg_collector_data(self->collector)->status.length;
    const pg_frame_desc desc = {&view, size.width, size.height,
                                .timeline_columns =
                                    pg_web_drawer_timeline_columns(self->drawer, &view, size, length)};
    return pg_collector_begin_frame(self->collector, &desc);
}

static pg_web_frame *make(pg_web_frames *self, const slot *order) {
    pg_web_frame *frame = pg_alloc(1, sizeof *frame);
    pg_error error = {.text = "cannot put the web page's status in JSON"};
    const pg_frame_data *data = collect(self, order);
    if (order->form != PG_WEB_STATUS)
        frame->bytes = pg_web_drawer_draw(self->drawer, data, &frame->size, &error);
    else if ((frame->bytes = (uint8_t *)pg_web_status(data)))
        frame->size = strlen((const char *)frame->bytes);
    pg_collector_end_frame(self->collector);
    frame->holders = 1;
    frame->failed = !frame->bytes;
    if (frame->failed) {
        frame->size = strlen(error.text);
        frame->bytes = pg_copy(error.text, frame->size);
    }
    if (frame->failed && !self->failing)
        pg_say("the web page has no picture: %s", error.text);
    if (frame->failed || order->form != PG_WEB_STATUS)
        self->failing = frame->failed;
    return frame;
}

static slot *oldest_order(pg_web_frames *self, bool pictures) {
    slot *oldest = NULL;
    for (slot *each = self->slots; each < self->slots + PG_COUNT(self->slots); each++)
        if (each->ordered && (pictures || each->form == PG_WEB_STATUS) &&
            (!oldest || each->ordered < oldest->ordered))
            oldest = each;
    return oldest;
}

/* After a picture the drawer rests for as long as that took, however many views are being watched. */
static int64_t step(void *context) {
    pg_web_frames *self = context;
    const int64_t started = pg_now();
    const bool rested = started >= self->rested_at;
    slot *order = self->running ? oldest_order(self, rested) : NULL;
    if (!order)
        return rested || !self->running ? PG_FOREVER : self->rested_at - started;
    pg_worker_unlock(&self->worker);
    pg_web_frame *frame = make(self, order);
    const int64_t made = pg_now();
    if (order->form != PG_WEB_STATUS)
        self->rested_at = made + PG_MIN(made - started, LONGEST_REST);

    pg_worker_lock(&self->worker);
    pg_web_frame_release(order->frame);
    order->frame = frame;
    order->made = made;
    order->ordered = 0;
    pg_worker_unlock(&self->worker);
    self->desc.on_frame(self->desc.context);
    pg_worker_lock(&self->worker);
    return 0;
}

pg_web_frames *pg_web_frames_create(const pg_web_frames_desc *desc, pg_error *error) {
    const pg_size largest = {PG_MAX(desc->size.width, narrow_size.width),
                             PG_MAX(desc->size.height, narrow_size.height)};
    pg_web_drawer *drawer = pg_web_drawer_create(largest, desc->gpu, error);
    if (!drawer)
        return NULL;
    pg_web_frames *self = pg_alloc(1, sizeof *self);
    self->desc = *desc;
    self->drawer = drawer;
    for (uint32_t at = 0; at < PG_COUNT(self->slots); at++)
        self->slots[at] = (slot){.view = at % PG_VIEWS, .form = at / PG_VIEWS};
    pg_worker_init(&self->worker, step, self);
    return self;
}

void pg_web_frames_start(pg_web_frames *self, const pg_collector_desc *inputs) {
    pg_worker_lock(&self->worker);
    self->inputs = *inputs;
    self->running = true;
    pg_worker_wake(&self->worker);
    pg_worker_unlock(&self->worker);
}

void pg_web_frames_stop(pg_web_frames *self) {
    pg_worker_lock(&self->worker);
    self->running = false;
    pg_worker_wake(&self->worker);
    pg_worker_wait_idle(&self->worker);
    pg_worker_unlock(&self->worker);
}

void pg_web_frames_destroy(pg_web_frames *self) {
    pg_worker_stop(&self->worker);
    pg_web_drawer_destroy(self->drawer);
    pg_collector_destroy(self->collector);
    for (size_t at = 0; at < PG_COUNT(self->slots); at++)
        pg_web_frame_release(self->slots[at].frame);
    free(self);
}

pg_web_frame *pg_web_frames_get(pg_web_frames *self, pg_view_id view, pg_web_form form, int64_t asked) {
    /* The alerts view copies the least of the model. */
    slot *wanted = &self->slots[form * PG_VIEWS + (form == PG_WEB_STATUS ? PG_VIEW_ALERTS : view)];
    pg_worker_lock(&self->worker);
    pg_web_frame *frame = asked - wanted->made < FRESH ? wanted->frame : NULL;
    if (frame)
        frame->holders++;
    else if (!wanted->ordered)
        wanted->ordered = pg_now();
    if (!frame && self->running)
        pg_worker_wake(&self->worker);
    pg_worker_unlock(&self->worker);
    return frame;
}
