/* Pictures out of the framebuffer, and into PNG files. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <GL/glew.h>
#include <png.h>

#include "portglow/base/draft.h"
#include "portglow/render/offscreen.h"

void pg_picture_read(uint32_t width, uint32_t height, uint8_t *rgb) {
    /* Drivers copy four bytes a pixel quickly, and convert to three slowly. */
    uint8_t *rgba = pg_realloc(NULL, (size_t)width * height, 4);
    glReadPixels(0, 0, (GLsizei)width, (GLsizei)height, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
    for (uint32_t y = height; y-- > 0;) {
        const uint8_t *from = rgba + (size_t)y * width * 4;
        for (uint32_t x = 0; x < width; x++, from += 4, rgb += 3)
            memcpy(rgb, from, 3);
    }
    free(rgba);
}

static bool fail_to_write(const char *path, const char *cause, pg_error *error) {
    return pg_fail(error, "cannot write %s: %s", path, cause);
}

bool pg_picture_write(FILE *out, const char *path, uint32_t width, uint32_t height, const uint8_t *rgb,
                      pg_error *error) {
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGB};
    errno = 0;
    const bool written = png_image_write_to_stdio(&image, out, 0, rgb, 0, NULL);
    if (fclose(out) == 0 && written)
        return true;
    return fail_to_write(path, errno ? strerror(errno) : image.message, error);
}

bool pg_picture_save(const char *path, uint32_t width, uint32_t height, const uint8_t *rgb, pg_error *error) {
    pg_draft draft;
    if (!pg_draft_begin(&draft, path))
        return fail_to_write(path, strerror(errno), error);
    FILE *out = fopen(draft.path.text, "we");
    if (out ? pg_picture_write(out, path, width, height, rgb, error)
            : fail_to_write(path, strerror(errno), error))
        return pg_draft_commit(&draft) || fail_to_write(path, strerror(errno), error);
    pg_draft_discard(&draft);
    return false;
}

uint8_t *pg_picture_encode(uint32_t width, uint32_t height, const uint8_t *rgb, size_t *size,
                           pg_error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    *size = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *png = pg_realloc(NULL, *size, 1);
    if (png_image_write_to_memory(&image, png, size, 0, rgb, 0, NULL))
        return pg_realloc(png, *size, 1);
    pg_fail(error, "cannot make a PNG of %ux%u (%s): give a smaller --size", width, height, image.message);
    free(png);
    return NULL;
}
