/* portglow with its command line as for a window, but drawn off screen, so that a test can read what it says.
 * Each line of standard input names a key to press, or none. The answer is a frame's texts, one a line as
 * "X Y TEXT", and then an empty line. */
#include <stdio.h>
#include <string.h>

#include "portglow/render/offscreen.h"
#include "src/app/presentation.h"
#include "support/composed_frame.h"

enum { NO_OPENGL = 77 };

static bool answer(pg_ui *ui, pg_session *session, pg_error *error) {
    const int64_t started = pg_now();
    for (char key[64]; fgets(key, sizeof key, stdin);) {
        key[strcspn(key, "\n")] = '\0';
        pg_ui_update(ui, pg_now() - started);
        pg_ui_key(ui, key);
        pg_ui_update(ui, pg_now() - started);
        if (!pg_presentation_draw(ui, session, (pg_size){1280, 720}, error))
            return false;
        const pg_draw_list *list = screen_draw_list(ui->renderer);
        for (const pg_written *text = list->written; text < list->written + list->written_count; text++)
            printf("%.0f %.0f %s\n", (double)text->rect.x, (double)pg_centre(text->rect).y, text->text);
        printf("\n");
        fflush(stdout);
    }
    return true;
}

int main(int count, char **arguments) {
    static pg_options options;
    static pg_session session;
    static pg_ui ui;
    pg_error error;
    pg_offscreen *offscreen = pg_offscreen_create(64, 64, 0, &error);
    if (!offscreen)
        return NO_OPENGL;
    bool sound = pg_options_parse(&options, count, arguments, &error) &&
                 pg_session_open(&session, &options, &error) &&
                 pg_presentation_open_ui(&ui, &session, &error);
    if (sound) {
        const pg_player_desc desc = pg_session_player_desc(&session);
        sound = pg_presentation_play(&ui, &session, &desc, &error) &&
                (ui.renderer = pg_presentation_renderer(&session, &error)) && answer(&ui, &session, &error);
    }
    if (!sound)
        fprintf(stderr, "%s\n", error.text);
    pg_render_destroy(ui.renderer);
    pg_offscreen_destroy(offscreen);
    pg_ui_close(&ui);
    pg_session_close(&session);
    pg_options_free(&options);
    return !sound;
}
