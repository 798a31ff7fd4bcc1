/* Nearly all conversations are plainly ordinary, and the detector has one thread. So the workers leave it
 * only the flags of those. */
#include "portglow/counters/conversation_sample.h"

#include <stdlib.h>

enum {
    FEW_CONVERSATIONS = 256, /* are not worth choosing among */
    BUCKET_BITS = 10,
    HOST_BITS = 13,
    BARE_SEGMENT = 70, /* bytes, with a VLAN tag and timestamps */
    SYN_OPTIONS = 12,
    /* A subnet or host that gets less than this is not being flooded, even in a fifth of a tick. */
    CROWD_OF_DATAGRAMS = 4,
    CROWD_OF_CONNECTIONS = 16,
    SAMPLED_CROWD = 3 /* of connections, below which no number can be estimated */
};

typedef struct crowds {
    uint32_t datagrams[1 << BUCKET_BITS]; /* that each subnet receives */
    uint16_t connections[1 << HOST_BITS]; /* in the sample, on which each host is sent ACKs and sends none */
    uint32_t fewest_connections;
} crowds;

/* A conversation on its way into the sample. What it is cannot be foretold, so little here takes a branch. */
typedef struct candidate {
    const pg_conversation *record;
    uint16_t subnets[PG_ENDS], acked_host; /* buckets */
    bool udp, wanted;                      /* the second, whatever the crowds */
    uint8_t acked_alone;                   /* a bit for the end that alone has sent ACKs */
} candidate;

static uint32_t flags_of(const pg_conversation *record) {
    const uint64_t bare = pg_conversation_version(&record->key) == 4 ? BARE_SEGMENT : BARE_SEGMENT + 20;
    uint32_t flags = record->flags;
    for (uint32_t end = 0; end < PG_ENDS; end++) {
        const pg_counter sent = record->sent[end];
        flags |= ((sent.packets != 0) * (uint32_t)PG_SENT_ANY |
                  (sent.bytes > sent.packets * bare + SYN_OPTIONS) * (uint32_t)PG_SENT_DATA)
                 << end * PG_SENT_BITS;
    }
    return flags;
}

/* A bit for each end that has sent it. */
static uint32_t ends_with(const pg_conversation *record, uint32_t flag) {
    return (uint32_t)((record->flags & flag) != 0) | (uint32_t)((record->flags & flag << PG_SENT_BITS) != 0)
                                                         << 1;
}

static bool may_be_probe(const pg_conversation *record) {
    const pg_counter total = pg_conversation_total(record);
    const uint32_t port = pg_conversation_port(&record->key, 0);
    const bool to_server = (record->sent[0].packets == 0) & (port < PG_CLIENT_PORTS);
    return (to_server | (port == pg_conversation_port(&record->key, 1))) &
           (total.packets <= PG_PROBE_PACKETS) & (total.bytes <= total.packets * PG_PROBE_BYTES);
}

static candidate candidate_of(const pg_conversation *record, bool is_heavy) {
    const pg_conversation_key *const key = &record->key;
    const uint32_t acked = ends_with(record, PG_SENT_ACK);
    const bool udp = pg_conversation_kind(key) == PG_TRANSPORT_UDP;
    const bool refused = (ends_with(record, PG_SENT_RST) & ~acked) != 0;
    candidate result = {.record = record,
                        .udp = udp,
                        .wanted =
                            (udp ? is_heavy : acked == 0) | refused | (ends_with(record, PG_SENT_SYN) != 0),
                        .acked_alone = (uint8_t)(acked % 3)};
    for (uint32_t end = 0; end < PG_ENDS; end++)
        result.subnets[end] = (uint16_t)pg_subnet_bucket(
            pg_subnet_word(pg_conversation_version(key), key->address[end]), BUCKET_BITS);
    result.acked_host =
        (uint16_t)(pg_hash_address(key->address[result.acked_alone & 1], 0) % (1 << HOST_BITS));
    return result;
}

/* Datagrams that are answered are a flood only by their number of senders. Fragments go with datagrams. */
static void add_to_crowds(crowds *self, const candidate *each, uint32_t weight) {
    const pg_counter *const sent = each->record->sent;
    const bool portless = pg_conversation_kind(&each->record->key) == PG_KIND_NO_PORTS;
    const uint64_t most = ((sent[0].packets != 0) & (sent[1].packets != 0)) ? 1 : CROWD_OF_DATAGRAMS;
    for (uint32_t end = 0; end < PG_ENDS; end++) {
        self->datagrams[each->subnets[!end]] +=
            (uint32_t)PG_MIN(sent[end].packets, most) * (each->udp | portless) * weight;
    }
    self->connections[each->acked_host] =
        (uint16_t)(self->connections[each->acked_host] + (each->acked_alone != 0));
}

static bool may_be_incident(const candidate *each, const crowds *crowded, bool few) {
    const uint32_t datagrams =
        PG_MAX(crowded->datagrams[each->subnets[0]], crowded->datagrams[each->subnets[1]]);
    const uint32_t connections = crowded->connections[each->acked_host];
    return each->wanted | (each->udp & (few | (datagrams >= CROWD_OF_DATAGRAMS))) |
           ((each->acked_alone != 0) & (few | (connections >= crowded->fewest_connections)));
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
    candidate *const all =
        pg_realloc(NULL, most + 1, sizeof *all + sizeof(pg_sampled_flags) + sizeof(uint32_t));
    pg_sampled_flags *const flags = (pg_sampled_flags *)(all + most);
    uint32_t *const chosen = (uint32_t *)(flags + most);
    crowds crowded = {.fewest_connections = PG_MAX((uint32_t)CROWD_OF_CONNECTIONS >> level, SAMPLED_CROWD)};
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
        all[count] = candidate_of(record, is_heavy);
        add_to_crowds(&crowded, &all[count++], is_heavy ? 1 : 1u << level);
    }
    for (uint32_t at = 0; at < count; at++) {
        chosen[kept] = at;
        const bool wanted = may_be_incident(&all[at], &crowded, count <= FEW_CONVERSATIONS);
        const bool as_probe = !wanted & all[at].udp & may_be_probe(all[at].record);
        flags[at].flags |= as_probe * (uint32_t)PG_SAMPLED_AS_PROBE;
        kept += wanted | as_probe;
    }

    const size_t size =
        sizeof(pg_conversation_sample) + count * sizeof *flags + kept * sizeof(pg_conversation);
    pg_conversation_sample *sample = pg_realloc(NULL, size, 1);
    *sample =
        (pg_conversation_sample){.size = size, .level = level, .flags_count = count, .record_count = kept};
    point_within(sample);
    memcpy(sample->flags, flags, count * sizeof *flags);
    for (uint32_t at = 0; at < kept; at++) {
        sample->records[at] = *all[chosen[at]].record;
        sample->records[at].hash = flags[chosen[at]].hash;
        sample->records[at].flags = flags[chosen[at]].flags;
    }
    free(all);
    return sample;
}

pg_conversation_sample *pg_conversation_sample_copy(const pg_conversation_sample *sample) {
    pg_conversation_sample *copy = pg_copy(sample, sample->size);
    point_within(copy);
    return copy;
}
