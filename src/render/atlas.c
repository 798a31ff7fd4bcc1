#include "atlas.h"

#include <fontconfig/fontconfig.h>
#include <ft2build.h>
#include <stdlib.h>
#include <string.h>

#include FT_FREETYPE_H

enum { SLOTS = 8192, MOST_ENTRIES = SLOTS / 2, MOST_FACES = 512, FIRST_SPRITE = 0x110000 /* past Unicode */ };

/* DejaVu Sans in one weight, then the system's other fonts, for characters that it lacks. */
typedef struct family {
    FcFontSet *fonts;
    FT_Face faces[MOST_FACES]; /* opened when first needed */
} family;

typedef struct entry {
    uint64_t key; /* 0 is free */
    pg_glyph glyph;
} entry;

struct pg_atlas {
    FT_Library library;
    FcConfig *config;
    family families[2];
    entry entries[SLOTS];
    uint32_t entry_count;
    uint32_t shelf_x, shelf_y, shelf_height;
    uint32_t changed_from, changed_to;
    bool full;
    uint8_t pixels[PG_ATLAS_SIZE][PG_ATLAS_SIZE];
};

static FT_Face face_at(pg_atlas *atlas, family *fonts, int index) {
    FcChar8 *path;
    int number = 0;
    FcPatternGetInteger(fonts->fonts->fonts[index], FC_INDEX, 0, &number);
    if (!fonts->faces[index] &&
        FcPatternGetString(fonts->fonts->fonts[index], FC_FILE, 0, &path) == FcResultMatch)
        FT_New_Face(atlas->library, (const char *)path, number, &fonts->faces[index]);
    return fonts->faces[index];
}

static FT_Face face_for(pg_atlas *atlas, family *fonts, uint32_t character) {
    for (int index = 0; index < PG_MIN(fonts->fonts->nfont, MOST_FACES); index++) {
        FcCharSet *characters;
        if (FcPatternGetCharSet(fonts->fonts->fonts[index], FC_CHARSET, 0, &characters) == FcResultMatch &&
            FcCharSetHasChar(characters, character) && face_at(atlas, fonts, index) &&
            FT_IS_SCALABLE(fonts->faces[index]))
            return fonts->faces[index];
    }
    return fonts->faces[0];
}

static bool open_family(pg_atlas *atlas, family *fonts, const char *name) {
    FcPattern *pattern = FcNameParse((const FcChar8 *)name);
    FcResult result;
    FcConfigSubstitute(atlas->config, pattern, FcMatchPattern);
    FcDefaultSubstitute(pattern);
    fonts->fonts = FcFontSort(atlas->config, pattern, FcTrue, NULL, &result);
    FcPatternDestroy(pattern);
    return fonts->fonts && fonts->fonts->nfont > 0 && face_at(atlas, fonts, 0);
}

pg_atlas *pg_atlas_create(pg_error *error) {
    pg_atlas *atlas = pg_alloc(1, sizeof *atlas);
    atlas->changed_to = PG_ATLAS_SIZE;
    atlas->config = FcInitLoadConfigAndFonts();
    if (atlas->config && FT_Init_FreeType(&atlas->library) == 0 &&
        open_family(atlas, &atlas->families[false], "DejaVu Sans") &&
        open_family(atlas, &atlas->families[true], "DejaVu Sans:bold"))
        return atlas;
    pg_atlas_destroy(atlas);
    pg_fail(error, "no font was found: install DejaVu Sans (fonts-dejavu-core)");
    return NULL;
}

void pg_atlas_destroy(pg_atlas *atlas) {
    if (!atlas)
        return;
    for (size_t weight = 0; weight < PG_COUNT(atlas->families); weight++)
        if (atlas->families[weight].fonts)
            FcFontSetDestroy(atlas->families[weight].fonts);
    if (atlas->config)
        FcConfigDestroy(atlas->config);
    FT_Done_FreeType(atlas->library);
    free(atlas);
}

/* Room for a picture with a blank pixel all round, or an empty rectangle. */
static pg_rect reserve(pg_atlas *atlas, uint32_t width, uint32_t height) {
    if (atlas->shelf_x + width + 2 > PG_ATLAS_SIZE) {
        atlas->shelf_y += atlas->shelf_height;
        atlas->shelf_x = atlas->shelf_height = 0;
    }
    if (atlas->shelf_y + height + 2 > PG_ATLAS_SIZE || width + 2 > PG_ATLAS_SIZE) {
        atlas->full = true;
        return (pg_rect){0};
    }
    const pg_rect place = {(float)(atlas->shelf_x + 1), (float)(atlas->shelf_y + 1), (float)width,
                           (float)height};
    atlas->shelf_x += width + 1;
    atlas->shelf_height = PG_MAX(atlas->shelf_height, height + 1);
    atlas->changed_from = atlas->changed_to ? PG_MIN(atlas->changed_from, atlas->shelf_y) : atlas->shelf_y;
    atlas->changed_to = PG_MAX(atlas->changed_to, atlas->shelf_y + height + 1);
    return place;
}

static pg_glyph make_glyph(pg_atlas *atlas, uint32_t character, uint32_t size, bool bold, uint32_t phase) {
    FT_Face face = face_for(atlas, &atlas->families[bold], character);
    FT_Set_Transform(face, NULL, &(FT_Vector){.x = phase * 64 / PG_GLYPH_PHASES});
    if (FT_Set_Pixel_Sizes(face, 0, size) != 0 ||
        FT_Load_Char(face, character, FT_LOAD_RENDER | FT_LOAD_NO_BITMAP | FT_LOAD_TARGET_LIGHT) != 0)
        return (pg_glyph){0};
    const FT_Bitmap *bitmap = &face->glyph->bitmap;
    const pg_glyph glyph = {.place = reserve(atlas, bitmap->width, bitmap->rows),
                            .offset = {(float)face->glyph->bitmap_left, (float)-face->glyph->bitmap_top},
                            .advance = (float)face->glyph->linearHoriAdvance / 65536};
    for (int row = 0; row < (int)glyph.place.h && bitmap->width; row++)
        memcpy(&atlas->pixels[(int)glyph.place.y + row][(int)glyph.place.x],
               bitmap->buffer + row * bitmap->pitch, bitmap->width);
    return glyph;
}

static pg_glyph make_sprite(pg_atlas *atlas, pg_sprite sprite, uint32_t size) {
    const pg_rect place = reserve(atlas, size, size);
    const float radius = (float)size / 2;
    for (int y = 0; y < (int)place.h; y++)
        for (int x = 0; x < (int)place.w; x++) {
            const float distance = hypotf((float)x + 0.5f - radius, (float)y + 0.5f - radius);
            const float out = fminf(distance / radius, 1), window = (1 - out * out) * (1 - out * out);
            const float cover =
                sprite == PG_SPRITE_DISC ? radius - distance + 0.5f : window / (1 + 14 * out * out);
            atlas->pixels[(int)place.y + y][(int)place.x + x] =
                (uint8_t)(PG_CLAMP(cover, 0.0f, 1.0f) * 255 + 0.5f);
        }
    return (pg_glyph){.place = place};
}

pg_glyph pg_atlas_glyph(pg_atlas *atlas, uint32_t character, uint32_t size, bool bold, uint32_t phase) {
    const uint64_t key = (uint64_t)character << 32 | size << 8 | phase << 2 | (uint32_t)bold << 1 | 1;
    uint64_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    for (; atlas->entries[slot % SLOTS].key; slot++)
        if (atlas->entries[slot % SLOTS].key == key)
            return atlas->entries[slot % SLOTS].glyph;
    if (atlas->entry_count == MOST_ENTRIES) {
        atlas->full = true;
        return (pg_glyph){0};
    }
    const pg_glyph glyph = character >= FIRST_SPRITE ? make_sprite(atlas, character - FIRST_SPRITE, size)
                                                     : make_glyph(atlas, character, size, bold, phase);
    atlas->entries[slot % SLOTS] = (entry){key, glyph};
    atlas->entry_count++;
    return glyph;
}

pg_rect pg_atlas_sprite(pg_atlas *atlas, pg_sprite sprite, uint32_t size) {
    return pg_atlas_glyph(atlas, FIRST_SPRITE + sprite, size, false, 0).place;
}

bool pg_atlas_recycle(pg_atlas *atlas) {
    if (!atlas->full)
        return false;
    memset(atlas->entries, 0, sizeof atlas->entries);
    memset(atlas->pixels, 0, sizeof atlas->pixels);
    atlas->entry_count = atlas->shelf_x = atlas->shelf_y = atlas->shelf_height = atlas->changed_from = 0;
    atlas->changed_to = PG_ATLAS_SIZE;
    atlas->full = false;
    return true;
}

const uint8_t *pg_atlas_take_changes(pg_atlas *atlas, uint32_t *first_row, uint32_t *row_count) {
    *first_row = atlas->changed_from;
    *row_count = atlas->changed_to - atlas->changed_from;
    atlas->changed_from = atlas->changed_to = 0;
    return atlas->pixels[0];
}
