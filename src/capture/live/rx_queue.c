/* One thread's share of every interface, as a source. A queue that has no handle yet is idle until the
 * monitor gives it one. */
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "monitor.h"
#include "ring_reader.h"

enum {
    BACKLOG_SHARE = 4,        /* a queue is behind once it reads this part of a ring without a rest */
    ALL_HELD_BYTES = 64 << 20 /* of packets that were read for stalled queues */
};
#define STALL (20 * PG_MILLISECOND)

typedef struct queue_set queue_set;

typedef struct rx_queue {
    pg_source source;
    queue_set *set;
    uint32_t number;
    pthread_mutex_t lock; /* for the rest, and for reading its handles */
    pg_ring_reader *reader;
    int64_t last_read;
    uint32_t busy_bytes[PG_MOST_INTERFACES]; /* read from each ring since it was last empty */
} rx_queue;

/* Queue 0 owns it, and is closed last. */
struct queue_set {
    pg_interfaces *interfaces;
    pg_monitor *monitor;
    pthread_mutex_t start_lock;
    atomic_bool started;
    rx_queue queues[];
};

static void note_progress(rx_queue *self, uint32_t index, const pg_pcap_handle *handle, uint32_t bytes) {
    self->busy_bytes[index] = bytes ? self->busy_bytes[index] + bytes : 0;
    if (self->busy_bytes[index] >= (handle->ring_mib << 20) / BACKLOG_SHARE) {
        self->busy_bytes[index] = 0;
        pg_monitor_report_backlog(self->set->monitor, &self->set->interfaces->list[index]);
    }
}

static bool has_more(const pg_pcap_handle *handle) {
    struct pollfd wanted = {handle->fd, POLLIN, 0};
    return poll(&wanted, 1, 0) > 0 && wanted.revents & POLLIN;
}

/* The interface whose ring has the oldest block waiting. `waiting` gets those that have any. */
static uint32_t oldest_ring(const rx_queue *self, bool waiting[PG_MOST_INTERFACES]) {
    const pg_interfaces *interfaces = self->set->interfaces;
    uint32_t oldest = 0;
    int64_t oldest_stamp = PG_FOREVER;
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        const pg_pcap_handle *handle = interfaces->list[index].slots[self->number].handle;
        pg_kernel_ring copy = handle && handle->packet_socket ? handle->ring : (pg_kernel_ring){0};
        const pg_ring_slot *first = pg_kernel_ring_take_block(&copy).first;
        const int64_t stamp = first ? first->tp_sec * PG_SECOND + first->tp_nsec : PG_FOREVER;
        waiting[index] = first != NULL;
        if (stamp < oldest_stamp) {
            oldest = index;
            oldest_stamp = stamp;
        }
    }
    return oldest;
}

/* About one block, which keeps the packets in cache. Taking the oldest lets no ring starve the rest, and
 * keeps a backlog in the order of its stamps. */
static pg_read read_interfaces(rx_queue *self, pg_error *error) {
    pg_interfaces *interfaces = self->set->interfaces;
    bool any = false, waiting[PG_MOST_INTERFACES] = {0};
    const uint32_t oldest = oldest_ring(self, waiting);
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        pg_interface *interface = &interfaces->list[index];
        pg_queue_slot *slot = &interface->slots[self->number];
        if (slot->next && !(slot->handle && has_more(slot->handle)))
            pg_interfaces_switch_handle(interfaces, interface, slot);
        if (!slot->handle || (waiting[index] && index != oldest))
            continue;
        uint32_t bytes;
        const bool ok = pg_ring_reader_read(self->reader, index, slot->handle, &bytes);
        note_progress(self, index, slot->handle, bytes);
        if (!ok && (!any || slot->handle->packet_socket)) {
            pg_fail(error, "capture on %s failed: %s; see whether portglow -D still lists it",
                    interface->name, pcap_geterr(slot->handle->pcap));
            return PG_READ_FAILED;
        }
        any |= bytes > 0;
    }
    return any ? PG_READ_PACKETS : PG_READ_IDLE;
}

/* The kernel gives each 8 ms a block of the ring, however few its packets, so a ring lasts a quarter of a
 * second to two at best. Here, on the monitor's thread, they take only the room that they need. */
static void read_for_stalled_queues(void *context) {
    queue_set *set = context;
    const uint32_t count = set->interfaces->queues;
    size_t held = 0;
    for (rx_queue *queue = set->queues; queue < set->queues + count; queue++) {
        if (pthread_mutex_trylock(&queue->lock) != 0)
            continue;
        const int64_t start = pg_now();
        while (start - queue->last_read >= STALL && pg_now() - start < STALL &&
               held + pg_ring_reader_held(queue->reader) < ALL_HELD_BYTES &&
               read_interfaces(queue, &(pg_error){0}) == PG_READ_PACKETS)
            continue;
        held += pg_ring_reader_held(queue->reader);
        pthread_mutex_unlock(&queue->lock);
    }
}

/* Returns whether anything is ready. An interface that goes down leaves an error on its socket, which only
 * needs clearing: the monitor follows its state. */
static bool wait_for_packets(const rx_queue *self, int64_t wait) {
    const pg_interfaces *interfaces = self->set->interfaces;
    struct pollfd wanted[PG_MOST_INTERFACES + 1] = {{interfaces->wake_fds[self->number], POLLIN, 0}};
    nfds_t count = 1;
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        const pg_queue_slot *slot = &interfaces->list[index].slots[self->number];
        if (slot->handle && slot->next)
            return true;
        if (slot->handle)
            wanted[count++] = (struct pollfd){slot->handle->fd, POLLIN, 0};
    }
    const struct timespec timeout = {wait / PG_SECOND, wait % PG_SECOND};
    const int ready = ppoll(wanted, count, &timeout, NULL);
    if (wanted[0].revents)
        eventfd_read(wanted[0].fd, &(eventfd_t){0});
    for (nfds_t index = 1; index < count; index++)
        if (wanted[index].revents & POLLERR)
            getsockopt(wanted[index].fd, SOL_SOCKET, SO_ERROR, &(int){0}, &(socklen_t){sizeof(int)});
    return ready > 0;
}

/* Not at the opening: privileges are dropped before any lasting thread starts, and packets that piled up
 * while the program started would overflow the ring, or count as one burst. */
static bool start_capture(queue_set *set, pg_error *error) {
    pthread_mutex_lock(&set->start_lock);
    const bool ok = set->started || pg_interfaces_start(set->interfaces, error);
    if (ok && !set->started) {
        pg_monitor_start(set->monitor);
        set->started = true;
    }
    pthread_mutex_unlock(&set->start_lock);
    return ok;
}

static pg_read read_batch(rx_queue *self, pg_batch *batch, int64_t wait, pg_error *error) {
    if (pg_ring_reader_next_batch(self->reader, batch))
        return PG_READ_PACKETS;
    const int64_t start = pg_now();
    for (int64_t left = 1;;) {
        const pg_read result = read_interfaces(self, error);
        if (result == PG_READ_FAILED)
            return result;
        if (pg_ring_reader_next_batch(self->reader, batch))
            return PG_READ_PACKETS;
        if (left <= 0) {
            *batch = (pg_batch){0}; /* blocks of nothing but copies are no sign of an idle link */
            return result;
        }
        left = wait - (pg_now() - start);
        if (!wait_for_packets(self, PG_MAX(left, 0)))
            return PG_READ_IDLE;
    }
}

static pg_read read_queue(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    rx_queue *self = (rx_queue *)source;
    if (!self->set->started && !start_capture(self->set, error))
        return PG_READ_FAILED;
    pthread_mutex_lock(&self->lock);
    const pg_read result = read_batch(self, batch, wait, error);
    self->last_read = pg_now();
    pthread_mutex_unlock(&self->lock);
    if (result == PG_READ_PACKETS)
        self->set->interfaces->received += batch->count;
    return result;
}

static void queue_status(pg_source *source, pg_source_status *status) {
    pg_interfaces_status(((rx_queue *)source)->set->interfaces, status);
}

static void describe_links(pg_source *source, pg_input_place place, pg_link_list *list) {
    (void)place;
    pg_interfaces_describe_links(((rx_queue *)source)->set->interfaces, list);
}

static void end_at(pg_source *source, int64_t time) {
    ((rx_queue *)source)->set->interfaces->end = time;
}

void pg_live_want_payloads(pg_source *queue, bool wanted) {
    ((rx_queue *)queue)->set->interfaces->payloads_wanted = wanted;
}

bool pg_live_estimates_segments(pg_source *queue) {
    const pg_interfaces *interfaces = ((rx_queue *)queue)->set->interfaces;
    return interfaces->estimates_segments;
}

static void close_queue(pg_source *source) {
    queue_set *set = ((rx_queue *)source)->set;
    if (source != &set->queues->source)
        return;
    pg_monitor_destroy(set->monitor);
    for (uint32_t number = 0; number < set->interfaces->queues; number++) {
        pg_ring_reader_destroy(set->queues[number].reader);
        pthread_mutex_destroy(&set->queues[number].lock);
    }
    pg_interfaces_close(set->interfaces);
    pthread_mutex_destroy(&set->start_lock);
    free(set);
}

bool pg_live_open(const pg_live_desc *desc, pg_rx_queues *queues, pg_error *error) {
    static const pg_source_ops ops = {.read = read_queue,
                                      .status = queue_status,
                                      .close = close_queue,
                                      .describe_links = describe_links,
                                      .end_at = end_at};
    pg_interfaces *interfaces = pg_interfaces_open(desc, error);
    if (!interfaces)
        return false;
    queue_set *set = pg_alloc(1, sizeof *set + interfaces->queues * sizeof(rx_queue));
    set->interfaces = interfaces;
    set->monitor = pg_monitor_create(interfaces, (pg_monitor_task){read_for_stalled_queues, set}, error);
    if (!set->monitor) {
        pg_interfaces_close(interfaces);
        free(set);
        return false;
    }
    pthread_mutex_init(&set->start_lock, NULL);
    for (queues->count = 0; queues->count < interfaces->queues; queues->count++) {
        rx_queue *self = &set->queues[queues->count];
        *self = (rx_queue){{.ops = &ops, .kind = PG_SOURCE_LIVE},
                           set,
                           queues->count,
                           .reader = pg_ring_reader_create(interfaces)};
        pthread_mutex_init(&self->lock, NULL);
        queues->list[queues->count] = &self->source;
    }
    return true;
}
