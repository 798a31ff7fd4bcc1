#include "portglow/counters/packed_conversations.h"

#include <assert.h>

enum { PREFETCH_AHEAD = 8 };

static_assert(PG_SERVER_IS_END_1 < 1 << PG_SHORT_KIND_SHIFT, "the kind lies above the flags");

pg_conversation pg_packed_conversation_unpack(const pg_packed_conversations *packed, uint32_t index,
                                              uint64_t seed) {
    pg_conversation record = pg_packed_conversation_at(packed, index);
    record.hash = (uint32_t)pg_conversation_hash(&record.key, seed);
    return record;
}

size_t pg_packed_conversations_size(const pg_packed_conversations *packed) {
    return packed->whole.count * sizeof(pg_conversation) +
           packed->short_count * sizeof(pg_short_conversation);
}

static inline bool is_short(const pg_conversation *record, int64_t start) {
    const uint64_t times =
        ((uint64_t)record->first - (uint64_t)start) | ((uint64_t)record->last - (uint64_t)start);
    return (((record->sent[0].packets | record->sent[1].packets) >> 16 |
             (record->sent[0].bytes | record->sent[1].bytes | times) >> 32) == 0) &
           (pg_conversation_version(&record->key) == 4);
}

static inline void shorten(pg_short_conversation *to, const pg_conversation *record, int64_t start) {
    const uint32_t protocol = (uint8_t)(record->key.rest >> 32);
    for (uint32_t end = 0; end < PG_ENDS; end++) {
        to->address[end] = (uint32_t)(record->key.address[end][0] >> 32);
        to->packets[end] = (uint16_t)record->sent[end].packets;
        to->bytes[end] = (uint32_t)record->sent[end].bytes;
    }
    to->ports = (uint32_t)record->key.rest;
    to->flags = record->flags | pg_conversation_kind(&record->key) << PG_SHORT_KIND_SHIFT |
                protocol << PG_SHORT_PROTOCOL_SHIFT;
    to->first = (uint32_t)(record->first - start);
    to->last = (uint32_t)(record->last - start);
}

pg_packed_conversations pg_conversations_pack(pg_conversations records,
                                              void *(*allocate)(void *context, size_t size), void *context) {
    const pg_conversation *const end = records.list + records.count;
    const int64_t start = records.list->first - PG_SECOND;
    pg_packed_conversations packed = {.start = start};
    for (const pg_conversation *record = records.list; record != end; record++) {
        __builtin_prefetch(record + PG_MIN(PREFETCH_AHEAD, end - record));
        packed.short_count += is_short(record, start);
    }
    packed.whole.count = records.count - packed.short_count;
    pg_conversation *whole = allocate(context, pg_packed_conversations_size(&packed));
    pg_short_conversation *shorts = (pg_short_conversation *)(whole + packed.whole.count);
    packed.whole.list = whole;
    packed.shorts = shorts;
    for (const pg_conversation *record = records.list; record != end; record++)
        if (packed.whole.count == 0 || is_short(record, start))
            shorten(shorts++, record, start);
        else
            *whole++ = *record;
    return packed;
}
