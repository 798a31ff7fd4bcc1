/* The files that a probe or wall signs in to NATS with. libnats reads two of them itself, but not with the
 * line ends and marks that editors leave. */
#pragma once

#include "portglow/base/base.h"

/* They point into the text. A password with no user is a token. */
typedef struct pg_credentials {
    const char *user, *password;
    const char *seed, *public_key, *jwt;
} pg_credentials;

/* Cuts the text up in place. `path` is for messages, which never quote the text. */
typedef bool pg_credentials_parser(pg_credentials *given, char *text, const char *path, pg_error *error);

pg_credentials_parser pg_credentials_parse_password, pg_credentials_parse_nkey, pg_credentials_parse_creds;
