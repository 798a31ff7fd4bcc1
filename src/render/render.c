#include <GL/glew.h>
#include <stdlib.h>

#include "portglow/base/timing.h"
#include "render_state.h"
#include "waterfall_cache.h"

pg_renderer *pg_render_create(const pg_render_desc *desc, pg_error *error) {
    if (!pg_gl_load(error))
        return NULL;
    pg_renderer *renderer = pg_alloc(1, sizeof *renderer);
    pg_frame *frame = &renderer->frame;
    frame->draw_list = pg_alloc(1, sizeof *frame->draw_list);
    pg_draw_list_begin(frame->draw_list, (pg_rect){0}, pg_palette_of(PG_THEME_DARK));
    if (!(frame->draw_list->atlas = pg_atlas_create(error)) || !(renderer->gl = pg_gl_draw_create(error))) {
        pg_render_destroy(renderer);
        return NULL;
    }
    frame->heatmap = pg_heatmap_texture_create(desc);
    frame->waterfall = pg_waterfall_cache_create();
    frame->stage_log = pg_stage_log_create();
    snprintf(frame->info.gl_renderer, sizeof frame->info.gl_renderer, "%s", glGetString(GL_RENDERER));
    return renderer;
}

void pg_render_destroy(pg_renderer *renderer) {
    if (!renderer)
        return;
    pg_heatmap_texture_destroy(renderer->frame.heatmap);
    pg_gl_draw_destroy(renderer->gl);
    pg_atlas_destroy(renderer->frame.draw_list->atlas);
    free(renderer->frame.draw_list);
    free(renderer->frame.waterfall);
    free(renderer->frame.stage_log);
    free(renderer);
}

pg_render_info pg_render_describe(const pg_renderer *renderer) {
    pg_render_info info = renderer->frame.info;
    pg_heatmap_texture_describe(renderer->frame.heatmap, &info);
    return info;
}

uint32_t pg_render_timeline_columns(pg_renderer *renderer, const pg_view *view, uint32_t width,
                                    uint32_t height, int64_t length) {
    pg_frame *frame = &renderer->frame;
    pg_frame_set_scale(frame, view, width, height);
    return pg_timeline_columns(frame, pg_page_of(frame, (pg_rect){.w = (float)width}), length);
}

static void lay_out(pg_renderer *renderer, const pg_frame_data *data) {
    pg_frame *frame = &renderer->frame;
    const int64_t started = pg_now();
    pg_frame_begin(frame, data);
    pg_draw_view(frame);
    if (pg_atlas_recycle(frame->draw_list->atlas)) {
        pg_frame_begin(frame, data);
        pg_draw_view(frame);
    }
    const int64_t heating = pg_heatmap_texture_take_time(frame->heatmap);
    pg_timing_add(PG_STAGE_HEAT, heating);
    pg_timing_add(PG_STAGE_DRAW, pg_now() - started - heating);
}

/* A frame during which the device is lost is made again, on the CPU. */
void pg_render_compose(pg_renderer *renderer, const pg_frame_data *data) {
    pg_frame *frame = &renderer->frame;
    /* Only a view's chart, and the overview's histogram beside it, come from the heat texture. */
    const bool has_heat = !data->view.inspection.open && pg_chart_of(data->view.id) != PG_CHART_NONE;
    const pg_measure table = data->view.id == PG_VIEW_UNUSUAL ? PG_MEASURE_RATE : data->model.measure;
    for (bool lost = true; lost;) {
        frame->info = pg_render_describe(renderer);
        pg_heatmap_texture_follow(frame->heatmap, &data->model);
        if (has_heat)
            pg_heatmap_texture_begin(frame->heatmap, table);
        lay_out(renderer, data);
        if (has_heat)
            pg_heatmap_texture_run(frame->heatmap, &frame->request);
        lost = frame->info.cuda && !pg_heatmap_texture_on_cuda(frame->heatmap);
        if (lost)
            pg_waterfall_cache_forget(frame->waterfall);
    }
}

bool pg_render_draw(pg_renderer *renderer, pg_error *error) {
    const pg_frame *frame = &renderer->frame;
    return pg_gl_draw_list(renderer->gl, frame->draw_list, pg_heatmap_texture_name(frame->heatmap), error);
}

void pg_render_hurry(pg_renderer *renderer, bool hurried) {
    renderer->frame.hurried = hurried;
}

bool pg_render_lively(const pg_renderer *renderer) {
    return renderer->frame.lively;
}

static pg_model *known_counters(void) {
    enum { ENTRIES = 4096 };
    pg_model *model = pg_model_create(16 << 20);
    pg_counter_update *entries = pg_alloc(ENTRIES, sizeof *entries);
    for (uint32_t at = 0; at < ENTRIES; at++) {
        const uint64_t packets = UINT64_C(1) << at % 34;
        entries[at] =
            (pg_counter_update){at * (PG_KEY_PROTO_CLASSES / ENTRIES - 1), {packets, packets * 100}};
    }
    pg_model_add(model, 0, (pg_delta){entries, ENTRIES});
    for (uint32_t at = 0; at < ENTRIES; at++)
        entries[at].key = pg_key_cell(at * (PG_CELL_IPV6 / ENTRIES - 1));
    pg_model_add(model, 0, (pg_delta){entries, ENTRIES});
    pg_model_advance(model, PG_SECOND);
    free(entries);
    return model;
}

bool pg_render_check(pg_renderer *renderer, pg_error *error) {
    pg_heatmap_texture *heatmap = renderer->frame.heatmap;
    const bool on_cuda = pg_render_describe(renderer).cuda;
    pg_model *model = known_counters();
    pg_heat_request *request = pg_alloc(1, sizeof *request);
    pg_model_copy *copy = pg_alloc(1, sizeof *copy);
    enum { BARS = 600 };
    for (uint32_t at = 0; at < BARS; at++)
        request->bars[at] = (pg_bar){PG_KEY_FRAME_LENGTHS + at * 100, 1 + at, at % 2 ? 128 : 1 + at};
    for (uint32_t at = 0; at < PG_SUBNET_ROWS; at++)
        request->subnet_rows[at] = (uint8_t)(at * 7);
    bool sound = true;
    for (uint32_t turn = 0; turn <= PG_LAYOUTS && sound; turn++) {
        const bool addresses = turn == PG_LAYOUTS;
        const pg_layout layout = addresses ? PG_LAYOUT_HILBERT : turn;
        const pg_grid *grid = pg_grid_of(layout);
        const pg_sides sides = layout && !addresses ? PG_SHOW_BOTH : PG_SHOW_SERVICE;
        request->table = grid->ports;
        request->job = (pg_heat_job){.time = PG_SECOND,
                                     .measure = layout % 2,
                                     .unit = layout / 2,
                                     .transports = pg_transport_bits(PG_SHOW_ALL),
                                     .sides = pg_side_bits(sides) | (uint32_t)!addresses << PG_SIDE_DST,
                                     .columns = grid->columns,
                                     .rows = grid->rows,
                                     .map_scale = {1, 1e10f},
                                     .bar_scale = {1, 1e12f},
                                     .bar_count = BARS,
                                     .networks = addresses,
                                     .subnet_count = addresses ? PG_SUBNET_ROWS : 0};
        const pg_view view = {.id = addresses ? PG_VIEW_ADDRESSES : PG_VIEW_PORTS,
                              .sides = sides,
                              .measure = request->job.measure};
        pg_model_copy_update(copy, model, &view, false);
        pg_heatmap_texture_follow(heatmap, copy);
        pg_heatmap_texture_begin(heatmap, view.measure);
        pg_heatmap_texture_run(heatmap, request);
        sound = pg_heatmap_texture_verify(heatmap, request, error);
    }
    pg_heatmap_texture_follow(heatmap, NULL);
    pg_model_copy_free(copy);
    free(copy);
    free(request);
    pg_model_destroy(model);
    const pg_render_info after = pg_render_describe(renderer);
    return sound && (after.cuda == on_cuda || pg_fail(error, "%s", after.why_not));
}
