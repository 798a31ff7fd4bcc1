/* Named commands: what keys are bound to, scripts are made of, and the `:` prompt takes. */
#pragma once

#include "portglow/view/view.h"

typedef struct pg_ui pg_ui;
typedef struct pg_request pg_request;

typedef struct pg_word {
    const char *word;
    const char *notice; /* for a setting, confirms this value */
} pg_word;

typedef enum pg_number_kind {
    PG_NUMBER_NONE,
    PG_NUMBER_PORT,
    PG_NUMBER_FACTOR, /* "4" or "4x", from `least` to `most` */
    PG_NUMBER_TIME
} pg_number_kind;

/* What a script that uses the command changes, and so what a seek back must restore. */
typedef enum pg_effect {
    PG_EFFECT_NONE, /* not for scripts */
    PG_EFFECT_SETTING,
    PG_EFFECT_FOCUS, /* zoom and cursor */
    PG_EFFECT_SPEED,
    PG_EFFECT_MUTE
} pg_effect;

typedef struct pg_command {
    const char *name;
    void (*run)(pg_ui *ui, const pg_request *request);
    /* It takes one of these words, or a number, or else nothing. The list ends with a NULL word. */
    const pg_word *words;
    pg_number_kind number;
    double least, most;
    bool (*check_text)(const char *text, pg_error *error); /* with this it takes any text that passes */
    pg_effect effect;
    size_t field, size; /* of a setting within pg_view; its words are in the order of its values */
} pg_command;

enum { PG_LONGEST_ARGUMENT = 256 };

/* A command with its argument. */
struct pg_request {
    const pg_command *command;
    int32_t word; /* an index into the command's words, or -1 */
    int32_t turn; /* for a setting with no word: 1 for "next", -1 for "previous" */
    double number;
    int64_t time;
    char text[PG_LONGEST_ARGUMENT];
};

/* Each ends with a row that has no name. */
extern const pg_command pg_view_commands[], pg_replay_commands[], pg_window_commands[], pg_inspect_commands[],
    pg_filter_commands[], pg_select_commands[], pg_search_commands[], pg_alert_commands[], pg_mute_commands[],
    pg_bookmark_commands[];

/* Reads "name argument", in either case. */
bool pg_request_parse(pg_request *request, const char *text, pg_error *error);

bool pg_request_names(const pg_request *request, const char *command);
bool pg_request_is(const pg_request *request, const char *word); /* its argument is that word */
int32_t pg_request_down(const pg_request *request);              /* 1 for "down", -1 for "up", else 0 */
