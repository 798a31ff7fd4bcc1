#include "status.h"

#include <jansson.h>
#include <stdio.h>

#include "portglow/base/text.h"

#define FAR_BEHIND (10 * PG_SECOND)
enum { MOST_LISTED = 20 };

/* jansson refuses what is not UTF-8, as a title or a link's name may be. */
static json_t *text_of(const char *text) {
    char clean[1024];
    pg_text_clean(clean, sizeof clean, text);
    return *clean ? json_string(clean) : json_null();
}

static const char *state_of(const pg_player_status *status) {
    const bool lags = status->kind == PG_SOURCE_LIVE && pg_stamp_now() - status->stamp > FAR_BEHIND;
    return status->failed                           ? "failed"
           : status->ended                          ? "ended"
           : status->paused                         ? "paused"
           : lags                                   ? "behind"
           : status->stalled                        ? "stalled"
           : pg_source_can_read_again(status->kind) ? "playing"
                                                    : "live";
}

static json_t *alert_of(const pg_alert *alert, int64_t now) {
    const pg_alert_labels labels = pg_alert_labels_of(alert);
    const bool calm = now - alert->end > PG_ALERT_CALM;
    const int64_t lasted = PG_MAX(now - (calm ? alert->end : alert->start), 0);
    return json_pack("{s:s, s:o, s:b, s:I, s:o, s:o}", "kind", pg_alert_kind_name(alert->kind), "text",
                     text_of(alert->text), "calm", calm, "seconds", (json_int_t)(lasted / PG_SECOND),
                     "culprit", text_of(labels.culprit.text), "victim", text_of(labels.victim.text));
}

char *pg_web_status(const pg_frame_data *data) {
    const pg_player_status *status = &data->status;
    const pg_traffic_sums *sums = &data->unfiltered;
    json_t *alerts = json_array();
    uint32_t open = 0;
    for (const pg_alert *alert = data->alerts.list; alert < data->alerts.list + data->alerts.count; alert++)
        if (alert->open && !alert->muted && open++ < MOST_LISTED)
            json_array_append_new(alerts, alert_of(alert, data->model.time));
    json_t *all = json_pack(
        "{s:o, s:s, s:o, s:o, s:o, s:I, s:I, s:o, s:I, s:o}", "title",
        text_of(data->view.title ? data->view.title : ""), "state", state_of(status), "trouble",
        text_of(status->failed ? status->fault : status->source.trouble), "packets_per_second",
        status->ended ? json_null() : json_real(sums->rate.packets), "bits_per_second",
        status->ended ? json_null() : json_real(8.0 * sums->rate.bytes), "packets",
        (json_int_t)sums->summary.all.packets, "bytes", (json_int_t)sums->summary.all.bytes, "dropped",
        status->source.drops_known ? json_integer((json_int_t)status->source.dropped) : json_null(),
        "open_alerts", (json_int_t)open, "alerts", alerts);
    char *text = json_dumps(all, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(all);
    return text;
}
