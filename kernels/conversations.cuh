/* The conversation table on the device: the twin of src/classify/cpu_conversations.c. It reads the packets
 * that were staged for counting. */
#pragma once

#include "classify.cuh"
#include "conversation_table.cuh"

/* Records in order of arrival, and open addressing over them. Zero `counts` and `slots` to empty it. The
 * caller sees to it that there is room. */
typedef struct pg_device_table {
    uint32_t *counts;
    uint32_t *slots; /* two for each record */
    pg_conversation *records;
    /* Or 0: then there is a count for each group, and a record for each packet. A group's start at its first
     * packet's number. */
    uint32_t capacity;
} pg_device_table;

typedef struct pg_conversation_job {
    const pg_launch_header *header;
    const uint8_t *bytes;
    pg_tunnels tunnels;
    const pg_rules *rules;
    uint32_t most_packets;
    uint64_t seed;
    pg_device_table table;
} pg_conversation_job;

/* Adds the packets to the table. Launches on several streams may share one. */
bool pg_conversations_launch(const pg_conversation_job *job, cudaStream_t stream, pg_error *error);
/* For a table of groups: copies its records and counts to the same places in the header's and in these. */
bool pg_copy_conversations_launch(const pg_conversation_job *job, uint32_t *counts, cudaStream_t stream,
                                  pg_error *error);

/* resident_conversations.cu. Launches go between `begin` and `end`, one thread's at a time. The first makes
 * room for `size`, which is the packets and at least their bytes, and needs no `end` if it fails. */
pg_device_table pg_resident_conversations_table(const pg_resident_conversations *self);
bool pg_resident_conversations_begin(pg_resident_conversations *self, pg_counter size, pg_error *error);
void pg_resident_conversations_end(pg_resident_conversations *self);
