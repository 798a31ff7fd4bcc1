#include "support/composed_frame.h"

#include "src/render/render_state.h"

const pg_draw_list *screen_draw_list(const pg_renderer *renderer) {
    return renderer->frame.draw_list;
}

bool draw_list_shows(const pg_draw_list *draw_list, const char *text) {
    static char all[PG_MOST_WRITTEN * sizeof(((pg_written *)NULL)->text)];
    char *end = all;
    *end = '\0';
    for (uint32_t at = 0; at < draw_list->written_count; at++)
        end = stpcpy(end, draw_list->written[at].text);
    return strstr(all, text) != NULL;
}
