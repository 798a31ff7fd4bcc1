/* The kernels of the CUDA back end: packets in, and a delta in key order for each group of them out.
 *
 * No table has a counter for every key, so a launch costs what its packets touch. One pass marks the keys in
 * a bitmap for each group, a second ranks the marks, a third counts each key at its rank, and the last copies
 * the result out and clears up. */
#pragma once

#include "cuda_check.cuh"
#include "portglow/classify/device.h"

enum { PG_BITMAP_WORDS = (PG_KEYS + 31) / 32 };

/* Device memory that one launch at a time works in. Start it zeroed, as each launch leaves it. */
typedef struct pg_key_ranks {
    uint32_t bits[PG_LAUNCH_GROUPS][PG_BITMAP_WORDS];
    uint32_t before[PG_LAUNCH_GROUPS][PG_BITMAP_WORDS]; /* marks in the earlier words */
    uint32_t counts[PG_LAUNCH_GROUPS];
    uint32_t blocks_done;
} pg_key_ranks;

/* Each has room for PG_MOST_PACKET_KEYS entries a packet. A group's start at that many times its first
 * packet's number. */
typedef struct pg_delta_arrays {
    uint32_t *keys;
    uint64_t *values;
} pg_delta_arrays;

/* What differs from one launch to the next. It crosses the bus with the packets, so that a launch's own
 * arguments never change and it can be replayed as a graph. */
typedef struct pg_launch_header {
    uint32_t groups, ends[PG_LAUNCH_GROUPS];
    uint32_t number; /* written to `done` last of all */
    /* For conversations. Both may be the host's memory. */
    const int64_t *times;     /* they lie below this, as descriptors do below the bytes */
    pg_conversation *records; /* where a table of groups is copied to */
    pg_delta_arrays pooled;   /* takes the deltas that pg_delta_is_pooled, where its keys are not NULL */
    pg_launch_runs kept;
} pg_launch_header;

typedef struct pg_classify_job {
    const pg_launch_header *header;
    const uint8_t *bytes; /* the device's copy of a staging buffer, whose descriptors lie just below */
    pg_tunnels tunnels;   /* these two are in device memory */
    const pg_rules *rules;
    uint32_t most_packets;
    uint32_t tile; /* packets a block; set by the launcher */

    pg_key_ranks *ranks;
    pg_delta_arrays work; /* on the device; start the values zeroed, as each launch leaves them */
    pg_delta_arrays out;  /* these three may be the host's memory, mapped */
    uint32_t *out_counts; /* entries, by group */
    uint32_t *done;
} pg_classify_job;

static __device__ __forceinline__ uint32_t pg_first_entry(const pg_classify_job &job, uint32_t group) {
    return group ? job.header->ends[group - 1] * PG_MOST_PACKET_KEYS : 0;
}

static __device__ __forceinline__ pg_descriptor pg_staged_descriptor(const uint8_t *bytes, uint32_t packet) {
    return *((const pg_descriptor *)__builtin_assume_aligned(bytes, 16) - 1 - packet);
}

/* A stale look at the word only costs an atomic that was not needed. */
static __device__ __forceinline__ void pg_mark_key(uint32_t *bits, uint32_t key) {
    if (!(__ldca(&bits[key / 32]) >> key % 32 & 1))
        atomicOr(&bits[key / 32], 1u << key % 32);
}

/* Once the marks are ranked. */
static __device__ __forceinline__ void pg_add_at_rank(const uint32_t *bits, const uint32_t *before,
                                                      pg_delta_arrays delta, uint32_t key, uint64_t value) {
    const uint32_t below = __ldg(&bits[key / 32]) & ((1u << key % 32) - 1);
    const uint32_t rank = __ldg(&before[key / 32]) + (uint32_t)__popc(below);
    if (atomicAdd((unsigned long long *)&delta.values[rank], value) == 0)
        delta.keys[rank] = key;
}

/* All four passes. Each launch is checked. */
bool pg_classify_launch(pg_classify_job job, int32_t multiprocessors, cudaStream_t stream, pg_error *error);

/* keep_runs.cu. Before those, since their last says that the launch is done. */
bool pg_keep_runs_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error);

/* The second and the last, in key_ranks.cu. */
bool pg_rank_keys_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error);
bool pg_copy_deltas_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error);
