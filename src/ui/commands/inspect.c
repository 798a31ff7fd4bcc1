/* Commands that open the inspector, choose a host and save packets. */
#include <strings.h>

#include "portglow/base/lexer.h"
#include "portglow/ui/ui.h"

#define SUBJECTS                                                                                           \
    "a port or range (53, udp 1000-2000), length 64-127, a protocol, broadcast, multicast, host ADDRESS, " \
    "all, sight or off"

typedef enum way { WAY_CURSOR, WAY_VIEWPORT, WAY_OFF, WAY_NAMED } way;

/* `*rest` moves past the word where it is the next. */
static bool take_word(char **rest, const char *word) {
    const size_t length = strcspn(*rest, " ");
    if (length != strlen(word) || strncasecmp(*rest, word, length) != 0)
        return false;
    pg_lexer_word(rest);
    return true;
}

static bool read_bound(const char **text, uint32_t most, uint32_t *value) {
    const char *start = *text;
    for (*value = 0; **text >= '0' && **text <= '9' && *value <= most; ++*text)
        *value = *value * 10 + (uint32_t)(**text - '0');
    return *text > start && *value <= most;
}

static bool read_range(const char *text, uint32_t most, pg_pick *target) {
    if (!read_bound(&text, most, &target->first))
        return false;
    target->last = target->first;
    if (*text == '-' && (text++, !read_bound(&text, most, &target->last)))
        return false;
    return *text == '\0' && target->first <= target->last;
}

static bool read_selection(char *text, pg_selection *selection) {
    pg_pick *target = &selection->target;
    if (take_word(&text, "all"))
        return *text == '\0';
    if (take_word(&text, "host"))
        return pg_host_parse(text, &selection->host);
    if (take_word(&text, "arp"))
        selection->headers.network = PG_NETWORK_ARP;
    selection->headers.dst_type = take_word(&text, "broadcast")   ? PG_DST_TYPE_BROADCAST
                                  : take_word(&text, "multicast") ? PG_DST_TYPE_MULTICAST
                                                                  : PG_DST_TYPE_UNKNOWN;
    if (selection->headers.network || selection->headers.dst_type)
        return *text == '\0';
    if (take_word(&text, "length")) {
        target->kind = PG_PICK_FRAME_LENGTHS;
        return read_range(text, PG_LONGEST_FRAME, target);
    }
    uint32_t transport = 0;
    while (transport < PG_TRANSPORTS && !take_word(&text, pg_transport_name(transport)))
        transport++;
    if (transport < PG_TRANSPORTS && *text == '\0') {
        *target = (pg_pick){.kind = PG_PICK_TRANSPORT, .first = transport, .last = transport};
        return true;
    }
    if (transport >= PG_PORT_TRANSPORTS && transport < PG_TRANSPORTS)
        return false;
    target->kind = PG_PICK_PORTS;
    target->transports = transport < PG_TRANSPORTS ? PG_SHOW_UDP + transport : PG_SHOW_ALL;
    target->sides = take_word(&text, "src")       ? PG_SHOW_SRC
                    : take_word(&text, "dst")     ? PG_SHOW_DST
                    : take_word(&text, "service") ? PG_SHOW_SERVICE
                                                  : PG_SHOW_BOTH;
    take_word(&text, "port");
    return read_range(text, PG_PORTS - 1, target);
}

static bool read_subject(const char *text, way *how, pg_selection *selection) {
    char words[PG_LONGEST_ARGUMENT];
    snprintf(words, sizeof words, "%s", text);
    *selection = (pg_selection){0};
    *how = *text == '\0'                    ? WAY_CURSOR
           : strcasecmp(text, "sight") == 0 ? WAY_VIEWPORT
           : strcasecmp(text, "off") == 0   ? WAY_OFF
                                            : WAY_NAMED;
    return *how != WAY_NAMED || read_selection(words, selection);
}

static bool check_subject(const char *text, pg_error *error) {
    way how;
    pg_selection selection;
    return read_subject(text, &how, &selection) ||
           pg_fail(error, "inspect takes " SUBJECTS ", not \"%.40s\"", text);
}

bool pg_ui_may_show_hosts(pg_ui *ui) {
    if (ui->inputs.is_private)
        pg_ui_notice(ui, "--private forbids showing or saving addresses");
    return !ui->inputs.is_private;
}

void pg_ui_inspect(pg_ui *ui, pg_selection selection) {
    if (!pg_ui_may_show_hosts(ui))
        return;
    selection.target.listed = false;
    ui->view.inspection = (pg_inspection){
        .open = true, .target = selection.target, .host = selection.host, .longest = selection.longest};
    ui->inspector.details =
        (pg_inspection_details){.headers = selection.headers, .fragments = selection.fragments};
    ui->inspector.announced = false;
    ui->script_runner.user_has_view |= !ui->quiet;
    ui->notice_ends = 0;
}

static bool can_inspect(pg_pick target) {
    return target.kind == PG_PICK_PORTS || target.kind == PG_PICK_FRAME_LENGTHS ||
           target.kind == PG_PICK_UDP_LENGTHS || target.kind == PG_PICK_TRANSPORT;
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
        pg_ui_notice(ui, "Point at a local host to inspect it");
}

static void open_at_cursor(pg_ui *ui) {
    const pg_view *view = &ui->view;
    const pg_search_hit hit = pg_ui_chosen_hit(ui);
    if (view->id == PG_VIEW_HOSTS)
        pg_ui_inspect(ui, (pg_selection){.host = chosen_machine(ui)});
    else if (view->id == PG_VIEW_ADDRESSES)
        open_on_local_host(ui);
    else if (can_inspect(view->cursor) && view->id != PG_VIEW_MATCHES)
        pg_ui_inspect(ui, (pg_selection){.target = view->cursor});
    else if (hit.time >= 0)
        pg_ui_inspect_hit(ui, hit);
    else
        pg_ui_inspect(ui, (pg_selection){.target = pg_collector_busiest_port(ui->collector, view)});
}

static void close_inspector(pg_ui *ui) {
    pg_view *view = &ui->view;
    if (view->inspection.open)
        view->inspection = (pg_inspection){.chosen = view->inspection.host};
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
        close_inspector(ui);
    else if (how == WAY_CURSOR)
        open_at_cursor(ui);
    else if (how == WAY_VIEWPORT)
        pg_ui_inspect(ui, (pg_selection){.target = pg_view_visible_range(&ui->view)});
    else
        pg_ui_inspect(ui, selection);
}

static void run_save(pg_ui *ui, const pg_request *request) {
    (void)request;
    if (!pg_ui_may_show_hosts(ui))
        return;
    if (!ui->view.inspection.open && (ui->view.id != PG_VIEW_HOSTS || !chosen_machine(ui).version))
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
    const pg_side side = target.sides == PG_SHOW_SRC ? PG_SIDE_SRC : PG_SIDE_DST;
    const bool again = side == inspection->chosen_side && chosen_row(ui) == (int32_t)target.first;
    if (target.kind == PG_PICK_HOST)
        choose(ui, side, again ? -1 : (int32_t)target.first, 0);
    else if (target.kind == PG_PICK_ADDRESSES)
        open_on_local_host(ui);
    else if (can_inspect(target))
        pg_ui_inspect(ui, (pg_selection){.target = target});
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
        close_inspector(ui);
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
