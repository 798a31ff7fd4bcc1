/* The baseline and the list of alerts, in saved state. */
#include "alert_file.h"
#include "detector_state.h"

static void save_alerts(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    const uint32_t unknown = detector->unknown_count;
    pg_serial_u64(serial, &detector->last_id);
    pg_serial_below(serial, detector->count + unknown, UINT32_MAX);
    for (uint32_t at = 0, other = 0; at < detector->count || other < unknown;) {
        const bool known_first = other == unknown || (at < detector->count &&
                                                      detector->alerts[at].id < detector->unknown[other].id);
        pg_alert_serialize(known_first ? &detector->alerts[at++] : &detector->unknown[other++], serial,
                           false);
    }
}

/* An alert that was open comes back as ended, at its last sign. Of too many, the newest are kept. */
static void read_alerts(pg_detector *detector, pg_serial *serial, bool format_1) {
    pg_serial_u64(serial, &detector->last_id);
    detector->count = detector->unknown_count = 0;
    for (uint32_t left = pg_serial_below(serial, 0, UINT32_MAX); left > 0 && !serial->failed; left--) {
        pg_alert alert = {0};
        pg_alert_serialize(&alert, serial, format_1);
        if (left > PG_MOST_ALERTS)
            continue;
        if (alert.kind < PG_ALERT_KINDS) {
            detector->alerts[detector->count++] = alert;
        } else {
            detector->unknown = pg_realloc(detector->unknown, detector->unknown_count + 1, sizeof alert);
            detector->unknown[detector->unknown_count++] = alert;
        }
    }
}

static void load_alerts(void *detector, pg_serial *serial) {
    read_alerts(detector, serial, false);
}

static void save_details(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    pg_serial_below(serial, detector->count + detector->unknown_count, UINT32_MAX);
    for (uint32_t at = 0; at < detector->count; at++)
        pg_alert_serialize_details(&detector->alerts[at], serial);
    for (uint32_t at = 0; at < detector->unknown_count; at++)
        pg_alert_serialize_details(&detector->unknown[at], serial);
}

/* A release that lacks them has kept them, and may have dropped some of their alerts. */
static void load_details(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    for (uint32_t left = pg_serial_below(serial, 0, UINT32_MAX); left > 0 && !serial->failed; left--) {
        pg_alert details = {0};
        pg_alert_serialize_details(&details, serial);
        pg_alert *alert = pg_detector_find(detector, details.id);
        for (uint32_t at = 0; !alert && at < detector->unknown_count; at++)
            alert = detector->unknown[at].id == details.id ? &detector->unknown[at] : NULL;
        if (alert)
            pg_alert_copy_details(alert, &details);
    }
}

static uint32_t count_relayed(const pg_detector *detector) {
    uint32_t count = 0;
    for (uint32_t at = 0; at < detector->count; at++)
        count += *detector->alerts[at].probe != '\0';
    return count;
}

static void save_probes(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    pg_serial_below(serial, count_relayed(detector), UINT32_MAX);
    for (uint32_t at = 0; at < detector->count; at++)
        if (*detector->alerts[at].probe)
            pg_alert_serialize_probe(&detector->alerts[at], serial);
}

static void load_probes(void *context, pg_serial *serial) {
    for (uint32_t left = pg_serial_below(serial, 0, UINT32_MAX); left > 0 && !serial->failed; left--) {
        pg_alert saved = {0};
        pg_alert_serialize_probe(&saved, serial);
        pg_alert *alert = pg_detector_find(context, saved.id);
        if (!alert)
            continue;
        pg_text_clean(alert->probe, sizeof alert->probe, saved.probe);
        alert->probe_key = saved.probe_key;
    }
}

static void load_format_1(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    pg_baseline_load_format_1(detector->baseline, serial);
    read_alerts(detector, serial, true);
}

void pg_detector_transfer(pg_detector *detector, pg_sections *sections) {
    pthread_mutex_lock(&detector->lock);
    if (sections->reading)
        pg_sections_transfer(sections, PG_SECTION_FORMAT_1_DETECTOR, load_format_1, detector);
    pg_baseline_transfer(detector->baseline, sections);
    pg_sections_transfer(sections, "alerts", sections->reading ? load_alerts : save_alerts, detector);
    pg_sections_transfer(sections, "alert details", sections->reading ? load_details : save_details,
                         detector);
    if (sections->reading || count_relayed(detector))
        pg_sections_transfer(sections, "alert probes", sections->reading ? load_probes : save_probes,
                             detector);
    pthread_mutex_unlock(&detector->lock);
}

static void move_back(pg_alert *alerts, uint32_t count, int64_t by) {
    for (uint32_t at = 0; at < count; at++) {
        alerts[at].start = PG_MAX(alerts[at].start, by) - by;
        alerts[at].end = PG_MAX(alerts[at].end, by) - by;
        alerts[at].raised = PG_MAX(alerts[at].raised, by) - by;
    }
}

void pg_detector_set_clock_back(pg_detector *detector, int64_t by) {
    pthread_mutex_lock(&detector->lock);
    move_back(detector->alerts, detector->count, by);
    move_back(detector->unknown, detector->unknown_count, by);
    pthread_mutex_unlock(&detector->lock);
}

void pg_detector_reset(pg_detector *detector) {
    pthread_mutex_lock(&detector->lock);
    pg_baseline_destroy(detector->baseline);
    detector->baseline = pg_baseline_create(false);
    detector->count = detector->unknown_count = 0;
    detector->last_id = 0;
    pthread_mutex_unlock(&detector->lock);
}
