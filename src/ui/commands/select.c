/* Commands that add to the selection, and take from it. */
#include <strings.h>

#include "portglow/ui/selection_parser.h"
#include "portglow/ui/ui.h"

#define CHOICE_WORD(id, name) {name, NULL},
static const pg_word kinds[] = {PG_CHOICE_LIST(CHOICE_WORD){"all", NULL}, {0}};
#undef CHOICE_WORD

static bool check_subject(const char *text, pg_error *error) {
    pg_selection selection;
    return *text == '\0' || strcasecmp(text, "sight") == 0 ||
           (pg_selection_parse(text, &selection) && pg_selection_choices(&selection)) ||
           pg_fail(error,
                   "select takes " PG_SELECTION_WORDS
                   " or sight, not \"%.40s\"; unselect takes a choice back",
                   text);
}

/* What Enter would inspect, or is inspecting. */
static pg_selection selection_at_cursor(pg_ui *ui) {
    const pg_view *view = &ui->view;
    pg_selection selection = view->inspection.subject;
    if (view->inspection.open) {
        pg_selection_add(&selection, &(pg_selection){.host = view->inspection.chosen});
        return selection;
    }
    if (view->inspection.chosen.version && view->id == PG_VIEW_HOSTS) {
        const pg_side side = view->inspection.chosen_side;
        const int32_t node = pg_flow_diagram_find(&ui->data->conversations.diagram, pg_flow_column_of(side),
                                                  &view->inspection.chosen);
        return node < 0 ? (pg_selection){.host = view->inspection.chosen}
                        : pg_ui_selection_at(ui, (pg_pick){.kind = PG_PICK_HOST,
                                                           .first = (uint32_t)node,
                                                           .sides = pg_sides_of(side)});
    }
    selection = pg_ui_selection_at(ui, view->id == PG_VIEW_ADDRESSES ? (pg_pick){.kind = PG_PICK_ADDRESSES}
                                                                     : view->cursor);
    return pg_selection_choices(&selection) || view->id == PG_VIEW_ADDRESSES
               ? selection
               : pg_selection_of(pg_collector_busiest_port(ui->collector, view));
}

static void run_select(pg_ui *ui, const pg_request *request) {
    pg_selection more;
    if (*request->text == '\0')
        more = selection_at_cursor(ui);
    else if (!pg_selection_parse(request->text, &more))
        more = pg_selection_of(pg_view_visible_range(&ui->view));
    if (!ui->view.inspection.open) /* or `w` would save that host, and not the selection */
        ui->view.inspection.chosen = (pg_address){0};
    if (pg_selection_choices(&more))
        pg_ui_select(ui, &more);
    else
        pg_ui_refuse(ui, "Point at something to select it");
}

static bool check_kind(const char *text, pg_error *error) {
    for (const pg_word *kind = kinds; kind->word; kind++)
        if (*text == '\0' || strcasecmp(text, kind->word) == 0)
            return true;
    return pg_fail(error,
                   "unselect takes stretch, filter, link, service, length, host, name or all, not \"%.40s\"",
                   text);
}

static void run_unselect(pg_ui *ui, const pg_request *request) {
    const uint32_t chosen = pg_selection_choices(&ui->view.selection);
    uint32_t choices = *request->text || !chosen ? PG_ALL_CHOICES : 1u << (31 - __builtin_clz(chosen));
    for (pg_choice choice = 0; choice < PG_CHOICES; choice++)
        if (strcasecmp(request->text, kinds[choice].word) == 0)
            choices = 1u << choice;
    if (chosen)
        pg_ui_unselect(ui, choices);
    else if (strcasecmp(request->text, "all") == 0) /* which is what was asked for */
        pg_ui_notice(ui, "Nothing is selected");
    else
        pg_ui_refuse(ui, "Nothing is selected");
}

static bool check_stretch(const char *text, pg_error *error) {
    return strcasecmp(text, "off") == 0 || pg_stretch_parse(text, &(pg_stretch){0}) ||
           pg_fail(error,
                   "stretch takes a start and a later end, such as 90 2:00, or a start alone, or off, not "
                   "\"%.40s\"",
                   text);
}

static void run_stretch(pg_ui *ui, const pg_request *request) {
    pg_selection more = {0};
    if (!pg_stretch_parse(request->text, &more.stretch)) {
        pg_ui_unselect(ui, 1u << PG_CHOICE_STRETCH);
        return;
    }
    const int64_t zero = pg_player_describe(ui->inputs.player).zero;
    more.stretch =
        (pg_stretch){.from = pg_time_sum(zero, more.stretch.from), .to = pg_time_sum(zero, more.stretch.to)};
    pg_ui_select(ui, &more);
}

/* The other end stays where it is on the right side of this one, and is otherwise the input's. */
static void run_mark(pg_ui *ui, const pg_request *request) {
    const pg_stretch old = ui->view.selection.stretch;
    const int64_t time = pg_player_describe(ui->inputs.player).time;
    const pg_stretch stretch = pg_request_names(request, "mark-start")
                                   ? (pg_stretch){.from = time, .to = old.to > time ? old.to : PG_LATEST_TIME}
                                   : (pg_stretch){.from = old.from < time ? old.from : 0, .to = time};
    if (stretch.from < stretch.to)
        pg_ui_select(ui, &(pg_selection){.stretch = stretch});
    else
        pg_ui_refuse(ui, "A stretch cannot end at the start");
}

#define CHANGES(member) \
    .effect = PG_EFFECT_SETTING, .field = offsetof(pg_view, member), .size = sizeof(((pg_view *)NULL)->member)

const pg_command pg_select_commands[] = {
    {.name = "select", .run = run_select, .check_text = check_subject, CHANGES(selection)},
    {.name = "unselect", .run = run_unselect, .check_text = check_kind, CHANGES(selection)},
    {.name = "stretch", .run = run_stretch, .check_text = check_stretch, CHANGES(selection.stretch)},
    {.name = "mark-start", .run = run_mark},
    {.name = "mark-end", .run = run_mark},
    {0},
};
