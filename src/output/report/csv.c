/* One table with a row for each figure, quoted as RFC 4180 asks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "portglow/counters/derived_figures.h"

/* A spreadsheet runs a field that starts like a formula, quoted or not; an apostrophe in front stops that. */
static void put_text(FILE *out, const char *text) {
    const char first = text[strspn(text, " ")];
    const bool formula = first && strchr("=+-@\t\r", first);
    const bool quoted = formula || strpbrk(text, ",;\"\t\r\n");
    fputs(formula ? "\"'" : quoted ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void put_group(void *out, const pg_group *group) {
    char start[64];
    snprintf(start, sizeof start, "%s,%s,%s,", group->section, group->transport ? group->transport : "",
             group->side ? group->side : "");
    for (uint32_t at = 0; at < group->count; at++) {
        const pg_counter counter = group->counters[at];
        if (group->sparse && !counter.packets)
            continue;
        if (group->names)
            fprintf(out, "%s%s,%" PRIu64 ",%" PRIu64 ",,\n", start, group->names[at], counter.packets,
                    counter.bytes);
        else
            fprintf(out, "%s%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",,\n", start, at, counter.packets,
                    counter.bytes);
    }
}

static void put_link_row(FILE *out, const char *section, const char *side, const char *name,
                         pg_counter counter) {
    fprintf(out, "%s,,%s,", section, side);
    put_text(out, name);
    fprintf(out, ",%" PRIu64 ",%" PRIu64 ",,\n", counter.packets, counter.bytes);
}

static void put_links(FILE *out, const pg_report *report) {
    pg_report_link links[PG_MOST_LINKS];
    const uint32_t count = pg_report_links(report, links);
    for (const pg_report_link *link = links; link < links + count; link++) {
        put_link_row(out, "links", "", link->status->name, link->total);
        for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++)
            put_link_row(out, "link_direction", pg_direction_name(direction), link->status->name,
                         link->directions[direction]);
        if (!link->status->drops.known)
            continue;
        fputs("link_dropped,,,", out);
        put_text(out, link->status->name);
        fprintf(out, ",%" PRIu64 ",,,\n", link->status->drops.count);
    }
}

static void put_hosts(FILE *out, const pg_report *report, pg_side side) {
    const pg_ranking ranking = pg_report_hosts(report, side);
    for (const pg_host *host = ranking.list; host < ranking.list + ranking.count; host++) {
        const char *name = pg_hosts_file_find(report->names, &host->address);
        fprintf(out, "hosts,,%s,%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", pg_side_name(side),
                pg_address_text(&host->address).text, host->counter.packets, host->counter.bytes,
                host->error);
        put_text(out, name ? name : "");
        fputc('\n', out);
    }
    fprintf(out, "distinct_hosts,,%s,%s,,,,%" PRIu64 "\n", pg_side_name(side),
            ranking.distinct.exact ? "exact" : "estimate", ranking.distinct.count);
    free(ranking.list);
}

static void put_conversation(FILE *out, const pg_report *report, const pg_conversation_info *row,
                             uint32_t rank) {
    const char *transport = pg_transport_name(row->transport);
    fprintf(out, "conversations,%s,,%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", transport, rank,
            row->total.packets, row->total.bytes, row->error.packets);
    put_text(out, pg_report_conversation_name(report, row).text);
    fprintf(out, "\nconversation_ends,%s,client,%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",,%s\n", transport, rank,
            row->from_client.packets, row->from_client.bytes,
            pg_report_end(&row->client, row->client_port).text);
    fprintf(out, "conversation_ends,%s,server,%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",,%s\n", transport, rank,
            row->from_server.packets, row->from_server.bytes,
            pg_report_end(&row->server, row->server_port).text);
    fprintf(out, "conversation_first,%s,,%" PRIu32 ",,,,%s\n", transport, rank,
            pg_report_time(report, row->first).text);
    fprintf(out, "conversation_last,%s,,%" PRIu32 ",,,,%s\n", transport, rank,
            pg_report_time(report, row->last).text);
    if (row->transport == PG_TRANSPORT_TCP)
        fprintf(out, "conversation_handshake,%s,,%" PRIu32 ",,,,%s\n", transport, rank,
                pg_handshake_name(row->handshake));
}

static void put_conversations(FILE *out, const pg_report *report) {
    const pg_conversation_ranking ranking =
        pg_conversation_totals_rank(report->conversations, report->top_conversations);
    for (uint32_t at = 0; at < ranking.count; at++)
        put_conversation(out, report, &ranking.list[at], at + 1);
    fprintf(out, "run,,,names_complete,,,,%s\n", pg_report_names_complete(report) ? "true" : "false");
    fprintf(out, "distinct_conversations,,,%s,,,,%" PRIu64 "\n",
            ranking.distinct.exact ? "exact" : "estimate", ranking.distinct.count);
    free(ranking.list);
}

static void put_match(FILE *out, pg_search *search, uint32_t pattern) {
    const pg_match match = pg_search_match(search, pattern);
    const pg_pattern_text typed = pg_report_pattern(search, pattern);
    fprintf(out, "matches,,,%" PRIu32 ",%" PRIu64 ",,,", pattern + 1, match.packets);
    put_text(out, typed.text);
    fputc('\n', out);
    if (match.packets)
        fprintf(out, "match_distance,,,%" PRIu32 ",,,,%" PRIu32 "\n", pattern + 1, match.best_distance);
    if (!match.ports_complete)
        fprintf(out, "match_ports_complete,,,%" PRIu32 ",,,,false\n", pattern + 1);
    uint32_t count;
    pg_match_port *ports = pg_report_match_ports(search, pattern, &count);
    for (const pg_match_port *port = ports; port < ports + count; port++)
        fprintf(out, "match_ports,%s,%s,%" PRIu32 ",%" PRIu64 ",,,%" PRIu32 "\n",
                pg_transport_name(pg_key_transport(port->key)), pg_side_name(pg_key_side(port->key)),
                pattern + 1, port->packets, pg_key_port_number(port->key));
    free(ports);
}

/* No row where there is no value. */
static void put_alert_fact(FILE *out, const pg_alert *alert, const char *name, const char *value) {
    if (value && *value)
        fprintf(out, "alert_%s,,,%" PRIu64 ",,,,%s\n", name, alert->id, value);
}

static void put_alert(FILE *out, const pg_alert *alert) {
    fprintf(out, "alerts,%s,%s,%" PRIu64 ",%s,%s,,", pg_transport_name(alert->transport),
            alert->has_port ? pg_side_name(alert->side) : "", alert->id,
            pg_alert_has_packets(alert) ? pg_format("%" PRIu64, alert->total.packets).text : "",
            pg_alert_has_bytes(alert) ? pg_format("%" PRIu64, alert->total.bytes).text : "");
    put_text(out, alert->text);
    fputc('\n', out);
    put_alert_fact(out, alert, "kind", pg_alert_kind_name(alert->kind));
    put_alert_fact(out, alert, "start", pg_report_date(alert->stamp).text);
    put_alert_fact(out, alert, "end", pg_report_date(alert->stamp + (alert->end - alert->start)).text);
    put_alert_fact(out, alert, "victim", pg_alert_victim(alert).text);
    put_alert_fact(out, alert, "culprit", pg_alert_culprit(alert).text);
    put_alert_fact(out, alert, "vector", pg_vector_name(alert->vector));
    for (pg_side side = 0; side < PG_SIDES; side++)
        for (uint32_t at = 0; at < PG_ALERT_HOSTS && *alert->hosts[side][at].address; at++) {
            fprintf(out, "alert_hosts,,%s,%" PRIu64 ",%" PRIu64 ",,,", pg_side_name(side), alert->id,
                    alert->hosts[side][at].packets);
            put_text(out, alert->hosts[side][at].address);
            fputc('\n', out);
        }
}

static void put_alerts(FILE *out, pg_detector *detector) {
    uint32_t count;
    pg_alert *alerts = pg_report_alerts(detector, &count);
    for (uint32_t at = 0; at < count; at++)
        put_alert(out, &alerts[at]);
    free(alerts);
}

void pg_report_csv(const pg_report *report, FILE *out) {
    const pg_counter all = pg_summary_of(report->totals).all;
    fputs("section,transport,side,key,packets,bytes,error,value\n", out);
    fprintf(out, "run,,,backend,,,,%s\n", report->backend);
    fprintf(out, "run,,,complete,,,,%s\n", report->complete ? "true" : "false");
    fprintf(out, "run,,,services_exact,,,,%s\n", report->services_estimated ? "false" : "true");
    if (report->drops_known)
        fprintf(out, "run,,,dropped,%" PRIu64 ",,,\n", report->dropped);
    else
        fputs("run,,,dropped,,,,\n", out);
    fprintf(out, "total,,,all,%" PRIu64 ",%" PRIu64 ",,\n", all.packets, all.bytes);
    const pg_counter own = pg_report_this_run(report);
    if (report->resumed)
        fprintf(out, "this_run,,,all,%" PRIu64 ",%" PRIu64 ",,\n", own.packets, own.bytes);
    if (report->from_format_1.packets)
        fprintf(out, "from_format_1,,,all,%" PRIu64 ",%" PRIu64 ",,\n", report->from_format_1.packets,
                report->from_format_1.bytes);
    const pg_counter fragments = report->totals[PG_KEY_FRAGMENTS];
    fprintf(out, "total,,,fragments,%" PRIu64 ",%" PRIu64 ",,\n", fragments.packets, fragments.bytes);
    pg_report_groups(report->totals, put_group, out);
    put_links(out, report);
    for (pg_side side = 0; report->top_hosts && side < PG_SIDES; side++)
        put_hosts(out, report, side);
    if (report->top_conversations)
        put_conversations(out, report);
    for (uint32_t at = 0; report->search && at < pg_patterns_count(pg_search_patterns(report->search)); at++)
        put_match(out, report->search, at);
    if (report->detector)
        put_alerts(out, report->detector);
}
