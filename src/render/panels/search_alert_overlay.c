/* What search and alerts add to every view: marks on the map, a banner and a strip. */
#include "../search_alert_panels.h"

enum { MOST_NAMED = 8 };

void pg_draw_marked_ports(pg_frame *frame, pg_rect rect) {
    const pg_search_data *matches = &frame->data->search;
    const uint32_t transports = pg_transport_bits(frame->view->transports),
                   sides = pg_side_bits(frame->view->sides);
    const bool services = frame->view->sides == PG_SHOW_SERVICE;
    pg_spot spots[PG_MOST_MARKS];
    uint64_t packets[PG_MOST_MARKS] = {0};
    uint32_t count = 0;
    for (const pg_match_port *hit = matches->ports; hit < matches->ports + matches->port_count; hit++) {
        const uint32_t port = pg_key_port_number(hit->key),
                       side = services ? sides : 1u << pg_key_side(hit->key);
        const uint64_t hits = services ? hit->as_service : hit->packets;
        if (!(transports >> pg_key_transport(hit->key) & 1) || !(sides & side) || !hits)
            continue;
        uint32_t at = 0;
        while (at < count && (spots[at].port != port || spots[at].sides != side))
            at++;
        if (at == PG_MOST_MARKS)
            continue;
        if (at == count)
            spots[count++] = (pg_spot){.port = port, .sides = side, .color = frame->palette->good};
        packets[at] += hits;
    }
    for (uint32_t at = 0; at < count; at++) {
        spots[at].strength = 0.2f + 0.5f * fminf((float)packets[at] / (float)packets[0], 1);
        /* Of many ports, those with a stray hit are the clients, whose labels would crowd out the rest. */
        spots[at].nameless = count > MOST_NAMED && (at >= MOST_NAMED || packets[at] == 1);
        spots[at].name = pg_format("· %s", pg_plural(packets[at], "hit").text);
    }
    pg_draw_ports(frame, rect, spots, count);
}

/* An open alert waits for calm before it ends. The banner dims meanwhile. */
static bool is_calm(const pg_frame *frame, const pg_alert *alert) {
    return frame->time - alert->end > PG_ALERT_CALM;
}

static bool is_more_severe(const pg_frame *frame, const pg_alert *alert, const pg_alert *other) {
    return is_calm(frame, alert) != is_calm(frame, other)
               ? is_calm(frame, other)
               : pg_alert_severity(alert->kind) > pg_alert_severity(other->kind);
}

pg_parties_text pg_parties_shown(const pg_frame *frame, const pg_alert *alert) {
    const pg_alert_labels labels = pg_alert_labels_of(alert);
    const char *culprit = labels.culprit.text, *victim = labels.victim.text;
    pg_parties_text parties = {""};
    if (frame->view->show_hosts)
        snprintf(parties.text, sizeof parties.text, "%s%s%s%s%s", *culprit ? "culprit " : "", culprit,
                 *culprit && *victim ? ", " : "", *victim ? "victim " : "", victim);
    return parties;
}

bool pg_has_alert_banner(const pg_frame *frame) {
    const pg_alert_data *alerts = &frame->data->alerts;
    for (const pg_alert *alert = alerts->list; alert < alerts->list + alerts->count; alert++)
        if (alert->open && !alert->muted)
            return true;
    return false;
}

void pg_draw_alert_banner(pg_frame *frame, pg_rect line) {
    const pg_alert_data *alerts = &frame->data->alerts;
    const pg_alert *lead = NULL;
    uint32_t open = 0;
    for (const pg_alert *alert = alerts->list; alert < alerts->list + alerts->count; alert++) {
        if (!alert->open || alert->muted)
            continue;
        open++;
        if (!lead || is_more_severe(frame, alert, lead))
            lead = alert;
    }
    if (!lead)
        return;
    const float u = frame->u;
    const bool calm = is_calm(frame, lead);
    const pg_color color = calm ? frame->palette->faint : pg_alert_color(frame, lead->kind);
    pg_draw_list_round(frame->draw_list, line, 7 * u,
                       pg_mix(frame->palette->card, color, calm ? 0.08f : 0.22f));
    const pg_style kind = {17 * u, frame->palette->card, true, PG_CENTRE};
    const pg_label name = pg_alert_title(lead);
    const pg_rect block =
        pg_cut_left(&line, pg_draw_list_measure(frame->draw_list, kind, name.text) + 36 * u);
    pg_draw_list_round(frame->draw_list, block, 7 * u, color);
    pg_draw_list_text(frame->draw_list, block, kind, name.text);
    line = pg_inset(line, 14 * u, 0);

    /* The sentence comes first: it shrinks a little to fit, and the rest takes what is left. */
    pg_style sentence = {20 * u, calm ? frame->palette->soft : frame->palette->text, !calm, PG_LEFT};
    pg_rect words = line, under = {0};
    const pg_parties_text parties = pg_parties_shown(frame, lead);
    const char *hosts = parties.text;
    if (*hosts) {
        words = pg_inset(line, 0, u);
        under = pg_cut_bottom(&words, 16 * u);
    }
    if (*hosts || pg_draw_list_measure(frame->draw_list, sentence, lead->text) > line.w - 150 * u)
        sentence.size = 16 * u;
    if (pg_draw_list_measure(frame->draw_list, sentence, lead->text) > line.w)
        sentence = (pg_style){14 * u, sentence.color, false, PG_LEFT};
    pg_cut_left(&line, fmaxf(pg_draw_list_text(frame->draw_list, words, sentence, lead->text),
                             pg_draw_list_text(frame->draw_list, under,
                                               (pg_style){14 * u, sentence.color, false, PG_LEFT}, hosts)) +
                           14 * u);
    const pg_style aside = pg_tinted(pg_text_style(frame, PG_BODY, PG_RIGHT), frame->palette->soft);
    const int64_t lasted = PG_MAX(frame->time - (calm ? lead->end : lead->start), 0) / PG_SECOND * PG_SECOND;
    if (open > 1)
        pg_badge(frame, &line, PG_RIGHT, frame->palette->text, pg_format("+%u more", open - 1).text);
    /* Once it has stopped, its sentence says how long it lasted. */
    const bool going_on = lead->rate > 0 && (!frame->data->status.ended || frame->data->status.limited);
    if (lasted > 0 && (calm || going_on))
        pg_write_next(frame, &line, aside,
                      pg_format("%sfor %s", calm ? "calm " : "", pg_text_duration(lasted).text).text, 0);
}

void pg_draw_search_status(pg_frame *frame, pg_rect *line) {
    const pg_search_job_status *status = &frame->data->search.status;
    const pg_style style = pg_text_style(frame, PG_SMALL, PG_RIGHT);
    if (status->state == PG_SEARCH_JOB_FAILED) {
        pg_draw_list_text(frame->draw_list, pg_cut_right(line, line->w * 0.7f),
                          pg_tinted(style, frame->palette->bad), status->fault);
    } else if (status->state == PG_SEARCH_JOB_SEARCHING) {
        pg_write(frame, pg_cut_right(line, 40 * frame->u), PG_SMALL, PG_RIGHT,
                 pg_format("%.0f%%", floor(status->progress * 100)).text);
        pg_meter(frame, pg_cut_right(line, 120 * frame->u), (float)status->progress, frame->palette->good);
        pg_cut_right(line, 10 * frame->u);
        pg_write_next(frame, line, style, "searching", 14);
    } else {
        pg_write_next(
            frame, line, pg_tinted(style, frame->palette->faint),
            status->state == PG_SEARCH_JOB_DONE ? "whole capture searched" : "searching new traffic", 14);
    }
}

bool pg_has_search_strip(const pg_frame *frame) {
    return frame->data->search.status.state != PG_SEARCH_JOB_IDLE && frame->view->id != PG_VIEW_MATCHES;
}

void pg_draw_search_strip(pg_frame *frame, pg_rect line) {
    const pg_search_data *matches = &frame->data->search;
    const float u = frame->u;
    pg_draw_list_round(frame->draw_list, line, 7 * u, frame->palette->card);
    line = pg_inset(line, 12 * u, 0);
    pg_draw_search_status(frame, &line);
    pg_swatch(frame, &line, frame->palette->good);
    const pg_label many = pg_plural(matches->patterns, "pattern");
    const char *what = matches->patterns > 1 ? many.text
                       : matches->patterns   ? matches->rows[0].text
                                             : "Search";
    pg_cut_left(&line,
                pg_write(frame, (pg_rect){line.x, line.y, line.w / 2, line.h}, PG_STRONG, PG_LEFT, what) +
                    12 * u);
    if (matches->patterns == 0)
        return;
    if (matches->patterns == 1)
        pg_write_next(frame, &line, pg_text_style(frame, PG_SMALL, PG_LEFT),
                      pg_allowance_label(&matches->rows[0]).text, 18);
    pg_write_next(frame, &line,
                  pg_tinted(pg_text_style(frame, PG_STRONG, PG_LEFT),
                            matches->packets ? frame->palette->good : frame->palette->faint),
                  matches->packets ? pg_plural(matches->packets, "hit").text : "no hits", 18);
    line = pg_around(pg_centre(line), line.w, 22 * u);
    if (matches->packets)
        pg_draw_hints(frame, &line, (const char *const[]){"m M", "next, previous", "7", "list", NULL});
}
