/* History into a waterfall's rows: the arithmetic that the CPU and the kernels share. Its axis has 65,536
 * values, which are ports or lengths. A dot is the mean rate, over its row's time, of its busiest value. Rows
 * are kept in a ring, as the logarithms of those rates. */
#pragma once

#include "portglow/render/heat.h"
#include "portglow/store/bucket_excerpt.h"

#define PG_NO_TRAFFIC (-100.0f) /* in place of a logarithm */

enum { PG_WATERFALL_COLUMNS = 768, PG_WATERFALL_ROWS = 320, PG_BATCH_PARTS = 8192, PG_BATCH_BYTES = 2 << 20 };

/* One excerpt of a bucket. */
typedef struct pg_waterfall_part {
    uint32_t offset; /* in the batch's `excerpts` */
    uint32_t origin; /* a key less this is its value on the axis */
    float weight;    /* turns its amounts into rates over the row */
} pg_waterfall_part;

typedef struct pg_waterfall_row {
    uint32_t slot; /* in the ring */
    uint32_t first_part, part_count;
} pg_waterfall_row;

/* Only the first row may be begun in one batch and finished in a later one. */
typedef struct pg_waterfall_job {
    pg_unit unit;
    uint32_t columns, last_value; /* in sight */
    uint32_t row_count, part_count, size;
    bool resumes;    /* the first row goes on from the last batch */
    bool unfinished; /* it is the only row, and has more to come */
} pg_waterfall_job;

typedef struct pg_waterfall_batch {
    pg_waterfall_row rows[PG_WATERFALL_ROWS];
    pg_waterfall_part parts[PG_BATCH_PARTS];
    uint64_t excerpts[PG_BATCH_BYTES / sizeof(uint64_t)];
} pg_waterfall_batch;

/* Which of the ring's rows make the picture, and its colours. */
typedef struct pg_waterfall_picture {
    uint32_t columns, rows; /* no rows means no waterfall */
    uint32_t newest_slot;
    uint32_t unread[PG_WATERFALL_ROWS / 32]; /* a bit for each row, from the top, that has nothing yet */
    float low, gain;                         /* the scale's foot in decades, and levels to a decade */
} pg_waterfall_picture;

PG_SHARED const pg_excerpt *pg_waterfall_excerpt(const pg_waterfall_batch *batch, pg_waterfall_part part) {
    return (const pg_excerpt *)(batch->excerpts + part.offset / sizeof(uint64_t));
}

/* Merged values each count as their mean. */
PG_SHARED float pg_waterfall_rate(const pg_waterfall_job *job, const pg_run *run, float weight) {
    float amount =
        (float)(int64_t)(job->unit == PG_UNIT_BITS ? run->counter.bytes * 8 : run->counter.packets);
    if (run->active > 1)
        amount /= (float)run->active;
    return amount * weight;
}

/* The columns that a run of values lies in, as [*first, *end). `column_of` gives where each value in sight
 * starts. */
PG_SHARED void pg_waterfall_columns(const pg_waterfall_job *job, const uint16_t *column_of, uint32_t value,
                                    uint32_t width, uint32_t *first, uint32_t *end) {
    *first = column_of[value];
    *end = column_of[PG_MIN(value + width, job->last_value + 1)];
    *end = PG_MIN(PG_MAX(*end, *first + 1), job->columns);
}

PG_SHARED float pg_waterfall_decades(float peak) {
    return peak > 0 ? log10f(peak) : PG_NO_TRAFFIC;
}

PG_SHARED pg_texel pg_waterfall_texel(const pg_waterfall_picture *picture, const float *ring, uint32_t x,
                                      uint32_t y) {
    const uint32_t slot = (picture->newest_slot + PG_WATERFALL_ROWS - y) % PG_WATERFALL_ROWS;
    pg_texel texel = {PG_AFTERGLOW, 0};
    if (!(picture->unread[y / 32] >> y % 32 & 1)) {
        const float decades = ring[slot * PG_WATERFALL_COLUMNS + x];
        texel.level = decades == PG_NO_TRAFFIC
                          ? 0
                          : PG_LEAST_LEVEL + PG_MAX(decades - picture->low, 0.0f) * picture->gain;
    }
    return texel;
}
