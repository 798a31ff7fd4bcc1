#include "portglow/ui/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "portglow/base/lexer.h"

static const pg_command *find_command(const char *name) {
    static const pg_command *const tables[] = {pg_view_commands,    pg_replay_commands, pg_window_commands,
                                               pg_inspect_commands, pg_filter_commands, pg_select_commands,
                                               pg_search_commands,  pg_alert_commands,  pg_mute_commands,
                                               pg_bookmark_commands};
    for (size_t i = 0; i < PG_COUNT(tables); i++)
        for (const pg_command *command = tables[i]; command->name; command++)
            if (strcasecmp(command->name, name) == 0)
                return command;
    return NULL;
}

static bool read_word(pg_request *request, const char *text) {
    const pg_command *command = request->command;
    for (int32_t i = 0; command->words && command->words[i].word; i++)
        if (strcasecmp(command->words[i].word, text) == 0)
            request->word = i;
    if (command->effect == PG_EFFECT_SETTING)
        request->turn = (strcasecmp(text, "next") == 0) - (strcasecmp(text, "previous") == 0);
    return request->word >= 0 || request->turn;
}

static bool read_number(pg_request *request, const char *text) {
    const pg_command *command = request->command;
    if (command->number == PG_NUMBER_NONE)
        return !command->words && *text == '\0';
    if (command->number == PG_NUMBER_TIME)
        return pg_text_seconds(text, &request->time);
    const bool factor = command->number == PG_NUMBER_FACTOR;
    char *end;
    request->number = strtod(text, &end);
    return end > text && end == text + strspn(text, factor ? "0123456789." : "0123456789") &&
           (*end == '\0' || (factor && strcasecmp(end, "x") == 0)) && request->number >= command->least &&
           request->number <= command->most;
}

static bool read_text(pg_request *request, const char *text, pg_error *error) {
    if (strlen(text) >= sizeof request->text)
        return pg_fail(error, "%s takes up to %zu characters here", request->command->name,
                       sizeof request->text - 1);
    memcpy(request->text, text, strlen(text));
    return request->command->check_text(text, error);
}

static bool refuse_argument(const pg_command *command, const char *text, pg_error *error) {
    char wanted[256] = "nothing";
    int used = 0;
    if (command->number == PG_NUMBER_TIME)
        used = snprintf(wanted, sizeof wanted, "a time such as 90 or 1:30");
    else if (command->number != PG_NUMBER_NONE)
        used = snprintf(wanted, sizeof wanted, "a number from %.10g to %.10g", command->least, command->most);
    for (const pg_word *word = command->words; word && word->word; word++)
        used += snprintf(wanted + used, sizeof wanted - (size_t)used, "%s%s",
                         !used          ? ""
                         : word[1].word ? ", "
                                        : " or ",
                         word->word);
    if (*text == '\0')
        return pg_fail(error, "%s needs %s", command->name, wanted);
    return pg_fail(error, "%s takes %s, not \"%.40s\"", command->name, wanted, text);
}

bool pg_request_parse(pg_request *request, const char *text, pg_error *error) {
    char *copy = pg_copy(text, strlen(text) + 1), *argument = pg_lexer_normalize(copy);
    const char *name = pg_lexer_word(&argument);
    *request = (pg_request){.command = find_command(name), .word = -1};
    bool parsed = false;
    if (request->command && request->command->check_text)
        parsed = read_text(request, argument, error);
    else if (request->command)
        parsed = read_word(request, argument) || read_number(request, argument) ||
                 refuse_argument(request->command, argument, error);
    else
        pg_fail(error, "\"%.40s\" is not a command; try view, port, zoom or speed", name);
    free(copy);
    return parsed;
}

bool pg_request_names(const pg_request *request, const char *command) {
    return strcmp(request->command->name, command) == 0;
}

bool pg_request_is(const pg_request *request, const char *word) {
    return request->word >= 0 && strcmp(request->command->words[request->word].word, word) == 0;
}

int32_t pg_request_down(const pg_request *request) {
    return pg_request_is(request, "down") - pg_request_is(request, "up");
}
