/* Port against time, newest at the top. A dot shows the highest rate that any of its ports had in its time.
 */
#include <string.h>

#include "../panels.h"

enum { MOST_COLUMNS = 768, MOST_ROWS = 320, LONGEST_SECONDS = 60 };

/* Rows are kept while none of this changes. Compared as bytes, so it has no padding. */
typedef struct shape {
    int64_t step;
    float left, width;
    uint32_t columns, transports, sides, unit;
} shape;

typedef struct row {
    uint64_t identity; /* of its step and the slices that it was made from */
    float highest;
    float decades[MOST_COLUMNS]; /* log10 of the rate; NO_TRAFFIC where there was none */
} row;

#define NO_TRAFFIC (-100.0f)

struct pg_waterfall {
    shape shape;
    pg_span span;
    uint32_t first_port, last_port;   /* in sight */
    uint16_t column_of[PG_PORTS + 1]; /* where each of those starts */
    uint64_t identities[MOST_ROWS];   /* this frame's, by step within the span */
    row rows[MOST_ROWS];              /* by step, as a ring */
    float peaks[MOST_COLUMNS];        /* of the slice being read, as amounts */
    float levels[MOST_ROWS * MOST_COLUMNS];
};

pg_waterfall *pg_waterfall_create(void) {
    return pg_alloc(1, sizeof(pg_waterfall));
}

static void reshape(pg_waterfall *self, shape wanted) {
    if (memcmp(&wanted, &self->shape, sizeof wanted) == 0) /* NOLINT(bugprone-suspicious-memory-comparison) */
        return;
    self->shape = wanted;
    self->first_port = pg_port_at(wanted.left);
    self->last_port = pg_port_at(wanted.left + wanted.width);
    for (uint32_t port = self->first_port; port <= self->last_port + 1; port++) {
        const double column = (pg_port_place(port) - wanted.left) / wanted.width * wanted.columns;
        self->column_of[port] = (uint16_t)PG_CLAMP(column, 0, wanted.columns);
    }
    for (uint32_t at = 0; at < MOST_ROWS; at++)
        self->rows[at].identity = 0;
}

static row *row_at(pg_waterfall *self, uint32_t step) {
    return &self->rows[(self->span.first + step) % MOST_ROWS];
}

static void identify(void *context, const pg_slice *slice) {
    pg_waterfall *self = context;
    const pg_slice_info info = pg_slice_describe(slice);
    uint32_t first, end;
    pg_span_steps(self->span, info, &first, &end);
    for (uint32_t step = first; step < end; step++) {
        uint64_t mixed = self->identities[step] ^ info.identity;
        self->identities[step] = pg_random(&mixed);
    }
}

static void add_run(void *context, const pg_run *run) {
    pg_waterfall *self = context;
    const uint32_t port = pg_key_port_number(run->key);
    const uint32_t first = self->column_of[PG_CLAMP(port, self->first_port, self->last_port)];
    const uint32_t end = self->column_of[PG_MIN(port + run->width, self->last_port + 1)];
    float amount =
        (float)(int64_t)(self->shape.unit == PG_UNIT_BITS ? run->cell.bytes * 8 : run->cell.packets);
    if (run->active > 1)
        amount /= (float)run->active;
    for (uint32_t column = first; column < PG_MIN(PG_MAX(end, first + 1), self->shape.columns); column++)
        self->peaks[column] = PG_MAX(self->peaks[column], amount);
}

static void read_slice(void *context, const pg_slice *slice) {
    pg_waterfall *self = context;
    const pg_slice_info info = pg_slice_describe(slice);
    uint32_t first, end, stale = 0;
    pg_span_steps(self->span, info, &first, &end);
    for (uint32_t step = first; step < end; step++)
        stale += row_at(self, step)->identity != self->identities[step];
    if (!stale)
        return;
    memset(self->peaks, 0, sizeof self->peaks);
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_side side = 0; side < PG_SIDES; side++)
            if ((self->shape.transports >> transport & 1) && (self->shape.sides >> side & 1))
                pg_slice_runs(slice, pg_key_port(transport, side, self->first_port),
                              self->last_port - self->first_port + 1, add_run, self);
    const float seconds = (float)(info.end - info.start) / (float)PG_SECOND;
    for (uint32_t column = 0; column < self->shape.columns; column++) {
        if (self->peaks[column] == 0)
            continue;
        const float decade = log10f(self->peaks[column] / seconds);
        for (uint32_t step = first; step < end; step++) {
            row *line = row_at(self, step);
            line->decades[column] = PG_MAX(line->decades[column], decade);
            line->highest = PG_MAX(line->highest, decade);
        }
    }
}

/* Remakes the rows whose slices have changed. Returns the highest rate. */
static float refresh_rows(pg_waterfall *self, pg_model *model) {
    const pg_span span = self->span;
    const int64_t from = span.first * span.step, to = PG_MIN((span.first + span.count) * span.step, span.to);
    for (uint32_t step = 0; step < span.count; step++)
        self->identities[step] = pg_random(&(uint64_t){(uint64_t)span.first + step});
    pg_model_history(model, from, to, identify, self);
    for (uint32_t step = 0; step < span.count; step++) {
        row *line = row_at(self, step);
        if (line->identity == self->identities[step])
            continue;
        line->highest = NO_TRAFFIC;
        for (uint32_t column = 0; column < self->shape.columns; column++)
            line->decades[column] = NO_TRAFFIC;
    }
    pg_model_history(model, from, to, read_slice, self);
    float highest = 0;
    for (uint32_t step = 0; step < span.count; step++) {
        row_at(self, step)->identity = self->identities[step];
        highest = fmaxf(highest, row_at(self, step)->highest);
    }
    return powf(10, highest);
}

static void draw_rows(pg_frame *frame, pg_rect plot, pg_scale scale) {
    pg_waterfall *self = frame->waterfall;
    const pg_span span = self->span;
    const uint32_t columns = self->shape.columns;
    const float low = log10f(scale.low), gain = (1 - PG_LEAST_LEVEL) / (log10f(scale.high) - low);
    for (uint32_t step = 0; step < span.count; step++) {
        const float *decades = row_at(self, step)->decades;
        float *levels = self->levels + (span.count - 1 - step) * columns;
        for (uint32_t column = 0; column < columns; column++)
            levels[column] = decades[column] == NO_TRAFFIC
                                 ? 0
                                 : PG_MAX(PG_LEAST_LEVEL + (decades[column] - low) * gain, PG_LEAST_LEVEL);
    }
    /* The newest finished row is always at the top, so the picture moves by whole rows and does not shimmer.
     */
    const float rows = fmaxf((float)(span.to - span.from) / (float)span.step,
                             frame->scene->status.ended ? (float)span.count : 0);
    const float shown = fminf(rows, (float)span.count);
    pg_canvas_field(frame->canvas, pg_cut_top(&plot, plot.h * shown / rows),
                    &(pg_field){.levels = self->levels,
                                .columns = columns,
                                .rows = span.count,
                                .sight = {0, 0, (float)columns, shown}});
    pg_canvas_rect(frame->canvas, plot, frame->palette->well);
}

static float x_of(pg_rect plot, pg_rect sight, double port) {
    return plot.x + plot.w * (float)((pg_port_place(port) - sight.x) / sight.w);
}

static void draw_port_axis(pg_frame *frame, pg_rect plot, pg_rect sight, pg_rect below) {
    pg_ruler ruler = {.strip = {plot.x, below.y, plot.w, below.h}};
    for (pg_port_class port_class = PG_CLASS_USER; port_class < PG_CLASSES; port_class++) {
        const float x = x_of(plot, sight, pg_port_class_start(port_class));
        if (pg_ruler_label(frame, &ruler, x, pg_format("%u", pg_port_class_start(port_class)).text))
            pg_canvas_rect(frame->canvas, (pg_rect){x, plot.y, frame->u * 0.8f, plot.h + 3 * frame->u},
                           pg_alpha(frame->palette->faint, 0.55f));
    }
    for (uint32_t port = pg_port_at(sight.x), step; port <= frame->waterfall->last_port;
         port = (port / step + 1) * step) {
        for (step = 1;
             step < PG_PORTS && x_of(plot, sight, port + step) - x_of(plot, sight, port) < 52 * frame->u;)
            step *= 2;
        const float x = x_of(plot, sight, port + 0.5);
        if (pg_ruler_label(frame, &ruler, x, pg_format("%u", port).text))
            pg_canvas_rect(frame->canvas, (pg_rect){x, pg_bottom(plot), frame->u, 3 * frame->u},
                           frame->palette->faint);
    }
}

/* The busiest ports are named above their columns, on two lines. */
static void name_ports(pg_frame *frame, pg_rect plot, pg_rect sight, pg_rect above) {
    pg_top tops[PG_MOST_TOPS];
    const uint32_t count = pg_frame_tops(frame, pg_side_bits(frame->view->sides), tops, PG_MOST_TOPS / 2);
    const float line = floorf((above.h - 4 * frame->u) / 2);
    pg_ruler rulers[] = {{.strip = {plot.x, above.y + line, plot.w, line}, .strong = true},
                         {.strip = {plot.x, above.y, plot.w, line}, .strong = true}};
    for (uint32_t at = 0; at < count; at++) {
        uint32_t earlier = 0;
        while (tops[earlier].port != tops[at].port)
            earlier++;
        const char *service = pg_service_among(frame->view->transports, tops[at].port);
        const pg_label label = pg_format("%u%s%s", tops[at].port, service ? " " : "", service ? service : "");
        const float x = x_of(plot, sight, tops[at].port + 0.5);
        if (earlier == at && (pg_ruler_label(frame, &rulers[0], x, label.text) ||
                              (service && pg_ruler_label(frame, &rulers[1], x, label.text))))
            pg_canvas_rect(frame->canvas,
                           (pg_rect){x - frame->u, plot.y - 4 * frame->u, 2 * frame->u, 3 * frame->u},
                           frame->palette->accent);
    }
}

void pg_draw_waterfall(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_view *view = frame->view;
    const pg_rect sight = pg_sight_of(view);
    pg_waterfall *self = frame->waterfall;
    pg_card card = pg_card_draw(
        frame, rect,
        pg_format("%s ports over time", pg_selection_label(view->transports, view->sides).text).text,
        rect.w > 900 * u ? "each dot is its busiest port" : NULL);
    pg_rect plot = card.body;
    const pg_rect above = pg_cut_top(&plot, 36 * u), below = pg_cut_bottom(&plot, 18 * u),
                  left = pg_cut_left(&plot, 54 * u);
    if (plot.w < 4 * u || plot.h < 1)
        return;
    const uint32_t columns = PG_CLAMP((uint32_t)(plot.w / (2.5f * u)), 1u, (uint32_t)MOST_COLUMNS);
    self->span = pg_span_of(frame, LONGEST_SECONDS * PG_SECOND, MOST_ROWS);
    reshape(self, (shape){self->span.step, sight.x, sight.w, columns, pg_transport_bits(view->transports),
                          pg_side_bits(view->sides), view->unit});
    pg_scale scale = pg_log_scale(
        frame, PG_MEASURE_RATE,
        fmaxf(refresh_rows(self, frame->scene->model), view->unit == PG_UNIT_BITS ? 1e5f : 1000));
    scale.low *= 100; /* a decade below one packet a tick, so that a scan is bright enough to follow */
    draw_rows(frame, plot, scale);
    pg_legend(frame, &card.heading, scale, pg_rate_unit(frame), false);
    pg_time_axis(frame, (pg_rect){left.x, left.y, left.w - 6 * u, left.h}, true, self->span);
    pg_write(frame, (pg_rect){below.x, below.y + 3 * u, left.w - 10 * u, below.h}, PG_TINY, PG_RIGHT, "port");
    draw_port_axis(frame, plot, sight, (pg_rect){below.x, below.y + 3 * u, below.w, below.h});
    name_ports(frame, plot, sight, above);
    const float x = x_of(plot, sight, view->cursor.first),
                width = fmaxf(x_of(plot, sight, view->cursor.last + 1) - x, 2 * u);
    if (view->cursor.kind == PG_TARGET_PORTS && x >= plot.x - 1 && x < pg_right(plot)) {
        frame->anchor = (pg_rect){x - u, plot.y, fminf(width, pg_right(plot) - x) + 2 * u, plot.h};
        pg_canvas_outline(frame->canvas, frame->anchor, u, pg_alpha(frame->palette->text, 0.6f));
    }
    pg_frame_hit(
        frame,
        (pg_hit){.rect = plot,
                 .chart = PG_CHART_WATERFALL,
                 .sight = sight,
                 .zooms = true,
                 .columns = columns,
                 .target = {.kind = PG_TARGET_PORTS, .sides = view->sides, .transports = view->transports}});
}
