#include "heater.h"

#include <GL/glew.h>
#include <stdlib.h>
#include <string.h>

#include "painter.h"
#include "portglow/timing.h"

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

struct pg_heater {
    pg_heat_cuda *cuda;
    bool interop;
    pg_error why_not;
    GLuint texture;

    uint64_t cursor;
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

static void make_texture(pg_heater *heater) {
    glDeleteTextures(1, &heater->texture);
    heater->texture = pg_texture_create(GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RG32F, PG_MAP_COLUMNS, PG_HEAT_ROWS, 0, GL_RG, GL_FLOAT,
                 heater->texels);
}

/* The mirror is the host's and always whole, so the CPU can make even the frame that failed. */
static void leave_cuda(pg_heater *heater) {
    pg_say("%s; the picture is now made on the CPU", heater->why_not.text);
    pg_heat_cuda_destroy(heater->cuda);
    if (heater->interop) /* a lost device cannot unmap the texture, and GL may not use a mapped one */
        make_texture(heater);
    heater->cuda = NULL;
    heater->interop = false;
}

pg_heater *pg_heater_create(const pg_render_desc *desc) {
    pg_heater *heater = pg_alloc(1, sizeof *heater);
    heater->mirror = pg_alloc(PG_HEAT_KEYS, sizeof *heater->mirror);
    make_texture(heater);
    if (!desc->cuda)
        pg_fail(&heater->why_not, "the CPU back end is in use");
    else if (!(heater->cuda = pg_heat_cuda_create(desc->gpu, heater->mirror, &heater->why_not)))
        leave_cuda(heater);
    else if (desc->no_interop)
        pg_fail(&heater->why_not, "it was turned off");
    else
        heater->interop = pg_heat_cuda_share(heater->cuda, heater->texture, &heater->why_not);
    return heater;
}

void pg_heater_destroy(pg_heater *heater) {
    if (!heater)
        return;
    pg_heat_cuda_destroy(heater->cuda);
    glDeleteTextures(1, &heater->texture);
    free(heater->mirror);
    free(heater);
}

void pg_heater_describe(const pg_heater *heater, pg_render_info *info) {
    info->cuda = heater->cuda != NULL;
    info->interop = heater->interop;
    snprintf(info->why_not, sizeof info->why_not, "%.255s", heater->interop ? "" : heater->why_not.text);
}

uint32_t pg_heater_texture(const pg_heater *heater) {
    return heater->texture;
}

uint32_t pg_heater_length_limit(const pg_heater *heater, bool udp) {
    return heater->length_limit[udp];
}

static void note_length(pg_heater *heater, uint32_t key) {
    const uint32_t index = block_of(key);
    uint32_t *limit = &heater->length_limit[index - FRAME_BLOCK];
    *limit = PG_MAX(*limit, key - block_start(index) + 1);
}

static void find_length_limits(pg_heater *heater, const pg_cell *totals) {
    for (uint32_t index = FRAME_BLOCK; index < BLOCKS; index++) {
        uint32_t end = block_start(index + 1);
        while (end > block_start(index) && totals[end - 1].packets == 0)
            end--;
        heater->length_limit[index - FRAME_BLOCK] = end - block_start(index);
    }
}

void pg_heater_follow(pg_heater *heater, pg_model *model) {
    const bool listed = pg_model_changes(model, &heater->cursor, &heater->changes, &heater->change_count);
    if (!listed)
        find_length_limits(heater, pg_model_totals(model));
    for (const uint32_t *key = heater->changes, *end = key + heater->change_count; key < end; key++)
        if (*key >= PG_KEY_FRAME_LENGTHS && *key < PG_HEAT_KEYS)
            note_length(heater, *key);
    if (listed && heater->change_count <= MOST_PATCHES)
        return;
    heater->change_count = 0;
    for (uint32_t index = 0; index < BLOCKS; index++)
        heater->blocks[index].current = 0;
}

/* How many of a block's keys, from its first, the order reads. */
static uint32_t keys_wanted(const pg_heat_order *order, uint32_t index) {
    const pg_heat_job *job = &order->job;
    if (index < FRAME_BLOCK)
        return (job->transports >> index / PG_SIDES & 1) && (job->sides >> index % PG_SIDES & 1) ? PG_PORTS
                                                                                                 : 0;
    uint32_t count = 0;
    for (const pg_bar *bar = order->bars; bar < order->bars + job->bar_count; bar++)
        if (block_of(bar->key) == index)
            count = PG_MAX(count, bar->key + bar->count - block_start(index));
    return count;
}

static void copy_keys(pg_heater *heater, const void *source, uint32_t from, uint32_t to) {
    _Static_assert(sizeof(pg_cell) == sizeof(pg_fade), "a mirrored cell is either, byte for byte");
    memcpy(heater->mirror + from, (const pg_mirrored *)source + from, (to - from) * sizeof(pg_mirrored));
    block *changed = &heater->blocks[block_of(from)];
    changed->unsent_from = changed->unsent_to ? PG_MIN(changed->unsent_from, from) : from;
    changed->unsent_to = PG_MAX(changed->unsent_to, to);
}

void pg_heater_mirror(pg_heater *heater, pg_model *model, const pg_heat_order *order) {
    const int64_t started = pg_now();
    if (heater->cuda && !pg_heat_cuda_release_mirror(heater->cuda, &heater->why_not))
        leave_cuda(heater);
    const pg_measure measure = order->job.measure;
    const void *source =
        measure == PG_MEASURE_TOTAL ? (const void *)pg_model_totals(model) : pg_model_fades(model);
    for (uint32_t index = 0; index < BLOCKS; index++) {
        block *each = &heater->blocks[index];
        const uint32_t start = block_start(index), wanted = keys_wanted(order, index),
                       kept = measure == heater->measure ? each->current : 0;
        if (kept < wanted)
            copy_keys(heater, source, start + kept, start + wanted);
        each->current = wanted;
    }
    heater->measure = measure;
    for (uint32_t at = 0; at < heater->change_count; at++) {
        const uint32_t key = heater->changes[at], index = block_of(key);
        if (key - block_start(index) < heater->blocks[index].current)
            copy_keys(heater, source, key, key + 1);
    }
    pg_timing_add(PG_STAGE_HEAT, pg_now() - started);
}

static void heat_on_cpu(pg_heater *heater, const pg_heat_order *order) {
    const pg_heat_job job = order->job;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        if (!(job.sides >> side & 1))
            continue;
        for (uint32_t port = 0; port < PG_PORTS; port++)
            heater->levels[port] = pg_heat_port(&job, heater->mirror, side, port);
        pg_texel *map = heater->texels + side * PG_MAP_ROWS * PG_MAP_COLUMNS;
        for (uint32_t y = 0; y < job.rows; y++)
            for (uint32_t x = 0; x < job.columns; x++)
                map[y * PG_MAP_COLUMNS + x] = pg_heat_gather(&job, order->table, heater->levels, x, y);
    }
    for (uint32_t index = 0; index < job.bar_count; index++)
        heater->texels[PG_BARS_ROW * PG_MAP_COLUMNS + index] =
            pg_heat_bar(&job, pg_heat_bar_share(&job, heater->mirror, order->bars[index], 0, 1));
}

static void heat_on_cuda(pg_heater *heater, const pg_heat_order *order) {
    pg_key_range changed[BLOCKS];
    pg_heat_work work = {.job = order->job, .changed = changed, .table = order->table, .bars = order->bars};
    for (block *each = heater->blocks; each < heater->blocks + BLOCKS; each++) {
        if (each->unsent_to)
            changed[work.changed_count++] =
                (pg_key_range){each->unsent_from, each->unsent_to - each->unsent_from};
        each->unsent_to = 0;
    }
    pg_error error;
    if (!pg_heat_cuda_run(heater->cuda, &work, heater->texels, &error)) {
        heater->why_not = error;
        leave_cuda(heater);
    }
}

static void upload_rows(const pg_heater *heater, uint32_t first, uint32_t count) {
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, (GLint)first, PG_MAP_COLUMNS, (GLsizei)count, GL_RG, GL_FLOAT,
                    heater->texels + first * PG_MAP_COLUMNS);
}

void pg_heater_run(pg_heater *heater, const pg_heat_order *order) {
    if (!order->job.sides && !order->job.bar_count)
        return;
    if (heater->cuda)
        heat_on_cuda(heater, order);
    if (heater->interop)
        return;
    const int64_t started = pg_now();
    if (!heater->cuda)
        heat_on_cpu(heater, order);
    const int64_t heated = pg_now();
    glBindTexture(GL_TEXTURE_2D, heater->texture);
    for (pg_side side = 0; side < PG_SIDES; side++)
        if (order->job.sides >> side & 1)
            upload_rows(heater, side * PG_MAP_ROWS, order->job.rows);
    upload_rows(heater, PG_BARS_ROW, PG_HEAT_ROWS - PG_BARS_ROW);
    pg_timing_add(PG_STAGE_HEAT, heated - started);
    pg_timing_add(PG_STAGE_MAP, pg_now() - heated);
}

static bool is_ordered(const pg_heat_job *job, uint32_t texel) {
    const uint32_t x = texel % PG_MAP_COLUMNS, y = texel / PG_MAP_COLUMNS;
    if (y >= PG_BARS_ROW)
        return texel - PG_BARS_ROW * PG_MAP_COLUMNS < job->bar_count;
    return (job->sides >> y / PG_MAP_ROWS & 1) && x < job->columns && y % PG_MAP_ROWS < job->rows;
}

bool pg_heater_verify(pg_heater *heater, const pg_heat_order *order, pg_error *error) {
    const float tolerance = 1e-4f; /* the devices round logarithms differently; a colour step is 4e-3 */
    pg_texel *seen = pg_alloc(TEXELS, sizeof *seen);
    glBindTexture(GL_TEXTURE_2D, heater->texture);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RG, GL_FLOAT, seen);
    heat_on_cpu(heater, order);
    uint32_t wrong = 0, lit = 0;
    for (uint32_t at = 0; at < TEXELS; at++) {
        if (!is_ordered(&order->job, at))
            continue;
        const pg_texel expected = heater->texels[at];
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
