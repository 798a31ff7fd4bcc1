/* The rows of --top-conversations and --top-hosts, which every format lists alike. */
#include "formats.h"

pg_ranking pg_report_hosts(const pg_report *report, pg_side side) {
    return pg_conversation_totals_rank_hosts(report->conversations, side, report->unit, report->top_hosts);
}

pg_name pg_report_conversation_name(const pg_report *report, const pg_conversation_info *row) {
    if (!report->traffic_names)
        return (pg_name){0};
    return pg_names_conversation(report->traffic_names, row->transport, &row->client, row->client_port,
                                 &row->server, row->server_port);
}

bool pg_report_names_complete(const pg_report *report) {
    const pg_names_losses lost =
        report->traffic_names ? pg_names_lost(report->traffic_names) : (pg_names_losses){0};
    return lost.skipped == 0 && lost.forgotten == 0;
}

pg_label pg_report_end(const pg_address *address, uint16_t port) {
    return pg_format(address->version == 6 ? "[%s]:%u" : "%s:%u", pg_address_text(address).text, port);
}

pg_label pg_report_time(const pg_report *report, int64_t time) {
    const int64_t since = PG_MAX(time - report->run_start, 0);
    return pg_format("%ld.%09ld", (long)(since / PG_SECOND), (long)(since % PG_SECOND));
}
