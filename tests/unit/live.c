/* What end-to-end tests cannot reach, on the loopback of a namespace of this process's own. */
#include "support/check.h"

#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "portglow/capture/live.h"

static uint32_t extra_drops;

/* Stands in for the C library's, and adds `extra_drops` to the next count that the kernel gives. */
int getsockopt(int fd, int level, int optname, void *optval, socklen_t *optlen) {
    const int result = (int)syscall(SYS_getsockopt, fd, level, optname, optval, optlen);
    if (result == 0 && level == SOL_PACKET && optname == PACKET_STATISTICS) {
        ((struct tpacket_stats *)optval)->tp_drops += extra_drops;
        extra_drops = 0;
    }
    return result;
}

static bool set_loopback(bool up) {
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = up ? IFF_UP : 0};
    const int control = socket(AF_INET, SOCK_DGRAM, 0);
    const bool done = ioctl(control, SIOCSIFFLAGS, &request) == 0;
    close(control);
    return done;
}

static pg_rx_queues open_loopback(void) {
    static const char *const names[] = {"lo"};
    if ((unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) || !set_loopback(true))
        skip_because("cannot make a network namespace");
    pg_rx_queues queues = {0};
    pg_error error;
    assert_ok(pg_live_open(&(pg_live_desc){.interfaces = names, .interface_count = 1}, &queues, &error),
              error);
    return queues;
}

static pg_source_status status_after_reading(pg_source *worker, int64_t wait) {
    pg_batch batch;
    pg_error error;
    assert_int_not_equal(worker->ops->read(worker, &batch, wait, &error), PG_READ_FAILED);
    pg_source_status status;
    worker->ops->status(worker, &status);
    return status;
}

static void drops_add_up_past_32_bits(void **state) {
    (void)state;
    pg_rx_queues queues = open_loopback();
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
    pg_rx_queues queues = open_loopback();
    assert_string_equal(status_after_reading(queues.list[0], 0).name, "lo");
    for (int up = 0; up <= 1; up++) {
        assert_true(set_loopback(up));
        pg_source_status status = status_after_reading(queues.list[0], PG_MILLISECOND);
        for (int tries = 0; tries < 600 && (status.trouble[0] == '\0') != up; tries++)
            status = status_after_reading(queues.list[0], PG_TICK);
        assert_string_equal(status.trouble, up ? "" : "lo is down");
    }
    pg_rx_queues_close(&queues);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_add_up_past_32_bits),
        cmocka_unit_test(the_status_follows_the_interface),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
