#include "scrapers.h"

#include <stdio.h>
#include <string.h>

/* For so long after the start, a Prometheus that is new to us may have been scraping the run before. */
#define RESTART_GRACE (120 * PG_SECOND)

enum { MOST_SCRAPERS = 64 };

/* For clients that connect anew each time. */
typedef struct scraper {
    char name[160]; /* its address and User-Agent */
    int64_t scraped;
} scraper;

struct pg_scrapers {
    int64_t started;
    scraper list[MOST_SCRAPERS];
};

pg_scrapers *pg_scrapers_create(void) {
    pg_scrapers *scrapers = pg_alloc(1, sizeof *scrapers);
    scrapers->started = pg_now();
    return scrapers;
}

/* One that is new takes the place of the one that came longest ago. */
static scraper *find_scraper(pg_scrapers *scrapers, const pg_http_request *request) {
    const char *agent = pg_http_header(request, "User-Agent");
    scraper wanted = {0}, *oldest = scrapers->list;
    snprintf(wanted.name, sizeof wanted.name, "%s %.90s", pg_http_client_address(request).text,
             agent ? agent : "");
    for (scraper *known = scrapers->list; known < scrapers->list + MOST_SCRAPERS; known++) {
        if (strcmp(known->name, wanted.name) == 0)
            return known;
        oldest = known->scraped < oldest->scraped ? known : oldest;
    }
    *oldest = wanted;
    return oldest;
}

bool pg_is_prometheus(const pg_http_request *request) {
    return pg_http_header(request, "X-Prometheus-Scrape-Timeout-Seconds");
}

int64_t pg_scrapers_last_scrape(pg_scrapers *scrapers, const pg_http_request *request) {
    const int64_t last =
        *request->connection_value ? *request->connection_value : find_scraper(scrapers, request)->scraped;
    if (last)
        return last;
    return pg_is_prometheus(request) && pg_now() - scrapers->started < RESTART_GRACE ? scrapers->started
                                                                                     : PG_FOREVER;
}

void pg_scrapers_note_scrape(pg_scrapers *scrapers, const pg_http_request *request, int64_t now) {
    *request->connection_value = find_scraper(scrapers, request)->scraped = now;
}
