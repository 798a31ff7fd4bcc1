/* --web: the picture as a page for browsers. See docs/web.md. Its parts:
 *
 *   web        routes requests
 *   access     decides who is served
 *   page       puts the HTML together
 *   frames     makes each picture and the status while they are wanted, once for all viewers
 *   drawer     turns frame data into a PNG, on a thread and a GL context of its own
 *   status     turns frame data into JSON */
#pragma once

#include "portglow/app/session.h"

typedef struct pg_web pg_web;

/* Reads the token and starts no thread, so it may come before root is given up. NULL on failure. */
pg_web *pg_web_create(const pg_options *options, pg_error *error);
/* Listens. It loads GL's entry points, which all threads share, so call it before a window opens. */
bool pg_web_open(pg_web *web, const pg_session *session, pg_error *error);
/* Once the player has started. Requests for frames have waited until now. */
void pg_web_start(pg_web *web, const pg_session *session);
void pg_web_close(pg_web **web); /* frees it, if there is one, and leaves NULL */
