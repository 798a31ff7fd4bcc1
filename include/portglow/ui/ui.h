/* All that lies between the user and the picture, with no window: view state, keys, prompts, notices,
 * captions, script and rotation. The window and exports share it. One thread. */
#pragma once

#include "portglow/render/render.h"
#include "portglow/ui/captions.h"
#include "portglow/ui/script.h"
#include "portglow/view/collector.h"

/* The view's first settings. Each is the value of its enum, or -1 where the user gave none. */
typedef struct pg_view_choices {
    int32_t view, layout, sides, transports, unit, measure, theme;
} pg_view_choices;

/* The strings must outlive the ui, and may be NULL. */
typedef struct pg_ui_desc {
    pg_view_choices given;
    pg_period period;
    const char *title;
    float font_scale;
    uint32_t errors; /* for searches */
    bool ignore_case, timing, fullscreen, locked, show_hosts, in_video;
    int64_t rotate; /* how long each view shows, or 0 */
    const char *captions, *script;
    /* A tour's texts, in place of those files. They are needed only while the ui opens. */
    const char *tour_captions, *tour_script;
    bool demo_hint; /* no input was named */
} pg_ui_desc;

/* Takes what was typed. On failure the prompt stays open and shows the error. */
typedef bool (*pg_prompt_submit)(pg_ui *ui, const char *text, pg_error *error);

/* The player's wait for the script. */
typedef struct pg_script_stop {
    bool reached;
    bool carries;       /* the script has sought the next, which gets the time to spare */
    int64_t time;       /* on the capture's clock */
    int64_t spare;      /* spent there, and not yet on a hold */
    int64_t counted_at; /* on the front end's clock */
} pg_script_stop;

/* Follows the script as the playhead moves. */
typedef struct pg_script_runner {
    pg_script script;
    bool is_tour;
    pg_view opening; /* the view before any step */
    uint32_t done;   /* steps applied */
    uint64_t pass;
    /* These three are set before play. */
    double speed;        /* before any step */
    double speed_factor; /* on the speeds that it names */
    bool paces;          /* the player stops for it; otherwise holds and seeks are passed over */
    pg_script_stop stop;
    bool stale;           /* the steps must be applied afresh */
    bool user_has_view;   /* a view key was pressed, so steps no longer switch views */
    bool user_has_search; /* likewise, steps no longer search */
    bool in_other_view;   /* the script would be showing another view, which its zooms are meant for */
} pg_script_runner;

typedef struct pg_drag {
    bool held, moved;
    bool scrubs;        /* it began on the timeline's playhead */
    pg_pick target;     /* under the press */
    int64_t press_time; /* on the timeline */
    float press_x, press_y, x, y;
} pg_drag;

/* The user's side of the inspector and the hosts view. */
typedef struct pg_inspector_ui {
    char saved_expression[PG_LONGEST_EXPRESSION];
    bool showing;   /* addresses, as of the last update */
    bool attended;  /* something has been touched since addresses were last put away */
    bool announced; /* the window's title has summed up the answer */
    bool wants_save;
} pg_inspector_ui;

struct pg_ui {
    pg_ui_desc desc;
    pg_collector_desc inputs; /* these three are set by pg_ui_attach */
    pg_collector *collector;
    const pg_frame_data *data;
    pg_renderer *renderer; /* the front end sets it, and owns it */
    pg_view view;
    int64_t now; /* the front end's clock, as of the last update */

    /* For the front end to act on. It clears `wants_picture`. */
    bool quit, fullscreen, wants_picture;
    char last_notice[sizeof(((pg_view *)NULL)->notice)]; /* outlasts view.notice, for the window's title */

    bool locked;
    bool quiet;        /* a script is acting, which needs no notices */
    pg_error *refusal; /* while a typed command runs: for its prompt to show */
    pg_player_status before_freeze;
    int64_t notice_ends, rotated_at, touched_at;
    struct {
        int64_t time, fresh_until; /* on the capture's clock, and on the front end's */
    } last_seek;
    bool at_hit; /* the last seek was to `hit`, of the present search */
    pg_search_hit hit;
    pg_prompt_submit submit;
    pg_help_row *help;
    uint32_t help_count;
    pg_captions captions;
    pg_time_set captioned;
    pg_bookmark *bookmarks; /* the view's */
    int64_t labelled_time;  /* of the bookmark whose label is being typed */
    pg_script_runner script_runner;
    pg_drag drag;
    /* The last text in the filter's prompt, and the last that was a filter. */
    char tried_filter[PG_LONGEST_FILTER], typed_filter[PG_LONGEST_FILTER];
    bool count_due; /* the window's title is to have the selection's */
    pg_inspector_ui inspector;
};

/* ui.c. Opening reads the captions and the script, and needs no player yet; the rest need one attached.
 * Close the ui whatever the result, and before its inputs. */
bool pg_ui_open(pg_ui *ui, const pg_ui_desc *desc, pg_error *error);
void pg_ui_attach(pg_ui *ui, const pg_collector_desc *inputs);
void pg_ui_close(pg_ui *ui);
pg_view pg_ui_opening_view(const pg_ui_desc *desc);

/* Before each frame and each burst of input. `now` is any steady clock that starts at 0. */
void pg_ui_update(pg_ui *ui, int64_t now);
bool pg_ui_is_over(const pg_player_status *status); /* the input, and any hold at its end */
void pg_ui_settle(pg_ui *ui); /* waits for searches and the detector, so that exported frames repeat */

/* `key` is named as in keys.h. */
void pg_ui_key(pg_ui *ui, const char *key);
bool pg_ui_command(pg_ui *ui, const char *text, pg_error *error);
void pg_ui_notice(pg_ui *ui, const char *format, ...) PG_PRINTF(2);
/* Says why a command cannot be carried out: in the prompt where it was typed, and otherwise in a notice. */
void pg_ui_refuse(pg_ui *ui, const char *format, ...) PG_PRINTF(2);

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

/* inspector.c. Keys and scripts only change the view; this then asks what the view wants to know. */
void pg_inspector_ui_update(pg_ui *ui);
void pg_ui_put_addresses_away(pg_ui *ui); /* once they have been left alone for long */

/* selection.c. Keys and scripts only change the view; this then narrows the picture, and gives its count. */
void pg_selection_ui_update(pg_ui *ui);
/* These two give a notice. The first adds choices if it may, and the second takes a bit for each pg_choice.
 */
void pg_ui_select(pg_ui *ui, const pg_selection *more);
void pg_ui_unselect(pg_ui *ui, uint32_t choices);
/* A port, a bar, a row or a node as choices; everything where it is none of those. */
pg_selection pg_ui_selection_at(pg_ui *ui, pg_pick target);
void pg_selection_click(pg_ui *ui, pg_pick target);

/* commands/filter.c. The filter that is being typed, as far as it makes sense, or else the view's. */
const char *pg_ui_filter_shown(pg_ui *ui);

/* script_runner.c */
bool pg_script_runner_is_search(const pg_command *command);
bool pg_script_runner_has_yielded(const pg_ui *ui); /* the user or a flag chooses the view */
void pg_script_runner_follow(pg_ui *ui);            /* as of `now` */
void pg_script_runner_restart(pg_ui *ui);           /* holds and seeks fire again */

/* commands/view.c */
const char *pg_ui_view_name(const pg_ui *ui);
void pg_ui_show(pg_ui *ui, pg_view_id id); /* as the user's choice, with no notice */
void pg_ui_name_zoom(pg_ui *ui);           /* in a notice */

/* commands/replay.c */
void pg_ui_seek(pg_ui *ui, int64_t time); /* with a notice */
void pg_ui_restart(pg_ui *ui);            /* likewise */
/* Where a key that goes to the previous hit or bookmark looks back from: the playhead, or just after a seek,
 * where that landed. Play moves on between two presses, and the second would find the same one again. */
int64_t pg_ui_going_back_from(const pg_ui *ui);

/* commands/bookmarks.c */
void pg_ui_list_bookmarks(pg_ui *ui); /* in the view, after a change to the script */

/* commands/mute.c. The name is a port, an address or a kind, as the command `mute` takes it. */
bool pg_ui_is_muted(pg_ui *ui, const char *name);
void pg_ui_mute(pg_ui *ui, const char *name, bool muted);

/* commands/inspect.c, search.c and alerts.c. A list of hosts, patterns or alerts takes some commands from the
 * view, such as `row`: true where the request has been dealt with. Each ignores a click on another's target.
 */
bool pg_host_list_takes(pg_ui *ui, const pg_request *request);
bool pg_pattern_list_takes(pg_ui *ui, const pg_request *request);
bool pg_alert_list_takes(pg_ui *ui, const pg_request *request);
bool pg_ui_may_show_hosts(pg_ui *ui);                       /* false, with a notice, under --private */
bool pg_ui_has_packets_of(pg_ui *ui, pg_selection subject); /* within the selection; says so if not */
void pg_ui_inspect(pg_ui *ui, pg_selection subject);        /* if it may */
void pg_ui_inspect_hit(pg_ui *ui, pg_search_hit hit);
void pg_ui_close_inspector(pg_ui *ui);
void pg_host_list_click(pg_ui *ui, pg_pick target);
/* The hit that the user means by Enter or `w`: the row under the pointer, the one just gone to, or the one
 * marked in the matches view. Its time is negative where there is none. */
pg_search_hit pg_ui_chosen_hit(pg_ui *ui);
void pg_pattern_list_click(pg_ui *ui, pg_pick target);
const pg_alert *pg_ui_chosen_alert(pg_ui *ui); /* NULL, with a notice, where there is none */
void pg_ui_follow_inspected_alert(
    pg_ui *ui); /* whose end the index may not have reached when it was opened */
void pg_alert_list_click(pg_ui *ui, pg_pick target);
bool pg_search_prompt_key(pg_ui *ui, const char *key); /* likewise, Tab in the search prompt */
