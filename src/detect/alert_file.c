#include "alert_file.h"

#include <assert.h>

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

static void serialize_address(pg_address *address, pg_serial *serial) {
    address->version = (uint8_t)pg_serial_below(serial, address->version, 7);
    serial->failed |= address->version != 0 && address->version != 4 && address->version != 6;
    pg_serial_bytes(serial, address->bytes, sizeof address->bytes);
}

void pg_alert_serialize_details(pg_alert *alert, pg_serial *serial) {
    pg_serial_u64(serial, &alert->id);
    alert->vector = pg_serial_below(serial, alert->vector, UINT8_MAX + 1);
    alert->dst_type = pg_serial_below(serial, alert->dst_type, PG_DST_TYPES);
    alert->network = pg_serial_below(serial, alert->network, PG_NETWORKS);
    alert->protocol = pg_serial_below(serial, alert->protocol, UINT16_MAX + 1);
    pg_serial_rate(serial, &alert->peak_bits);
    pg_serial_u64(serial, &alert->senders);
    pg_serial_string(serial, alert->link, sizeof alert->link);
    serialize_address(&alert->parties.victim, serial);
    serialize_address(&alert->parties.culprit, serial);
    pg_address *const mac = &alert->parties.mac;
    mac->version = pg_serial_below(serial, mac->version != 0, 2) ? PG_MAC_VERSION : 0;
    pg_serial_bytes(serial, mac->bytes, PG_MAC_BYTES);
}

void pg_alert_copy_details(pg_alert *to, const pg_alert *from) {
    to->vector = from->vector;
    to->dst_type = from->dst_type;
    to->network = from->network;
    to->protocol = from->protocol;
    to->peak_bits = from->peak_bits;
    to->senders = from->senders;
    memcpy(to->link, from->link, sizeof to->link);
    to->parties = from->parties;
}

void pg_alert_serialize_probe(pg_alert *alert, pg_serial *serial) {
    pg_serial_u64(serial, &alert->id);
    pg_serial_string(serial, alert->probe, sizeof alert->probe);
    pg_serial_u64(serial, &alert->probe_key);
}

/* The name of a file at the probe would be taken for one at the wall. */
void pg_alert_transfer(pg_alert *alert, pg_serial *serial) {
    pg_alert own = *alert;
    *own.capture = '\0';
    pg_alert_serialize(&own, serial, false);
    pg_alert_serialize_details(&own, serial);
    own.open = pg_serial_below(serial, own.open, 2);
    pg_serial_rate(serial, &own.rate);
    pg_serial_rate(serial, &own.bits);
    if (!serial->reading)
        return;
    const float most = 1e18f; /* so that each is a whole number in JSON */
    serial->failed |= own.rate > most || own.bits > most || own.peak > most || own.peak_bits > most ||
                      (own.total.packets | own.total.bytes | own.senders) > INT64_MAX;
    *own.capture = '\0';
    *alert = own;
    for (pg_side side = 0; side < PG_SIDES; side++)
        for (uint32_t at = 0; at < PG_ALERT_HOSTS; at++)
            pg_text_clean(alert->hosts[side][at].address, sizeof own.hosts[side][at].address,
                          own.hosts[side][at].address);
}
