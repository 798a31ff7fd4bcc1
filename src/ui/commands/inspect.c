/* Commands that open the inspector, choose a host and save packets. */
#include <strings.h>

#include "portglow/ui/selection_parser.h"
#include "portglow/ui/ui.h"

typedef enum way { WAY_CURSOR, WAY_VIEWPORT, WAY_OFF, WAY_NAMED } way;

static bool read_subject(const char *text, way *how, pg_selection *selection) {
    *selection = (pg_selection){0};
    *how = *text == '\0'                    ? WAY_CURSOR
           : strcasecmp(text, "sight") == 0 ? WAY_VIEWPORT
           : strcasecmp(text, "off") == 0   ? WAY_OFF
                                            : WAY_NAMED;
    return *how != WAY_NAMED || pg_selection_parse(text, selection);
}

static bool check_subject(const char *text, pg_error *error) {
    way how;
    pg_selection selection;
    return read_subject(text, &how, &selection) ||
           pg_fail(error, "inspect takes " PG_SELECTION_WORDS ", all, sight or off, not \"%.40s\"", text);
}

bool pg_ui_may_show_hosts(pg_ui *ui) {
    if (ui->inputs.is_private)
        pg_ui_refuse(ui, "--private forbids showing or saving addresses");
    return !ui->inputs.is_private;
}

bool pg_ui_has_packets_of(pg_ui *ui, pg_selection subject) {
    pg_selection narrowed = ui->view.selection;
    pg_selection_add(&narrowed, &subject);
    const bool elsewhere = pg_probe_counts_have_all(ui->inputs.archive.probes, &narrowed);
    if (elsewhere)
        pg_ui_refuse(ui, "The packets are at the probes: inspect, search and save them there");
    return !elsewhere;
}

void pg_ui_inspect(pg_ui *ui, pg_selection subject) {
    if (!pg_ui_may_show_hosts(ui) || !pg_ui_has_packets_of(ui, subject))
        return;
    ui->view.inspection = (pg_inspection){.open = true, .subject = subject};
    ui->inspector.announced = false;
    ui->script_runner.user_has_view |= !ui->quiet;
    ui->notice_ends = 0;
}

static bool can_inspect(pg_pick target) {
    const pg_selection subject = pg_selection_of(target);
    return pg_selection_choices(&subject);
}

void pg_ui_inspect_hit(pg_ui *ui, pg_search_hit hit) {
    pg_ui_inspect(ui, (pg_selection){.target = {.kind = PG_PICK_PORTS,
                                                .first = hit.service,
                                                .last = hit.service,
                                                .sides = PG_SHOW_SERVICE,
                                                .transports = (pg_transports)(PG_SHOW_UDP + hit.transport)}});
    ui->view.inspection.pinned = ui->view.inspection.open;
    ui->view.inspection.pinned_time = hit.time;
}

/* In the hosts view. Nodes that share an address are one choice, so it goes on by `step` to the next. A row
 * above the first chooses none. */
static void choose_node(pg_ui *ui, pg_side side, int32_t row, int32_t step) {
    const pg_flow_diagram *diagram = &pg_collector_conversations(ui->collector, &ui->view)->diagram;
    const pg_flow_column column = pg_flow_column_of(side);
    const pg_flow_node *nodes = diagram->nodes[column];
    const int32_t count = (int32_t)diagram->count[column];
    while (step && row > 0 && row < count &&
           pg_flow_diagram_find(diagram, column, &nodes[row].machine.address) != row)
        row += step;
    if (row >= count)
        return;
    ui->view.inspection.chosen = row >= 0 ? nodes[row].machine.address : (pg_address){0};
    ui->view.inspection.chosen_side = side;
}

/* The busiest local machine, where none has been chosen. */
static pg_address chosen_machine(pg_ui *ui) {
    if (!ui->view.inspection.chosen.version)
        choose_node(ui, PG_SIDE_SRC, 0, 0);
    return ui->view.inspection.chosen;
}

static void open_on_local_host(pg_ui *ui) {
    const pg_address host = pg_collector_local_host(ui->collector, &ui->view);
    if (host.version)
        pg_ui_inspect(ui, (pg_selection){.host = host});
    else if (pg_ui_may_show_hosts(ui))
        pg_ui_refuse(ui, "Point at a local host to inspect it");
}

static void open_at_cursor(pg_ui *ui) {
    const pg_view *view = &ui->view;
    const pg_search_hit hit = pg_ui_chosen_hit(ui);
    const bool has_machine = pg_selection_choices(&view->selection) & PG_PERSONAL_CHOICES;
    if (view->id == PG_VIEW_HOSTS && has_machine && !view->inspection.chosen.version)
        pg_ui_inspect(ui, (pg_selection){0});
    else if (view->id == PG_VIEW_HOSTS)
        pg_ui_inspect(ui, (pg_selection){.host = chosen_machine(ui)});
    else if (view->cursor.kind == PG_PICK_LINK)
        pg_ui_inspect(ui, pg_ui_selection_at(ui, view->cursor));
    else if (view->id == PG_VIEW_ADDRESSES)
        open_on_local_host(ui);
    else if (can_inspect(view->cursor) && view->id != PG_VIEW_MATCHES)
        pg_ui_inspect(ui, pg_selection_of(view->cursor));
    else if (hit.time >= 0)
        pg_ui_inspect_hit(ui, hit);
    else
        pg_ui_inspect(ui, pg_selection_of(pg_collector_busiest_port(ui->collector, view)));
}

void pg_ui_close_inspector(pg_ui *ui) {
    pg_view *view = &ui->view;
    if (view->inspection.open)
        view->inspection = (pg_inspection){.chosen = view->inspection.subject.host};
    const pg_flow_diagram *diagram = &pg_collector_conversations(ui->collector, view)->diagram;
    if (pg_flow_diagram_find(diagram, PG_FLOW_LOCAL, &view->inspection.chosen) < 0)
        view->inspection.chosen_side = view->inspection.chosen.version ? PG_SIDE_DST : PG_SIDE_SRC;
    pg_ui_notice(ui, "Inspector closed");
}

static void run_inspect(pg_ui *ui, const pg_request *request) {
    way how;
    pg_selection selection;
    read_subject(request->text, &how, &selection);
    if (how == WAY_OFF || (how == WAY_CURSOR && ui->view.inspection.open))
        pg_ui_close_inspector(ui);
    else if (how == WAY_CURSOR)
        open_at_cursor(ui);
    else if (how == WAY_VIEWPORT)
        pg_ui_inspect(ui, pg_selection_of(pg_view_visible_range(&ui->view)));
    else
        pg_ui_inspect(ui, selection);
}

/* Over just the time that the picture has counted, as far as that is in this pass. */
static void open_on_selection(pg_ui *ui) {
    const pg_selected_status *counted = &ui->data->selection.status;
    const pg_player_status *status = &ui->data->status;
    pg_inspection *inspection = &ui->view.inspection;
    pg_selection_ui_update(ui); /* it may have changed since the last frame */
    pg_ui_inspect(ui, (pg_selection){0});
    inspection->pinned = !ui->view.selection.stretch.to;
    inspection->pinned_time = PG_MAX(
        (counted->stale ? pg_player_reset_time(ui->inputs.player) : counted->from) - status->pass_start, 0);
    inspection->pinned_span = PG_MAX(
        (counted->answered ? counted->to - status->pass_start : status->time) - inspection->pinned_time, 1);
}

static void run_save(pg_ui *ui, const pg_request *request) {
    (void)request;
    if (!pg_ui_may_show_hosts(ui) || !pg_ui_has_packets_of(ui, (pg_selection){0}))
        return;
    const pg_view *view = &ui->view;
    const bool has_own =
        view->inspection.open || view->inspection.chosen.version || pg_ui_chosen_hit(ui).time >= 0;
    if (!has_own && pg_selection_choices(&view->selection))
        open_on_selection(ui);
    else if (!view->inspection.open && (view->id != PG_VIEW_HOSTS || !chosen_machine(ui).version))
        open_at_cursor(ui);
    ui->inspector.wants_save = pg_view_shows_hosts(&ui->view);
}

static int32_t chosen_row(pg_ui *ui) {
    const pg_inspection *inspection = &ui->view.inspection;
    if (inspection->open)
        return pg_host_data_chosen_row(&ui->data->hosts, inspection);
    return pg_flow_diagram_find(&pg_collector_conversations(ui->collector, &ui->view)->diagram,
                                pg_flow_column_of(inspection->chosen_side), &inspection->chosen);
}

/* A row above the first chooses none, and the inspector then speaks of its whole selection again. */
static void choose(pg_ui *ui, pg_side side, int32_t row, int32_t step) {
    const pg_host_query *all = &ui->data->hosts.all;
    pg_inspection *inspection = &ui->view.inspection;
    if (!inspection->open) {
        choose_node(ui, side, row, step);
        return;
    }
    if (all->outcome != PG_OUTCOME_DONE || row >= (int32_t)all->result.talker_count[side])
        return;
    inspection->chosen = row >= 0 ? all->result.talkers[side][row].host.address : (pg_address){0};
    inspection->chosen_side = side;
}

void pg_host_list_click(pg_ui *ui, pg_pick target) {
    pg_inspection *inspection = &ui->view.inspection;
    if (!inspection->open)
        return;
    const pg_side side = target.sides == PG_SHOW_SRC ? PG_SIDE_SRC : PG_SIDE_DST;
    const bool again = side == inspection->chosen_side && chosen_row(ui) == (int32_t)target.first;
    if (target.kind == PG_PICK_HOST)
        choose(ui, side, again ? -1 : (int32_t)target.first, 0);
    else if (can_inspect(target))
        pg_ui_inspect(ui, pg_selection_of(target));
}

bool pg_host_list_takes(pg_ui *ui, const pg_request *request) {
    pg_inspection *inspection = &ui->view.inspection;
    if (!pg_view_shows_hosts(&ui->view))
        return false;
    if (pg_request_names(request, "row")) {
        const int32_t step = pg_request_down(request);
        choose(ui, inspection->chosen_side, chosen_row(ui) + step, step);
        return true;
    }
    if (pg_request_names(request, "side") && request->turn) {
        choose(ui, inspection->chosen_side == PG_SIDE_SRC ? PG_SIDE_DST : PG_SIDE_SRC, 0, 0);
        return true;
    }
    if (request->command->effect == PG_EFFECT_FOCUS && inspection->open)
        pg_ui_close_inspector(ui);
    return false;
}

const pg_command pg_inspect_commands[] = {
    {.name = "inspect",
     .run = run_inspect,
     .check_text = check_subject,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, inspection),
     .size = sizeof(pg_inspection)},
    {.name = "save", .run = run_save},
    {0},
};
