/* Copies the model for each frame. While much of it changes between frames, a worker makes the next frame's
 * copy as soon as one is drawn: that frame then waits neither for the store's lock nor for memory, and shows
 * the moment one frame earlier. */
#include <stdlib.h>
#include <string.h>

#include "collector_private.h"
#include "portglow/base/task.h"

#define OLDEST_COPY (50 * PG_MILLISECOND)
#define BUSY_SPELL (250 * PG_MILLISECOND) /* counts come in bursts, and one frame may fall between two */
enum { MANY_PAGES = 512 };                /* changed, which take about a tenth of a millisecond to copy */

struct pg_model_reader {
    pg_player *player;
    pg_model_copy *copy;
    bool repeatable;
    int64_t drawn_at, busy_until; /* on the steady clock */

    pg_task ahead; /* works on these, and on the copy */
    pg_view view;
    pg_service_keys alerted;
    pg_player_status status;
};

static void copy_ahead(void *context) {
    pg_model_reader *self = context;
    pg_model *model = pg_player_lock(self->player);
    self->status = pg_player_describe(self->player);
    pg_model_copy_update(self->copy, model, &self->view, self->status.ended);
    pg_model_copy_list_services(self->copy, model, self->view.unit, &self->alerted);
    pg_player_unlock(self->player);
    pg_model_copy_look_up_ports(self->copy, &self->view);
}

pg_model_reader *pg_model_reader_create(const pg_collector_desc *inputs, pg_model_copy *copy) {
    pg_model_reader *self = pg_alloc(1, sizeof *self);
    *self = (pg_model_reader){.player = inputs->player, .copy = copy, .repeatable = inputs->repeatable};
    pg_task_init(&self->ahead, copy_ahead, self);
    return self;
}

void pg_model_reader_destroy(pg_model_reader *self) {
    pg_worker_stop(&self->ahead.worker);
    free(self);
}

static bool is_playing(const pg_player_status *status) {
    return !status->paused && !status->ended && !status->seeking;
}

static bool take_copy_made_ahead(pg_model_reader *self, pg_frame_data *data) {
    const bool ready = pg_task_collect(&self->ahead, true);
    const pg_player_status now = pg_player_describe(self->player);
    /* Both are copied as bytes, so their padding agrees. */
    const void *copied = &self->view, *wanted = &data->view;
    if (!ready || pg_now() - self->drawn_at > OLDEST_COPY || !is_playing(&now) ||
        !is_playing(&self->status) || memcmp(copied, wanted, sizeof(pg_view)) != 0)
        return false;
    data->status = self->status;
    data->unfiltered = self->copy->sums;
    return true;
}

void pg_model_reader_read(pg_model_reader *self, pg_frame_data *data, pg_selected_model *selected) {
    if (take_copy_made_ahead(self, data) && !selected)
        return;
    const pg_shown_models locked = pg_shown_models_lock(self->player, selected);
    data->status = pg_player_describe(self->player);
    pg_frame_data_read_models(data, locked.all, locked.selected);
    data->selection.status = locked.status;
    pg_shown_models_unlock(self->player, selected);
    pg_model_copy_look_up_ports(self->copy, &data->view);
}

void pg_model_reader_end_frame(pg_model_reader *self, const pg_frame_data *data) {
    pg_model_copy_release(self->copy);
    const int64_t now = pg_now(), period = now - self->drawn_at;
    self->drawn_at = now;
    if (self->copy->changed_pages >= MANY_PAGES)
        self->busy_until = now + BUSY_SPELL;
    if (self->repeatable || data->selection.choices || !is_playing(&data->status) || period > OLDEST_COPY ||
        now >= self->busy_until)
        return;
    memcpy(&self->view, &data->view, sizeof self->view);
    self->alerted = pg_alerted_services(data);
    pg_task_start(&self->ahead);
}
