/* Commands that move the playhead. */
#include "portglow/base/time_text.h"
#include "portglow/ui/ui.h"

#define REPEAT_TIME (2 * PG_SECOND) /* see pg_ui_going_back_from */

static const double speeds[] = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5,  1,
                                2,     4,     8,     16,   30,   60,   120, 300,  1000, PG_SPEED_MAX};

static const pg_word speed_words[] = {{"slower", NULL}, {"faster", NULL}, {"max", NULL}, {0}};
static const pg_word step_words[] = {{"back", NULL}, {"on", NULL}, {0}};

static pg_player_status playhead(const pg_ui *ui) {
    return pg_player_describe(ui->inputs.player);
}

static bool is_live(const pg_player_status *status) {
    return status->kind == PG_SOURCE_LIVE || status->kind == PG_SOURCE_STREAM;
}

static void set_paused(pg_ui *ui, bool paused) {
    ui->view.frozen = false;
    pg_player_pause(ui->inputs.player, paused);
}

void pg_ui_seek(pg_ui *ui, int64_t time) {
    const pg_player_status status = playhead(ui);
    const bool length_known = is_live(&status) || status.indexed >= 1;
    time = PG_CLAMP(time, 0, length_known ? status.length : PG_FOREVER);
    pg_player_seek(ui->inputs.player, time);
    ui->at_hit = ui->view.inspection.pinned = false;
    ui->last_seek.time = time;
    ui->last_seek.fresh_until = ui->now + REPEAT_TIME;
    if (!is_live(&status))
        pg_ui_notice(ui, "At %s", pg_format_time(time, false).text);
    else if (time < status.length)
        pg_ui_notice(ui, "%s ago: End returns to now", pg_text_duration(status.length - time).text);
    else
        pg_ui_notice(ui, "Now");
}

int64_t pg_ui_going_back_from(const pg_ui *ui) {
    const pg_player_status status = playhead(ui);
    const bool fresh = !status.paused && ui->now < ui->last_seek.fresh_until;
    return fresh ? PG_MIN(ui->last_seek.time, status.time) : status.time;
}

static void go_to_end(pg_ui *ui) {
    ui->last_seek.fresh_until = 0;
    pg_player_go_to_end(ui->inputs.player);
}

static void run_seek(pg_ui *ui, const pg_request *request) {
    pg_ui_seek(ui, pg_time_sum(playhead(ui).zero, request->time));
}

static void run_back(pg_ui *ui, const pg_request *request) {
    pg_ui_seek(ui, pg_player_time_before(ui->inputs.player, playhead(ui).time, request->time));
}

static void run_forward(pg_ui *ui, const pg_request *request) {
    const int64_t time = playhead(ui).time;
    pg_ui_seek(ui, time + PG_MIN(request->time, PG_FOREVER - time));
}

static void run_pause(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(ui);
    set_paused(ui, !status.paused);
    pg_ui_notice(ui, "%s",
                 status.paused      ? "Playing"
                 : is_live(&status) ? "Paused: capture goes on"
                                    : "Paused");
}

static void run_step(pg_ui *ui, const pg_request *request) {
    const pg_player_status status = playhead(ui);
    set_paused(ui, true);
    if (pg_request_is(request, "back"))
        pg_ui_seek(ui, status.time - (int64_t)(PG_TICK * PG_MIN(status.speed, 1)));
    else
        pg_player_step(ui->inputs.player);
    pg_ui_notice(ui, "Step %s", step_words[request->word].word);
}

static double next_speed(double speed, bool faster) {
    size_t at = faster ? 0 : PG_COUNT(speeds) - 1;
    while (faster ? at + 1 < PG_COUNT(speeds) && speeds[at] <= speed : at > 0 && speeds[at] >= speed)
        at = faster ? at + 1 : at - 1;
    return speeds[at];
}

static void run_speed(pg_ui *ui, const pg_request *request) {
    double speed = request->number;
    if (pg_request_is(request, "max"))
        speed = PG_SPEED_MAX;
    else if (request->word >= 0)
        speed = next_speed(playhead(ui).speed, pg_request_is(request, "faster"));
    pg_player_set_speed(ui->inputs.player, speed);
    if (isinf(speed))
        pg_ui_notice(ui, "Speed: flat out");
    else
        pg_ui_notice(ui, "Speed %.10gx", speed);
}

static void run_next_activity(pg_ui *ui, const pg_request *request) {
    (void)request;
    ui->last_seek.fresh_until = 0;
    pg_player_next_activity(ui->inputs.player);
    pg_ui_notice(ui, "Next activity");
}

static void run_restart(pg_ui *ui, const pg_request *request) {
    (void)request;
    pg_ui_seek(ui, pg_player_time_at(ui->inputs.player, 0));
    ui->script_runner.stale = true;
    pg_ui_notice(ui, "From the start");
}

static void run_end(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(ui);
    ui->view.frozen &= !is_live(&status);
    go_to_end(ui);
    pg_ui_notice(ui, "%s", is_live(&status) ? "Now" : "At the end");
}

/* Unlike a pause, a freeze leaves live input at the present when it ends. */
static void run_freeze(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(ui);
    const bool frozen = !ui->view.frozen;
    if (frozen)
        ui->before_freeze = status;
    set_paused(ui, frozen || ui->before_freeze.paused);
    if (!frozen && is_live(&status) && !ui->before_freeze.paused && !ui->before_freeze.rewound)
        go_to_end(ui);
    ui->view.frozen = frozen;
    pg_ui_notice(ui, "%s", frozen ? "Frozen" : "Unfrozen");
}

static void run_reset(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(ui);
    ui->view.frozen &= !is_live(&status);
    pg_player_reset(ui->inputs.player);
    pg_ui_notice(ui, "Totals and history reset");
}

static void run_add_bookmark(pg_ui *ui, const pg_request *request) {
    (void)request;
    pg_script_runner *script_runner = &ui->script_runner;
    const char *path = ui->desc.script;
    const int64_t time = playhead(ui).time;
    pg_error error;
    if (pg_script_add_bookmark(&script_runner->script, time, path, &error))
        pg_ui_notice(ui, "Bookmarked %s%s", pg_format_time(time, false).text,
                     path ? "" : " for this run: --script FILE would keep it");
    else
        pg_ui_notice(ui, "Bookmarked for this run only: %s", error.text);
    /* The new step is among those applied, unless it comes after them all. */
    script_runner->done +=
        pg_script_due(&script_runner->script, time - time % PG_MILLISECOND) <= script_runner->done;
}

/* A bookmark shows what the script shows there, even after the user took the view. */
static void go_to_bookmark(pg_ui *ui, const pg_script_step *bookmark) {
    pg_ui_seek(ui, bookmark->time);
    ui->script_runner.user_has_view = false;
    ui->script_runner.stale = true;
    pg_ui_notice(ui, "Bookmark at %s%s%s", pg_format_time(bookmark->time, false).text,
                 *bookmark->label ? ": " : "", bookmark->label);
}

static void run_next_bookmark(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_script_step *bookmark = pg_script_bookmark(&ui->script_runner.script, playhead(ui).time, true);
    if (bookmark)
        go_to_bookmark(ui, bookmark);
    else
        pg_ui_notice(ui, "No later bookmark: B adds one");
}

static void run_previous_bookmark(pg_ui *ui, const pg_request *request) {
    const pg_script_step *bookmark =
        pg_script_bookmark(&ui->script_runner.script, pg_ui_going_back_from(ui), false);
    if (bookmark)
        go_to_bookmark(ui, bookmark);
    else
        run_restart(ui, request);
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
