/* How any number of threads find and add to the records of one table in device memory. A thread claims a slot
 * by one word, and then compares whole keys. */
#pragma once

#include <stddef.h>

#include "portglow/counters/conversation.h"

enum {
    PG_MOST_DEVICE_CONVERSATIONS = 1 << 21,
    PG_RECORD_WORDS = sizeof(pg_conversation) / sizeof(ulonglong2)
};

/* A slot holds a record's number plus one, and some bits of its hash above that. */
enum {
    PG_SLOT_NUMBER_MASK = 2 * PG_MOST_DEVICE_CONVERSATIONS - 1,
    PG_SLOT_BEING_WRITTEN = PG_SLOT_NUMBER_MASK,
    PG_SLOT_TAG_SHIFT = 22
};

static_assert(PG_SLOT_NUMBER_MASK + 1 == 1 << PG_SLOT_TAG_SHIFT, "the tag lies just above the number");
static_assert(sizeof(pg_conversation) == 6 * sizeof(ulonglong2) && offsetof(pg_conversation, hash) == 40 &&
                  offsetof(pg_conversation, flags) == 44 && offsetof(pg_conversation, first) == 80,
              "records are read and written in words of 16 bytes");

#define PG_NO_RECORD UINT32_MAX

/* Records in order of arrival from `first` on, and open addressing over them. Zero the count and the slots to
 * empty it. */
typedef struct pg_table_part {
    uint32_t *count, *slots;
    pg_conversation *records;
    uint32_t first, slot_count;
    /* With so many records it takes no more, though each running thread may yet add one. With 0, the caller
     * sees to it that there is room. */
    uint32_t full;
} pg_table_part;

/* Other threads write records during the launch, so they are read past this multiprocessor's own cache. The
 * number came from a slot that was set after the key was: see pg_record_publish. */
static __device__ __forceinline__ bool pg_record_has_key(const pg_conversation *record,
                                                         const pg_conversation_key &key, uint32_t *flags) {
    const ulonglong2 *const words = (const ulonglong2 *)record;
    const ulonglong2 one = __ldcg(words), other = __ldcg(words + 1), rest = __ldcg(words + 2);
    const pg_conversation_key held = {{{one.x, one.y}, {other.x, other.y}}, rest.x};
    *flags = (uint32_t)(rest.y >> 32);
    return pg_conversation_key_same(&held, &key);
}

static __device__ __forceinline__ void pg_record_publish(uint32_t *slot, uint32_t value,
                                                         pg_conversation *record,
                                                         const pg_conversation_key &key, uint32_t hash,
                                                         int64_t time) {
    ulonglong2 *const words = (ulonglong2 *)record;
    words[0] = make_ulonglong2(key.address[0][0], key.address[0][1]);
    words[1] = make_ulonglong2(key.address[1][0], key.address[1][1]);
    words[2] = make_ulonglong2(key.rest, hash);
    words[3] = words[4] = make_ulonglong2(0, 0);
    words[5] = make_ulonglong2((uint64_t)time, (uint64_t)time);
    __threadfence(); /* the record is whole before its slot leads to it */
    atomicExch(slot, value);
}

/* The number of the key's record, and flags that it is known to have; PG_NO_RECORD where the table is full. A
 * thread that meets a slot being written looks again; its writer waits for nobody. */
static __device__ __forceinline__ uint32_t pg_table_enter(const pg_table_part &table,
                                                          const pg_conversation_key &key, uint32_t hash,
                                                          int64_t time, uint32_t *flags) {
    const uint32_t tag = hash << PG_SLOT_TAG_SHIFT;
    for (uint32_t at = __umulhi(hash, table.slot_count);;) {
        uint32_t *const slot = table.slots + at;
        uint32_t value = *(volatile uint32_t *)slot;
        if (value == 0 && table.full && *(volatile uint32_t *)table.count >= table.full)
            return PG_NO_RECORD;
        if (value == 0 && (value = atomicCAS(slot, 0, tag | PG_SLOT_BEING_WRITTEN)) == 0) {
            const uint32_t number = table.first + atomicAdd(table.count, 1);
            pg_record_publish(slot, tag | (number + 1), &table.records[number], key, hash, time);
            *flags = 0;
            return number;
        }
        if (value == (tag | PG_SLOT_BEING_WRITTEN))
            continue;
        if ((value ^ tag) <= PG_SLOT_NUMBER_MASK &&
            pg_record_has_key(&table.records[(value ^ tag) - 1], key, flags))
            return (value ^ tag) - 1;
        at = at + 1 < table.slot_count ? at + 1 : 0;
    }
}

typedef struct pg_table_addition {
    uint32_t target; /* a record's number times PG_ENDS, plus the sender; or PG_NO_RECORD */
    uint32_t flags;  /* that the record may lack */
    uint32_t packets;
    unsigned long long bytes;
    long long first, last;
} pg_table_addition;

static __device__ __forceinline__ void pg_counter_add_atomic(pg_counter *sum, uint64_t packets,
                                                             uint64_t bytes) {
    atomicAdd((unsigned long long *)&sum->packets, packets);
    atomicAdd((unsigned long long *)&sum->bytes, bytes);
}

static __device__ __forceinline__ void pg_table_add(pg_conversation *records, const pg_table_addition &sum) {
    pg_conversation *const record = &records[sum.target / PG_ENDS];
    pg_counter_add_atomic(&record->sent[sum.target % PG_ENDS], sum.packets, sum.bytes);
    if (sum.flags)
        atomicOr(&record->flags, sum.flags);
    /* A stale look only costs an atomic that was not needed. */
    const longlong2 times = __ldcg((const longlong2 *)&record->first);
    if (sum.first < times.x)
        atomicMin((long long *)&record->first, sum.first);
    if (sum.last > times.y)
        atomicMax((long long *)&record->last, sum.last);
}
