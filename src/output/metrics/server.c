/* The HTTP side of the metrics. */
#include <stdlib.h>
#include <string.h>

#include "counters.h"
#include "scrapers.h"

/* A scraper is best known by its connection, which therefore lasts from one scrape to the next. */
enum { IDLE_SECONDS = 330, MOST_CONNECTIONS = 512, LIMIT_SHARE = 2 };

static void reply(pg_http_request *request, uint32_t status, const char *text, size_t size) {
    pg_http_respond(request, &(pg_http_response){.status = status,
                                                 .type = "text/plain; version=0.0.4; charset=utf-8",
                                                 .headers = {{"Allow", "GET, HEAD"}},
                                                 .body = text,
                                                 .size = size});
}

static void answer(void *context, pg_http_request *request) {
    pg_metrics *metrics = context;
    static const char hint[] = "portglow serves GET /metrics\n";
    const bool gets = strcmp(request->method, "GET") == 0,
               reads = gets || strcmp(request->method, "HEAD") == 0;
    if (!reads || strcmp(request->path, "/metrics") != 0) {
        reply(request, reads ? 404 : 405, hint, strlen(hint));
        return;
    }
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    const int64_t now = pg_metrics_write(metrics, pg_scrapers_last_scrape(metrics->scrapers, request),
                                         pg_is_prometheus(request), out);
    if (gets)
        pg_scrapers_note_scrape(metrics->scrapers, request, now);
    if (fclose(out) == 0)
        reply(request, 200, text, size);
    free(text);
}

void pg_metrics_announce(pg_metrics *metrics) {
    pg_http_announce(metrics->server, "/metrics");
}

bool pg_metrics_serve(pg_metrics *metrics, const pg_metrics_desc *desc, pg_error *error) {
    metrics->desc = *desc;
    metrics->scrapers = pg_scrapers_create();
    const pg_http_desc server = {.address = desc->address,
                                 .option = "--metrics",
                                 .name = "metrics",
                                 .most_connections = MOST_CONNECTIONS,
                                 .limit_share = LIMIT_SHARE,
                                 .idle_seconds = IDLE_SECONDS,
                                 .handle = answer,
                                 .context = metrics};
    metrics->server = pg_http_start(&server, error);
    return metrics->server != NULL;
}

void pg_metrics_stop(pg_metrics *metrics) {
    pg_http_stop(metrics->server);
    free(metrics->scrapers);
}
