/* The HTML, from the files in assets/web. Each page is whole, with its style and script, and none holds text
 * from a user or a packet. The caller frees the results. */
#pragma once

#include "portglow/view/view.h"

/* With a link to each view that has a bit in `offered`. */
char *pg_web_page(pg_view_id shown, uint32_t offered);
char *pg_web_token_form(bool after_wrong_token);
char *pg_web_page_policy(void); /* for Content-Security-Policy: that script may run, and no other */

const char *pg_web_view_name(pg_view_id view);
