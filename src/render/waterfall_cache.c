#include "waterfall_cache.h"

#include <string.h>

/* The CPU's batches are counted in entries of history, so that a frame does not depend on the clock. The
 * device's are bounded by their bytes alone. */
enum { CPU_BATCH_ENTRIES = 150000, ENTRIES_A_ROW = 1000 /* what clearing and finishing one costs */ };

/* A row that already shows can wait, when history has shrunk many buckets at once. */
enum { REMAKING_BYTES = 256 << 10 };

enum { PREFETCHED_BUCKETS = 2 /* of the row that is made next */ };

_Static_assert((int)PG_LARGEST_PORT_EXCERPT <= (int)PG_BATCH_BYTES, "an empty batch takes any excerpt");

typedef struct row {
    int64_t number;    /* of its step, or -1 */
    uint64_t identity; /* of its step and the buckets that it was made from */
    float highest;     /* in decades */
} row;

/* Keys in sight. A bucket has two excerpts of them: of single keys, and of merged ones. */
typedef struct source {
    pg_key_range keys;
    uint32_t origin; /* see pg_waterfall_part */
} source;

struct pg_waterfall_cache {
    pg_waterfall_shape shape;
    pg_span span;
    uint32_t last_value;              /* in sight */
    uint16_t column_of[PG_PORTS + 1]; /* where each value in sight starts */
    source sources[PG_PORT_TRANSPORTS * PG_PORT_SIDES];
    uint32_t source_count;
    pg_step_history steps[PG_WATERFALL_ROWS];
    row rows[PG_WATERFALL_ROWS]; /* by step, as a ring */

    /* The row that the last batch left unfinished, or 0, and how many of its excerpts are done. */
    uint64_t unfinished;
    uint32_t excerpts_done;
};

typedef struct batch_builder {
    pg_waterfall_job job;
    pg_waterfall_batch *batch;
    const pg_model_copy *model;
    int64_t entries_left;
    uint32_t steps[PG_WATERFALL_ROWS]; /* of its rows */
} batch_builder;

pg_waterfall_cache *pg_waterfall_cache_create(void) {
    return pg_alloc(1, sizeof(pg_waterfall_cache));
}

void pg_waterfall_cache_forget(pg_waterfall_cache *self) {
    self->shape = (pg_waterfall_shape){0};
}

static void add_source(pg_waterfall_cache *self, uint32_t origin, uint32_t first_value) {
    self->sources[self->source_count++] =
        (source){{origin + first_value, self->last_value - first_value + 1}, origin};
}

static void lay_out_ports(pg_waterfall_cache *self) {
    const pg_waterfall_shape shape = self->shape;
    const uint32_t first = pg_port_at(shape.left);
    self->last_value = pg_port_at(shape.left + shape.width);
    for (uint32_t port = first; port <= self->last_value + 1; port++) {
        const double column = (pg_port_place(port) - shape.left) / shape.width * shape.columns;
        self->column_of[port] = (uint16_t)PG_CLAMP(column, 0, shape.columns);
    }
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_side side = 0; side < PG_PORT_SIDES; side++)
            if (shape.transports >> transport & shape.sides >> side & 1)
                add_source(self, pg_key_port(transport, side, 0), first);
}

/* The frames that are too long for a counter of their own count as the longest that has one. */
static void lay_out_lengths(pg_waterfall_cache *self) {
    const pg_waterfall_shape shape = self->shape;
    const pg_rect viewport = {.x = shape.left, .w = shape.width};
    uint32_t first = 0, next = 0;
    for (uint32_t column = 0; column < shape.columns; column++) {
        const pg_length_range lengths = pg_lengths_in_column(shape.bins, viewport, shape.columns, column);
        if (column == 0)
            first = next = PG_MIN(lengths.first, PG_PORTS - 1u);
        self->last_value = PG_MIN(lengths.last, PG_PORTS - 1u);
        while (next <= self->last_value)
            self->column_of[next++] = (uint16_t)column;
    }
    self->column_of[next] = (uint16_t)shape.columns;
    const bool frames = shape.kind == PG_PICK_FRAME_LENGTHS;
    add_source(self, frames ? PG_KEY_FRAME_LENGTHS : PG_KEY_UDP_LENGTHS, first);
    if (frames && self->last_value == PG_PORTS - 1)
        add_source(self, PG_KEY_LONG_FRAMES - self->last_value, self->last_value);
}

static void reshape(pg_waterfall_cache *self, pg_heatmap_texture *heatmap, pg_waterfall_shape wanted) {
    if (memcmp(&wanted, &self->shape, sizeof wanted) == 0) /* NOLINT(bugprone-suspicious-memory-comparison) */
        return;
    self->shape = wanted;
    self->source_count = 0;
    (wanted.kind == PG_PICK_PORTS ? lay_out_ports : lay_out_lengths)(self);
    pg_heatmap_texture_set_columns(heatmap, self->column_of);
    for (row *line = self->rows; line < self->rows + PG_WATERFALL_ROWS; line++)
        *line = (row){.number = -1};
    self->unfinished = 0;
}

static uint32_t slot_of(const pg_waterfall_cache *self, uint32_t step) {
    return (uint32_t)((self->span.first + step) % PG_WATERFALL_ROWS);
}

/* A row whose history has changed since it was made still shows. */
static bool is_shown(const pg_waterfall_cache *self, uint32_t step) {
    return self->rows[slot_of(self, step)].number == self->span.first + step;
}

static bool is_current(const pg_waterfall_cache *self, uint32_t step) {
    return self->rows[slot_of(self, step)].identity == self->steps[step].identity;
}

/* `index` counts through the excerpts of the step's buckets. Returns false where the batch is full. */
static bool add_excerpt(const pg_waterfall_cache *self, batch_builder *builder, uint32_t step,
                        uint32_t index) {
    const source from = self->sources[index / 2 % self->source_count];
    pg_waterfall_job *job = &builder->job;
    if (builder->entries_left <= 0 || job->part_count == PG_BATCH_PARTS)
        return false;
    const pg_history_item *item =
        &builder->model->history[self->steps[step].first_bucket + index / 2 / self->source_count];
    pg_excerpt *excerpt = (pg_excerpt *)(builder->batch->excerpts + job->size / sizeof(uint64_t));
    const size_t room = PG_BATCH_BYTES - job->size;
    const size_t size =
        pg_bucket_excerpt(item->bucket, from.keys.first, from.keys.count, index % 2, excerpt, room);
    if (size == 0 || size > room)
        return size == 0;
    builder->batch->parts[job->part_count++] =
        (pg_waterfall_part){job->size, from.origin, pg_span_weight(self->span, step, item->info)};
    job->size += (uint32_t)size;
    builder->entries_left -= excerpt->entries;
    return true;
}

/* Returns false where the batch is full. A row that does not fit is begun only if it is the first. */
static bool add_row(pg_waterfall_cache *self, batch_builder *builder, uint32_t step) {
    pg_waterfall_job *job = &builder->job;
    const pg_waterfall_job before = *job;
    const bool resumes = job->row_count == 0 && self->steps[step].identity == self->unfinished;
    const uint32_t end = self->steps[step].bucket_count * self->source_count * 2;
    uint32_t index = resumes ? self->excerpts_done : 0;
    const pg_step_history next = self->steps[step - (step > 0)];
    for (uint32_t at = 0; at < PG_MIN(next.bucket_count, (uint32_t)PREFETCHED_BUCKETS); at++)
        pg_bucket_prefetch(builder->model->history[next.first_bucket + at].bucket);
    while (index < end && add_excerpt(self, builder, step, index))
        index++;
    if (index < end && job->row_count > 0) {
        *job = before;
        return false;
    }
    if (job->row_count == 0) {
        job->resumes = resumes;
        job->unfinished = index < end;
        self->unfinished = job->unfinished ? self->steps[step].identity : 0;
        self->excerpts_done = index;
    }
    builder->steps[job->row_count] = step;
    builder->batch->rows[job->row_count++] =
        (pg_waterfall_row){slot_of(self, step), before.part_count, job->part_count - before.part_count};
    builder->entries_left -= ENTRIES_A_ROW;
    return index == end && builder->entries_left > 0;
}

static void make_batch(pg_waterfall_cache *self, const pg_frame *frame) {
    pg_heat_staging *staging = pg_heatmap_texture_staging(frame->heatmap);
    batch_builder builder = {
        .job = {.unit = self->shape.unit, .columns = self->shape.columns, .last_value = self->last_value},
        .batch = &staging->batch,
        .model = frame->model,
        .entries_left = pg_heatmap_texture_on_cuda(frame->heatmap) ? INT64_MAX : CPU_BATCH_ENTRIES};
    /* A row that was begun comes first, or newer ones could keep any from being finished. */
    uint32_t begun = 0;
    while (begun < self->span.count && self->steps[begun].identity != self->unfinished)
        begun++;
    bool has_room = begun == self->span.count || add_row(self, &builder, begun);
    for (uint32_t step = self->span.count; has_room && step-- > 0;)
        if (step != begun && !is_current(self, step) &&
            !(frame->hurried && is_shown(self, step) && builder.job.size > REMAKING_BYTES))
            has_room = add_row(self, &builder, step);
    pg_heatmap_texture_make_rows(frame->heatmap, &builder.job);
    for (uint32_t at = 0; at < builder.job.row_count && !builder.job.unfinished; at++) {
        const uint32_t step = builder.steps[at];
        self->rows[slot_of(self, step)] =
            (row){self->span.first + step, self->steps[step].identity, staging->highest[at]};
    }
}

static bool is_whole(const pg_waterfall_cache *self) {
    for (uint32_t step = 0; step < self->span.count; step++)
        if (!is_current(self, step))
            return false;
    return true;
}

bool pg_waterfall_cache_refresh(pg_waterfall_cache *self, const pg_frame *frame, pg_span span,
                                pg_waterfall_shape shape) {
    reshape(self, frame->heatmap, shape);
    self->span = span;
    pg_span_history(frame->model, span, self->steps);
    for (bool may_work = true; may_work && !is_whole(self); may_work = !frame->hurried)
        make_batch(self, frame);
    return is_whole(self);
}

uint32_t pg_waterfall_cache_unread(const pg_waterfall_cache *self) {
    uint32_t count = 0;
    for (uint32_t step = 0; step < self->span.count; step++)
        count += !is_shown(self, step);
    return count;
}

float pg_waterfall_cache_highest(const pg_waterfall_cache *self) {
    float highest = PG_NO_TRAFFIC;
    for (uint32_t step = 0; step < self->span.count; step++)
        if (is_shown(self, step))
            highest = fmaxf(highest, self->rows[slot_of(self, step)].highest);
    return powf(10, highest);
}

pg_waterfall_picture pg_waterfall_cache_picture(const pg_waterfall_cache *self, pg_scale scale) {
    const uint32_t rows = self->span.count;
    const float low = log10f(scale.low);
    pg_waterfall_picture picture = {.columns = self->shape.columns,
                                    .rows = rows,
                                    .newest_slot = rows ? slot_of(self, rows - 1) : 0,
                                    .low = low,
                                    .gain = (1 - PG_LEAST_LEVEL) / (log10f(scale.high) - low)};
    for (uint32_t y = 0; y < rows; y++)
        picture.unread[y / 32] |= (uint32_t)!is_shown(self, rows - 1 - y) << y % 32;
    return picture;
}
