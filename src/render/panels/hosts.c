/* The hosts view: the flow diagram above the table of conversations. */
#include "../host_panels.h"

static void draw_span(pg_frame *frame, pg_rect *line) {
    const pg_conversation_data *data = &frame->data->conversations;
    const bool dated = data->to - data->from > 12 * PG_SECOND * 3600;
    const pg_style style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->faint);
    pg_write_next(frame, line, style,
                  pg_format("from %s to %s", pg_moment_label(frame, data->from, dated).text,
                            pg_moment_label(frame, data->to, dated).text)
                      .text,
                  14);
}

static void draw_key(pg_frame *frame, pg_rect *line, pg_color color, const char *name) {
    const float u = frame->u;
    const pg_style style = pg_tinted(pg_text_style(frame, PG_BODY, PG_LEFT), frame->palette->soft);
    const float width = pg_draw_list_measure(frame->draw_list, style, name) + 18 * u;
    if (width > line->w)
        return;
    pg_rect place = pg_cut_right(line, width);
    pg_swatch(frame, &place, color);
    pg_draw_list_text(frame->draw_list, place, style, name);
    pg_cut_right(line, 12 * u);
}

static void draw_legend(pg_frame *frame, pg_rect *line) {
    static const pg_band bands[] = {PG_BAND_TRANSIT, PG_BAND_LOCAL, PG_BAND_OUT, PG_BAND_IN};
    const pg_conversation_data *data = &frame->data->conversations;
    bool seen[PG_BANDS] = {0};
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        seen[pg_conversation_band(row, false)] = seen[pg_conversation_band(row, true)] = true;
    if (data->diagram.unlisted)
        draw_key(frame, line, pg_unlisted_color(frame), "smaller conversations");
    for (const pg_band *band = bands; band < bands + PG_COUNT(bands); band++)
        if (seen[*band])
            draw_key(frame, line, pg_band_color(frame, *band), pg_band_name(frame, *band));
}

void pg_draw_hosts(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_conversation_data *data = &frame->data->conversations;
    if (pg_draw_refusal(frame, rect))
        return;
    if (!data->count) {
        const pg_rect body = pg_card_draw(frame, rect, NULL, NULL).body;
        const bool selects = frame->data->selection.choices;
        if (data->counting)
            pg_say_empty(frame, body, "reading…");
        else if (pg_frame_is_wall(frame) && frame->rate.packets > PG_FAINTEST_PPS && data->kept)
            pg_draw_advice(
                frame, body, "The hosts are at the probes",
                selects ? "They come with --publish-hosts, for all of a probe's links: select probe NAME."
                        : "A probe sends them with --publish-hosts.");
        else if (!data->kept && selects)
            pg_draw_advice(frame, body, "These packets are " PG_NOT_KEPT,
                           "A selection reads recent packets only. Press U to clear it.");
        else if (!data->kept && frame->summary.all.packets)
            pg_draw_advice(frame, body, "No hosts are kept for this moment",
                           "--keep-hosts says for how long they are.");
        else
            pg_draw_advice(frame, body, "No conversations",
                           selects && frame->model->ended ? "No IP packets are selected."
                           : selects                      ? "No IP packets around this moment are selected."
                                                          : "There are no IP packets around this moment.");
        return;
    }
    /* The table's height follows its rows only once they no longer come and go. */
    const float most = rect.h * (rect.h > 700 * u ? 0.4f : 0.3f);
    const float needed = frame->model->ended ? (64 + 20 * (float)data->count) * u : most;
    if (rect.h >= 380 * u)
        pg_draw_conversations(frame, pg_take_bottom(frame, &rect, fminf(needed, most)));
    pg_card card = pg_card_draw(frame, rect, "Hosts", pg_amount_name(frame));
    draw_legend(frame, &card.heading);
    draw_span(frame, &card.heading);
    pg_draw_flow_diagram(frame, card.body);
}
