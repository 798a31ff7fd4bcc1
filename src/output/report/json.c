/* The report for scripts: every count, on one line. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "portglow/counters/derived_figures.h"

enum { FORMAT_VERSION = 1 };

static json_t *number(uint64_t value) {
    return json_integer((json_int_t)value);
}

static json_t *packets_and_bytes(pg_counter counter) {
    return json_pack("{so so}", "packets", number(counter.packets), "bytes", number(counter.bytes));
}

static pg_label digits_of(uint32_t value) {
    return pg_format("%" PRIu32, value);
}

static json_t *child(json_t *parent, const char *name) {
    if (!json_object_get(parent, name))
        json_object_set_new(parent, name, json_object());
    return json_object_get(parent, name);
}

static void add_map(json_t *root, const char *section, const pg_group *group, bool bytes) {
    json_t *map = child(root, section);
    if (group->transport)
        map = child(map, group->transport);
    if (group->side)
        map = child(map, group->side);
    for (uint32_t at = 0; at < group->count; at++) {
        const pg_counter counter = group->counters[at];
        if (group->sparse && !counter.packets)
            continue;
        json_object_set_new_nocheck(map, group->names ? group->names[at] : digits_of(at).text,
                                    group->with_bytes ? packets_and_bytes(counter)
                                                      : number(bytes ? counter.bytes : counter.packets));
    }
}

static void add_group(void *root, const pg_group *group) {
    add_map(root, group->section, group, false);
    if (strcmp(group->section, "ports") == 0)
        add_map(root, "port_bytes", group, true);
}

static json_t *links(const pg_report *report) {
    pg_report_link rows[PG_MOST_LINKS];
    const uint32_t count = pg_report_links(report, rows);
    json_t *list = json_array();
    for (const pg_report_link *link = rows; link < rows + count; link++)
        json_array_append_new(list,
                              json_pack("{ss so so}", "name", link->status->name, "packets",
                                        number(link->total.packets), "bytes", number(link->total.bytes)));
    return list;
}

/* By the same names, so that `links` keeps to its three fields. */
static json_t *link_details(const pg_report *report) {
    pg_report_link rows[PG_MOST_LINKS];
    const uint32_t count = pg_report_links(report, rows);
    json_t *map = json_object();
    for (const pg_report_link *link = rows; link < rows + count; link++) {
        const pg_link_status *status = link->status;
        json_t *details = child(map, status->name);
        for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++)
            json_object_set_new(child(details, "direction"), pg_direction_name(direction),
                                packets_and_bytes(link->directions[direction]));
        json_object_set_new(details, "dropped",
                            status->drops.known ? number(status->drops.count) : json_null());
        json_object_set_new(details, "capacity",
                            status->capacity.in ? json_pack("{so so}", "in", number(status->capacity.in),
                                                            "out", number(status->capacity.out))
                                                : json_null());
    }
    return map;
}

static json_t *distinct_json(pg_distinct distinct) {
    return json_pack("{so sb}", "count", number(distinct.count), "exact", distinct.exact);
}

static void add_hosts(json_t *root, const pg_report *report) {
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_ranking ranking = pg_report_hosts(report, side);
        json_t *list = json_array();
        for (const pg_host *host = ranking.list; host < ranking.list + ranking.count; host++)
            json_array_append_new(
                list, json_pack("{ss ss* so so sb so so*}", "address", pg_address_text(&host->address).text,
                                "name", pg_hosts_file_find(report->names, &host->address), "packets",
                                number(host->counter.packets), "bytes", number(host->counter.bytes), "exact",
                                host->error == 0, "error", number(host->error), "byte_error",
                                host->error ? number(host->byte_error) : NULL));
        json_object_set_new(child(root, "hosts"), pg_side_name(side), list);
        json_object_set_new(child(root, "distinct_hosts"), pg_side_name(side),
                            distinct_json(ranking.distinct));
        free(ranking.list);
    }
}

static json_t *conversation(const pg_report *report, const pg_conversation_info *row) {
    const pg_name name = pg_report_conversation_name(report, row);
    const bool exact = row->error.packets == 0;
    return json_pack(
        "{ss ss si ss si ss? so so so sb so sf sf ss? so* so*}", "transport",
        pg_transport_name(row->transport), "client", pg_address_text(&row->client).text, "client_port",
        row->client_port, "server", pg_address_text(&row->server).text, "server_port", row->server_port,
        "name", *name.text ? name.text : NULL, "packets", number(row->total.packets), "bytes",
        number(row->total.bytes), "client_bytes", number(row->from_client.bytes), "exact", exact,
        "client_packets", number(row->from_client.packets), "first",
        (double)(row->first - report->run_start) / PG_SECOND, "last",
        (double)(row->last - report->run_start) / PG_SECOND, "handshake",
        row->transport == PG_TRANSPORT_TCP ? pg_handshake_name(row->handshake) : NULL, "error",
        exact ? NULL : number(row->error.packets), "byte_error", exact ? NULL : number(row->error.bytes));
}

static json_t *match_ports(pg_search *search, uint32_t pattern) {
    uint32_t count;
    pg_match_port *ports = pg_report_match_ports(search, pattern, &count);
    json_t *map = json_object();
    for (const pg_match_port *port = ports; port < ports + count; port++) {
        json_t *transport = child(map, pg_transport_name(pg_key_transport(port->key)));
        json_object_set_new_nocheck(child(transport, pg_side_name(pg_key_side(port->key))),
                                    digits_of(pg_key_port_number(port->key)).text, number(port->packets));
    }
    free(ports);
    return map;
}

static json_t *match(pg_search *search, uint32_t pattern) {
    const pg_match found = pg_search_match(search, pattern);
    /* JSON cannot hold a pattern that was not typed in UTF-8, so that one gets escapes. */
    json_t *typed = json_string(pg_patterns_text(pg_search_patterns(search), pattern));
    return json_pack("{so so so so sb}", "pattern",
                     typed ? typed : json_string(pg_report_pattern(search, pattern).text), "packets",
                     number(found.packets), "best_distance",
                     found.packets ? number(found.best_distance) : json_null(), "ports",
                     match_ports(search, pattern), "ports_complete", found.ports_complete);
}

static json_t *alerts(pg_detector *detector) {
    uint32_t count;
    pg_alert *raised = pg_report_alerts(detector, &count);
    json_t *list = json_array();
    for (uint32_t at = 0; at < count; at++)
        json_array_append_new(list, pg_alert_json(&raised[at]));
    free(raised);
    return list;
}

/* Jansson hands over a few bytes at a time, too few to pay for the stream's lock. */
static int put(const char *text, size_t size, void *out) {
    return fwrite_unlocked(text, 1, size, out) == size ? 0 : -1;
}

/* Takes the value's reference. */
static void print(json_t *value, size_t flags, FILE *out) {
    json_dump_callback(value, put, out, JSON_REAL_PRECISION(15) | flags);
    json_decref(value);
}

/* One at a time, since a port takes ten times the room in a tree that it takes in print. */
static void print_matches(pg_search *search, FILE *out) {
    fputs(", \"matches\": [", out);
    for (uint32_t at = 0; at < pg_patterns_count(pg_search_patterns(search)); at++) {
        fputs(at ? ", " : "", out);
        print(match(search, at), 0, out);
    }
    fputc(']', out);
}

static void print_conversations(const pg_report *report, FILE *out) {
    const pg_conversation_ranking ranking =
        pg_conversation_totals_rank(report->conversations, report->top_conversations);
    fputs(", \"conversations\": [", out);
    for (uint32_t at = 0; at < ranking.count; at++) {
        fputs(at ? ", " : "", out);
        print(conversation(report, &ranking.list[at]), 0, out);
    }
    fputs("], \"distinct_conversations\": ", out);
    print(distinct_json(ranking.distinct), 0, out);
    fprintf(out, ", \"names_complete\": %s", pg_report_names_complete(report) ? "true" : "false");
    free(ranking.list);
}

void pg_report_json(const pg_report *report, FILE *out) {
    const pg_counter all = pg_summary_of(report->totals).all;
    json_t *root =
        json_pack("{si ss sb so so so}", "format", FORMAT_VERSION, "backend", report->backend, "complete",
                  report->complete, "dropped", report->drops_known ? number(report->dropped) : json_null(),
                  "packets", number(all.packets), "bytes", number(all.bytes));
    const pg_counter own = pg_report_this_run(report);
    if (report->resumed)
        json_object_set_new(root, "this_run",
                            json_pack("{so so}", "packets", number(own.packets), "bytes", number(own.bytes)));
    json_object_set_new(root, "first_time",
                        report->timed ? json_string(pg_report_exact_date(report->first_stamp).text)
                                      : json_null());
    json_object_set_new(root, "duration", json_real((double)report->duration / PG_SECOND));
    if (report->from_format_1.packets)
        json_object_set_new(root, "from_format_1", packets_and_bytes(report->from_format_1));
    json_object_set_new(root, "fragments", number(report->totals[PG_KEY_FRAGMENTS].packets));
    pg_report_groups(report->totals, add_group, root);
    json_object_set_new(root, "services_exact", json_boolean(!report->services_estimated));
    json_object_set_new(root, "links", links(report));
    json_object_set_new(root, "link_details", link_details(report));
    if (report->top_hosts)
        add_hosts(root, report);
    fputc('{', out);
    print(root, JSON_EMBED, out);
    if (report->top_conversations)
        print_conversations(report, out);
    if (report->search)
        print_matches(report->search, out);
    if (report->detector) {
        fputs(", \"alerts\": ", out);
        print(alerts(report->detector), 0, out);
    }
    fputs("}\n", out);
}
