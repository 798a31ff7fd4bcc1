/* What a GPU offers its back end: it counts one staging buffer while the host fills the other. A lost GPU
 * loses its buffers, which the host still has, and what was left in a resident table or a launch pool. One
 * thread at a time. */
#pragma once

#include "portglow/classify/classifier.h"
#include "portglow/classify/staging_buffer.h"

enum {
    PG_STAGING_BUFFERS = 2,
    PG_LAUNCH_PACKETS = 14 << 10, /* four of a file's chunks, of the smallest frames */
    PG_LAUNCH_BYTES = PG_LAUNCH_PACKETS * 76,
    PG_LAUNCH_GROUPS = 32,
    PG_LAUNCH_RUNS = 64,
    PG_POOLED_ENTRIES = 3 /* of a delta, that a launch pool has room for with each packet */
};

/* Device memory with a record and PG_POOLED_ENTRIES for each packet. A group's start at its first packet's.
 */
typedef struct pg_pool_room {
    pg_conversation *records;
    uint32_t *keys;
    uint64_t *values;
} pg_pool_room;

/* For a group of a launch that has room in the pool. A larger delta goes to the host. */
PG_SHARED bool pg_delta_is_pooled(uint32_t entries, uint32_t packets) {
    return entries <= packets * PG_POOLED_ENTRIES;
}

/* Packets of a buffer, in the order packed, that the launch leaves on the device as one pg_kept_run. */
typedef struct pg_launch_run {
    uint32_t first, count;
    uint32_t bytes_end; /* in the buffer, where the last one's end at the latest */
    uint32_t offset;    /* of the run in the memory */
} pg_launch_run;

typedef struct pg_launch_runs {
    uint8_t *memory;
    int64_t shift; /* is added to their times */
    uint32_t count;
    pg_launch_run list[PG_LAUNCH_RUNS];
} pg_launch_runs;

/* A buffer's packets, in the order packed, are cut into groups that are counted apart. */
typedef struct pg_launch {
    pg_staging_buffer buffer;
    uint32_t groups;
    uint32_t ends[PG_LAUNCH_GROUPS]; /* packets up to the end of each */
    uint64_t most_bytes;             /* that they had on the wire */
    pg_pool_room pooled;             /* for its conversations and deltas; or zeroed */
    pg_launch_runs kept;
} pg_launch;

typedef struct pg_resident_conversations pg_resident_conversations;

/* Everything is borrowed. */
typedef struct pg_classify_device_desc {
    int32_t gpu;
    pg_tunnels tunnels;
    const pg_rules *rules;
    bool conversations;                  /* are counted too; the buffers then take times */
    pg_resident_conversations *resident; /* where they stay; with NULL each launch gives its own */
    bool keeps_runs;                     /* which needs the times */
} pg_classify_device_desc;

typedef struct pg_classify_device pg_classify_device;

struct pg_classify_device {
    /* Empty, for PG_LAUNCH_PACKETS and PG_LAUNCH_BYTES. They outlive any fault, until `destroy`. */
    pg_staging_buffer buffers[PG_STAGING_BUFFERS];
    /* Returns at once. The launch before must have finished. */
    bool (*start)(pg_classify_device *device, const pg_launch *launch, pg_error *error);
    /* Waits, and gives a delta for each group. They last until the next start. Of one that was pooled there
     * is only the count. */
    bool (*finish)(pg_classify_device *device, const pg_launch *launch,
                   pg_packed_delta deltas[PG_LAUNCH_GROUPS], pg_error *error);
    /* Those of a finished launch, by group: within its `pooled`, or else for as long as its deltas. Empty
     * unless launches give them. */
    pg_conversations conversations[PG_LAUNCH_GROUPS];
    void (*destroy)(pg_classify_device *device);
};

PG_BEGIN_C

/* Returns NULL on failure. */
pg_classify_device *pg_classify_device_open(const pg_classify_device_desc *desc, pg_error *error);

/* A table for any number of devices on one GPU. Whenever it is nearly full, and at a drain, it gives all that
 * it holds to the consumer, on several threads at once. NULL on failure. */
pg_resident_conversations *pg_resident_conversations_create(int32_t gpu, pg_conversation_consumer consumer,
                                                            pg_error *error);
void pg_resident_conversations_destroy(pg_resident_conversations *self);
/* On failure it adds to `lost` the most that the consumer may have missed. */
bool pg_resident_conversations_drain(pg_resident_conversations *self, pg_counter *lost, pg_error *error);

PG_END_C
