#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "portglow/summary.h"

enum { FORMAT_VERSION = 1 };

static json_t *number(uint64_t value) {
    return json_integer((json_int_t)value);
}

static json_t *child(json_t *parent, const char *name) {
    if (!json_object_get(parent, name))
        json_object_set_new(parent, name, json_object());
    return json_object_get(parent, name);
}

static void add_map(json_t *root, const char *section, const pg_group *group, bool bytes) {
    json_t *map = child(root, section);
    if (group->transport)
        map = child(child(map, group->transport), group->side);
    for (uint32_t at = 0; at < group->count; at++) {
        const pg_cell cell = group->cells[at];
        if (group->sparse && !cell.packets)
            continue;
        char digits[16];
        if (!group->names)
            snprintf(digits, sizeof digits, "%" PRIu32, at);
        json_object_set_new_nocheck(map, group->names ? group->names[at] : digits,
                                    number(bytes ? cell.bytes : cell.packets));
    }
}

static void add_group(void *root, const pg_group *group) {
    add_map(root, group->section, group, false);
    if (strcmp(group->section, "ports") == 0)
        add_map(root, "port_bytes", group, true);
}

static void add_hosts(json_t *root, const pg_report *report) {
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_ranking ranking = pg_hosts_rank(report->hosts, side, report->top_hosts);
        json_t *list = json_array();
        for (const pg_host *host = ranking.list; host < ranking.list + ranking.count; host++)
            json_array_append_new(
                list, json_pack("{ss ss* so so sb so}", "address", pg_address_text(&host->address).text,
                                "name", pg_names_find(report->names, &host->address), "packets",
                                number(host->cell.packets), "bytes", number(host->cell.bytes), "exact",
                                host->error == 0, "error", number(host->error)));
        json_object_set_new(child(root, "hosts"), pg_side_name(side), list);
        json_object_set_new(
            child(root, "distinct_hosts"), pg_side_name(side),
            json_pack("{so sb}", "count", number(ranking.distinct.count), "exact", ranking.distinct.exact));
        free(ranking.list);
    }
}

/* Jansson hands over a few bytes at a time, too few to pay for the stream's lock. */
static int put(const char *text, size_t size, void *out) {
    return fwrite_unlocked(text, 1, size, out) == size ? 0 : -1;
}

void pg_report_json(const pg_report *report, FILE *out) {
    const pg_cell all = pg_summary_of(report->totals).all;
    json_t *root =
        json_pack("{si ss sb so so so}", "format", FORMAT_VERSION, "backend", report->backend, "complete",
                  report->complete, "dropped", report->drops_known ? number(report->dropped) : json_null(),
                  "packets", number(all.packets), "bytes", number(all.bytes));
    pg_report_groups(report->totals, add_group, root);
    if (report->hosts)
        add_hosts(root, report);
    json_dump_callback(root, put, out, 0);
    fputc('\n', out);
    json_decref(root);
}
