/* Commands that set the display filter. */
#include <strings.h>

#include "../control/addresses.h"
#include "../control/control.h"
#include "../words.h"
#include "portglow/filter.h"

static bool clears(const char *text) {
    return *text == '\0' || strcasecmp(text, "off") == 0;
}

static bool check_filter(const char *text, pg_error *error) {
    if (clears(text))
        return true;
    pg_filter *filter = pg_addresses_check(text, error) ? pg_filter_create(text, error) : NULL;
    const bool compiles = filter != NULL;
    pg_filter_destroy(filter);
    return compiles;
}

static void set_filter(pg_control *control, const char *text) {
    const pg_source *source = control->session->lanes.list[0];
    if (!clears(text) && !source->ops->clone && !pg_session_past(control->session).recent) {
        pg_control_notice(control, "A display filter needs recent packets, and none are kept: start with -f");
        return;
    }
    snprintf(control->view.filter, sizeof control->view.filter, "%s", clears(text) ? "" : text);
    pg_control_notice(control, "Display filter %s", clears(text) ? "off" : "on");
}

static void run_filter(pg_control *control, const pg_request *request) {
    set_filter(control, request->text);
}

static bool submit_filter(pg_control *control, const char *typed, pg_error *error) {
    char copy[PG_LONGEST_FILTER];
    snprintf(copy, sizeof copy, "%s", typed);
    const char *text = pg_words_trim(copy);
    if (!check_filter(text, error))
        return false;
    set_filter(control, text);
    return true;
}

static void run_ask_filter(pg_control *control, const pg_request *request) {
    (void)request;
    pg_prompt_open(control, "Display filter", control->view.filter, submit_filter);
}

const pg_command pg_filter_commands[] = {
    {.name = "filter",
     .run = run_filter,
     .check_text = check_filter,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, filter),
     .size = PG_LONGEST_FILTER},
    {.name = "ask-filter", .run = run_ask_filter},
    {0},
};
