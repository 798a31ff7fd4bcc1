#include "portglow/detect/alert.h"

#include <jansson.h>
#include <math.h>
#include <time.h>

const char *pg_alert_kind_name(pg_alert_kind kind) {
#define NAME(id, name) name,
    static const char *const names[] = {PG_ALERT_LIST(NAME)};
    return names[kind];
}

const char *pg_vector_name(pg_vector vector) {
    static const char *const names[] = {PG_VECTOR_LIST(NAME)};
    return vector < PG_VECTORS ? names[vector] : NULL; /* a later release may have saved another */
}

static pg_label address_text(const pg_address *address) {
    return address->version ? pg_host_text(address) : (pg_label){0};
}

pg_label pg_alert_victim(const pg_alert *alert) {
    return address_text(&alert->parties.victim);
}

pg_label pg_alert_culprit(const pg_alert *alert) {
    return alert->parties.culprit.version ? address_text(&alert->parties.culprit) : pg_alert_mac(alert);
}

pg_label pg_alert_mac(const pg_alert *alert) {
    return address_text(&alert->parties.mac);
}

bool pg_alert_is_probing(const pg_alert *alert) {
    return alert->kind == PG_ALERT_SWEEP || alert->kind == PG_ALERT_SCAN;
}

bool pg_alert_is_silence(const pg_alert *alert) {
    return alert->kind == PG_ALERT_SILENT || (alert->kind == PG_ALERT_LINK && alert->peak == 0);
}

bool pg_alert_has_packets(const pg_alert *alert) {
    return !pg_alert_is_probing(alert);
}

bool pg_alert_has_bytes(const pg_alert *alert) {
    return pg_alert_has_packets(alert) && alert->kind != PG_ALERT_LOSS;
}

/* These two give NULL for nothing. */
static json_t *text_json(const char *text) {
    return text && *text ? json_string(text) : NULL;
}

static json_t *whole_json(float value, bool applies) {
    return applies ? json_integer(llroundf(fminf(value, 0x1p62f))) : NULL;
}

static json_t *stamp_json(int64_t stamp) {
    struct tm utc;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){stamp / PG_SECOND}, &utc));
    return json_string(text);
}

static json_t *hosts_json(const pg_alert_host *hosts) {
    json_t *list = json_array();
    for (uint32_t at = 0; at < PG_ALERT_HOSTS && hosts[at].address[0]; at++)
        json_array_append_new(list, json_pack("{ss sI}", "address", hosts[at].address, "packets",
                                              (json_int_t)hosts[at].packets));
    return list;
}

void pg_alert_drop_hosts(pg_alert *alert) {
    memset(alert->hosts, 0, sizeof alert->hosts);
    alert->parties = (pg_parties){0};
}

void pg_alert_set_probe(pg_alert *alert, const char *probe, uint64_t run) {
    char joined[PG_PROBE_NAME_SIZE + sizeof alert->text + 2];
    snprintf(alert->probe, sizeof alert->probe, "%s", probe);
    alert->probe_key = run + alert->id;
    snprintf(joined, sizeof joined, "%s: %s", probe, alert->text);
    pg_text_clean(alert->text, sizeof alert->text, joined);
    snprintf(joined, sizeof joined, "%s/%s", probe, alert->link);
    pg_text_clean(alert->link, sizeof alert->link, *alert->link ? joined : "");
}

json_t *pg_alert_json(const pg_alert *alert) {
    const bool loss = alert->kind == PG_ALERT_LOSS;
    const struct {
        const char *name;
        json_t *value; /* NULL where it does not apply */
    } fields[] = {
        {"id", json_integer((json_int_t)alert->id)},
        {"kind", json_string(pg_alert_kind_name(alert->kind))},
        {"text", json_string(alert->text)},
        {"start", stamp_json(alert->stamp)},
        {"end", alert->open ? NULL : stamp_json(alert->stamp + (alert->end - alert->start))},
        {"start_seconds", json_real((double)alert->start / PG_SECOND)},
        {"raised_seconds", json_real((double)alert->raised / PG_SECOND)},
        {"end_seconds", alert->open ? NULL : json_real((double)alert->end / PG_SECOND)},
        {"transport",
         loss || alert->kind == PG_ALERT_LINK ? NULL : json_string(pg_transport_name(alert->transport))},
        {"side", alert->has_port ? json_string(pg_side_name(alert->side)) : NULL},
        {"port", alert->has_port ? json_integer(alert->port) : NULL},
        {"vector", text_json(pg_vector_name(alert->vector))},
        {"victim", text_json(pg_alert_victim(alert).text)},
        {"culprit", text_json(pg_alert_culprit(alert).text)},
        {"mac", text_json(pg_alert_mac(alert).text)},
        {"link", text_json(alert->link)},
        {"probe", text_json(alert->probe)},
        {"senders", alert->senders ? json_integer((json_int_t)alert->senders) : NULL},
        {"rate", whole_json(alert->rate, alert->open)},
        {"bits_per_second", whole_json(alert->bits, alert->open && alert->peak_bits > 0)},
        {"peak", whole_json(alert->peak, true)},
        {"peak_bits_per_second", whole_json(alert->peak_bits, alert->peak_bits > 0)},
        {"normal", loss ? NULL : json_real(round(alert->normal * 64.0) / 64)},
        {"packets", pg_alert_has_packets(alert) ? json_integer((json_int_t)alert->total.packets) : NULL},
        {"bytes", pg_alert_has_bytes(alert) ? json_integer((json_int_t)alert->total.bytes) : NULL},
        {"hosts", json_pack("{so so}", "src", hosts_json(alert->hosts[PG_SIDE_SRC]), "dst",
                            hosts_json(alert->hosts[PG_SIDE_DST]))},
        {"capture", text_json(alert->capture)},
    };
    json_t *object = json_object();
    for (size_t at = 0; at < PG_COUNT(fields); at++)
        json_object_set_new(object, fields[at].name, fields[at].value ? fields[at].value : json_null());
    return object;
}
