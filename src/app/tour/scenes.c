#include "scenes.h"

#include <ctype.h>
#include <stdlib.h>

#include "portglow/base/top.h"
#include "portglow/packet/services.h"

#define LONGEST_SCENE (30 * PG_SECOND) /* of the capture */
#define LEAST_CHANGE (3 * PG_SECOND)   /* in which the fading rates come to show it */
#define LENGTHS_RATIO 2.0              /* of the mean lengths, from which a rise is best seen by them */

/* Those that show a rise in one service, from the most telling. */
enum { RISE_LENGTHS, RISE_OVERVIEW, RISE_WATERFALL, RISE_PROTOCOLS, RISE_VIEWS };
static const char *const rise_views[RISE_VIEWS] = {"lengths", "overview", "waterfall", "protocols"};

typedef struct telling {
    const char *label, *view, *meaning;
} telling;

static const telling kinds[PG_ALERT_KINDS] = {
    [PG_ALERT_FLOOD] = {"Flood", "overview", "A flood: packets that their victim never asked for."},
    [PG_ALERT_SWEEP] = {"Port sweep", "ports", "One machine tries port after port, to find what is open."},
    [PG_ALERT_BUSY] = {"Newly busy", "overview", "A service that was not in use becomes busy."},
    [PG_ALERT_SILENT] = {"Silent", "waterfall", "A service that never pauses has stopped."},
    [PG_ALERT_LOSS] = {"Loss", "overview", "The capture dropped packets here, so the picture lacks them."},
    [PG_ALERT_SCAN] = {"Scan", "waterfall", "One machine tries one port on host after host."},
    [PG_ALERT_STORM] = {"Storm", "protocols",
                        "A storm: packets that every machine on the network has to hear."},
    [PG_ALERT_LINK] = {"Link", "links", "A link is in trouble."}};

static const telling vectors[PG_VECTORS] = {
    [PG_VECTOR_SYN] = {"SYN flood", "overview", "A flood of connections that are begun and never completed."},
    [PG_VECTOR_SYN_ACK] = {"SYN-ACK flood", "overview",
                           "Servers answer connections that the victim never began."},
    [PG_VECTOR_REFLECTION] = {"Reflection flood", "overview",
                              "Servers are tricked into answering a victim who never asked."},
    [PG_VECTOR_FRAGMENTS] = {"Fragment flood", "protocols", "A flood of fragments, which have no ports."},
    [PG_VECTOR_ICMP] = {"ICMP flood", "protocols", "A flood of ICMP, which has no ports."}};

pg_label pg_survey_service_label(uint32_t key) {
    const char *name = pg_service_name(pg_key_transport(key), pg_key_port_number(key));
    if (name)
        return pg_format("%s", name);
    pg_label label = pg_format("%s %u", pg_transport_name(pg_key_transport(key)), pg_key_port_number(key));
    for (char *at = label.text; *at; at++)
        *at = (char)toupper(*at);
    return label;
}

/* A scan is one cell of the port map, however many hosts it tries. */
static const char *view_of_scan(const pg_alert *alert, bool show_hosts) {
    return show_hosts ? "addresses" : alert->has_port ? kinds[PG_ALERT_SCAN].view : "protocols";
}

static pg_scene scene_of_alert(const pg_alert *alert, bool show_hosts) {
    const telling *told = vectors[alert->vector].label ? &vectors[alert->vector] : &kinds[alert->kind];
    const int64_t lasted = alert->end - alert->start, margin = PG_CLAMP(lasted / 4, PG_TICK, PG_SECOND);
    pg_scene scene = {.time = {alert->start - margin, alert->start + PG_MIN(lasted + margin, LONGEST_SCENE)},
                      .view = alert->kind == PG_ALERT_SCAN ? view_of_scan(alert, show_hosts) : told->view,
                      .label = pg_format("%s", told->label)};
    /* These may be too small for a lane of their own. */
    scene.has_port =
        alert->has_port && (alert->kind == PG_ALERT_SILENT || (alert->kind == PG_ALERT_SCAN && !show_hosts));
    scene.port = alert->port;
    snprintf(scene.caption, sizeof scene.caption, "%s\n%s", told->meaning, alert->text);
    return scene;
}

/* `used` has a bit for each of `rise_views` that a larger rise has taken. */
static const char *view_of_change(const pg_change *change, uint32_t *used) {
    if (!change->of_all)
        return "waterfall";
    if (change->rates[1] <= change->rates[0] || change->service == PG_ABSENT)
        return "protocols";
    const double least = fmin(change->lengths[0], change->lengths[1]),
                 most = fmax(change->lengths[0], change->lengths[1]);
    uint32_t view = least > 0 && most >= LENGTHS_RATIO * least ? RISE_LENGTHS : RISE_OVERVIEW;
    while (view < RISE_PROTOCOLS && *used & 1u << view)
        view++;
    *used |= 1u << view;
    return rise_views[view];
}

static pg_scene scene_of_change(const pg_change *change, const char *view) {
    const bool rises = change->rates[1] > change->rates[0], named = change->service != PG_ABSENT;
    const char *unit = change->unit == PG_UNIT_BITS ? "bit/s" : "pps";
    const pg_label service = named ? pg_survey_service_label(change->service) : (pg_label){""};
    const pg_label before = pg_text_si(change->rates[0], unit), after = pg_text_si(change->rates[1], unit);
    const int64_t lasts = PG_CLAMP(change->after.to - change->after.from, LEAST_CHANGE, LONGEST_SCENE);
    pg_scene scene = {.time = {change->after.from - lasts / 6, change->after.from + lasts},
                      .view = view,
                      .unit = change->unit,
                      .label = pg_format(
                          "%.40s %s", named && (change->mostly || !change->of_all) ? service.text : "Traffic",
                          rises ? "rises" : "falls")};
    const pg_label over =
        pg_format("over the next %.32s", pg_text_duration(change->after.to - change->after.from).text);
    const pg_label lengths =
        pg_format(" The mean length goes from %.0f to %.0f bytes.", change->lengths[0], change->lengths[1]);
    char what[224];
    if (change->rates[0] == 0 || (change->after_silence && rises))
        snprintf(what, sizeof what, "%s, with %s %s",
                 change->after_silence && change->of_all ? "returns after a silence" : "starts", after.text,
                 over.text);
    else if (change->rates[1] == 0)
        snprintf(what, sizeof what, "stops, having run at %s", before.text);
    else
        snprintf(what, sizeof what, "%s from %s to %s %s", rises ? "rises" : "falls", before.text, after.text,
                 over.text);
    if (!change->of_all)
        snprintf(scene.caption, sizeof scene.caption, "Among the rest, %s %s.", service.text, what);
    else if (named)
        snprintf(scene.caption, sizeof scene.caption, "Traffic %s.\n%s of the difference is %.40s.%.56s",
                 what, change->mostly ? "Most" : "The largest part", service.text,
                 view == rise_views[RISE_LENGTHS] ? lengths.text : "");
    else
        snprintf(scene.caption, sizeof scene.caption, "Traffic %s.\nNo one service accounts for it.", what);
    return scene;
}

static bool is_heavier(const void *one, const void *other) {
    return (*(const pg_alert *const *)one)->total.packets > (*(const pg_alert *const *)other)->total.packets;
}

static bool is_earlier(const void *one, const void *other) {
    return ((const pg_scene *)one)->time.from < ((const pg_scene *)other)->time.from;
}

static int64_t whole_milliseconds(int64_t time) {
    return time - time % PG_MILLISECOND;
}

/* A scene ends where the next begins, but keeps at least an equal share of its time with those in it. */
static uint32_t separate(pg_scene *scenes, uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t at = 0; at < count; at++) {
        pg_time_range *time = &scenes[at].time;
        uint32_t sharers = 1;
        while (at + sharers < count && scenes[at + sharers].time.from < time->to)
            sharers++;
        time->from = kept ? PG_MAX(time->from, scenes[kept - 1].time.to) : time->from;
        for (uint32_t later = 1; later < sharers; later++)
            scenes[at + later].time.to = PG_MAX(scenes[at + later].time.to, time->to);
        if (sharers > 1)
            time->to = PG_MAX(scenes[at + 1].time.from,
                              time->from + whole_milliseconds((time->to - time->from) / sharers));
        if (time->from < time->to)
            scenes[kept++] = scenes[at];
    }
    return kept;
}

static void add_scene(pg_scene *scenes, uint32_t *count, pg_scene scene, int64_t end) {
    scene.time = (pg_time_range){whole_milliseconds(PG_MAX(scene.time.from, 0)),
                                 whole_milliseconds(PG_MIN(scene.time.to, end))};
    pg_top_insert(scenes, count, PG_MOST_SCENES, &scene, sizeof scene, is_earlier);
}

uint32_t pg_scenes_choose(const pg_survey *survey, bool show_hosts, int64_t end,
                          pg_scene scenes[PG_MOST_SCENES]) {
    const pg_alert *alerts[PG_MOST_ALERT_SCENES];
    pg_change changes[PG_MOST_CHANGES];
    uint32_t alert_count = 0, count = 0;
    for (const pg_alert *alert = survey->alerts; alert < survey->alerts + survey->alert_count; alert++)
        pg_top_insert((void *)alerts, &alert_count, PG_MOST_ALERT_SCENES, (const void *)&alert,
                      sizeof alerts / PG_COUNT(alerts), is_heavier);
    for (uint32_t at = 0; at < alert_count; at++)
        add_scene(scenes, &count, scene_of_alert(alerts[at], show_hosts), end);
    const uint32_t change_count = pg_changes_find(survey, changes);
    for (uint32_t at = 0, used = 0; at < change_count; at++)
        add_scene(scenes, &count, scene_of_change(&changes[at], view_of_change(&changes[at], &used)), end);
    return separate(scenes, count);
}
