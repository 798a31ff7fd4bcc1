#include "ring_reader.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if_arp.h>
#include <pcap/sll.h>
#include <stdlib.h>

#include "portglow/packet/header_block.h"
#include "segment_estimate.h"

enum {
    OTHER_DEVICE_PACKETS = 4096, /* at a time, from what is not a packet socket */
    KERNEL_HEADER = 88,          /* about what the ring adds to each packet */
    LINK_HEADERS = 22,           /* that a frame may have beyond its MTU: Ethernet's, and two tags */
    MAC_ADDRESSES = 12,
    GSO_UDP_L4 = 5 /* headers before Linux 6.2 lack it */
};

struct pg_ring_reader {
    pg_interfaces *interfaces;
    pg_topology topology; /* a copy of the interfaces' */
    uint32_t topology_version;
    pg_device_info device; /* the last that was looked up */
    pg_segment_estimates estimates;

    struct bpf_program
        filter; /* for the present frame's packets; of no length where the kernel has judged them */
    uint32_t filter_room;

    uint8_t *saved_bytes; /* a frame as -w saves it, until the first of its packets is stored */
    pg_descriptor saved;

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
    bool next_is_plain;
    uint32_t longest_plain; /* frame that needs only copying, unless it is merged */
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
    return self;
}

void pg_ring_reader_destroy(pg_ring_reader *reader) {
    for (uint32_t index = 0; index < reader->block_count; index++)
        pg_header_block_release(reader->blocks[index]);
    free(reader->blocks);
    free(reader->saved_bytes);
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

/* A frame in the ring, which may be written over until libpcap's callback returns. */
typedef struct frame {
    uint8_t *bytes;
    pg_descriptor descriptor;
} frame;

static void move_start(frame *moved, uint8_t *start) {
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
        PG_MIN((uint8_t *)slot + slot->tp_net, found->bytes + found->descriptor.captured);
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

static void store_once(dispatch *job, const uint8_t *packet, pg_descriptor descriptor, int64_t stamp) {
    pg_ring_reader *self = job->reader;
    if (self->filter.bf_len &&
        !bpf_filter(self->filter.bf_insns, packet, descriptor.length, descriptor.captured))
        return;
    if (self->device.wire && pg_duplicates_seen(self->interfaces->duplicates, self->device.wire,
                                                self->device.index, packet, descriptor, stamp))
        return;
    store(job, packet, descriptor, stamp, self->saved.captured);
    if (job->block->frames)
        pg_header_block_set_frame(job->block, self->saved_bytes, self->saved);
    self->saved = (pg_descriptor){0};
}

/* The segment size is 0 for a frame that is not merged. `start` is where the frame now begins. */
static pg_merging merging_of(const pg_ring_slot *slot, const uint8_t *start) {
    const struct virtio_net_hdr offload = pg_ring_slot_offload(slot);
    const uint32_t type = offload.gso_type & ~(uint32_t)VIRTIO_NET_HDR_GSO_ECN;
    if (PG_LIKELY(type != VIRTIO_NET_HDR_GSO_TCPV4 && type != VIRTIO_NET_HDR_GSO_TCPV6 && type != GSO_UDP_L4))
        return (pg_merging){0};
    const uint8_t *transport = (const uint8_t *)slot + slot->tp_mac + offload.hdr_len;
    return (pg_merging){.segment_size = offload.gso_size,
                        .transport = offload.hdr_len ? (uint32_t)(transport - start) : 0,
                        .udp = type == GSO_UDP_L4};
}

static bool exceeds_mtu(const pg_device_info *device, uint32_t length) {
    return device->mtu && length > device->mtu + LINK_HEADERS;
}

static bool open_by_estimate(pg_ring_reader *self, pg_merged_frame *merged, frame found) {
    const uint32_t mtu = self->device.mtu;
    if (!exceeds_mtu(&self->device, found.descriptor.length) ||
        !(pg_merged_frame_open(merged, found.bytes, found.descriptor, (pg_merging){.mtu = mtu}) ||
          pg_merged_frame_open(merged, found.bytes, found.descriptor, (pg_merging){.mtu = mtu, .udp = true})))
        return false;
    merged->segment_size = pg_segment_estimate(&self->estimates, merged);
    return true;
}

static __attribute__((noinline)) void take_unusual_frame(dispatch *job, const struct pcap_pkthdr *header,
                                                         const uint8_t *packet) {
    pg_ring_reader *self = job->reader;
    pg_ring_slot *const slot = job->slot;
    frame found = {(uint8_t *)slot + (packet - (uint8_t *)slot), describe(job, header)};
    if (!pg_ring_slot_is_filled(slot) ||
        device_at(self, (uint32_t)pg_ring_slot_address(slot)->sll_ifindex)->covered)
        return;
    const bool sizes_given = job->handle->ring.segment_sizes;
    pg_merging merging = sizes_given ? merging_of(slot, packet) : (pg_merging){0};
    if (job->handle->any)
        choose_link(&found, slot);
    if (merging.transport)
        merging.transport += (uint32_t)(packet - found.bytes);
    if (self->interfaces->desc.keep_frames)
        save_frame(job, found);

    const int64_t stamp = stamp_of(job, header);
    pg_merged_frame merged;
    const bool split = sizes_given ? merging.segment_size &&
                                         pg_merged_frame_open(&merged, found.bytes, found.descriptor, merging)
                                   : open_by_estimate(self, &merged, found);
    choose_filter(job, found.bytes, split);
    if (!split)
        store_once(job, found.bytes, found.descriptor, stamp);
    for (const uint8_t *segment; split && (segment = pg_merged_frame_next(&merged, &found.descriptor));)
        store_once(job, segment, found.descriptor, stamp);
}

static void take_frame(u_char *context, const struct pcap_pkthdr *header, const u_char *packet) {
    enum { SLOTS_AHEAD = 8 }; /* if they are as long as this one */
    dispatch *job = (dispatch *)(void *)context;
    pg_ring_slot *const slot = job->slot = job->next_slot;
    const uint8_t *ahead = (uint8_t *)slot + (size_t)SLOTS_AHEAD * slot->tp_next_offset;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + slot->tp_mac);
    if (PG_LIKELY(job->next_is_plain && header->len <= job->longest_plain))
        store(job, packet, describe(job, header), stamp_of(job, header), 0);
    else
        take_unusual_frame(job, header, packet);
    if (--job->slots_left == 0)
        return;
    job->next_slot = (void *)((uint8_t *)slot + slot->tp_next_offset);
    job->next_is_plain = pg_ring_slot_prepare(&job->handle->ring, job->next_slot);
}

static uint32_t longest_plain_frame(pg_ring_reader *self, const pg_pcap_handle *handle) {
    const pg_device_info *device = device_at(self, handle->index);
    if (handle->any || device->wire || device->covered)
        return 0;
    const bool estimated = !handle->ring.segment_sizes && device->mtu;
    return PG_MIN(handle->filter.longest_judged, estimated ? device->mtu + LINK_HEADERS : UINT32_MAX);
}

static int dispatch_block(dispatch *job, pg_ring_block block) {
    pg_ring_reader *self = job->reader;
    if (self->topology_version != self->interfaces->topology_version) {
        self->topology_version = pg_interfaces_copy_topology(self->interfaces, &self->topology);
        self->device = (pg_device_info){0};
    }
    job->longest_plain = longest_plain_frame(self, job->handle);
    job->next_slot = block.first;
    job->slots_left = block.frames;
    job->next_is_plain = pg_ring_slot_prepare(&job->handle->ring, block.first);
    return pcap_dispatch(job->handle->pcap, (int)block.frames, take_frame, (u_char *)job);
}

bool pg_ring_reader_read(pg_ring_reader *reader, uint32_t interface, pg_pcap_handle *handle,
                         uint32_t *bytes) {
    const pg_ring_block block =
        handle->packet_socket ? pg_kernel_ring_take_block(&handle->ring) : (pg_ring_block){0};
    *bytes = 0;
    if (handle->packet_socket && !block.first)
        return true;
    const pg_live_desc *desc = &reader->interfaces->desc;
    dispatch job = {.reader = reader,
                    .handle = handle,
                    .descriptor = {.link = handle->link,
                                   .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                                   .interface = (uint8_t)interface},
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
