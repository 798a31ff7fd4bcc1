#include "survey.h"

#include <stdlib.h>

#include "portglow/base/interrupt.h"
#include "portglow/base/progress.h"
#include "portglow/base/time_text.h"
#include "portglow/base/top.h"

#define POLL_TIME (5 * PG_MILLISECOND)

enum { HISTORY_BYTES = 16 << 20 /* of a player whose history nobody reads */ };

typedef struct surveyor {
    pg_survey *survey;
    pg_alert_index *alerts;
    uint32_t part;    /* that ticks are being added to */
    pg_counter *sums; /* of that part: PG_KEYS, of which only services are used */
    uint32_t *keys;   /* that are not zero there */
    uint32_t key_count;
} surveyor;

static bool is_service(uint32_t key) {
    return key <= PG_LAST_KEY_PORTS && pg_key_side(key) == PG_SIDE_SERVICE;
}

static bool is_busier(const void *one, const void *other) {
    return ((const pg_survey_service *)one)->share > ((const pg_survey_service *)other)->share;
}

float pg_survey_share(pg_counter some, pg_counter all) {
    return (float)fmax((double)some.packets / (double)PG_MAX(all.packets, 1),
                       (double)some.bytes / (double)PG_MAX(all.bytes, 1));
}

pg_counter pg_survey_counter(const pg_survey_traffic *traffic, uint32_t key) {
    for (uint32_t at = 0; at < traffic->count; at++)
        if (traffic->services[at].key == key)
            return traffic->services[at].counter;
    return key == PG_ABSENT ? traffic->all : (pg_counter){0};
}

/* NULL `keys` are all the first `count`. */
static void list_services(pg_survey_traffic *traffic, const pg_counter *sums, const uint32_t *keys,
                          uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t key = keys ? keys[at] : at;
        if (!is_service(key) || !sums[key].packets)
            continue;
        const pg_survey_service offered = {key, pg_survey_share(sums[key], traffic->all), sums[key]};
        pg_top_insert(traffic->services, &traffic->count, PG_SURVEY_SERVICES, &offered, sizeof offered,
                      is_busier);
    }
}

static void end_part(surveyor *self) {
    list_services(&self->survey->parts[self->part], self->sums, self->keys, self->key_count);
    while (self->key_count > 0)
        self->sums[self->keys[--self->key_count]] = (pg_counter){0};
}

static void add_tick(surveyor *self, const pg_tick *tick) {
    pg_survey *survey = self->survey;
    for (; self->part + 1 < survey->part_count && survey->edges[self->part + 1] <= tick->tick * PG_TICK;
         self->part++)
        end_part(self);
    pg_counter_add(&survey->parts[self->part].all, pg_delta_total(tick->delta));
    for (const pg_counter_update *entry = tick->delta.entries;
         entry != tick->delta.entries + tick->delta.count; entry++) {
        if (!entry->counter.packets || !is_service(entry->key))
            continue;
        if (!self->sums[entry->key].packets)
            self->keys[self->key_count++] = entry->key;
        pg_counter_add(&self->sums[entry->key], entry->counter);
    }
}

static void on_ticks(void *context, const pg_tick *ticks, uint32_t count) {
    surveyor *self = context;
    pg_alert_index_ticks(self->alerts, ticks, count);
    for (uint32_t at = 0; at < count; at++)
        if (ticks[at].delta.count)
            add_tick(self, &ticks[at]);
}

static void place_edges(pg_survey *survey) {
    const pg_time_set *skips = &survey->extent.skips;
    const int64_t length = survey->extent.length, ticks = pg_time_set_outside(skips, 0, length) / PG_TICK + 1;
    const int64_t width = (ticks + PG_SURVEY_PARTS - 1) / PG_SURVEY_PARTS;
    survey->part_count = (uint32_t)((ticks + width - 1) / width);
    size_t passed = 0;
    int64_t time = 0;
    for (uint32_t at = 0; at < survey->part_count; at++, time += width * PG_TICK) {
        for (; passed < skips->count && skips->list[passed].from <= time; passed++)
            time += skips->list[passed].to - skips->list[passed].from;
        survey->edges[at] = time / PG_TICK * PG_TICK;
    }
    survey->edges[survey->part_count] = length;
}

static void wait_for_end(pg_player *player) {
    pg_progress progress = {.verb = "planning the tour"};
    for (pg_player_status status; !(status = pg_player_describe(player)).ended && !pg_interrupted();) {
        pg_progress_show(&progress, status.indexed, pg_format_time(status.time, false).text);
        pg_sleep(POLL_TIME);
    }
    pg_progress_end(&progress);
    pg_player_stop(player);
}

static bool count(pg_survey *survey, const pg_session *session, const pg_rx_queues *queues, pg_limits limits,
                  pg_error *error) {
    surveyor self = {.survey = survey,
                     .alerts = session->alert_index,
                     .sums = pg_alloc(PG_KEYS, sizeof(pg_counter)),
                     .keys = pg_alloc(PG_KEYS, sizeof(uint32_t))};
    const pg_player_desc desc = {.queues = queues,
                                 .recording = session->recording,
                                 .backend = session->backend,
                                 .limits = limits,
                                 .consumers = pg_alert_index_resume(self.alerts),
                                 .history_bytes = HISTORY_BYTES,
                                 .speed = PG_SPEED_MAX,
                                 .on_ticks = on_ticks,
                                 .tick_context = &self};
    pg_player *player = pg_player_start(&desc, error);
    if (player) {
        wait_for_end(player);
        end_part(&self);
        const pg_counter *totals = pg_model_totals(pg_player_lock(player));
        survey->protocols = pg_summary_of(totals);
        survey->total.all = survey->protocols.all;
        list_services(&survey->total, totals, NULL, PG_LAST_KEY_PORTS + 1);
        pg_player_unlock(player);
        survey->whole = pg_player_result(player, &survey->fault);
    }
    const bool counted = player != NULL;
    pg_player_destroy(player);
    pg_alert_index_finish(self.alerts);
    survey->alert_count = pg_alert_index_alerts(self.alerts, survey->alerts, PG_MOST_ALERTS);
    free(self.sums);
    free(self.keys);
    return counted;
}

pg_survey *pg_survey_create(pg_session *session, pg_error *error) {
    const pg_player_desc desc = pg_session_player_desc(session);
    pg_survey *survey = pg_alloc(1, sizeof *survey);
    survey->extent = pg_replay_measure(&desc, PG_FOREVER);
    place_edges(survey);
    pg_rx_queues queues = {0};
    const bool counted = pg_source_clone(session->queues.list[0], session->queues.count, &queues, error) &&
                         count(survey, session, &queues, desc.limits, error) &&
                         (!pg_interrupted() || pg_fail(error, "interrupted before the tour was planned"));
    pg_rx_queues_close(&queues);
    if (counted)
        return survey;
    pg_survey_destroy(survey);
    return NULL;
}

void pg_survey_destroy(pg_survey *survey) {
    pg_replay_extent_free(&survey->extent);
    free(survey);
}
