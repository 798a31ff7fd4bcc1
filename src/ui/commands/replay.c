/* Commands that move the playhead. */
#include <stdlib.h>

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
    return faster ? speeds[at] : fmin(speeds[at], speed);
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

void pg_ui_restart(pg_ui *ui) {
    pg_ui_seek(ui, pg_player_time_at(ui->inputs.player, 0));
    pg_script_runner_restart(ui);
    pg_ui_notice(ui, "From the start");
}

static void run_restart(pg_ui *ui, const pg_request *request) {
    (void)request;
    pg_ui_restart(ui);
}

static void run_end(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_player_status status = playhead(ui);
    ui->view.frozen &= !is_live(&status);
    go_to_end(ui);
    pg_ui_notice(ui, "%s", is_live(&status) ? "Now" : "At the end");
}

/* Each run of a saved state has its own origin, since the machine's clock may have been set between them. */
static void seek_clock(pg_ui *ui, const pg_moment *moment) {
    const pg_player_status status = playhead(ui);
    pg_coverage coverage;
    pg_model_coverage(pg_player_lock_present(ui->inputs.player), &coverage);
    pg_player_unlock(ui->inputs.player);
    const int64_t end = is_live(&status) || status.indexed >= 1 ? status.length : PG_LATEST_TIME / 2;
    int64_t found = -1, first = 0, last = 0;
    const int64_t start = pg_player_time_at(ui->inputs.player, 0);
    for (int64_t from = start, to = -1; to < end; from = to) {
        const pg_gap *gap = pg_gaps_next_with_origin(&coverage.gaps, status.pass_start + from);
        const int64_t origin = gap ? pg_stamp_sum(gap->origin, status.pass_start) : status.origin;
        to = gap ? PG_CLAMP(gap->to - status.pass_start, from + 1, end) : end;
        first = from == start ? pg_stamp_sum(origin, from) : first;
        last = pg_stamp_sum(origin, to);
        int64_t stamp;
        if (pg_moment_stamp(moment, pg_stamp_sum(origin, from), last, pg_stamp_sum(origin, status.time),
                            &stamp) &&
            (found < 0 || llabs(stamp - origin - status.time) < llabs(found - status.time)))
            found = stamp - origin;
    }
    if (!status.stamp) {
        pg_ui_refuse(ui, "The input has given no clock time yet");
    } else if (found < 0) {
        pg_error error;
        pg_moment_fail_outside(first, last, &error);
        pg_ui_refuse(ui, "Cannot seek: %s", error.text);
    } else {
        pg_ui_seek(ui, found);
    }
}

static bool check_moment(const char *text, pg_error *error) {
    return pg_moment_parse(&(pg_moment){0}, text) ||
           pg_fail(error, "seek takes a time such as " PG_MOMENTS ", not \"%.40s\"", text);
}

static void run_seek(pg_ui *ui, const pg_request *request) {
    pg_moment moment;
    pg_moment_parse(&moment, request->text);
    if (moment.kind == PG_MOMENT_CLOCK)
        seek_clock(ui, &moment);
    else if (moment.kind == PG_MOMENT_END)
        run_end(ui, request);
    else
        pg_ui_seek(ui, pg_time_sum(playhead(ui).zero, moment.time));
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
    {.name = "seek", .run = run_seek, .check_text = check_moment},
    {.name = "back", .run = run_back, .number = PG_NUMBER_TIME},
    {.name = "forward", .run = run_forward, .number = PG_NUMBER_TIME},
    {.name = "next-activity", .run = run_next_activity},
    {.name = "restart", .run = run_restart},
    {.name = "end", .run = run_end},
    {.name = "freeze", .run = run_freeze},
    {.name = "reset", .run = run_reset},
    {0},
};
