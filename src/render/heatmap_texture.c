#include "heatmap_texture.h"

#include <GL/glew.h>
#include <stdlib.h>
#include <string.h>

#include "gl_draw.h"
#include "heat_cpu.h"
#include "portglow/base/timing.h"

enum { TEXELS = PG_HEAT_COLUMNS * PG_HEAT_ROWS, PORT_BLOCKS = PG_PORT_TRANSPORTS * PG_PORT_SIDES };

struct pg_heatmap_texture {
    pg_heat_cuda *cuda;
    bool interop;
    pg_error why_not;
    GLuint texture;
    const pg_model_copy *model;
    const uint16_t *column_of;
    int64_t spent;

    /* The versions of what the device has. */
    uint64_t pages_sent[PG_PAGES], normals_sent[PORT_BLOCKS];

    pg_heat_staging *staging;
    pg_heat_cpu cpu;
    pg_texel texels[TEXELS];
};

static void make_texture(pg_heatmap_texture *heatmap) {
    glDeleteTextures(1, &heatmap->texture);
    heatmap->texture = pg_texture_create(GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RG32F, PG_HEAT_COLUMNS, PG_HEAT_ROWS, 0, GL_RG, GL_FLOAT,
                 heatmap->texels);
}

/* Takes the result of a CUDA call that was given `why_not` for its error. */
static void check(pg_heatmap_texture *heatmap, bool works) {
    if (works)
        return;
    pg_say("%s; the picture is now made on the CPU", heatmap->why_not.text);
    pg_heat_cuda_destroy(heatmap->cuda);
    if (heatmap->interop) /* a lost device cannot unmap the texture, and GL may not use a mapped one */
        make_texture(heatmap);
    heatmap->cuda = NULL;
    heatmap->interop = false;
}

pg_heatmap_texture *pg_heatmap_texture_create(const pg_render_desc *desc) {
    pg_heatmap_texture *heatmap = pg_alloc(1, sizeof *heatmap);
    heatmap->staging = pg_alloc(1, sizeof *heatmap->staging);
    make_texture(heatmap);
    if (!desc->cuda)
        pg_fail(&heatmap->why_not, "the CPU back end is in use");
    else if (!(heatmap->cuda = pg_heat_cuda_create(desc->gpu, heatmap->staging, &heatmap->why_not)))
        check(heatmap, false);
    else if (desc->no_interop)
        pg_fail(&heatmap->why_not, "it was turned off");
    else
        heatmap->interop = pg_heat_cuda_share(heatmap->cuda, heatmap->texture, &heatmap->why_not);
    return heatmap;
}

void pg_heatmap_texture_destroy(pg_heatmap_texture *heatmap) {
    if (!heatmap)
        return;
    pg_heat_cuda_destroy(heatmap->cuda);
    glDeleteTextures(1, &heatmap->texture);
    free(heatmap->staging);
    free(heatmap);
}

void pg_heatmap_texture_describe(const pg_heatmap_texture *heatmap, pg_render_info *info) {
    info->cuda = heatmap->cuda != NULL;
    info->interop = heatmap->interop;
    snprintf(info->why_not, sizeof info->why_not, "%.255s", heatmap->interop ? "" : heatmap->why_not.text);
}

bool pg_heatmap_texture_on_cuda(const pg_heatmap_texture *heatmap) {
    return heatmap->cuda != NULL;
}

uint32_t pg_heatmap_texture_name(const pg_heatmap_texture *heatmap) {
    return heatmap->texture;
}

void pg_heatmap_texture_follow(pg_heatmap_texture *heatmap, const pg_model_copy *model) {
    if (heatmap->cuda)
        check(heatmap,
              pg_heat_cuda_wait(heatmap->cuda, &heatmap->why_not) &&
                  (model == heatmap->model || pg_heat_cuda_pin(heatmap->cuda, model, &heatmap->why_not)));
    heatmap->model = model;
}

static bool is_drawn(uint32_t page) {
    const uint32_t first = page * PG_PAGE_KEYS;
#define TRY(name, keys, binned, uses)                                                                 \
    if ((uses)&PG_BLOCK_DRAWN && first <= PG_LAST_KEY_##name && first + PG_PAGE_KEYS > PG_KEY_##name) \
        return true;
    PG_BLOCK_LIST(TRY)
#undef TRY
    return false;
}

void pg_heatmap_texture_begin(pg_heatmap_texture *heatmap, pg_measure table) {
    if (!heatmap->cuda)
        return;
    const uint64_t *versions = heatmap->model->versions[table];
    uint32_t count = 0;
    for (uint32_t page = 0; page < PG_PAGES; page++)
        if (heatmap->pages_sent[page] != versions[page] && is_drawn(page)) {
            heatmap->pages_sent[page] = versions[page];
            heatmap->staging->pages[count++] = page;
        }
    check(heatmap, pg_heat_cuda_begin(heatmap->cuda, table, count, &heatmap->why_not));
}

pg_heat_staging *pg_heatmap_texture_staging(pg_heatmap_texture *heatmap) {
    return heatmap->staging;
}

static const pg_mirrored *counters_of(const pg_model_copy *model, pg_measure measure) {
    _Static_assert(sizeof(pg_counter) == sizeof(pg_ewma), "a mirrored cell is either, byte for byte");
    return measure == PG_MEASURE_TOTAL ? (const void *)model->totals : (const void *)model->ewmas;
}

static bool send_normals(pg_heatmap_texture *heatmap, const pg_alert_data *alerts,
                         const pg_unusual_job *job) {
    for (uint32_t block = 0; block < PORT_BLOCKS; block++) {
        if (!(job->transports >> block / PG_PORT_SIDES & job->sides >> block % PG_PORT_SIDES & 1) ||
            heatmap->normals_sent[block] == alerts->normals_version)
            continue;
        heatmap->normals_sent[block] = alerts->normals_version;
        if (!pg_heat_cuda_send_normals(heatmap->cuda, alerts->normals, PG_KEY_PORTS + block * PG_PORTS,
                                       &heatmap->why_not))
            return false;
    }
    return true;
}

void pg_heatmap_texture_judge(pg_heatmap_texture *heatmap, const pg_alert_data *alerts,
                              const pg_unusual_job *job) {
    const int64_t started = pg_now();
    if (heatmap->cuda) {
        check(heatmap, send_normals(heatmap, alerts, job) &&
                           pg_heat_cuda_judge(heatmap->cuda, job, &heatmap->why_not));
    } else {
        pg_heat_cpu_judge(&heatmap->cpu, job, heatmap->model->ewmas, alerts->normals, heatmap->staging);
    }
    heatmap->spent += pg_now() - started;
}

void pg_heatmap_texture_set_columns(pg_heatmap_texture *heatmap, const uint16_t column_of[PG_PORTS + 1]) {
    heatmap->column_of = column_of;
    if (heatmap->cuda)
        check(heatmap, pg_heat_cuda_send_columns(heatmap->cuda, column_of, &heatmap->why_not));
}

void pg_heatmap_texture_make_rows(pg_heatmap_texture *heatmap, const pg_waterfall_job *job) {
    const int64_t started = pg_now();
    if (heatmap->cuda)
        check(heatmap, pg_heat_cuda_make_rows(heatmap->cuda, job, &heatmap->why_not));
    else
        pg_heat_cpu_make_rows(&heatmap->cpu, job, heatmap->column_of, heatmap->staging);
    heatmap->spent += pg_now() - started;
}

static void upload(const pg_heatmap_texture *heatmap, const pg_texel_rect *rects, uint32_t count) {
    glBindTexture(GL_TEXTURE_2D, heatmap->texture);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, PG_HEAT_COLUMNS);
    for (const pg_texel_rect *rect = rects; rect < rects + count; rect++)
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, (GLint)rect->row, (GLsizei)rect->columns, (GLsizei)rect->rows,
                        GL_RG, GL_FLOAT, heatmap->texels + rect->row * PG_HEAT_COLUMNS);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
}

void pg_heatmap_texture_run(pg_heatmap_texture *heatmap, const pg_heat_request *request) {
    pg_texel_rect rects[PG_MOST_HEAT_RECTS];
    const uint32_t count = pg_heat_rects(request, rects);
    const int64_t started = pg_now();
    if (heatmap->cuda) {
        memcpy(heatmap->staging->bars, request->bars, request->job.bar_count * sizeof(pg_bar));
        memcpy(heatmap->staging->subnet_rows, request->subnet_rows, request->job.subnet_count);
        check(heatmap, pg_heat_cuda_run(heatmap->cuda, request, heatmap->texels, &heatmap->why_not));
    } else {
        pg_heat_cpu_run(&heatmap->cpu, request, counters_of(heatmap->model, request->job.measure),
                        heatmap->texels);
        pg_timing_add(PG_STAGE_HEAT, pg_now() - started);
    }
    if (heatmap->interop)
        return;
    const int64_t heated = pg_now();
    upload(heatmap, rects, count);
    pg_timing_add(PG_STAGE_MAP, pg_now() - heated);
}

int64_t pg_heatmap_texture_take_time(pg_heatmap_texture *heatmap) {
    const int64_t spent = heatmap->spent;
    heatmap->spent = 0;
    return spent;
}

static bool is_requested(const pg_heat_job *job, uint32_t texel) {
    const uint32_t x = texel % PG_HEAT_COLUMNS, y = texel / PG_HEAT_COLUMNS;
    if (y >= PG_BARS_ROW)
        return texel - PG_BARS_ROW * PG_HEAT_COLUMNS < job->bar_count;
    if (y - PG_SUBNETS_ROW < job->subnet_count)
        return x < PG_SUBNET_HOSTS;
    return pg_heat_map_side(job, y / PG_MAP_ROWS) < PG_PORT_SIDES && x < job->columns &&
           y % PG_MAP_ROWS < job->rows;
}

bool pg_heatmap_texture_verify(pg_heatmap_texture *heatmap, const pg_heat_request *request, pg_error *error) {
    const float tolerance = 1e-4f; /* the devices round logarithms differently; a colour step is 4e-3 */
    pg_texel *seen = pg_alloc(TEXELS, sizeof *seen);
    glBindTexture(GL_TEXTURE_2D, heatmap->texture);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RG, GL_FLOAT, seen);
    pg_heat_cpu_run(&heatmap->cpu, request, counters_of(heatmap->model, request->job.measure),
                    heatmap->texels);
    uint32_t wrong = 0, lit = 0;
    for (uint32_t at = 0; at < TEXELS; at++) {
        if (!is_requested(&request->job, at))
            continue;
        const pg_texel expected = heatmap->texels[at];
        lit += expected.level > 0;
        wrong += !(fabsf(seen[at].level - expected.level) < tolerance &&
                   fabsf(seen[at].halo - expected.halo) < tolerance);
    }
    free(seen);
    if (wrong || !lit)
        return pg_fail(error,
                       "the heat texture has %u cells lit and %u wrong: update the graphics driver, or use "
                       "--backend cpu",
                       lit, wrong);
    return true;
}
