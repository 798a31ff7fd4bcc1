/* The one line of text that the user can type in the window. */
#include <string.h>

#include "control.h"
#include "portglow/text.h"

static void close_prompt(pg_control *control) {
    control->submit = NULL;
    control->view.prompt[0] = control->view.typed[0] = control->view.typed_error[0] = '\0';
}

void pg_prompt_open(pg_control *control, const char *label, const char *text, pg_prompt_submit submit) {
    pg_view *view = &control->view;
    close_prompt(control);
    control->submit = submit;
    snprintf(view->prompt, sizeof view->prompt, "%s", label);
    pg_text_clean(view->typed, sizeof view->typed, text);
}

/* The prompt is closed while its text is taken, so that the taker may open another. */
static void submit_text(pg_control *control) {
    const pg_view before = control->view;
    const pg_prompt_submit submit = control->submit;
    pg_error error;
    close_prompt(control);
    if (submit(control, before.typed, &error))
        return;
    pg_prompt_open(control, before.prompt, before.typed, submit);
    pg_text_clean(control->view.typed_error, sizeof control->view.typed_error, error.text);
}

static size_t last_character(const char *text) {
    size_t at = strlen(text);
    while (at > 0 && ((uint8_t)text[--at] & 0xc0) == 0x80)
        continue;
    return at;
}

void pg_prompt_key(pg_control *control, const char *key) {
    pg_view *view = &control->view;
    const char *typed = strcmp(key, "Space") == 0 ? " " : key;
    const size_t used = strlen(view->typed);
    view->typed_error[0] = '\0';
    if (strcmp(key, "Enter") == 0)
        submit_text(control);
    else if (strcmp(key, "Esc") == 0)
        close_prompt(control);
    else if (strcmp(key, "Backspace") == 0)
        view->typed[last_character(view->typed)] = '\0';
    else if (strcmp(key, "Ctrl+U") == 0)
        view->typed[0] = '\0';
    else if (last_character(typed) == 0 && used + strlen(typed) < sizeof view->typed)
        memcpy(view->typed + used, typed, strlen(typed) + 1);
}
