/* One text as a Host header, a --web-host, credentials and a token file. */
#include "src/app/web/access.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define TOKEN "0123456789abcdef"

static bool admits(const pg_web_access *access, pg_web_credentials credentials) {
    return pg_web_access_judge(access, &credentials) == PG_WEB_ADMITTED;
}

static void check_host(const char *text) {
    pg_web_access access;
    pg_error error;
    assert(pg_web_access_init(&access, true, (pg_strings){0}, &error));
    if (admits(&access, (pg_web_credentials){.host = text})) {
        const size_t digits = strspn(text, "0123456789.:");
        assert(!strncasecmp(text, "localhost", 9) || !strncmp(text, "[::1]", 5) ||
               (!strncmp(text, "127.", 4) && !text[digits]));
    }
    if (pg_web_access_init(&access, true, (pg_strings){&text, 1}, &error))
        assert(admits(&access, (pg_web_credentials){.host = text}) &&
               !admits(&access, (pg_web_credentials){.host = ""}));
}

static void check_token(char *text) {
    pg_web_access access = {0}, own = {0};
    pg_error error;
    char known[] = TOKEN, *file = strdup(text);
    assert(pg_web_access_set_token(&access, "file", known, &error));
    if (admits(&access, (pg_web_credentials){.authorization = text, .cookie = text}))
        assert(strstr(text, TOKEN) || strcmp(text, access.cookie.text) == 0);
    if (pg_web_access_set_token(&own, "file", file, &error))
        assert(admits(&own, (pg_web_credentials){.cookie = own.cookie.text}) &&
               !pg_web_access_is_token(&own, ""));
    else
        assert(error.usage);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    check_host(text);
    check_token(text);
    free(text);
    return 0;
}
