/* Packets that follow one another in a file, as they are kept: the same in host and in device memory. */
#pragma once

#include <string.h>

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

enum { PG_RUN_PACKETS = 2048 /* the most in a run */, PG_RUN_ALIGNMENT = 16 };

/* A packet's bytes are its headers, and end where the next one's begin. */
typedef struct pg_kept_run {
    const pg_descriptor *descriptors; /* and one more, whose offset is the end of the bytes */
    const int64_t *times;             /* within the pass */
    const uint8_t *bytes;
    uint32_t count;
    uint32_t size; /* of the memory that it was packed into */
    uint64_t first_packet;
    int64_t last_time;
} pg_kept_run;

/* Where the bytes start in the memory of a run with room for so many packets. The descriptors come first, and
 * then the times. */
PG_SHARED uint32_t pg_run_bytes_start(uint32_t packets) {
    return (packets + 1) * (uint32_t)sizeof(pg_descriptor) + (packets + 1) / 2 * PG_RUN_ALIGNMENT;
}

PG_SHARED uint32_t pg_run_size(uint32_t packets, uint32_t bytes) {
    return pg_run_bytes_start(packets) + (bytes + PG_RUN_ALIGNMENT - 1) / PG_RUN_ALIGNMENT * PG_RUN_ALIGNMENT;
}

/* One that lies in `memory`, with no number or time. */
PG_SHARED pg_kept_run pg_kept_run_in(const uint8_t *memory, uint32_t packets, uint32_t bytes) {
    const pg_descriptor *const descriptors = (const pg_descriptor *)(const void *)memory;
    const pg_kept_run run = {descriptors,
                             (const int64_t *)(const void *)(descriptors + packets + 1),
                             memory + pg_run_bytes_start(packets),
                             packets,
                             pg_run_size(packets, bytes),
                             0,
                             0};
    return run;
}

/* The first of some runs, in order, that has a packet at `time` or later; or their count. */
PG_SHARED uint32_t pg_first_run_at(const pg_kept_run *runs, uint32_t count, int64_t time) {
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (runs[middle].last_time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The same for the packet with a number. */
PG_SHARED uint32_t pg_run_with_packet(const pg_kept_run *runs, uint32_t count, uint64_t packet) {
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (runs[middle].first_packet + runs[middle].count <= packet)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Its memory need not be the caller's. */
PG_SHARED pg_kept_run pg_kept_run_part(pg_kept_run run, uint32_t first, uint32_t end) {
    run.descriptors += first;
    run.times += first;
    run.count = end - first;
    run.first_packet += first;
    return run;
}

PG_SHARED pg_batch pg_kept_run_batch(const pg_kept_run *run) {
    pg_batch batch;
    memset(&batch, 0, sizeof batch);
    batch.bytes = run->bytes;
    batch.descriptors = run->descriptors;
    batch.times = run->times;
    batch.count = run->count;
    batch.first_packet = run->first_packet;
    batch.headers_only = true;
    return batch;
}

PG_BEGIN_C

/* Packs as many of a batch's first packets as one run and `room` bytes can hold, which may be none. `shift`
 * is added to their times. The memory is aligned to PG_RUN_ALIGNMENT, as the room and the run's size are. */
pg_kept_run pg_kept_run_pack(uint8_t *memory, uint32_t room, const pg_batch *batch, int64_t shift,
                             pg_tunnels tunnels);

PG_END_C
