/* The timing panel: the only part of a frame that reads the wall clock. */
#include <stdlib.h>

#include "../panels.h"
#include "portglow/base/timing.h"

enum { SAMPLES = 150, STEPS = 100, DRAWING_STAGES = PG_STAGES - PG_STAGE_HEAT };

#define STEP (100 * PG_MILLISECOND)
#define TALLEST 50.0f         /* ms: one slow frame must not flatten the rest */
#define BUDGET (1000.0f / 60) /* milliseconds */

/* Those from PG_STAGE_HEAT on make a frame. The others run meanwhile, on other threads. */
static const char *const meanings[PG_STAGES] = {
    [PG_STAGE_READ] = "packets out of the file",   [PG_STAGE_COPY] = "their headers to the GPU",
    [PG_STAGE_CLASSIFY] = "headers into counters", [PG_STAGE_HEAT] = "counters into colours",
    [PG_STAGE_MAP] = "those into the texture",     [PG_STAGE_DRAW] = "layout, text and OpenGL"};

typedef struct sample {
    int64_t when, totals[PG_STAGES];
    uint64_t packets;
} sample;

/* The frame that took longest, of those in a step of the chart. */
typedef struct slowest_frame {
    int64_t step;
    float sum, times[DRAWING_STAGES];
} slowest_frame;

/* While the panel is open. Both are rings. */
struct pg_stage_log {
    sample samples[SAMPLES + 1]; /* running totals at each frame */
    uint64_t count;
    slowest_frame slowest[STEPS];
};

pg_stage_log *pg_stage_log_create(void) {
    return pg_alloc(1, sizeof(pg_stage_log));
}

static const sample *sample_at(const pg_stage_log *log, uint32_t age) {
    return &log->samples[(log->count - 1 - age) % (SAMPLES + 1)];
}

/* In milliseconds, of the stages from `first` to `end`. */
static float time_at(const pg_stage_log *log, uint32_t age, pg_stage first, pg_stage end) {
    int64_t sum = 0;
    for (pg_stage stage = first; stage < end; stage++)
        sum += sample_at(log, age)->totals[stage] - sample_at(log, age + 1)->totals[stage];
    return (float)sum / (float)PG_MILLISECOND;
}

/* A frame stands for every step since the one before it. */
static void add_sample(pg_stage_log *log, uint64_t packets) {
    sample *now = &log->samples[log->count++ % (SAMPLES + 1)];
    *now = (sample){.when = pg_now(), .packets = packets};
    for (pg_stage stage = 0; stage < PG_STAGES; stage++)
        now->totals[stage] = pg_timing_total(stage);
    if (log->count == 1)
        return;
    slowest_frame last = {.sum = time_at(log, 0, PG_STAGE_HEAT, PG_STAGES)};
    for (uint32_t at = 0; at < DRAWING_STAGES; at++)
        last.times[at] = time_at(log, 0, PG_STAGE_HEAT + at, PG_STAGE_HEAT + at + 1);
    const int64_t newest = now->when / STEP;
    for (last.step = PG_CLAMP(sample_at(log, 1)->when / STEP + 1, PG_MAX(newest - STEPS + 1, 0), newest);
         last.step <= newest; last.step++) {
        slowest_frame *kept = &log->slowest[last.step % STEPS];
        if (kept->step != last.step || kept->sum < last.sum)
            *kept = last;
    }
}

static void draw_budget(pg_frame *frame, pg_rect plot, float high) {
    const float u = frame->u, y = pg_bottom(plot) - plot.h * BUDGET / high;
    pg_draw_list_rect(frame->draw_list, (pg_rect){plot.x, y, plot.w, u}, frame->palette->bad);
    pg_draw_list_text(frame->draw_list, (pg_rect){plot.x + 4 * u, y - 14 * u, plot.w - 4 * u, 13 * u},
                      pg_tinted(pg_text_style(frame, PG_TINY, PG_LEFT), frame->palette->text),
                      pg_format("budget at 60 Hz: %.1f ms", (double)BUDGET).text);
}

static void draw_chart(pg_frame *frame, pg_rect plot) {
    const float u = frame->u;
    const pg_stage_log *log = frame->stage_log;
    const int64_t first = sample_at(log, 0)->when / STEP - STEPS + 1;
    float times[DRAWING_STAGES][PG_MOST_STEPS] = {0}, highest = BUDGET;
    for (const slowest_frame *kept = log->slowest; kept < log->slowest + STEPS; kept++) {
        if (kept->step < first || kept->sum == 0)
            continue;
        for (uint32_t at = 0; at < DRAWING_STAGES; at++)
            times[at][kept->step - first] = kept->times[at] * fminf(TALLEST / kept->sum, 1);
        highest = fmaxf(highest, kept->sum);
    }
    pg_write(frame, pg_cut_top(&plot, 18 * u), PG_SMALL, PG_LEFT, "The slowest frame of each 0.1 s");
    const pg_rect above = pg_cut_top(&plot, 16 * u);
    if (highest > TALLEST)
        pg_draw_list_text(
            frame->draw_list, above, pg_tinted(pg_text_style(frame, PG_TINY, PG_RIGHT), frame->palette->bad),
            pg_format("cut off: up to %s", pg_text_duration((int64_t)((double)highest * PG_MILLISECOND)).text)
                .text);
    const pg_rect strip = pg_cut_bottom(&plot, 17 * u);
    const float high = pg_round_up(fminf(highest, TALLEST));
    pg_value_axis(frame, &plot, (pg_scale){0, high}, "ms");
    pg_plot_stack(frame, plot, (pg_span){.to = STEPS, .step = 1, .count = STEPS}, high, times,
                  frame->palette->series + PG_STAGE_HEAT, DRAWING_STAGES);
    draw_budget(frame, plot, high);
    static const char *const ticks[] = {"−10 s", "−5 s", "now"};
    pg_ruler ruler = {.strip = {plot.x, strip.y + 2 * u, plot.w, strip.h}};
    for (size_t at = 0; at < PG_COUNT(ticks); at++)
        pg_ruler_label(frame, &ruler, plot.x + plot.w * (float)at / 2, ticks[at]);
}

static int by_value(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static uint32_t frames_logged(const pg_stage_log *log) {
    return (uint32_t)PG_MIN(log->count - 1, (uint64_t)SAMPLES);
}

static void write_times(pg_frame *frame, const pg_table *table, pg_stage first, pg_stage end) {
    const uint32_t count = frames_logged(frame->stage_log);
    float times[SAMPLES];
    for (uint32_t age = 0; age < count; age++)
        times[age] = time_at(frame->stage_log, age, first, end);
    qsort(times, count, sizeof *times, by_value);
    pg_table_write(frame, table, 2, PG_BODY, count ? pg_format("%.2f", times[count / 2]).text : "–");
    pg_table_write(frame, table, 3, PG_BODY, count ? pg_format("%.2f", times[count * 99 / 100]).text : "–");
}

/* A row for each stage, and for a frame's one for their sum. */
static void draw_stages(pg_frame *frame, pg_rect *body, const char *title, pg_stage first, pg_stage end) {
    const pg_column columns[] = {{title, PG_FREE(70), PG_LEFT, 0},
                                 {"in milliseconds", 152, PG_LEFT, 2},
                                 {"median", 48, PG_RIGHT, 0},
                                 {"99%", 56, PG_RIGHT, 1}};
    const bool drawing = first == PG_STAGE_HEAT;
    const uint32_t rows = end - first + drawing;
    const pg_rect rect = pg_take_top(frame, body, ceilf(17 * frame->u) + (float)rows * ceilf(19 * frame->u));
    if (rect.h < 36 * frame->u)
        return;
    pg_table table = pg_table_begin(frame, rect, columns, PG_COUNT(columns), rows);
    for (pg_stage stage = first; stage < end && pg_table_next(&table); stage++) {
        pg_rect name = table.cells[0];
        if (drawing)
            pg_swatch(frame, &name, frame->palette->series[stage]);
        pg_write(frame, name, PG_BODY, PG_LEFT, pg_stage_name(stage));
        pg_table_write(frame, &table, 1, PG_TINY, meanings[stage]);
        write_times(frame, &table, stage, stage + 1);
    }
    if (drawing && pg_table_next(&table)) {
        pg_table_write(frame, &table, 0, PG_STRONG, "in all");
        write_times(frame, &table, first, end);
    }
}

static void write_fact(pg_frame *frame, pg_rect *body, const char *name, const char *value) {
    pg_rect line = pg_cut_top(body, 17 * frame->u);
    pg_write(frame, pg_cut_left(&line, 72 * frame->u), PG_TINY, PG_LEFT, name);
    pg_write(frame, line, PG_SMALL, PG_LEFT, value);
}

void pg_draw_timing(pg_frame *frame, pg_rect *rect) {
    pg_stage_log *log = frame->stage_log;
    if (!frame->view->timing) {
        log->count = 0;
        return;
    }
    add_sample(log, frame->data->status.packets);
    const float u = frame->u;
    const uint32_t frames = frames_logged(log);
    const sample *now = sample_at(log, 0), *then = sample_at(log, frames);
    const double seconds = (double)(now->when - then->when) / PG_SECOND;
    pg_card card =
        pg_card_draw(frame, pg_take_right(frame, rect, fminf(356 * u, rect->w * 0.4f)), "Timing", NULL);
    if (frames)
        pg_write(frame, card.heading, PG_BODY, PG_RIGHT,
                 pg_format("%.1f frames/s  ·  %s", frames / seconds,
                           pg_rate_label((double)(now->packets - then->packets) / seconds, "pps").text)
                     .text);
    char interop[320];
    snprintf(interop, sizeof interop, "%s%s", frame->info.interop ? "in use" : "no: ", frame->info.why_not);
    write_fact(frame, &card.body, "counted on",
               frame->data->counted_on ? frame->data->counted_on : "unknown");
    write_fact(frame, &card.body, "drawn on", frame->info.gl_renderer);
    write_fact(frame, &card.body, "interop", interop);
    pg_cut_top(&card.body, PG_GAP * u);
    if (card.body.h >= 300 * u)
        draw_chart(frame, pg_take_top(frame, &card.body, card.body.h - 196 * u));
    draw_stages(frame, &card.body, "a frame", PG_STAGE_HEAT, PG_STAGES);
    draw_stages(frame, &card.body, "meanwhile", PG_STAGE_READ, PG_STAGE_HEAT);
}
