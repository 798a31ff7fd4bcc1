/* From "[HOST:]PORT" to a socket that listens there. */
#pragma once

#include "portglow/output/http.h"

int pg_http_listen(const pg_http_desc *desc, pg_error *error); /* -1 on failure */
void pg_http_say_address(int listener, const char *name, const char *path);
