/* The addresses view: the local networks, the map of the rest of IPv4, and the lists of the busiest. */
#include "../address_panels.h"

#define LONG_LIST 12u /* rows, which fill a column */

/* The sixteenths of the curve, by their first bytes, after the private and loopback /8s. */
static const pg_region regions[] = {{0x0a00, 256, "10"},
                                    {0x7f00, 256, "127"},
                                    {0xe000, 4096, "224–239 multicast"},
                                    {0xf000, 4096, "240–255 reserved"},
                                    {0x0000, 4096, "0–15"},
                                    {0x1000, 4096, "16–31"},
                                    {0x2000, 4096, "32–47"},
                                    {0x3000, 4096, "48–63"},
                                    {0x4000, 4096, "64–79"},
                                    {0x5000, 4096, "80–95"},
                                    {0x6000, 4096, "96–111"},
                                    {0x7000, 4096, "112–127"},
                                    {0x8000, 4096, "128–143"},
                                    {0x9000, 4096, "144–159"},
                                    {0xa000, 4096, "160–175"},
                                    {0xb000, 4096, "176–191"},
                                    {0xc000, 4096, "192–207"},
                                    {0xd000, 4096, "208–223"}};

static void draw_networks(pg_frame *frame, pg_rect rect) {
    const pg_busy_cells *busy = &frame->model->addresses.busy[PG_CELLS_IPV4];
    const float zoom = frame->view->zoom[frame->view->id].scale;
    const pg_label subtitle =
        zoom > 1.01f ? pg_format("a cell a /16  ·  zoom %.3g×", zoom) : pg_format("a cell a /16");
    pg_card card = pg_card_draw(frame, rect, "The rest of IPv4", subtitle.text);
    pg_cut_bottom(&card.body, 3 * frame->u);
    pg_spot spots[PG_MOST_TOPS];
    pg_map_desc desc = {.side = PG_SHOW_SRC,
                        .spots = spots,
                        .regions = regions,
                        .region_count = PG_COUNT(regions),
                        .crowded = busy->lit > PG_PORTS / 16};
    for (uint32_t rank = 0; rank < busy->count; rank++) {
        const uint32_t bits = busy->list[rank].cell - PG_CELL_IPV4;
        const float strength = pg_cell_strength(frame, busy, rank);
        if (strength > PG_FAINTEST_GLOW || busy->count < PG_MOST_TOPS)
            spots[desc.spot_count++] =
                (pg_spot){.port = bits,
                          .color = pg_cell_color(frame, busy->list[rank].amounts.shown),
                          .strength = strength,
                          .number = pg_format("%u.%u/16", bits >> 8, bits & 0xff)};
    }
    pg_draw_map(frame, card.body, &desc);
}

static void draw_row(pg_frame *frame, const pg_table *table, pg_busy_cell cell, float highest) {
    const pg_cell_words words = pg_cell_words_of(frame, cell);
    pg_cursor_row(frame, table->row,
                  (pg_pick){.kind = PG_PICK_ADDRESSES, .first = cell.cell, .last = cell.cell});
    pg_row_bar(frame, table->row, highest > 0 ? cell.amounts.shown / highest : 0,
               pg_cell_color(frame, cell.amounts.shown));
    pg_rect name = table->cells[0];
    const pg_style style = pg_text_style(frame, PG_TINY, PG_LEFT),
                   note = words.doubtful ? pg_tinted(style, frame->palette->warning) : style;
    pg_cut_left(&name, pg_write(frame, name, PG_STRONG, PG_LEFT, words.name.text) + 6 * frame->u);
    if (!pg_write_next(frame, &name, note, words.note.text, 0) && words.doubtful)
        pg_write_next(frame, &name, note, "?", 0);
    pg_table_write(frame, table, 1, PG_BODY, pg_amount_label(frame, cell.amounts.shown).text);
}

static void draw_list(pg_frame *frame, pg_rect rect, pg_cell_kind kind) {
    static const char *const titles[PG_CELL_KINDS] = {"Local hosts", "IPv4 prefixes", "IPv6 prefixes"};
    static const pg_column columns[] = {{NULL, PG_FREE(120), PG_LEFT, 0}, {NULL, 84, PG_RIGHT, 0}};
    const pg_busy_cells *busy = &frame->model->addresses.busy[kind];
    if (rect.h < 40 * frame->u)
        return;
    pg_card card =
        pg_card_draw(frame, rect, titles[kind], pg_format("%s seen", pg_text_count(busy->seen).text).text);
    pg_write_next(frame, &card.heading, pg_text_style(frame, PG_TINY, PG_RIGHT), pg_amount_name(frame), 0);
    pg_table table = pg_table_begin(frame, card.body, columns, PG_COUNT(columns),
                                    (uint32_t)(card.body.h / (24 * frame->u)));
    for (uint32_t rank = 0; rank < busy->count && pg_table_next(&table); rank++)
        draw_row(frame, &table, busy->list[rank], busy->list->amounts.shown);
}

static float height_needed(const pg_frame *frame, pg_cell_kind kind) {
    return (46 + 24 * (float)frame->model->addresses.busy[kind].count) * frame->u;
}

/* Equal heights, but that a short list leaves its room to the others. */
static void stack_lists(pg_frame *frame, pg_rect rect, const pg_cell_kind *kinds, uint32_t count) {
    const float gap = ceilf(PG_GAP * frame->u);
    for (uint32_t at = 0; at < count; at++) {
        const float share = floorf((rect.h + gap) / (float)(count - at) - gap);
        float most = rect.h;
        for (uint32_t later = at + 1; later < count; later++)
            most -= fminf(height_needed(frame, kinds[later]), share) + gap;
        const float height = at + 1 < count ? fminf(height_needed(frame, kinds[at]), most) : most;
        draw_list(frame, pg_take_top(frame, &rect, height), kinds[at]);
    }
}

/* Where there is room for two columns, the longest list has one to itself. */
static void draw_lists(pg_frame *frame, pg_rect rect, uint32_t count) {
    const pg_busy_cells *busy = frame->model->addresses.busy;
    const bool two_columns = count > 1 && rect.w >= 600 * frame->u;
    pg_cell_kind longest = 0;
    for (pg_cell_kind kind = 1; kind < PG_CELL_KINDS; kind++)
        longest =
            PG_MIN(busy[kind].count, LONG_LIST) > PG_MIN(busy[longest].count, LONG_LIST) ? kind : longest;
    if (two_columns)
        draw_list(frame, pg_take_column(frame, &rect, 2), longest);
    pg_cell_kind rest[PG_CELL_KINDS];
    uint32_t rest_count = 0;
    for (pg_cell_kind kind = 0; kind < PG_CELL_KINDS; kind++)
        if (busy[kind].count && !(two_columns && kind == longest))
            rest[rest_count++] = kind;
    stack_lists(frame, rect, rest, rest_count);
}

static bool draw_reason(pg_frame *frame, pg_rect rect) {
    if (pg_draw_refusal(frame, rect))
        return true;
    const pg_address_summary *addresses = &frame->model->addresses;
    bool any = false;
    for (pg_cell_kind kind = 0; kind < PG_CELL_KINDS; kind++)
        any |= addresses->busy[kind].count > 0;
    if (pg_frame_is_wall(frame) && addresses->known && !any && frame->rate.packets > PG_FAINTEST_PPS) {
        pg_draw_advice(frame, pg_card_draw(frame, rect, NULL, NULL).body, "The addresses are at the probes",
                       "A probe sends them with --publish-hosts.");
        return true;
    }
    const bool only_saved = frame->data->status.run_start == PG_LATEST_TIME;
    if (frame->model->addresses.known && !only_saved)
        return false;
    pg_draw_advice(frame, pg_card_draw(frame, rect, NULL, NULL).body, "History keeps no addresses",
                   only_saved ? "Press 6 for its top hosts." : "Press End for the present.");
    return true;
}

void pg_draw_addresses(pg_frame *frame, pg_rect rect) {
    if (draw_reason(frame, rect))
        return;
    uint32_t count = 0;
    float highest = 0;
    for (pg_cell_kind kind = 0; kind < PG_CELL_KINDS; kind++) {
        const pg_busy_cells *busy = &frame->model->addresses.busy[kind];
        count += busy->count > 0;
        highest = fmaxf(highest, busy->list->amounts.shown);
    }
    frame->request.job.map_scale = pg_map_scale(frame, highest);
    pg_draw_subnets(frame, &rect);
    const bool wide = rect.w >= 1100 * frame->u;
    const pg_rect map =
        count ? pg_take_left(frame, &rect, rect.w * (wide && count > 1 ? 0.45f : 0.56f)) : rect;
    draw_lists(frame, rect, count);
    draw_networks(frame, map);
}
