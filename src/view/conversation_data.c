/* The top conversations and hosts of the span shown, from history. */
#include <string.h>

#include "collector_parts.h"
#include "portglow/store/conversation_history.h"

#define PERIOD (250 * PG_MILLISECOND)

_Static_assert((int)PG_CONVERSATION_ROWS == (int)PG_MOST_SUMMARY_ROWS &&
                   (int)PG_HOST_ROWS == (int)PG_SUMMARY_ROWS,
               "a summary fills the rows");

typedef struct reading {
    const pg_collector_desc *desc;
    const pg_conversation_summary *summary;
    double seconds;
} reading;

static pg_rate rate_of(const reading *self, pg_counter counter) {
    return (pg_rate){(float)((double)counter.packets / self->seconds),
                     (float)((double)counter.bytes / self->seconds)};
}

/* History has the name that the machine had then, if it was among the top hosts. */
static const char *stored_name(const pg_conversation_summary *summary, const pg_address *address) {
    for (const pg_summary_list *list = summary->lists; list != summary->lists + PG_SIDES; list++)
        for (const pg_summary_entry *host = list->entries; host != list->entries + list->count; host++) {
            const pg_address its = pg_conversation_address(&host->record.key, 0);
            if (host->name && *host->name && pg_address_same(&its, address))
                return host->name;
        }
    return NULL;
}

/* `asked` is the name under which it was called, or NULL. */
static void name_machine(const reading *self, const pg_address *address, const char *asked,
                         char name[PG_LONGEST_NAME + 1]) {
    const char *known = pg_hosts_file_find(self->desc->names, address);
    if (asked && pg_address_parse(asked, &(pg_address){0})) /* as an HTTP Host may be */
        asked = NULL;
    if (!known)
        known = asked && *asked ? asked : stored_name(self->summary, address);
    if (known || !self->desc->traffic_names)
        pg_text_clean(name, PG_LONGEST_NAME + 1, known ? known : "");
    else
        memcpy(name, pg_names_machine(self->desc->traffic_names, address).text, PG_LONGEST_NAME + 1);
}

static void fill_row(const reading *self, const pg_summary_entry *entry, pg_conversation_row *row) {
    const pg_local_networks *local = &pg_rules_or_default(self->desc->archive.rules)->local;
    const pg_conversation_info info = pg_conversation_describe(&entry->record, entry->error);
    const bool v6 = info.client.version == 6;
    const pg_direction direction = (pg_direction)(pg_is_local(local, v6, info.client.bytes) << 1 |
                                                  pg_is_local(local, v6, info.server.bytes));
    const bool announces = !info.from_client.packets &&
                           (info.client_port == info.server_port || pg_address_is_group(&info.client));
    const bool serves = direction == PG_DIRECTION_IN || (direction != PG_DIRECTION_OUT && announces);
    *row = (pg_conversation_row){.conversation = info,
                                 .service = info.transport == PG_TRANSPORT_NONE
                                                ? NULL
                                                : pg_service_name(info.transport, info.server_port),
                                 .direction = direction,
                                 .serves = serves,
                                 .local.address = serves ? info.server : info.client,
                                 .remote.address = serves ? info.client : info.server,
                                 .rate = rate_of(self, info.total),
                                 .to_local = rate_of(self, serves ? info.from_client : info.from_server),
                                 .from_local = rate_of(self, serves ? info.from_server : info.from_client)};
    name_machine(self, &row->local.address, NULL, row->local.name);
    if (serves && !*row->local.name)
        name_machine(self, &row->local.address, entry->name, row->local.name);
    name_machine(self, &row->remote.address, serves ? NULL : entry->name, row->remote.name);
}

static void fill_lists(const reading *self, pg_conversation_data *data) {
    const pg_summary_entry *ranked[PG_CONVERSATION_ROWS];
    data->kept = true;
    data->total = self->summary->total;
    data->rate = rate_of(self, data->total);
    data->count = pg_conversation_summary_rank(&self->summary->lists[PG_LIST_CONVERSATIONS], data->unit,
                                               PG_CONVERSATION_ROWS, ranked);
    for (uint32_t at = 0; at < data->count; at++)
        fill_row(self, ranked[at], &data->rows[at]);
    for (pg_side side = 0; side < PG_SIDES; side++) {
        data->host_count[side] =
            pg_conversation_summary_rank(&self->summary->lists[side], data->unit, PG_HOST_ROWS, ranked);
        for (uint32_t at = 0; at < data->host_count[side]; at++) {
            pg_host_row *row = &data->hosts[side][at];
            row->host = pg_host_describe(&ranked[at]->record, ranked[at]->error);
            row->rate = rate_of(self, row->host.counter);
            name_machine(self, &row->host.address, NULL, row->name);
        }
    }
}

void pg_conversation_data_read(pg_collector *collector, const pg_view *view) {
    pg_conversation_data *data = &collector->data->conversations;
    if (pg_conversation_data_redact(data, view, &collector->desc))
        return;
    const int64_t length = pg_host_data_span(collector->desc.player), now = pg_now();
    pg_model *model = pg_player_lock(collector->desc.player);
    pg_conversation_history *history = pg_model_conversations(model);
    pg_coverage coverage;
    pg_model_coverage(model, &coverage);
    pg_player_unlock(collector->desc.player);

    pg_conversation_span span = {PG_MAX(coverage.to - length, coverage.from), coverage.to,
                                 coverage.from / PG_TICK * PG_TICK, PG_CONVERSATION_ROWS};
    const bool same = span.from == collector->conversations_from && span.to == collector->conversations_to;
    const bool early = !collector->desc.repeatable && now < collector->conversations_due;
    if (data->kept && data->unit == view->unit && (same || early))
        return;
    collector->conversations_from = span.from;
    collector->conversations_to = span.to;
    pg_conversation_summary *summary = pg_conversation_history_read(history, &span);
    collector->data->changes += summary || data->kept;
    memset(data, 0, sizeof *data);
    if (!summary)
        return;
    data->from = span.from;
    data->to = span.to;
    data->unit = view->unit;
    const int64_t duration = pg_coverage_divisor(&coverage, span.from, coverage.to) +
                             pg_gaps_time_outside(&coverage.gaps, coverage.to, span.to);
    fill_lists(&(reading){&collector->desc, summary, (double)duration / PG_SECOND}, data);
    pg_conversation_summary_release(summary);
    pg_flow_diagram_fill(data, &collector->desc);
    collector->conversations_due = now + PG_MAX(PERIOD, 10 * (pg_now() - now));
}
