/* Who may see the page: the Host check, the token, and the cookie that stands for it. */
#pragma once

#include "portglow/app/options.h"
#include "portglow/base/text.h"

enum { PG_SHORTEST_TOKEN = 16, PG_LONGEST_TOKEN = 512, PG_DIGEST_SIZE = 32 };

typedef struct pg_web_access {
    bool checks_host;
    pg_strings host_names; /* borrowed */
    bool has_token;
    uint8_t token_digest[PG_DIGEST_SIZE];
    /* Both follow from the token. So they outlast a restart, and pages on one host keep a cookie each. */
    pg_label cookie_name, cookie;
} pg_web_access;

/* What a request has to show. Each is NULL where it has none. */
typedef struct pg_web_credentials {
    const char *host, *authorization, *cookie;
    bool forwarded; /* by a proxy */
} pg_web_credentials;

typedef enum pg_web_verdict { PG_WEB_ADMITTED, PG_WEB_WRONG_HOST, PG_WEB_NEEDS_TOKEN } pg_web_verdict;

bool pg_web_access_init(pg_web_access *access, bool on_loopback, pg_strings host_names, pg_error *error);
/* `text` is that of the file at `path`, and is cut up. */
bool pg_web_access_set_token(pg_web_access *access, const char *path, char *text, pg_error *error);

pg_web_verdict pg_web_access_judge(const pg_web_access *access, const pg_web_credentials *credentials);
bool pg_web_access_is_token(const pg_web_access *access, const char *text); /* but for spaces around it */
