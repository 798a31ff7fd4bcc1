#include "credentials.h"

#include <string.h>

#include "portglow/base/lexer.h"

/* The library puts what it is given into JSON as it is. */
static bool can_be_sent(const char *text) {
    while ((uint8_t)*text >= ' ' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

static bool starts_with(const char *line, const char *start) {
    return line && strncmp(line, start, strlen(start)) == 0 && can_be_sent(line);
}

bool pg_credentials_parse_password(pg_credentials *given, char *text, const char *path, pg_error *error) {
    pg_lexer lexer = pg_lexer_start(text);
    char *line = pg_lexer_line(&lexer), *colon = line ? strchr(line, ':') : NULL;
    if (!line || pg_lexer_line(&lexer))
        return pg_fail(error, "%s must have one line for --nats-password: USER:PASSWORD, or a token", path);
    if (!can_be_sent(line))
        return pg_fail(
            error,
            "%s has a quote, a backslash or a tab, which libnats cannot send: choose a password with none",
            path);
    if (colon)
        *colon = '\0';
    *given = (pg_credentials){.user = colon ? line : NULL, .password = colon ? colon + 1 : line};
    return true;
}

bool pg_credentials_parse_nkey(pg_credentials *given, char *text, const char *path, pg_error *error) {
    pg_lexer lexer = pg_lexer_start(text);
    *given = (pg_credentials){.seed = pg_lexer_line(&lexer)};
    given->public_key = pg_lexer_line(&lexer);
    return (starts_with(given->seed, "SU") && starts_with(given->public_key, "U")) ||
           pg_fail(
               error,
               "%s must have a user's seed (SU...) and then its public key (U...) for --nats-nkey, as `nk "
               "-gen user -pubout` prints them",
               path);
}

bool pg_credentials_parse_creds(pg_credentials *given, char *text, const char *path, pg_error *error) {
    pg_lexer lexer = pg_lexer_start(text);
    *given = (pg_credentials){0};
    for (const char *line; (line = pg_lexer_line(&lexer));)
        if (strstr(line, "-BEGIN NATS USER JWT-"))
            given->jwt = pg_lexer_line(&lexer);
        else if (strstr(line, "-BEGIN USER NKEY SEED-"))
            given->seed = pg_lexer_line(&lexer);
    return (starts_with(given->jwt, "ey") && starts_with(given->seed, "SU")) ||
           pg_fail(error, "%s lacks a user's JWT or seed: give --nats-creds a .creds file, as nsc writes it",
                   path);
}
