/* The worker does one step of reading at a time, and between steps looks at the latest question. It counts on
 * in the answer that is shown where it can. Otherwise it makes another, at first with no more detail than it
 * must have, and shows that once it is whole. With nothing else to do it reads the rest of the timeline. */
#include "portglow/query/selected_model.h"

#include <stdlib.h>
#include <string.h>

#include "archive_reader.h"
#include "device_counts.h"
#include "portglow/base/worker.h"
#include "portglow/counters/derived_figures.h"
#include "selected_counts.h"

#define RATES_SPAN \
    (62 * PG_SECOND)       /* earlier packets add nothing to a fading rate, or to a port's recent history */
#define TRAILING PG_SECOND /* behind a moving playhead, which is not worth a mention */
/* While a stretch is dragged, an answer that will be done this soon is finished, or none might ever show. */
#define WORTH_FINISHING (500 * PG_MILLISECOND)
enum { HISTORY_BYTES = 32 << 20, CHART_STEPS = 400 /* at least, in any chart */ };

/* The counting that a question calls for. */
typedef struct plan {
    int64_t from, to;
    bool summed;
    int64_t by_tick_from; /* every key is counted by tick from here on */
    int64_t resolution;   /* no chart needs finer history */
} plan;

typedef struct answer {
    pg_question question; /* as first asked */
    plan plan;
    bool adds_detail; /* to an answer that is shown */
    int64_t began;    /* on the steady clock */
    pg_selected_status status;
    int64_t totals_to;  /* before this, only the series keys went by tick */
    pg_history_age age; /* its history is as coarse as it will be then */
    pg_store *store;
    int64_t pass_start;        /* of the reader */
    pg_archive_reader *reader; /* NULL after a fault, or where no packet is here */
    pg_probe_cursor probes;
} answer;

typedef struct timeline {
    pg_question question;      /* with only a selection, a pass and whether it had ended */
    pg_archive_reader *reader; /* NULL for as long as an answer's reading will do */
    pg_probe_cursor probes;
    bool failed;
    pg_tick_series series;
} timeline;

struct pg_selected_model {
    pg_packet_archive archive;
    pg_worker worker; /* its lock guards the rest, though the worker reads without it what only it changes */
    pg_question question;
    int64_t waiting_since; /* for an answer, on the steady clock */

    /* Only the worker changes these. Each may be NULL. */
    answer *shown, *next;
    pg_selected_counts *counts[2]; /* by whether they count addresses */
    timeline *timeline;
    int64_t timeline_to;    /* its series' `covered`, or PG_FOREVER after a fault */
    pg_tick_series *series; /* a copy of that, for the answer shown */
};

static bool has_stretch(const pg_question *question) {
    return question->selection.stretch.to != 0;
}

static plan plan_for(const pg_question *question, bool with_detail) {
    const pg_stretch stretch = question->selection.stretch;
    plan made = {.from = PG_MAX(question->pass_start, question->reset_at),
                 .to = question->time,
                 .summed = has_stretch(question) || question->covers_all};
    if (has_stretch(question)) {
        made.from = pg_time_sum(question->pass_start, stretch.from);
        made.to = question->pass_start + PG_MIN(stretch.to, question->length);
    }
    made.to = PG_MAX(made.to, made.from);
    /* Past that span, charts begin with the first packet that history still has, which may be the last. */
    const int64_t length = made.to - made.from;
    if (made.summed && made.to <= PG_HISTORY_SPAN)
        made.resolution =
            PG_MIN(length, question->shortest_chart ? question->shortest_chart : length) / CHART_STEPS;
    if (!with_detail || !(made.summed || question->ended))
        made.by_tick_from = made.summed ? PG_FOREVER : (made.to - RATES_SPAN) / PG_TICK * PG_TICK;
    return made;
}

static pg_history_age age_for(plan wanted) {
    return (pg_history_age){wanted.to, wanted.resolution};
}

static bool has_detail(const answer *made, const pg_question *question, bool with_detail) {
    return made->totals_to <= PG_MAX(plan_for(question, with_detail).by_tick_from, made->status.from);
}

/* More may be known by the end. */
static bool has_same_names(const pg_question *first, const pg_question *question) {
    return !*question->selection.name || question->ended == first->ended;
}

/* Whether counting on would answer the question, detail aside. */
static bool can_answer(const answer *made, const pg_question *question) {
    const pg_question *first = &made->question;
    const plan wanted = plan_for(question, false);
    const bool same_start =
        has_stretch(question) || has_stretch(first)
            ? wanted.from == made->plan.from && question->pass_start == made->pass_start
            : question->reset_at == first->reset_at && question->pass_start >= made->pass_start;
    return same_start && pg_selection_same(&first->selection, &question->selection, PG_PACKET_CHOICES) &&
           wanted.to >= PG_MAX(made->status.to, made->age.present) &&
           age_for(wanted).resolution >= made->age.resolution && has_detail(made, question, false) &&
           first->wants_addresses >= question->wants_addresses && has_same_names(first, question);
}

/* Of the answer shown. It may trail by so much. */
static bool is_answered(const pg_selected_model *self, int64_t trailing) {
    const plan wanted = plan_for(&self->question, false);
    return self->shown && can_answer(self->shown, &self->question) &&
           self->shown->plan.summed == wanted.summed && self->shown->status.to >= wanted.to - trailing;
}

static bool lacks_detail(const pg_selected_model *self) {
    return self->question.wants_detail && !(self->shown && has_detail(self->shown, &self->question, true));
}

/* While a link is shown at its present, one reading serves both the answer and the timeline. */
static bool follows_present(const pg_selected_model *self) {
    return self->archive.recent && self->question.length - self->question.time <= TRAILING;
}

static int64_t timeline_length(const pg_selected_model *self) {
    return follows_present(self) ? self->question.time : self->question.length;
}

static bool lacks_timeline(const pg_selected_model *self) {
    return self->timeline && self->timeline_to < timeline_length(self);
}

/* An answer that was given up may have left its timeline beside the one shown. */
static bool has_own_timeline(const pg_selected_model *self) {
    static const pg_question none;
    const pg_question *its = self->timeline ? &self->timeline->question : &none;
    return pg_selection_same(&its->selection, &self->question.selection, PG_PACKET_CHOICES) &&
           has_same_names(its, &self->question);
}

static bool has_work(const pg_selected_model *self) {
    if (!pg_selection_choices(&self->question.selection))
        return self->counts[false] != NULL;
    return self->next || !is_answered(self, 0) || !has_own_timeline(self) || lacks_timeline(self) ||
           lacks_detail(self);
}

static float progress_of(const answer *made) {
    return (float)(made->status.to - made->status.from) / (float)PG_MAX(made->plan.to - made->status.from, 1);
}

static bool counts_probes(const pg_selected_model *self, const pg_question *question) {
    const pg_probe_share share = pg_probe_counts_share(self->archive.probes, &question->selection);
    return share == PG_SHARE_PART || share == PG_SHARE_ALL;
}

static bool reads_packets(const pg_selected_model *self, const pg_question *question) {
    return !pg_probe_counts_have_all(self->archive.probes, &question->selection);
}

static pg_archive_reader *open_reader(pg_selected_model *self, const pg_question *question,
                                      int64_t pass_start, int64_t from) {
    return pg_archive_reader_open(&(pg_archive_reader_desc){
        .archive = &self->archive,
        .selection = &question->selection,
        .pass_start = pass_start,
        .from = from,
        .consumer = pg_selected_counts_consumer(self->counts[question->wants_addresses])});
}

/* From here to `step`, each is entered and left with the lock held, and lets it go for anything slow. */
static void replace_answer(pg_selected_model *self, answer **place, answer *fresh) {
    answer *old = *place;
    *place = fresh;
    if (!old)
        return;
    pg_worker_unlock(&self->worker);
    pg_archive_reader_close(old->reader);
    pg_store_destroy(old->store);
    free(old);
    pg_worker_lock(&self->worker);
}

/* With one of that question's packets, or with none where those are all traffic. */
static void replace_timeline(pg_selected_model *self, const pg_question *question) {
    timeline *old = self->timeline;
    self->timeline = NULL;
    self->timeline_to = 0;
    if (pg_selection_choices(&question->selection) & PG_PACKET_CHOICES) {
        self->timeline = pg_alloc(1, sizeof(timeline));
        self->timeline->question = (pg_question){
            .selection = question->selection, .pass_start = question->pass_start, .ended = question->ended};
    }
    pg_worker_unlock(&self->worker);
    if (old)
        pg_archive_reader_close(old->reader);
    free(old);
    pg_worker_lock(&self->worker);
}

static void show_timeline(pg_selected_model *self) {
    const timeline *line = self->timeline;
    if (!line) {
        free(self->series);
        self->series = NULL;
        return;
    }
    self->timeline_to = line->failed ? PG_FOREVER : line->series.covered;
    self->series = self->series ? self->series : pg_alloc(1, sizeof *self->series);
    memcpy(self->series, &line->series,
           offsetof(pg_tick_series, steps) + line->series.count * sizeof(pg_series_step));
}

static void give_memory_back(pg_selected_model *self) {
    replace_answer(self, &self->shown, NULL);
    replace_answer(self, &self->next, NULL);
    replace_timeline(self, &(pg_question){0});
    show_timeline(self);
    pg_worker_unlock(&self->worker);
    for (size_t at = 0; at < PG_COUNT(self->counts); at++)
        pg_selected_counts_destroy(self->counts[at]);
    pg_worker_lock(&self->worker);
    memset((void *)self->counts, 0, sizeof self->counts);
}

static void begin_answer(pg_selected_model *self, bool adds_detail) {
    answer *made = self->next = pg_alloc(1, sizeof *made);
    const pg_question *question = &made->question;
    *made = (answer){.question = self->question,
                     .plan = plan_for(&self->question, adds_detail),
                     .adds_detail = adds_detail,
                     .began = pg_now(),
                     .pass_start = self->question.pass_start};
    int64_t from = made->plan.from;
    if (counts_probes(self, question))
        from = pg_probe_counts_reach(self->archive.probes, &question->selection, from, &made->status.dropped);
    made->status.from = made->status.to = from = PG_MIN(from, made->plan.to);
    for (size_t at = 0; at < PG_COUNT(self->counts); at++)
        if (!self->counts[at])
            self->counts[at] = pg_selected_counts_create(&self->archive, at, NULL);
    made->reader = reads_packets(self, question) ? open_reader(self, question, made->pass_start, from) : NULL;
    pg_model *model = pg_model_create(HISTORY_BYTES);
    pg_model_start_at(model, from);
    pg_model_advance(model, from);
    made->store = pg_store_create(model);
    if (!has_own_timeline(self))
        replace_timeline(self, question);
}

/* The timeline's series, where the answer is about to read just what that lacks. */
static pg_tick_series *series_to_extend(const pg_selected_model *self, const answer *made) {
    timeline *line = self->timeline;
    const bool follows =
        line && !line->reader && reads_packets(self, &made->question) &&
        line->question.pass_start == made->pass_start &&
        line->series.covered == made->status.to - made->pass_start &&
        pg_selection_same(&line->question.selection, &made->question.selection, PG_PACKET_CHOICES);
    return follows ? &line->series : NULL;
}

/* Without the lock. After a fault, time goes on with nothing more counted. */
static pg_selected_status read_step(pg_selected_model *self, answer *made, int64_t until,
                                    pg_counting counting) {
    pg_selected_status status = made->status;
    pg_selected_counts *counts = self->counts[made->question.wants_addresses];
    pg_tick_series *series = series_to_extend(self, made);
    const pg_counting_step step = {
        .counting = counting,
        .with_addresses = made->question.wants_addresses,
        .splits_lengths = made->question.wants_detail || counting == PG_COUNTING_BY_TICK,
        .age = counting == PG_COUNTING_TOTALS ? age_for(made->plan) : (pg_history_age){0},
        .store = made->store,
        .series = series,
        .series_start = made->pass_start};
    const uint64_t most = pg_selected_counts_begin(counts, &step);
    pg_error error;
    status.to = until;
    if (made->reader && (pg_device_counts_add(made->reader, until, &step) ||
                         pg_archive_reader_step(made->reader, until, most, &error))) {
        const pg_archive_progress progress = pg_archive_reader_describe(made->reader);
        status.from = self->archive.recent ? progress.from : status.from;
        status.to = progress.covered;
        status.missed = progress.missed;
        status.lacks_payloads = self->archive.recent && progress.lacked_bytes;
    } else if (made->reader) {
        snprintf(status.fault, sizeof status.fault, "%.255s", error.text);
        pg_archive_reader_close(made->reader);
        made->reader = NULL;
    }
    if (status.from != made->status.from) {
        pg_model_start_at(pg_store_lock(made->store), status.from);
        pg_store_unlock(made->store);
        status.dropped = true;
    }
    pg_selected_counts_end(counts, status.to);
    if (counts_probes(self, &made->question))
        pg_probe_counts_to_store(self->archive.probes,
                                 (pg_probe_query){&made->question.selection, status.from, status.to},
                                 &made->probes, made->store);
    if (series)
        series->covered = status.to - made->pass_start;
    const pg_counter *totals = pg_model_totals(pg_store_present(made->store));
    status.packets = pg_summary_of(totals).all.packets;
    status.tagged |= pg_counters_sum(totals, PG_KEY_VLANS, PG_VLAN_IDS).packets > 0;
    return status;
}

static void count_on(pg_selected_model *self, answer *made, int64_t until) {
    const bool by_tick = made->status.to >= made->plan.by_tick_from;
    until = by_tick ? until : PG_MIN(until, made->plan.by_tick_from);
    if (until <= made->status.to)
        return;
    if (!by_tick && pg_history_first_tick(age_for(made->plan)) > made->status.from)
        made->age = age_for(made->plan);
    pg_worker_unlock(&self->worker);
    const pg_selected_status status =
        read_step(self, made, until, by_tick ? PG_COUNTING_BY_TICK : PG_COUNTING_TOTALS);
    pg_worker_lock(&self->worker);
    made->status = status;
    made->totals_to = by_tick ? made->totals_to : status.to;
}

static void mark_summed(answer *made) {
    pg_model_set_summed(pg_store_lock(made->store), made->plan.summed);
    pg_store_unlock(made->store);
}

static bool is_worth_going_on(const answer *next, const pg_question *question) {
    const pg_selection *first = &next->question.selection;
    if (can_answer(next, question) && plan_for(question, false).to >= next->plan.to)
        return !next->adds_detail || pg_selection_same(first, &question->selection, PG_ALL_CHOICES);
    const float done = progress_of(next);
    return has_stretch(question) && !next->adds_detail &&
           pg_selection_same(first, &question->selection, PG_PACKET_CHOICES) &&
           (float)(pg_now() - next->began) * (1 - done) < (float)WORTH_FINISHING * done;
}

static void work_on_next(pg_selected_model *self) {
    answer *made = self->next;
    count_on(self, made, made->plan.to);
    if (made->status.to >= made->plan.to) {
        mark_summed(made);
        show_timeline(self);
        self->waiting_since = pg_now();
        self->next = NULL;
        replace_answer(self, &self->shown, made);
    }
}

/* A loop may have gone round several times. Each pass begins on a tick. */
static void follow_question(pg_selected_model *self) {
    answer *made = self->shown;
    const pg_question *question = &self->question;
    const int64_t from = made->plan.from,
                  pass_length = (PG_MAX(question->length, 1) + PG_TICK - 1) / PG_TICK * PG_TICK;
    const int64_t pass_end = made->pass_start < question->pass_start
                                 ? PG_MIN(made->pass_start + pass_length, question->pass_start)
                                 : PG_FOREVER;
    made->plan = plan_for(question, !lacks_detail(self) && question->wants_detail);
    made->plan.from = from;
    mark_summed(made);
    if (made->status.to < pass_end) {
        count_on(self, made, PG_MIN(made->plan.to, pass_end));
    } else {
        pg_archive_reader *old = made->reader;
        made->reader = open_reader(self, &made->question, made->pass_start = pass_end, made->status.to);
        pg_worker_unlock(&self->worker);
        pg_archive_reader_close(old);
        pg_worker_lock(&self->worker);
    }
    if (self->timeline && self->timeline->series.covered != self->timeline_to)
        show_timeline(self);
}

/* Without the lock. */
static void read_packets_for(pg_selected_model *self, timeline *line, int64_t until) {
    const int64_t start = line->question.pass_start;
    if (!line->reader)
        line->reader = open_reader(self, &line->question, start, start + line->series.covered);
    const pg_counting_step step = {
        .counting = PG_COUNTING_TRAFFIC, .series = &line->series, .series_start = start};
    const uint64_t most = pg_selected_counts_begin(self->counts[false], &step);
    line->failed = !pg_device_counts_add(line->reader, start + until, &step) &&
                   !pg_archive_reader_step(line->reader, start + until, most, &(pg_error){0});
    pg_selected_counts_end(self->counts[false], 0);
    line->series.covered = pg_archive_reader_describe(line->reader).covered - start;
}

static void read_timeline(pg_selected_model *self) {
    timeline *line = self->timeline;
    const int64_t until = timeline_length(self);
    pg_worker_unlock(&self->worker);
    if (counts_probes(self, &line->question))
        pg_probe_counts_to_series(self->archive.probes, (pg_probe_query){&line->question.selection, 0, until},
                                  &line->probes, &line->series);
    if (reads_packets(self, &line->question))
        read_packets_for(self, line, until);
    else
        line->series.covered = until;
    pg_worker_lock(&self->worker);
    show_timeline(self);
}

/* A step of each, since the playhead may never stand still. */
static void improve_shown(pg_selected_model *self) {
    if (!is_answered(self, 0))
        follow_question(self);
    if (!can_answer(self->shown, &self->question) || self->shown->status.to < self->shown->plan.to)
        return;
    if (lacks_timeline(self) &&
        !(follows_present(self) && series_to_extend(self, self->shown) && !self->shown->plan.summed))
        read_timeline(self);
    if (can_answer(self->shown, &self->question) && lacks_detail(self) &&
        (self->archive.recent || !lacks_timeline(self)))
        begin_answer(self, true);
}

static int64_t step(void *context) {
    pg_selected_model *self = context;
    if (!has_work(self))
        return PG_FOREVER;
    if (!pg_selection_choices(&self->question.selection))
        give_memory_back(self);
    else if (self->next && !is_worth_going_on(self->next, &self->question))
        replace_answer(self, &self->next, NULL);
    else if (self->next)
        work_on_next(self);
    else if (!self->shown || !can_answer(self->shown, &self->question))
        begin_answer(self, false);
    else if (!has_own_timeline(self))
        replace_timeline(self, &self->question);
    else
        improve_shown(self);
    return 0;
}

pg_selected_model *pg_selected_model_create(const pg_packet_archive *archive) {
    pg_selected_model *self = pg_alloc(1, sizeof *self);
    self->archive = *archive;
    pg_worker_init(&self->worker, step, self);
    return self;
}

void pg_selected_model_destroy(pg_selected_model *self) {
    if (!self)
        return;
    pg_selected_model_ask(self, &(pg_question){0});
    pg_worker_stop(&self->worker);
    free(self);
}

/* A stretch or the end of a file stands still, and is answered exactly. */
static bool is_answered_nearly(const pg_selected_model *self) {
    const bool moves = !self->question.ended && (self->archive.recent || !has_stretch(&self->question));
    return is_answered(self, moves ? TRAILING : 0);
}

void pg_selected_model_ask(pg_selected_model *self, const pg_question *question) {
    pg_worker_lock(&self->worker);
    if (is_answered_nearly(self) || !pg_selection_choices(&self->question.selection))
        self->waiting_since = pg_now();
    self->question = *question;
    if (has_work(self))
        pg_worker_wake(&self->worker);
    pg_worker_unlock(&self->worker);
}

void pg_selected_model_wait(pg_selected_model *self) {
    pg_worker_lock(&self->worker);
    while (has_work(self))
        pg_worker_wait(&self->worker);
    pg_worker_unlock(&self->worker);
}

pg_model *pg_selected_model_lock(pg_selected_model *self, pg_selected_status *status) {
    pg_worker_lock(&self->worker);
    const answer *shown = self->shown, *under_way = self->next ? self->next : shown;
    *status = shown ? shown->status : (pg_selected_status){0};
    status->has_detail = !lacks_detail(self);
    status->stale = !shown || !can_answer(shown, &self->question);
    status->answered = is_answered_nearly(self);
    status->working = self->next || !status->answered || !status->has_detail ||
                      (lacks_timeline(self) && !self->archive.recent);
    status->progress = under_way ? progress_of(under_way) : 0;
    status->waited = status->answered ? 0 : pg_now() - self->waiting_since;
    return shown ? pg_store_lock(shown->store) : NULL;
}

const pg_tick_series *pg_selected_model_series(const pg_selected_model *self) {
    return self->series;
}

void pg_selected_model_unlock(pg_selected_model *self) {
    if (self->shown)
        pg_store_unlock(self->shown->store);
    pg_worker_unlock(&self->worker);
}
