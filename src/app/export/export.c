/* --screenshot and --video. The export's clock counts frames, so the same input and flags repeat them. */
#include <stdlib.h>

#include "../presentation.h"
#include "portglow/app/input_choice.h"
#include "portglow/base/interrupt.h"
#include "portglow/base/progress.h"
#include "portglow/base/time_text.h"
#include "portglow/render/offscreen.h"
#include "video.h"

#define POLL_TIME (20 * PG_MILLISECOND)

typedef struct exporter {
    pg_session *session;
    pg_ui ui;
    pg_size size;
    pg_offscreen *offscreen;
    pg_video *video;
    pg_progress progress;
    bool live;       /* the input keeps its own time */
    int64_t started; /* on the steady clock, for live input */
} exporter;

/* The player keeps its clock until the session closes, which is after the export has gone. */
static _Atomic int64_t export_time;

static int64_t read_clock(void *context) {
    (void)context;
    return export_time;
}

static bool check_speeds(const pg_ui *ui, const pg_options *options, pg_error *error) {
    const pg_script *script = &ui->script_runner.script;
    if (isinf(options->speed))
        return pg_fail_usage(
            error, "--speed max would make a video of one frame: give a number, such as --speed 60");
    for (uint32_t i = 0; i < script->count; i++)
        if (pg_script_step_is_speed(&script->steps[i]) && isinf(pg_script_step_speed(&script->steps[i])))
            return pg_fail(error, "%s, line %u: speed max would end the video there; give a number",
                           ui->desc.script, script->steps[i].line);
    return true;
}

static bool open_export(exporter *self, pg_error *error) {
    const pg_options *options = self->session->options;
    if (!pg_presentation_open_ui(&self->ui, self->session, error) ||
        (options->video && !check_speeds(&self->ui, options, error)))
        return false;
    self->offscreen = pg_offscreen_create(self->size.width, self->size.height, options->gpus.list[0], error);
    self->ui.renderer = self->offscreen ? pg_presentation_renderer(self->session, error) : NULL;
    if (self->ui.renderer && options->video)
        self->video = pg_video_open(options->video, self->size, (uint32_t)options->fps, error);
    return self->ui.renderer && (self->video || !options->video);
}

static bool play(exporter *self, pg_error *error) {
    const pg_options *options = self->session->options;
    pg_player_desc desc = pg_session_player_desc(self->session);
    desc.paused = false;
    if (desc.loop && !options->duration) {
        pg_say("with no --duration to end the loop, the input plays once");
        desc.loop = false;
    }
    if (!self->video)
        desc.speed = PG_SPEED_MAX;
    if (!self->live)
        desc.clock = read_clock;
    export_time = 0;
    self->started = pg_now();
    return pg_presentation_play(&self->ui, self->session, &desc, error);
}

static void show_progress(exporter *self, const pg_player_status *status) {
    const int64_t duration = self->session->options->duration;
    double fraction = status->kind == PG_SOURCE_STREAM || self->live ? -1 : status->place;
    if (duration && (fraction < 0 || duration < status->length))
        fraction = (double)(status->time - status->zero) / (double)duration;
    pg_progress_show(&self->progress, fraction, pg_format_time(status->time - status->zero, false).text);
}

/* Returns false once the input is over. */
static bool advance(exporter *self, int64_t time) {
    pg_player *player = self->session->player;
    export_time = time;
    if (!self->live)
        pg_player_settle(player);
    else if (self->started + time > pg_now())
        pg_sleep(self->started + time - pg_now());
    if (self->video) {
        self->ui.now = time;
        pg_script_runner_follow(&self->ui);
    }
    pg_session_poll(self->session);
    const pg_player_status status = pg_player_describe(player);
    show_progress(self, &status);
    return !pg_ui_is_over(&status) && !pg_interrupted();
}

static uint8_t *draw_frame(exporter *self, int64_t time, pg_error *error) {
    pg_ui_update(&self->ui, time);
    pg_ui_settle(&self->ui);
    return pg_presentation_draw(&self->ui, self->session, self->size, error)
               ? pg_presentation_read(self->size)
               : NULL;
}

/* An input that failed before its first packet has nothing to put in an earlier file's place. */
static bool has_something_to_show(const exporter *self, const char *path, pg_error *error) {
    if (pg_player_describe(self->session->player).packets || pg_player_result(self->session->player, error))
        return true;
    pg_say("no packet was counted, so %s is not written", path);
    return false;
}

/* Frame k shows the end of its 1/fps of a second, so the last one shows the input's end. */
static bool make_video(exporter *self, pg_error *error) {
    const int64_t fps = (int64_t)self->session->options->fps;
    advance(self, 0);
    pg_ui_update(&self->ui, 0);
    bool more = true, written = true;
    for (int64_t frame = 1; more && written;) {
        const int64_t time = frame / fps * PG_SECOND + frame % fps * PG_SECOND / fps;
        more = advance(self, time);
        if (frame == 1 && !(has_something_to_show(self, self->session->options->video, error) &&
                            pg_video_start(self->video, error)))
            return false;
        uint8_t *rgb = draw_frame(self, time, error);
        if (!rgb)
            return false;
        /* Live input does not wait, so a slow frame is repeated, for up to a second. */
        const int64_t due = self->live ? (pg_now() - self->started) / (PG_SECOND / fps) : frame;
        for (const int64_t last = PG_CLAMP(due, frame, frame + fps - 1); frame <= last && written; frame++)
            written = pg_video_add(self->video, rgb);
        free(rgb);
    }
    return true;
}

static void play_to_end(exporter *self) {
    while (advance(self, export_time + POLL_TIME))
        continue;
    if (pg_interrupted())
        pg_player_stop(self->session->player);
    /* The picture names the speed that was asked for, not the one that got here. */
    pg_player_set_speed(self->session->player, self->session->options->speed);
}

/* Saved history starts at its end, so the moment that --duration names lies behind. */
static void rewind_history(exporter *self) {
    pg_player *player = self->session->player;
    const int64_t moment = self->session->options->duration;
    if (!moment || moment >= pg_player_describe(player).time)
        return;
    pg_player_pause(player, true);
    pg_player_seek(player, moment);
    pg_player_settle(player);
}

static bool take_screenshot(exporter *self, pg_error *error) {
    if (!has_something_to_show(self, self->session->options->screenshot, error))
        return false;
    uint8_t *rgb = draw_frame(self, self->ui.now, error);
    const bool saved = rgb && pg_picture_save(self->session->options->screenshot, self->size.width,
                                              self->size.height, rgb, error);
    free(rgb);
    return saved;
}

bool pg_export_run(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    exporter self = {
        .session = session,
        .size = pg_presentation_size(options, (pg_size){1920, 1080}),
        .live = session->queues.list[0]->kind == PG_SOURCE_LIVE,
        .progress = {.verb = options->video ? "rendering" : "reading"},
    };
    bool done = open_export(&self, error) && play(&self, error);
    if (done && self.video)
        done = make_video(&self, error);
    else if (done)
        play_to_end(&self);
    const bool filmed = done;
    if (done && pg_options_view_saved_state(options))
        rewind_history(&self);
    done = done && (!options->screenshot || take_screenshot(&self, error));
    pg_error later;
    if (self.video && !pg_video_close(self.video, filmed, done ? error : &later))
        done = false;
    pg_progress_end(&self.progress);
    if (self.ui.renderer)
        pg_render_destroy(self.ui.renderer);
    pg_offscreen_destroy(self.offscreen);
    pg_ui_close(&self.ui);
    return done;
}
