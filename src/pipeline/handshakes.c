/* The part of handshakes.h that goes in order. */
#include "handshakes.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/packet/decoded.h"

#define LONGEST_IDLE (300 * PG_SECOND)
#define BOTH_CALLING (30 * PG_SECOND)  /* within which a SYN from each end is one simultaneous open */
#define BETWEEN_SWEEPS (5 * PG_SECOND) /* of a table that stays full */
#define STILL_OPEN UINT64_MAX

enum { FEWEST_CHAINS = 1024, CHAINS_A_CONVERSATION = 4, RECENT_SYNS = 1 << 14, PREFETCH_AHEAD = 16 };

typedef struct conversation {
    uint64_t ends;
    uint64_t first_packet, end_packet;
    int64_t last_time;
    uint32_t next; /* as in `chains` */
    bool ranks_second, closed;
    bool established; /* it has had more than SYNs and resets, which is all that a scan or a flood has */
} conversation;

typedef struct recent_syn {
    uint64_t ends;
    int64_t time;
} recent_syn;

struct pg_handshakes {
    atomic_uint references;
    bool keeps_past;
    _Atomic uint64_t first_without_room; /* a packet's number */
    pthread_mutex_t lock;                /* guards the rest */
    uint64_t followed;                   /* packets */
    int64_t next_sweep;
    conversation *list;
    uint32_t count, room;
    uint32_t *chains; /* one more than the index of the newest in each, or 0 */
    uint32_t chain_count;
    recent_syn recent[RECENT_SYNS]; /* those that agreed with the ports */
};

static uint32_t *chain_of(const pg_handshakes *self, uint64_t ends) {
    return &self->chains[ends & (self->chain_count - 1)];
}

static void link_in(pg_handshakes *self, uint32_t index) {
    uint32_t *chain = chain_of(self, self->list[index].ends);
    self->list[index].next = *chain;
    *chain = index + 1;
}

static void rebuild_chains(pg_handshakes *self) {
    for (self->chain_count = FEWEST_CHAINS; self->chain_count <= self->count * CHAINS_A_CONVERSATION;)
        self->chain_count *= 2;
    free(self->chains);
    self->chains = pg_alloc(self->chain_count, sizeof *self->chains);
    for (uint32_t index = 0; index < self->count; index++)
        link_in(self, index);
}

pg_handshakes *pg_handshakes_create(uint32_t room, bool keeps_past) {
    pg_handshakes *self = pg_alloc(1, sizeof *self);
    atomic_init(&self->references, 1);
    atomic_init(&self->first_without_room, UINT64_MAX);
    pthread_mutex_init(&self->lock, NULL);
    self->keeps_past = keeps_past;
    self->list = pg_alloc(self->room = room, sizeof *self->list);
    rebuild_chains(self);
    return self;
}

pg_handshakes *pg_handshakes_retain(pg_handshakes *self) {
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void pg_handshakes_release(pg_handshakes *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) > 1)
        return;
    pthread_mutex_destroy(&self->lock);
    free(self->chains);
    free(self->list);
    free(self);
}

bool pg_handshakes_had_room(const pg_handshakes *self, uint64_t packets) {
    return packets <= atomic_load_explicit(&self->first_without_room, memory_order_relaxed);
}

static void note_no_room(pg_handshakes *self, uint64_t packet) {
    if (pg_handshakes_had_room(self, packet + 1))
        atomic_store_explicit(&self->first_without_room, packet, memory_order_relaxed);
}

/* The one that holds the packet with that number. */
static inline conversation *find(const pg_handshakes *self, uint64_t ends, uint64_t packet) {
    for (uint32_t next = *chain_of(self, ends); next; next = self->list[next - 1].next) {
        conversation *known = &self->list[next - 1];
        if (known->ends == ends && known->first_packet <= packet)
            return packet < known->end_packet ? known : NULL;
    }
    return NULL;
}

static void keep_current(pg_handshakes *self, int64_t time, bool only_established) {
    uint32_t kept = 0;
    for (const conversation *known = self->list; known < self->list + self->count; known++)
        if (known->end_packet == STILL_OPEN && time - known->last_time < LONGEST_IDLE &&
            (!only_established || (known->established && !known->closed)))
            self->list[kept++] = *known;
    self->count = kept;
}

static void sweep(pg_handshakes *self, uint64_t packet, int64_t time) {
    keep_current(self, time, false);
    if (self->count > self->room / 4 * 3) {
        note_no_room(self, packet);
        keep_current(self, time, true);
    }
    self->next_sweep = self->count > self->room / 4 * 3 ? time + BETWEEN_SWEEPS : 0;
    rebuild_chains(self);
}

/* NULL where there is no room. */
static conversation *begin(pg_handshakes *self, uint64_t ends, uint64_t packet, int64_t time) {
    if (self->count == self->room && !self->keeps_past && time >= self->next_sweep)
        sweep(self, packet, time);
    if (self->count == self->room) {
        note_no_room(self, packet);
        return NULL;
    }
    const recent_syn *earlier = &self->recent[ends % RECENT_SYNS];
    self->list[self->count] =
        (conversation){.ends = ends,
                       .first_packet = packet,
                       .end_packet = STILL_OPEN,
                       .ranks_second = earlier->ends != ends || time - earlier->time > BOTH_CALLING};
    link_in(self, self->count++);
    if (self->count * CHAINS_A_CONVERSATION >= self->chain_count)
        rebuild_chains(self);
    return &self->list[self->count - 1];
}

/* For a packet that comes for the first time, and the conversation that was open between its ends. Returns
 * the one that the packet is part of. */
static conversation *follow(pg_handshakes *self, conversation *known, const pg_tcp_packet *tcp,
                            uint64_t packet, int64_t time) {
    const bool calls = (tcp->flags & (PG_TCP_SYN | PG_TCP_ACK)) == PG_TCP_SYN;
    if (known && (time - known->last_time >= LONGEST_IDLE || (calls && known->closed))) {
        known->end_packet = packet;
        known = NULL;
    }
    if (!known && tcp->syn == PG_SYN_RANKS_SECOND)
        known = begin(self, tcp->ends, packet, time);
    else if (!known && tcp->syn == PG_SYN_MAY_BE_CROSSED)
        self->recent[tcp->ends % RECENT_SYNS] = (recent_syn){tcp->ends, time};
    if (known) {
        known->last_time = PG_MAX(known->last_time, time);
        known->closed |= (tcp->flags & (PG_TCP_FIN | PG_TCP_RST)) != 0;
        known->established |= !(tcp->flags & (PG_TCP_SYN | PG_TCP_RST));
    }
    return known;
}

void pg_handshakes_mark(pg_handshakes *self, const pg_tcp_packets *packets, const pg_batch *batch,
                        const pg_batch_times *times) {
    pg_descriptor *const descriptors = (pg_descriptor *)batch->descriptors;
    pthread_mutex_lock(&self->lock);
    const uint32_t count = self->count || packets->any_syn ? packets->count : 0;
    for (uint32_t at = 0; at < count && packets->list[at].index < batch->count; at++) {
        __builtin_prefetch(chain_of(self, packets->list[PG_MIN(at + PREFETCH_AHEAD, count - 1)].ends));
        const pg_tcp_packet *tcp = &packets->list[at];
        const uint64_t packet = batch->first_packet + tcp->index;
        conversation *known = find(self, tcp->ends, packet);
        if (PG_LIKELY(!known && tcp->syn == PG_SYN_NONE))
            continue;
        if (packet >= self->followed)
            known = follow(self, known, tcp, packet, pg_batch_time(times, tcp->index));
        /* With no room for its conversation, a SYN still speaks for itself. */
        if (known ? known->ranks_second : tcp->syn == PG_SYN_RANKS_SECOND)
            descriptors[tcp->index].flags |= PG_SERVER_RANKS_SECOND;
    }
    self->followed = PG_MAX(self->followed, batch->first_packet + batch->count);
    pthread_mutex_unlock(&self->lock);
}
