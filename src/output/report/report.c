/* Chooses the format, and holds the helpers that the formats share. */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "formats.h"
#include "portglow/counters/derived_figures.h"

pg_counter pg_report_this_run(const pg_report *report) {
    const pg_counter all = pg_summary_of(report->totals).all;
    return (pg_counter){.packets = all.packets - report->earlier.packets,
                        .bytes = all.bytes - report->earlier.bytes};
}

pg_match_port *pg_report_match_ports(pg_search *search, uint32_t pattern, uint32_t *count) {
    const uint32_t most = pg_search_match(search, pattern).port_count;
    pg_match_port *ports = pg_alloc(most, sizeof *ports);
    *count = most ? pg_search_ports(search, pattern, ports, most) : 0;
    return ports;
}

pg_alert *pg_report_alerts(pg_detector *detector, uint32_t *count) {
    pg_alert *alerts = pg_alloc(PG_MOST_ALERTS, sizeof *alerts);
    *count = pg_detector_alerts(detector, alerts, PG_MOST_ALERTS);
    return alerts;
}

pg_pattern_text pg_report_pattern(pg_search *search, uint32_t pattern) {
    pg_pattern_text clean;
    pg_text_clean(clean.text, sizeof clean.text, pg_patterns_text(pg_search_patterns(search), pattern));
    return clean;
}

pg_label pg_report_date(int64_t stamp) {
    pg_label label = {0};
    struct tm parts;
    if (gmtime_r(&(time_t){stamp / PG_SECOND}, &parts))
        strftime(label.text, sizeof label.text, "%FT%TZ", &parts);
    return label;
}

pg_label pg_report_exact_date(int64_t stamp) {
    const pg_label date = pg_report_date(PG_MAX(stamp, 0));
    return pg_format("%.*s.%09dZ", (int)strcspn(date.text, "Z"), date.text,
                     (int)(PG_MAX(stamp, 0) % PG_SECOND));
}

bool pg_report_write(pg_report_format format, const pg_report *report, FILE *out, pg_error *error) {
    static void (*const formats[])(const pg_report *, FILE *) = {[PG_FORMAT_TEXT] = pg_report_text,
                                                                 [PG_FORMAT_JSON] = pg_report_json,
                                                                 [PG_FORMAT_CSV] = pg_report_csv,
                                                                 [PG_FORMAT_IAS] = pg_report_ias};
    formats[format](report, out);
    if (fflush(out) == 0 && !ferror(out))
        return true;
    return pg_fail(error, "cannot write the report: %s; %s", strerror(errno),
                   errno == EPIPE ? "let the program that reads it take all of it"
                                  : "send it to a place that has room");
}
