/* Commands that choose what is shown. */
#include <string.h>

#include "../control/control.h"
#include "portglow/services.h"

#define PAN_STEP 0.2f
#define ZOOM_STEP 2.0f

#define VIEW_WORD(id, name) {name, "View: " name},
static const pg_word views[] = {PG_VIEW_LIST(VIEW_WORD){0}};
#undef VIEW_WORD

/* clang-format off */
static const pg_word layouts[] = {
    {"well-known", "Layout: well-known ports enlarged"}, {"rows", "Layout: rows"},
    {"hilbert", "Layout: Hilbert curve"}, {0}};
static const pg_word sides[] = {
    {"dst", "Destination ports"}, {"src", "Source ports"}, {"both", "Source and destination ports"}, {0}};
static const pg_word transports[] = {
    {"all", "All transports"}, {"udp", "UDP only"}, {"tcp", "TCP only"}, {"sctp", "SCTP only"}, {0}};
static const pg_word units[] = {{"packets", "Packets"}, {"bits", "Bits"}, {0}};
static const pg_word measures[] = {{"rate", "Fading rate"}, {"total", "Total"}, {0}};
static const pg_word lengths[] = {{"frame", "Frame lengths"}, {"udp", "UDP lengths"}, {0}};
static const pg_word bins[] = {
    {"wireshark", "Bins: Wireshark's ranges"}, {"128", "Bins: 128 bytes"}, {"exact", "Bins: exact bytes"}, {0}};
static const pg_word scales[] = {{"log", "Log bars"}, {"linear", "Linear bars"}, {0}};
static const pg_word themes[] = {{"dark", "Dark theme"}, {"light", "Light theme"}, {0}};
static const pg_word timings[] = {{"off", "Timing off"}, {"on", "Timing on"}, {0}};
static const pg_word errors[] = {
    {"0", "Search: exact"}, {"1", "Search: up to 1 error"}, {"2", "Search: up to 2 errors"},
    {"3", "Search: up to 3 errors"}, {0}};
static const pg_word cases[] = {{"exact", "Search: case matters"}, {"any", "Search: any case"}, {0}};
static const pg_word zooms[] = {{"in", NULL}, {"out", NULL}, {"all", NULL}, {0}};
static const pg_word rows[] = {{"up", NULL}, {"down", NULL}, {0}};
static const pg_word directions[] = {{"left", NULL}, {"right", NULL}, {"up", NULL}, {"down", NULL}, {0}};
/* clang-format on */

const char *pg_control_view_name(const pg_control *control) {
    return views[control->view.id].word;
}

void pg_control_show(pg_control *control, pg_view_id id) {
    control->view.id = id;
    control->director.user_has_view = true;
    if (control->view.cursor.kind != PG_TARGET_PORTS)
        control->view.cursor = (pg_target){0};
}

/* A setting is a bool or an enum. */
static void run_setting(pg_control *control, const pg_request *request) {
    const pg_command *command = request->command;
    void *field = (char *)&control->view + command->field;
    const bool is_bool = command->size == sizeof(bool);
    int32_t value = request->word;
    if (request->turn) {
        int32_t count = 1;
        while (command->words[count].word)
            count++;
        value = ((is_bool ? *(bool *)field : *(int32_t *)field) + request->turn + count) % count;
    }
    if (is_bool)
        *(bool *)field = value;
    else
        *(int32_t *)field = value;
    pg_control_notice(control, "%s", command->words[value].notice);
}

void pg_control_name_zoom(pg_control *control) {
    pg_control_notice(control, "Zoom %.4gx", roundf(control->view.zoom[control->view.id].scale * 10) / 10);
}

static void run_zoom(pg_control *control, const pg_request *request) {
    pg_view *view = &control->view;
    pg_zoom *zoom = &view->zoom[view->id];
    if (pg_request_is(request, "all")) {
        *zoom = control->director.opening.zoom[view->id];
        view->cursor = (pg_target){0};
    } else if (request->word >= 0) {
        pg_view_zoom(view, pg_request_is(request, "in") ? ZOOM_STEP : 1 / ZOOM_STEP);
    } else {
        pg_view_zoom(view, (float)request->number / zoom->scale);
    }
    pg_control_name_zoom(control);
}

static int32_t across(const pg_request *request) {
    return pg_request_is(request, "right") - pg_request_is(request, "left");
}

static void run_pan(pg_control *control, const pg_request *request) {
    pg_view *view = &control->view;
    pg_view_pan(view, (float)across(request) * PAN_STEP, (float)pg_request_down(request) * PAN_STEP);
    if (view->zoom[view->id].scale > 1)
        pg_control_notice(control, "Pan %s", directions[request->word].word);
    else
        pg_control_notice(control, "All is in sight: z zooms in");
}

static void name_cursor(pg_control *control) {
    const pg_target *cursor = &control->view.cursor;
    const bool ports = cursor->kind == PG_TARGET_PORTS;
    const bool length = cursor->kind == PG_TARGET_FRAME_LENGTHS || cursor->kind == PG_TARGET_UDP_LENGTHS;
    const char *service = ports ? pg_service_name(PG_TRANSPORT_NONE, cursor->first) : NULL;
    if ((ports || length) && cursor->first != cursor->last)
        pg_control_notice(control, "%s %u to %u", ports ? "Ports" : "Lengths", cursor->first, cursor->last);
    else if (ports || length)
        pg_control_notice(control, "%s %u%s%s", ports ? "Port" : "Length", cursor->first, service ? " " : "",
                          service ? service : "");
}

static void run_cursor(pg_control *control, const pg_request *request) {
    pg_view_move_cursor(&control->view, across(request), pg_request_down(request));
    name_cursor(control);
}

static void run_row(pg_control *control, const pg_request *request) {
    pg_render_step_cursor(control->renderer, &control->view, pg_request_down(request));
    name_cursor(control);
}

static void run_port(pg_control *control, const pg_request *request) {
    pg_view *view = &control->view;
    if (view->id != PG_VIEW_OVERVIEW && view->id != PG_VIEW_WATERFALL && view->id != PG_VIEW_UNUSUAL)
        view->id = PG_VIEW_PORTS;
    pg_view_go_to_port(view, (uint32_t)request->number);
    name_cursor(control);
}

static bool submit_port(pg_control *control, const char *text, pg_error *error) {
    char command[sizeof control->view.typed + sizeof "port "];
    snprintf(command, sizeof command, "port %s", text);
    return *text == '\0' || pg_control_command(control, command, error);
}

static void run_ask_port(pg_control *control, const pg_request *request) {
    (void)request;
    pg_prompt_open(control, "Go to port", "", submit_port);
}

#define SETTING(word, member, values)                                                   \
    {                                                                                   \
        .name = word, .run = run_setting, .words = values, .effect = PG_EFFECT_SETTING, \
        .field = offsetof(pg_view, member), .size = sizeof(((pg_view *)NULL)->member)   \
    }

const pg_command pg_view_commands[] = {
    SETTING("view", id, views),
    SETTING("layout", layout, layouts),
    SETTING("side", sides, sides),
    SETTING("transport", transports, transports),
    SETTING("unit", unit, units),
    SETTING("measure", measure, measures),
    SETTING("lengths", udp_lengths, lengths),
    SETTING("bins", bins, bins),
    SETTING("scale", linear, scales),
    SETTING("theme", theme, themes),
    SETTING("timing", timing, timings),
    SETTING("errors", question.errors, errors),
    SETTING("case", question.ignore_case, cases),
    {.name = "zoom",
     .run = run_zoom,
     .words = zooms,
     .number = PG_NUMBER_FACTOR,
     .least = 1,
     .most = 65536,
     .effect = PG_EFFECT_FOCUS},
    {.name = "pan", .run = run_pan, .words = directions, .effect = PG_EFFECT_FOCUS},
    {.name = "cursor", .run = run_cursor, .words = directions, .effect = PG_EFFECT_FOCUS},
    {.name = "port", .run = run_port, .number = PG_NUMBER_PORT, .most = 65535, .effect = PG_EFFECT_FOCUS},
    {.name = "row", .run = run_row, .words = rows},
    {.name = "ask-port", .run = run_ask_port},
    {0},
};
