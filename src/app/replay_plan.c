#include "replay_plan.h"

#include <stdlib.h>

#include "portglow/app/input_choice.h"
#include "portglow/base/time_text.h"
#include "portglow/playback/silences.h"

#define BRIEF (5 * PG_SECOND) /* a file that is shorter is slowed to last this long */
#define MARGIN 100.0          /* nanoseconds by which a fit ends early, lest rounding add a frame */

typedef struct plan {
    const pg_options *options;
    pg_script_runner *script_runner;
    pg_player_desc *desc;
    pg_replay_extent extent;
} plan;

static bool has_step(const pg_script *script, bool (*is)(const pg_script_step *step)) {
    for (uint32_t i = 0; i < script->count; i++)
        if (is(&script->steps[i]))
            return true;
    return false;
}

/* A pipe can stand still, but not go back or tell its length. Other input that cannot be read again can do
 * neither. */
static bool check_input(const pg_ui *ui, const pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const pg_script *script = &ui->script_runner.script;
    if (pg_recording_can_read_again(session->recording))
        return true;
    if (options->fit)
        return pg_fail_usage(error,
                             "--fit needs the input's length, which a pipe does not tell: save it to a "
                             "file first, or give --speed");
    for (uint32_t i = 0; i < script->count; i++) {
        const pg_script_step *step = &script->steps[i];
        if (pg_script_step_needs_input(step) || step->kind == PG_SCRIPT_SEEK)
            return pg_fail(error,
                           "%s, line %u: seek, end and clock times need a file: save the input with -w",
                           ui->desc.script, step->line);
        if (step->kind == PG_SCRIPT_HOLD && !options->files.count)
            return pg_fail(error, "%s, line %u: hold and card need a file or a pipe: save the input with -w",
                           ui->desc.script, step->line);
    }
    return true;
}

static int64_t last_pass_length(int64_t pass, int64_t limit) {
    return (limit - 1) % pass + 1;
}

pg_replay_extent pg_replay_measure(const pg_player_desc *desc, int64_t until) {
    const pg_limits limits = desc->limits;
    const pg_activity activity = pg_activity_read(desc->recording, until, desc->queues->count);
    const bool used_up = limits.packets && activity.packets >= limits.packets;
    pg_replay_extent extent = {.length = pg_activity_end(&activity),
                               .first_stamp = activity.first_stamp,
                               .whole = activity.whole && !used_up};
    if (desc->loop && extent.whole && extent.length)
        extent.pass_length = (extent.length + PG_TICK - 1) / PG_TICK * PG_TICK;
    else if (limits.duration && !used_up && (desc->fill_duration || !activity.whole))
        extent.length = limits.duration;
    if (!desc->keep_silences)
        extent.skips = pg_activity_skips(&activity, extent.length, &desc->kept);
    if (!desc->keep_silences && extent.pass_length && limits.duration)
        extent.last_skips =
            pg_activity_skips(&activity, last_pass_length(extent.pass_length, limits.duration), &desc->kept);
    free(activity.busy.list);
    return extent;
}

void pg_replay_extent_free(pg_replay_extent *extent) {
    free(extent->skips.list);
    free(extent->last_skips.list);
}

/* Of a video, which loops until --duration, or of the first pass in a window. */
static pg_running_time running_time(const plan *self) {
    const pg_replay_extent *extent = &self->extent;
    const int64_t start = self->desc->start, pass = extent->pass_length, limit = self->desc->limits.duration;
    const bool loops = pass && self->options->video && limit > pass;
    const struct {
        int64_t count;
        pg_time_range span;
        const pg_time_set *skips;
    } passes[] = {{1,
                   {start, !pass   ? extent->length
                           : limit ? PG_MIN(pass, limit)
                                   : pass},
                   &extent->skips},
                  {loops ? (limit - 1) / pass - 1 : 0, {0, pass}, &extent->skips},
                  {loops, {0, loops ? last_pass_length(pass, limit) : 0}, &extent->last_skips}};
    const pg_script_runner *script_runner = self->script_runner;
    const double factor = script_runner->speed_factor;
    pg_running_time total = {0};
    for (size_t at = 0; at < PG_COUNT(passes); at++) {
        const pg_running_time time = pg_script_running_time(&script_runner->script, passes[at].span,
                                                            script_runner->speed / factor, passes[at].skips);
        total.played += (double)passes[at].count * time.played / factor;
        total.held += (double)passes[at].count * time.held;
    }
    return total;
}

/* A script's speeds keep their proportions. */
static bool fit(plan *self, pg_error *error) {
    const pg_running_time time = running_time(self);
    const double left = (double)self->options->fit - time.held - MARGIN;
    if (left <= 0)
        return pg_fail_usage(error, "the script's holds and cards alone last %g s: give --fit more than that",
                             time.held / PG_SECOND);
    if (time.played > 0)
        self->script_runner->speed = self->script_runner->speed_factor = time.played / left;
    return true;
}

static void slow_if_brief(plan *self) {
    const int64_t last = self->extent.length - 1;
    if (self->extent.whole && last > 0 && last < BRIEF)
        self->script_runner->speed =
            ((double)(self->extent.pass_length ? self->extent.pass_length : self->extent.length) - 0.499) /
            ((double)BRIEF - MARGIN);
}

static void say_length(const plan *self) {
    const pg_running_time time = running_time(self);
    const double fps = (double)self->options->fps;
    const double frames = fmax(ceil((time.played + time.held) * fps / PG_SECOND), 1), seconds = frames / fps;
    const int64_t rounded = llround(fmin(seconds, (double)(PG_LATEST_TIME / PG_SECOND))) * PG_SECOND;
    pg_say("the video will last %s%s: %.0f frame%s%s",
           self->extent.pass_length && self->desc->limits.packets ? "at most " : "",
           seconds < 60 ? pg_format("%.3g s", seconds).text : pg_format_time(rounded, false).text, frames,
           frames > 1 ? "s" : "",
           seconds > 600 && !self->options->fit ? "; --fit SECONDS would shorten it" : "");
}

static void say_open_length(const pg_options *options) {
    if (options->duration && pg_options_live(options))
        pg_say("the video will last %s", pg_format_time(options->duration, false).text);
    else
        pg_say("the video will go on until its input ends, or until Ctrl+C");
}

bool pg_replay_plan(pg_ui *ui, const pg_session *session, pg_player_desc *desc, pg_error *error) {
    const pg_options *options = session->options;
    pg_script_runner *script_runner = &ui->script_runner;
    pg_script *script = &script_runner->script;
    if (!check_input(ui, session, error))
        return false;
    const pg_source_kind kind = session->queues.list[0]->kind;
    const bool moves = session->front_end == PG_FRONT_WINDOW || options->video;
    const bool again = pg_source_can_read_again(kind), fits = moves && options->fit;
    const bool may_slow =
        moves && kind == PG_SOURCE_FILE && !fits && options->speed == 0 && !options->duration;
    const bool reads_all = again && (fits || options->video || has_step(script, pg_script_step_needs_input));
    desc->kept = ui->captioned;
    desc->stops = script_runner->paces = moves && (has_step(script, pg_script_step_fires) ||
                                                   (again && has_step(script, pg_script_step_is_speed)));
    script_runner->speed = options->speed > 0 ? options->speed : 1;

    plan self = {.options = options, .script_runner = script_runner, .desc = desc};
    if (reads_all || may_slow)
        self.extent = pg_replay_measure(desc, reads_all ? PG_FOREVER : BRIEF);
    if (may_slow)
        slow_if_brief(&self);
    const bool sound = (!reads_all || pg_script_resolve(script, ui->desc.script, self.extent.length,
                                                        self.extent.first_stamp, error)) &&
                       (!fits || fit(&self, error));
    if (sound && options->video && again)
        say_length(&self);
    else if (sound && options->video)
        say_open_length(options);
    if (moves)
        desc->speed = script_runner->speed;
    pg_replay_extent_free(&self.extent);
    return sound;
}
