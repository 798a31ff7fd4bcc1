#include "flows.h"

#include <stdlib.h>

#include "port_list.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/services.h"
#include "recent_flags.h"

enum {
    GRACE = 5,         /* ticks that an answer may take */
    LEVEL_MEMORY = 32, /* ticks, which cover those that are judged and their grace */
    DEEPEST_LEVEL = 24,
    PREFETCH_AHEAD = 32,
    PROBER_BITS = 16,
    PROBER_HALF_LIFE = 80, /* ticks */
    FEWEST_PROBES = 3,
    HANDSHAKE = PG_SENT_SYN | PG_SENT_SYN_ACK,
    BOTH_ENDS = 1 | 1 << PG_SENT_BITS /* times a flag */
};

typedef struct waiting_record {
    pg_conversation record;
    int64_t tick;
} waiting_record;

struct pg_flows {
    bool started;
    int64_t started_at, judged_to; /* ticks */
    uint16_t tick_offset;          /* makes all that came before a gap too old */
    struct {
        int64_t tick;
        uint32_t level;
    } levels[LEVEL_MEMORY];
    waiting_record *waiting; /* oldest first */
    uint32_t waiting_count, waiting_room;
    pg_flow *list; /* the last result's */
    uint32_t count, earlier_count;
    int64_t probers_halved;            /* the tick when they last were */
    uint8_t probers[1 << PROBER_BITS]; /* recent UDP probes, by a hash of their sender */
    pg_recent_flags sent;              /* by either end of each conversation */
};

pg_flows *pg_flows_create(bool dense) {
    pg_flows *flows = pg_alloc(1, sizeof *flows);
    if (dense)
        pg_use_huge_pages(flows, sizeof *flows);
    return flows;
}

void pg_flows_destroy(pg_flows *flows) {
    free(flows->waiting);
    free(flows);
}

static bool is_kept(uint32_t hash, uint32_t flags, uint32_t level) {
    return flags & PG_SAMPLED_HEAVY || pg_is_sampled(hash, level);
}

/* One that all of the samples reach, and at which they are together no larger than two. */
static uint32_t common_level(pg_tick_samples samples) {
    uint32_t level = 0;
    uint64_t conversations = 0;
    for (uint32_t at = 0; at < samples.count; at++) {
        level = PG_MAX(level, samples.list[at]->level);
        conversations += (uint64_t)samples.list[at]->flags_count << samples.list[at]->level;
    }
    while (conversations >> level > UINT64_C(2) * PG_SAMPLE_SIZE && level < DEEPEST_LEVEL)
        level++;
    return level;
}

/* A SYN by itself opens a new conversation between the same ends. */
static void note_flags(pg_flows *self, const pg_conversation_sample *sample, uint32_t level, uint16_t tick) {
    for (uint32_t at = 0; at < sample->flags_count; at++) {
        const uint32_t ahead = sample->flags[PG_MIN(at + PREFETCH_AHEAD, sample->flags_count - 1)].hash;
        __builtin_prefetch(pg_recent_set_of(&self->sent, ahead), 1);
        const pg_sampled_flags each = sample->flags[at];
        const bool opens =
            ((each.flags & PG_SENT_SYN * BOTH_ENDS) != 0) & !(each.flags & PG_SENT_ACK * BOTH_ENDS);
        if (level == 0 || is_kept(each.hash, each.flags, level))
            *pg_recent_flags_enter(&self->sent, each.hash, tick, opens ? 2 * GRACE : PG_RECENT_TICKS) |=
                (uint16_t)each.flags;
    }
}

static uint8_t *probes_of(pg_flows *self, const pg_conversation *record) {
    return &self->probers[pg_hash_address(record->key.address[record->sent[1].packets != 0], 0) %
                          (1 << PROBER_BITS)];
}

/* A busy link has many lone datagrams, which are not followed until their sender has sent a few. */
static void count_probes(pg_flows *self, const pg_conversation_sample *sample, int64_t tick) {
    for (const pg_conversation *each = sample->records; each < sample->records + sample->record_count;
         each++) {
        if (!(each->flags & PG_SAMPLED_AS_PROBE))
            continue;
        if ((uint64_t)(tick - self->probers_halved) >= PROBER_HALF_LIFE) {
            for (size_t at = 0; at < sizeof self->probers; at++)
                self->probers[at] /= 2;
            self->probers_halved = tick;
        }
        uint8_t *const probes = probes_of(self, each);
        *probes = (uint8_t)PG_MIN(*probes + 1, UINT8_MAX);
    }
}

static void hold_records(pg_flows *self, const pg_conversation_sample *sample, uint32_t level, int64_t tick) {
    if (self->waiting_count + sample->record_count > self->waiting_room)
        self->waiting =
            pg_realloc(self->waiting, self->waiting_room = 2 * self->waiting_count + sample->record_count,
                       sizeof *self->waiting);
    for (const pg_conversation *each = sample->records; each < sample->records + sample->record_count; each++)
        if (is_kept(each->hash, each->flags, level) &&
            (!(each->flags & PG_SAMPLED_AS_PROBE) || *probes_of(self, each) >= FEWEST_PROBES))
            self->waiting[self->waiting_count++] = (waiting_record){*each, tick};
}

void pg_flows_add(pg_flows *flows, const pg_tick *tick) {
    if (!flows->started) {
        flows->started = true;
        flows->started_at = flows->judged_to = tick->tick;
        flows->count = flows->earlier_count = 0;
        flows->tick_offset -= (uint16_t)tick->tick;
        memset(flows->levels, 0, sizeof flows->levels);
    }
    const uint32_t level = common_level(tick->samples);
    flows->levels[tick->tick % LEVEL_MEMORY].tick = tick->tick;
    flows->levels[tick->tick % LEVEL_MEMORY].level = level;
    for (uint32_t at = 0; at < tick->samples.count; at++) {
        note_flags(flows, tick->samples.list[at], level, (uint16_t)(tick->tick + flows->tick_offset));
        count_probes(flows, tick->samples.list[at], tick->tick);
        hold_records(flows, tick->samples.list[at], level, tick->tick);
    }
}

/* Some of those services are asked from their own port, in short messages. */
static bool is_amplified(const pg_conversation *record, uint32_t sender) {
    enum { REQUEST_BYTES = 120 };
    static const uint16_t ports[] = {7,   17,  19,   53,   69,   111,  123,  137,  161,   389,  427,
                                     520, 623, 1434, 1900, 3702, 5351, 5353, 5683, 11211, 47808};
    const uint16_t port = pg_conversation_port(&record->key, sender);
    return PG_PORT_IS_AMONG(port, ports) &&
           (port != pg_conversation_port(&record->key, !sender) ||
            record->sent[sender].bytes > record->sent[sender].packets * REQUEST_BYTES);
}

/* A record, with what is known of its conversation by now. */
typedef struct judging {
    pg_flows *flows;
    const waiting_record *from;
    uint32_t weight;
    uint32_t sent[PG_ENDS];
} judging;

static void add_flow(const judging *self, uint32_t sender, pg_flow_type type, bool answered, pg_probe probe) {
    const pg_conversation *const record = &self->from->record;
    const pg_conversation_key *const key = &record->key;
    pg_counter counter = record->sent[sender];
    /* The machine whose address was forged resets the SYN-ACK that it gets. */
    if (type == PG_FLOW_SYN && counter.packets && pg_sent_by(record->flags, sender) & PG_SENT_RST)
        counter = (pg_counter){counter.packets - 1, counter.bytes - counter.bytes / counter.packets};
    if (counter.packets == 0)
        return;
    self->flows->list[self->flows->count++] =
        (pg_flow){.address = {{key->address[sender][0], key->address[sender][1]},
                              {key->address[!sender][0], key->address[!sender][1]}},
                  .counter = counter,
                  .first = record->first,
                  .last = record->last,
                  .tick = self->from->tick,
                  .hash = record->hash,
                  .weight = self->weight,
                  .port = {pg_conversation_port(key, sender), pg_conversation_port(key, !sender)},
                  .version = pg_conversation_version(key),
                  .protocol = (uint8_t)(key->rest >> 32),
                  .type = (uint8_t)type,
                  .probe = (uint8_t)probe,
                  .answered = answered,
                  .accepted = self->sent[!sender] & PG_SENT_SYN_ACK,
                  .from_server = sender == ((record->flags & PG_SERVER_IS_END_1) != 0)};
}

/* A scanner may hear a server's banner, but so does a client that fetches a file by FTP. */
static pg_probe probe_of_completed(uint32_t by_caller, uint32_t by_other) {
    if (by_caller & PG_SENT_DATA)
        return PG_PROBE_SUCCEEDED;
    return !(by_other & PG_SENT_SYN_ACK) ? PG_PROBE_NONE
           : by_other & PG_SENT_DATA     ? PG_PROBE_POSSIBLE
                                         : PG_PROBE_LIKELY;
}

static void judge_tcp(const judging *self) {
    const uint32_t *const sent = self->sent, either = sent[0] | sent[1];
    const uint32_t here = self->from->record.flags;
    const bool established = either & PG_SENT_ACK;
    const uint32_t caller = (sent[1] & PG_SENT_SYN) != 0;
    if (established && here & PG_SENT_SYN * BOTH_ENDS) {
        add_flow(self, caller, here & PG_SENT_ACK * BOTH_ENDS ? PG_FLOW_STRAY_ACK : PG_FLOW_SYN, true,
                 probe_of_completed(sent[caller], sent[!caller]));
    } else if (established && here & PG_SENT_ACK * BOTH_ENDS) {
        const uint32_t sender = (pg_sent_by(here, 1) & PG_SENT_ACK) != 0;
        const bool known = either & HANDSHAKE || sent[!sender] & PG_SENT_ACK;
        const bool refused = !known && sent[!sender] & PG_SENT_RST;
        add_flow(self, sender, refused ? PG_FLOW_BARE_TCP : PG_FLOW_STRAY_ACK, known,
                 refused ? PG_PROBE_LIKELY : PG_PROBE_NONE);
    } else if (either & PG_SENT_SYN && (established || !(sent[caller] & PG_SENT_FIN))) {
        add_flow(self, caller, PG_FLOW_SYN, established, established ? PG_PROBE_NONE : PG_PROBE_LIKELY);
    } else if (either & PG_SENT_SYN_ACK && (established || !(either & PG_SENT_FIN))) {
        add_flow(self, (sent[1] & PG_SENT_SYN_ACK) != 0, PG_FLOW_SYN_ACK, established, PG_PROBE_NONE);
    } else if (!established) {
        const bool only_0_probes =
            (sent[0] & (PG_SENT_ANY | PG_SENT_RST)) == PG_SENT_ANY && sent[1] & PG_SENT_RST;
        const uint32_t sender = sent[1] & PG_SENT_ANY && !only_0_probes;
        add_flow(self, sender, PG_FLOW_BARE_TCP, false,
                 sent[sender] & PG_SENT_RST ? PG_PROBE_NONE : PG_PROBE_LIKELY);
    }
}

/* What goes to a client's port, or comes from a server's, may as well be an answer on a one-way tap. */
static pg_probe udp_probe(const pg_conversation *record, uint32_t sender, bool answered) {
    const pg_counter sent = record->sent[sender];
    const uint32_t from = pg_conversation_port(&record->key, sender),
                   to = pg_conversation_port(&record->key, !sender);
    const bool asks = sender == 1 || from == to;
    if (sent.packets > PG_PROBE_PACKETS || answered)
        return answered && asks && sent.packets <= PG_PROBE_PACKETS ? PG_PROBE_SUCCEEDED : PG_PROBE_NONE;
    const bool to_service = to < PG_CLIENT_PORTS || pg_port_rank_of(PG_TRANSPORT_UDP, to) != PG_RANK_UNKNOWN;
    if (sent.bytes > sent.packets * PG_PROBE_BYTES ||
        (from != to && pg_port_rank_of(PG_TRANSPORT_UDP, from) <= PG_RANK_SYSTEM))
        return PG_PROBE_NONE;
    return asks && to_service ? PG_PROBE_LIKELY : PG_PROBE_POSSIBLE;
}

static void judge_record(const judging *self) {
    const pg_conversation *const record = &self->from->record;
    const uint32_t kind = pg_conversation_kind(&record->key), protocol = (uint8_t)(record->key.rest >> 32);
    const bool answered = self->sent[0] & self->sent[1] & PG_SENT_ANY;
    if (kind == PG_TRANSPORT_TCP) {
        judge_tcp(self);
        return;
    }
    for (uint32_t sender = 0; sender < PG_ENDS; sender++)
        if (record->sent[sender].packets == 0)
            continue;
        else if (kind == PG_TRANSPORT_UDP)
            add_flow(self, sender, is_amplified(record, sender) ? PG_FLOW_AMPLIFIED : PG_FLOW_UDP, answered,
                     udp_probe(record, sender, answered));
        else if (protocol == PG_IP_UDP || protocol == PG_IP_TCP)
            add_flow(self, sender, PG_FLOW_FRAGMENTS, false, PG_PROBE_NONE);
        else if (protocol == PG_IP_ICMP || protocol == PG_IP_ICMPV6)
            add_flow(self, sender, PG_FLOW_ICMP, false, PG_PROBE_NONE);
        else
            add_flow(self, sender, PG_FLOW_OTHER, answered, PG_PROBE_NONE);
}

/* A conversation can be judged only if it was in the sample of every tick about it. */
static uint32_t level_since(const pg_flows *self, int64_t tick) {
    uint32_t level = 0;
    for (uint32_t at = 0; at < LEVEL_MEMORY; at++)
        level = self->levels[at].tick >= tick ? PG_MAX(level, self->levels[at].level) : level;
    return level;
}

static void start_list(pg_flows *self, pg_buffer_pool *pool) {
    const uint32_t kept = self->count - self->earlier_count;
    pg_flow *const list = pg_buffer_pool_take(pool, (kept + PG_ENDS * self->waiting_count) * sizeof *list);
    if (kept)
        memcpy(list, self->list + self->earlier_count, kept * sizeof *list);
    self->list = list;
    self->count = self->earlier_count = kept;
}

pg_judged_flows pg_flows_judge(pg_flows *flows, int64_t now, bool last, pg_buffer_pool *pool) {
    const int64_t start = flows->judged_to, end = PG_MAX(last ? now : now - GRACE, start);
    const uint32_t level = level_since(flows, start - GRACE);
    start_list(flows, pool);
    uint32_t done = 0;
    for (; done < flows->waiting_count && flows->waiting[done].tick < end; done++) {
        const uint32_t ahead =
            flows->waiting[PG_MIN(done + PREFETCH_AHEAD, flows->waiting_count - 1)].record.hash;
        __builtin_prefetch(pg_recent_set_of(&flows->sent, ahead));
        const pg_conversation *const record = &flows->waiting[done].record;
        if (!is_kept(record->hash, record->flags, level))
            continue;
        const uint32_t sent = record->flags | pg_recent_flags_get(&flows->sent, record->hash);
        judge_record(&(judging){flows,
                                &flows->waiting[done],
                                record->flags & PG_SAMPLED_HEAVY ? 1 : 1u << level,
                                {pg_sent_by(sent, 0), pg_sent_by(sent, 1)}});
    }
    flows->waiting_count -= done;
    if (flows->waiting_count)
        memmove(flows->waiting, flows->waiting + done, flows->waiting_count * sizeof *flows->waiting);
    flows->judged_to = end;
    if (last) {
        flows->started = false;
        flows->tick_offset += (uint16_t)(now + PG_RECENT_TICKS + 1);
    }
    return (pg_judged_flows){flows->list, flows->count, flows->earlier_count,      start, end,
                             now - GRACE, level > 0,    start == flows->started_at};
}

pg_transport pg_flow_transport(const pg_flow *flow) {
    switch (flow->protocol) {
    case PG_IP_TCP:
        return PG_TRANSPORT_TCP;
    case PG_IP_UDP:
        return PG_TRANSPORT_UDP;
    case PG_IP_SCTP:
        return PG_TRANSPORT_SCTP;
    case PG_IP_ICMP:
        return PG_TRANSPORT_ICMP;
    case PG_IP_ICMPV6:
        return PG_TRANSPORT_ICMPV6;
    default:
        return PG_TRANSPORT_OTHER;
    }
}

pg_address pg_flow_address(uint8_t version, const uint64_t address[2]) {
    const pg_conversation_key key = {{{address[0], address[1]}, {0, 0}},
                                     pg_conversation_rest(0, 0, version, 0)};
    return pg_conversation_address(&key, 0);
}
