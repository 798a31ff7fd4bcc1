/* What end-to-end tests cannot reach, on the loopback of a namespace of this process's own. */
#include "support/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <linux/virtio_net.h>
#include <net/if.h>
#include <pcap/pcap.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "portglow/capture/live.h"
#include "support/traffic.h"

static atomic_uint extra_drops;

/* Stands in for the C library's, and adds `extra_drops` to the next count that the kernel gives. */
int getsockopt(int fd, int level, int optname, void *optval, socklen_t *optlen) {
    const int result = (int)syscall(SYS_getsockopt, fd, level, optname, optval, optlen);
    if (result == 0 && level == SOL_PACKET && optname == PACKET_STATISTICS)
        ((struct tpacket_stats *)optval)->tp_drops += atomic_exchange(&extra_drops, 0);
    return result;
}

static bool only_microseconds;

/* Stands in for libpcap's, to refuse as a device with coarser stamps does. */
int pcap_set_tstamp_precision(pcap_t *pcap, int precision) {
    int (*real)(pcap_t *, int) = (int (*)(pcap_t *, int))dlsym(RTLD_NEXT, "pcap_set_tstamp_precision");
    return only_microseconds ? PCAP_ERROR_TSTAMP_PRECISION_NOTSUP : real(pcap, precision);
}

static bool old_kernel;

/* Stands in for the C library's. */
int uname(struct utsname *name) {
    const int result = (int)syscall(SYS_uname, name);
    if (old_kernel)
        snprintf(name->release, sizeof name->release, "5.15.0");
    return result;
}

static bool set_up(const char *name, bool up) {
    struct ifreq request = {.ifr_flags = up ? IFF_UP : 0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    const int control = socket(AF_INET, SOCK_DGRAM, 0);
    const bool done = ioctl(control, SIOCSIFFLAGS, &request) == 0;
    close(control);
    return done;
}

static void enter_namespace(void) {
    if ((unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) || !set_up("lo", true))
        skip_because("cannot make a network namespace");
}

static pg_rx_queues open_interface(const char *const *names, uint32_t most_threads) {
    pg_rx_queues queues = {0};
    pg_error error;
    const pg_live_desc desc = {.interfaces = names, .interface_count = 1, .most_threads = most_threads};
    assert_ok(pg_live_open(&desc, &queues, &error), error);
    assert_int_equal(queues.list[0]->ops->read(queues.list[0], &(pg_batch){0}, 0, &error), PG_READ_IDLE);
    return queues;
}

static pg_rx_queues open_loopback(uint32_t most_threads) {
    static const char *const names[] = {"lo"};
    enter_namespace();
    return open_interface(names, most_threads);
}

static pg_source_status status_after_reading(pg_source *queue, int64_t wait) {
    pg_batch batch;
    pg_error error;
    assert_int_not_equal(queue->ops->read(queue, &batch, wait, &error), PG_READ_FAILED);
    pg_source_status status;
    queue->ops->status(queue, &status);
    return status;
}

static void drops_add_up_past_32_bits(void **state) {
    (void)state;
    pg_rx_queues queues = open_loopback(0);
    for (uint64_t round = 1; round <= 3; round++) {
        extra_drops = 3000000000;
        const pg_source_status status = status_after_reading(queues.list[0], 0);
        assert_true(status.drops_known);
        assert_int_equal(status.dropped, round * 3000000000);
    }
    pg_rx_queues_close(&queues);
}

static void the_status_follows_the_interface(void **state) {
    (void)state;
    pg_rx_queues queues = open_loopback(0);
    assert_string_equal(status_after_reading(queues.list[0], 0).name, "lo");
    for (int up = 0; up <= 1; up++) {
        assert_true(set_up("lo", up));
        pg_source_status status = status_after_reading(queues.list[0], PG_MILLISECOND);
        for (int tries = 0; tries < 600 && (status.trouble[0] == '\0') != up; tries++)
            status = status_after_reading(queues.list[0], PG_TICK);
        assert_string_equal(status.trouble, up ? "" : "lo is down");
    }
    pg_rx_queues_close(&queues);
}

static int open_sender(void) {
    const int fd = socket(AF_PACKET, SOCK_RAW, 0);
    const struct sockaddr_ll address = {.sll_family = AF_PACKET, .sll_ifindex = (int)if_nametoindex("lo")};
    assert_int_equal(bind(fd, (const struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static void payloads_are_copied_only_while_they_are_wanted(void **state) {
    (void)state;
    pg_rx_queues queues = open_loopback(0);
    pg_source *queue = queues.list[0];
    const int sender = open_sender();
    for (uint32_t round = 0; round < 40; round++) {
        const bool wanted = round % 4 >= 2;
        pg_live_want_payloads(queue, wanted);
        uint8_t frame[TRAFFIC_LONGEST];
        const uint32_t length = traffic_frame(TRAFFIC_MIXED, round, frame, NULL);
        assert_int_equal(send(sender, frame, length, 0), length);
        pg_batch batch;
        assert_int_equal(queue->ops->read(queue, &batch, 60 * PG_SECOND, &(pg_error){0}), PG_READ_PACKETS);
        assert_true(batch.count == 1 && batch.block && batch.headers_only == !wanted);
        assert_int_equal(batch.descriptors->captured, length);
        assert_memory_equal(batch.bytes + batch.descriptors->offset, frame, wanted ? length : 42);
    }
    close(sender);
    pg_rx_queues_close(&queues);
}

static void stamps_are_nanoseconds_whatever_the_device_gives(void **state) {
    (void)state;
    only_microseconds = true;
    pg_rx_queues queues = open_loopback(0);
    only_microseconds = false;
    const int sender = open_sender();
    uint8_t frame[TRAFFIC_LONGEST];
    const uint32_t length = traffic_frame(TRAFFIC_ONE_FLOW, 0, frame, NULL);
    for (uint32_t round = 0; round < 3; round++) {
        const int64_t before = pg_stamp_now();
        assert_int_equal(send(sender, frame, length, 0), length);
        pg_batch batch;
        assert_int_equal(queues.list[0]->ops->read(queues.list[0], &batch, 60 * PG_SECOND, &(pg_error){0}),
                         PG_READ_PACKETS);
        assert_in_range(batch.stamps[0], before - 1000, pg_stamp_now());
        assert_int_equal(batch.stamps[0] % 1000, 0);
    }
    close(sender);
    pg_rx_queues_close(&queues);
}

enum { UDP_HEADERS = 28, LONGEST_PAYLOAD = 6000 };

/* Every kernel withholds what is left to be fragmented, just as those before 6.2 do merged datagrams. */
static void write_withheld(int tun, uint8_t port, uint16_t payload, uint16_t size) {
    const uint16_t length = UDP_HEADERS + payload, udp = 8 + payload;
    const struct {
        struct virtio_net_hdr offload;
        uint8_t bytes[UDP_HEADERS + LONGEST_PAYLOAD];
    } frame = {
        {VIRTIO_NET_HDR_F_NEEDS_CSUM, size < payload ? VIRTIO_NET_HDR_GSO_UDP : 0, UDP_HEADERS, size, 20, 6},
        {0x45, 0, length >> 8, length & 0xff, [9] = 17, [21] = 1, [23] = port, udp >> 8, udp & 0xff}};
    assert_int_equal(write(tun, &frame, sizeof frame.offload + length), sizeof frame.offload + length);
}

static void frames_that_the_kernel_withholds_are_cut_at_their_own_sizes(void **state) {
    (void)state;
    static const struct {
        uint8_t port;
        uint16_t payload, size;
    } rows[] = {{1, 1400, 1400}, {1, 6000, 1200}, {2, 6000, 1000},
                {1, 6000, 600},  {1, 1400, 1400}, {2, 700, 200}};
    static const char *const names[] = {"tun0"};
    enter_namespace();
    struct ifreq request = {.ifr_name = "tun0", .ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR};
    const int tun = open("/dev/net/tun", O_RDWR);
    if (tun < 0 || ioctl(tun, TUNSETIFF, &request) != 0 || !set_up("tun0", true))
        skip_because("cannot make a tun interface");
    old_kernel = true;
    pg_rx_queues queues = open_interface(names, 0);
    old_kernel = false;
    pg_source *queue = queues.list[0];
    pg_batch batch = {0};
    for (uint32_t round = 0, next = 0; round < 300; round++) { /* enough to use blocks again */
        for (size_t row = 0; row < PG_COUNT(rows); row++)
            write_withheld(tun, rows[row].port, rows[row].payload, rows[row].size);
        for (size_t row = 0; row < PG_COUNT(rows); row++)
            for (uint32_t done = 0; done < rows[row].payload; next++) {
                for (; next == batch.count; next = 0)
                    assert_int_equal(queue->ops->read(queue, &batch, 60 * PG_SECOND, &(pg_error){0}),
                                     PG_READ_PACKETS);
                if (batch.bytes[batch.descriptors[next].offset] != 0x45)
                    continue; /* the kernel's own IPv6 */
                const uint32_t size = PG_MIN(rows[row].payload - done, (uint32_t)rows[row].size);
                assert_int_equal(batch.descriptors[next].length, UDP_HEADERS + size);
                done += size;
            }
    }
    pg_rx_queues_close(&queues);
    close(tun);
}

enum { QUEUES = 6, NUMBERED_FRAME = 60, NUMBER_AT = 56, MOST_NUMBERS = 1 << 24 };

typedef struct numbered_traffic {
    atomic_uchar seen[MOST_NUMBERS];
    atomic_bool ending;
} numbered_traffic;

typedef struct reader {
    pg_source *queue;
    numbered_traffic *traffic;
    atomic_uint packets;
    pthread_t thread;
} reader;

static void *read_numbers(void *context) {
    reader *self = context;
    while (!self->traffic->ending) {
        pg_batch batch;
        if (self->queue->ops->read(self->queue, &batch, PG_TICK, &(pg_error){0}) != PG_READ_PACKETS)
            continue;
        for (uint32_t index = 0; index < batch.count; index++) {
            uint32_t number;
            memcpy(&number, batch.bytes + batch.descriptors[index].offset + NUMBER_AT, sizeof number);
            self->traffic->seen[number % MOST_NUMBERS]++;
        }
        self->packets += batch.count;
    }
    return NULL;
}

static uint32_t packets_read(const reader *readers, uint32_t *busy_readers) {
    uint32_t packets = *busy_readers = 0;
    for (uint32_t index = 0; index < QUEUES; index++) {
        packets += readers[index].packets;
        *busy_readers += readers[index].packets > 0;
    }
    return packets;
}

/* Sends one flow from one CPU, and makes up a drop now and then, until every queue has had some of it. */
static uint32_t send_until_shared(const reader *readers, uint64_t *made_up) {
    cpu_set_t allowed, one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_true(sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                sched_setaffinity(0, sizeof one, &one) == 0);
    uint8_t frame[TRAFFIC_LONGEST];
    traffic_frame(TRAFFIC_ONE_FLOW, 0, frame, NULL);
    const int sender = open_sender();
    uint32_t sent = 0;
    for (uint32_t busy = 0; busy < QUEUES && sent < MOST_NUMBERS; sent++) {
        memcpy(frame + NUMBER_AT, &sent, sizeof sent);
        assert_int_equal(send(sender, frame, NUMBERED_FRAME, 0), NUMBERED_FRAME);
        if (sent % 1024 == 0) {
            extra_drops++;
            ++*made_up;
            packets_read(readers, &busy);
        }
    }
    close(sender);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return sent;
}

static void queues_join_in_a_flood_from_one_cpu_and_each_packet_is_accounted_for_once(void **state) {
    (void)state;
    pg_rx_queues queues = open_loopback(QUEUES);
    assert_int_equal(queues.count, QUEUES);
    numbered_traffic *traffic = pg_alloc(1, sizeof *traffic);
    reader readers[QUEUES];
    for (uint32_t index = 0; index < QUEUES; index++) {
        readers[index] = (reader){.queue = queues.list[index], .traffic = traffic};
        readers[index].thread = pg_thread_start(read_numbers, &readers[index]);
    }
    uint64_t made_up = 0;
    const uint32_t sent = send_until_shared(readers, &made_up);
    uint32_t busy;
    pg_source_status status = {0};
    for (int tries = 0; tries < 300 && packets_read(readers, &busy) + status.dropped < sent + made_up;
         tries++) {
        pg_sleep(PG_TICK);
        queues.list[0]->ops->status(queues.list[0], &status);
    }
    traffic->ending = true;
    for (uint32_t index = 0; index < QUEUES; index++)
        pthread_join(readers[index].thread, NULL);
    pg_rx_queues_close(&queues);

    assert_int_equal(packets_read(readers, &busy) + status.dropped - made_up, sent);
    assert_int_equal(busy, QUEUES);
    for (uint32_t number = 0; number < sent; number++)
        assert_in_range(traffic->seen[number], 0, 1);
    free(traffic);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_add_up_past_32_bits),
        cmocka_unit_test(the_status_follows_the_interface),
        cmocka_unit_test(payloads_are_copied_only_while_they_are_wanted),
        cmocka_unit_test(stamps_are_nanoseconds_whatever_the_device_gives),
        cmocka_unit_test(frames_that_the_kernel_withholds_are_cut_at_their_own_sizes),
        cmocka_unit_test(queues_join_in_a_flood_from_one_cpu_and_each_packet_is_accounted_for_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
