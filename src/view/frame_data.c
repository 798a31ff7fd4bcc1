#include "portglow/view/frame_data.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "collector_private.h"

pg_frame_data *pg_frame_data_create(void) {
    static float none[PG_LEARNED_KEYS]; /* not const, which would put its megabytes in the program file */
    pg_frame_data *data = pg_alloc_table(sizeof *data);
    data->rules = pg_rules_or_default(NULL);
    data->alerts.chosen = -1;
    data->alerts.normals = none;
    return data;
}

void pg_frame_data_destroy(pg_frame_data *data) {
    if (data)
        pg_model_copy_free(&data->model);
    free(data);
}

/* The unusual view shows both sides while an open alert's port is on the one that was not chosen. */
static pg_sides sides_shown(const pg_view *view, const pg_alert_data *alerts) {
    for (uint32_t at = 0; view->id == PG_VIEW_UNUSUAL && view->sides != PG_SHOW_SERVICE && at < alerts->count;
         at++) {
        const pg_alert *alert = &alerts->list[at];
        if (alert->open && !alert->muted && alert->has_port && view->sides != pg_sides_of(alert->side))
            return PG_SHOW_BOTH;
    }
    return view->sides;
}

void pg_frame_data_set_view(pg_frame_data *data, const pg_view *view) {
    memcpy(&data->view, view, sizeof data->view);
    data->view.sides = sides_shown(view, &data->alerts);
}

pg_service_keys pg_alerted_services(const pg_frame_data *data) {
    const pg_view *view = &data->view;
    pg_service_keys keys = {0};
    if (view->sides != PG_SHOW_SERVICE || (view->id != PG_VIEW_OVERVIEW && view->id != PG_VIEW_PORTS))
        return keys;
    for (const pg_alert *alert = data->alerts.list; alert < data->alerts.list + data->alerts.count; alert++)
        if (alert->open && !alert->muted && alert->has_port && keys.count < PG_COUNT(keys.list) &&
            pg_transport_bits(view->transports) >> alert->transport & 1)
            keys.list[keys.count++] = pg_key_port(alert->transport, PG_SIDE_SERVICE, alert->port % PG_PORTS);
    return keys;
}

void pg_frame_data_read_models(pg_frame_data *data, pg_model *all, pg_model *selected) {
    pg_model *shown = selected ? selected : all;
    const bool whole = pg_questions_cover_all(&data->status);
    if (whole)
        data->view.measure = PG_MEASURE_TOTAL;
    pg_model_copy_update(&data->model, shown, &data->view, data->status.ended);
    const pg_service_keys alerted = pg_alerted_services(data);
    pg_model_copy_list_services(&data->model, shown, data->view.unit, &alerted);
    if (whole)
        pg_model_copy_sum_up(&data->model, shown, &data->view);
    data->unfiltered = selected ? pg_traffic_sums_of(all) : data->model.sums;
}

const pg_host_query *pg_host_data_focus(const pg_host_data *hosts) {
    return hosts->chosen.outcome == PG_OUTCOME_NONE ? &hosts->all : &hosts->chosen;
}

int32_t pg_host_data_chosen_row(const pg_host_data *hosts, const pg_inspection *inspection) {
    const pg_query_result *result = &hosts->all.result;
    const pg_side side = inspection->chosen_side;
    for (uint32_t row = 0; hosts->all.outcome == PG_OUTCOME_DONE && row < result->talker_count[side]; row++)
        if (memcmp(&result->talkers[side][row].host.address, &inspection->chosen, sizeof(pg_address)) == 0)
            return (int32_t)row;
    return -1;
}

uint32_t pg_alert_data_focus(const pg_alert_data *alerts) {
    return alerts->chosen >= 0 ? (uint32_t)alerts->chosen : PG_MIN(alerts->ahead, alerts->count - 1);
}

int64_t pg_pass_length(const pg_player_status *status) {
    return status->pass ? (status->pass_start - status->run_start) / (int64_t)status->pass : 0;
}

int64_t pg_time_within_pass(const pg_player_status *status, int64_t time) {
    const int64_t length = pg_pass_length(status);
    return length <= 0 || time < status->run_start ? time - status->pass_start
                                                   : (time - status->run_start) % length;
}

pg_alert_labels pg_alert_labels_of(const pg_alert *alert) {
    pg_alert_labels labels = {.culprit = pg_alert_culprit(alert),
                              .victim = pg_alert_victim(alert),
                              .of_packets = pg_alert_has_packets(alert),
                              .has_bytes = pg_alert_has_bytes(alert)};
    if (alert->vector)
        labels.vector = pg_format("%s", pg_vector_name(alert->vector));
    if (alert->parties.culprit.version)
        labels.mac = pg_alert_mac(alert);
    labels.noun = labels.of_packets               ? "packet"
                  : alert->kind == PG_ALERT_SWEEP ? "port"
                  : alert->has_port               ? "host"
                                                  : "probe";
    return labels;
}

pg_label pg_alert_title(const pg_alert *alert) {
    pg_label label = pg_format("%s", pg_alert_kind_name(alert->kind));
    for (char *at = label.text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return label;
}

pg_label pg_payload_byte_label(uint8_t byte) {
    pg_label label = {""};
    pg_match_escape(label.text, &byte, 1);
    return label;
}
