/* Commands that set the display filter. */
#include <strings.h>

#include "portglow/base/lexer.h"
#include "portglow/packet/bpf.h"
#include "portglow/packet/wireshark_filter.h"
#include "portglow/ui/ui.h"
#include "portglow/view/typed_addresses.h"

#define PROMPT "Display filter"

static bool clears(const char *text) {
    return *text == '\0' || strcasecmp(text, "off") == 0;
}

static bool check_filter(const char *text, pg_error *error) {
    if (clears(text))
        return true;
    if (!pg_refuse_host_names(text, error)) {
        pg_wireshark_explain(text, error); /* a field's name looks like a host's */
        return false;
    }
    pg_bpf *filter = pg_bpf_create(text, error);
    const bool compiles = filter != NULL;
    pg_bpf_destroy(filter);
    return compiles;
}

static void set_filter(pg_ui *ui, const char *text) {
    snprintf(ui->view.selection.filter, sizeof ui->view.selection.filter, "%s", clears(text) ? "" : text);
    pg_ui_notice(ui, "Display filter %s", clears(text) ? "off" : "on");
}

static void run_filter(pg_ui *ui, const pg_request *request) {
    set_filter(ui, request->text);
}

static bool submit_filter(pg_ui *ui, const char *typed, pg_error *error) {
    char copy[PG_LONGEST_FILTER];
    snprintf(copy, sizeof copy, "%s", typed);
    const char *text = pg_lexer_normalize(copy);
    if (check_filter(text, error)) {
        set_filter(ui, text);
        return true;
    }
    const pg_translation offer = pg_wireshark_translate(text);
    if (!*offer.bpf)
        return false;
    pg_prompt_open(ui, PROMPT, offer.bpf, submit_filter);
    snprintf(ui->view.typed_error, sizeof ui->view.typed_error,
             "That was Wireshark's syntax. Enter takes this BPF, which %s.",
             offer.by_port ? "goes by the usual port" : "tests the same in the outer headers");
    return true;
}

static void run_ask_filter(pg_ui *ui, const pg_request *request) {
    (void)request;
    memcpy(ui->typed_filter, ui->view.selection.filter, sizeof ui->typed_filter);
    memcpy(ui->tried_filter, ui->view.selection.filter, sizeof ui->tried_filter);
    pg_prompt_open(ui, PROMPT, ui->view.selection.filter, submit_filter);
}

const char *pg_ui_filter_shown(pg_ui *ui) {
    if (ui->submit != submit_filter)
        return ui->view.selection.filter;
    char copy[PG_LONGEST_FILTER];
    snprintf(copy, sizeof copy, "%s", ui->view.typed);
    const char *text = pg_lexer_normalize(copy);
    if (strcmp(text, ui->tried_filter) != 0 && check_filter(text, &(pg_error){0}))
        snprintf(ui->typed_filter, sizeof ui->typed_filter, "%s", clears(text) ? "" : text);
    snprintf(ui->tried_filter, sizeof ui->tried_filter, "%s", text);
    return ui->typed_filter;
}

const pg_command pg_filter_commands[] = {
    {.name = "filter",
     .run = run_filter,
     .check_text = check_filter,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, selection.filter),
     .size = PG_LONGEST_FILTER},
    {.name = "ask-filter", .run = run_ask_filter},
    {0},
};
