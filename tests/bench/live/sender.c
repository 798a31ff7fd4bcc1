/* sender INTERFACE THREADS PACKETS_A_SECOND SECONDS
 * Sends 60-byte UDP frames, flat out where the rate is 0, and prints how many went and in how many seconds.
 */
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/measure.h"

enum { FRAME = 60, BURST = 64, MOST_THREADS = 64, PORTS_AT = 34 };

typedef struct sender {
    pthread_t thread;
    int fd, cpu;
    double rate;
    int64_t start, end;
    uint64_t sent;
} sender;

/* To a MAC address that nobody has, so that the kernel does no more with it than show it to captures. */
static const char blank[FRAME] = "\x02\0\0\0\0\x02\x02\0\0\0\0\x01\x08\0" /* Ethernet */
                                 "\x45\0\0\x2e\0\0\0\0\x40\x11\0\0"       /* IPv4 */
                                 "\xc0\0\x02\x01\xc0\0\x02\x02"           /* 192.0.2.1 to 192.0.2.2 */
                                 "\0\0\0\0\0\x1a";                        /* UDP */

static void *send_frames(void *context) {
    sender *self = context;
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(self->cpu, &own);
    sched_setaffinity(0, sizeof own, &own);

    uint8_t frames[BURST][FRAME];
    struct iovec parts[BURST];
    struct mmsghdr messages[BURST];
    for (int index = 0; index < BURST; index++) {
        parts[index] = (struct iovec){memcpy(frames[index], blank, FRAME), FRAME};
        messages[index] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[index], .msg_iovlen = 1}};
    }
    uint64_t random = (uint64_t)self->cpu, sent = 0;
    for (int64_t now = pg_now(); now < self->end; now = pg_now()) {
        const int64_t due =
            self->start + (self->rate > 0 ? (int64_t)((double)sent / self->rate * PG_SECOND) : 0);
        if (due > now) {
            pg_sleep(due - now);
            continue;
        }
        for (int index = 0; index < BURST; index++) {
            const uint32_t ports = (uint32_t)pg_random(&random);
            memcpy(frames[index] + PORTS_AT, &ports, sizeof ports);
        }
        const int count = sendmmsg(self->fd, messages, BURST, 0);
        if (count < 0 && errno != ENOBUFS)
            measure_fail("cannot send: %s", strerror(errno));
        sent += (uint64_t)PG_MAX(count, 0);
    }
    self->sent = sent;
    return NULL;
}

static int open_socket(const char *name) {
    const struct sockaddr_ll address = {.sll_family = AF_PACKET, .sll_ifindex = (int)if_nametoindex(name)};
    const int fd = socket(AF_PACKET, SOCK_RAW, 0), on = 1;
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        measure_fail("cannot send on %s: %s", name, strerror(errno));
    setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof on);
    return fd;
}

int main(int argc, char **argv) {
    if (argc != 5)
        measure_fail("usage: sender INTERFACE THREADS PACKETS_A_SECOND SECONDS");
    const int threads = PG_CLAMP(atoi(argv[2]), 1, MOST_THREADS);
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    sender senders[MOST_THREADS];
    for (int index = 0, cpu = -1; index < threads; index++) {
        do
            cpu = (cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(cpu, &allowed));
        senders[index] = (sender){.fd = open_socket(argv[1]), .cpu = cpu, .rate = atof(argv[3]) / threads};
    }
    const int64_t start = pg_now();
    for (int index = 0; index < threads; index++) {
        senders[index].start = start;
        senders[index].end = start + (int64_t)(atof(argv[4]) * PG_SECOND);
        senders[index].thread = pg_thread_start(send_frames, &senders[index]);
    }
    uint64_t sent = 0;
    for (int index = 0; index < threads; index++) {
        pthread_join(senders[index].thread, NULL);
        sent += senders[index].sent;
    }
    printf("%llu %.6f\n", (unsigned long long)sent, measure_since(start));
    return 0;
}
