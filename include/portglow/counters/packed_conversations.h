/* Records as they wait for the end of their tick. Nearly all are of IPv4 and a few packets, and take 36
 * bytes. */
#pragma once

#include "portglow/counters/conversation.h"

typedef struct pg_short_conversation {
    uint32_t address[PG_ENDS];
    uint32_t ports;
    uint32_t flags; /* with the kind above them, and the protocol in the top byte */
    uint16_t packets[PG_ENDS];
    uint32_t bytes[PG_ENDS];
    uint32_t first, last; /* from `start` */
} pg_short_conversation;

enum { PG_SHORT_KIND_SHIFT = 20, PG_SHORT_PROTOCOL_SHIFT = 24 };

/* A view of memory that is not its own. Any list of records is one, with no short ones. */
typedef struct pg_packed_conversations {
    pg_conversations whole;
    const pg_short_conversation *shorts;
    uint32_t short_count;
    int64_t start;
} pg_packed_conversations;

static inline uint32_t pg_packed_conversations_count(const pg_packed_conversations *packed) {
    return packed->whole.count + packed->short_count;
}

/* Its hash may be missing. */
static inline __attribute__((always_inline)) pg_conversation
pg_packed_conversation_at(const pg_packed_conversations *packed, uint32_t index) {
    if (index >= packed->short_count)
        return packed->whole.list[index - packed->short_count];
    const pg_short_conversation *from = &packed->shorts[index];
    const uint32_t kind = from->flags % (1u << PG_SHORT_PROTOCOL_SHIFT) >> PG_SHORT_KIND_SHIFT;
    return (pg_conversation){
        .key = {{{(uint64_t)from->address[0] << 32, 0}, {(uint64_t)from->address[1] << 32, 0}},
                pg_conversation_rest(from->ports, from->flags >> PG_SHORT_PROTOCOL_SHIFT, 4, kind)},
        .flags = from->flags % (1u << PG_SHORT_KIND_SHIFT),
        .sent = {{from->packets[0], from->bytes[0]}, {from->packets[1], from->bytes[1]}},
        .first = packed->start + from->first,
        .last = packed->start + from->last};
}

/* With its hash. */
pg_conversation pg_packed_conversation_unpack(const pg_packed_conversations *packed, uint32_t index,
                                              uint64_t seed);

/* For records that are not empty. The result's whole ones start the memory that `allocate` gave. */
pg_packed_conversations pg_conversations_pack(pg_conversations records,
                                              void *(*allocate)(void *context, size_t size), void *context);
size_t pg_packed_conversations_size(const pg_packed_conversations *packed);
