/* The GLUT window. The loop and its timer are our own, since GLUT's clock overflows after 24 days and its
 * loop does not wake for a signal. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <GL/glew.h>

#include <GL/freeglut.h>

#include "../presentation.h"
#include "../web/web.h"
#include "desktop.h"
#include "input.h"
#include "pacing.h"
#include "portglow/base/interrupt.h"
#include "portglow/base/text.h"
#include "screenshot.h"

#define LOOK_PERIOD (100 * PG_MILLISECOND) /* between looks at the player while nothing is drawn */
#define ANSWER_PERIOD PG_MILLISECOND       /* the same while a selection is being answered */
#define HOUSEKEEPING_PERIOD PG_SECOND
#define YIELD_TIME (3 * PG_SECOND) /* after a drop */

typedef struct window {
    pg_session *session;
    pg_ui ui;
    pg_render_info info;
    int id;
    pg_size size;
    pg_area monitor, windowed;
    bool fullscreen, hidden, damaged;
    char title[512];

    pg_pacing pacing;
    pg_view drawn_view;
    uint64_t drawn_changes;
    pg_player_status drawn_status;
    int64_t started, first_frame, housekeeping_due, yield_until;
    uint64_t frames;

    jmp_buf failed; /* GLUT's error handler must not return */
    pg_error *error;
} window;

/* For GLUT's callbacks, which take no context. There is one window. */
static window *opened;

static void on_glut_error(const char *format, va_list arguments) {
    char said[256];
    vsnprintf(said, sizeof said, format, arguments);
    pg_fail(
        opened->error,
        "cannot open a window with OpenGL 3.3 (%s): install your GPU's driver or Mesa, or use --screenshot",
        said);
    longjmp(opened->failed, 1);
}

static void on_display(void) {
    opened->damaged = true;
}

static void on_reshape(int width, int height) {
    opened->size = (pg_size){(uint32_t)PG_MAX(width, 1), (uint32_t)PG_MAX(height, 1)};
    opened->damaged = true;
}

static void on_visibility(int state) {
    opened->hidden = state == GLUT_HIDDEN;
}

/* The last moment at which the context exists, which the renderer needs to let go of CUDA's share in it. */
static void on_close(void) {
    if (opened->ui.renderer)
        pg_render_destroy(opened->ui.renderer);
    opened->ui.renderer = NULL;
    opened->ui.quit = true;
    opened->id = 0;
}

static pg_area first_place(const window *self) {
    const pg_area *monitor = &self->monitor;
    const int32_t width = PG_MIN(PG_MAX(1280, monitor->width * 2 / 3), monitor->width);
    const pg_size size =
        pg_presentation_size(self->session->options, (pg_size){(uint32_t)width, (uint32_t)width * 9 / 16});
    pg_area place = {.width = (int32_t)size.width, .height = (int32_t)size.height};
    place.x = monitor->x + PG_MAX(monitor->width - place.width, 0) / 2;
    place.y = monitor->y + PG_MAX(monitor->height - place.height, 0) / 2;
    return place;
}

static bool open_window(window *self, pg_error *error) {
    const pg_area place = self->windowed = first_place(self);
    self->size = (pg_size){(uint32_t)place.width, (uint32_t)place.height};
    opened = self;
    pg_desktop_catch_errors();
    glutInitErrorFunc(on_glut_error);
    if (setjmp(self->failed))
        return false;
    /* GLUT would take some of our flags for its own. */
    glutInit(&(int){1}, (char *[]){"portglow", NULL});
    glutSetOption(GLUT_ACTION_ON_WINDOW_CLOSE, GLUT_ACTION_GLUTMAINLOOP_RETURNS);
    glutInitContextVersion(3, 3);
    glutInitContextProfile(GLUT_CORE_PROFILE);
    glutInitDisplayMode(GLUT_RGBA | GLUT_DOUBLE);
    glutInitWindowPosition(place.x, place.y);
    glutInitWindowSize(place.width, place.height);
    self->id = glutCreateWindow("portglow");
    glutInitErrorFunc(NULL);
    glutDisplayFunc(on_display);
    glutReshapeFunc(on_reshape);
    glutWindowStatusFunc(on_visibility);
    glutCloseFunc(on_close);

    self->ui.renderer = pg_presentation_renderer(self->session, error);
    if (!self->ui.renderer)
        return false;
    pg_desktop_attach();
    self->info = pg_render_describe(self->ui.renderer);
    self->pacing.software =
        strstr(self->info.gl_renderer, "llvmpipe") || strstr(self->info.gl_renderer, "softpipe");
    return true;
}

/* With the server gone GLUT keeps its window until exit, and must not call back then. */
static void close_window(window *self) {
    const int id = self->id;
    if (!id)
        return;
    glutCloseFunc(NULL);
    on_close();
    if (!pg_desktop_lost()) {
        glutDestroyWindow(id);
        glutExit();
    }
}

/* A kiosk has no window manager, and without one GLUT would cover every monitor. */
static void follow_fullscreen(window *self) {
    if (self->fullscreen == self->ui.fullscreen)
        return;
    self->fullscreen = self->ui.fullscreen;
    self->housekeeping_due = 0;
    if (pg_desktop_has_manager())
        (self->fullscreen ? glutFullScreen : glutLeaveFullScreen)();
    else
        pg_desktop_place(self->fullscreen ? &self->monitor : &self->windowed);
}

static void follow_title(window *self) {
    const pg_ui *ui = &self->ui;
    char name[128], title[sizeof self->title];
    pg_text_clean(name, sizeof name, ui->view.title ? ui->view.title : "portglow");
    snprintf(title, sizeof title, "%s - %s%s%s", name, pg_ui_view_name(ui), *ui->last_notice ? " - " : "",
             ui->last_notice);
    if (strcmp(title, self->title) != 0)
        pg_desktop_set_title(memcpy(self->title, title, sizeof title));
}

static void do_housekeeping(window *self, int64_t now) {
    if (now < self->housekeeping_due)
        return;
    self->housekeeping_due = now + HOUSEKEEPING_PERIOD;
    self->ui.quit |= pg_desktop_window_gone();
    pg_desktop_keep_awake(self->fullscreen);
    const bool unattended = self->fullscreen && pg_ui_unattended(&self->ui);
    glutSetCursor(unattended ? GLUT_CURSOR_NONE : GLUT_CURSOR_INHERIT);
}

static bool has_changed(const pg_player_status *was, const pg_player_status *is) {
    return is->packets != was->packets || is->paused != was->paused || is->seeking || was->seeking ||
           is->ended != was->ended || is->stalled != was->stalled || is->rewound != was->rewound ||
           is->indexed != was->indexed || (is->time != was->time && (is->paused || is->time < was->time));
}

static pg_urgency urgency(window *self, const pg_player_status *status, int64_t now) {
    /* Both are copied as bytes, so their padding agrees. */
    const void *drawn = &self->drawn_view, *wanted = &self->ui.view;
    if (self->damaged || self->ui.wants_picture || self->drawn_changes != self->ui.data->changes ||
        memcmp(drawn, wanted, sizeof(pg_view)) != 0)
        return PG_URGENCY_LIVELY;
    if (status->source.dropped != self->drawn_status.source.dropped)
        self->yield_until = now + YIELD_TIME;
    if (!pg_render_lively(self->ui.renderer) && !has_changed(&self->drawn_status, status))
        return PG_URGENCY_IDLE;
    return status->behind || now < self->yield_until ? PG_URGENCY_YIELDING : PG_URGENCY_LIVELY;
}

static bool draw(window *self, const pg_player_status *status, int64_t due, pg_error *error) {
    pg_ui *ui = &self->ui;
    const int64_t started = pg_now();
    memcpy(&self->drawn_view, &ui->view, sizeof self->drawn_view);
    self->drawn_changes = ui->data->changes;
    self->drawn_status = *status;
    self->damaged = false;
    pg_render_hurry(ui->renderer, !ui->wants_picture);
    if (!pg_presentation_draw(ui, self->session, self->size, error))
        return false;
    if (ui->wants_picture)
        pg_screenshot_take(ui, self->size);
    ui->wants_picture = false;
    glutSwapBuffers();
    pg_pacing_drew(&self->pacing, due, started, pg_now());
    if (self->frames++ == 0)
        self->first_frame = self->pacing.ended;
    return true;
}

static bool run_loop(window *self, pg_error *error) {
    pg_ui *ui = &self->ui;
    while (!ui->quit && !pg_interrupted() && !pg_desktop_lost()) {
        const int64_t now = pg_now();
        pg_session_poll(self->session);
        pg_ui_update(ui, now - self->started);
        const pg_player_status status = ui->data->status;
        const int64_t due = pg_pacing_next(&self->pacing, urgency(self, &status, now));
        const bool draws = now >= due && !self->hidden;
        if (draws && !draw(self, &status, due, error))
            return false;
        if (self->session->options->exit_at_end && pg_ui_is_over(&status))
            break;
        if (self->frames == 1 && draws)
            pg_window_listen(ui);
        follow_fullscreen(self);
        follow_title(self);
        do_housekeeping(self, now);
        if (!draws)
            pg_desktop_wait(
                self->hidden ? LOOK_PERIOD
                             : PG_MIN(due - pg_now(), ui->data->awaits_answer ? ANSWER_PERIOD : LOOK_PERIOD));
        if (!pg_desktop_lost())
            glutMainLoopEvent();
    }
    return !pg_desktop_lost() ||
           pg_fail(error, "the X server has gone: start portglow again once it is back");
}

static bool play(window *self, pg_error *error) {
    const pg_options *options = self->session->options;
    pg_player_desc desc = pg_session_player_desc(self->session);
    const bool has_end = options->exit_at_end || options->duration || options->count;
    desc.loop |= self->session->queues.list[0]->kind == PG_SOURCE_DEMO && !has_end;
    return pg_presentation_play(&self->ui, self->session, &desc, error);
}

static void report_timing(const window *self) {
    const double seconds = (double)(self->pacing.ended - self->first_frame) / PG_SECOND;
    if (self->session->options->timing && self->frames > 1)
        pg_say("drew %lu frames, %.1f a second, with %s", self->frames, (double)(self->frames - 1) / seconds,
               self->info.gl_renderer);
}

bool pg_window_run(pg_session *session, pg_error *error) {
    window self = {.session = session, .error = error, .started = pg_now()};
    const bool done = pg_presentation_open_ui(&self.ui, session, error) &&
                      pg_desktop_find_monitor(session->options->monitor, &self.monitor, error) &&
                      open_window(&self, error) && play(&self, error) && run_loop(&self, error);
    report_timing(&self);
    pg_web_close(&session->web); /* which may be drawing with a driver that GLUT unloads */
    close_window(&self);
    opened = NULL;
    pg_ui_close(&self.ui);
    return done;
}
