#include "selected_counts.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/parallel.h"

enum { SHARED_ENTRIES = 1 << 15 /* fewer are not worth a second thread */ };

/* Some of one tick's counts, from one worker. */
typedef struct part {
    int64_t tick;       /* or PG_NO_TICK, for totals */
    pg_counter traffic; /* of packets whose keys may be in other parts */
    uint32_t worker;
    uint32_t count; /* of its entries */
    size_t first;
} part;

typedef struct counting_worker {
    pg_selected_counts *counts;
    uint32_t number;
    pg_classifier *classifiers[3]; /* see classifier_of; NULL until needed */
    part *parts;
    size_t part_count, part_room;
    uint32_t *keys;
    uint64_t *values;
    size_t entries, entry_room;
    uint8_t apart[64]; /* keeps workers off one another's cache lines */
} counting_worker;

struct pg_selected_counts {
    pg_backend_config backend; /* with the archive's rules */
    bool with_addresses;
    pthread_mutex_t lock; /* guards these */
    pg_rules *rules[2];   /* by whether they split lengths; NULL until needed */
    pg_counting_step step;
    bool beside_gpu;
    uint32_t threads;
    counting_worker workers[];
};

pg_selected_counts *pg_selected_counts_create(const pg_packet_archive *archive, bool with_addresses,
                                              pg_conversation_totals *conversations) {
    const uint32_t threads = PG_MAX(archive->threads, 1);
    pg_selected_counts *self = pg_alloc(1, sizeof *self + threads * sizeof(counting_worker));
    self->backend = (pg_backend_config){.tunnels = archive->tunnels,
                                        .rules = pg_rules_or_default(archive->rules),
                                        .conversations = conversations};
    self->with_addresses = with_addresses;
    pthread_mutex_init(&self->lock, NULL);
    self->threads = threads;
    self->beside_gpu = pg_kept_headers_are_on_device(archive->kept);
    for (uint32_t number = 0; number < threads; number++)
        self->workers[number] = (counting_worker){.counts = self, .number = number};
    return self;
}

void pg_selected_counts_destroy(pg_selected_counts *self) {
    if (!self)
        return;
    for (uint32_t number = 0; number < self->threads; number++) {
        counting_worker *worker = &self->workers[number];
        for (size_t at = 0; at < PG_COUNT(worker->classifiers); at++)
            pg_classifier_destroy(worker->classifiers[at]);
        free(worker->parts);
        free(worker->keys);
        free(worker->values);
    }
    for (size_t at = 0; at < PG_COUNT(self->rules); at++)
        free(self->rules[at]);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static part *add_part(counting_worker *worker, int64_t tick) {
    if (worker->part_count == worker->part_room)
        worker->parts =
            pg_realloc(worker->parts, worker->part_room = 2 * worker->part_room + 64, sizeof(part));
    worker->parts[worker->part_count] =
        (part){.tick = tick, .worker = worker->number, .first = worker->entries};
    return &worker->parts[worker->part_count++];
}

static void add_entries(counting_worker *worker, int64_t tick, pg_packed_delta delta, uint32_t first,
                        uint32_t end) {
    const uint32_t count = end - first;
    if (count == 0)
        return;
    add_part(worker, tick)->count = count;
    if (worker->entries + count > worker->entry_room) {
        worker->entry_room = 2 * (worker->entries + count);
        worker->keys = pg_realloc(worker->keys, worker->entry_room, sizeof *worker->keys);
        worker->values = pg_realloc(worker->values, worker->entry_room, sizeof *worker->values);
    }
    memcpy(worker->keys + worker->entries, delta.keys + first, count * sizeof *delta.keys);
    memcpy(worker->values + worker->entries, delta.values + first, count * sizeof *delta.values);
    worker->entries += count;
}

static void take_delta(void *context, uint64_t tick, uint32_t packets, pg_packed_delta delta) {
    (void)packets;
    counting_worker *worker = context;
    uint32_t first = worker->counts->step.counting == PG_COUNTING_SUMS ? delta.count : 0, end = delta.count;
    if (worker->counts->step.counting == PG_COUNTING_TOTALS) {
        while (first < end && delta.keys[first] < PG_FIRST_SERIES_KEY)
            first++;
        while (end > first && delta.keys[end - 1] > PG_LAST_SERIES_KEY)
            end--;
    }
    add_entries(worker, PG_NO_TICK, delta, 0, first);
    add_entries(worker, (int64_t)tick, delta, first, end);
    add_entries(worker, PG_NO_TICK, delta, end, delta.count);
}

static pg_classifier **classifier_of(counting_worker *worker) {
    const pg_counting_step *step = &worker->counts->step;
    return &worker->classifiers[step->counting == PG_COUNTING_BY_TICK ? 2 : step->splits_lengths];
}

static const pg_rules *rules_of(pg_selected_counts *self) {
    const bool split = self->step.splits_lengths;
    pthread_mutex_lock(&self->lock);
    pg_rules *rules = self->rules[split];
    if (!rules) {
        rules = self->rules[split] = pg_copy(self->backend.rules, sizeof *rules);
        rules->cells.counted &= self->with_addresses;
        rules->length_by_direction &= split;
    }
    pthread_mutex_unlock(&self->lock);
    return rules;
}

static bool count_tick(counting_worker *worker, const pg_batch *batch, int64_t tick, pg_error *error) {
    const pg_selected_counts *self = worker->counts;
    pg_counter traffic = {batch->count, 0};
    for (uint32_t at = 0; at < batch->count; at++)
        traffic.bytes += batch->descriptors[at].length;
    if (worker->part_count == 0 || worker->parts[worker->part_count - 1].tick != tick)
        add_part(worker, tick);
    pg_counter_add(&worker->parts[worker->part_count - 1].traffic, traffic);
    if (self->step.counting == PG_COUNTING_TRAFFIC)
        return true;
    pg_classifier **classifier = classifier_of(worker);
    if (!*classifier) {
        pg_backend_config backend = self->backend;
        backend.rules = rules_of(worker->counts);
        backend.series_only = self->step.counting != PG_COUNTING_BY_TICK;
        *classifier = pg_classifier_create(
            &backend, worker->number, (pg_delta_consumer){.context = worker, .consume = take_delta}, error);
    }
    return *classifier &&
           pg_classifier_add(*classifier, batch, (uint64_t)pg_counting_step_group(&self->step, tick), error);
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    pg_selected_counts *self = context;
    for (uint32_t first = 0, end; first < batch->count; first = end) {
        const int64_t tick = batch->times[first] / PG_TICK;
        end = pg_batch_first_at(batch, (tick + 1) * PG_TICK);
        const pg_batch same = pg_batch_part(batch, first, end - first);
        if (!count_tick(&self->workers[worker], &same, tick, error))
            return false;
    }
    return true;
}

pg_batch_consumer pg_selected_counts_consumer(pg_selected_counts *self) {
    return (pg_batch_consumer){.context = self, .consume = consume};
}

/* A step is as long as a change of question may have to wait. Each one empties every worker's table, which is
 * a large part of the work for totals, and by tick it holds some 50 bytes for each packet. Beside a GPU,
 * whose next answer would take one frame, those steps are shorter still. */
uint64_t pg_selected_counts_begin(pg_selected_counts *self, const pg_counting_step *step) {
    self->step = *step;
    return step->counting != PG_COUNTING_BY_TICK ? 1 << 21 : self->beside_gpu ? 1 << 16 : 1 << 18;
}

static void flush_worker(void *context, uint32_t number) {
    pg_classifier *classifier = *classifier_of(&((pg_selected_counts *)context)->workers[number]);
    if (classifier)
        pg_classifier_flush(classifier, &(pg_error){0}); /* the CPU's cannot fail */
}

static int by_tick(const void *one, const void *other) {
    const part *a = one, *b = other;
    return (a->tick > b->tick) - (a->tick < b->tick);
}

/* Returns every worker's parts in order, for the caller to free. */
static part *gather_parts(pg_selected_counts *self, size_t *count, size_t *entries) {
    uint32_t busy = 0;
    for (uint32_t number = 0; number < self->threads; number++)
        busy += self->workers[number].part_count > 0;
    pg_parallel_for(self->threads, busy > 1, flush_worker, self);
    part *parts = NULL;
    *count = *entries = 0;
    for (counting_worker *worker = self->workers; worker != self->workers + self->threads; worker++) {
        parts = pg_realloc(parts, *count + worker->part_count, sizeof *parts);
        for (size_t at = 0; at < worker->part_count; at++)
            parts[(*count)++] = worker->parts[at];
        *entries += worker->entries;
        worker->part_count = worker->entries = 0;
    }
    if (*count)
        qsort(parts, *count, sizeof *parts, by_tick);
    return parts;
}

/* The parts that have entries, by tick, on their way to being summed. */
typedef struct summing {
    const pg_selected_counts *counts;
    const part *parts;
    uint32_t *starts; /* of each tick's parts, and their end */
    pg_tick_sum *sums;
} summing;

static void sum_tick(void *context, uint32_t index) {
    const summing *job = context;
    const part *first = job->parts + job->starts[index];
    const uint32_t count = job->starts[index + 1] - job->starts[index];
    pg_packed_delta *deltas = pg_alloc(count, sizeof *deltas);
    size_t most = 0;
    for (const part *each = first; each != first + count; each++) {
        const counting_worker *worker = &job->counts->workers[each->worker];
        deltas[each - first] =
            (pg_packed_delta){worker->keys + each->first, worker->values + each->first, each->count};
        most += each->count;
    }
    pg_counter_update *sum = pg_realloc(NULL, PG_MIN(most, (size_t)PG_KEYS) + 1, sizeof *sum);
    pg_tick_sum_set(&job->sums[index], (pg_delta){sum, pg_packed_merge(deltas, count, sum)});
    free(deltas);
}

static void add_to_store(pg_selected_counts *self, int64_t covered, const part *parts, uint32_t count,
                         bool shared) {
    summing job = {self, parts, pg_alloc(count + 1, sizeof *job.starts), pg_alloc(count, sizeof *job.sums)};
    uint32_t ticks = 0;
    for (uint32_t at = 0; at < count; at++) {
        if (at == 0 || parts[at].tick != parts[at - 1].tick)
            job.sums[ticks++] = pg_tick_sum_of(&self->step, parts[at].tick, covered);
        job.starts[ticks] = at + 1;
    }
    pg_parallel_for(ticks, shared, sum_tick, &job);
    pg_counting_step_finish(&self->step, job.sums, ticks, covered);
    while (ticks > 0)
        free((void *)job.sums[--ticks].sum.delta.entries);
    free(job.sums);
    free(job.starts);
}

void pg_selected_counts_end(pg_selected_counts *self, int64_t covered) {
    const pg_counting_step *step = &self->step;
    size_t count, entries;
    part *parts = gather_parts(self, &count, &entries);
    uint32_t with_entries = 0;
    for (size_t at = 0; at < count; at++) {
        if (step->series && parts[at].traffic.packets)
            pg_tick_series_add(step->series, parts[at].tick - step->series_start / PG_TICK,
                               parts[at].traffic);
        if (parts[at].count)
            parts[with_entries++] = parts[at];
    }
    if (step->store)
        add_to_store(self, covered, parts, with_entries, entries >= SHARED_ENTRIES);
    free(parts);
}
