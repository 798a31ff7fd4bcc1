#include "tour.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "portglow/base/time_text.h"
#include "portglow/base/top.h"
#include "portglow/view/typed_addresses.h"
#include "scenes.h"

/* Seconds of the viewer's time. */
#define CARD_TIME 5.0
#define SCENE_TIME 7.0
#define CLOSING_TIME 6.0  /* for each closing view */
#define BETWEEN_LEAST 5.0 /* for all that is in no scene, where that is all there is */
#define BETWEEN_MOST 14.0
#define READING_TIME 3.0 /* that a stretch must last to have a caption */
#define GLANCE_TIME 1.5  /* and to have a view of its own */
#define EMPTY_TIME 1.0   /* for a stretch with fewer than FEW_PACKETS */
#define HELD_SHARE 0.4   /* of --fit, at most */

#define NAMED_SHARE 0.01f
#define HOW_TO_READ "Each disc is a service, and the larger, the busier. The blue dots are clients' ports."
enum { NAMED_SERVICES = 3, FEW_PACKETS = 30, MOST_PIECES = 32 /* of one caption */ };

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

static void put_caption(writer *self, pg_time_range time, const char *text) {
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

/* A service, or a kind of traffic that has no ports. */
typedef struct leader {
    pg_label name;
    float share;
    bool is_service;
} leader;

static bool is_busier(const void *one, const void *other) {
    return ((const leader *)one)->share > ((const leader *)other)->share;
}

/* Later fragments and clipped packets, of the transports that have ports. */
static pg_counter without_ports(const pg_summary *sums) {
    pg_counter all = {0}, with = {0};
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++) {
        pg_counter_add(&all, sums->transport[transport]);
        for (uint32_t side = 0; side < PG_LOW_PORT_SIDES; side++)
            pg_counter_add(&with, sums->low_port_side[transport][side]);
    }
    return (pg_counter){all.packets - with.packets, all.bytes - with.bytes};
}

static uint32_t list_leaders(const pg_survey *survey, leader leaders[NAMED_SERVICES]) {
    const pg_summary *sums = &survey->protocols;
    const struct {
        const char *name;
        pg_counter counter;
    } portless[] = {{"ARP", sums->network[PG_NETWORK_ARP]},
                    {"non-IP traffic", sums->network[PG_NETWORK_OTHER]},
                    {"ICMP", sums->transport[PG_TRANSPORT_ICMP]},
                    {"ICMPv6", sums->transport[PG_TRANSPORT_ICMPV6]},
                    {"other IP protocols", sums->transport[PG_TRANSPORT_OTHER]},
                    {"packets with no ports", without_ports(sums)}};
    uint32_t count = 0;
    for (uint32_t at = 0; at < survey->total.count; at++) {
        const pg_survey_service *service = &survey->total.services[at];
        const leader offered = {pg_survey_service_label(service->key), service->share, true};
        pg_top_insert(leaders, &count, NAMED_SERVICES, &offered, sizeof offered, is_busier);
    }
    for (size_t at = 0; at < PG_COUNT(portless); at++) {
        const leader offered = {pg_format("%s", portless[at].name),
                                pg_survey_share(portless[at].counter, sums->all), false};
        pg_top_insert(leaders, &count, NAMED_SERVICES, &offered, sizeof offered, is_busier);
    }
    while (count > 0 && leaders[count - 1].share < NAMED_SHARE)
        count--;
    return count;
}

static void put_leaders(writer *self) {
    leader leaders[NAMED_SERVICES];
    const uint32_t count = list_leaders(self->survey, leaders);
    const char *noun = count > 1 ? "services" : "service";
    for (uint32_t at = 0; at < count; at++)
        noun = leaders[at].is_service ? noun : "traffic";
    for (uint32_t at = 0; at < count; at++) {
        fputs(at ? ", " : pg_format(" | Busiest %s: ", noun).text, self->script);
        pg_script_write_text(self->script, leaders[at].name.text);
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

static pg_label amount_label(pg_counter counter) {
    return pg_format("%.26s packet%s and %.12s", pg_text_count(counter.packets).text,
                     counter.packets == 1 ? "" : "s", pg_text_si((double)counter.bytes, "B").text);
}

static void put_totals(writer *self) {
    const pg_replay_extent *extent = &self->survey->extent;
    const pg_counter all = self->survey->total.all;
    if (all.packets)
        fprintf(self->script, " | %s", pg_format_clock(extent->first_stamp, true).text);
    fprintf(self->script, " | %s", amount_label(all).text);
    if (extent->length > 1)
        fprintf(self->script, " in %s", pg_text_duration(extent->length).text);
}

/* A file's name is one word, of which masking would leave only asterisks. */
static void choose_title(const pg_options *options, char title[PG_LONGEST_LABEL]) {
    const char *first = options->files.count ? options->files.list[0] : "The demo";
    const bool given = options->title && *options->title;
    pg_text_clean(title, PG_LONGEST_LABEL, given ? options->title : basename(first));
    if (!options->is_private)
        return;
    pg_mask_addresses(title);
    if (!given && strchr(title, '*'))
        snprintf(title, PG_LONGEST_LABEL, "A capture");
}

static void put_card(writer *self) {
    const pg_options *options = self->options;
    char title[PG_LONGEST_LABEL];
    choose_title(options, title);
    put_time(self, 0);
    fprintf(self->script, "card %.3g ", CARD_TIME * self->hold_factor);
    pg_script_write_text(self->script, title);
    if (options->files.count > 1 && !options->title)
        fprintf(self->script, " and %u more", options->files.count - 1);
    put_totals(self);
    put_leaders(self);
    put_alerts(self);
    fputc('\n', self->script);
}

/* Of the survey's parts whose middles are in that time. PG_ABSENT is all traffic. */
static pg_counter counter_within(const pg_survey *survey, pg_time_range time, uint32_t key) {
    pg_counter sum = {0};
    for (uint32_t at = 0; at < survey->part_count; at++) {
        const int64_t middle = survey->edges[at] + (survey->edges[at + 1] - survey->edges[at]) / 2;
        if (middle >= time.from && middle < time.to)
            pg_counter_add(&sum, pg_survey_counter(&survey->parts[at], key));
    }
    return sum;
}

static double seconds_played(const pg_survey *survey, pg_time_range time) {
    return (double)pg_time_set_outside(&survey->extent.skips, time.from, time.to) / PG_SECOND;
}

/* The caption stops for each silence, which it would otherwise keep from being skipped. */
static void put_caption_around_silences(writer *self, pg_time_range time, const char *text) {
    const pg_time_set *skips = &self->survey->extent.skips;
    size_t next = pg_time_set_before(skips, time.from);
    for (uint32_t piece = 0; piece < MOST_PIECES && time.from < time.to; piece++, next++) {
        const pg_time_range skip =
            next < skips->count ? skips->list[next] : (pg_time_range){time.to, time.to};
        if (time.from < skip.from)
            put_caption(self, (pg_time_range){time.from, PG_MIN(time.to, skip.from)}, text);
        time.from = skip.to;
    }
}

static void put_figures(writer *self, pg_time_range time, pg_counter all) {
    const pg_survey *survey = self->survey;
    pg_label most = {""};
    for (const pg_survey_service *service = survey->total.services;
         service < survey->total.services + survey->total.count; service++)
        if (counter_within(survey, time, service->key).packets > all.packets / 2)
            most = pg_format("\nMost of the packets are %.32s.", pg_survey_service_label(service->key).text);
    char text[3 * sizeof(pg_label) + 64];
    snprintf(text, sizeof text, "These %s hold about %s.%s", pg_text_duration(time.to - time.from).text,
             amount_label(all).text, most.text);
    put_caption_around_silences(self, time, text);
}

/* `alone` where the tour has no scene. Otherwise a stretch with next to no packets goes by in a moment. */
static void put_between(writer *self, pg_time_range time, bool alone) {
    if (time.from >= time.to)
        return;
    const pg_counter all = counter_within(self->survey, time, PG_ABSENT);
    const double played = seconds_played(self->survey, time);
    const double speed = alone || all.packets >= FEW_PACKETS
                             ? self->speed_between
                             : fmax(self->speed_between, round_speed(played / EMPTY_TIME));
    fputc('\n', self->script);
    if (played / speed >= GLANCE_TIME)
        put_setting(self, time.from, "view", &self->view, "overview");
    put_speed(self, time.from, speed);
    if (played / speed < READING_TIME)
        return;
    if (time.from > 0)
        put_figures(self, time, all);
    else if (alone && !self->survey->alert_count)
        put_caption_around_silences(self, time,
                                    "No alert is raised, and no one change stands out.\n" HOW_TO_READ);
    else
        put_caption_around_silences(self, time, HOW_TO_READ);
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

/* In a loop the input never ends, so the views would not turn to totals by themselves. Input that a limit
 * cuts short gets no summary on the screen, so its caption has the figures. */
static void put_closing(writer *self, int64_t end) {
    const pg_survey *survey = self->survey;
    const double hold = CLOSING_TIME * self->hold_factor;
    fputs("\nend  bookmark Summary\nend  unit packets\nend  measure total\n", self->script);
    if (self->options->show_hosts)
        fprintf(self->script, "end  view hosts\nend  hold %.3g\n", hold);
    fprintf(self->script, "end  view overview\nend  hold %.3g\n", hold);
    char cut[3 * sizeof(pg_label) + 64];
    snprintf(cut, sizeof cut, "The tour stops here.\nThe totals of the first %s: %s.",
             pg_text_duration(survey->extent.length).text, amount_label(survey->total.all).text);
    put_caption(self, (pg_time_range){end, survey->extent.length + PG_TICK},
                !survey->whole         ? "All that could be read, in one picture."
                : survey->extent.whole ? "All of it in one picture."
                                       : cut);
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
        put_between(self, (pg_time_range){time, scenes[at].time.from}, false);
        put_scene(self, &scenes[at]);
    }
    put_between(self, (pg_time_range){time, count ? end : PG_MAX(end, 1)}, count == 0);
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
