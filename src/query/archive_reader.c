#include "archive_reader.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/base/parallel.h"
#include "selector.h"

enum { PARTS_A_THREAD = 8 /* fewer are not worth waking one for */ };

typedef struct reading_worker {
    pg_selector *selector; /* NULL until needed */
    uint64_t packets;
    int64_t last_time;
    bool failed;
    pg_error error;
} reading_worker;

struct pg_archive_reader {
    pg_archive_reader_desc desc;
    pg_archive_progress progress;
    pg_packet_ring_cursor cursor;
    pg_device_reader *device;  /* NULL unless it has the kept headers */
    pg_recording_reader *file; /* NULL until needed */
    bool amid_file;            /* it may have stopped among packets of one time, and only it knows where */

    /* The parts of the step under way: of a range, or else runs of kept headers. */
    const pg_packet_range *range;
    pg_kept_runs runs;
    bool *shown;         /* for each run */
    uint32_t first_part; /* of those that the device has gathered */
    uint32_t parts;      /* up to the end of those under way */
    atomic_uint next_part;

    uint32_t threads;
    reading_worker workers[];
};

pg_archive_reader *pg_archive_reader_open(const pg_archive_reader_desc *desc) {
    const uint32_t threads = desc->in_order ? 1 : PG_MAX(desc->archive->threads, 1);
    pg_archive_reader *self = pg_alloc(1, sizeof *self + threads * sizeof(reading_worker));
    self->desc = *desc;
    self->progress.from = self->progress.covered = desc->from;
    self->threads = threads;
    self->device = desc->to_save ? NULL : pg_device_reader_create(desc->archive, desc->selection);
    return self;
}

void pg_archive_reader_close(pg_archive_reader *self) {
    if (!self)
        return;
    pg_device_reader_destroy(self->device);
    pg_recording_reader_close(self->file);
    for (uint32_t number = 0; number < self->threads; number++)
        pg_selector_destroy(self->workers[number].selector);
    free(self);
}

static pg_selector *selector_of(pg_archive_reader *self, uint32_t number, pg_error *error) {
    reading_worker *worker = &self->workers[number];
    if (!worker->selector)
        worker->selector = pg_selector_create(self->desc.archive, self->desc.selection, error);
    return worker->selector;
}

static void note_read(reading_worker *worker, pg_packets_read read, int64_t shift) {
    worker->packets += read.count;
    if (read.count)
        worker->last_time = PG_MAX(worker->last_time, read.last_time + shift);
}

static bool hand_on(pg_archive_reader *self, uint32_t number, const pg_batch *chosen, pg_error *error) {
    return chosen->count == 0 ||
           self->desc.consumer.consume(self->desc.consumer.context, number, chosen, error);
}

/* For packets [first, end), which have all their captured bytes. */
static bool show_whole(pg_archive_reader *self, uint32_t worker, const pg_batch *batch, uint32_t first,
                       uint32_t end, pg_error *error) {
    pg_selector *selector = selector_of(self, worker, error);
    const uint32_t early = pg_batch_first_at(batch, self->progress.from);
    for (first = PG_MAX(first, early); selector && first < end; first += PG_SELECTOR_PACKETS) {
        const uint32_t count = PG_MIN(end - first, (uint32_t)PG_SELECTOR_PACKETS);
        note_read(&self->workers[worker], (pg_packets_read){count, batch->times[first + count - 1]}, 0);
        const pg_batch part = pg_batch_part(batch, first, count),
                       chosen = pg_selector_choose(selector, &part);
        if (!hand_on(self, worker, &chosen, error))
            return false;
    }
    return selector != NULL;
}

static bool consume_whole(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    return show_whole(context, worker, batch, 0, batch->count, error);
}

/* Leaves out what the step has already shown from kept headers. */
static bool consume_file(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    pg_archive_reader *self = context;
    for (uint32_t done = 0, at = pg_run_with_packet(self->runs.list, self->runs.count, batch->first_packet);
         done < batch->count; at++) {
        const pg_kept_run *run = at < self->runs.count ? &self->runs.list[at] : NULL;
        const uint32_t end =
            run ? (uint32_t)PG_MIN(run->first_packet + run->count - batch->first_packet, batch->count)
                : batch->count;
        if (!(run && self->shown[at]) && !show_whole(self, worker, batch, done, end, error))
            return false;
        done = end;
    }
    return true;
}

static bool read_file(pg_archive_reader *self, int64_t *from, int64_t to, uint64_t most, pg_error *error) {
    if (!self->file)
        self->file =
            pg_recording_reader_open(self->desc.archive->recording, self->desc.pass_start, self->threads,
                                     (pg_batch_consumer){.context = self, .consume = consume_file}, error);
    return self->file && pg_recording_reader_read(self->file, from, to, most, error) != PG_STEP_FAILED;
}

/* Those of a run's packets that are in the step, less any that the device has ruled out. */
static pg_kept_run candidates_of(const pg_archive_reader *self, uint32_t part, pg_packets_read *read) {
    if (self->device)
        return pg_device_reader_gathered(self->device, part - self->first_part, read);
    const pg_batch all = pg_kept_run_batch(&self->runs.list[part]);
    const uint32_t first = pg_batch_first_at(&all, self->progress.covered - self->desc.pass_start),
                   end = pg_batch_first_at(&all, self->runs.to);
    *read = (pg_packets_read){end - first, first < end ? all.times[end - 1] : 0};
    return pg_kept_run_part(self->runs.list[part], first, end);
}

/* Once one run needs the file, the rest of the step is likely to, and is left to it. */
static bool show_run(pg_archive_reader *self, uint32_t part, uint32_t worker, pg_error *error) {
    pg_packets_read read;
    const pg_kept_run run = candidates_of(self, part, &read);
    pg_selector *selector = selector_of(self, worker, error);
    pg_batch chosen;
    if (!selector)
        return false;
    self->shown[part] = pg_selector_choose_kept(selector, &run, self->desc.pass_start, &chosen);
    if (!self->shown[part]) {
        self->next_part = self->parts;
        return true;
    }
    note_read(&self->workers[worker], read, self->desc.pass_start);
    return hand_on(self, worker, &chosen, error);
}

static void show_some_parts(void *context, uint32_t number) {
    pg_archive_reader *self = context;
    reading_worker *worker = &self->workers[number];
    const pg_batch_consumer whole = {.context = self, .consume = consume_whole};
    for (uint32_t part; !worker->failed && (part = self->next_part++) < self->parts;)
        worker->failed = self->range
                             ? !pg_packet_range_show_part(self->range, part, number, whole, &worker->error)
                             : !show_run(self, part, number, &worker->error);
}

static bool show_parts(pg_archive_reader *self, uint32_t first, uint32_t parts, pg_error *error) {
    const uint32_t threads = PG_MIN(parts / PARTS_A_THREAD + 1, self->threads);
    self->parts = first + parts;
    self->next_part = self->first_part = first;
    pg_parallel_for(threads, true, show_some_parts, self);
    for (uint32_t number = 0; number < threads; number++)
        if (self->workers[number].failed) {
            *error = self->workers[number].error;
            return false;
        }
    return true;
}

/* Makes some runs ready to be shown, from `first` on, and returns how many. */
static uint32_t fetch_runs(pg_archive_reader *self, uint32_t first) {
    const pg_kept_runs *runs = &self->runs;
    const pg_kept_runs rest = {runs->list + first, runs->first + first, runs->count - first, runs->to};
    return self->device
               ? pg_device_reader_gather(self->device, self->progress.covered - self->desc.pass_start, rest)
               : rest.count;
}

/* Those that could not be shown are asked of the file by their times. */
static bool show_runs(pg_archive_reader *self, pg_error *error) {
    const pg_kept_runs *runs = &self->runs;
    uint32_t first = 0;
    for (uint32_t end = 0, count; first == end && end < runs->count && (count = fetch_runs(self, end));
         end += count) {
        if (!show_parts(self, end, count, error))
            return false;
        while (first < runs->count && self->shown[first])
            first++;
    }
    const int64_t start = self->desc.pass_start;
    int64_t from = first ? start + runs->list[first - 1].last_time : self->progress.covered;
    return first == runs->count || read_file(self, &from, start + runs->to, UINT64_MAX, error);
}

static bool step_in_file(pg_archive_reader *self, int64_t until, uint64_t most, pg_error *error) {
    pg_kept_headers *kept = self->desc.to_save ? NULL : self->desc.archive->kept;
    const int64_t start = self->desc.pass_start, from = self->progress.covered - start;
    if (kept && !self->amid_file)
        self->runs = pg_kept_headers_find(kept, from, until - start, most);
    if (self->runs.to <= from) {
        self->runs = (pg_kept_runs){0};
        const bool well = read_file(self, &self->progress.covered, until, most, error);
        self->amid_file = self->progress.covered < until;
        return well;
    }
    self->shown = pg_alloc(self->runs.count, sizeof *self->shown);
    const bool well = show_runs(self, error);
    self->progress.covered = start + self->runs.to;
    free(self->shown);
    free(self->runs.list);
    self->runs = (pg_kept_runs){0};
    return well;
}

static bool show_range(pg_archive_reader *self, const pg_packet_range *range, pg_error *error) {
    if (self->desc.in_order)
        return pg_packet_range_scan(range, (pg_batch_consumer){.context = self, .consume = consume_whole},
                                    error);
    self->range = range;
    return show_parts(self, 0, pg_packet_range_parts(range), error);
}

/* By the cursor and not by time alone, since a slow worker's packets arrive after later ones. */
static bool step_in_ring(pg_archive_reader *self, int64_t until, pg_error *error) {
    pg_archive_progress *progress = &self->progress;
    pg_packet_range *fresh = self->desc.range ? NULL
                                              : pg_packet_ring_range(self->desc.archive->recent,
                                                                     progress->from, until, &self->cursor);
    const pg_packet_range *range = fresh ? fresh : self->desc.range;
    const int64_t kept_from = PG_MAX(pg_packet_range_start(range), PG_MIN(self->desc.archive->start, until));
    if (progress->covered <= progress->from)
        progress->from = PG_MAX(progress->from, kept_from);
    else
        progress->missed |= kept_from > progress->covered;
    const bool well = show_range(self, range, error);
    progress->covered = until;
    pg_packet_range_destroy(fresh);
    return well;
}

bool pg_archive_reader_step(pg_archive_reader *self, int64_t until, uint64_t most, pg_error *error) {
    if (until <= self->progress.covered)
        return true;
    const bool of_ring = self->desc.archive->recent != NULL;
    const bool well =
        of_ring ? step_in_ring(self, until, error) : step_in_file(self, until, most * self->threads, error);
    for (uint32_t number = 0; self->progress.covered == until && number < self->threads; number++)
        if (self->workers[number].selector)
            pg_selector_forget_names(self->workers[number].selector);
    return well;
}

pg_device_reader *pg_archive_reader_device(pg_archive_reader *self, int64_t until, pg_stretch *span) {
    if (!self->device || self->amid_file)
        return NULL;
    const int64_t start = self->desc.pass_start, end = pg_kept_headers_end(self->desc.archive->kept);
    *span = (pg_stretch){.from = self->progress.covered - start, .to = PG_MIN(until - start, end)};
    return span->from < span->to ? self->device : NULL;
}

void pg_archive_reader_pass_over(pg_archive_reader *self, int64_t to, pg_packets_read read) {
    note_read(self->workers, read, self->desc.pass_start);
    self->progress.covered = self->desc.pass_start + to;
}

pg_archive_progress pg_archive_reader_describe(const pg_archive_reader *self) {
    pg_archive_progress progress = self->progress;
    progress.pass_start = self->desc.pass_start;
    for (const reading_worker *worker = self->workers; worker != self->workers + self->threads; worker++) {
        progress.packets += worker->packets;
        progress.lacked_bytes |= worker->selector && pg_selector_lacked_bytes(worker->selector);
        progress.last_time = PG_MAX(progress.last_time, worker->last_time);
    }
    return progress;
}
