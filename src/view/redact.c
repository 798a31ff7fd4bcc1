/* The one place that decides what stays off the screen. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "collector_private.h"
#include "portglow/view/typed_addresses.h"

/* What is typed may hold an address, and so may a complaint about it. */
static void mask_typed_text(pg_frame_data *data) {
    pg_mask_addresses(data->view.selection.filter);
    pg_mask_addresses(data->selection.chips[PG_CHOICE_FILTER]);
    pg_mask_addresses(data->selection.expression);
    pg_mask_addresses(data->view.typed);
    pg_mask_addresses(data->view.typed_error);
    pg_mask_addresses(data->search.status.fault);
    for (uint32_t at = 0; at < data->search.row_count; at++)
        pg_mask_addresses(data->search.rows[at].text);
}

/* Captures are often named after a host. A directory or an extension would make any name look like one. */
static void mask_file_name(pg_player_status *status) {
    char *name = basename(status->source.name);
    char *end = name + strlen(name);
    for (char *at = end; at-- > name && (*at != '.' || isalpha((unsigned char)at[1]));)
        end = *at == '.' ? at : end;
    const char kept = *end;
    *end = '\0';
    pg_mask_addresses(name);
    *end = kept;
    pg_mask_addresses(status->fault);
}

/* Its URLs are addresses or names, and a stranger's subject may be anything. */
static void hide_broker(pg_broker_status *broker) {
    if (*broker->trouble)
        snprintf(broker->trouble, sizeof broker->trouble, "the broker is out of reach");
    snprintf(broker->last_refused, sizeof broker->last_refused, "see the wall's standard error");
}

static void hide_hits(pg_search_data *search, const pg_view *view, const pg_collector_desc *desc) {
    search->has_bytes = !desc->is_private && (desc->show_payload || view->reveals_hits);
    search->has_hosts = !desc->is_private && (view->show_hosts || view->reveals_hits);
    for (pg_position *position = search->positions; position < search->positions + search->position_count;
         position++) {
        if (!search->has_hosts)
            memset(position->hosts, 0, sizeof position->hosts);
        if (search->has_bytes)
            continue;
        memset(position->bytes, 0, sizeof position->bytes);
        memset(position->context, 0, sizeof position->context);
    }
}

void pg_collector_redact(pg_collector *collector) {
    pg_frame_data *data = collector->data;
    const pg_collector_desc *desc = &collector->desc;
    hide_hits(&data->search, &data->view, desc);

    pg_alert_data *alerts = &data->alerts;
    for (uint32_t at = 0; at < alerts->count; at++) {
        const bool asked_for = data->view.show_hosts || (int32_t)at == alerts->chosen;
        if (desc->is_private || !asked_for)
            memset(alerts->list[at].hosts, 0, sizeof alerts->list[at].hosts);
        if (desc->is_private || !(asked_for || collector->lists_parties))
            alerts->list[at].parties = (pg_parties){0};
    }

    data->is_private = desc->is_private;
    if (desc->is_private) {
        memset(&data->hosts, 0, sizeof data->hosts);
        mask_typed_text(data);
        if (data->status.kind != PG_SOURCE_LIVE)
            mask_file_name(&data->status);
        hide_broker(&data->links.broker);
    }
}

bool pg_conversation_data_redact(pg_conversation_data *data, const pg_view *view,
                                 const pg_collector_desc *desc) {
    const bool hidden = desc->is_private || !pg_view_needs_conversations(view);
    if (hidden && (data->kept || data->counting))
        memset(data, 0, sizeof *data);
    return hidden;
}
