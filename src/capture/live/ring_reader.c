#include "ring_reader.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if_arp.h>
#include <pcap/sll.h>
#include <stdlib.h>

#include "merged_frame.h"
#include "portglow/packet/header_block.h"
#include "router_advertisement.h"
#include "size_ring.h"

enum {
    OTHER_DEVICE_PACKETS = 4096, /* at a time, from what is not a packet socket */
    KERNEL_HEADER = 88,          /* about what the ring adds to each packet */
    LINK_HEADERS = 22,           /* that a frame may have beyond its MTU: Ethernet's, and two tags */
    MAC_ADDRESSES = 12
};

struct pg_ring_reader {
    pg_interfaces *interfaces;
    pg_topology topology; /* a copy of the interfaces' */
    uint32_t topology_version;
    pg_device_info device; /* the last that was looked up */
    bool describes_udp;    /* the kernel does, so what it withholds is to be fragmented */

    struct bpf_program
        filter; /* for the present frame's packets; of no length where the kernel has judged them */
    uint32_t filter_room;

    uint8_t *saved_bytes; /* a frame as -w saves it, until the first of its packets is stored */
    pg_descriptor saved;
    uint8_t *trial_bytes; /* a copy of a merged frame, which is cut to see which of its packets count */
    bool *verdicts;       /* on each of those */
    uint32_t verdict_room;

    /* Packets taken from the kernel may fill several blocks, and a batch lies in one. */
    pg_header_block **blocks; /* the last is being filled */
    uint32_t block_count, block_room;
    uint32_t unread_packet; /* where the next batch begins in the first */
    size_t held;
};

/* What one call of pcap_dispatch works with. */
typedef struct dispatch {
    pg_ring_reader *reader;
    const pg_pcap_handle *handle;
    pg_ring_slot *slot, *next_slot; /* the second is prepared */
    uint32_t slots_left;            /* from the next on */
    bool next_is_wanted;
    pg_segment_sizes *sizes;
    uint32_t shortest_merged; /* frame that the kernel has told of */
    uint32_t longest_plain;   /* frame that needs only copying */
    pg_header_block *block;
    pg_descriptor descriptor; /* what its packets have in common */
    pg_tunnels tunnels;
    int64_t stamp_unit;
    bool whole;
    uint32_t ring_bytes;
} dispatch;

pg_ring_reader *pg_ring_reader_create(pg_interfaces *interfaces) {
    pg_ring_reader *self = pg_alloc(1, sizeof *self);
    self->interfaces = interfaces;
    self->describes_udp = pg_size_ring_describes_udp();
    return self;
}

void pg_ring_reader_destroy(pg_ring_reader *reader) {
    for (uint32_t index = 0; index < reader->block_count; index++)
        pg_header_block_release(reader->blocks[index]);
    free(reader->blocks);
    free(reader->saved_bytes);
    free(reader->trial_bytes);
    free(reader->verdicts);
    free(reader->filter.bf_insns);
    free(reader->topology.devices);
    free(reader);
}

static __attribute__((noinline)) pg_header_block *add_block(pg_ring_reader *self, bool whole,
                                                            uint32_t bytes) {
    if (self->block_count == self->block_room) {
        self->block_room = 2 * self->block_room + 2;
        self->blocks = pg_realloc(self->blocks, self->block_room, sizeof(pg_header_block *));
    }
    pg_header_block *block = pg_header_block_create(whole, bytes);
    if (self->interfaces->desc.keep_frames)
        pg_header_block_keep_frames(block);
    self->held += block->size;
    return self->blocks[self->block_count++] = block;
}

/* Leaves `extra` bytes free in the packet's block. */
PG_SHARED void store(dispatch *job, const uint8_t *packet, pg_descriptor descriptor, int64_t stamp,
                     uint32_t extra) {
    const uint32_t bytes =
        job->whole ? descriptor.captured : pg_header_bytes(packet, descriptor, job->tunnels);
    if (!PG_LIKELY(job->block && pg_header_block_fits(job->block, bytes + extra)))
        job->block = add_block(job->reader, job->whole, bytes + extra);
    pg_header_block_append(job->block, packet, bytes, descriptor, stamp);
}

PG_SHARED pg_descriptor describe(dispatch *job, const struct pcap_pkthdr *header) {
    pg_descriptor descriptor = job->descriptor;
    descriptor.captured = header->caplen;
    descriptor.length = header->len;
    job->ring_bytes += header->caplen + KERNEL_HEADER;
    return descriptor;
}

PG_SHARED int64_t stamp_of(const dispatch *job, const struct pcap_pkthdr *header) {
    return header->ts.tv_sec * PG_SECOND + header->ts.tv_usec * job->stamp_unit;
}

/* For what is not a packet socket. */
static void take_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *packet) {
    dispatch *job = (dispatch *)(void *)context;
    store(job, packet, describe(job, header), stamp_of(job, header), 0);
}

static const pg_device_info *device_at(pg_ring_reader *self, uint32_t index) {
    if (self->device.index != index) {
        const pg_device_info *found = pg_topology_find(&self->topology, index);
        self->device = found ? *found : (pg_device_info){.index = index};
    }
    return &self->device;
}

static struct sll_header cooked_header(const struct sockaddr_ll *address) {
    struct sll_header cooked = {htons(address->sll_pkttype),
                                htons(address->sll_hatype),
                                htons(address->sll_halen),
                                {0},
                                address->sll_protocol};
    memcpy(cooked.sll_addr, address->sll_addr, PG_MIN(address->sll_halen, sizeof cooked.sll_addr));
    return cooked;
}

/* A frame in the ring, or one of its packets. */
typedef struct frame {
    const uint8_t *bytes;
    pg_descriptor descriptor;
} frame;

/* The ring may be written over until libpcap's callback returns. */
static uint8_t *writable(pg_ring_slot *slot, const uint8_t *bytes) {
    return (uint8_t *)slot + (bytes - (uint8_t *)slot);
}

static void move_start(frame *moved, const uint8_t *start) {
    moved->descriptor.captured += (uint32_t)(moved->bytes - start);
    moved->descriptor.length += (uint32_t)(moved->bytes - start);
    moved->bytes = start;
}

/* On `any`, Ethernet frames stay as they are, and so do bare IP packets. Others get a cooked header. */
static void choose_link(frame *found, pg_ring_slot *slot) {
    const struct sockaddr_ll *address = pg_ring_slot_address(slot);
    if (address->sll_hatype == ARPHRD_ETHER || address->sll_hatype == ARPHRD_LOOPBACK)
        return;
    uint8_t *const network =
        PG_MIN((uint8_t *)slot + slot->tp_net, writable(slot, found->bytes) + found->descriptor.captured);
    const uint32_t protocol = ntohs(address->sll_protocol);
    const bool bare = network == found->bytes && (protocol == PG_TYPE_IPV4 || protocol == PG_TYPE_IPV6);
    found->descriptor.link = bare ? PG_LINK_RAW : PG_LINK_SLL;
    if (bare)
        return;
    const struct sll_header cooked = cooked_header(address);
    move_start(found, memcpy(network - sizeof cooked, &cooked, sizeof cooked));
}

/* A capture of `any` has cooked headers throughout, as tcpdump's has, since libpcap reads no mixed file. */
static void save_frame(dispatch *job, frame saved) {
    pg_ring_reader *self = job->reader;
    if (!self->saved_bytes)
        self->saved_bytes = pg_alloc(PG_RING_BLOCK_SIZE + SLL_HDR_LEN, 1);
    uint32_t added = 0;
    if (job->handle->any && saved.descriptor.link != PG_LINK_SLL) {
        const struct sll_header cooked = cooked_header(pg_ring_slot_address(job->slot));
        memcpy(self->saved_bytes, &cooked, added = sizeof cooked);
        if (saved.descriptor.link == PG_LINK_ETHERNET && saved.descriptor.captured >= MAC_ADDRESSES + 2) {
            /* The frame's own type may be that of a tag, which the kernel's protocol leaves out. */
            const bool typed =
                (saved.bytes[MAC_ADDRESSES] << 8 | saved.bytes[MAC_ADDRESSES + 1]) > PG_LONGEST_802_3;
            added -= typed ? 2 : 0;
            move_start(&saved, saved.bytes + MAC_ADDRESSES + (typed ? 0 : 2));
        }
        saved.descriptor.link = PG_LINK_SLL;
    }
    memcpy(self->saved_bytes + added, saved.bytes, saved.descriptor.captured);
    self->saved = saved.descriptor;
    self->saved.captured += added;
    self->saved.length += added;
}

static void choose_filter(const dispatch *job, const uint8_t *start, bool merged) {
    pg_ring_reader *self = job->reader;
    const pg_socket_filter *filter = &job->handle->filter;
    const bool judged = job->slot->tp_len <= filter->longest_judged && !(merged && filter->judge_segments);
    self->filter.bf_len = judged ? 0 : filter->whole.bf_len;
    if (judged)
        return;
    if (self->filter.bf_len > self->filter_room)
        self->filter.bf_insns = pg_realloc(self->filter.bf_insns, self->filter_room = self->filter.bf_len,
                                           sizeof(struct bpf_insn));
    const uint8_t *network = (const uint8_t *)job->slot + job->slot->tp_net;
    pg_socket_filter_for_frame(filter, job->slot, (uint32_t)(network - start), self->filter.bf_insns);
}

/* Ask once for each packet. */
static bool counts(const dispatch *job, frame packet, int64_t stamp) {
    const pg_ring_reader *self = job->reader;
    return (!self->filter.bf_len || bpf_filter(self->filter.bf_insns, packet.bytes, packet.descriptor.length,
                                               packet.descriptor.captured)) &&
           !(self->device.wire &&
             pg_duplicates_seen(self->interfaces->duplicates, self->device.wire, self->device.index,
                                packet.bytes, packet.descriptor, stamp));
}

static void store_with_saved(dispatch *job, frame packet, int64_t stamp) {
    pg_ring_reader *self = job->reader;
    store(job, packet.bytes, packet.descriptor, stamp, self->saved.captured);
    if (job->block->frames)
        pg_header_block_set_frame(job->block, self->saved_bytes, self->saved);
    self->saved = (pg_descriptor){0};
}

static void store_alone(dispatch *job, frame packet, int64_t stamp) {
    if (job->reader->interfaces->desc.keep_frames)
        save_frame(job, packet);
    store_with_saved(job, packet, stamp);
}

static bool next_packet(pg_merged_frame *merged, frame *packet) {
    return (packet->bytes = pg_merged_frame_next(merged, &packet->descriptor)) != NULL;
}

/* Fills `verdicts`, and leaves the frame unspoilt. Returns whether all of its packets count. */
static bool judge_packets(const dispatch *job, frame found, pg_merged_frame trial, int64_t stamp) {
    pg_ring_reader *self = job->reader;
    const uint32_t most = trial.payload_length / trial.segment_size + 1;
    if (most > self->verdict_room)
        self->verdicts = pg_realloc(self->verdicts, self->verdict_room = most, sizeof *self->verdicts);
    if (!self->trial_bytes)
        self->trial_bytes = pg_alloc(PG_RING_BLOCK_SIZE + SLL_HDR_LEN, 1);
    memcpy(self->trial_bytes, found.bytes, found.descriptor.captured);
    trial.payload = self->trial_bytes + (trial.payload - found.bytes);
    bool all = true, *verdict = self->verdicts;
    for (frame packet; next_packet(&trial, &packet); verdict++)
        all &= *verdict = counts(job, packet, stamp);
    return all;
}

/* A merged frame is saved as it is only where all of its packets count. */
static void store_packets(dispatch *job, frame found, pg_merged_frame *merged, int64_t stamp) {
    pg_ring_reader *self = job->reader;
    const pg_live_desc *desc = &self->interfaces->desc;
    const bool saving = desc->keep_frames && !desc->save_packets;
    const bool judged = saving && (self->filter.bf_len || self->device.wire);
    const bool entire = judged ? judge_packets(job, found, *merged, stamp) : saving;
    if (entire)
        save_frame(job, found);
    frame packet;
    for (uint32_t number = 0; next_packet(merged, &packet); number++)
        if (entire)
            store_with_saved(job, packet, stamp);
        else if (judged ? self->verdicts[number] : counts(job, packet, stamp))
            store_alone(job, packet, stamp);
}

/* A frame that the kernel has not described may still be too long for the wire. A card's LRO may give it a
 * size and no kind, or neither. */
static bool open_undescribed(const dispatch *job, pg_merged_frame *merged, frame found, pg_merging merging) {
    const bool too_long = merging.mtu && found.descriptor.length > merging.mtu + LINK_HEADERS;
    uint8_t *const bytes = writable(job->slot, found.bytes);
    merging.udp = true;
    if ((merging.segment_size ? !job->reader->describes_udp : too_long) &&
        pg_merged_frame_open(merged, bytes, found.descriptor, merging))
        return true;
    merging.udp = false;
    merging.segment_size = job->reader->device.lro ? merging.segment_size : 0;
    return (merging.segment_size || too_long) &&
           pg_merged_frame_open(merged, bytes, found.descriptor, merging);
}

static bool open_merged(const dispatch *job, pg_merged_frame *merged, frame found, pg_frame_note note) {
    const pg_ring_reader *self = job->reader;
    const uint8_t *network = (const uint8_t *)job->slot + job->slot->tp_net;
    const pg_merging merging = {.segment_size = note.segment_size,
                                .mtu = self->device.mtu,
                                .transport =
                                    note.transport ? (uint32_t)(network - found.bytes) + note.transport : 0,
                                .udp = note.kind == PG_FRAME_UDP,
                                .tunnels = self->interfaces->known_tunnels};
    if (note.kind == PG_FRAME_TCP || note.kind == PG_FRAME_UDP)
        return pg_merged_frame_open(merged, writable(job->slot, found.bytes), found.descriptor, merging);
    return (note.kind == PG_FRAME_UNKNOWN || self->device.lro) &&
           open_undescribed(job, merged, found, merging);
}

static __attribute__((noinline)) void take_unusual_frame(dispatch *job, const struct pcap_pkthdr *header,
                                                         const uint8_t *packet) {
    pg_ring_slot *const slot = job->slot;
    frame found = {packet, describe(job, header)};
    if (!job->next_is_wanted)
        return;
    const pg_frame_note note = slot->tp_len >= job->shortest_merged
                                   ? pg_segment_sizes_find(job->sizes, slot)
                                   : (pg_frame_note){.kind = PG_FRAME_SINGLE};
    if (device_at(job->reader, (uint32_t)pg_ring_slot_address(slot)->sll_ifindex)->covered)
        return;
    if (job->handle->any)
        choose_link(&found, slot);

    const int64_t stamp = stamp_of(job, header);
    pg_merged_frame merged;
    const bool split = open_merged(job, &merged, found, note) && pg_merged_frame_has_several(&merged);
    choose_filter(job, found.bytes, split);
    if (split)
        store_packets(job, found, &merged, stamp);
    else if (counts(job, found, stamp))
        store_alone(job, found, stamp);
}

static void learn(void *learned, pg_prefix prefix) {
    pg_learned_networks_add(learned, prefix);
}

/* The kernel has taken off one VLAN tag, and says where the network's header is. */
PG_SHARED void look_for_router(const dispatch *job, const pg_ring_slot *slot) {
    const uint8_t *network = (const uint8_t *)slot + slot->tp_net;
    const uint32_t end = slot->tp_mac + slot->tp_snaplen, size = end - PG_MIN(end, slot->tp_net);
    if (PG_LIKELY(!pg_may_be_router_advertisement(network, size)))
        return;
    pg_interfaces *interfaces = job->reader->interfaces;
    if (interfaces->desc.local && pg_ring_slot_address(slot)->sll_protocol == htons(PG_TYPE_IPV6))
        pg_router_advertisement_visit(network, size, learn, &interfaces->learned);
}

static void take_frame(u_char *context, const struct pcap_pkthdr *header, const u_char *packet) {
    enum { SLOTS_AHEAD = 8 }; /* if they are as long as this one */
    dispatch *job = (dispatch *)(void *)context;
    pg_ring_slot *const slot = job->slot = job->next_slot;
    const uint8_t *ahead = (uint8_t *)slot + (size_t)SLOTS_AHEAD * slot->tp_next_offset;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + slot->tp_mac);
    look_for_router(job, slot);
    if (PG_LIKELY(job->next_is_wanted && header->len <= job->longest_plain))
        store(job, packet, describe(job, header), stamp_of(job, header), 0);
    else
        take_unusual_frame(job, header, packet);
    if (--job->slots_left == 0)
        return;
    job->next_slot = (void *)((uint8_t *)slot + slot->tp_next_offset);
    job->next_is_wanted = pg_ring_slot_prepare(job->next_slot);
}

static uint32_t longest_plain_frame(pg_ring_reader *self, const pg_pcap_handle *handle) {
    const pg_device_info *device = device_at(self, handle->index);
    if (handle->any || device->wire || device->covered)
        return 0;
    return handle->filter.longest_judged;
}

static int dispatch_block(dispatch *job, pg_ring_block block) {
    pg_ring_reader *self = job->reader;
    if (self->topology_version != self->interfaces->topology_version) {
        self->topology_version = pg_interfaces_copy_topology(self->interfaces, &self->topology);
        self->device = (pg_device_info){0};
    }
    job->shortest_merged = pg_segment_sizes_update(job->sizes);
    job->longest_plain = PG_MIN(longest_plain_frame(self, job->handle), job->shortest_merged - 1);
    job->next_slot = block.first;
    job->slots_left = block.frames;
    job->next_is_wanted = pg_ring_slot_prepare(block.first);
    return pcap_dispatch(job->handle->pcap, (int)block.frames, take_frame, (u_char *)job);
}

/* One frame of each block is sample enough to tell a mirror port by. */
static void note_addressee(pg_interface *interface, const pg_ring_slot *slot) {
    const uint8_t type = pg_ring_slot_address(slot)->sll_pkttype;
    atomic_fetch_add_explicit(&interface->foreign_lead,
                              (type == PACKET_OTHERHOST) - (type == PACKET_HOST || type == PACKET_OUTGOING),
                              memory_order_relaxed);
}

bool pg_ring_reader_read(pg_ring_reader *reader, uint32_t interface, pg_pcap_handle *handle,
                         uint32_t *bytes) {
    const pg_ring_block block =
        handle->packet_socket ? pg_kernel_ring_take_block(&handle->ring) : (pg_ring_block){0};
    *bytes = 0;
    if (handle->packet_socket && !block.first)
        return true;
    if (block.first)
        note_addressee(&reader->interfaces->list[interface], block.first);
    const pg_live_desc *desc = &reader->interfaces->desc;
    dispatch job = {.reader = reader,
                    .handle = handle,
                    .sizes = reader->interfaces->list[interface].sizes,
                    .descriptor = {.link = handle->link,
                                   .flags = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? PG_BIG_ENDIAN : 0,
                                   .interface = reader->interfaces->list[interface].link},
                    .tunnels = desc->tunnels,
                    .stamp_unit = handle->stamp_unit,
                    .whole = desc->whole_packets || reader->interfaces->payloads_wanted};
    if (reader->block_count && reader->blocks[reader->block_count - 1]->whole == job.whole)
        job.block = reader->blocks[reader->block_count - 1];
    errno = 0;
    const int taken = block.first
                          ? dispatch_block(&job, block)
                          : pcap_dispatch(handle->pcap, OTHER_DEVICE_PACKETS, take_packet, (u_char *)&job);
    *bytes = job.ring_bytes;
    return taken >= 0 || errno == EAGAIN; /* which nflog gives as a failure */
}

bool pg_ring_reader_next_batch(pg_ring_reader *reader, pg_batch *batch) {
    for (; reader->block_count; reader->unread_packet = 0) {
        pg_header_block *block = reader->blocks[0];
        if (reader->unread_packet < block->count) {
            pg_learned_networks_flag(&reader->interfaces->learned, block, reader->unread_packet,
                                     reader->interfaces->desc.tunnels);
            *batch = pg_header_block_batch(block, reader->unread_packet, block->count);
            reader->unread_packet = block->count;
            return true;
        }
        if (reader->block_count == 1)
            break;
        reader->held -= block->size;
        pg_header_block_release(block);
        memmove(reader->blocks, reader->blocks + 1, --reader->block_count * sizeof(pg_header_block *));
    }
    return false;
}

size_t pg_ring_reader_held(const pg_ring_reader *reader) {
    return reader->held;
}
