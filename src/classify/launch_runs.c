/* A run never spans two batches, since the buffer may have other bytes between them. */
#include "launch_runs.h"

static uint32_t staged_offset(const pg_staging_buffer *buffer, uint32_t packet) {
    return packet < buffer->count ? pg_staging_buffer_descriptors(buffer)[buffer->count - 1 - packet].offset
                                  : buffer->used;
}

/* Returns their captured bytes. */
static uint64_t note_packets(const pg_descriptor *descriptors, uint32_t count,
                             const pg_header_keeper *keeper) {
    uint64_t captured = 0, any = 0, all = UINT64_MAX;
#pragma GCC unroll 8
    for (uint32_t at = 0; at < count; at++) {
        uint64_t second_half;
        memcpy(&second_half, (const uint8_t *)&descriptors[at] + sizeof second_half, sizeof second_half);
        captured += descriptors[at].captured;
        any |= second_half;
        all &= second_half;
    }
    const uint64_t halves[] = {0, any ^ all};
    pg_descriptor differences;
    memcpy(&differences, halves, sizeof differences);
    for (uint32_t at = 0; at < (pg_link_kind(differences) ? count : 1); at++)
        keeper->note_link_kind(keeper->context, pg_link_kind(descriptors[at]));
    return captured;
}

void pg_launch_runs_note(pg_launch *launch, pg_run_notes *notes, const pg_batch *packed,
                         const pg_header_keeper *keeper) {
    pg_launch_runs *runs = &launch->kept;
    if (!keeper->add || !launch->buffer.times)
        return;
    const uint64_t wanted = keeper->first_wanted(keeper->context, &runs->shift);
    const uint32_t start = launch->buffer.count - packed->count;
    for (uint32_t done = (uint32_t)PG_MIN(wanted - PG_MIN(wanted, packed->first_packet), packed->count);
         done < packed->count;) {
        const pg_launch_run *last = runs->count ? &runs->list[runs->count - 1] : NULL;
        if (!last || notes->next != packed->descriptors + done || last->count == PG_RUN_PACKETS ||
            last->first + last->count != start + done) {
            notes->list[runs->count] = (struct pg_run_note){.first_packet = packed->first_packet + done};
            runs->list[runs->count++] = (pg_launch_run){.first = start + done};
        }
        pg_launch_run *run = &runs->list[runs->count - 1];
        struct pg_run_note *note = &notes->list[runs->count - 1];
        const uint32_t more = PG_MIN(packed->count - done, PG_RUN_PACKETS - run->count);
        note->captured += note_packets(packed->descriptors + done, more, keeper);
        done += more;
        note->last_time = packed->times[done - 1] + runs->shift;
        notes->next = packed->descriptors + done;
        run->count += more;
        run->bytes_end = staged_offset(&launch->buffer, start + done);
    }
}

/* At least its bytes: whole packets have gaps between them, and others are cut. */
static uint32_t bytes_of(const pg_launch *launch, const pg_run_notes *notes, uint32_t number) {
    const pg_launch_run *run = &launch->kept.list[number];
    return (uint32_t)PG_MIN(notes->list[number].captured,
                            run->bytes_end - staged_offset(&launch->buffer, run->first));
}

void pg_launch_runs_place(pg_launch *launch, const pg_run_notes *notes, const pg_header_keeper *keeper) {
    pg_launch_runs *runs = &launch->kept;
    uint32_t size = 0;
    for (uint32_t at = 0; at < runs->count; at++) {
        runs->list[at].offset = size;
        size += pg_run_size(runs->list[at].count, bytes_of(launch, notes, at));
    }
    runs->memory = size ? keeper->reserve(keeper->context, size) : NULL;
    if (!runs->memory)
        runs->count = 0;
}

void pg_launch_runs_hand_on(const pg_launch *launch, const pg_run_notes *notes,
                            const pg_header_keeper *keeper) {
    const pg_launch_runs *runs = &launch->kept;
    pg_kept_run list[PG_LAUNCH_RUNS];
    for (uint32_t at = 0; at < runs->count; at++) {
        list[at] = pg_kept_run_in(runs->memory + runs->list[at].offset, runs->list[at].count,
                                  bytes_of(launch, notes, at));
        list[at].first_packet = notes->list[at].first_packet;
        list[at].last_time = notes->list[at].last_time;
    }
    if (runs->count)
        keeper->add(keeper->context, list, runs->count);
}
