/* The top conversations and hosts of the span shown, from history. */
#include <stdlib.h>
#include <string.h>

#include "collector_parts.h"
#include "portglow/base/task.h"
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

struct pg_conversation_reader {
    const pg_collector_desc *desc;
    int64_t due;

    pg_task reading; /* works on the rest */
    pg_conversation_history *history;
    pg_coverage coverage;
    pg_conversation_span span;
    pg_unit unit;
    int64_t took;
    pg_conversation_data spare;
};

static void read_history(void *context) {
    pg_conversation_reader *self = context;
    pg_conversation_data *data = &self->spare;
    const pg_coverage *coverage = &self->coverage;
    const int64_t started = pg_now();
    pg_conversation_span span = self->span;
    pg_conversation_summary *summary = pg_conversation_history_read(self->history, &span);
    memset(data, 0, sizeof *data);
    if (!summary)
        return;
    data->from = span.from;
    data->to = span.to;
    data->unit = self->unit;
    const int64_t duration = pg_coverage_divisor(coverage, span.from, coverage->to) +
                             pg_gaps_time_outside(&coverage->gaps, coverage->to, span.to);
    fill_lists(&(reading){self->desc, summary, (double)duration / PG_SECOND}, data);
    pg_conversation_summary_release(summary);
    pg_flow_diagram_fill(data, self->desc);
    self->took = pg_now() - started;
}

pg_conversation_reader *pg_conversation_reader_create(const pg_collector_desc *inputs) {
    pg_conversation_reader *self = pg_alloc(1, sizeof *self);
    self->desc = inputs;
    pg_task_init(&self->reading, read_history, self);
    pg_worker_set_batch(&self->reading.worker);
    return self;
}

void pg_conversation_reader_destroy(pg_conversation_reader *self) {
    pg_worker_stop(&self->reading.worker);
    free(self);
}

static void show_reading(pg_conversation_reader *self, pg_frame_data *data) {
    self->due = pg_now() + PG_MAX(PERIOD, 10 * self->took);
    if (!self->spare.kept && !data->conversations.kept)
        return;
    data->conversations = self->spare;
    data->changes++;
}

/* Returns whether the span differs from the last. */
static bool find_span(pg_conversation_reader *self) {
    const pg_conversation_span before = self->span;
    const pg_coverage *coverage = &self->coverage;
    const int64_t length = pg_host_data_span(self->desc->player);
    pg_model *model = pg_player_lock(self->desc->player);
    self->history = pg_model_conversations(model);
    pg_model_coverage(model, &self->coverage);
    if (coverage->dropped) /* conversations may outlast the counters' buckets */
        self->coverage.from = pg_model_since(model);
    pg_player_unlock(self->desc->player);
    self->span = (pg_conversation_span){PG_MAX(coverage->to - length, coverage->from), coverage->to,
                                        coverage->from / PG_TICK * PG_TICK, PG_CONVERSATION_ROWS};
    return self->span.from != before.from || self->span.to != before.to;
}

/* A frame waits only where it would otherwise have nothing to show, or the wrong unit. */
void pg_conversation_reader_read(pg_conversation_reader *self, pg_frame_data *data, const pg_view *view) {
    if (pg_conversation_data_redact(&data->conversations, view, self->desc))
        return;
    const bool is_new = !data->conversations.kept || data->conversations.unit != view->unit;
    const bool waits = is_new || self->desc->repeatable;
    if (pg_task_collect(&self->reading, waits))
        show_reading(self, data);
    if (self->reading.started || (!waits && pg_now() < self->due) || !(find_span(self) || is_new))
        return;
    self->unit = view->unit;
    if (waits) {
        read_history(self);
        show_reading(self, data);
    } else {
        pg_task_start(&self->reading);
    }
}
