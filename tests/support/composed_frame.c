#include "support/composed_frame.h"

#include "src/render/render_state.h"

const pg_draw_list *screen_draw_list(const pg_renderer *renderer) {
    return renderer->frame.draw_list;
}
