/* The one place that decides what stays off the screen. */
#include <stdio.h>
#include <string.h>

#include "collector_parts.h"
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

/* Its URLs are addresses or names, and a stranger's subject may be anything. */
static void hide_broker(pg_broker_status *broker) {
    if (*broker->trouble)
        snprintf(broker->trouble, sizeof broker->trouble, "the broker is out of reach");
    snprintf(broker->last_refused, sizeof broker->last_refused, "see the wall's standard error");
}

void pg_collector_redact(pg_collector *collector) {
    pg_frame_data *data = collector->data;
    const pg_collector_desc *desc = &collector->desc;
    pg_search_data *search = &data->search;
    search->has_bytes = desc->show_payload;
    for (uint32_t at = 0; at < search->position_count && !search->has_bytes; at++)
        memset(search->positions[at].bytes, 0, sizeof search->positions[at].bytes);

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
