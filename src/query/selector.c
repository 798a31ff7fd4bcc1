/* The filter goes first, since it takes 64 packets at a time and needs no decoding. */
#include "selector.h"

#include <stdlib.h>
#include <strings.h>

#include "portglow/counters/conversation.h"
#include "portglow/packet/bpf.h"
#include "portglow/packet/decode.h"

_Static_assert((int)PG_RUN_PACKETS <= (int)PG_SELECTOR_PACKETS, "a run of kept headers is chosen at once");

enum { KNOWN_CONVERSATIONS = 1 << 16 };

typedef enum verdict { VERDICT_UNKNOWN, VERDICT_NO, VERDICT_YES } verdict;

struct pg_selector {
    const pg_packet_archive *archive;
    const pg_selection *selection;
    const pg_rules *rules;
    pg_packet_conditions test;
    pg_bpf *bpf;                  /* or NULL */
    uint8_t links[PG_MOST_LINKS]; /* a verdict each */
    uint64_t *named;              /* by a conversation's hash: that hash, with the answer as its lowest bit */
    uint64_t seed;
    bool lacked_bytes;

    pg_descriptor descriptors[PG_SELECTOR_PACKETS];
    int64_t stamps[PG_SELECTOR_PACKETS], times[PG_SELECTOR_PACKETS];
};

pg_selector *pg_selector_create(const pg_packet_archive *archive, const pg_selection *selection,
                                pg_error *error) {
    pg_bpf *bpf = *selection->filter ? pg_bpf_create(selection->filter, error) : NULL;
    if (*selection->filter && !bpf)
        return NULL;
    pg_selector *self = pg_alloc(1, sizeof *self);
    self->archive = archive;
    self->selection = selection;
    self->rules = pg_rules_or_default(archive->rules);
    self->test = pg_selection_packet_conditions(selection);
    self->bpf = bpf;
    self->named = *selection->name ? pg_alloc(KNOWN_CONVERSATIONS, sizeof *self->named) : NULL;
    self->seed = pg_conversation_seed();
    return self;
}

void pg_selector_destroy(pg_selector *self) {
    if (!self)
        return;
    pg_bpf_destroy(self->bpf);
    free(self->named);
    free(self);
}

void pg_selector_forget_names(pg_selector *self) {
    self->seed = pg_random(&self->seed);
}

bool pg_selector_lacked_bytes(const pg_selector *self) {
    return self->lacked_bytes;
}

/* `asked` is the name by which it was called, or empty. */
static bool machine_has_name(const pg_selector *self, const pg_address *address, const char *asked) {
    const char *known = pg_hosts_file_find(self->archive->hosts_file, address),
               *wanted = self->selection->name;
    if (!known && *asked && !pg_address_parse(asked, &(pg_address){0}))
        known = asked;
    if (known)
        return strcasecmp(known, wanted) == 0;
    return self->archive->names &&
           strcasecmp(pg_names_machine(self->archive->names, address).text, wanted) == 0;
}

static bool conversation_has_name(const pg_selector *self, const pg_conversation_packet *keyed) {
    pg_conversation record = pg_conversation_blank(&keyed->key, 0);
    record.flags = keyed->flags;
    const pg_conversation_info info = pg_conversation_describe(&record, (pg_counter){0});
    pg_name asked = {0};
    if (self->archive->names && info.transport != PG_TRANSPORT_NONE)
        asked = pg_names_conversation(self->archive->names, info.transport, &info.client, info.client_port,
                                      &info.server, info.server_port);
    return machine_has_name(self, &info.server, asked.text) || machine_has_name(self, &info.client, "");
}

static __attribute__((noinline)) bool has_name(pg_selector *self, const uint8_t *bytes,
                                               pg_descriptor descriptor) {
    const pg_decoded packet = pg_decode(bytes, descriptor, self->archive->tunnels);
    if (packet.addresses == PG_ABSENT)
        return false;
    const pg_conversation_packet keyed = pg_conversation_packet_of(self->rules, bytes, descriptor, &packet);
    const uint64_t hash =
        pg_conversation_hash(&keyed.key, self->seed + (keyed.flags & PG_SERVER_IS_END_1)) & ~UINT64_C(1);
    uint64_t *known = &self->named[hash / 2 % KNOWN_CONVERSATIONS];
    if ((*known ^ hash) > 1)
        *known = hash | conversation_has_name(self, &keyed);
    return *known & 1;
}

static inline bool is_on_link(pg_selector *self, uint8_t link) {
    if (self->links[link] == VERDICT_UNKNOWN)
        self->links[link] = pg_link_table_has_name(self->archive->links, link, self->selection->link)
                                ? VERDICT_YES
                                : VERDICT_NO;
    return self->links[link] == VERDICT_YES;
}

/* pg_decode, with its two paths kept apart so that the usual packet's fields never leave the registers. */
static inline bool packet_holds(const pg_selector *self, const uint8_t *bytes, pg_descriptor descriptor) {
    pg_walk walk = pg_walk_start(bytes, descriptor, self->archive->tunnels);
    if (PG_LIKELY(descriptor.link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
        return pg_packet_conditions_hold(&self->test, self->rules, bytes, descriptor, &walk.packet);
    const pg_decoded packet = pg_decode_any(bytes, descriptor, self->archive->tunnels);
    return pg_packet_conditions_hold(&self->test, self->rules, bytes, descriptor, &packet);
}

/* Those of the `candidates` that meet every condition but the filter. */
static uint64_t narrow(pg_selector *self, const uint8_t *bytes, const pg_descriptor *descriptors,
                       uint64_t candidates) {
    const bool decodes = self->test.has_conditions, by_link = *self->selection->link,
               by_name = self->named != NULL;
    if (!decodes && !by_link && !by_name)
        return candidates;
    uint64_t chosen = 0;
    for (; candidates; candidates &= candidates - 1) {
        const uint32_t at = (uint32_t)__builtin_ctzll(candidates);
        const pg_descriptor descriptor = descriptors[at];
        bool holds = !by_link || is_on_link(self, descriptor.interface);
        if (decodes)
            holds &= packet_holds(self, bytes + descriptor.offset, descriptor);
        if (by_name && holds)
            holds = has_name(self, bytes + descriptor.offset, descriptor);
        chosen |= (uint64_t)holds << at;
    }
    return chosen;
}

/* On packets [first, first + count) of a run, as far as they were kept. */
static pg_bpf_verdicts filter_kept(pg_selector *self, const pg_kept_run *run, uint32_t first,
                                   uint32_t count) {
    const pg_descriptor *whole = run->descriptors + first;
    pg_descriptor cut[PG_BPF_BLOCK];
    memcpy(cut, whole, count * sizeof *cut);
    for (uint32_t at = 0; at < count; at++)
        cut[at].captured = whole[at + 1].offset - whole[at].offset;
    pg_bpf_verdicts verdicts = pg_bpf_select(self->bpf, run->bytes, cut, count);
    for (uint64_t left = verdicts.clipped; left; left &= left - 1)
        if (cut[__builtin_ctzll(left)].captured == whole[__builtin_ctzll(left)].captured)
            verdicts.clipped ^= left & -left;
    return verdicts;
}

static uint64_t filter_captured(pg_selector *self, const uint8_t *bytes, const pg_descriptor *descriptors,
                                uint32_t count) {
    const pg_bpf_verdicts verdicts = pg_bpf_select(self->bpf, bytes, descriptors, count);
    for (uint64_t left = verdicts.clipped; left && !self->lacked_bytes; left &= left - 1) {
        const pg_descriptor *packet = &descriptors[__builtin_ctzll(left)];
        self->lacked_bytes = packet->captured < packet->length;
    }
    return verdicts.accepted;
}

/* Kept packets come from memory, and a filter's pass over them is too brief for the processor to notice. */
static void prefetch_next(const pg_kept_run *run, uint32_t first) {
    enum { LINE = 64 };
    const pg_descriptor *descriptors = run->descriptors;
    const uint32_t next = first + PG_BPF_BLOCK, later = next + PG_BPF_BLOCK;
    if (next >= run->count)
        return;
    for (uint32_t at = later; at < PG_MIN(later + PG_BPF_BLOCK, run->count); at += LINE / sizeof *descriptors)
        __builtin_prefetch(&descriptors[at]);
    const uint32_t end = descriptors[PG_MIN(later, run->count)].offset;
    for (uint32_t at = descriptors[next].offset; at < end; at += LINE)
        __builtin_prefetch(run->bytes + at, 0, 2);
}

/* `run` is the batch's, or NULL where it has every captured byte. */
static bool choose(pg_selector *self, const pg_batch *batch, const pg_kept_run *run, int64_t shift,
                   pg_batch *chosen) {
    uint64_t sets[PG_SELECTOR_PACKETS / PG_BPF_BLOCK];
    uint32_t count = 0;
    for (uint32_t first = 0; first < batch->count; first += PG_BPF_BLOCK) {
        const uint32_t size = PG_MIN(batch->count - first, (uint32_t)PG_BPF_BLOCK);
        const pg_descriptor *descriptors = batch->descriptors + first;
        pg_bpf_verdicts verdicts = {UINT64_MAX >> (PG_BPF_BLOCK - size), 0};
        if (run)
            prefetch_next(run, first);
        if (self->bpf && run)
            verdicts = filter_kept(self, run, first, size);
        else if (self->bpf)
            verdicts.accepted = filter_captured(self, batch->bytes, descriptors, size);
        const uint64_t set = narrow(self, batch->bytes, descriptors, verdicts.accepted | verdicts.clipped);
        if (set & verdicts.clipped)
            return false;
        sets[first / PG_BPF_BLOCK] = set;
        count += (uint32_t)__builtin_popcountll(set);
    }
    *chosen = (pg_batch){.bytes = batch->bytes,
                         .descriptors = batch->descriptors,
                         .stamps = batch->stamps,
                         .times = batch->times,
                         .count = count};
    if (count == batch->count && shift == 0)
        return true;
    for (uint32_t first = 0, to = 0; first < batch->count; first += PG_BPF_BLOCK)
        for (uint64_t set = sets[first / PG_BPF_BLOCK]; set; set &= set - 1, to++) {
            const uint32_t at = first + (uint32_t)__builtin_ctzll(set);
            self->descriptors[to] = batch->descriptors[at];
            self->times[to] = batch->times[at] + shift;
            if (!run)
                self->stamps[to] = batch->stamps[at];
        }
    chosen->descriptors = self->descriptors;
    chosen->stamps = run ? NULL : self->stamps;
    chosen->times = self->times;
    return true;
}

pg_batch pg_selector_choose(pg_selector *self, const pg_batch *batch) {
    pg_batch chosen;
    choose(self, batch, NULL, 0, &chosen);
    return chosen;
}

bool pg_selector_choose_kept(pg_selector *self, const pg_kept_run *run, int64_t shift, pg_batch *chosen) {
    const pg_batch batch = pg_kept_run_batch(run);
    return choose(self, &batch, run, shift, chosen);
}
