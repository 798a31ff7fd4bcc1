/* The inspector: a heading, the lists of hosts, and the details of the selection. */
#include <ctype.h>
#include <string.h>

#include "../host_panels.h"

static void draw_figure(pg_frame *frame, pg_rect *line, const char *name, pg_label value) {
    const float u = frame->u;
    const pg_style style = pg_text_style(frame, PG_LARGE, PG_RIGHT);
    const float width = fmaxf(pg_draw_list_measure(frame->draw_list, style, value.text) + 24 * u, 96 * u);
    if (line->w - width < 300 * u)
        return;
    pg_rect place = pg_cut_right(line, width);
    pg_draw_list_text(frame->draw_list, pg_cut_top(&place, 28 * u), style, value.text);
    pg_write(frame, place, PG_TINY, PG_RIGHT, name);
}

static void draw_range(pg_frame *frame, pg_rect line, const pg_query_result *result) {
    const pg_player_status *status = &frame->data->status;
    const int64_t from = result->from, to = PG_MAX(result->to - 1, from);
    const int64_t end = !pg_frame_is_live(frame) && status->indexed >= 1
                            ? PG_CLAMP(status->pass_start + status->length, from, to)
                            : to;
    const bool dated = end - from > 12 * PG_SECOND * 3600;
    const pg_style style = pg_text_style(frame, PG_SMALL, PG_LEFT);
    if (result->gone)
        pg_write_next(frame, &line, pg_tinted(style, frame->palette->warning),
                      "The packets of this moment are " PG_NOT_KEPT ".", 12);
    if (end == from && !result->total.packets)
        return;
    pg_write_next(frame, &line, style, pg_format("%s of capture,", pg_text_duration(end - from).text).text,
                  4);
    pg_write_next(frame, &line, style,
                  pg_format("from %s to %s", pg_moment_label(frame, from, dated).text,
                            pg_moment_label(frame, end, dated).text)
                      .text,
                  12);
    if (result->dropped)
        pg_write_next(frame, &line, pg_tinted(style, frame->palette->faint),
                      "earlier packets are " PG_NOT_KEPT, 12);
    if (pg_frame_is_wall(frame))
        pg_write_next(frame, &line, pg_tinted(style, frame->palette->warning),
                      "without the probes, which keep their packets", 12);
    if (result->cut_short)
        pg_write_next(frame, &line, pg_tinted(style, frame->palette->warning),
                      "cut short by damage to the file", 12);
}

static void draw_title(pg_frame *frame, pg_rect line, const pg_host_query *query) {
    const pg_selection *selection = &query->selection;
    const char *name = query->host_name;
    const pg_pick *target = &selection->target;
    const char *service = target->kind == PG_PICK_PORTS && target->first == target->last
                              ? pg_service_among(target->transports, target->first)
                              : NULL;
    char title[sizeof query->title];
    memcpy(title, query->title, sizeof title);
    title[0] = (char)toupper((unsigned char)title[0]);
    pg_style style = pg_text_style(frame, PG_LARGE, PG_LEFT);
    const float width = pg_draw_list_measure(frame->draw_list, style, title);
    if (width > line.w)
        style.size = fmaxf(floorf(style.size * line.w / width) - 1, 12 * frame->u);
    pg_cut_left(&line, pg_draw_list_text(frame->draw_list, line, style, title) + 12 * frame->u);
    style = (pg_style){16 * frame->u, frame->palette->accent, false, PG_LEFT};
    if (selection->host.version ? name : service)
        pg_write_next(frame, &line, style, selection->host.version ? name : service, 0);
}

static void draw_heading(pg_frame *frame, pg_rect rect, const pg_host_query *focus) {
    const pg_query_result *result = &focus->result;
    pg_rect body = pg_card_draw(frame, rect, NULL, NULL).body;
    if (focus->outcome == PG_OUTCOME_DONE && !result->gone) {
        draw_figure(frame, &body, "packets", pg_text_count(result->total.packets));
        draw_figure(frame, &body, "bytes", pg_text_si((double)result->total.bytes, "B"));
        draw_figure(frame, &body, "distinct peers", pg_distinct_label(result->peers));
    }
    draw_title(frame, pg_cut_top(&body, 28 * frame->u), focus);
    if (focus->outcome == PG_OUTCOME_DONE)
        draw_range(frame, body, result);
    else if (focus->outcome == PG_OUTCOME_FAILED)
        pg_draw_list_text(frame->draw_list, body,
                          pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->bad),
                          focus->error.text);
}

static void draw_footing(pg_frame *frame, pg_rect rect, const pg_host_query *focus) {
    const char *saved = frame->data->hosts.saved;
    const char *const hints[][2] = {
        {"Esc", "closes"}, {"w", "saves"}, {"s", "other list"}, {"j k", "choose a host"}};
    const pg_style faint = pg_text_style(frame, PG_TINY, PG_RIGHT),
                   plain = pg_text_style(frame, PG_SMALL, PG_LEFT);
    const char *filter = focus->expression;
    pg_draw_list_round(frame->draw_list, rect, 7 * frame->u, frame->palette->card);
    pg_rect line = pg_inset(rect, 12 * frame->u, 0);
    const float kept = pg_draw_list_measure(frame->draw_list, plain, filter) + 220 * frame->u;
    if (*saved) {
        pg_write_next(frame, &line, pg_tinted(pg_text_style(frame, PG_SMALL, PG_RIGHT), frame->palette->good),
                      saved, 6);
        pg_write_next(frame, &line, faint, "saved as", 18);
    }
    for (size_t at = 0; at < PG_COUNT(hints) && line.w > kept && pg_view_has_keys(frame->view); at++) {
        pg_write_next(frame, &line, faint, hints[at][1], 5);
        pg_write_next(frame, &line, (pg_style){faint.size, frame->palette->soft, true, PG_RIGHT},
                      hints[at][0], 18);
    }
    pg_write_next(frame, &line, pg_text_style(frame, PG_TINY, PG_LEFT), "tcpdump filter", 8);
    pg_write(frame, line, *filter ? PG_SMALL : PG_TINY, PG_LEFT, *filter ? filter : "none needed");
}

/* Returns the column that is left for details, which has no width in a narrow window. A low one shows one
 * list at a time. */
static pg_rect draw_common(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_host_query *focus = pg_host_data_focus(&frame->data->hosts);
    draw_heading(frame, pg_take_top(frame, &rect, 64 * u), focus);
    draw_footing(frame, pg_take_bottom(frame, &rect, 28 * u), focus);
    const pg_rect side = rect.w >= 800 * u ? pg_take_right(frame, &rect, 340 * u) : (pg_rect){0};
    const bool both = rect.h >= 300 * u;
    if (both)
        pg_draw_talkers(frame, pg_take_row(frame, &rect, 2), PG_SIDE_SRC);
    pg_draw_talkers(frame, rect, both ? PG_SIDE_DST : frame->view->inspection.chosen_side);
    return side;
}

/* One destination port says nothing new, so its callers' ports are listed. */
static pg_side telling_side(const pg_selection *selection) {
    const pg_pick *target = &selection->target;
    const bool one_port = target->kind == PG_PICK_PORTS && target->first == target->last;
    return one_port && target->sides == PG_SHOW_DST && !selection->host.version ? PG_SIDE_SRC : PG_SIDE_DST;
}

void pg_draw_inspector(pg_frame *frame, pg_rect rect) {
    pg_rect side = pg_draw_refusal(frame, rect) ? (pg_rect){0} : draw_common(frame, rect);
    if (side.w == 0)
        return;
    pg_rect upper = pg_take_row(frame, &side, 2);
    pg_draw_selected_ports(frame, side, telling_side(&pg_host_data_focus(&frame->data->hosts)->selection));
    if (upper.h >= 220 * frame->u)
        pg_draw_selected_flags(frame, pg_take_bottom(frame, &upper, 102 * frame->u));
    pg_draw_selected_lengths(frame, upper);
}
