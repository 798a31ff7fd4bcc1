/* What a GPU offers to questions: memory for kept runs, and kernels over them. Times are within the pass. */
#pragma once

#include "portglow/counters/conversation.h"
#include "portglow/packet/bpf_for_device.h"
#include "portglow/packet/kept_run.h"
#include "portglow/query/packet_conditions.h"

enum {
    PG_GATHERED_BYTES = 32 << 20,
    PG_MOST_GATHERED_RUNS = 4096,
    PG_MOST_GROUPS = 4096,
    PG_MOST_COUNTED_TICKS = 1 << 18,
    PG_MOST_LINK_KINDS = 8
};

/* A selection, but for any name, and the packets to try it on. */
typedef struct pg_device_selection {
    int64_t from, to;
    pg_packet_conditions test;
    uint32_t links[PG_MOST_BATCH_INTERFACES / 32]; /* a bit for each that may be chosen */
    pg_bpf_code code;
    uint32_t kind_count, kinds[PG_MOST_LINK_KINDS];
    uint32_t starts[PG_MOST_LINK_KINDS], other_start; /* places in the code, by kind */
} pg_device_selection;

/* Where the filter starts for a packet. It is at an end already for one that is on another link. */
PG_SHARED uint32_t pg_device_selection_start(const pg_device_selection *selection, pg_descriptor descriptor) {
    uint32_t place = selection->other_start;
    for (uint32_t at = 0; at < selection->kind_count; at++)
        place = selection->kinds[at] == pg_link_kind(descriptor) ? selection->starts[at] : place;
    const bool on_link = selection->links[descriptor.interface / 32] >> descriptor.interface % 32 & 1;
    return on_link ? place : (uint32_t)PG_BPF_REJECT;
}

typedef struct pg_device_counting {
    /* Keys are counted where there is a group. The first starts at `from`, and
     * the last ends at `to`. */
    uint32_t groups;
    const int64_t *group_ends;
    bool with_addresses, splits_lengths; /* where the rules count them */
    /* Each tick's traffic is counted where there are any. They cover all the time from `from` to `to`. */
    uint32_t ticks;
    int64_t ticks_start;
    /* It is called while the device counts, with the number of packets that it is going through. */
    void (*meanwhile)(void *context, uint64_t packets);
    void *context;
} pg_device_counting;

typedef struct pg_group_update {
    uint32_t key, group;
    pg_counter counter;
} pg_group_update;

/* Of the packets in some time, chosen or not. */
typedef struct pg_packets_read {
    uint64_t count;
    int64_t last_time; /* where there are any */
} pg_packets_read;

/* The lists are in no order, and last until the device's next question. */
typedef struct pg_device_counts {
    pg_delta totals; /* of all but the series keys */
    const pg_group_update *series;
    uint32_t series_count;
    const pg_counter *traffic; /* by tick */
    pg_packets_read read;
    int64_t next_time; /* of the first kept packet after those, or PG_FOREVER */
} pg_device_counts;

/* Takes the hosts of a side, or with PG_SIDES conversations. They may come in several parts. */
typedef struct pg_heaviest_consumer {
    uint32_t
        rows[PG_SIDES + 1]; /* it is given at least the heaviest so many in each unit, and all that tie */
    void *context;
    void (*consume)(void *context, uint32_t list, pg_conversations records);
} pg_heaviest_consumer;

/* The packets of a run that are chosen or undecided. They lie at `offset` as those of a run do. */
typedef struct pg_gathered_run {
    uint32_t offset, count;
    pg_packets_read read;
} pg_gathered_run;

typedef enum pg_device_outcome {
    PG_DEVICE_ANSWERED,
    PG_DEVICE_DECLINED, /* the filter left a packet undecided, or there was no room */
    PG_DEVICE_LOST
} pg_device_outcome;

typedef struct pg_query_device pg_query_device;

struct pg_query_device {
    uint64_t memory, free_memory; /* of the GPU, when it was opened */

    /* Any thread. NULL where there is no room. The memory lasts as long as the device. */
    uint8_t *(*allocate)(pg_query_device *device, size_t size);

    /* One thread at a time. Runs are added in order, once they are whole. */
    pg_device_outcome (*add_runs)(pg_query_device *device, const pg_kept_run *runs, uint32_t count,
                                  pg_error *error);
    pg_device_outcome (*count)(pg_query_device *device, const pg_device_selection *selection,
                               const pg_device_counting *counting, pg_device_counts *counts, pg_error *error);
    pg_device_outcome (*find_heaviest)(pg_query_device *device, const pg_device_selection *selection,
                                       pg_heaviest_consumer consumer, pg_error *error);
    /* Fills `gathered` for `count` runs from `first` on, whose sizes fit the PG_GATHERED_BYTES of `memory`.
     */
    pg_device_outcome (*gather)(pg_query_device *device, const pg_device_selection *selection, uint32_t first,
                                uint32_t count, pg_gathered_run *gathered, uint8_t *memory, pg_error *error);
    void (*destroy)(pg_query_device *device);
};

PG_BEGIN_C

/* Borrows the tunnels and the rules, which must be complete by the first question. NULL on failure. */
pg_query_device *pg_query_device_open(int32_t gpu, pg_tunnels tunnels, const pg_rules *rules,
                                      pg_error *error);

PG_END_C
