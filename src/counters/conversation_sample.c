/* Nearly all conversations are plainly ordinary, and the detector has one thread. So the workers leave it
 * only the flags of those. */
#include "portglow/counters/conversation_sample.h"

#include <stdlib.h>

enum {
    FEW_CONVERSATIONS = 256, /* are not worth choosing among */
    BUCKET_BITS = 10,
    /* A subnet that gets less than this is not being flooded, even in a fifth of a tick. */
    CROWD_OF_DATAGRAMS = 4,
    CROWD_OF_CONNECTIONS = 16
};

/* What each subnet receives. */
typedef struct crowds {
    uint32_t datagrams[1 << BUCKET_BITS], connections[1 << BUCKET_BITS];
} crowds;

static uint32_t flags_of(const pg_conversation *record) {
    return record->flags | (record->sent[0].packets ? PG_SENT_ANY : 0) |
           (record->sent[1].packets ? PG_SENT_ANY << PG_SENT_BITS : 0);
}

static uint32_t bucket_of(const pg_conversation_key *key, uint32_t end) {
    return pg_subnet_bucket(pg_subnet_word(pg_conversation_version(key), key->address[end]), BUCKET_BITS);
}

static bool has_acked(const pg_conversation *record, uint32_t end) {
    return pg_sent_by(record->flags, end) & PG_SENT_ACK;
}

static void add_to_crowds(crowds *self, const pg_conversation *record, uint32_t weight) {
    const bool udp = pg_conversation_kind(&record->key) == PG_TRANSPORT_UDP;
    for (uint32_t end = 0; end < PG_ENDS; end++) {
        const uint32_t bucket = bucket_of(&record->key, !end);
        self->datagrams[bucket] +=
            (uint32_t)PG_MIN(record->sent[end].packets, CROWD_OF_DATAGRAMS) * udp * weight;
        self->connections[bucket] += (has_acked(record, end) & !has_acked(record, !end)) * weight;
    }
}

static bool may_be_probe(const pg_conversation *record) {
    return !record->sent[0].packets && record->sent[1].packets <= PG_PROBE_PACKETS &&
           record->sent[1].bytes <= record->sent[1].packets * PG_PROBE_BYTES &&
           pg_conversation_port(&record->key, 0) < PG_CLIENT_PORTS;
}

/* With no crowds, every subnet is taken to have one. */
static bool is_of_interest(const pg_conversation *record, const crowds *crowded) {
    const pg_conversation_key *key = &record->key;
    if (pg_conversation_kind(key) == PG_TRANSPORT_UDP)
        return !crowded || may_be_probe(record) ||
               crowded->datagrams[bucket_of(key, 0)] >= CROWD_OF_DATAGRAMS ||
               crowded->datagrams[bucket_of(key, 1)] >= CROWD_OF_DATAGRAMS;
    const uint32_t sender = has_acked(record, 1);
    if (has_acked(record, 0) == sender)
        return !sender;
    return !crowded || pg_sent_by(record->flags, !sender) & PG_SENT_RST ||
           crowded->connections[bucket_of(key, !sender)] >= CROWD_OF_CONNECTIONS;
}

static bool is_among(pg_conversations heavy, const pg_conversation *record) {
    for (uint32_t at = 0; at < heavy.count; at++)
        if (pg_conversation_key_same(&heavy.list[at].key, &record->key))
            return true;
    return false;
}

static void point_within(pg_conversation_sample *sample) {
    sample->flags = (pg_sampled_flags *)(sample + 1);
    sample->records = (pg_conversation *)(sample->flags + sample->flags_count);
}

pg_conversation_sample *pg_conversation_sample_create(uint32_t level, pg_conversations sampled,
                                                      pg_conversations heavy) {
    const uint32_t most = sampled.count + heavy.count;
    pg_sampled_flags *const flags =
        pg_realloc(NULL, most + 1, sizeof *flags + sizeof(const pg_conversation *));
    const pg_conversation **const all = (const pg_conversation **)(flags + most);
    crowds *const crowded = most > FEW_CONVERSATIONS ? pg_alloc(1, sizeof *crowded) : NULL;
    uint64_t lightest = UINT64_MAX;
    uint32_t count = 0, kept = 0;
    for (uint32_t at = 0; at < most; at++) {
        const bool is_heavy = at < heavy.count;
        const pg_conversation *record = is_heavy ? &heavy.list[at] : &sampled.list[at - heavy.count];
        const uint64_t packets = pg_conversation_total(record).packets;
        if (is_heavy)
            lightest = PG_MIN(lightest, packets);
        else if (packets >= lightest && is_among(heavy, record))
            continue;
        flags[count] = (pg_sampled_flags){pg_sample_hash(&record->key),
                                          flags_of(record) | (is_heavy ? PG_SAMPLED_HEAVY : 0)};
        all[count++] = record;
        if (crowded)
            add_to_crowds(crowded, record, is_heavy ? 1 : 1u << level);
    }
    for (uint32_t at = 0; at < count; at++) {
        all[at] = is_of_interest(all[at], crowded) ? all[at] : NULL;
        kept += all[at] != NULL;
    }

    const size_t size =
        sizeof(pg_conversation_sample) + count * sizeof *flags + kept * sizeof(pg_conversation);
    pg_conversation_sample *sample = pg_realloc(NULL, size, 1);
    *sample =
        (pg_conversation_sample){.size = size, .level = level, .flags_count = count, .record_count = kept};
    point_within(sample);
    memcpy(sample->flags, flags, count * sizeof *flags);
    for (uint32_t at = 0, to = 0; to < kept; at++)
        if (all[at]) {
            sample->records[to] = *all[at];
            sample->records[to].hash = flags[at].hash;
            sample->records[to++].flags = flags[at].flags;
        }
    free(crowded);
    free(flags);
    return sample;
}

pg_conversation_sample *pg_conversation_sample_copy(const pg_conversation_sample *sample) {
    pg_conversation_sample *copy = pg_copy(sample, sample->size);
    point_within(copy);
    return copy;
}
