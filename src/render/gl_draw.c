#include "gl_draw.h"

#include <GL/glew.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/assets.h"
#include "portglow/base/timing.h"

enum { RAMP_SIZE = 512, QUERIES = 4, LEAST_COVER = 65536 /* pixels that are worth some more calls */ };

/* Each texture keeps the unit of its number. */
typedef enum texture { ATLAS, RAMPS, OWN_TEXTURES, HEAT = OWN_TEXTURES } texture;

static const struct {
    const char *vertex, *fragment;
} sources[PG_SHADERS] = {
    [PG_SHADER_FLAT] = {"shaders/quad.vert", "shaders/flat.frag"},
    [PG_SHADER_ATLAS] = {"shaders/quad.vert", "shaders/atlas.frag"},
    [PG_SHADER_BARS] = {"shaders/bars.vert", "shaders/flat.frag"},
    [PG_SHADER_HEATMAP] = {"shaders/quad.vert", "shaders/heatmap.frag"},
    [PG_SHADER_RINGS] = {"shaders/quad.vert", "shaders/rings.frag"},
};

struct pg_gl_draw {
    GLuint programs[PG_SHADERS], textures[OWN_TEXTURES], vertex_array, vertices, indices;
    const pg_palette *palette; /* that the ramps were made for */
    bool software;             /* which draws on the CPU, and has no meaningful timer */
    GLuint queries[QUERIES];
    uint64_t queries_begun, queries_read;
};

bool pg_gl_load(pg_error *error) {
    glewExperimental = GL_TRUE;
    const GLenum status = glewInit();
    /* Under EGL the entry points are loaded before GLEW looks for GLX. */
    if (status != GLEW_OK && status != GLEW_ERROR_NO_GLX_DISPLAY)
        return pg_fail(error, "cannot load OpenGL (%s): run portglow --doctor", glewGetErrorString(status));
    glGetError(); /* GLEW may ask for what a core context lacks */
    return GLEW_VERSION_3_3 ||
           pg_fail(error, "the display has OpenGL %s, and portglow needs 3.3: update the graphics driver",
                   glGetString(GL_VERSION));
}

/* Every shader gets these after its first line. As uniforms, what follows from them would be worked out for
 * each pixel. */
static void write_constants(char *text, size_t room) {
    snprintf(text, room,
             "const float ATLAS_SIZE = %d.0, LAST_COLOR = %d.0, CLIENTS_ROW = %d.0, LEAST_LEVEL = %.9g;\n"
             "const ivec2 HEAT_SIZE = ivec2(%d, %d);\nconst int BARS_ROW = %d, MOST_RINGS = %d;\n#line 2\n",
             PG_ATLAS_SIZE, RAMP_SIZE - 1, PG_MAP_ROWS, PG_LEAST_LEVEL, PG_HEAT_COLUMNS, PG_HEAT_ROWS,
             PG_BARS_ROW, PG_MOST_RINGS);
}

static bool attach(GLuint program, GLenum stage, const char *path, pg_error *error) {
    const GLuint object = glCreateShader(stage);
    const char *source = pg_asset(path), *rest = strchr(source, '\n') + 1;
    GLint compiled;
    char constants[256], log[800] = "";
    write_constants(constants, sizeof constants);
    glShaderSource(object, 3, (const char *[]){source, constants, rest},
                   (GLint[]){(GLint)(rest - source), -1, -1});
    glCompileShader(object);
    glGetShaderiv(object, GL_COMPILE_STATUS, &compiled);
    glGetShaderInfoLog(object, sizeof log, NULL, log);
    glAttachShader(program, object);
    glDeleteShader(object);
    return compiled || pg_fail(error, "the OpenGL driver cannot compile %s: %s", path, log);
}

static bool build_program(GLuint program, pg_shader shader, pg_error *error) {
    if (!attach(program, GL_VERTEX_SHADER, sources[shader].vertex, error) ||
        !attach(program, GL_FRAGMENT_SHADER, sources[shader].fragment, error))
        return false;
    GLint linked;
    char log[800] = "";
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    if (!linked)
        return pg_fail(error, "the OpenGL driver cannot link %s with %s: %s", sources[shader].vertex,
                       sources[shader].fragment, log);
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "atlas"), ATLAS);
    glUniform1i(glGetUniformLocation(program, "ramps"), RAMPS);
    glUniform1i(glGetUniformLocation(program, "heat"), HEAT);
    return true;
}

uint32_t pg_texture_create(int32_t filter) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    return name;
}

static void create_buffers(pg_gl_draw *gl) {
    static const GLuint corners[6] = {0, 1, 2, 0, 2, 3};
    GLuint *indices = pg_alloc(PG_MOST_QUADS, sizeof corners);
    for (GLuint at = 0; at < PG_MOST_QUADS * 6; at++)
        indices[at] = at / 6 * 4 + corners[at % 6];
    glGenVertexArrays(1, &gl->vertex_array);
    glBindVertexArray(gl->vertex_array);
    glGenBuffers(1, &gl->indices);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, gl->indices);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, PG_MOST_QUADS * sizeof corners, indices, GL_STATIC_DRAW);
    free(indices);
    glGenBuffers(1, &gl->vertices);
    glBindBuffer(GL_ARRAY_BUFFER, gl->vertices);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, sizeof(pg_vertex), NULL);
    glVertexAttribIPointer(1, 1, GL_UNSIGNED_INT, sizeof(pg_vertex), (void *)offsetof(pg_vertex, color));
    glEnableVertexAttribArray(0);
    glEnableVertexAttribArray(1);
}

pg_gl_draw *pg_gl_draw_create(pg_error *error) {
    pg_gl_draw *gl = pg_alloc(1, sizeof *gl);
    gl->software = strstr((const char *)glGetString(GL_RENDERER), "llvmpipe") != NULL;
    create_buffers(gl);
    glGenQueries(QUERIES, gl->queries);
    gl->textures[RAMPS] = pg_texture_create(GL_NEAREST);
    gl->textures[ATLAS] = pg_texture_create(GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_R8, PG_ATLAS_SIZE, PG_ATLAS_SIZE, 0, GL_RED, GL_UNSIGNED_BYTE, NULL);
    for (pg_shader shader = 0; shader < PG_SHADERS; shader++) {
        gl->programs[shader] = glCreateProgram();
        if (!build_program(gl->programs[shader], shader, error)) {
            pg_gl_draw_destroy(gl);
            return NULL;
        }
    }
    return gl;
}

void pg_gl_draw_destroy(pg_gl_draw *gl) {
    if (!gl)
        return;
    for (pg_shader shader = 0; shader < PG_SHADERS; shader++)
        glDeleteProgram(gl->programs[shader]);
    glDeleteTextures(OWN_TEXTURES, gl->textures);
    glDeleteQueries(QUERIES, gl->queries);
    glDeleteBuffers(1, &gl->vertices);
    glDeleteBuffers(1, &gl->indices);
    glDeleteVertexArrays(1, &gl->vertex_array);
    free(gl);
}

static void bind(texture unit, GLuint name) {
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindTexture(GL_TEXTURE_2D, name);
}

static void update_textures(pg_gl_draw *gl, const pg_draw_list *draw_list) {
    uint32_t first, count;
    const uint8_t *pixels = pg_atlas_take_changes(draw_list->atlas, &first, &count);
    bind(ATLAS, gl->textures[ATLAS]);
    if (count)
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, (GLint)first, PG_ATLAS_SIZE, (GLsizei)count, GL_RED,
                        GL_UNSIGNED_BYTE, pixels + first * PG_ATLAS_SIZE);
    bind(RAMPS, gl->textures[RAMPS]);
    if (gl->palette == draw_list->palette)
        return;
    gl->palette = draw_list->palette;
    pg_color colors[PG_RAMPS][RAMP_SIZE];
    for (pg_ramp ramp = 0; ramp < PG_RAMPS; ramp++)
        for (uint32_t at = 0; at < RAMP_SIZE; at++)
            colors[ramp][at] = pg_ramp_color(draw_list->palette, ramp, (float)at / (RAMP_SIZE - 1));
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, RAMP_SIZE, PG_RAMPS, 0, GL_RGBA, GL_UNSIGNED_INT_8_8_8_8,
                 colors);
}

/* From red, which is 0, to alpha. */
static float channel_of(pg_color color, uint32_t channel) {
    return (float)(color >> (24 - 8 * channel) & 0xff) / 255;
}

static void prepare_rings(pg_gl_draw *gl, const pg_ring *rings, uint32_t count) {
    const GLuint program = gl->programs[PG_SHADER_RINGS];
    float changes[PG_MOST_RINGS - 1][4] = {0}, shares[PG_MOST_RINGS - 1][2] = {0};
    for (uint32_t at = 0; at + 1 < count; at++) {
        for (uint32_t channel = 0; channel < 4; channel++)
            changes[at][channel] =
                channel_of(rings[at + 1].color, channel) - channel_of(rings[at].color, channel);
        shares[at][0] = 1 / fmaxf(rings[at + 1].radius - rings[at].radius, 0.01f);
        shares[at][1] = -rings[at].radius * shares[at][0];
    }
    glUniform4fv(glGetUniformLocation(program, "changes"), PG_MOST_RINGS - 1, changes[0]);
    glUniform2fv(glGetUniformLocation(program, "shares"), PG_MOST_RINGS - 1, shares[0]);
}

static void prepare_heatmap(pg_gl_draw *gl, const pg_heatmap *heatmap, const pg_vertex corners[4]) {
    const GLuint program = gl->programs[PG_SHADER_HEATMAP];
    const pg_point pixel = {heatmap->viewport.w / (corners[2].x - corners[0].x),
                            heatmap->viewport.h / (corners[2].y - corners[0].y)};
    glUniform1f(glGetUniformLocation(program, "first_row"), (float)heatmap->first_row);
    glUniform2f(glGetUniformLocation(program, "last_centre"), (float)heatmap->columns - 0.5f,
                (float)heatmap->rows - 0.5f);
    glUniform2f(glGetUniformLocation(program, "pixel"), pixel.x, pixel.y);
    glUniform1i(glGetUniformLocation(program, "crowded"), fmaxf(pixel.x, pixel.y) > 1);
    glUniform2f(glGetUniformLocation(program, "block"), heatmap->block.x, heatmap->block.y);
    glUniform1i(glGetUniformLocation(program, "ramp"), (GLint)heatmap->ramp);
    glUniform1f(glGetUniformLocation(program, "halo"), heatmap->halo);
    const pg_color clients = gl->palette->clients;
    glUniform4f(glGetUniformLocation(program, "clients"), channel_of(clients, 0), channel_of(clients, 1),
                channel_of(clients, 2),
                !heatmap->clients      ? 0
                : heatmap->block.x > 0 ? 0.5f
                                       : 1);
}

static void scissor(const pg_draw_list *draw_list, pg_rect rect) {
    glScissor((GLint)rect.x, (GLint)(draw_list->bounds.h - pg_bottom(rect)), (GLsizei)rect.w,
              (GLsizei)rect.h);
}

/* Leaves out what the batches from `next` on will cover: some GPUs take 0.6 ms to fill a 4K frame once. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than there are batches */
static void clear_uncovered(const pg_draw_list *draw_list, pg_rect rect, uint32_t next) {
    if (!(rect.w > 0 && rect.h > 0))
        return;
    for (; next < draw_list->batch_count && rect.w * rect.h >= LEAST_COVER; next++) {
        const pg_rect cover = pg_intersection(rect, draw_list->batches[next].covers);
        if (cover.w * cover.h < LEAST_COVER)
            continue;
        clear_uncovered(draw_list, pg_cut_top(&rect, cover.y - rect.y), next + 1);
        clear_uncovered(draw_list, pg_cut_bottom(&rect, pg_bottom(rect) - pg_bottom(cover)), next + 1);
        clear_uncovered(draw_list, pg_cut_left(&rect, cover.x - rect.x), next + 1);
        clear_uncovered(draw_list, pg_cut_right(&rect, pg_right(rect) - pg_right(cover)), next + 1);
        return;
    }
    scissor(draw_list, rect);
    glClear(GL_COLOR_BUFFER_BIT);
}

static void clear(const pg_draw_list *draw_list, pg_rect rect, pg_color color, uint32_t next) {
    glClearColor(channel_of(color, 0), channel_of(color, 1), channel_of(color, 2), 1);
    clear_uncovered(draw_list, rect, next);
}

/* Lets the GPU switch back from CUDA, or fill a heat map, while the host makes the remaining calls. */
static void start_gpu(const pg_gl_draw *gl) {
    if (!gl->software)
        glFlush();
}

/* The atlas shader draws flat colour too. Only in software is a shader of its own worth more calls. */
static pg_shader shader_of(const pg_gl_draw *gl, const pg_quads *batch) {
    return batch->shader == PG_SHADER_FLAT && !gl->software ? PG_SHADER_ATLAS : batch->shader;
}

/* Draws a batch, with those after it that can share its call, and returns the next. */
static uint32_t draw_batch(pg_gl_draw *gl, const pg_draw_list *draw_list, uint32_t index) {
    const pg_quads *batch = &draw_list->batches[index++];
    if (batch->clears) {
        clear(draw_list, batch->clip, draw_list->vertices[batch->first][0].color, index);
        return index;
    }
    const pg_shader shader = shader_of(gl, batch);
    uint32_t count = batch->count;
    for (; index < draw_list->batch_count && shader == PG_SHADER_ATLAS; index++) {
        const pg_quads *next = &draw_list->batches[index];
        if (next->clears || shader_of(gl, next) != shader || !pg_same_rect(next->clip, batch->clip))
            break;
        count += next->count;
    }
    scissor(draw_list, batch->clip);
    glUseProgram(gl->programs[shader]);
    if (shader == PG_SHADER_HEATMAP) {
        prepare_heatmap(gl, &batch->heatmap, draw_list->vertices[batch->first]);
        glDisable(GL_BLEND);
    } else {
        glEnable(GL_BLEND);
    }
    if (shader == PG_SHADER_RINGS)
        prepare_rings(gl, batch->rings, batch->ring_count);
    glDrawElements(GL_TRIANGLES, (GLsizei)count * 6, GL_UNSIGNED_INT,
                   (void *)(batch->first * 6 * sizeof(GLuint)));
    if (shader == PG_SHADER_HEATMAP)
        start_gpu(gl);
    return index;
}

static void draw_batches(pg_gl_draw *gl, const pg_draw_list *draw_list) {
    glViewport(0, 0, (GLsizei)draw_list->bounds.w, (GLsizei)draw_list->bounds.h);
    glBlendFunc(GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    glEnable(GL_SCISSOR_TEST);
    clear(draw_list, draw_list->bounds, draw_list->palette->page, 0);
    start_gpu(gl);
    glBindVertexArray(gl->vertex_array);
    glBindBuffer(GL_ARRAY_BUFFER, gl->vertices);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(draw_list->quad_count * sizeof draw_list->vertices[0]),
                 draw_list->vertices, GL_STREAM_DRAW);
    for (pg_shader shader = 0; shader < PG_SHADERS; shader++) {
        glUseProgram(gl->programs[shader]);
        glUniform2f(glGetUniformLocation(gl->programs[shader], "screen"), draw_list->bounds.w,
                    draw_list->bounds.h);
    }
    for (uint32_t at = 0; at < draw_list->batch_count;)
        at = draw_batch(gl, draw_list, at);
    glDisable(GL_SCISSOR_TEST);
}

/* Reads the timers of earlier frames that have finished: a frame never waits for one. */
static void collect_times(pg_gl_draw *gl) {
    for (; gl->queries_read < gl->queries_begun; gl->queries_read++) {
        const GLuint query = gl->queries[gl->queries_read % QUERIES];
        GLint finished;
        GLint64 elapsed;
        glGetQueryObjectiv(query, GL_QUERY_RESULT_AVAILABLE, &finished);
        if (!finished)
            return;
        glGetQueryObjecti64v(query, GL_QUERY_RESULT, &elapsed);
        pg_timing_add(PG_STAGE_DRAW, elapsed);
    }
}

bool pg_gl_draw_list(pg_gl_draw *gl, const pg_draw_list *draw_list, uint32_t heat_texture, pg_error *error) {
    const int64_t started = pg_now();
    collect_times(gl);
    const bool timed = !gl->software && gl->queries_begun - gl->queries_read < QUERIES;
    if (timed)
        glBeginQuery(GL_TIME_ELAPSED, gl->queries[gl->queries_begun++ % QUERIES]);
    update_textures(gl, draw_list);
    bind(HEAT, heat_texture);
    draw_batches(gl, draw_list);
    if (timed)
        glEndQuery(GL_TIME_ELAPSED);
    if (gl->software) {
        glFinish();
        pg_timing_add(PG_STAGE_DRAW, pg_now() - started);
    }
    const GLenum status = glGetError();
    return status == GL_NO_ERROR ||
           pg_fail(error, "OpenGL failed with error 0x%04x: run portglow --doctor", status);
}
