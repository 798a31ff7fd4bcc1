/* When each client of the metrics last came. For the server's thread alone. */
#pragma once

#include "portglow/output/http.h"

typedef struct pg_scrapers pg_scrapers;

pg_scrapers *pg_scrapers_create(void); /* free() it once the server has stopped */

bool pg_is_prometheus(const pg_http_request *request);
/* When that client last scraped, on the steady clock. PG_FOREVER where this scrape is where it starts from.
 */
int64_t pg_scrapers_last_scrape(pg_scrapers *scrapers, const pg_http_request *request);
void pg_scrapers_note_scrape(pg_scrapers *scrapers, const pg_http_request *request, int64_t now);
