#include "tour.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "portglow/base/time_text.h"
#include "scenes.h"

/* Seconds of the viewer's time. */
#define CARD_TIME 5.0
#define SCENE_TIME 7.0
#define CLOSING_TIME 6.0  /* for each closing view */
#define BETWEEN_LEAST 5.0 /* for all that is in no scene, where that is all there is */
#define BETWEEN_MOST 14.0
#define READING_TIME 3.0 /* that a stretch must last to have a caption */
#define GLANCE_TIME 1.5  /* and to have a view of its own */
#define HELD_SHARE 0.4   /* of --fit, at most */

#define NAMED_SHARE 0.01f
#define HOW_TO_READ "Each disc is a service, and the larger, the busier. The blue dots are clients' ports."
enum { NAMED_SERVICES = 3 };

typedef struct writer {
    const pg_options *options;
    const pg_survey *survey;
    FILE *script, *captions;
    uint32_t caption_count;
    double hold_factor, speed_between;
    pg_label view, unit, speed; /* as the script has left them */
} writer;

static void put_time(writer *self, int64_t time) {
    fprintf(self->script, "%s  ", pg_format_script_time(time).text);
}

static void put_caption(writer *self, pg_time_part time, const char *text) {
    pg_captions_write(self->captions, ++self->caption_count, time.from, time.to, text);
}

/* To two digits, within what a script takes. */
static double round_speed(double speed) {
    const double unit = pow(10, floor(log10(fmax(speed, PG_SPEED_LEAST))) - 1);
    return PG_CLAMP(round(speed / unit) * unit, PG_SPEED_LEAST, 1e9);
}

/* Leaves out what is so already. */
static void put_setting(writer *self, int64_t time, const char *name, pg_label *held, const char *value) {
    if (strcmp(held->text, value) != 0)
        fprintf(self->script, "%s  %s %s\n", pg_format_script_time(time).text, name, value);
    *held = pg_format("%s", value);
}

static void put_speed(writer *self, int64_t time, double speed) {
    put_setting(self, time, "speed", &self->speed, pg_format("%.10g", speed).text);
}

static void put_services(writer *self) {
    const pg_survey_traffic *total = &self->survey->total;
    uint32_t count = 0;
    while (count < PG_MIN(total->count, (uint32_t)NAMED_SERVICES) &&
           total->services[count].share >= NAMED_SHARE)
        count++;
    for (uint32_t at = 0; at < count; at++) {
        fputs(at ? ", " : count > 1 ? " | Busiest services: " : " | Busiest service: ", self->script);
        pg_script_write_text(self->script, pg_survey_service_label(total->services[at].key).text);
    }
}

static void put_alerts(writer *self) {
    const pg_survey *survey = self->survey;
    uint32_t counts[PG_ALERT_KINDS] = {0};
    for (uint32_t at = 0; at < survey->alert_count; at++)
        counts[survey->alerts[at].kind]++;
    const char *before = survey->alert_count > 1 ? " | Alerts: " : " | One alert: ";
    for (pg_alert_kind kind = 0; kind < PG_ALERT_KINDS; kind++)
        if (counts[kind]) {
            fprintf(self->script, "%s%s%s", before, pg_alert_kind_name(kind),
                    counts[kind] > 1 ? pg_format(" (%u)", counts[kind]).text : "");
            before = ", ";
        }
    if (survey->alert_count == 0)
        fputs(" | No alerts", self->script);
}

static void put_totals(writer *self) {
    const pg_replay_extent *extent = &self->survey->extent;
    const pg_counter all = self->survey->total.all;
    if (all.packets)
        fprintf(self->script, " | %s", pg_format_clock(extent->first_stamp, true).text);
    fprintf(self->script, " | %s packet%s and %s", pg_text_count(all.packets).text,
            all.packets == 1 ? "" : "s", pg_text_si((double)all.bytes, "B").text);
    if (extent->length > 1)
        fprintf(self->script, " in %s", pg_text_duration(extent->length).text);
}

static void put_card(writer *self) {
    const pg_options *options = self->options;
    const char *first = options->files.count ? options->files.list[0] : "The demo",
               *slash = strrchr(first, '/');
    char title[PG_LONGEST_LABEL];
    pg_text_clean(title, sizeof title,
                  options->title && *options->title ? options->title
                  : slash                           ? slash + 1
                                                    : first);
    put_time(self, 0);
    fprintf(self->script, "card %.3g ", CARD_TIME * self->hold_factor);
    pg_script_write_text(self->script, title);
    if (options->files.count > 1 && !options->title)
        fprintf(self->script, " and %u more", options->files.count - 1);
    put_totals(self);
    put_services(self);
    put_alerts(self);
    fputc('\n', self->script);
}

/* The caption ends before any silence, which it would otherwise keep from being skipped. */
static void put_between(writer *self, pg_time_part time, bool is_all) {
    const pg_time_set *skips = &self->survey->extent.skips;
    if (time.from >= time.to)
        return;
    fputc('\n', self->script);
    if ((double)pg_time_set_outside(skips, time.from, time.to) / self->speed_between >=
        GLANCE_TIME * PG_SECOND)
        put_setting(self, time.from, "view", &self->view, "overview");
    put_speed(self, time.from, self->speed_between);
    const size_t next = pg_time_set_before(skips, time.from);
    if (next < skips->count)
        time.to = PG_MIN(time.to, skips->list[next].from);
    if (time.from == 0 && (double)time.to / self->speed_between >= READING_TIME * PG_SECOND)
        put_caption(self, time,
                    is_all ? "No alert is raised, and no one change stands out.\n" HOW_TO_READ : HOW_TO_READ);
}

static void put_scene(writer *self, const pg_scene *scene) {
    fputc('\n', self->script);
    put_time(self, scene->time.from);
    fputs("bookmark ", self->script);
    pg_script_write_text(self->script, scene->label.text);
    fputc('\n', self->script);
    put_setting(self, scene->time.from, "view", &self->view, scene->view);
    put_setting(self, scene->time.from, "unit", &self->unit,
                scene->unit == PG_UNIT_BITS ? "bits" : "packets");
    put_speed(self, scene->time.from,
              round_speed((double)(scene->time.to - scene->time.from) / PG_SECOND / SCENE_TIME));
    if (scene->has_port)
        fprintf(self->script, "%s  port %u\n%s  zoom all\n", pg_format_script_time(scene->time.from).text,
                scene->port, pg_format_script_time(scene->time.to).text);
    put_caption(self, scene->time, scene->caption);
}

/* In a loop the input never ends, so the views would not turn to totals by themselves. */
static void put_closing(writer *self, int64_t end) {
    const double hold = CLOSING_TIME * self->hold_factor;
    fputs("\nend  bookmark Summary\nend  unit packets\nend  measure total\n", self->script);
    if (self->options->show_hosts)
        fprintf(self->script, "end  view hosts\nend  hold %.3g\n", hold);
    fprintf(self->script, "end  view overview\nend  hold %.3g\n", hold);
    put_caption(self, (pg_time_part){end, self->survey->extent.length + PG_TICK},
                self->survey->whole ? "All of it in one picture."
                                    : "All that could be read, in one picture.");
}

static double speed_between(const pg_survey *survey, const pg_scene *scenes, uint32_t count) {
    int64_t played = pg_time_set_outside(&survey->extent.skips, 0, survey->extent.length);
    for (uint32_t at = 0; at < count; at++)
        played -= pg_time_set_outside(&survey->extent.skips, scenes[at].time.from, scenes[at].time.to);
    const double seconds = (double)played / PG_SECOND;
    return round_speed(seconds > BETWEEN_MOST ? seconds / BETWEEN_MOST
                       : count                ? 1
                                              : fmin(seconds / BETWEEN_LEAST, 1));
}

static void put_tour(writer *self) {
    const pg_survey *survey = self->survey;
    const pg_options *options = self->options;
    /* Strictly before the last moment, which a time of years is not read back exactly enough to hit. */
    const int64_t end =
        PG_MAX(survey->extent.length - PG_MILLISECOND / 2, 0) / PG_MILLISECOND * PG_MILLISECOND;
    pg_scene scenes[PG_MOST_SCENES];
    const uint32_t count = pg_scenes_choose(survey, options->show_hosts, end, scenes);
    const double held = CARD_TIME + CLOSING_TIME * (1 + options->show_hosts);
    self->hold_factor = options->fit ? fmin(HELD_SHARE * (double)options->fit / PG_SECOND / held, 1) : 1;
    self->speed_between = speed_between(survey, scenes, count);
    put_card(self);
    put_setting(self, 0, "view", &self->view,
                count && (double)scenes->time.from / self->speed_between < GLANCE_TIME * PG_SECOND
                    ? scenes->view
                    : "overview");
    int64_t time = 0;
    for (uint32_t at = 0; at < count; time = scenes[at++].time.to) {
        put_between(self, (pg_time_part){time, scenes[at].time.from}, false);
        put_scene(self, &scenes[at]);
    }
    put_between(self, (pg_time_part){time, count ? end : PG_MAX(end, 1)}, survey->alert_count + count == 0);
    put_closing(self, end);
}

static bool check_new(const char *path, pg_error *error) {
    return !path || access(path, F_OK) != 0 ||
           pg_fail_usage(error,
                         "%s exists, and may have been edited: delete it, or give --write-tour another name",
                         path);
}

static bool save(const char *path, const char *text, pg_error *error) {
    FILE *file = fopen(path, "wxe");
    const bool written = file && fputs(text, file) >= 0;
    return (file && fclose(file) == 0 && written) ||
           pg_fail(error, "cannot write %s: %s", path, strerror(errno));
}

bool pg_tour_make(pg_tour *tour, pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    *tour = (pg_tour){0};
    if (!pg_recording_can_read_again(session->recording))
        return pg_fail_usage(
            error, "a tour needs the whole input first, which a pipe does not give: save it to a file");
    pg_survey *survey = check_new(options->tour_script, error) && check_new(options->tour_captions, error)
                            ? pg_survey_create(session, error)
                            : NULL;
    if (!survey)
        return false;
    size_t sizes[2];
    writer self = {.options = options,
                   .survey = survey,
                   .script = open_memstream(&tour->script, &sizes[0]),
                   .captions = open_memstream(&tour->captions, &sizes[1])};
    if (!self.script || !self.captions)
        abort();
    put_tour(&self);
    fclose(self.script);
    fclose(self.captions);
    tour->whole = survey->whole;
    tour->fault = survey->fault;
    pg_survey_destroy(survey);
    return !options->write_tour || (save(options->tour_script, tour->script, error) &&
                                    save(options->tour_captions, tour->captions, error));
}

void pg_tour_free(pg_tour *tour) {
    free(tour->script);
    free(tour->captions);
}

bool pg_tour_run(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    pg_tour tour;
    const bool made = pg_tour_make(&tour, session, error);
    if (made)
        pg_say("wrote the tour: play it with --script %s --captions %s", options->tour_script,
               options->tour_captions);
    pg_tour_free(&tour);
    return made && (tour.whole || pg_fail(error, "%s", tour.fault.text));
}
