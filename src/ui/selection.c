/* The user's side of the selection: adding and removing choices, and its count in the window's title. */
#include <string.h>

#include "portglow/ui/ui.h"

typedef struct words {
    char text[sizeof(((pg_view *)NULL)->notice) - 64];
} words;

static words words_for(const pg_selection *selection) {
    words made = {""}, rest;
    const uint32_t choices = pg_selection_choices(selection);
    if (selection->stretch.to)
        pg_selection_describe_choice(selection, PG_CHOICE_STRETCH, made.text, sizeof made.text);
    pg_selection_describe(selection, rest.text, sizeof rest.text);
    const size_t used = strlen(made.text);
    if (choices != 1u << PG_CHOICE_STRETCH)
        snprintf(made.text + used, sizeof made.text - used, "%s%.127s", used ? ", " : "", rest.text);
    return made;
}

/* Not during a seek, or while the file is still being read towards the stretch's end. */
static bool has_settled_span(pg_ui *ui) {
    const pg_player_status status = pg_player_describe(ui->inputs.player);
    return !status.seeking && (status.indexed >= 1 || !pg_source_can_read_again(status.kind) ||
                               ui->view.selection.stretch.to <= status.length);
}

void pg_selection_ui_update(pg_ui *ui) {
    const pg_selection_data *data = &ui->data->selection;
    pg_selection shown = ui->view.selection;
    snprintf(shown.filter, sizeof shown.filter, "%s", pg_ui_filter_shown(ui));
    /* Asked first, so that the question has heard of whatever it says. */
    const bool is_due = ui->count_due && has_settled_span(ui);
    pg_collector_select(ui->collector, &shown, &ui->view);
    if (!is_due || !data->choices || !data->status.answered)
        return;
    ui->count_due = false;
    if (data->probes == PG_SHARE_ALL_MISSING)
        pg_ui_has_packets_of(ui, (pg_selection){0});
    else if (!ui->view.inspection.open)
        snprintf(ui->last_notice, sizeof ui->last_notice, "%s: %.26s packet%s", words_for(&shown).text,
                 pg_text_count(data->status.packets).text, data->status.packets == 1 ? "" : "s");
}

void pg_ui_select(pg_ui *ui, const pg_selection *more) {
    if (pg_selection_choices(more) & PG_PERSONAL_CHOICES && !pg_ui_may_show_hosts(ui))
        return;
    const pg_player_status status = pg_player_describe(ui->inputs.player);
    pg_selection worded = *more;
    worded.stretch.origin = status.zero && more->stretch.to ? status.stamp - status.time : 0;
    pg_selection_add(&ui->view.selection, &worded);
    ui->view.inspection.pinned &= !more->stretch.to;
    ui->inspector.announced = false;
    pg_ui_notice(ui, "Selected %s", words_for(&worded).text);
    ui->count_due = true;
}

void pg_ui_unselect(pg_ui *ui, uint32_t choices) {
    pg_selection *selection = &ui->view.selection;
    const uint32_t before = pg_selection_choices(selection);
    pg_selection_remove(selection, choices);
    const bool any_left = before & ~choices;
    if (before & choices)
        pg_ui_notice(ui, "%s", any_left ? "Chip removed" : "Selection cleared");
    else
        pg_ui_refuse(ui, "No such chip");
    ui->count_due = any_left && before & choices;
}

static pg_selection machine_of(const pg_flow_node *node, pg_flow_column column) {
    pg_selection selection = {0};
    if (column == PG_FLOW_LOCAL || !*node->machine.name) {
        selection.host = node->machine.address;
    } else {
        memcpy(selection.name, node->machine.name, sizeof selection.name);
        selection.named = node->machine.address;
    }
    return selection;
}

static pg_selection service_of(pg_service service) {
    if (service.transport == PG_TRANSPORT_NONE)
        return (pg_selection){.headers.ip_protocol = service.number};
    return pg_selection_of((pg_pick){.kind = PG_PICK_PORTS,
                                     .first = service.number,
                                     .last = service.number,
                                     .sides = PG_SHOW_SERVICE,
                                     .transports = (pg_transports)(PG_SHOW_UDP + service.transport)});
}

pg_selection pg_ui_selection_at(pg_ui *ui, pg_pick target) {
    const pg_flow_diagram *diagram = &ui->data->conversations.diagram;
    const pg_flow_column column = target.kind == PG_PICK_SERVICE ? PG_FLOW_SERVICE
                                  : target.sides == PG_SHOW_SRC  ? PG_FLOW_LOCAL
                                                                 : PG_FLOW_REMOTE;
    pg_selection selection = pg_selection_of(target);
    if (target.kind == PG_PICK_ADDRESSES)
        selection.host = pg_collector_local_host(ui->collector, &ui->view);
    else if (target.kind == PG_PICK_LINK && target.first < ui->data->links.count)
        memcpy(selection.link, ui->data->links.links[target.first].name, sizeof selection.link);
    else if (target.kind == PG_PICK_SERVICE && target.first < diagram->count[column])
        selection = service_of(diagram->nodes[column][target.first].service);
    else if (target.kind == PG_PICK_HOST && target.first < diagram->count[column])
        selection = machine_of(&diagram->nodes[column][target.first], column);
    return selection;
}

/* A second click takes a choice back. */
void pg_selection_click(pg_ui *ui, pg_pick target) {
    if (target.kind == PG_PICK_CHIP) {
        pg_ui_unselect(ui, 1u << target.first);
        return;
    }
    if (ui->view.inspection.open)
        return;
    const pg_selection more = pg_ui_selection_at(ui, target);
    const uint32_t choices = pg_selection_choices(&more);
    if (choices && pg_selection_same(&more, &ui->view.selection, choices))
        pg_ui_unselect(ui, choices);
    else if (choices)
        pg_ui_select(ui, &more);
    else if (target.kind == PG_PICK_ADDRESSES && pg_ui_may_show_hosts(ui))
        pg_ui_refuse(ui, "Point at a local host to select it");
}
