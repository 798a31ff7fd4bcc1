#include "inquiry.h"

#include "portglow/base/format.h"
#include "portglow/counters/summary.h"
#include "ui.h"

#define FILM_REFRESH (500 * PG_MILLISECOND)
enum { SMALL_CAPTURE = 1000000 /* packets */ };

static bool is_film(const pg_ui *ui) {
    return ui->session->front_end == PG_FRONT_EXPORT;
}

static void put_away_if_left(pg_ui *ui) {
    pg_view *view = &ui->view;
    const pg_view_id opening = ui->script_runner.opening.id;
    if (!ui->inquiry.attended || ui->now - ui->touched_at < PG_INQUIRY_PATIENCE)
        return;
    ui->inquiry.attended = false;
    if (!view->inspection.open && (view->id != PG_VIEW_HOSTS || opening == PG_VIEW_HOSTS))
        return;
    view->inspection = (pg_inspection){0};
    view->id = view->id == PG_VIEW_HOSTS ? opening : view->id;
    pg_ui_notice(ui, "Closed, as nobody was looking");
}

static void note_question(pg_ui *ui, pg_finding *finding, const pg_selection *selection) {
    pg_inquiry *inquiry = &ui->inquiry;
    finding->outcome = selection ? PG_OUTCOME_PENDING : PG_OUTCOME_NONE;
    finding->selection = selection ? *selection : (pg_selection){0};
    inquiry->findings.saved[0] = '\0';
    inquiry->announced = false;
    ui->view.findings_made++;
}

/* An input that has ended is mostly shown by its totals, so a small one is inspected whole. */
static int64_t span_of(const pg_ui *ui) {
    pg_player *player = ui->session->player;
    const pg_player_status status = pg_player_describe(player);
    if (!status.ended || status.kind == PG_SOURCE_DEMO)
        return PG_INSPECT_SPAN;
    const uint64_t packets = pg_summary_of(pg_model_totals(pg_player_lock(player))).all.packets;
    pg_player_unlock(player);
    return packets <= SMALL_CAPTURE ? PG_MAX(status.time + 1, PG_INSPECT_SPAN) : PG_INSPECT_SPAN;
}

/* A film waits for each answer, and takes new ones by its own clock, so that its frames repeat. */
static void ask(pg_ui *ui, pg_inspector **inspector, pg_finding *finding, const pg_selection *selection,
                bool due) {
    const bool asked = finding->outcome != PG_OUTCOME_NONE;
    const int64_t span = selection ? span_of(ui) : 0;
    const bool changed =
        selection ? !asked || span != finding->span || !pg_selection_same(selection, &finding->selection)
                  : asked;
    if (changed) {
        const pg_packet_archive past = pg_session_archive(ui->session);
        *inspector = *inspector ? *inspector : pg_inspector_create(&past);
        pg_inspector_select(*inspector, selection, span);
        finding->span = span;
        note_question(ui, finding, selection);
    }
    if (!selection || !(changed || due))
        return;
    if (is_film(ui))
        pg_inspector_wait_idle(*inspector);
    const pg_outcome before = finding->outcome;
    const int64_t to = finding->answer.to;
    finding->outcome = pg_inspector_read(*inspector, &finding->answer, &finding->error);
    ui->view.findings_made += finding->outcome != before || finding->answer.to != to;
}

static void follow_questions(pg_ui *ui) {
    pg_inquiry *inquiry = &ui->inquiry;
    pg_findings *findings = &inquiry->findings;
    pg_inspection *inspection = &ui->view.inspection;
    const bool due = !is_film(ui) || ui->now - inquiry->settled_at >= FILM_REFRESH ||
                     pg_player_describe(ui->session->player).ended;
    inquiry->settled_at = due ? ui->now : inquiry->settled_at;
    if (!inquiry->showing)
        *inspection = (pg_inspection){0};
    pg_selection selection = {inspection->target, inspection->host, inspection->longest};
    ask(ui, &inquiry->all, &findings->all, inquiry->showing ? &selection : NULL, due);

    const pg_query_result *answer = &findings->all.answer;
    if (!inspection->open && !inspection->chosen.version && findings->all.outcome == PG_OUTCOME_DONE &&
        answer->talker_count[PG_SIDE_SRC]) {
        inspection->chosen = answer->talkers[PG_SIDE_SRC][0].host.address;
        inspection->chosen_side = PG_SIDE_SRC;
    }
    selection.host = inspection->chosen;
    ask(ui, &inquiry->chosen, &findings->chosen, inspection->chosen.version ? &selection : NULL, due);
}

/* The screen has the whole answer, so its summary goes to the window's title alone. */
static void announce(pg_ui *ui) {
    pg_inquiry *inquiry = &ui->inquiry;
    const pg_finding *focus = pg_findings_focus(&inquiry->findings);
    const pg_query_result *answer = &focus->answer;
    if (inquiry->announced || focus->outcome != PG_OUTCOME_DONE)
        return;
    inquiry->announced = true;
    char subject[128];
    pg_selection_describe(&focus->selection, subject, sizeof subject);
    const bool blames = answer->talker_count[PG_SIDE_SRC] && !focus->selection.host.version;
    snprintf(ui->last_notice, sizeof ui->last_notice, "%s: %.26s packet%s%s%.46s", subject,
             pg_text_count(answer->total.packets).text, answer->total.packets == 1 ? "" : "s",
             blames ? ", most from " : "",
             blames ? pg_address_text(&answer->talkers[PG_SIDE_SRC][0].host.address).text : "");
}

static void start_save(pg_ui *ui) {
    pg_inquiry *inquiry = &ui->inquiry;
    const pg_finding *focus = pg_findings_focus(&inquiry->findings);
    if (!inquiry->wants_save || focus->outcome == PG_OUTCOME_PENDING)
        return;
    inquiry->wants_save = false;
    if (focus->outcome != PG_OUTCOME_DONE || !focus->answer.total.packets) {
        pg_ui_notice(ui, "No packets to save");
        return;
    }
    if (!pg_inspector_save(focus == &inquiry->findings.all ? inquiry->all : inquiry->chosen,
                           pg_format_file_stem().text)) {
        pg_ui_notice(ui, "The last save is still under way");
        return;
    }
    pg_selection_filter(&focus->selection, focus->answer.tagged > 0, inquiry->saved_filter,
                        sizeof inquiry->saved_filter);
    pg_ui_notice(ui, "Saving");
}

static void finish_save(pg_ui *ui, pg_inspector *inspector) {
    pg_inquiry *inquiry = &ui->inquiry;
    pg_saved saved;
    pg_error error;
    const pg_outcome outcome = inspector ? pg_inspector_saved(inspector, &saved, &error) : PG_OUTCOME_NONE;
    if (outcome == PG_OUTCOME_FAILED)
        pg_ui_notice(ui, "Not saved: %s", error.text);
    if (outcome != PG_OUTCOME_DONE)
        return;
    const bool filtered = inquiry->showing && *inquiry->saved_filter;
    snprintf(inquiry->findings.saved, sizeof inquiry->findings.saved, "%.95s", saved.path);
    pg_ui_notice(ui, "Saved %s packet%s as %s%s%s", pg_text_count(saved.packets).text,
                 saved.packets == 1 ? "" : "s", saved.path, filtered ? "; tcpdump filter: " : "",
                 filtered ? inquiry->saved_filter : "");
}

static void follow_filter(pg_ui *ui) {
    pg_inquiry *inquiry = &ui->inquiry;
    pg_view *view = &ui->view;
    if (strcmp(view->filter, inquiry->sieved) != 0) {
        const pg_packet_archive past = pg_session_archive(ui->session);
        pg_error error;
        pg_display_filter_destroy(inquiry->display_filter);
        inquiry->display_filter =
            *view->filter ? pg_display_filter_create(&past, view->filter, &error) : NULL;
        if (*view->filter && !inquiry->display_filter) {
            view->filter[0] = '\0';
            pg_ui_notice(ui, "%s", error.text);
        }
        memcpy(inquiry->sieved, view->filter, sizeof inquiry->sieved);
    }
    if (!inquiry->display_filter)
        return;
    const int64_t time = pg_model_time(pg_player_lock(ui->session->player));
    pg_player_unlock(ui->session->player);
    if (is_film(ui))
        pg_display_filter_wait(inquiry->display_filter, time);
    const bool was_catching_up = inquiry->findings.display_filter.catching_up;
    pg_display_filter_lock(inquiry->display_filter, time, &inquiry->findings.display_filter);
    pg_display_filter_unlock(inquiry->display_filter);
    view->findings_made += was_catching_up || inquiry->findings.display_filter.catching_up;
}

void pg_inquiry_follow(pg_ui *ui) {
    pg_inquiry *inquiry = &ui->inquiry;
    inquiry->findings.forbidden = ui->options->is_private;
    inquiry->findings.names = ui->session->names;
    put_away_if_left(ui);
    const bool showing = pg_view_shows_hosts(&ui->view) && !inquiry->findings.forbidden;
    if (inquiry->showing && !showing) /* the title would keep an address */
        memcpy(ui->last_notice, ui->view.notice, sizeof ui->last_notice);
    inquiry->showing = showing;
    follow_questions(ui);
    announce(ui);
    start_save(ui);
    finish_save(ui, inquiry->all);
    finish_save(ui, inquiry->chosen);
    follow_filter(ui);
    if (showing && ui->script_runner.is_tour)
        ui->view.caption[0] = '\0';
}

void pg_inquiry_close(pg_inquiry *inquiry) {
    pg_inspector_destroy(inquiry->all);
    pg_inspector_destroy(inquiry->chosen);
    pg_display_filter_destroy(inquiry->display_filter);
}
