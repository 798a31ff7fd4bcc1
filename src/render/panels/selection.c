/* The selection's row: a chip for each choice, the nearest tcpdump expression, and how many packets it has.
 */
#include <string.h>

#include "../host_panels.h"

#define SLOW (200 * PG_MILLISECOND) /* a quicker answer is not announced, or words would only flash */
#define CHIP_ENDS 32.0f             /* its padding and its cross */
#define CHIP_GAP 6.0f

static bool is_slow(const pg_frame *frame) {
    return frame->data->selection.status.waited >= SLOW;
}

static bool lacks_detail(const pg_frame *frame) {
    return !frame->data->selection.status.has_detail && pg_view_leads_with_detail(frame->view->id);
}

static pg_label count_label(const pg_frame *frame) {
    const pg_selection_data *selection = &frame->data->selection;
    const pg_selected_status *status = &selection->status;
    const uint64_t all = frame->data->unfiltered.summary.all.packets;
    const bool stretch = selection->choices >> PG_CHOICE_STRETCH & 1;
    const pg_player_status *player = &frame->data->status;
    const bool starts_late = !stretch && status->from > 0;
    if (starts_late && !status->dropped && status->from == player->pass_start)
        return pg_format("%s in this %s", pg_plural(status->packets, "packet").text,
                         player->pass ? "pass" : "run");
    if (status->dropped || starts_late)
        return pg_format("%s since %s", pg_plural(status->packets, "packet").text,
                         pg_moment_label(frame, status->from, false).text);
    return stretch ? pg_plural(status->packets, "packet")
                   : pg_format("%s of %s packets", pg_text_count(PG_MIN(status->packets, all)).text,
                               pg_text_count(all).text);
}

static void draw_count(pg_frame *frame, pg_rect *line) {
    const pg_selected_status *status = &frame->data->selection.status;
    const pg_palette *palette = frame->palette;
    const pg_style style = pg_text_style(frame, PG_SMALL, PG_RIGHT);
    if (frame->data->selection.probes == PG_SHARE_ALL_MISSING)
        return;
    if (*status->fault)
        pg_cut_right(
            line, pg_draw_list_text(frame->draw_list,
                                    (pg_rect){pg_right(*line) - line->w / 3, line->y, line->w / 3, line->h},
                                    pg_tinted(style, palette->bad), status->fault) +
                      14 * frame->u);
    if (is_slow(frame) || lacks_detail(frame))
        pg_write_next(frame, line, style,
                      pg_format("reading… %.0f%%", (double)floorf(status->progress * 100)).text, 14);
    else if (status->dropped && status->from == status->to)
        pg_write_next(frame, line, pg_tinted(style, palette->warning), PG_NOT_KEPT, 14);
    else if (status->to || status->answered)
        pg_write_next(frame, line, style, count_label(frame).text, 14);
    if (frame->data->selection.probes == PG_SHARE_PART_MISSING)
        pg_write_next(frame, line, pg_tinted(style, palette->warning), "without the probes", 14);
    if (status->missed)
        pg_write_next(frame, line, pg_tinted(style, palette->warning), "missed some", 14);
    if (status->lacks_payloads)
        pg_write_next(frame, line, pg_tinted(style, palette->warning), "needs --keep-payloads", 14);
}

static float chip_width(pg_frame *frame, pg_choice choice, float widest) {
    const float text = pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_STRONG, PG_LEFT),
                                            frame->data->selection.chips[choice]);
    return fminf(ceilf(text) + 1 + CHIP_ENDS * frame->u, widest);
}

/* The longest chips give way first. */
static float widest_chip(pg_frame *frame, float room) {
    float widest = room, sum = INFINITY;
    for (uint32_t round = 0; round < 32 && sum > room; round++) {
        widest *= round ? 0.9f : 1;
        sum = 0;
        for (pg_choice choice = 0; choice < PG_CHOICES; choice++)
            if (frame->data->selection.choices >> choice & 1)
                sum += chip_width(frame, choice, widest) + CHIP_GAP * frame->u;
    }
    return widest;
}

static void draw_cross(pg_frame *frame, pg_point centre, pg_color color) {
    const float arm = 3.2f * frame->u;
    for (int32_t way = -1; way <= 1; way += 2)
        pg_draw_list_line(frame->draw_list,
                          (pg_point[]){{centre.x - arm, centre.y - arm * (float)way},
                                       {centre.x + arm, centre.y + arm * (float)way}},
                          2, 1.4f * frame->u, color);
}

static void draw_chip(pg_frame *frame, pg_rect chip, pg_choice choice) {
    const float u = frame->u;
    const pg_palette *palette = frame->palette;
    const pg_pick target = {.kind = PG_PICK_CHIP, .first = choice};
    const bool pointed_at = pg_same_pick(target, frame->view->cursor);
    pg_frame_hit(frame, (pg_hit){.rect = chip, .target = target});
    pg_draw_list_round(frame->draw_list, chip, chip.h / 2,
                       pg_mix(palette->card, palette->accent, pointed_at ? 0.42f : 0.28f));
    pg_cut_left(&chip, 10 * u);
    pg_cut_right(&chip, 2 * u);
    draw_cross(frame, pg_centre(pg_cut_right(&chip, 20 * u)), pointed_at ? palette->text : palette->soft);
    pg_write(frame, chip, PG_STRONG, PG_LEFT, frame->data->selection.chips[choice]);
}

static void draw_expression(pg_frame *frame, pg_rect line) {
    const pg_selection_data *selection = &frame->data->selection;
    const bool is_chip = selection->choices >> PG_CHOICE_FILTER & 1 &&
                         strcmp(selection->expression, selection->chips[PG_CHOICE_FILTER]) == 0;
    if (!*selection->expression || is_chip || line.w < 200 * frame->u)
        return;
    pg_cut_left(&line, 8 * frame->u);
    pg_write_next(frame, &line, pg_text_style(frame, PG_TINY, PG_LEFT), "tcpdump", 8);
    pg_write(frame, line, PG_SMALL, PG_LEFT, selection->expression);
}

void pg_draw_selection(pg_frame *frame, pg_rect strip) {
    const uint32_t choices = frame->data->selection.choices;
    const float u = frame->u;
    pg_draw_list_round(frame->draw_list, strip, 7 * u,
                       pg_mix(frame->palette->card, frame->palette->accent, 0.08f));
    pg_rect line = pg_inset(strip, 8 * u, 0);
    pg_badge(frame, &line, PG_LEFT, frame->palette->accent, "FILTERED");
    pg_cut_right(&line, 4 * u);
    if (line.w > 1000 * u)
        pg_write_next(frame, &line, pg_text_style(frame, PG_TINY, PG_RIGHT),
                      pg_frame_is_wall(frame) ? "U clears" : "w saves, U clears", 14);
    draw_count(frame, &line);
    const float widest = widest_chip(frame, line.w);
    for (pg_choice choice = 0; choice < PG_CHOICES; choice++)
        if (choices >> choice & 1) {
            draw_chip(frame, pg_inset(pg_cut_left(&line, chip_width(frame, choice, widest)), 0, 6 * u),
                      choice);
            pg_cut_left(&line, CHIP_GAP * u);
        }
    draw_expression(frame, line);
}

void pg_dim_stale_picture(pg_frame *frame) {
    const pg_frame_data *data = frame->data;
    const bool stale =
        frame->view->id == PG_VIEW_HOSTS ? data->conversations.counting : data->selection.status.stale;
    const bool slow = frame->view->id == PG_VIEW_HOSTS ? data->conversations.waited >= SLOW : is_slow(frame);
    if (!data->selection.choices || frame->view->inspection.open || !((stale && slow) || lacks_detail(frame)))
        return;
    frame->draw_list->layer++;
    pg_draw_list_rect(frame->draw_list, frame->stage, pg_alpha(frame->palette->page, 0.55f));
}
