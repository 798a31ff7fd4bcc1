/* The one line of text that the user can type in the window. */
#include <string.h>

#include "portglow/base/text.h"
#include "portglow/ui/ui.h"

static void close_prompt(pg_ui *ui) {
    ui->submit = NULL;
    ui->view.prompt[0] = ui->view.typed[0] = ui->view.typed_error[0] = '\0';
}

void pg_prompt_open(pg_ui *ui, const char *label, const char *text, pg_prompt_submit submit) {
    pg_view *view = &ui->view;
    close_prompt(ui);
    ui->submit = submit;
    snprintf(view->prompt, sizeof view->prompt, "%s", label);
    pg_text_clean(view->typed, sizeof view->typed, text);
}

/* The prompt is closed while its text is taken, so that the taker may open another. */
static void submit_text(pg_ui *ui) {
    const pg_view before = ui->view;
    const pg_prompt_submit submit = ui->submit;
    pg_error error;
    close_prompt(ui);
    if (submit(ui, before.typed, &error))
        return;
    pg_prompt_open(ui, before.prompt, before.typed, submit);
    pg_text_clean(ui->view.typed_error, sizeof ui->view.typed_error, error.text);
}

static size_t last_character(const char *text) {
    size_t at = strlen(text);
    while (at > 0 && ((uint8_t)text[--at] & 0xc0) == 0x80)
        continue;
    return at;
}

void pg_prompt_key(pg_ui *ui, const char *key) {
    pg_view *view = &ui->view;
    const char *typed = strcmp(key, "Space") == 0 ? " " : key;
    const size_t used = strlen(view->typed);
    view->typed_error[0] = '\0';
    if (strcmp(key, "Enter") == 0)
        submit_text(ui);
    else if (strcmp(key, "Esc") == 0)
        close_prompt(ui);
    else if (strcmp(key, "Backspace") == 0)
        view->typed[last_character(view->typed)] = '\0';
    else if (strcmp(key, "Ctrl+U") == 0)
        view->typed[0] = '\0';
    else if (last_character(typed) == 0 && used + strlen(typed) < sizeof view->typed)
        memcpy(view->typed + used, typed, strlen(typed) + 1);
}
