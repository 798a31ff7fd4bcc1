/* A live queue: one thread's share of every interface, as a source. */
#include "interfaces.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_PACKETS = 4096 /* more than a block of the ring holds */ };
#define TENDING_PERIOD (250 * PG_MILLISECOND)

typedef struct rx_queue {
    pg_source source;
    pg_interfaces *interfaces; /* queue 0 owns them, and is closed last */
    uint32_t number;
    int64_t next_tending;

    pg_pcap_handle *ring; /* being read */
    uint8_t *bytes;
    pg_descriptor *descriptors;
    int64_t *stamps;
    uint32_t size, room, count;
} rx_queue;

static void take_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *packet) {
    rx_queue *self = (rx_queue *)(void *)context;
    const int64_t stamp = header->ts.tv_sec * PG_SECOND + header->ts.tv_usec;
    if (self->ring->since) {
        /* The lower bound lets packets through if the wall clock has been set back since. */
        if (stamp < self->ring->since && stamp > self->ring->since - 10 * PG_SECOND)
            return;
        self->ring->since = 0;
    }
    if (header->caplen > self->room - self->size) {
        self->room = 2 * (self->size + header->caplen);
        self->bytes = pg_realloc(self->bytes, self->room, 1);
    }
    memcpy(self->bytes + self->size, packet, header->caplen);
    self->descriptors[self->count] = (pg_descriptor){
        self->size, header->caplen, header->len, self->ring->link, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, 0};
    self->stamps[self->count++] = stamp;
    self->size += header->caplen;
}

static bool has_more(const pg_pcap_handle *ring) {
    struct pollfd wanted = {ring->fd, POLLIN, 0};
    return poll(&wanted, 1, 0) > 0 && wanted.revents & POLLIN;
}

/* At most a block from each interface, which keeps the batch in cache and lets none starve the others. */
static bool take_blocks(rx_queue *self, pg_error *error) {
    for (uint32_t index = 0; index < self->interfaces->desc.interface_count; index++) {
        const pg_interface *interface = &self->interfaces->list[index];
        pg_queue_slot *seat = &interface->seats[self->number];
        if (seat->reopened && !(seat->ring && has_more(seat->ring)))
            pg_interfaces_switch_handle(self->interfaces, seat);
        self->ring = seat->ring;
        if (!self->ring)
            continue;
        /* A watched interface fails by being removed, which tending deals with. */
        const int taken = pcap_dispatch(self->ring->pcap, BLOCK_PACKETS, take_packet, (u_char *)self);
        if (taken < 0 && !interface->watched && self->count == 0)
            return pg_fail(error, "capture on %s failed: %s; see whether portglow -D still lists it",
                           interface->name, pcap_geterr(self->ring->pcap));
    }
    return true;
}

/* Returns whether anything is ready. The timeout that libpcap asks for while an interface is down only serves
 * to notice its removal, which the netlink socket tells without waking a thousand times a second. */
static bool await(rx_queue *self, int64_t wait) {
    struct pollfd wanted[PG_MOST_INTERFACES + 1] = {
        {self->number == 0 ? self->interfaces->news : -1, POLLIN, 0}};
    nfds_t count = 1;
    for (uint32_t index = 0; index < self->interfaces->desc.interface_count; index++) {
        const pg_queue_slot *seat = &self->interfaces->list[index].seats[self->number];
        if (seat->ring)
            wanted[count++] = (struct pollfd){seat->ring->fd, POLLIN, 0};
    }
    const struct timespec timeout = {wait / PG_SECOND, wait % PG_SECOND};
    const int ready = ppoll(wanted, count, &timeout, NULL);
    if (wanted[0].revents)
        self->next_tending = 0;
    return ready > 0;
}

static pg_read read_queue(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    rx_queue *self = (rx_queue *)source;
    const int64_t start = pg_now();
    self->size = self->count = 0;
    for (int64_t now = start;; now = pg_now()) {
        if (self->number == 0 && now >= self->next_tending) {
            self->next_tending = now + TENDING_PERIOD;
            pg_interfaces_poll_links(self->interfaces);
        }
        if (!take_blocks(self, error))
            return PG_READ_FAILED;
        if (self->count > 0)
            break;
        const int64_t left = wait - (now - start);
        const bool ready = await(self, PG_CLAMP(left, 0, TENDING_PERIOD));
        if (!ready && left <= TENDING_PERIOD)
            return PG_READ_IDLE;
        if (left <= 0)
            break;
    }
    self->interfaces->received += self->count;
    *batch = (pg_batch){
        .bytes = self->bytes, .descriptors = self->descriptors, .stamps = self->stamps, .count = self->count};
    return PG_READ_PACKETS;
}

static void queue_status(pg_source *source, pg_source_status *status) {
    pg_interfaces_status(((rx_queue *)source)->interfaces, status);
}

static void close_queue(pg_source *source) {
    rx_queue *self = (rx_queue *)source;
    if (self->number == 0)
        pg_interfaces_close(self->interfaces);
    free(self->bytes);
    free(self->descriptors);
    free(self->stamps);
    free(self);
}

static pg_source *create_queue(pg_interfaces *interfaces, uint32_t number) {
    enum { CACHE_LINES_APART = 128, FIRST_ROOM = 256 << 10 };
    static const pg_source_ops ops = {.read = read_queue, .status = queue_status, .close = close_queue};
    const size_t most = (size_t)BLOCK_PACKETS * interfaces->desc.interface_count;
    rx_queue *self = pg_alloc(1, sizeof *self + CACHE_LINES_APART);
    *self = (rx_queue){.source = {&ops, PG_SOURCE_LIVE},
                       .interfaces = interfaces,
                       .number = number,
                       .bytes = pg_alloc(FIRST_ROOM, 1),
                       .room = FIRST_ROOM,
                       .descriptors = pg_alloc(most, sizeof *self->descriptors),
                       .stamps = pg_alloc(most, sizeof *self->stamps)};
    return &self->source;
}

bool pg_live_open(const pg_live_desc *desc, pg_rx_queues *queues, pg_error *error) {
    pg_interfaces *interfaces = pg_interfaces_open(desc, error);
    if (!interfaces)
        return false;
    for (queues->count = 0; queues->count < interfaces->queues; queues->count++)
        queues->list[queues->count] = create_queue(interfaces, queues->count);
    pg_source_status status;
    pg_interfaces_status(interfaces, &status);
    pg_say("listening on %s", status.name);
    pg_interfaces_poll_links(interfaces);
    return true;
}
