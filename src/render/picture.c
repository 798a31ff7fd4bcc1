/* Pictures out of the framebuffer, and into PNG files. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <GL/glew.h>
#include <png.h>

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

bool pg_picture_write(FILE *out, const char *path, uint32_t width, uint32_t height, const uint8_t *rgb,
                      pg_error *error) {
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGB};
    errno = 0;
    const bool written = png_image_write_to_stdio(&image, out, 0, rgb, 0, NULL);
    if (fclose(out) == 0 && written)
        return true;
    return pg_fail(error, "cannot write %s: %s", path, errno ? strerror(errno) : image.message);
}

bool pg_picture_save(const char *path, uint32_t width, uint32_t height, const uint8_t *rgb, pg_error *error) {
    FILE *out = fopen(path, "we");
    if (!out)
        return pg_fail(error, "cannot write %s: %s", path, strerror(errno));
    return pg_picture_write(out, path, width, height, rgb, error);
}
