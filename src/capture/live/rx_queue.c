/* One thread's share of every interface, as a source. It copies each packet once, from the kernel's ring into
 * a header block. A queue that has no handle yet is idle until the monitor gives it one. */
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "monitor.h"
#include "portglow/packet/header_block.h"

enum {
    DISPATCH_PACKETS = 4096, /* more than a block of the kernel's ring holds */
    KERNEL_HEADER = 88,      /* about what that ring adds to each packet */
    BACKLOG_SHARE = 4        /* a queue is behind once it reads this part of a ring without a rest */
};

typedef struct rx_queue {
    pg_source source;
    pg_interfaces *interfaces; /* queue 0 owns these two, and is closed last */
    pg_monitor *monitor;
    uint32_t number;
    uint32_t busy_bytes[PG_MOST_INTERFACES]; /* read from each ring since it was last empty */

    /* Packets taken from the kernel may fill several blocks, and a batch lies in one. */
    pg_header_block **blocks; /* the last is being filled */
    uint32_t block_count, block_room;
    uint32_t unread_packet; /* where the next batch begins in the first */
} rx_queue;

/* What one call of pcap_dispatch works with. */
typedef struct dispatch {
    rx_queue *queue;
    pg_header_block *block;
    pg_descriptor descriptor; /* what its packets have in common */
    pg_tunnels tunnels;
    bool whole;
    uint32_t ring_bytes;
} dispatch;

static __attribute__((noinline)) pg_header_block *add_block(rx_queue *self, bool whole, uint32_t bytes) {
    if (self->block_count == self->block_room) {
        self->block_room = 2 * self->block_room + 2;
        self->blocks = pg_realloc(self->blocks, self->block_room, sizeof(pg_header_block *));
    }
    return self->blocks[self->block_count++] = pg_header_block_create(whole, bytes);
}

static void take_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *packet) {
    dispatch *job = (dispatch *)(void *)context;
    pg_descriptor descriptor = job->descriptor;
    descriptor.captured = header->caplen;
    descriptor.length = header->len;
    job->ring_bytes += header->caplen + KERNEL_HEADER;
    const uint32_t bytes = job->whole ? header->caplen : pg_header_bytes(packet, descriptor, job->tunnels);
    if (!PG_LIKELY(job->block && pg_header_block_fits(job->block, bytes)))
        job->block = add_block(job->queue, job->whole, bytes);
    pg_header_block_append(job->block, packet, bytes, descriptor,
                           header->ts.tv_sec * PG_SECOND + header->ts.tv_usec);
}

static void note_progress(rx_queue *self, uint32_t index, const pg_pcap_handle *handle, uint32_t bytes) {
    self->busy_bytes[index] = bytes ? self->busy_bytes[index] + bytes : 0;
    if (self->busy_bytes[index] >= (handle->ring_mib << 20) / BACKLOG_SHARE) {
        self->busy_bytes[index] = 0;
        pg_monitor_report_backlog(self->monitor, &self->interfaces->list[index]);
    }
}

/* Returns what pcap_dispatch does. */
static int read_handle(rx_queue *self, uint32_t index, const pg_pcap_handle *handle) {
    const pg_live_desc *desc = &self->interfaces->desc;
    dispatch job = {.queue = self,
                    .descriptor = {.link = handle->link,
                                   .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                                   .interface = (uint8_t)index},
                    .tunnels = desc->tunnels,
                    .whole = desc->whole_packets || self->interfaces->payloads_wanted};
    if (self->block_count && self->blocks[self->block_count - 1]->whole == job.whole)
        job.block = self->blocks[self->block_count - 1];
    const int taken = pcap_dispatch(handle->pcap, DISPATCH_PACKETS, take_packet, (u_char *)&job);
    note_progress(self, index, handle, job.ring_bytes);
    return taken;
}

static bool has_more(const pg_pcap_handle *handle) {
    struct pollfd wanted = {handle->fd, POLLIN, 0};
    return poll(&wanted, 1, 0) > 0 && wanted.revents & POLLIN;
}

/* At most a block of each kernel ring, which keeps the packets in cache and lets none starve the rest. */
static bool read_interfaces(rx_queue *self, pg_error *error) {
    bool any = false;
    for (uint32_t index = 0; index < self->interfaces->desc.interface_count; index++) {
        pg_interface *interface = &self->interfaces->list[index];
        pg_queue_slot *slot = &interface->slots[self->number];
        if (slot->next && !(slot->handle && has_more(slot->handle)))
            pg_interfaces_switch_handle(self->interfaces, interface, slot);
        const int taken = slot->handle ? read_handle(self, index, slot->handle) : 0;
        any |= taken > 0;
        /* A watched interface fails by being removed, which the monitor deals with. */
        if (taken < 0 && !interface->watched && !any)
            return pg_fail(error, "capture on %s failed: %s; see whether portglow -D still lists it",
                           interface->name, pcap_geterr(slot->handle->pcap));
    }
    return true;
}

/* Gives the packets that are taken and not yet handed on, a block at a time. Lets go of earlier blocks. */
static bool next_batch(rx_queue *self, pg_batch *batch) {
    for (; self->block_count; self->unread_packet = 0) {
        pg_header_block *block = self->blocks[0];
        if (self->unread_packet < block->count) {
            *batch = pg_header_block_batch(block, self->unread_packet, block->count);
            self->unread_packet = block->count;
            self->interfaces->received += batch->count;
            return true;
        }
        if (self->block_count == 1)
            break;
        pg_header_block_release(block);
        memmove(self->blocks, self->blocks + 1, --self->block_count * sizeof(pg_header_block *));
    }
    return false;
}

/* Returns whether anything is ready. The timeout that libpcap asks for while an interface is down only serves
 * to notice its removal, which the monitor does without waking a thousand times a second. */
static bool wait_for_packets(const rx_queue *self, int64_t wait) {
    struct pollfd wanted[PG_MOST_INTERFACES + 1] = {{self->interfaces->wake_fds[self->number], POLLIN, 0}};
    nfds_t count = 1;
    for (uint32_t index = 0; index < self->interfaces->desc.interface_count; index++) {
        const pg_queue_slot *slot = &self->interfaces->list[index].slots[self->number];
        if (slot->handle && slot->next)
            return true;
        if (slot->handle)
            wanted[count++] = (struct pollfd){slot->handle->fd, POLLIN, 0};
    }
    const struct timespec timeout = {wait / PG_SECOND, wait % PG_SECOND};
    const int ready = ppoll(wanted, count, &timeout, NULL);
    if (wanted[0].revents)
        eventfd_read(wanted[0].fd, &(eventfd_t){0});
    return ready > 0;
}

static pg_read read_queue(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    rx_queue *self = (rx_queue *)source;
    pg_monitor_start(self->monitor); /* only now, as privileges are dropped before any thread starts */
    if (next_batch(self, batch))
        return PG_READ_PACKETS;
    const int64_t start = pg_now();
    for (int64_t left = 1;;) {
        if (!read_interfaces(self, error))
            return PG_READ_FAILED;
        if (next_batch(self, batch))
            return PG_READ_PACKETS;
        if (left <= 0)
            return PG_READ_IDLE;
        left = wait - (pg_now() - start);
        if (!wait_for_packets(self, PG_MAX(left, 0)))
            return PG_READ_IDLE;
    }
}

static void queue_status(pg_source *source, pg_source_status *status) {
    pg_interfaces_status(((rx_queue *)source)->interfaces, status);
}

void pg_live_want_payloads(pg_source *queue, bool wanted) {
    ((rx_queue *)queue)->interfaces->payloads_wanted = wanted;
}

static void close_queue(pg_source *source) {
    rx_queue *self = (rx_queue *)source;
    if (self->number == 0) {
        pg_monitor_destroy(self->monitor);
        pg_interfaces_close(self->interfaces);
    }
    for (uint32_t index = 0; index < self->block_count; index++)
        pg_header_block_release(self->blocks[index]);
    free(self->blocks);
    free(self);
}

bool pg_live_open(const pg_live_desc *desc, pg_rx_queues *queues, pg_error *error) {
    static const pg_source_ops ops = {.read = read_queue, .status = queue_status, .close = close_queue};
    pg_interfaces *interfaces = pg_interfaces_open(desc, error);
    if (!interfaces)
        return false;
    pg_source_status status;
    pg_interfaces_status(interfaces, &status);
    pg_say("listening on %s", status.name);
    pg_monitor *monitor = pg_monitor_create(interfaces, error);
    if (!monitor) {
        pg_interfaces_close(interfaces);
        return false;
    }
    for (queues->count = 0; queues->count < interfaces->queues; queues->count++) {
        rx_queue *self = pg_alloc(1, sizeof *self);
        *self = (rx_queue){{&ops, PG_SOURCE_LIVE}, interfaces, monitor, .number = queues->count};
        queues->list[queues->count] = &self->source;
    }
    return true;
}
