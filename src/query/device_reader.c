#include "device_reader.h"

#include <stdlib.h>

#include "portglow/packet/bpf.h"

struct pg_device_reader {
    const pg_packet_archive *archive;
    const pg_selection *selection;
    pg_bpf *bpf; /* or NULL */
    pg_device_selection asked;
    bool counts; /* the device may yet, for this selection */
    pg_error error;

    uint8_t *memory; /* these two are NULL until something is gathered */
    pg_gathered_run *gathered;
};

pg_device_reader *pg_device_reader_create(const pg_packet_archive *archive, const pg_selection *selection) {
    if (!pg_kept_headers_are_on_device(archive->kept))
        return NULL;
    pg_bpf *bpf = *selection->filter ? pg_bpf_create(selection->filter, &(pg_error){0}) : NULL;
    if (*selection->filter && !bpf)
        return NULL;
    pg_device_reader *self = pg_alloc(1, sizeof *self);
    self->archive = archive;
    self->selection = selection;
    self->bpf = bpf;
    self->asked.test = pg_selection_packet_conditions(selection);
    self->asked.other_start = bpf ? PG_BPF_UNDECIDED : PG_BPF_ACCEPT;
    self->counts = !*selection->name; /* which only the host can look up */
    return self;
}

void pg_device_reader_destroy(pg_device_reader *self) {
    if (!self)
        return;
    pg_bpf_destroy(self->bpf);
    free(self->asked.code.list);
    free(self->memory);
    free(self->gathered);
    free(self);
}

/* More links and link types may have been met since the last question. */
static pg_query_device *begin(pg_device_reader *self, pg_stretch span) {
    pg_device_selection *asked = &self->asked;
    const char *link = self->selection->link;
    asked->from = span.from;
    asked->to = span.to;
    for (uint32_t number = 0; number < PG_MOST_LINKS; number++)
        if (!*link || pg_link_table_has_name(self->archive->links, (uint8_t)number, link))
            asked->links[number / 32] |= 1u << number % 32;
    const uint32_t kinds = self->bpf ? pg_kept_headers_link_kinds(self->archive->kept, asked->kinds) : 0;
    for (; asked->kind_count < kinds; asked->kind_count++)
        asked->starts[asked->kind_count] =
            pg_bpf_translate(self->bpf, asked->kinds[asked->kind_count], &asked->code);
    return pg_kept_headers_lock_device(self->archive->kept);
}

static bool end(pg_device_reader *self, pg_device_outcome outcome) {
    pg_kept_headers_unlock_device(self->archive->kept, outcome == PG_DEVICE_LOST ? &self->error : NULL);
    return outcome == PG_DEVICE_ANSWERED;
}

bool pg_device_reader_count(pg_device_reader *self, pg_stretch span, const pg_device_counting *counting,
                            void (*take)(void *context, const pg_device_counts *counts), void *context) {
    pg_query_device *device = self->counts ? begin(self, span) : NULL;
    if (!device)
        return false;
    pg_device_counts counts;
    const pg_device_outcome outcome = device->count(device, &self->asked, counting, &counts, &self->error);
    if (outcome == PG_DEVICE_ANSWERED)
        take(context, &counts);
    return self->counts = end(self, outcome);
}

bool pg_device_reader_find_heaviest(pg_device_reader *self, pg_stretch span, pg_heaviest_consumer consumer) {
    pg_query_device *device = self->counts ? begin(self, span) : NULL;
    return self->counts =
               device && end(self, device->find_heaviest(device, &self->asked, consumer, &self->error));
}

uint32_t pg_device_reader_gather(pg_device_reader *self, int64_t from, pg_kept_runs runs) {
    uint32_t count = 0;
    for (size_t size = 0; count < PG_MIN(runs.count, (uint32_t)PG_MOST_GATHERED_RUNS) &&
                          (size += runs.list[count].size) <= PG_GATHERED_BYTES;)
        count++;
    if (!self->memory) {
        self->memory = pg_alloc_huge(PG_GATHERED_BYTES);
        self->gathered = pg_alloc(PG_MOST_GATHERED_RUNS, sizeof *self->gathered);
    }
    pg_query_device *device = begin(self, (pg_stretch){.from = from, .to = runs.to});
    return device && end(self, device->gather(device, &self->asked, runs.first, count, self->gathered,
                                              self->memory, &self->error))
               ? count
               : 0;
}

pg_kept_run pg_device_reader_gathered(const pg_device_reader *self, uint32_t run, pg_packets_read *read) {
    const pg_gathered_run *found = &self->gathered[run];
    *read = found->read;
    return pg_kept_run_in(self->memory + found->offset, found->count, 0);
}
