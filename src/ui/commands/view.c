/* Commands that choose what is shown. */
#include <string.h>

#include "portglow/packet/services.h"
#include "portglow/ui/ui.h"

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
    {"service", "Services"}, {"dst", "Destination ports"}, {"src", "Source ports"},
    {"both", "Source and destination ports"}, {0}};
static const pg_word transports[] = {
    {"all", "All transports"}, {"udp", "UDP only"}, {"tcp", "TCP only"}, {"sctp", "SCTP only"}, {0}};
static const pg_word units[] = {{"packets", "Packets"}, {"bits", "Bits"}, {0}};
static const pg_word measures[] = {{"rate", "Fading rate"}, {"total", "Total"}, {0}};
static const pg_word lengths[] = {{"frame", "Frame lengths"}, {"udp", "UDP lengths"}, {0}};
static const pg_word bins[] = {
    {"wireshark", "Bins: Wireshark's ranges"}, {"128", "Bins: 128 bytes"}, {"exact", "Bins: exact bytes"}, {0}};
static const pg_word scales[] = {{"log", "Log bars"}, {"linear", "Linear bars"}, {0}};
static const pg_word periods[] = {
    {"hour", "Links: the last hour"}, {"day", "Links: the last day"}, {"month", "Links: the last month"}, {0}};
static const pg_word themes[] = {{"dark", "Dark theme"}, {"light", "Light theme"}, {0}};
static const pg_word timings[] = {{"off", "Timing off"}, {"on", "Timing on"}, {0}};
static const pg_word hosts[] = {{"off", "Addresses and names hidden"}, {"on", "Addresses and names shown"}, {0}};
static const pg_word reveals[] = {{"off", "Hits: hosts and bytes hidden"}, {"on", "Hits: hosts and bytes shown"}, {0}};
static const pg_word errors[] = {
    {"0", "Search: exact"}, {"1", "Search: up to 1 error"}, {"2", "Search: up to 2 errors"},
    {"3", "Search: up to 3 errors"}, {0}};
static const pg_word cases[] = {{"exact", "Search: case matters"}, {"any", "Search: any case"}, {0}};
static const pg_word zooms[] = {{"in", NULL}, {"out", NULL}, {"all", NULL}, {0}};
static const pg_word rows[] = {{"up", NULL}, {"down", NULL}, {0}};
static const pg_word directions[] = {{"left", NULL}, {"right", NULL}, {"up", NULL}, {"down", NULL}, {0}};
/* clang-format on */

const char *pg_ui_view_name(const pg_ui *ui) {
    return views[ui->view.id].word;
}

void pg_ui_show(pg_ui *ui, pg_view_id id) {
    ui->view.id = id;
    ui->script_runner.user_has_view = true;
    if (ui->view.cursor.kind != PG_PICK_PORTS)
        ui->view.cursor = (pg_pick){0};
}

/* A setting is a bool or an enum. */
static void run_setting(pg_ui *ui, const pg_request *request) {
    const pg_command *command = request->command;
    void *field = (char *)&ui->view + command->field;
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
    pg_ui_notice(ui, "%s", command->words[value].notice);
}

static void run_show_hosts(pg_ui *ui, const pg_request *request) {
    if (pg_ui_may_show_hosts(ui))
        run_setting(ui, request);
}

/* Only the matches view has anything to reveal. */
static void run_reveal(pg_ui *ui, const pg_request *request) {
    run_show_hosts(ui, request);
    if (ui->view.reveals_hits && !ui->quiet)
        ui->view.id = PG_VIEW_MATCHES;
}

void pg_ui_name_zoom(pg_ui *ui) {
    pg_ui_notice(ui, "Zoom %.4gx", roundf(ui->view.zoom[ui->view.id].scale * 10) / 10);
}

static void run_zoom(pg_ui *ui, const pg_request *request) {
    pg_view *view = &ui->view;
    pg_zoom *zoom = &view->zoom[view->id];
    if (pg_request_is(request, "all")) {
        *zoom = ui->script_runner.opening.zoom[view->id];
        view->cursor = (pg_pick){0};
    } else if (request->word >= 0) {
        pg_view_zoom(view, pg_request_is(request, "in") ? ZOOM_STEP : 1 / ZOOM_STEP);
    } else {
        pg_view_zoom(view, (float)request->number / zoom->scale);
    }
    pg_ui_name_zoom(ui);
}

static int32_t across(const pg_request *request) {
    return pg_request_is(request, "right") - pg_request_is(request, "left");
}

static void run_pan(pg_ui *ui, const pg_request *request) {
    pg_view *view = &ui->view;
    pg_view_pan(view, (float)across(request) * PAN_STEP, (float)pg_request_down(request) * PAN_STEP);
    if (view->zoom[view->id].scale > 1)
        pg_ui_notice(ui, "Pan %s", directions[request->word].word);
    else
        pg_ui_refuse(ui, "All is in sight: z zooms in");
}

static void name_cursor(pg_ui *ui) {
    const pg_pick *cursor = &ui->view.cursor;
    const bool ports = cursor->kind == PG_PICK_PORTS;
    const bool length = cursor->kind == PG_PICK_FRAME_LENGTHS || cursor->kind == PG_PICK_UDP_LENGTHS;
    const char *service = ports ? pg_service_name(PG_TRANSPORT_NONE, cursor->first) : NULL;
    if ((ports || length) && cursor->first != cursor->last)
        pg_ui_notice(ui, "%s %u to %u", ports ? "Ports" : "Lengths", cursor->first, cursor->last);
    else if (ports || length)
        pg_ui_notice(ui, "%s %u%s%s", ports ? "Port" : "Length", cursor->first, service ? " " : "",
                     service ? service : "");
}

static void run_cursor(pg_ui *ui, const pg_request *request) {
    pg_view_move_cursor(&ui->view, across(request), pg_request_down(request));
    name_cursor(ui);
}

static void run_row(pg_ui *ui, const pg_request *request) {
    pg_render_step_cursor(ui->renderer, &ui->view, pg_request_down(request));
    name_cursor(ui);
}

static void run_port(pg_ui *ui, const pg_request *request) {
    pg_view *view = &ui->view;
    if (view->id != PG_VIEW_OVERVIEW && view->id != PG_VIEW_WATERFALL && view->id != PG_VIEW_UNUSUAL)
        view->id = PG_VIEW_PORTS;
    pg_view_go_to_port(view, (uint32_t)request->number);
    name_cursor(ui);
}

static bool submit_port(pg_ui *ui, const char *text, pg_error *error) {
    char command[sizeof ui->view.typed + sizeof "port "];
    snprintf(command, sizeof command, "port %s", text);
    return *text == '\0' || pg_ui_command(ui, command, error);
}

static void run_ask_port(pg_ui *ui, const pg_request *request) {
    (void)request;
    pg_prompt_open(ui, "Go to port", "", submit_port);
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
    SETTING("period", period, periods),
    SETTING("theme", theme, themes),
    SETTING("timing", timing, timings),
    SETTING("errors", search.errors, errors),
    SETTING("case", search.ignore_case, cases),
    {.name = "show-hosts",
     .run = run_show_hosts,
     .words = hosts,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, show_hosts),
     .size = sizeof(bool)},
    {.name = "reveal",
     .run = run_reveal,
     .words = reveals,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, reveals_hits),
     .size = sizeof(bool)},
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
