/* Commands that move the playhead. */
#include "../control/control.h"
#include "../words.h"

#define REPEAT_TIME (2 * PG_SECOND) /* see pg_control_going_back_from */

static const double speeds[] = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5,  1,
                                2,     4,     8,     16,   30,   60,   120, 300,  1000, PG_SPEED_MAX};

static const pg_word speed_words[] = {{"slower", NULL}, {"faster", NULL}, {"max", NULL}, {0}};
static const pg_word step_words[] = {{"back", NULL}, {"on", NULL}, {0}};

static pg_player_status playhead(const pg_control *control) {
    return pg_player_describe(control->session->player);
}

static bool is_live(const pg_player_status *status) {
    return status->kind == PG_SOURCE_LIVE || status->kind == PG_SOURCE_STREAM;
}

static void set_paused(pg_control *control, bool paused) {
    control->view.frozen = false;
    pg_player_pause(control->session->player, paused);
}

void pg_control_seek(pg_control *control, int64_t time) {
    const pg_player_status status = playhead(control);
    const bool length_known = is_live(&status) || status.indexed >= 1;
    time = PG_CLAMP(time, 0, length_known ? status.length : PG_FOREVER);
    pg_player_seek(control->session->player, time);
    control->last_seek.time = time;
    control->last_seek.fresh_until = control->now + REPEAT_TIME;
    if (!is_live(&status))
        pg_control_notice(control, "At %s", pg_words_time(time, false).text);
    else if (time < status.length)
        pg_control_notice(control, "%s ago: End returns to now", pg_text_duration(status.length - time).text);
    else
        pg_control_notice(control, "Now");
}

int64_t pg_control_going_back_from(const pg_control *control) {
    const pg_player_status status = playhead(control);
    const bool fresh = !status.paused && control->now < control->last_seek.fresh_until;
    return fresh ? PG_MIN(control->last_seek.time, status.time) : status.time;
}

static void go_to_end(pg_control *control) {
    control->last_seek.fresh_until = 0;
    pg_player_go_to_end(control->session->player);
}

static void run_seek(pg_control *control, const pg_request *request) {
    pg_control_seek(control, request->time);
}

static void run_back(pg_control *control, const pg_request *request) {
    pg_control_seek(control,
                    pg_player_time_before(control->session->player, playhead(control).time, request->time));
}

static void run_forward(pg_control *control, const pg_request *request) {
    const int64_t time = playhead(control).time;
    pg_control_seek(control, time + PG_MIN(request->time, PG_FOREVER - time));
}

static void run_pause(pg_control *control, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(control);
    set_paused(control, !status.paused);
    pg_control_notice(control, "%s",
                      status.paused      ? "Playing"
                      : is_live(&status) ? "Paused: capture goes on"
                                         : "Paused");
}

static void run_step(pg_control *control, const pg_request *request) {
    const pg_player_status status = playhead(control);
    set_paused(control, true);
    if (pg_request_is(request, "back"))
        pg_control_seek(control, status.time - (int64_t)(PG_TICK * PG_MIN(status.speed, 1)));
    else
        pg_player_step(control->session->player);
    pg_control_notice(control, "Step %s", step_words[request->word].word);
}

static double next_speed(double speed, bool faster) {
    size_t at = faster ? 0 : PG_COUNT(speeds) - 1;
    while (faster ? at + 1 < PG_COUNT(speeds) && speeds[at] <= speed : at > 0 && speeds[at] >= speed)
        at = faster ? at + 1 : at - 1;
    return speeds[at];
}

static void run_speed(pg_control *control, const pg_request *request) {
    double speed = request->number;
    if (pg_request_is(request, "max"))
        speed = PG_SPEED_MAX;
    else if (request->word >= 0)
        speed = next_speed(playhead(control).speed, pg_request_is(request, "faster"));
    pg_player_set_speed(control->session->player, speed);
    if (isinf(speed))
        pg_control_notice(control, "Speed: flat out");
    else
        pg_control_notice(control, "Speed %.10gx", speed);
}

static void run_next_activity(pg_control *control, const pg_request *request) {
    (void)request;
    control->last_seek.fresh_until = 0;
    pg_player_next_activity(control->session->player);
    pg_control_notice(control, "Next activity");
}

static void run_restart(pg_control *control, const pg_request *request) {
    (void)request;
    pg_control_seek(control, pg_player_time_at(control->session->player, 0));
    control->director.stale = true;
    pg_control_notice(control, "From the start");
}

static void run_end(pg_control *control, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(control);
    control->view.frozen &= !is_live(&status);
    go_to_end(control);
    pg_control_notice(control, "%s", is_live(&status) ? "Now" : "At the end");
}

/* Unlike a pause, a freeze leaves live input at the present when it ends. */
static void run_freeze(pg_control *control, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(control);
    const bool frozen = !control->view.frozen;
    if (frozen)
        control->before_freeze = status;
    set_paused(control, frozen || control->before_freeze.paused);
    if (!frozen && is_live(&status) && !control->before_freeze.paused && !control->before_freeze.rewound)
        go_to_end(control);
    control->view.frozen = frozen;
    pg_control_notice(control, "%s", frozen ? "Frozen" : "Unfrozen");
}

static void run_reset(pg_control *control, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(control);
    control->view.frozen &= !is_live(&status);
    pg_player_reset(control->session->player);
    pg_control_notice(control, "Totals and history reset");
}

static void run_add_bookmark(pg_control *control, const pg_request *request) {
    (void)request;
    pg_director *director = &control->director;
    const char *path = control->options->script;
    const int64_t time = playhead(control).time;
    pg_error error;
    if (pg_script_add_bookmark(&director->script, time, path, &error))
        pg_control_notice(control, "Bookmarked %s%s", pg_words_time(time, false).text,
                          path ? "" : " for this run: --script FILE would keep it");
    else
        pg_control_notice(control, "Bookmarked for this run only: %s", error.text);
    /* The new cue is among those obeyed, unless it comes after them all. */
    director->done += pg_script_due(&director->script, time - time % PG_MILLISECOND) <= director->done;
}

/* A bookmark shows what the script shows there, even after the user took the view. */
static void go_to_bookmark(pg_control *control, const pg_cue *bookmark) {
    pg_control_seek(control, bookmark->time);
    control->director.user_has_view = false;
    control->director.stale = true;
    pg_control_notice(control, "Bookmark at %s%s%s", pg_words_time(bookmark->time, false).text,
                      *bookmark->label ? ": " : "", bookmark->label);
}

static void run_next_bookmark(pg_control *control, const pg_request *request) {
    (void)request;
    const pg_cue *bookmark = pg_script_bookmark(&control->director.script, playhead(control).time, true);
    if (bookmark)
        go_to_bookmark(control, bookmark);
    else
        pg_control_notice(control, "No later bookmark: B adds one");
}

static void run_previous_bookmark(pg_control *control, const pg_request *request) {
    const pg_cue *bookmark =
        pg_script_bookmark(&control->director.script, pg_control_going_back_from(control), false);
    if (bookmark)
        go_to_bookmark(control, bookmark);
    else
        run_restart(control, request);
}

const pg_command pg_replay_commands[] = {
    {.name = "pause", .run = run_pause},
    {.name = "step", .run = run_step, .words = step_words},
    {.name = "speed",
     .run = run_speed,
     .words = speed_words,
     .number = PG_NUMBER_FACTOR,
     .least = PG_SPEED_LEAST,
     .most = 1e9,
     .effect = PG_EFFECT_SPEED},
    {.name = "seek", .run = run_seek, .number = PG_NUMBER_TIME},
    {.name = "back", .run = run_back, .number = PG_NUMBER_TIME},
    {.name = "forward", .run = run_forward, .number = PG_NUMBER_TIME},
    {.name = "next-activity", .run = run_next_activity},
    {.name = "restart", .run = run_restart},
    {.name = "end", .run = run_end},
    {.name = "freeze", .run = run_freeze},
    {.name = "reset", .run = run_reset},
    {.name = "add-bookmark", .run = run_add_bookmark},
    {.name = "next-bookmark", .run = run_next_bookmark},
    {.name = "previous-bookmark", .run = run_previous_bookmark},
    {0},
};
