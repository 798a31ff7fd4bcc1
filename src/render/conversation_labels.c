/* The words, figures and colours of conversations, wherever they are shown. */
#include <string.h>

#include "host_panels.h"

#define LEAST_ERROR 0.01 /* of a figure, for it to be marked */

pg_label pg_flow_label(const pg_frame *frame, uint64_t amount, uint64_t error) {
    const pg_conversation_data *data = &frame->data->conversations;
    const double rate =
        (double)pg_rate_amount(data->rate, data->unit) * (double)amount / (double)data->diagram.total;
    const pg_label figure = frame->measure == PG_MEASURE_TOTAL
                                ? pg_total_label(frame, (pg_counter){amount, amount})
                            : amount && rate < 0.01 ? pg_format("<0.01 %s", pg_rate_unit(frame))
                                                    : pg_rate_label(rate, pg_rate_unit(frame));
    const bool marked = (double)error > LEAST_ERROR * (double)amount && *figure.text != '<';
    return pg_format("%s%s", marked ? "≥" : "", figure.text);
}

float pg_write_machine(pg_frame *frame, pg_rect box, pg_style style, const pg_machine *machine) {
    pg_label room;
    const char *whole = pg_machine_label(machine, &room);
    if (pg_draw_list_measure(frame->draw_list, style, whole) <= box.w)
        return pg_draw_list_text(frame->draw_list, box, style, whole);
    const float width = box.w - pg_draw_list_measure(frame->draw_list, style, "…");
    const char *start = whole;
    for (float over; *start && (over = pg_draw_list_measure(frame->draw_list, style, start) - width) > 0;) {
        start += PG_MAX(pg_draw_list_wrap(frame->draw_list, style, start, over), (size_t)1);
        while ((*start & 0xc0) == 0x80)
            start++;
    }
    /* At a dot, where that leaves most of what would fit, and more than the top-level domain. */
    const char *dot = strpbrk(start, ".:");
    if (dot && strpbrk(dot + 1, ".:") && strlen(dot) > (size_t)(dot - start))
        start = dot + 1;
    char cut[sizeof "…" + PG_LONGEST_NAME];
    snprintf(cut, sizeof cut, "…%s", start);
    return pg_draw_list_text(frame->draw_list, box, style, cut);
}

const char *pg_flow_column_title(const pg_frame *frame, pg_flow_column column) {
    static const char *const titles[][PG_FLOW_COLUMNS] = {
        {"client", "service", "server"},
        {"local machine", "service", "remote site"},
        {"local machine", "service", "remote site or local server"},
        {"local machine or client", "service", "remote site or server"}};
    const pg_conversation_data *data = &frame->data->conversations;
    bool seen[PG_DIRECTIONS] = {0};
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        seen[row->direction] = true;
    const bool crosses = seen[PG_DIRECTION_IN] || seen[PG_DIRECTION_OUT];
    return titles[!crosses ? 0 : seen[PG_DIRECTION_TRANSIT] ? 3 : seen[PG_DIRECTION_LOCAL] ? 2 : 1][column];
}

bool pg_conversation_is_chosen(const pg_frame *frame, const pg_conversation_row *row) {
    const pg_address *chosen = &frame->view->inspection.chosen;
    return !chosen->version || pg_address_same(&row->local.address, chosen) ||
           pg_address_same(&row->remote.address, chosen);
}

/* By bytes in either unit, since a download's acknowledgements may outnumber its data. */
bool pg_conversation_mostly_receives(const pg_conversation_row *row) {
    return row->to_local.bytes > row->from_local.bytes;
}

pg_band pg_conversation_band(const pg_conversation_row *row, bool received) {
    if (row->direction == PG_DIRECTION_IN || row->direction == PG_DIRECTION_OUT)
        return received ? PG_BAND_IN : PG_BAND_OUT;
    return pg_band_of(row->direction);
}
