#include "screenshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../presentation.h"
#include "portglow/base/time_text.h"
#include "portglow/render/offscreen.h"

enum { MOST_A_SECOND = 1000 };

static FILE *create_new(char *name, size_t size) {
    const size_t used = (size_t)snprintf(name, size, "%s", pg_format_file_stem().text);
    for (uint32_t copy = 1; copy <= MOST_A_SECOND; copy++) {
        snprintf(name + used, size - used, copy > 1 ? "-%u.png" : ".png", copy);
        FILE *file = fopen(name, "wxe");
        if (file || errno != EEXIST)
            return file;
    }
    return NULL;
}

void pg_screenshot_take(pg_ui *ui, pg_size size) {
    char name[64];
    FILE *file = create_new(name, sizeof name);
    if (!file) {
        pg_ui_notice(ui, "Cannot save a screenshot in the working folder: %s", strerror(errno));
        return;
    }
    uint8_t *rgb = pg_presentation_read(size);
    pg_error error;
    if (pg_picture_write(file, name, size.width, size.height, rgb, &error)) {
        pg_ui_notice(ui, "Saved %s", name);
    } else {
        pg_ui_notice(ui, "No screenshot: %s", error.text);
        remove(name);
    }
    free(rgb);
}
