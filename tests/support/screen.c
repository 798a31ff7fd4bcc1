#include "support/screen.h"

#include "src/render/renderer.h"

const pg_draw_list *screen_draw_list(const pg_renderer *renderer) {
    return renderer->frame.draw_list;
}
