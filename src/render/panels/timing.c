/* The timing overlay: the only part of a frame that reads the wall clock. */
#include <stdlib.h>

#include "../panels.h"
#include "portglow/base/timing.h"

enum { SAMPLES = 150 };
_Static_assert((int)SAMPLES <= (int)PG_MOST_STEPS, "a frame is a step of the plot");

typedef struct sample {
    int64_t when, totals[PG_STAGES];
    uint64_t packets;
} sample;

/* Running totals at each of the last frames, while the overlay is open. */
struct pg_stage_log {
    sample samples[SAMPLES + 1];
    uint64_t count;
};

pg_stage_log *pg_stage_log_create(void) {
    return pg_alloc(1, sizeof(pg_stage_log));
}

static const sample *sample_at(const pg_stage_log *log, uint32_t age) {
    return &log->samples[(log->count - 1 - age) % (SAMPLES + 1)];
}

static int by_value(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Sorts the times. */
static void write_row(pg_frame *frame, pg_table *table, const char *name, pg_color color, float *times,
                      uint32_t count) {
    if (!pg_table_next(table))
        return;
    pg_rect cell = table->cells[0];
    qsort(times, count, sizeof *times, by_value);
    pg_swatch(frame, &cell, color);
    pg_write(frame, cell, PG_BODY, PG_LEFT, name);
    pg_table_write(frame, table, 1, PG_BODY, count ? pg_format("%.2f ms", times[count / 2]).text : "–");
    pg_table_write(frame, table, 2, PG_BODY,
                   count ? pg_format("%.2f ms", times[count * 99 / 100]).text : "–");
}

static void draw_stages(pg_frame *frame, pg_rect body, uint32_t frames) {
    static const pg_column columns[] = {{"time a frame", PG_FREE(80), PG_LEFT, 0},
                                        {"median", 84, PG_RIGHT, 0},
                                        {"99th percentile", 104, PG_RIGHT, 0}};
    float times[PG_STAGES][PG_MOST_STEPS], sums[SAMPLES] = {0}, highest = 0.1f;
    for (uint32_t at = 0; at < frames; at++) {
        const sample *before = sample_at(frame->stage_log, frames - at),
                     *after = sample_at(frame->stage_log, frames - at - 1);
        for (pg_stage stage = 0; stage < PG_STAGES; stage++)
            sums[at] += times[stage][at] =
                (float)(after->totals[stage] - before->totals[stage]) / (float)PG_MILLISECOND;
        highest = fmaxf(highest, sums[at]);
    }
    const pg_rect rows = pg_cut_bottom(&body, (18 + 19 * (PG_STAGES + 1)) * frame->u + PG_STAGES);
    pg_rect plot = pg_inset(body, 0, 10 * frame->u);
    if (plot.h >= 20 * frame->u) {
        const pg_span span = {.from = (int64_t)frames - SAMPLES, .to = frames, .step = 1, .count = frames};
        pg_value_axis(frame, &plot, (pg_scale){0, pg_round_up(highest)}, "ms");
        pg_plot_stack(frame, plot, span, pg_round_up(highest), times, frame->palette->series, PG_STAGES);
    }
    pg_table table = pg_table_begin(frame, rows, columns, PG_COUNT(columns), PG_STAGES + 1);
    for (pg_stage stage = 0; stage < PG_STAGES; stage++)
        write_row(frame, &table, pg_stage_name(stage), frame->palette->series[stage], times[stage], frames);
    write_row(frame, &table, "all", 0, sums, frames);
}

static void write_fact(pg_frame *frame, pg_rect *body, const char *name, const char *value) {
    pg_rect line = pg_cut_top(body, 17 * frame->u);
    pg_write(frame, pg_cut_left(&line, 72 * frame->u), PG_TINY, PG_LEFT, name);
    pg_write(frame, line, PG_SMALL, PG_LEFT, value);
}

void pg_draw_timing(pg_frame *frame) {
    pg_stage_log *log = frame->stage_log;
    if (!frame->view->timing) {
        log->count = 0;
        return;
    }
    sample *now = &log->samples[log->count++ % (SAMPLES + 1)];
    *now = (sample){.when = pg_now(), .packets = frame->data->status.packets};
    for (pg_stage stage = 0; stage < PG_STAGES; stage++)
        now->totals[stage] = pg_timing_total(stage);

    const float u = frame->u;
    const uint32_t frames = (uint32_t)PG_MIN(log->count - 1, (uint64_t)SAMPLES);
    const sample *then = sample_at(log, frames);
    const double seconds = (double)(now->when - then->when) / PG_SECOND;
    const pg_rect place = {pg_right(frame->stage) - 372 * u, frame->stage.y, 372 * u,
                           fminf(362 * u, frame->stage.h)};
    pg_rect body = pg_overlay(frame, pg_keep_inside(place, frame->stage), true),
            heading = pg_cut_top(&body, 24 * u);
    pg_write_next(frame, &heading, pg_text_style(frame, PG_HEADING, PG_LEFT), "Timing", 10);
    if (frames)
        pg_write(frame, heading, PG_BODY, PG_RIGHT,
                 pg_format("%.1f frames/s  ·  %s", frames / seconds,
                           pg_rate_label((double)(now->packets - then->packets) / seconds, "pps").text)
                     .text);
    char interop[320];
    snprintf(interop, sizeof interop, "%s%s", frame->info.interop ? "in use" : "no: ", frame->info.why_not);
    write_fact(frame, &body, "counted on", frame->data->counted_on ? frame->data->counted_on : "unknown");
    write_fact(frame, &body, "drawn on", frame->info.gl_renderer);
    write_fact(frame, &body, "interop", interop);
    draw_stages(frame, body, frames);
}
