#include "support/traffic.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "portglow/counters/derived_figures.h"
#include "support/measure.h"

enum { RUN = 1024 /* packets written at a time */, MOST_THREADS = 16, EPOCH = 1700000000 };
enum { SMALL_FRAME = 60, CONVERSATION_BITS = 20, SERVICE_BITS = 9 };

typedef struct packet_fields {
    uint32_t length;
    uint32_t address[PG_SIDES]; /* the IPv4 address, which is also the end of the IPv6 one */
    uint16_t port[PG_SIDES];
    bool tagged, ipv6, tcp;
    uint64_t payload_seed;
} packet_fields;

typedef struct job {
    const traffic_desc *desc;
    int file;
    pthread_mutex_t lock; /* guards the rest */
    uint64_t next_index, next_offset;
    traffic_counts *counts;
} job;

const char *traffic_name(traffic_mix mix) {
    return (const char *const[]){"small", "mixed", "flow"}[mix];
}

/* Acknowledgements, full frames and some between. The shares of the first two are in percent. */
static uint32_t mixed_length(uint32_t percentile, uint64_t random, uint32_t shortest, uint32_t longest) {
    if (percentile < shortest)
        return 78 + random % 16;
    return percentile < shortest + longest ? TRAFFIC_LONGEST : 94 + random % 1400;
}

static packet_fields independent_packet(traffic_mix mix, uint64_t index) {
    static const uint16_t services[16] = {443, 443, 443, 443, 443, 443,  443,  80,
                                          80,  53,  22,  123, 993, 3478, 5060, 8080};
    const uint64_t random = mix == TRAFFIC_ONE_FLOW ? 0 : pg_random(&index);
    const uint32_t host = random >> 56;
    packet_fields packet = {.length = SMALL_FRAME,
                            .address = {0xc0000200 | host, 0xc6336400 | host % 16}, /* RFC 5737 */
                            .port = {40000, 5001},
                            .payload_seed = random};
    if (mix == TRAFFIC_SMALL)
        packet.port[PG_SIDE_SRC] = (uint16_t)random, packet.port[PG_SIDE_DST] = (uint16_t)(random >> 16);
    if (mix != TRAFFIC_MIXED)
        return packet;
    const uint32_t more = (uint32_t)(random >> 32), server = random >> 15 & 1;
    packet.tagged = more % 5 == 0;
    packet.ipv6 = more / 5 % 5 == 0;
    packet.tcp = more / 25 % 10 < 7;
    packet.length = mixed_length(more / 250 % 100, random >> 20, 44, 37);
    packet.port[server] = services[random >> 16 & 15];
    packet.port[!server] = 32768 | (uint16_t)random;
    return packet;
}

/* From 1 to 2^bits - 1. Each doubling is as likely as the next, so a rank's share is about 1 / rank. */
static uint32_t zipf_rank(uint64_t random, uint32_t bits) {
    const uint32_t lowest = 1U << (uint32_t)(random >> 32) % bits;
    return lowest | ((uint32_t)random & (lowest - 1));
}

/* Nine in ten are among 511 services, and the rest on any port. */
static uint16_t server_port(uint64_t *state) {
    static const uint16_t commonest[] = {443, 443, 443, 80,  53,   8080, 22,  993,
                                         123, 25,  445, 853, 3478, 5060, 3389};
    const uint64_t random = pg_random(state);
    uint64_t rank = zipf_rank(pg_random(state), SERVICE_BITS);
    if (random % 10 == 0)
        return (uint16_t)(1 + (random >> 32) % 65535);
    if (rank <= sizeof commonest / sizeof *commonest)
        return commonest[rank - 1];
    return (uint16_t)(1 + pg_random(&rank) % 10000);
}

static uint32_t conversation_length(traffic_mix mix, uint64_t index) {
    if (mix != TRAFFIC_MIXED)
        return SMALL_FRAME;
    const uint64_t random = pg_random(&index);
    return mixed_length((uint32_t)random % 100, random >> 32, 43, 39); /* a mean of 770 */
}

static packet_fields conversation_packet(const traffic_desc *desc, uint64_t index) {
    const traffic_mix mix = desc->mix;
    packet_fields packet = {.length = conversation_length(mix, index)};
    uint64_t packet_state = ~index;
    const uint64_t choice = pg_random(&packet_state);
    uint64_t state =
        (desc->even_conversations ? choice % desc->even_conversations : zipf_rank(choice, CONVERSATION_BITS))
        << 40;
    packet.payload_seed = pg_random(&packet_state);
    const uint64_t ends = pg_random(&state), kind = pg_random(&state);
    const uint32_t server = packet.payload_seed & 1;
    packet.tcp = kind % 10 < 7;
    packet.tagged = mix == TRAFFIC_MIXED && kind / 10 % 5 == 0;
    packet.ipv6 = mix == TRAFFIC_MIXED && kind / 50 % 5 == 0;
    packet.address[!server] = 0x0a000000 | (uint16_t)ends;           /* 10.0/16 */
    packet.address[server] = 0xc6120000 | (ends >> 16 & 0x1ffff);    /* 198.18/15, of RFC 2544 */
    packet.port[!server] = (uint16_t)(32768 + (ends >> 33) % 28232); /* Linux's ephemeral range */
    packet.port[server] = server_port(&state);
    return packet;
}

static uint8_t *put16(uint8_t *at, uint32_t value) {
    at[0] = (uint8_t)(value >> 8), at[1] = (uint8_t)value;
    return at + 2;
}

static uint8_t *put(uint8_t *at, const void *bytes, size_t size) {
    return (uint8_t *)memcpy(at, bytes, size) + size;
}

static uint8_t *put32(uint8_t *at, uint32_t value) {
    return put16(put16(at, value >> 16), value);
}

static uint8_t *put_ip(uint8_t *at, const packet_fields *packet, const uint8_t *end) {
    static const uint8_t ipv6_prefix[12] = {0x20, 1, 0x0d, 0xb8};
    const uint32_t protocol = packet->tcp ? 6 : 17, hops = 64;
    at = put16(at, packet->ipv6 ? 0x86dd : 0x0800);
    const uint32_t size = (uint32_t)(end - at);
    if (packet->ipv6)
        at = put32(put32(at, 0x60000000), (size - 40) << 16 | protocol << 8 | hops);
    else
        at = put32(put32(put32(at, 0x45000000 | size), 0), hops << 24 | protocol << 16);
    for (int side = 0; side < PG_SIDES; side++)
        at = put32(packet->ipv6 ? put(at, ipv6_prefix, sizeof ipv6_prefix) : at, packet->address[side]);
    return at;
}

static uint32_t put_frame(uint8_t *frame, const packet_fields packet, traffic_counts *counts) {
    const uint8_t *end = frame + packet.length;
    uint8_t *at = put(frame, "\2\0\0\0\0\2\2\0\0\0\0\1", 12);
    if (packet.tagged)
        at = put16(put16(at, 0x8100), 100);
    at = put_ip(at, &packet, end);
    const uint32_t segment = (uint32_t)(end - at);
    at = put16(put16(at, packet.port[PG_SIDE_SRC]), packet.port[PG_SIDE_DST]);
    at = packet.tcp ? put(at, "\0\0\0\1\0\0\0\1\x50\x10\xff\xff\0\0\0\0", 16) : put16(put16(at, segment), 0);
    /* Noise, like the ciphertext that most links carry, so that a reader's guesses have no easy time. */
    for (uint64_t state = packet.payload_seed; at < end;) {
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

uint32_t traffic_frame(traffic_mix mix, uint64_t index, uint8_t frame[TRAFFIC_LONGEST],
                       traffic_counts *counts) {
    return put_frame(frame, independent_packet(mix, index), counts);
}

static packet_fields packet_of(const traffic_desc *desc, uint64_t index) {
    return desc->conversations ? conversation_packet(desc, index) : independent_packet(desc->mix, index);
}

uint32_t traffic_frame_of(const traffic_desc *desc, uint64_t index, uint8_t frame[TRAFFIC_LONGEST]) {
    return put_frame(frame, packet_of(desc, index), NULL);
}

static uint32_t record_size(bool pcapng, uint32_t length) {
    return pcapng ? 32 + (length + 3) / 4 * 4 : 16 + length;
}

static uint8_t *put_record(uint8_t *at, const traffic_desc *desc, uint64_t index, traffic_counts *counts) {
    const uint32_t length = put_frame(at + (desc->pcapng ? 28 : 16), packet_of(desc, index), counts);
    const uint32_t size = record_size(desc->pcapng, length);
    const uint64_t micro = EPOCH * UINT64_C(1000000) + index * (desc->gap ? desc->gap : 1000) / 1000;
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
static bool claim_run(job *shared, uint64_t *first, uint64_t *end, uint64_t *offset) {
    const traffic_desc *desc = shared->desc;
    pthread_mutex_lock(&shared->lock);
    *first = shared->next_index;
    *offset = shared->next_offset;
    *end = desc->packets ? PG_MIN(*first + RUN, desc->packets) : *first + (*offset < desc->size ? RUN : 0);
    uint64_t size = 0;
    for (uint64_t index = *first; index < *end; index++)
        size += record_size(desc->pcapng, desc->conversations ? conversation_length(desc->mix, index)
                                                              : independent_packet(desc->mix, index).length);
    shared->next_index = *end;
    shared->next_offset += size;
    pthread_mutex_unlock(&shared->lock);
    return *first < *end;
}

static void *write_runs(void *context) {
    job *shared = context;
    traffic_counts *counts = pg_alloc(1, sizeof *counts);
    uint8_t *buffer = pg_alloc(RUN, record_size(true, TRAFFIC_LONGEST));
    for (uint64_t first, end, offset; claim_run(shared, &first, &end, &offset);) {
        uint8_t *at = buffer;
        for (uint64_t index = first; index < end; index++)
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
        if (pg_key_side(key) != PG_SIDE_SERVICE)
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
