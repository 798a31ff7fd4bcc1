/* Packets in, deltas out: on the CPU or on a CUDA device, with identical counts. */
#pragma once

#include "portglow/base/gpu.h"
#include "portglow/counters/conversation.h"
#include "portglow/counters/packed.h"
#include "portglow/packet/kept_run.h"
#include "portglow/packet/rules.h"

/* Takes some of one group's conversations, which last for the call. */
typedef struct pg_conversation_consumer {
    void *context;
    void (*consume)(void *context, uint64_t group, pg_conversations records);
} pg_conversation_consumer;

typedef struct pg_conversation_totals pg_conversation_totals;
typedef struct pg_launch_pool pg_launch_pool;

/* What one launch has left of one group in a launch pool. */
typedef struct pg_device_part {
    const pg_conversation *records; /* in the device's memory */
    uint32_t count;
    uint32_t entries; /* of its delta, which lies beside them; 0 where that went to the host */
} pg_device_part;

/* Takes the packets that a GPU counts, as runs in that GPU's memory. Any thread. */
typedef struct pg_header_keeper {
    void *context;
    /* The first packet that it lacks, or UINT64_MAX if it takes no more; and what to add to the packets'
     * times. */
    uint64_t (*first_wanted)(void *context, int64_t *shift);
    void (*note_link_kind)(void *context, uint32_t kind); /* of any of them, before their runs are added */
    uint8_t *(*reserve)(void *context, uint32_t size);    /* NULL where there is no room */
    void (*add)(void *context, const pg_kept_run *runs, uint32_t count);
} pg_header_keeper;

/* Where to count. */
typedef struct pg_backend_config {
    bool cuda;
    bool may_fall_back; /* if CUDA fails, say so and go on with the CPU, losing nothing */
    int32_t gpus[PG_MOST_GPUS];
    uint32_t gpu_count; /* workers take these devices in turn; none means device 0 */
    pg_tunnels tunnels;
    const pg_rules *rules; /* or NULL for the default ones */
    bool long_groups; /* each lasts for many launches, whose deltas are then summed before they are handed on
                       */
    /* Only the series keys need be kept apart by group. The others may be handed on with any. */
    bool series_only;
    /* Conversations are counted too with either of these, and batches must then have times. */
    bool group_conversations;              /* each group's go to the delta consumer */
    pg_conversation_totals *conversations; /* all go here instead */
    pg_launch_pool *launch_pool;           /* or NULL; a GPU may leave groups' results there */
    pg_header_keeper keeper;               /* or zeroed. It needs conversations to be counted, and one GPU */
} pg_backend_config;

/* Takes the counts of some `packets` of one group, on the thread that is using the classifier. A group may
 * come in several parts. The delta lasts for the call. */
typedef struct pg_delta_consumer {
    void *context;
    void (*consume)(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta);
    /* With `group_conversations`. It has a packet's conversation before `consume` has that packet. */
    void (*consume_conversations)(void *context, uint64_t group, pg_conversations records);
    /* With a `launch_pool`, in place of that for some launches. `consume` then gets an empty delta if the
     * part has entries. The part lasts for the call. */
    void (*consume_device_part)(void *context, uint64_t group, pg_device_part part);
} pg_delta_consumer;

/* One thread at a time. */
typedef struct pg_classifier pg_classifier;

typedef struct pg_backend_ops {
    bool (*add)(pg_classifier *classifier, const pg_batch *batch, uint64_t group, pg_error *error);
    bool (*flush)(pg_classifier *classifier, pg_error *error);
    void (*destroy)(pg_classifier *classifier);
    bool (*lend)(pg_classifier *classifier, uint32_t size, uint8_t **room, pg_error *error); /* or NULL */
} pg_backend_ops;

struct pg_classifier {
    const pg_backend_ops *ops;
};

PG_BEGIN_C

pg_delta_consumer pg_delta_consumer_into(pg_counter *counters); /* adds every group to a table of PG_KEYS */

pg_classifier *pg_classifier_create(const pg_backend_config *backend, uint32_t worker,
                                    pg_delta_consumer consumer, pg_error *error);
void pg_classifier_destroy(pg_classifier *classifier); /* accepts NULL; drops what was not flushed */

/* Packets of different groups, such as ticks, are counted apart. The batch is free again on return. Its
 * counts reach the consumer by the next flush, and may do so sooner. After a failure, only destroy it. */
bool pg_classifier_add(pg_classifier *classifier, const pg_batch *batch, uint64_t group, pg_error *error);
bool pg_classifier_flush(pg_classifier *classifier, pg_error *error);
/* Sets `room` to memory for the bytes of one batch, from which its packets are added without a copy, or to
 * NULL. It lasts until this is called again, any other batch is added, or the classifier is destroyed. */
bool pg_classifier_lend(pg_classifier *classifier, uint32_t size, uint8_t **room, pg_error *error);

/* True once any classifier in this process has had to leave CUDA for the CPU. */
bool pg_classifier_fell_back(void);

PG_END_C
