/* The top conversations and hosts of the span shown: from history, or under a selection from its packets. */
#include <stdlib.h>
#include <string.h>

#include "collector_private.h"
#include "portglow/base/task.h"
#include "portglow/query/selected_hosts.h"
#include "portglow/store/conversation_history.h"

#define PERIOD (250 * PG_MILLISECOND)
#define WORTH_FINISHING \
    (500 * PG_MILLISECOND) /* a count for a stretch that is being dragged, if it is this young */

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
    const char *known = pg_hosts_file_find(self->desc->archive.hosts_file, address);
    if (asked && pg_address_parse(asked, &(pg_address){0})) /* as an HTTP Host may be */
        asked = NULL;
    if (!known)
        known = asked && *asked ? asked : stored_name(self->summary, address);
    if (known || !self->desc->archive.names)
        pg_text_clean(name, PG_LONGEST_NAME + 1, known ? known : "");
    else
        memcpy(name, pg_names_machine(self->desc->archive.names, address).text, PG_LONGEST_NAME + 1);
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
    int64_t due, started, shown_at; /* on the steady clock; the last is when what is shown was last current */
    bool shows_selection;           /* the one below */
    atomic_bool abandoned;

    pg_task reading; /* works on the rest */
    pg_selection selection;
    pg_conversation_history *history;
    pg_coverage coverage;
    pg_conversation_span span;
    pg_unit unit;
    int64_t took;
    pg_conversation_data spare;
};

static void read_history(pg_conversation_reader *self, pg_conversation_data *data) {
    const pg_coverage *coverage = &self->coverage;
    pg_conversation_span span = self->span;
    pg_conversation_summary *summary = pg_conversation_history_read(self->history, &span);
    if (!summary)
        return;
    data->from = span.from;
    data->to = span.to;
    const int64_t duration = pg_coverage_divisor(coverage, span.from, coverage->to) +
                             pg_gaps_time_outside(&coverage->gaps, coverage->to, span.to);
    fill_lists(&(reading){self->desc, summary, (double)duration / PG_SECOND}, data);
    pg_conversation_summary_release(summary);
    pg_flow_diagram_fill(data, self->desc, NULL);
}

static void read_packets(pg_conversation_reader *self, pg_conversation_data *data) {
    pg_selected_hosts hosts = pg_selected_hosts_count(&self->desc->archive, &self->selection, self->span.from,
                                                      self->span.to, &self->abandoned);
    if (hosts.summary) {
        data->from = hosts.from;
        data->to = hosts.to;
        fill_lists(&(reading){self->desc, hosts.summary, (double)hosts.duration / PG_SECOND}, data);
        pg_flow_diagram_fill(data, self->desc, pg_store_lock(hosts.store));
        pg_store_unlock(hosts.store);
    }
    pg_selected_hosts_free(&hosts);
}

static void read_span(void *context) {
    pg_conversation_reader *self = context;
    const int64_t started = pg_now();
    memset(&self->spare, 0, sizeof self->spare);
    self->spare.unit = self->unit;
    (pg_selection_choices(&self->selection) ? read_packets : read_history)(self, &self->spare);
    self->took = pg_now() - started;
}

pg_conversation_reader *pg_conversation_reader_create(const pg_collector_desc *inputs) {
    pg_conversation_reader *self = pg_alloc(1, sizeof *self);
    self->desc = inputs;
    pg_task_init(&self->reading, read_span, self);
    return self;
}

void pg_conversation_reader_destroy(pg_conversation_reader *self) {
    self->abandoned = true;
    pg_worker_stop(&self->reading.worker);
    free(self);
}

static void show_reading(pg_conversation_reader *self, pg_frame_data *data) {
    if (self->abandoned)
        return;
    self->due = pg_now() + PG_MAX(PERIOD, 10 * self->took);
    self->shows_selection = true;
    self->shown_at = pg_now();
    if (!self->spare.kept && !data->conversations.kept)
        return;
    data->conversations = self->spare;
    data->changes++;
}

/* Returns whether the span differs from the last. */
static bool find_span(pg_conversation_reader *self, const pg_player_status *status, pg_stretch stretch) {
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
    if (stretch.to) {
        self->span.from = pg_time_sum(status->pass_start, stretch.from);
        self->span.to = PG_MAX(status->pass_start + PG_MIN(stretch.to, status->length), self->span.from);
    }
    return self->span.from != before.from || self->span.to != before.to;
}

/* Returns whether what is shown, or being worked out, is for that selection. */
static bool follow_selection(pg_conversation_reader *self, const pg_selection *selection) {
    if (pg_selection_same(selection, &self->selection, PG_ALL_CHOICES))
        return !self->abandoned;
    const bool dragged =
        selection->stretch.to && pg_selection_same(selection, &self->selection, PG_PACKET_CHOICES);
    if (self->reading.started && !(dragged && pg_now() - self->started < WORTH_FINISHING))
        self->abandoned = true;
    return false;
}

/* A frame waits only for history, and only where it would otherwise have nothing to show, or the wrong unit.
 */
void pg_conversation_reader_read(pg_conversation_reader *self, pg_frame_data *data, const pg_view *view,
                                 const pg_selection *selection) {
    const bool selects = pg_selection_choices(selection), current = follow_selection(self, selection);
    pg_conversation_data *shown = &data->conversations;
    if (pg_conversation_data_redact(shown, view, self->desc)) {
        self->abandoned |= self->reading.started && selects;
        self->shows_selection = false;
        self->shown_at = pg_now();
        return;
    }
    const bool had_nothing = selects ? !self->shows_selection : !shown->kept;
    const bool waits =
        self->desc->repeatable || (!selects && (!current || had_nothing || shown->unit != view->unit));
    if (pg_task_collect(&self->reading, waits))
        show_reading(self, data);
    const bool is_new =
        !current || self->unit != view->unit || (selects ? !self->shows_selection : !shown->kept);
    if (!self->reading.started && (waits || is_new || pg_now() >= self->due) &&
        (find_span(self, &data->status, selection->stretch) || is_new)) {
        self->selection = *selection;
        self->unit = view->unit;
        self->started = pg_now();
        self->shows_selection &= !is_new;
        self->abandoned = false;
        if (waits) {
            read_span(self);
            show_reading(self, data);
        } else {
            pg_task_start(&self->reading);
        }
    }
    shown->counting =
        selects && !(self->shows_selection && pg_selection_same(selection, &self->selection, PG_ALL_CHOICES));
    shown->waited = shown->counting ? pg_now() - self->shown_at : 0;
    self->shown_at = shown->counting ? self->shown_at : pg_now();
}
