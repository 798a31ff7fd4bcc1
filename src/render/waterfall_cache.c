#include "waterfall_cache.h"

#include <string.h>

#define NO_TRAFFIC (-100.0f)

/* Work is counted in runs of history read, so that a frame does not depend on the clock. */
enum { HURRIED_RUNS = 150000, RUNS_A_ROW = 1000 /* what clearing and finishing one costs */ };

typedef struct row {
    int64_t number;    /* of its step, or -1 */
    uint64_t identity; /* of its step and the buckets that it was made from */
    float highest;
    float decades[PG_WATERFALL_CACHE_COLUMNS]; /* log10 of the rate; NO_TRAFFIC where there was none */
} row;

/* The row being made, which may take several frames. */
typedef struct draft {
    uint64_t identity;
    int64_t from, to, read_to;
    float rates[2][PG_PORTS]; /* of single ports, and of merged runs by their first port */
    float peaks[PG_WATERFALL_CACHE_COLUMNS];
} draft;

struct pg_waterfall_cache {
    pg_waterfall_cache_shape shape;
    pg_span span;
    uint32_t first_port, last_port;               /* in sight */
    uint16_t column_of[PG_PORTS + 1];             /* where each of those starts */
    uint64_t identities[PG_WATERFALL_CACHE_ROWS]; /* this frame's, by step within the span */
    row rows[PG_WATERFALL_CACHE_ROWS];            /* by step, as a ring */
    draft draft;
    float weight; /* turns an amount in the bucket being read into a rate in the draft */
    int64_t runs_left;
    float levels[PG_WATERFALL_CACHE_ROWS * PG_WATERFALL_CACHE_COLUMNS];
};

pg_waterfall_cache *pg_waterfall_cache_create(void) {
    return pg_alloc(1, sizeof(pg_waterfall_cache));
}

static void reshape(pg_waterfall_cache *self, pg_waterfall_cache_shape wanted) {
    if (memcmp(&wanted, &self->shape, sizeof wanted) == 0) /* NOLINT(bugprone-suspicious-memory-comparison) */
        return;
    self->shape = wanted;
    self->first_port = pg_port_at(wanted.left);
    self->last_port = pg_port_at(wanted.left + wanted.width);
    for (uint32_t port = self->first_port; port <= self->last_port + 1; port++) {
        const double column = (pg_port_place(port) - wanted.left) / wanted.width * wanted.columns;
        self->column_of[port] = (uint16_t)PG_CLAMP(column, 0, wanted.columns);
    }
    for (row *line = self->rows; line < self->rows + PG_WATERFALL_CACHE_ROWS; line++) {
        line->number = -1;
        line->identity = 0;
    }
    self->draft.identity = 0;
}

/* NULL for a step that has not been read. One whose history has since changed still shows. */
static const row *row_shown(const pg_waterfall_cache *self, uint32_t step) {
    const row *line = &self->rows[(self->span.first + step) % PG_WATERFALL_CACHE_ROWS];
    return line->number == self->span.first + step ? line : NULL;
}

static int64_t end_of(pg_span span, uint32_t step) {
    return PG_MIN((span.first + step + 1) * span.step, span.to);
}

static void identify(void *context, const pg_bucket *bucket) {
    pg_waterfall_cache *self = context;
    const pg_bucket_info info = pg_bucket_describe(bucket);
    uint32_t first, end;
    pg_span_steps(self->span, info, &first, &end);
    for (uint32_t step = first; step < end; step++) {
        uint64_t mixed = self->identities[step] ^ info.identity;
        self->identities[step] = pg_random(&mixed);
    }
}

/* Merged ports each count as their mean. */
static void add_run(void *context, const pg_run *run) {
    pg_waterfall_cache *self = context;
    const uint32_t port = pg_key_port_number(run->key), first = self->column_of[port];
    const uint32_t end = self->column_of[PG_MIN(port + run->width, self->last_port + 1)];
    float amount =
        (float)(int64_t)(self->shape.unit == PG_UNIT_BITS ? run->counter.bytes * 8 : run->counter.packets);
    if (run->active > 1)
        amount /= (float)run->active;
    float *rate = &self->draft.rates[run->width > 1][port];
    *rate += amount * self->weight;
    for (uint32_t column = first; column < PG_MIN(PG_MAX(end, first + 1), self->shape.columns); column++)
        self->draft.peaks[column] = PG_MAX(self->draft.peaks[column], *rate);
    self->runs_left--;
}

/* Leaves `runs_left` negative only if the bucket had to wait. */
static void read_bucket(void *context, const pg_bucket *bucket) {
    pg_waterfall_cache *self = context;
    draft *made = &self->draft;
    if (self->runs_left <= 0) {
        self->runs_left = -1;
        return;
    }
    const pg_bucket_info info = pg_bucket_describe(bucket);
    const int64_t shared = PG_MIN(info.end, made->to) - PG_MAX(info.start, made->from);
    self->weight =
        (float)shared / (float)(info.end - info.start) * (float)PG_SECOND / (float)(made->to - made->from);
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_side side = 0; side < PG_SIDES; side++)
            if ((self->shape.transports >> transport & 1) && (self->shape.sides >> side & 1))
                pg_bucket_runs(bucket, pg_key_port(transport, side, self->first_port),
                               self->last_port - self->first_port + 1, add_run, self);
    made->read_to = info.end;
    self->runs_left = PG_MAX(self->runs_left, 0);
}

/* Returns false where the frame's work ran out first. */
static bool make_row(pg_waterfall_cache *self, pg_model *model, uint32_t step) {
    const int64_t number = self->span.first + step;
    row *line = &self->rows[number % PG_WATERFALL_CACHE_ROWS];
    draft *made = &self->draft;
    if (line->identity == self->identities[step])
        return true;
    if (self->runs_left <= 0)
        return false;
    if (made->identity != self->identities[step]) {
        memset(made, 0, sizeof *made);
        made->identity = self->identities[step];
        made->from = made->read_to = number * self->span.step;
        made->to = end_of(self->span, step);
    }
    pg_model_history(model, made->read_to, made->to, read_bucket, self);
    if (self->runs_left < 0)
        return false;
    *line = (row){.number = number, .identity = made->identity, .highest = NO_TRAFFIC};
    for (uint32_t column = 0; column < self->shape.columns; column++) {
        line->decades[column] = made->peaks[column] > 0 ? log10f(made->peaks[column]) : NO_TRAFFIC;
        line->highest = PG_MAX(line->highest, line->decades[column]);
    }
    made->identity = 0;
    self->runs_left -= RUNS_A_ROW;
    return true;
}

bool pg_waterfall_cache_refresh(pg_waterfall_cache *self, pg_model *model, pg_span span,
                                pg_waterfall_cache_shape shape, bool hurried) {
    reshape(self, shape);
    self->span = span;
    self->runs_left = hurried ? HURRIED_RUNS : INT64_MAX;
    for (uint32_t step = 0; step < span.count; step++)
        self->identities[step] = pg_random(&(uint64_t){(uint64_t)end_of(span, step)});
    pg_span_history(model, span, identify, self);
    /* A row that was begun comes first, or newer ones could keep any from being finished. */
    for (uint32_t step = 0; step < span.count; step++)
        if (self->identities[step] == self->draft.identity)
            make_row(self, model, step);
    for (uint32_t step = span.count; step-- > 0;)
        if (!make_row(self, model, step))
            return false;
    return true;
}

uint32_t pg_waterfall_cache_unread(const pg_waterfall_cache *self) {
    uint32_t count = 0;
    for (uint32_t step = 0; step < self->span.count; step++)
        count += !row_shown(self, step);
    return count;
}

float pg_waterfall_cache_highest(const pg_waterfall_cache *self) {
    float highest = NO_TRAFFIC;
    for (uint32_t step = 0; step < self->span.count; step++)
        if (row_shown(self, step))
            highest = fmaxf(highest, row_shown(self, step)->highest);
    return powf(10, highest);
}

const float *pg_waterfall_cache_levels(pg_waterfall_cache *self, pg_scale scale) {
    const uint32_t columns = self->shape.columns;
    const float low = log10f(scale.low), gain = (1 - PG_LEAST_LEVEL) / (log10f(scale.high) - low);
    for (uint32_t step = 0; step < self->span.count; step++) {
        const row *line = row_shown(self, step);
        float *levels = self->levels + (self->span.count - 1 - step) * columns;
        for (uint32_t column = 0; column < columns; column++)
            levels[column] = !line ? PG_AFTERGLOW
                             : line->decades[column] == NO_TRAFFIC
                                 ? 0
                                 : PG_LEAST_LEVEL + PG_MAX(line->decades[column] - low, 0.0f) * gain;
    }
    return self->levels;
}
