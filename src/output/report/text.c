/* The report for people: the shape of the traffic on a page or two. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "portglow/base/top.h"
#include "portglow/counters/derived_figures.h"
#include "portglow/counters/length_ranges.h"
#include "portglow/packet/services.h"

enum { TOP_ROWS = 10, MATCH_PORTS = 4, LABEL_WIDTH = 39 /* the longest IPv6 address */ };

typedef struct page {
    FILE *out;
    const pg_report *report;
    pg_summary summary;
    uint64_t whole;   /* the packets that shares are taken of */
    pg_label heading; /* printed above the next row, so that an empty table leaves no trace */
} page;

static void put_heading(page *to) {
    if (*to->heading.text)
        fprintf(to->out, "\n%-*s %15s %7s %10s\n", LABEL_WIDTH + 2, to->heading.text, "packets", "share",
                "bytes");
    *to->heading.text = '\0';
}

static void put_noted_row(page *to, const char *label, pg_counter counter, const char *note) {
    if (!counter.packets)
        return;
    put_heading(to);
    const double share = 100.0 * (double)counter.packets / (double)PG_MAX(to->whole, 1);
    fprintf(to->out, "  %-*s %15s %6.1f%% %10s%s%s\n", LABEL_WIDTH, label,
            pg_text_count(counter.packets).text, share, pg_text_si((double)counter.bytes, "B").text,
            *note ? "  " : "", note);
}

static void put_row(page *to, const char *label, pg_counter counter) {
    put_noted_row(to, label, counter, "");
}

/* For what saved state does not keep. */
static const char *scope(const pg_report *report) {
    return report->resumed ? " in this run" : "";
}

static void put_totals(const page *to) {
    const pg_report *report = to->report;
    const pg_counter all = to->summary.all;
    fprintf(to->out, "Packets   %s\n", pg_text_count(all.packets).text);
    fprintf(to->out, "Bytes     %s", pg_text_count(all.bytes).text);
    if (all.packets)
        fprintf(to->out, " (%s, mean frame %.0f B)", pg_text_si((double)all.bytes, "B").text,
                (double)all.bytes / (double)all.packets);
    const pg_counter own = pg_report_this_run(report);
    if (report->resumed)
        fprintf(to->out, "\nThis run  %s packet%s, %s bytes", pg_text_count(own.packets).text,
                own.packets == 1 ? "" : "s", pg_text_count(own.bytes).text);
    if (report->from_format_1.packets)
        fprintf(to->out, "\nFormat 1  %s of the packets were counted without services, directions or links",
                pg_text_count(report->from_format_1.packets).text);
    fprintf(to->out, "\nDropped   %s%s\n",
            report->drops_known ? pg_text_count(report->dropped).text : "unknown",
            report->drops_known ? scope(report) : "");
    fprintf(to->out, "Input     %s\n", report->complete ? "complete" : "cut short: these counts are partial");
    fprintf(to->out, "Back end  %s\n", report->backend);
}

static void put_protocols(page *to) {
    static const char *const networks[PG_NETWORKS] = {[PG_NETWORK_OTHER] = "other",
                                                      [PG_NETWORK_ARP] = "ARP",
                                                      [PG_NETWORK_IPV4] = "IPv4",
                                                      [PG_NETWORK_IPV6] = "IPv6"};
    static const pg_network order[] = {PG_NETWORK_IPV4, PG_NETWORK_IPV6, PG_NETWORK_ARP, PG_NETWORK_OTHER};
    static const char *const transports[PG_TRANSPORT_NONE] = {"UDP",  "TCP",    "SCTP",
                                                              "ICMP", "ICMPv6", "other"};
    to->heading = (pg_label){"Network"};
    for (size_t at = 0; at < PG_COUNT(order); at++)
        put_row(to, networks[order[at]], to->summary.network[order[at]]);
    to->heading = (pg_label){"Transport"};
    for (size_t at = 0; at < PG_COUNT(transports); at++)
        put_row(to, transports[at], to->summary.transport[at]);
    to->heading = (pg_label){"Link destination"};
    for (pg_dst_type dst_type = PG_DST_TYPE_UNICAST; dst_type < PG_DST_TYPES; dst_type++)
        put_row(to, pg_dst_type_name(dst_type), to->summary.dst_type[dst_type]);
}

/* The busiest of some runs of keys, and what the others add up to. */
typedef struct leaders {
    pg_unit unit;
    pg_counter_update list[TOP_ROWS + 1];
    uint32_t count, others, knocked_on;
    pg_counter rest, knocks;
} leaders;

static bool has_more_packets(const void *one, const void *other) {
    return ((const pg_counter_update *)one)->counter.packets >
           ((const pg_counter_update *)other)->counter.packets;
}

static bool has_more_bytes(const void *one, const void *other) {
    return ((const pg_counter_update *)one)->counter.bytes >
           ((const pg_counter_update *)other)->counter.bytes;
}

static void consider(leaders *top, const pg_counter *totals, uint32_t first_key, uint32_t count) {
    bool (*const has_more)(const void *, const void *) =
        top->unit == PG_UNIT_BITS ? has_more_bytes : has_more_packets;
    for (uint32_t key = first_key; key < first_key + count; key++) {
        if (!totals[key].packets)
            continue;
        if (key <= PG_LAST_KEY_PORTS && pg_key_side(key) == PG_SIDE_SERVICE &&
            pg_service_is_only_knocked_on(totals, key)) {
            top->knocked_on++;
            pg_counter_add(&top->knocks, totals[key]);
            continue;
        }
        const pg_counter_update row = {key, totals[key]};
        if (top->count == TOP_ROWS && !has_more(&row, &top->list[TOP_ROWS - 1])) {
            top->others++;
            pg_counter_add(&top->rest, totals[key]);
            continue;
        }
        pg_top_insert(top->list, &top->count, TOP_ROWS + 1, &row, sizeof row, has_more);
        if (top->count > TOP_ROWS) {
            top->others++;
            pg_counter_add(&top->rest, top->list[--top->count].counter);
        }
    }
}

static void put_leaders(page *to, const leaders *top, pg_label (*name)(uint32_t key)) {
    for (uint32_t at = 0; at < top->count; at++)
        put_row(to, name(top->list[at].key).text, top->list[at].counter);
    put_row(to, pg_format("%s more", pg_text_count(top->others).text).text, top->rest);
    put_row(to, pg_format("%s only knocked on", pg_text_count(top->knocked_on).text).text, top->knocks);
}

static pg_label name_port(uint32_t key) {
    const char *service = pg_service_name(pg_key_transport(key), pg_key_port_number(key));
    return pg_format("%-4s %5" PRIu32 "  %s", pg_transport_name(pg_key_transport(key)),
                     pg_key_port_number(key), service ? service : "");
}

static pg_label name_flag_set(uint32_t key) {
    return pg_report_flag_set(key - PG_KEY_TCP_FLAGS);
}

static pg_label name_icmp_type(uint32_t key) {
    static const char *const names[2][256] = {{[0] = "echo reply",
                                               [3] = "unreachable",
                                               [5] = "redirect",
                                               [8] = "echo request",
                                               [9] = "router advertisement",
                                               [10] = "router solicitation",
                                               [11] = "time exceeded",
                                               [12] = "parameter problem",
                                               [13] = "timestamp request",
                                               [14] = "timestamp reply"},
                                              {[1] = "unreachable",
                                               [2] = "packet too big",
                                               [3] = "time exceeded",
                                               [4] = "parameter problem",
                                               [128] = "echo request",
                                               [129] = "echo reply",
                                               [130] = "listener query",
                                               [131] = "listener report",
                                               [132] = "listener done",
                                               [133] = "router solicitation",
                                               [134] = "router advertisement",
                                               [135] = "neighbour solicitation",
                                               [136] = "neighbour advertisement",
                                               [137] = "redirect",
                                               [143] = "listener report v2"}};
    const bool v6 = key >= PG_KEY_ICMPV6_TYPES;
    const uint32_t type = key - (v6 ? PG_KEY_ICMPV6_TYPES : PG_KEY_ICMP_TYPES);
    return pg_format("%-6s %3" PRIu32 "  %s", v6 ? "ICMPv6" : "ICMP", type,
                     names[v6][type] ? names[v6][type] : "");
}

static void put_ports(page *to, pg_side side) {
    leaders top = {.unit = to->report->unit};
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        consider(&top, to->report->totals, pg_key_port(transport, side, 0), PG_PORTS);
    to->heading = side == PG_SIDE_SERVICE
                      ? pg_format("Top services%s", to->report->services_estimated ? " (estimate)" : "")
                      : pg_format("Top %s ports", side == PG_SIDE_SRC ? "source" : "destination");
    put_leaders(to, &top, name_port);
}

static void put_directions(page *to) {
    static const pg_direction order[] = {PG_DIRECTION_IN, PG_DIRECTION_OUT, PG_DIRECTION_LOCAL,
                                         PG_DIRECTION_TRANSIT, PG_DIRECTION_NONE};
    to->heading = (pg_label){"Direction"};
    for (const pg_direction *each = order; each < order + PG_COUNT(order); each++) {
        const pg_counter sum = pg_direction_total(to->report->totals, *each);
        const bool much = *each == PG_DIRECTION_TRANSIT &&
                          pg_transit_is_much((double)sum.bytes, (double)to->summary.all.bytes);
        put_noted_row(to, *each == PG_DIRECTION_NONE ? "no IP address" : pg_direction_name(*each), sum,
                      much ? "(name your own networks with --local)" : "");
    }
}

static pg_label name_vlan(uint32_t key) {
    return pg_format("%" PRIu32, key - PG_KEY_VLANS);
}

static void put_links(page *to) {
    pg_report_link links[PG_MOST_LINKS];
    const uint32_t count = pg_report_links(to->report, links);
    to->heading = (pg_label){"Link"};
    for (const pg_report_link *link = links; link < links + count; link++) {
        const uint64_t dropped = link->status->drops.count;
        put_noted_row(to, link->status->name, link->total,
                      dropped ? pg_format("(%s dropped)", pg_text_count(dropped).text).text : "");
    }
    leaders vlans = {.unit = to->report->unit};
    consider(&vlans, to->report->totals, PG_KEY_VLANS, PG_VLAN_IDS);
    to->heading = (pg_label){"VLAN"};
    put_leaders(to, &vlans, name_vlan);
    to->heading = (pg_label){"Fragments"};
    put_row(to, "IP fragments", to->report->totals[PG_KEY_FRAGMENTS]);
}

static void put_lengths(page *to) {
    to->heading = (pg_label){"Frame length"};
    for (uint32_t range = 0; range < PG_LENGTH_RANGES; range++) {
        const uint32_t first = pg_length_range_start(range);
        put_row(to, pg_length_range_name(range).text,
                pg_counters_sum(to->report->totals, pg_key_frame_length(first),
                                pg_length_range_start(range + 1) - first));
    }
}

static void put_details(page *to) {
    const pg_counter *totals = to->report->totals;
    leaders flags = {0}, types = {0};
    consider(&flags, totals, PG_KEY_TCP_FLAGS, 256);
    to->heading = (pg_label){"TCP flags"};
    put_leaders(to, &flags, name_flag_set);
    consider(&types, totals, PG_KEY_ICMP_TYPES, 256);
    consider(&types, totals, PG_KEY_ICMPV6_TYPES, 256);
    to->heading = (pg_label){"ICMP types"};
    put_leaders(to, &types, name_icmp_type);
    to->heading = (pg_label){"Signatures"};
    for (pg_signature each = 0; each < PG_SIGNATURES; each++)
        put_row(to, pg_signature_name(each), totals[PG_KEY_SIGNATURES + each]);
    to->heading = (pg_label){"Decode errors"};
    for (pg_reason each = PG_REASON_NONE + 1; each < PG_REASONS; each++)
        put_row(to, pg_reason_name(each), totals[PG_KEY_REASONS + each]);
}

static void put_hosts(page *to, pg_side side) {
    const pg_ranking ranking = pg_report_hosts(to->report, side);
    to->heading =
        pg_format("Top %s%s, of %s%s", side == PG_SIDE_SRC ? "senders" : "receivers", scope(to->report),
                  ranking.distinct.exact ? "" : "about ", pg_text_count(ranking.distinct.count).text);
    for (const pg_host *host = ranking.list; host < ranking.list + ranking.count; host++) {
        const char *name = pg_hosts_file_find(to->report->names, &host->address);
        char note[400];
        if (host->error)
            snprintf(note, sizeof note, "%s%s(estimate: up to %s packets more)", name ? name : "",
                     name ? " " : "", pg_text_count(host->error).text);
        put_noted_row(to, pg_address_text(&host->address).text, host->counter,
                      host->error ? note
                      : name      ? name
                                  : "");
    }
    free(ranking.list);
}

static void put_conversations(page *to) {
    const pg_conversation_ranking ranking =
        pg_conversation_totals_rank(to->report->conversations, to->report->top_conversations);
    to->heading =
        pg_format("Top conversations%s, of %s%s", scope(to->report), ranking.distinct.exact ? "" : "about ",
                  pg_text_count(ranking.distinct.count).text);
    for (const pg_conversation_info *row = ranking.list; row < ranking.list + ranking.count; row++) {
        const char *service = pg_service_name(row->transport, row->server_port);
        const pg_name name = pg_report_conversation_name(to->report, row);
        const pg_label more =
            pg_format(" (estimate: up to %s more)", pg_text_si((double)row->error.bytes, "B").text);
        char note[640];
        snprintf(note, sizeof note, "to %s %s%s%s%s%s%s", pg_report_end(&row->server, row->server_port).text,
                 pg_transport_name(row->transport), service ? " " : "", service ? service : "",
                 *name.text ? " " : "", name.text, row->error.packets ? more.text : "");
        put_noted_row(to, pg_report_end(&row->client, row->client_port).text, row->total, note);
    }
    if (!pg_report_names_complete(to->report))
        fputs("  There were too many names to read and keep them all, so some may be missing.\n", to->out);
    free(ranking.list);
}

static void put_match(FILE *out, pg_search *search, uint32_t pattern, pg_match match) {
    pg_match_port ports[MATCH_PORTS];
    const uint32_t count = pg_search_ports(search, pattern, ports, MATCH_PORTS);
    fprintf(out, "  \"%s\"\n    %s packet%s, best distance %" PRIu32, pg_report_pattern(search, pattern).text,
            pg_text_count(match.packets).text, match.packets == 1 ? "" : "s", match.best_distance);
    for (uint32_t at = 0; at < count; at++)
        fprintf(out, "%s %s %s %" PRIu32 " (%s)", at ? "," : ";",
                pg_transport_name(pg_key_transport(ports[at].key)), pg_side_name(pg_key_side(ports[at].key)),
                pg_key_port_number(ports[at].key), pg_text_count(ports[at].packets).text);
    fputs(match.port_count > count || !match.ports_complete ? " and more\n" : "\n", out);
}

/* Of a long list, only the patterns that matched are worth a line. */
static void put_matches(FILE *out, const pg_report *report) {
    pg_search *search = report->search;
    const uint32_t count = pg_patterns_count(pg_search_patterns(search));
    uint32_t unlisted = 0;
    fprintf(out, "\nMatches%s\n", scope(report));
    for (uint32_t at = 0; at < count; at++) {
        const pg_match match = pg_search_match(search, at);
        if (match.packets)
            put_match(out, search, at, match);
        else if (count <= TOP_ROWS)
            fprintf(out, "  \"%s\"\n    no packets\n", pg_report_pattern(search, at).text);
        else
            unlisted++;
    }
    if (unlisted)
        fprintf(out, "  No packet matched %s of the patterns.\n", pg_text_count(unlisted).text);
}

/* One line, of those that it has. */
static void put_alert_facts(FILE *out, const pg_alert *alert) {
    const pg_label victim = pg_alert_victim(alert), culprit = pg_alert_culprit(alert);
    const pg_label mac = alert->parties.culprit.version ? pg_alert_mac(alert) : (pg_label){""};
    const char *const facts[][2] = {{"victim", victim.text},
                                    {"culprit", culprit.text},
                                    {"MAC", mac.text},
                                    {"vector", pg_vector_name(alert->vector)}};
    bool any = false;
    for (size_t at = 0; at < PG_COUNT(facts); at++)
        if (facts[at][1] && *facts[at][1]) {
            fprintf(out, "%s%s %s", any ? ", " : "    ", facts[at][0], facts[at][1]);
            any = true;
        }
    if (any)
        fputc('\n', out);
}

static void put_alerts(const page *to) {
    uint32_t count;
    pg_alert *alerts = pg_report_alerts(to->report->detector, &count);
    fputs(count ? "\nAlerts\n" : "\nAlerts\n  none\n", to->out);
    for (const pg_alert *alert = alerts; alert < alerts + count; alert++) {
        fprintf(to->out, "  %s  %s for %s\n    %s\n", pg_report_date(alert->stamp).text,
                pg_alert_kind_name(alert->kind), pg_text_duration(alert->end - alert->start).text,
                alert->text);
        if (*alert->hosts[PG_SIDE_SRC][0].address)
            fprintf(to->out, "    top sender %s, top receiver %s\n", alert->hosts[PG_SIDE_SRC][0].address,
                    alert->hosts[PG_SIDE_DST][0].address);
        put_alert_facts(to->out, alert);
    }
    free(alerts);
}

void pg_report_text(const pg_report *report, FILE *out) {
    page to = {.out = out, .report = report, .summary = pg_summary_of(report->totals)};
    to.whole = to.summary.all.packets;
    put_totals(&to);
    put_directions(&to);
    put_links(&to);
    put_protocols(&to);
    put_ports(&to, PG_SIDE_SERVICE);
    put_ports(&to, PG_SIDE_DST);
    put_ports(&to, PG_SIDE_SRC);
    put_lengths(&to);
    put_details(&to);
    to.whole = pg_report_this_run(report).packets;
    for (pg_side side = 0; report->top_hosts && side < PG_SIDES; side++)
        put_hosts(&to, side);
    if (report->top_conversations)
        put_conversations(&to);
    if (report->search)
        put_matches(out, report);
    if (report->detector)
        put_alerts(&to);
}
