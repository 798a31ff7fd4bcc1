/* Text on the draw list. */
#include <fontconfig/fontconfig.h>
#include <string.h>

#include "draw_list.h"

enum {
    ELLIPSIS = 0x2026,
    REPLACEMENT = 0xfffd,
    LARGEST_PHASED = 20 /* larger glyphs start on whole pixels */
};

#define CAP_HEIGHT 0.73f /* of DejaVu Sans, whose digits all have one width */

static uint32_t next_character(const char **text) {
    FcChar32 character = (uint8_t) * *text;
    int length = 1;
    if (character >= 0x80)
        length = FcUtf8ToUcs4((const FcChar8 *)*text, &character, (int)strnlen(*text, 4));
    *text += PG_MAX(length, 1);
    return length < 1 || character < ' ' || character > 0x10ffff ? REPLACEMENT : character;
}

static uint32_t pixel_size(pg_style style) {
    return (uint32_t)PG_CLAMP(style.size + 0.25f, 1.0f, 512.0f);
}

static float advance_of(pg_draw_list *draw_list, pg_style style, uint32_t character) {
    return pg_atlas_glyph(draw_list->atlas, character, pixel_size(style), style.bold, 0).advance;
}

/* The end of the longest start of `text` that is no wider than `*width`, which becomes its width. */
static const char *fit(pg_draw_list *draw_list, pg_style style, const char *text, float *width) {
    float used = 0;
    for (const char *next = text; *text; text = next) {
        const float advance = advance_of(draw_list, style, next_character(&next));
        if (used + advance > *width + 0.01f)
            break;
        used += advance;
    }
    *width = used;
    return text;
}

float pg_draw_list_measure(pg_draw_list *draw_list, pg_style style, const char *text) {
    float width = INFINITY;
    fit(draw_list, style, text, &width);
    return ceilf(width);
}

size_t pg_draw_list_wrap(pg_draw_list *draw_list, pg_style style, const char *text, float width) {
    const size_t line = strcspn(text, "\n"), fitting = (size_t)(fit(draw_list, style, text, &width) - text);
    if (line <= fitting)
        return line;
    const char *space = memrchr(text, ' ', fitting + 1);
    return space && space > text ? (size_t)(space - text) : PG_MAX(fitting, (size_t)1);
}

static void put(pg_draw_list *draw_list, pg_style style, uint32_t character, pg_point *pen) {
    const uint32_t size = pixel_size(style);
    const float phases = size <= LARGEST_PHASED ? PG_GLYPH_PHASES : 1;
    const float x = rintf(pen->x * phases) / phases, whole = floorf(x);
    const pg_glyph glyph =
        pg_atlas_glyph(draw_list->atlas, character, size, style.bold, (uint32_t)((x - whole) * phases));
    const pg_rect rect = {whole + glyph.offset.x, pen->y + glyph.offset.y, glyph.place.w, glyph.place.h};
    pg_draw_list_sprite(draw_list, rect, glyph.place, style.color);
    pen->x += glyph.advance;
}

float pg_draw_list_text(pg_draw_list *draw_list, pg_rect box, pg_style style, const char *text) {
    float width = box.w;
    const char *end = fit(draw_list, style, text, &width);
    const bool elided = *end != '\0';
    if (elided) {
        const float dots = advance_of(draw_list, style, ELLIPSIS);
        width = box.w - dots;
        end = fit(draw_list, style, text, &width);
        width += dots;
    }
    const float size = (float)pixel_size(style);
    if (end == text || box.h < size * CAP_HEIGHT)
        return 0;
    const float slack = (box.w - width) * (style.align == PG_RIGHT ? 1 : style.align == PG_CENTRE ? 0.5f : 0);
    pg_point pen = {box.x + slack, rintf(box.y + (box.h + size * CAP_HEIGHT) / 2)};
    pen.x = style.align == PG_RIGHT ? pen.x : rintf(pen.x); /* so that a number's last digit keeps still */
    if (draw_list->written_count < PG_MOST_WRITTEN) {
        pg_written *written = &draw_list->written[draw_list->written_count++];
        *written = (pg_written){.rect = {pen.x, pen.y - size * 0.76f, width, size * 0.96f},
                                .layer = draw_list->layer,
                                .elided = elided};
        memcpy(written->text, text, strnlen(text, sizeof written->text - 1));
    }
    while (text < end)
        put(draw_list, style, next_character(&text), &pen);
    if (elided)
        put(draw_list, style, ELLIPSIS, &pen);
    return ceilf(width);
}
