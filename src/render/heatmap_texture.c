#include "heatmap_texture.h"

#include <GL/glew.h>
#include <stdlib.h>
#include <string.h>

#include "gl_draw.h"
#include "portglow/base/timing.h"

enum {
    /* The mirror is kept by blocks: one for each transport and side, then frame and UDP lengths. */
    FRAME_BLOCK = PG_PORT_TRANSPORTS * PG_SIDES,
    UDP_BLOCK,
    BLOCKS,
    MOST_PATCHES = 32768, /* past this many changed keys, copying whole blocks is quicker */
    TEXELS = PG_MAP_COLUMNS * PG_HEAT_ROWS
};

typedef struct block {
    uint32_t current;                /* how many keys, from its first, are as in the model */
    uint32_t unsent_from, unsent_to; /* keys that the device has yet to see */
} block;

struct pg_heatmap_texture {
    pg_heat_cuda *cuda;
    bool interop;
    pg_error why_not;
    GLuint texture;

    pg_change_cursor cursor;
    const uint32_t *changes; /* the model's, between follow and mirror */
    uint32_t change_count;
    uint32_t length_limit[2]; /* of frame and of UDP lengths */
    pg_measure measure;
    block blocks[BLOCKS];
    pg_mirrored *mirror;

    float levels[PG_PORTS];
    pg_texel texels[TEXELS];
};

static uint32_t block_of(uint32_t key) {
    return key < PG_KEY_FRAME_LENGTHS ? key / PG_PORTS : key < PG_KEY_UDP_LENGTHS ? FRAME_BLOCK : UDP_BLOCK;
}

static uint32_t block_start(uint32_t index) {
    return index <= FRAME_BLOCK ? index * PG_PORTS : index == UDP_BLOCK ? PG_KEY_UDP_LENGTHS : PG_HEAT_KEYS;
}

static void make_texture(pg_heatmap_texture *heatmap) {
    glDeleteTextures(1, &heatmap->texture);
    heatmap->texture = pg_texture_create(GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RG32F, PG_MAP_COLUMNS, PG_HEAT_ROWS, 0, GL_RG, GL_FLOAT,
                 heatmap->texels);
}

/* The mirror is the host's and always whole, so the CPU can make even the frame that failed. */
static void leave_cuda(pg_heatmap_texture *heatmap) {
    pg_say("%s; the picture is now made on the CPU", heatmap->why_not.text);
    pg_heat_cuda_destroy(heatmap->cuda);
    if (heatmap->interop) /* a lost device cannot unmap the texture, and GL may not use a mapped one */
        make_texture(heatmap);
    heatmap->cuda = NULL;
    heatmap->interop = false;
}

pg_heatmap_texture *pg_heatmap_texture_create(const pg_render_desc *desc) {
    pg_heatmap_texture *heatmap = pg_alloc(1, sizeof *heatmap);
    heatmap->mirror = pg_alloc(PG_HEAT_KEYS, sizeof *heatmap->mirror);
    make_texture(heatmap);
    if (!desc->cuda)
        pg_fail(&heatmap->why_not, "the CPU back end is in use");
    else if (!(heatmap->cuda = pg_heat_cuda_create(desc->gpu, heatmap->mirror, &heatmap->why_not)))
        leave_cuda(heatmap);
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
    free(heatmap->mirror);
    free(heatmap);
}

void pg_heatmap_texture_describe(const pg_heatmap_texture *heatmap, pg_render_info *info) {
    info->cuda = heatmap->cuda != NULL;
    info->interop = heatmap->interop;
    snprintf(info->why_not, sizeof info->why_not, "%.255s", heatmap->interop ? "" : heatmap->why_not.text);
}

uint32_t pg_heatmap_texture_texture(const pg_heatmap_texture *heatmap) {
    return heatmap->texture;
}

uint32_t pg_heatmap_texture_length_limit(const pg_heatmap_texture *heatmap, bool udp) {
    return heatmap->length_limit[udp];
}

static void note_length(pg_heatmap_texture *heatmap, uint32_t key) {
    const uint32_t index = block_of(key);
    uint32_t *limit = &heatmap->length_limit[index - FRAME_BLOCK];
    *limit = PG_MAX(*limit, key - block_start(index) + 1);
}

static void find_length_limits(pg_heatmap_texture *heatmap, const pg_counter *totals) {
    for (uint32_t index = FRAME_BLOCK; index < BLOCKS; index++) {
        uint32_t end = block_start(index + 1);
        while (end > block_start(index) && totals[end - 1].packets == 0)
            end--;
        heatmap->length_limit[index - FRAME_BLOCK] = end - block_start(index);
    }
}

void pg_heatmap_texture_follow(pg_heatmap_texture *heatmap, pg_model *model) {
    uint32_t pages[PG_PAGES], count;
    if (pg_model_changed_pages(model, &heatmap->cursor, pages, &count) && count == 0)
        return;
    find_length_limits(heatmap, pg_model_totals(model));
    for (uint32_t index = 0; index < BLOCKS; index++)
        heatmap->blocks[index].current = 0;
}

/* How many of a block's keys, from its first, the order reads. */
static uint32_t keys_wanted(const pg_heat_request *request, uint32_t index) {
    const pg_heat_job *job = &request->job;
    if (index < FRAME_BLOCK)
        return (job->transports >> index / PG_SIDES & 1) && (job->sides >> index % PG_SIDES & 1) ? PG_PORTS
                                                                                                 : 0;
    uint32_t count = 0;
    for (const pg_bar *bar = request->bars; bar < request->bars + job->bar_count; bar++)
        if (block_of(bar->key) == index)
            count = PG_MAX(count, bar->key + bar->count - block_start(index));
    return count;
}

static void copy_keys(pg_heatmap_texture *heatmap, const void *source, uint32_t from, uint32_t to) {
    _Static_assert(sizeof(pg_counter) == sizeof(pg_ewma), "a mirrored cell is either, byte for byte");
    memcpy(heatmap->mirror + from, (const pg_mirrored *)source + from, (to - from) * sizeof(pg_mirrored));
    block *changed = &heatmap->blocks[block_of(from)];
    changed->unsent_from = changed->unsent_to ? PG_MIN(changed->unsent_from, from) : from;
    changed->unsent_to = PG_MAX(changed->unsent_to, to);
}

void pg_heatmap_texture_mirror(pg_heatmap_texture *heatmap, pg_model *model, const pg_heat_request *request) {
    const int64_t started = pg_now();
    if (heatmap->cuda && !pg_heat_cuda_release_mirror(heatmap->cuda, &heatmap->why_not))
        leave_cuda(heatmap);
    const pg_measure measure = request->job.measure;
    const void *source =
        measure == PG_MEASURE_TOTAL ? (const void *)pg_model_totals(model) : pg_model_ewmas(model);
    for (uint32_t index = 0; index < BLOCKS; index++) {
        block *each = &heatmap->blocks[index];
        const uint32_t start = block_start(index), wanted = keys_wanted(request, index),
                       kept = measure == heatmap->measure ? each->current : 0;
        if (kept < wanted)
            copy_keys(heatmap, source, start + kept, start + wanted);
        each->current = wanted;
    }
    heatmap->measure = measure;
    for (uint32_t at = 0; at < heatmap->change_count; at++) {
        const uint32_t key = heatmap->changes[at], index = block_of(key);
        if (key - block_start(index) < heatmap->blocks[index].current)
            copy_keys(heatmap, source, key, key + 1);
    }
    pg_timing_add(PG_STAGE_HEAT, pg_now() - started);
}

static void heat_on_cpu(pg_heatmap_texture *heatmap, const pg_heat_request *request) {
    const pg_heat_job job = request->job;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        if (!(job.sides >> side & 1))
            continue;
        for (uint32_t port = 0; port < PG_PORTS; port++)
            heatmap->levels[port] = pg_heat_port(&job, heatmap->mirror, side, port);
        pg_texel *map = heatmap->texels + side * PG_MAP_ROWS * PG_MAP_COLUMNS;
        for (uint32_t y = 0; y < job.rows; y++)
            for (uint32_t x = 0; x < job.columns; x++)
                map[y * PG_MAP_COLUMNS + x] = pg_heat_gather(&job, request->table, heatmap->levels, x, y);
    }
    for (uint32_t index = 0; index < job.bar_count; index++)
        heatmap->texels[PG_BARS_ROW * PG_MAP_COLUMNS + index] =
            pg_heat_bar(&job, pg_heat_bar_share(&job, heatmap->mirror, request->bars[index], 0, 1));
}

static void heat_on_cuda(pg_heatmap_texture *heatmap, const pg_heat_request *request) {
    pg_key_range changed[BLOCKS];
    pg_heat_work work = {
        .job = request->job, .changed = changed, .table = request->table, .bars = request->bars};
    for (block *each = heatmap->blocks; each < heatmap->blocks + BLOCKS; each++) {
        if (each->unsent_to)
            changed[work.changed_count++] =
                (pg_key_range){each->unsent_from, each->unsent_to - each->unsent_from};
        each->unsent_to = 0;
    }
    pg_error error;
    if (!pg_heat_cuda_run(heatmap->cuda, &work, heatmap->texels, &error)) {
        heatmap->why_not = error;
        leave_cuda(heatmap);
    }
}

static void upload_rows(const pg_heatmap_texture *heatmap, uint32_t first, uint32_t count) {
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, (GLint)first, PG_MAP_COLUMNS, (GLsizei)count, GL_RG, GL_FLOAT,
                    heatmap->texels + first * PG_MAP_COLUMNS);
}

void pg_heatmap_texture_run(pg_heatmap_texture *heatmap, const pg_heat_request *request) {
    if (!request->job.sides && !request->job.bar_count)
        return;
    if (heatmap->cuda)
        heat_on_cuda(heatmap, request);
    if (heatmap->interop)
        return;
    const int64_t started = pg_now();
    if (!heatmap->cuda)
        heat_on_cpu(heatmap, request);
    const int64_t heated = pg_now();
    glBindTexture(GL_TEXTURE_2D, heatmap->texture);
    for (pg_side side = 0; side < PG_SIDES; side++)
        if (request->job.sides >> side & 1)
            upload_rows(heatmap, side * PG_MAP_ROWS, request->job.rows);
    upload_rows(heatmap, PG_BARS_ROW, PG_HEAT_ROWS - PG_BARS_ROW);
    pg_timing_add(PG_STAGE_HEAT, heated - started);
    pg_timing_add(PG_STAGE_MAP, pg_now() - heated);
}

static bool is_requested(const pg_heat_job *job, uint32_t texel) {
    const uint32_t x = texel % PG_MAP_COLUMNS, y = texel / PG_MAP_COLUMNS;
    if (y >= PG_BARS_ROW)
        return texel - PG_BARS_ROW * PG_MAP_COLUMNS < job->bar_count;
    return (job->sides >> y / PG_MAP_ROWS & 1) && x < job->columns && y % PG_MAP_ROWS < job->rows;
}

bool pg_heatmap_texture_verify(pg_heatmap_texture *heatmap, const pg_heat_request *request, pg_error *error) {
    const float tolerance = 1e-4f; /* the devices round logarithms differently; a colour step is 4e-3 */
    pg_texel *seen = pg_alloc(TEXELS, sizeof *seen);
    glBindTexture(GL_TEXTURE_2D, heatmap->texture);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RG, GL_FLOAT, seen);
    heat_on_cpu(heatmap, request);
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
