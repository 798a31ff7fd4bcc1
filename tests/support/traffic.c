#include "support/traffic.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "portglow/counters/summary.h"
#include "support/measure.h"

enum { RUN = 1024 /* packets written at a time */, MOST_THREADS = 16, EPOCH = 1700000000 };

typedef struct shape {
    uint32_t length;
    uint16_t port[PG_SIDES];
    bool tagged, ipv6, tcp;
    uint64_t filling;
} shape;

typedef struct job {
    const traffic_desc *desc;
    int file;
    pthread_mutex_t lock; /* guards the rest */
    uint64_t next_run, next_offset;
    traffic_counts *counts;
} job;

const char *traffic_name(traffic_mix mix) {
    return (const char *const[]){"small", "mixed", "flow"}[mix];
}

static shape shape_of(traffic_mix mix, uint64_t index) {
    static const uint16_t services[16] = {443, 443, 443, 443, 443, 443,  443,  80,
                                          80,  53,  22,  123, 993, 3478, 5060, 8080};
    if (mix == TRAFFIC_ONE_FLOW)
        return (shape){.length = 60, .port = {40000, 5001}};
    const uint64_t dice = pg_random(&index);
    shape packet = {.length = 60, .port = {(uint16_t)dice, (uint16_t)(dice >> 16)}, .filling = dice};
    if (mix == TRAFFIC_SMALL)
        return packet;
    const uint32_t more = (uint32_t)(dice >> 32), size = more / 250 % 100, server = dice >> 15 & 1;
    packet.tagged = more % 5 == 0;
    packet.ipv6 = more / 5 % 5 == 0;
    packet.tcp = more / 25 % 10 < 7;
    packet.length = size < 44 ? 78 + (dice >> 20) % 16 : size < 81 ? 1514 : 94 + (dice >> 20) % 1400;
    packet.port[server] = services[dice >> 16 & 15];
    packet.port[!server] = 32768 | (uint16_t)dice;
    return packet;
}

static uint8_t *put16(uint8_t *at, uint32_t value) {
    at[0] = (uint8_t)(value >> 8), at[1] = (uint8_t)value;
    return at + 2;
}

static uint8_t *put(uint8_t *at, const void *bytes, size_t size) {
    return (uint8_t *)memcpy(at, bytes, size) + size;
}

static uint8_t *put_ip(uint8_t *at, const shape *packet, const uint8_t *end) {
    const uint8_t protocol = packet->tcp ? 6 : 17, client = packet->filling >> 56, server = client % 16;
    at = put16(at, packet->ipv6 ? 0x86dd : 0x0800);
    if (packet->ipv6) {
        const uint8_t header[40] = {
            0x60, [6] = protocol, 64, 0x20, 1, 0x0d, 0xb8, [23] = client, 0x20, 1, 0x0d, 0xb8, [39] = server};
        put(at, header, sizeof header);
        put16(at + 4, (uint32_t)(end - at - 40));
        return at + sizeof header;
    }
    const uint8_t header[20] = {0x45, [8] = 64, protocol, 0, 0, 192, 0, 2, client, 198, 51, 100, server};
    put(at, header, sizeof header);
    put16(at + 2, (uint32_t)(end - at));
    return at + sizeof header;
}

uint32_t traffic_frame(traffic_mix mix, uint64_t index, uint8_t frame[TRAFFIC_LONGEST],
                       traffic_counts *counts) {
    const shape packet = shape_of(mix, index);
    const uint8_t *end = frame + packet.length;
    uint8_t *at = put(frame, "\2\0\0\0\0\2\2\0\0\0\0\1", 12);
    if (packet.tagged)
        at = put16(put16(at, 0x8100), 100);
    at = put_ip(at, &packet, end);
    const uint32_t segment = (uint32_t)(end - at);
    at = put16(put16(at, packet.port[PG_SIDE_SRC]), packet.port[PG_SIDE_DST]);
    at = packet.tcp ? put(at, "\0\0\0\1\0\0\0\1\x50\x10\xff\xff\0\0\0\0", 16) : put16(put16(at, segment), 0);
    /* Noise, like the ciphertext that most links carry, so that a reader's guesses have no easy time. */
    for (uint64_t state = packet.filling; at < end;) {
        const uint64_t noise = pg_random(&state);
        at = end - at >= 8 ? put(at, &noise, 8) : put(at, &noise, (size_t)(end - at));
    }
    if (counts) {
        counts->packets++;
        counts->bytes += packet.length;
        counts->ipv6 += packet.ipv6;
        counts->tcp += packet.tcp;
        counts->frame_lengths[packet.length]++;
        counts->udp_lengths[segment] += !packet.tcp;
        for (int side = 0; side < PG_SIDES; side++)
            counts->ports[packet.tcp ? PG_TRANSPORT_TCP : PG_TRANSPORT_UDP][side][packet.port[side]]++;
    }
    return packet.length;
}

static uint32_t record_size(bool pcapng, uint32_t length) {
    return pcapng ? 32 + (length + 3) / 4 * 4 : 16 + length;
}

static uint8_t *put_record(uint8_t *at, const traffic_desc *desc, uint64_t index, traffic_counts *counts) {
    const uint32_t length = traffic_frame(desc->mix, index, at + (desc->pcapng ? 28 : 16), counts);
    const uint32_t size = record_size(desc->pcapng, length);
    const uint64_t micro = EPOCH * UINT64_C(1000000) + index * (uint64_t)PG_MAX(desc->gap / 1000, 1);
    if (desc->pcapng) {
        put(at, (uint32_t[]){6, size, 0, (uint32_t)(micro >> 32), (uint32_t)micro, length, length}, 28);
        memset(at + 28 + length, 0, size - 32 - length);
        put(at + size - 4, &size, 4);
    } else
        put(at, (uint32_t[]){(uint32_t)(micro / 1000000), (uint32_t)(micro % 1000000), length, length}, 16);
    return at + size;
}

static void write_at(int file, const void *bytes, size_t size, uint64_t offset) {
    if (pwrite(file, bytes, size, (off_t)offset) != (ssize_t)size)
        measure_fail("cannot write the input: free some space, set TMPDIR or lower BENCH_MIB");
}

/* Claims the next run of packets with its place in the file, which needs only their lengths. */
static bool claim_run(job *shared, uint64_t *first, uint64_t *offset) {
    pthread_mutex_lock(&shared->lock);
    *first = shared->next_run++ * RUN;
    *offset = shared->next_offset;
    const bool wanted = *offset < shared->desc->size;
    for (uint64_t index = *first; wanted && index < *first + RUN; index++)
        shared->next_offset += record_size(shared->desc->pcapng, shape_of(shared->desc->mix, index).length);
    pthread_mutex_unlock(&shared->lock);
    return wanted;
}

static void *write_runs(void *context) {
    job *shared = context;
    traffic_counts *counts = pg_alloc(1, sizeof *counts);
    uint8_t *buffer = pg_alloc(RUN, record_size(true, TRAFFIC_LONGEST));
    for (uint64_t first, offset; claim_run(shared, &first, &offset);) {
        uint8_t *at = buffer;
        for (uint64_t index = first; index < first + RUN; index++)
            at = put_record(at, shared->desc, index, counts);
        write_at(shared->file, buffer, (size_t)(at - buffer), offset);
    }
    pthread_mutex_lock(&shared->lock);
    for (size_t word = 0; word < sizeof *counts / sizeof(uint64_t); word++)
        ((uint64_t *)shared->counts)[word] += ((const uint64_t *)counts)[word];
    pthread_mutex_unlock(&shared->lock);
    free(buffer);
    free(counts);
    return NULL;
}

traffic_counts *traffic_write(const char *path, const traffic_desc *desc) {
    static const uint32_t pcap[] = {0xa1b2c3d4, 0x00040002, 0, 0, 262144, 1};
    static const uint32_t pcapng[] = {0x0a0d0d0a, 28, 0x1a2b3c4d, 1, ~0U, ~0U, 28, 1, 20, 1, 262144, 20};
    job shared = {.desc = desc,
                  .file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644),
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .next_offset = desc->pcapng ? sizeof pcapng : sizeof pcap,
                  .counts = pg_alloc(1, sizeof(traffic_counts))};
    if (shared.file < 0)
        measure_fail("cannot make %s: %m", path);
    write_at(shared.file, desc->pcapng ? pcapng : pcap, shared.next_offset, 0);
    pthread_t threads[MOST_THREADS];
    const uint32_t count = PG_MIN(measure_cores(), MOST_THREADS);
    for (uint32_t at = 0; at < count; at++)
        threads[at] = pg_thread_start(write_runs, &shared);
    for (uint32_t at = 0; at < count; at++)
        pthread_join(threads[at], NULL);
    close(shared.file);
    return shared.counts;
}

static void expect(const char *who, const char *what, uint32_t which, uint64_t counted, uint64_t generated) {
    if (counted != generated)
        measure_fail("%s: wrong counts: %s [%u] is %" PRIu64 ", not %" PRIu64, who, what, which, counted,
                     generated);
}

void traffic_check(const char *who, const traffic_counts *counts, const pg_counter *counters) {
    const pg_summary summary = pg_summary_of(counters);
    expect(who, "packets", 0, summary.all.packets, counts->packets);
    expect(who, "bytes", 0, summary.all.bytes, counts->bytes);
    expect(who, "IP", 4, summary.network[PG_NETWORK_IPV4].packets, counts->packets - counts->ipv6);
    expect(who, "IP", 6, summary.network[PG_NETWORK_IPV6].packets, counts->ipv6);
    expect(who, "protocol", 6, summary.transport[PG_TRANSPORT_TCP].packets, counts->tcp);
    expect(who, "protocol", 17, summary.transport[PG_TRANSPORT_UDP].packets, counts->packets - counts->tcp);
    expect(who, "not understood", 0, summary.not_understood.packets, 0);
    for (uint32_t key = PG_KEY_PORTS; key < pg_key_port(PG_TRANSPORT_SCTP, PG_SIDE_SRC, 0); key++)
        expect(who, "port key", key, counters[key].packets,
               counts->ports[pg_key_transport(key)][pg_key_side(key)][pg_key_port_number(key)]);
    for (uint32_t length = 0; length <= TRAFFIC_LONGEST; length++) {
        const pg_counter frames = counters[pg_key_frame_length(length)];
        expect(who, "frame length", length, frames.packets, counts->frame_lengths[length]);
        expect(who, "bytes of frame length", length, frames.bytes, counts->frame_lengths[length] * length);
        expect(who, "UDP length", length, counters[PG_KEY_UDP_LENGTHS + length].packets,
               counts->udp_lengths[length]);
    }
}
