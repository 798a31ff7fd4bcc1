/* All that lies between the user and the picture, with no window: view state, keys, prompts, notices,
 * captions, script and rotation. The window and the film share it. One thread. */
#pragma once

#include "captions.h"
#include "gatherer.h"
#include "inquiry.h"
#include "portglow/app/session.h"
#include "portglow/render/render.h"
#include "script.h"

/* Takes what was typed. On failure the prompt stays open and shows the error. */
typedef bool (*pg_prompt_submit)(pg_ui *ui, const char *text, pg_error *error);

/* Follows the script as the playhead moves. */
typedef struct pg_script_runner {
    pg_script script;
    bool is_tour;
    pg_view opening; /* the view before any step */
    uint32_t done;   /* steps applied */
    uint64_t pass;
    bool stale;           /* the steps must be applied afresh */
    bool user_has_view;   /* a view key was pressed, so steps no longer switch views */
    bool user_has_search; /* likewise, steps no longer search */
    bool in_other_view;   /* the script would be showing another view, which its zooms are meant for */
} pg_script_runner;

typedef struct pg_drag {
    bool held, moved;
    pg_pick target; /* under the press */
    float press_x, press_y, x, y;
} pg_drag;

struct pg_ui {
    const pg_session *session;
    const pg_options *options;
    pg_renderer *renderer; /* the front end sets it, and owns it */
    pg_view view;
    int64_t now; /* the front end's clock, as of the last update */

    /* For the front end to act on. It clears `wants_picture`. */
    bool quit, fullscreen, wants_picture;
    char last_notice[sizeof(((pg_view *)NULL)->notice)]; /* outlasts view.notice, for the window's title */

    bool locked;
    bool quiet; /* a script is acting, which needs no notices */
    pg_player_status before_freeze;
    int64_t notice_ends, rotated_at, touched_at;
    struct {
        int64_t time, fresh_until; /* on the capture's clock, and on the front end's */
    } last_seek;
    pg_prompt_submit submit;
    pg_help_row *help;
    uint32_t help_count;
    pg_captions captions;
    pg_script_runner script_runner;
    pg_drag drag;
    pg_gatherer gatherer;
    pg_inquiry inquiry;
};

/* ui.c. Opening reads the captions and the script, and needs no player yet; the rest do. Close the
 * ui whatever the result. */
bool pg_ui_open(pg_ui *ui, const pg_session *session, pg_error *error);
void pg_ui_close(pg_ui *ui);

/* Before each frame and each burst of input. `now` is any steady clock that starts at 0. */
void pg_ui_update(pg_ui *ui, int64_t now);

/* `key` is named as in keys.h. */
void pg_ui_key(pg_ui *ui, const char *key);
bool pg_ui_command(pg_ui *ui, const char *text, pg_error *error);
void pg_ui_notice(pg_ui *ui, const char *format, ...) PG_PRINTF(2);

/* Notes that the user did something. False, with a notice, while the controls are locked. */
bool pg_ui_admits(pg_ui *ui);
bool pg_ui_unattended(const pg_ui *ui); /* nothing has been touched for a while */

/* prompt.c. The prompt opens with `text` already typed. */
void pg_prompt_open(pg_ui *ui, const char *label, const char *text, pg_prompt_submit submit);
void pg_prompt_key(pg_ui *ui, const char *key);

/* pointer.c. Pixels count from the top left of the frame last composed. */
void pg_pointer_move(pg_ui *ui, float x, float y);
void pg_pointer_button(pg_ui *ui, bool down, float x, float y);
void pg_pointer_wheel(pg_ui *ui, bool closer, float x, float y);
void pg_pointer_leave(pg_ui *ui);

/* script runner.c */
bool pg_script_runner_is_search(const pg_command *command);
void pg_script_runner_follow(pg_ui *ui, const pg_player_status *status);

/* commands/view.c */
const char *pg_ui_view_name(const pg_ui *ui);
void pg_ui_show(pg_ui *ui, pg_view_id id); /* as the user's choice, with no notice */
void pg_ui_name_zoom(pg_ui *ui);           /* in a notice */

/* commands/replay.c */
void pg_ui_seek(pg_ui *ui, int64_t time); /* with a notice */
/* Where a key that goes to the previous hit or bookmark looks back from: the playhead, or just after a seek,
 * where that landed. Play moves on between two presses, and the second would find the same one again. */
int64_t pg_ui_going_back_from(const pg_ui *ui);

/* commands/inspect.c, search.c and alerts.c. A list of hosts, patterns or alerts takes some commands from the
 * view, such as `row`: true where the request has been dealt with. Each ignores a click on another's target.
 */
bool pg_inquiry_takes(pg_ui *ui, const pg_request *request);
bool pg_matches_takes(pg_ui *ui, const pg_request *request);
bool pg_alarms_takes(pg_ui *ui, const pg_request *request);
void pg_inquiry_click(pg_ui *ui, pg_pick target);
void pg_matches_click(pg_ui *ui, pg_pick target);
void pg_alarms_click(pg_ui *ui, pg_pick target);
bool pg_matches_prompt_key(pg_ui *ui, const char *key); /* likewise, Tab in the search prompt */
