#include "support/bench_reference.h"

#include <fcntl.h>
#include <pcap/pcap.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/gpu_copy_ceiling.h"
#include "support/measure.h"

enum { CHUNK = 1 << 20, OVERLAP = 4096 /* more than two records */ };

/* Where things are in a record, by format: pcap, then pcapng's enhanced packet block. */
static const struct layout { uint32_t captured, length, frame; } layouts[2] = {{8, 12, 16}, {20, 24, 28}};

enum { PACKET_BLOCK = 6, BLOCK_OVERHEAD = 32, SHORTEST_FRAME = 60 };

typedef struct tables {
    pg_counter all;
    pg_counter ports[2][PG_SIDES][PG_PORTS];
    pg_counter lengths[TRAFFIC_LONGEST + 1];
} tables;

typedef struct input {
    const reference *stick;
    int file;
    uint64_t size;
    const uint8_t *mapping;
    atomic_uint_fast64_t next;
} input;

typedef struct worker {
    input *input;
    pthread_t thread;
    bus *bus;
    tables counted;
} worker;

static uint32_t word(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline void count_frame(tables *counted, const uint8_t *frame, uint32_t length) {
    const pg_counter counter = {1, length};
    const uint8_t *type = frame + (frame[12] == 0x81 ? 16 : 12), *ip = type + 2;
    const bool ipv6 = type[0] == 0x86, tcp = ip[ipv6 ? 6 : 9] == 6;
    const uint8_t *ports = ip + (ipv6 ? 40 : (ip[0] & 15) * 4);
    pg_counter_add(&counted->lengths[length], counter);
    pg_counter_add(&counted->ports[tcp][PG_SIDE_SRC][ports[0] << 8 | ports[1]], counter);
    pg_counter_add(&counted->ports[tcp][PG_SIDE_DST][ports[2] << 8 | ports[3]], counter);
}

/* The size of the record that seems to start here, or 0. */
static uint32_t plausible(const uint8_t *at, bool pcapng) {
    const uint32_t length = word(at + layouts[pcapng].captured);
    if (length < SHORTEST_FRAME || length > TRAFFIC_LONGEST || length != word(at + layouts[pcapng].length))
        return 0;
    if (pcapng)
        return word(at) == PACKET_BLOCK ? BLOCK_OVERHEAD + (length + 3) / 4 * 4 : 0;
    const bool sound_stamp = word(at) >> 30 /* after 2004 */ && word(at + 4) < 1000000;
    return sound_stamp ? layouts[0].frame + length : 0;
}

/* Walks the records that start in the chunk. Its first is a guess, which the totals check in the end. */
static void walk_chunk(worker *self, const uint8_t *chunk, uint64_t left, bool ports) {
    const bool pcapng = self->input->stick->pcapng;
    const uint8_t *at = chunk, *stop = chunk + PG_MIN(left - PG_MIN(left, BLOCK_OVERHEAD), (uint64_t)CHUNK);
    for (uint32_t size; at < stop; at++)
        if ((size = plausible(at, pcapng)) &&
            (at + size + BLOCK_OVERHEAD > chunk + left || plausible(at + size, pcapng)))
            break;
    pg_counter all = {0};
    while (at < stop) {
        const uint32_t length = word(at + layouts[pcapng].captured);
        pg_counter_add(&all, (pg_counter){1, length});
        if (ports)
            count_frame(&self->counted, at + layouts[pcapng].frame, length);
        at += pcapng ? word(at + 4) : layouts[0].frame + length;
    }
    pg_counter_add(&self->counted.all, all);
}

static void *walk_chunks(void *context) {
    worker *self = context;
    input *in = self->input;
    for (uint64_t offset; (offset = atomic_fetch_add(&in->next, CHUNK)) < in->size;) {
        if (in->mapping) {
            walk_chunk(self, in->mapping + offset, in->size - offset, true);
            continue;
        }
        uint8_t *buffer = bus_buffer(self->bus);
        if (pread(in->file, buffer, CHUNK + OVERLAP, (off_t)offset) < 0)
            measure_fail("cannot read %s: %m", in->stick->path);
        walk_chunk(self, buffer, in->size - offset, false);
        bus_send(self->bus, CHUNK + OVERLAP);
    }
    return NULL;
}

static double time_threads(const reference *stick, worker *workers) {
    input in = {.stick = stick, .file = open(stick->path, O_RDONLY | O_CLOEXEC)};
    if (in.file < 0)
        measure_fail("cannot open %s: %m", stick->path);
    in.size = (uint64_t)lseek(in.file, 0, SEEK_END);
    const int64_t start = pg_now();
    void *mapping =
        stick->method == YARDSTICK_MMAP ? mmap(NULL, in.size, PROT_READ, MAP_SHARED, in.file, 0) : NULL;
    if (mapping == MAP_FAILED)
        measure_fail("cannot map %s: %m", stick->path);
    in.mapping = mapping;
    for (uint32_t at = 0; at < stick->threads; at++) {
        workers[at].input = &in;
        workers[at].thread = pg_thread_start(walk_chunks, &workers[at]);
    }
    for (uint32_t at = 0; at < stick->threads; at++) {
        pthread_join(workers[at].thread, NULL);
        workers[at].input = NULL;
    }
    const double seconds = measure_since(start);
    if (mapping)
        munmap(mapping, in.size);
    close(in.file);
    return seconds;
}

static double time_libpcap(const reference *stick, tables *counted) {
    char trouble[PCAP_ERRBUF_SIZE];
    pcap_t *capture = pcap_open_offline(stick->path, trouble);
    if (!capture)
        measure_fail("libpcap: %s", trouble);
    const int64_t start = pg_now();
    struct pcap_pkthdr *header;
    for (const uint8_t *frame; pcap_next_ex(capture, &header, &frame) == 1;) {
        pg_counter_add(&counted->all, (pg_counter){1, header->len});
        count_frame(counted, frame, header->len);
    }
    const double seconds = measure_since(start);
    pcap_close(capture);
    return seconds;
}

static bool counts_agree(const reference *stick, const worker *workers) {
    pg_counter all = {0};
    for (uint32_t at = 0; at < stick->threads; at++)
        pg_counter_add(&all, workers[at].counted.all);
    bool agree = all.packets == stick->counts->packets && all.bytes == stick->counts->bytes;
    for (uint32_t key = 0; stick->method != YARDSTICK_PINNED && key < 2 * PG_SIDES * PG_PORTS; key++) {
        const uint32_t tcp = pg_key_transport(key), side = pg_key_side(key), port = pg_key_port_number(key);
        uint64_t packets = 0;
        for (uint32_t at = 0; at < stick->threads; at++)
            packets += workers[at].counted.ports[tcp][side][port].packets;
        agree &= packets == stick->counts->ports[tcp][side][port];
    }
    return agree;
}

double reference_pass(void *context) {
    const reference *stick = context;
    worker *workers = pg_realloc(NULL, stick->threads, sizeof *workers);
    for (uint32_t at = 0; at < stick->threads; at++) {
        /* Touches every page now, so that the faults are not timed. */
        explicit_bzero(&workers[at], sizeof *workers);
        workers[at].bus = stick->method == YARDSTICK_PINNED ? bus_open(CHUNK + OVERLAP) : NULL;
    }
    const double seconds = stick->method == YARDSTICK_LIBPCAP ? time_libpcap(stick, &workers->counted)
                                                              : time_threads(stick, workers);
    if (!counts_agree(stick, workers))
        measure_fail("reference %d has wrong counts for %s", stick->method, stick->path);
    for (uint32_t at = 0; at < stick->threads && workers[at].bus; at++)
        bus_close(workers[at].bus);
    free(workers);
    return (double)stick->counts->packets / seconds;
}
