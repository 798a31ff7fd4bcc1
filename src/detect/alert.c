#include "alert.h"

#include <assert.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <time.h>

#include "interval.h"
#include "portglow/base/text.h"
#include "portglow/packet/services.h"

const char *pg_alert_kind_name(pg_alert_kind kind) {
#define NAME(id, name) name,
    static const char *const names[] = {PG_ALERT_LIST(NAME)};
    return names[kind];
}

const char *pg_vector_name(pg_vector vector) {
    static const char *const names[] = {PG_VECTOR_LIST(NAME)};
    return names[vector];
}

static pg_label address_text(const pg_address *address) {
    return address->version ? pg_address_text(address) : (pg_label){0};
}

pg_label pg_alert_victim(const pg_alert *alert) {
    return address_text(&alert->parties.victim);
}

pg_label pg_alert_culprit(const pg_alert *alert) {
    return alert->parties.culprit.version ? address_text(&alert->parties.culprit) : pg_alert_mac(alert);
}

pg_label pg_alert_mac(const pg_alert *alert) {
    const uint8_t *mac = alert->parties.mac;
    return alert->parties.has_mac
               ? pg_format("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5])
               : (pg_label){0};
}

bool pg_alert_has_packets(const pg_alert *alert) {
    return alert->kind != PG_ALERT_SWEEP;
}

bool pg_alert_has_bytes(const pg_alert *alert) {
    return pg_alert_has_packets(alert) && alert->kind != PG_ALERT_LOSS;
}

static pg_label subject(const pg_alert *alert) {
    static const char *const transports[PG_TRANSPORTS] = {
        [PG_TRANSPORT_UDP] = "UDP",    [PG_TRANSPORT_TCP] = "TCP",       [PG_TRANSPORT_SCTP] = "SCTP",
        [PG_TRANSPORT_ICMP] = "ICMP",  [PG_TRANSPORT_ICMPV6] = "ICMPv6", [PG_TRANSPORT_OTHER] = "Other IP",
        [PG_TRANSPORT_NONE] = "Non-IP"};
    const char *transport = transports[alert->transport];
    if (!alert->has_port)
        return pg_format("%s %s", transport, alert->kind == PG_ALERT_SWEEP ? "port sweep" : "traffic");
    const char *name = pg_service_name(alert->transport, alert->port);
    if (alert->side == PG_SIDE_SERVICE)
        return pg_format("%s %" PRIu32 "%s%s", transport, alert->port, name ? " " : "", name ? name : "");
    return pg_format("%s %s port %" PRIu32, transport, alert->side == PG_SIDE_SRC ? "source" : "destination",
                     alert->port);
}

/* A normal rate is known to two digits at best. */
static uint64_t two_digits(float value) {
    const double unit = pow(10, fmax(floor(log10((double)value)) - 1, 0));
    return (uint64_t)(round(value / unit) * unit);
}

static pg_label comparison(const pg_alert *alert) {
    if (alert->normal < 0.1f)
        return (pg_label){"normally idle"};
    return pg_format("%s times normal",
                     pg_text_count(two_digits(fmaxf(alert->peak / alert->normal, 1))).text);
}

void pg_alert_word(pg_alert *alert, uint32_t others, uint64_t delivered) {
    char *text = alert->text;
    const size_t size = sizeof alert->text;
    memset(text, 0, size);
    const pg_label normal = pg_text_si(alert->normal < 10 ? alert->normal : roundf(alert->normal),
                                       alert->kind == PG_ALERT_SWEEP ? "" : "pps");
    if (alert->kind == PG_ALERT_SWEEP) {
        snprintf(text, size, "%.44s: %.26s ports a second, normally %.20s", subject(alert).text,
                 pg_text_count((uint64_t)alert->peak).text,
                 pg_text_count((uint64_t)roundf(alert->normal)).text);
    } else if (alert->kind == PG_ALERT_SILENT) {
        const int used = snprintf(text, size, "%.44s: silent for %.20s, normally %.20s", subject(alert).text,
                                  pg_text_duration(alert->end - alert->start).text, normal.text);
        if (others)
            snprintf(text + used, size - (size_t)used, "; %" PRIu32 " more %s stopped with it", others,
                     others == 1 ? "service" : "services");
    } else if (alert->kind == PG_ALERT_LOSS) {
        snprintf(text, size, "Capture loss: %.26s packets dropped, %.1f%% of all, at up to %.20s",
                 pg_text_count(alert->total.packets).text,
                 100.0 * (double)alert->total.packets / (double)(alert->total.packets + delivered),
                 pg_text_si(alert->peak, "pps").text);
    } else {
        snprintf(text, size, "%.44s: %s%.20s, %.44s, mean %" PRIu64 " bytes", subject(alert).text,
                 alert->kind == PG_ALERT_BUSY ? "newly busy at " : "", pg_text_si(alert->peak, "pps").text,
                 comparison(alert).text, pg_counter_mean(alert->total));
    }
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
        {"transport", loss ? NULL : json_string(pg_transport_name(alert->transport))},
        {"side", alert->has_port ? json_string(pg_side_name(alert->side)) : NULL},
        {"port", alert->has_port ? json_integer(alert->port) : NULL},
        {"peak", json_integer((json_int_t)alert->peak)},
        {"normal", loss ? NULL : json_real(round(alert->normal * 64.0) / 64)},
        {"packets", pg_alert_has_packets(alert) ? json_integer((json_int_t)alert->total.packets) : NULL},
        {"bytes", pg_alert_has_bytes(alert) ? json_integer((json_int_t)alert->total.bytes) : NULL},
        {"hosts", json_pack("{so so}", "src", hosts_json(alert->hosts[PG_SIDE_SRC]), "dst",
                            hosts_json(alert->hosts[PG_SIDE_DST]))},
        {"capture", alert->capture[0] ? json_string(alert->capture) : NULL},
    };
    json_t *object = json_object();
    for (size_t at = 0; at < PG_COUNT(fields); at++)
        json_object_set_new(object, fields[at].name, fields[at].value ? fields[at].value : json_null());
    return object;
}

/* Format 1 gave each text a fixed room. */
static void serialize_text(pg_serial *serial, char *text, size_t size, size_t format_1_room) {
    if (format_1_room)
        pg_serial_text(serial, text, format_1_room);
    else
        pg_serial_string(serial, text, size);
}

void pg_alert_serialize(pg_alert *alert, pg_serial *serial, bool format_1) {
    static_assert(PG_ALERT_HOSTS == 5, "saved alerts have so many");
    pg_serial_u64(serial, &alert->id);
    alert->kind = pg_serial_below(serial, alert->kind, format_1 ? PG_ALERT_LOSS + 1 : UINT8_MAX + 1);
    pg_serial_i64(serial, &alert->start);
    pg_serial_i64(serial, &alert->end);
    pg_serial_i64(serial, &alert->raised);
    pg_serial_i64(serial, &alert->stamp);
    alert->transport = pg_serial_below(serial, alert->transport, PG_TRANSPORTS);
    alert->has_port =
        pg_serial_below(serial, alert->has_port, (uint32_t)alert->transport < PG_PORT_TRANSPORTS ? 2 : 1);
    alert->side = pg_serial_below(serial, alert->side, format_1 ? PG_SIDES : PG_PORT_SIDES);
    alert->port = pg_serial_below(serial, alert->port, PG_PORTS);
    pg_serial_rate(serial, &alert->peak);
    pg_serial_rate(serial, &alert->normal);
    pg_serial_counter(serial, &alert->total);
    serialize_text(serial, alert->text, sizeof alert->text, format_1 ? 160 : 0);
    serialize_text(serial, alert->capture, sizeof alert->capture, format_1 ? 64 : 0);
    for (pg_side side = 0; side < PG_SIDES; side++)
        for (pg_alert_host *host = alert->hosts[side]; host < alert->hosts[side] + PG_ALERT_HOSTS; host++) {
            serialize_text(serial, host->address, sizeof host->address, format_1 ? 48 : 0);
            pg_serial_u64(serial, &host->packets);
        }
}
