/* The local networks: a row for each /24 in use, and a cell for each address. */
#include <stdlib.h>

#include "../address_panels.h"

/* In units. */
#define ROW_HEIGHT 20.0f
#define LEAST_ROW_HEIGHT 15.0f /* with a label of its own */
#define LANE_HEIGHT 19.0f      /* under a row, for its hosts' numbers */
#define CARD_MARGINS 64.0f     /* the heading, the axis and the padding */
#define NAME_WIDTH 126.0f
#define AMOUNT_WIDTH 76.0f

enum { MOST_LARGE_AMONG_MANY = 4, MOST_NUMBERED = 24, MOST_GLOWS = 8 };

typedef struct subnet_line {
    uint32_t row, address;
    pg_amounts amounts;
    float top, height; /* of its cells */
} subnet_line;

/* The first `large` lines stand apart. Where there are too many for that, the rest make one band. */
typedef struct subnet_list {
    subnet_line lines[PG_SUBNET_ROWS];
    uint32_t count, large;
    float row_height, pitch, band_height;
    pg_rect names, cells, amounts; /* the three columns */
} subnet_list;

static int by_address(const void *one, const void *other) {
    const subnet_line *a = one, *b = other;
    return (a->address > b->address) - (a->address < b->address);
}

static int by_total(const void *one, const void *other) {
    const subnet_line *a = one, *b = other;
    return a->amounts.total != b->amounts.total ? (a->amounts.total < b->amounts.total ? 1 : -1)
                                                : by_address(a, b);
}

static int by_amount(const void *one, const void *other) {
    const subnet_line *a = one, *b = other;
    return a->amounts.shown != b->amounts.shown ? (a->amounts.shown < b->amounts.shown ? 1 : -1)
                                                : by_total(a, b);
}

static pg_prefix prefix_of(const pg_frame *frame, uint32_t row) {
    return pg_subnet_prefix(&frame->data->rules->cells, frame->model->addresses.rows[row].busiest[0]);
}

/* Returns the height that they take, of `room`. */
static float list_subnets(const pg_frame *frame, subnet_list *self, float room) {
    const float u = frame->u;
    for (uint32_t row = 0; row < PG_SUBNET_ROWS; row++) {
        const pg_subnet_row *used = &frame->model->addresses.rows[row];
        if (!used->count)
            continue;
        const pg_prefix prefix = prefix_of(frame, row);
        self->lines[self->count++] =
            (subnet_line){.row = row,
                          .address = (uint32_t)pg_load_big_endian(prefix.address.bytes, 4),
                          .amounts = {used->amounts->shown + used->others.shown,
                                      used->amounts->total + used->others.total}};
    }
    const float share = floorf(room / (float)PG_MAX(self->count, 1u)), least = ceilf(LEAST_ROW_HEIGHT * u);
    const float gap = ceilf(2 * u), lane = ceilf(LANE_HEIGHT * u), tallest = ceilf(ROW_HEIGHT * u);
    const float below = share >= least + lane ? lane : gap;
    self->large =
        share >= least ? self->count : PG_MIN((uint32_t)(room / 3 / least), (uint32_t)MOST_LARGE_AMONG_MANY);
    self->large = PG_MIN(self->large, self->count);
    self->pitch = PG_CLAMP(share, least, tallest + below);
    self->row_height = self->pitch - below;
    const float large_height = self->pitch * (float)self->large;
    self->band_height = self->large < self->count ? floorf(room - large_height) : 0;

    qsort(self->lines, self->count, sizeof *self->lines, by_total);
    qsort(self->lines, self->large, sizeof *self->lines, by_address);
    qsort(self->lines + self->large, self->count - self->large, sizeof *self->lines, by_address);
    return large_height + self->band_height;
}

static pg_rect cell_of(const subnet_list *self, const subnet_line *line, uint32_t host) {
    const float width = self->cells.w / PG_SUBNET_HOSTS;
    return (pg_rect){self->cells.x + width * (float)host, line->top, width, line->height};
}

static const subnet_line *line_of(const subnet_list *self, uint32_t cell) {
    for (const subnet_line *line = self->lines; line < self->lines + self->count; line++)
        if (line->row == cell / PG_SUBNET_HOSTS)
            return line;
    return NULL;
}

static void draw_cells(pg_frame *frame, subnet_list *self, uint32_t first, uint32_t count, float top,
                       float height) {
    const float each = height / (float)count, edge = fmaxf(rintf(frame->u), 1);
    const pg_rect rect = {self->cells.x, top, self->cells.w, height};
    for (uint32_t at = 0; at < count; at++) {
        self->lines[first + at].top = top + each * (float)at;
        self->lines[first + at].height = each;
        frame->request.subnet_rows[first + at] = (uint8_t)self->lines[first + at].row;
    }
    const bool gaps = each >= 6 * frame->u && rect.w >= 4 * PG_SUBNET_HOSTS;
    const pg_heatmap heatmap = {.first_row = PG_SUBNETS_ROW,
                                .columns = PG_SUBNET_HOSTS,
                                .rows = self->count,
                                .viewport = {0, (float)first, PG_SUBNET_HOSTS, (float)count},
                                .block = gaps ? (pg_point){1, 1} : (pg_point){0}};
    if (!gaps)
        pg_draw_list_outline(frame->draw_list, pg_inset(rect, -edge, -edge), edge, frame->palette->edge);
    pg_draw_list_heatmap(frame->draw_list, rect, &heatmap);
    pg_frame_hit(frame, (pg_hit){.rect = rect,
                                 .chart = PG_CHART_SUBNETS,
                                 .viewport = heatmap.viewport,
                                 .target = {.kind = PG_PICK_ADDRESSES}});
}

static void write_line(pg_frame *frame, const subnet_list *self, const subnet_line *line, pg_rect box,
                       bool large) {
    const uint32_t others = frame->model->addresses.rows[line->row].count - 1;
    const pg_prefix prefix = prefix_of(frame, line->row);
    pg_rect name = {self->names.x, box.y, self->names.w - 6 * frame->u, box.h};
    pg_style style = pg_text_style(frame, large ? PG_STRONG : PG_TINY, PG_LEFT);
    const pg_style warning = pg_tinted(pg_text_style(frame, PG_TINY, PG_RIGHT), frame->palette->warning);
    const pg_label address = pg_address_text(&prefix.address);
    if (others)
        pg_write_next(frame, &name, warning, pg_format("+%u", others).text, 3);
    if (pg_draw_list_measure(frame->draw_list, style, address.text) > name.w)
        style = pg_tinted(pg_text_style(frame, PG_TINY, PG_LEFT), style.color);
    pg_cut_left(&name, pg_draw_list_text(frame->draw_list, name, style, address.text));
    pg_write_next(frame, &name, pg_text_style(frame, PG_TINY, PG_LEFT), "/24", 0);
    pg_rect amount = {self->amounts.x, box.y, self->amounts.w, box.h};
    pg_write_next(frame, &amount, pg_text_style(frame, large ? PG_SMALL : PG_TINY, PG_RIGHT),
                  pg_amount_label(frame, line->amounts.shown).text, 0);
}

/* The busiest lines of the band get their names, as far as those stay apart. */
static void name_band(pg_frame *frame, const subnet_list *self, pg_rect band) {
    const uint32_t count = self->count - self->large;
    subnet_line lines[PG_SUBNET_ROWS];
    pg_rect taken[PG_SUBNET_ROWS];
    memcpy(lines, self->lines + self->large, count * sizeof *lines);
    qsort(lines, count, sizeof *lines, by_amount);
    for (uint32_t at = 0, named = 0; at < count && band.h >= 13 * frame->u; at++) {
        const pg_point centre = {pg_centre(band).x, lines[at].top + lines[at].height / 2};
        const pg_rect box = pg_keep_inside(pg_around(centre, band.w, 13 * frame->u), band);
        uint32_t other = 0;
        while (other < named && !pg_overlap(pg_inset(box, 0, -frame->u), taken[other]))
            other++;
        if (other < named)
            continue;
        write_line(frame, self, &lines[at], taken[named++] = box, false);
        pg_draw_list_rect(frame->draw_list,
                          (pg_rect){band.x - 4 * frame->u, centre.y - frame->u / 2, 3 * frame->u, frame->u},
                          frame->palette->faint);
    }
}

/* The busiest first. After a scan all are alike, and only those that stand out get their numbers. */
static void number_hosts(pg_frame *frame, const subnet_list *self, const subnet_line *line) {
    const float u = frame->u;
    subnet_line hosts[PG_SUBNET_HOSTS];
    for (uint32_t host = 0; host < PG_SUBNET_HOSTS; host++) {
        pg_reading reading = {0};
        pg_read_keys(frame, pg_key_cell(PG_CELL_HOSTS + line->row * PG_SUBNET_HOSTS + host), 1, &reading);
        hosts[host] = (subnet_line){.address = host, .amounts.shown = pg_amount(frame, reading)};
    }
    qsort(hosts, PG_SUBNET_HOSTS, sizeof *hosts, by_amount);
    const float least = fmaxf(hosts[2 * MOST_NUMBERED].amounts.shown * 3, frame->request.job.map_scale.low);
    const float top = line->top + line->height;
    pg_ruler ruler = {.strip = {self->cells.x - 12 * u, top + 3 * u, self->cells.w + 12 * u, 13 * u}};
    for (uint32_t at = 0; at < MOST_NUMBERED && hosts[at].amounts.shown >= least; at++) {
        const float x = pg_centre(cell_of(self, line, hosts[at].address)).x;
        ruler.strong =
            hosts[at].amounts.shown * 10 >= frame->model->addresses.busy[PG_CELLS_HOSTS].list->amounts.shown;
        if (pg_ruler_label(frame, &ruler, x, pg_format(".%u", hosts[at].address).text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){x - u / 2, top, u, 3 * u}, frame->palette->faint);
    }
}

static void draw_glows(pg_frame *frame, const subnet_list *self) {
    const pg_busy_cells *busy = &frame->model->addresses.busy[PG_CELLS_HOSTS];
    const float u = frame->u;
    for (uint32_t pass = 0; pass < 2; pass++) /* cores go over every glow */
        for (uint32_t rank = PG_MIN(busy->count, (uint32_t)MOST_GLOWS); rank-- > 0;) {
            const subnet_line *line = line_of(self, busy->list[rank].cell);
            const float strength = pg_cell_strength(frame, busy, rank);
            if (!line || strength <= PG_FAINTEST_GLOW)
                continue;
            const pg_rect cell = cell_of(self, line, busy->list[rank].cell % PG_SUBNET_HOSTS);
            const pg_color color = pg_cell_color(frame, busy->list[rank].amounts.shown);
            if (pass == 0)
                pg_draw_list_glow(frame->draw_list, pg_centre(cell), (10 + 20 * strength * strength) * u,
                                  pg_alpha(color, 0.45f * strength));
            else
                pg_draw_list_rect(frame->draw_list, pg_around(pg_centre(cell), cell.w, fmaxf(cell.h, 4 * u)),
                                  color);
        }
}

static void draw_cursor(pg_frame *frame, const subnet_list *self) {
    const pg_pick cursor = frame->view->cursor;
    const subnet_line *line = cursor.kind == PG_PICK_ADDRESSES ? line_of(self, cursor.first) : NULL;
    if (!line)
        return;
    const pg_rect ring = pg_draw_cursor_ring(frame, cell_of(self, line, cursor.first % PG_SUBNET_HOSTS));
    if (!cursor.listed)
        frame->anchor = ring;
}

/* Cells of whole pixels, where they are wide enough to have gaps. */
static void place_columns(pg_frame *frame, subnet_list *self, pg_rect body) {
    const float u = frame->u;
    const bool wide = body.w >= 700 * u;
    const float room = body.w - (NAME_WIDTH + (wide ? AMOUNT_WIDTH : 0)) * u;
    const float width =
        room >= 4 * PG_SUBNET_HOSTS ? floorf(room / PG_SUBNET_HOSTS) * PG_SUBNET_HOSTS : floorf(room);
    pg_cut_top(&body, 4 * u);
    self->names = pg_cut_left(&body, NAME_WIDTH * u + fminf((room - width) / 2, 30 * u));
    self->cells = pg_cut_left(&body, width);
    self->amounts = body;
    pg_ruler ruler = {.strip = pg_cut_top(&self->cells, 14 * u)};
    pg_cut_top(&self->cells, 3 * u);
    for (uint32_t stride = PG_SUBNET_HOSTS / 2; stride >= 32; stride /= 2)
        for (uint32_t host = 0; host <= PG_SUBNET_HOSTS; host += stride) {
            const uint32_t shown = PG_MIN(host, PG_SUBNET_HOSTS - 1u);
            pg_ruler_label(frame, &ruler, pg_centre(cell_of(self, self->lines, shown)).x,
                           pg_format(".%u", shown).text);
        }
}

static void draw_lines(pg_frame *frame, subnet_list *self) {
    frame->request.job.subnet_count = self->count;
    const float band_top = self->cells.y + self->pitch * (float)self->large;
    for (uint32_t at = 0; at < self->large; at++)
        draw_cells(frame, self, at, 1, self->cells.y + self->pitch * (float)at, self->row_height);
    if (self->large < self->count)
        draw_cells(frame, self, self->large, self->count - self->large, band_top, self->band_height);
    draw_glows(frame, self);
    for (const subnet_line *line = self->lines; line < self->lines + self->large; line++) {
        write_line(frame, self, line, cell_of(self, line, 0), true);
        if (self->pitch - self->row_height >= LANE_HEIGHT * frame->u)
            number_hosts(frame, self, line);
    }
    name_band(frame, self, (pg_rect){self->cells.x, band_top, self->cells.w, self->band_height});
    draw_cursor(frame, self);
}

void pg_draw_subnets(pg_frame *frame, pg_rect *rect) {
    const float u = frame->u;
    subnet_list self = {0};
    const float height =
        list_subnets(frame, &self, fmaxf(rect->h * 0.42f - CARD_MARGINS * u, 2 * LEAST_ROW_HEIGHT * u));
    uint32_t subnets = 0;
    for (uint32_t row = 0; row < PG_SUBNET_ROWS; row++)
        subnets += frame->model->addresses.rows[row].count;
    const pg_rect place = pg_take_top(frame, rect, subnets ? height + CARD_MARGINS * u : 44 * u);
    pg_card card = pg_card_draw(frame, place, "Local networks", NULL);
    if (subnets && card.body.h >= height + 19 * u && card.body.w > 2 * NAME_WIDTH * u) {
        place_columns(frame, &self, card.body);
        draw_lines(frame, &self);
    }
    pg_legend(frame, &card.heading, frame->request.job.map_scale,
              *pg_amount_unit(frame) ? pg_amount_unit(frame) : " packets", frame->measure == PG_MEASURE_RATE);
    const pg_style style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->faint);
    if (subnets > self.count)
        pg_write_next(frame, &card.heading, pg_tinted(style, frame->palette->warning),
                      "+n: more subnets share the row", 14);
    pg_write_next(frame, &card.heading, style,
                  subnets ? pg_format("%s  ·  a cell an address", pg_plural(subnets, "subnet").text).text
                          : "none has IPv4 traffic; --local says which they are",
                  14);
}
