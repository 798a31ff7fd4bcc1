#include "monitor.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    /* CPUs that deliver to one ring queue up for its lock, and pass about 1.5 Mpps between them. The excess
     * is lost before the ring, where no capture sees it, so rings are added well below that rate. */
    PACKETS_A_SECOND_A_RING = 400000,
    FAST_RING = 1000,          /* frames a second, at which merged ones could fill it within LOAD_PERIOD */
    ADDED_RING_SHARE_MIB = 64, /* divided by the number of queues */
    SMALLEST_ADDED_RING_MIB = 8,
    ALL_ADDED_RINGS_MIB = 256
};
#define LOAD_PERIOD (100 * PG_MILLISECOND)
#define FAST_PERIOD (10 * PG_MILLISECOND)       /* of the task, while any ring is fast */
#define OVERLOAD_TIME (200 * PG_MILLISECOND)    /* longer than a new thread takes to start */
#define CATCHING_UP_TIME (300 * PG_MILLISECOND) /* with no sign of a backlog, which ends an overload */
#define RETRY_PERIOD (2 * PG_SECOND)
#define UNEVEN 1.8 /* times the packets that a ring would get if all the threads had equal shares */

typedef struct interface_load {
    pg_pcap_stats stats; /* when last measured */
    int64_t measured, next_try;
    int64_t first_behind, last_behind; /* of the present overload, since the last change */
    bool uneven, fast;                 /* when last measured */
    bool failure_said;
} interface_load;

struct pg_monitor {
    pg_interfaces *interfaces;
    pg_monitor_task task;
    int wake_fd;
    bool started;
    atomic_bool ending;
    pthread_t thread;
    int64_t next_link_poll;
    uint32_t added_mib;
    interface_load loads[PG_MOST_INTERFACES];
};

/* Polling on a timer would have the kernel search for a missing interface's driver every time. */
static void poll_links(pg_monitor *monitor) {
    monitor->next_link_poll =
        pg_interfaces_poll_links(monitor->interfaces) ? PG_FOREVER : pg_now() + RETRY_PERIOD;
}

static void add_queues(pg_monitor *monitor, pg_interface *interface, interface_load *load, uint32_t wanted,
                       uint32_t spread) {
    const uint32_t before = interface->fanout.members;
    const uint32_t ring_mib = PG_MAX(ADDED_RING_SHARE_MIB / wanted, SMALLEST_ADDED_RING_MIB);
    const uint32_t queues = PG_MIN(wanted, before + (ALL_ADDED_RINGS_MIB - monitor->added_mib) / ring_mib);
    spread = PG_MIN(spread, queues);
    if (queues == before && spread == interface->fanout.spread)
        return;
    pg_error error;
    if (!pg_interfaces_share(monitor->interfaces, interface, queues, spread, ring_mib, &error)) {
        if (!load->failure_said)
            pg_say("%s needs more threads, but %s", interface->name, error.text);
        load->failure_said = true;
        load->next_try = pg_now() + RETRY_PERIOD;
        return;
    }
    if (queues > before && monitor->added_mib == 0)
        pg_say("%s is busy, so capture threads were added; --threads sets a fixed number", interface->name);
    monitor->added_mib += (queues - before) * ring_mib;
    load->first_behind = load->last_behind = pg_now();
}

/* Returns packets a second, or 0 where it is too soon to tell. Sets `*behind` if any were dropped. */
static double measure_rate(pg_monitor *monitor, pg_interface *interface, interface_load *load, int64_t now,
                           bool *behind) {
    if (now - load->measured < LOAD_PERIOD)
        return 0;
    uint64_t busiest;
    const pg_pcap_stats stats = pg_interfaces_take_load(monitor->interfaces, interface, &busiest);
    const double offered = (double)(stats.offered - load->stats.offered),
                 rate = offered * PG_SECOND / (double)(now - load->measured);
    load->uneven = (double)busiest * monitor->interfaces->queues > UNEVEN * offered;
    load->fast = (double)busiest * PG_SECOND >= FAST_RING * (double)(now - load->measured);
    *behind |= stats.dropped > load->stats.dropped;
    load->stats = stats;
    load->measured = now;
    return rate;
}

/* Whether queues have kept falling behind, unlike after one stall. */
static bool stays_behind(interface_load *load, int64_t now) {
    if (now - load->last_behind > CATCHING_UP_TIME)
        load->first_behind = now;
    load->last_behind = now;
    return now - load->first_behind >= OVERLOAD_TIME;
}

/* A high rate calls for more rings. A thread that stays behind may be getting all the packets of one CPU, so
 * that calls for spreading each CPU's packets more widely, although CPUs may then share the rings' locks.
 * Where all the threads have even shares already, it would only add that cost. */
static void check_load(pg_monitor *monitor, pg_interface *interface, interface_load *load) {
    const int64_t now = pg_now();
    bool behind = atomic_exchange(&interface->backlog, false);
    const double rate = measure_rate(monitor, interface, load, now, &behind);
    const pg_fanout *fanout = &interface->fanout;
    const bool may_grow = monitor->interfaces->queues > monitor->interfaces->desc.threads;
    if (!may_grow || !fanout->id.known || interface->state != PG_INTERFACE_UP || now < load->next_try)
        return;
    const uint32_t needed = PG_MAX((uint32_t)(rate / PACKETS_A_SECOND_A_RING) + 1, behind ? 2 : 1);
    const bool may_help =
        load->uneven || (needed <= fanout->members && fanout->members < monitor->interfaces->queues);
    const uint32_t spread =
        behind && stays_behind(load, now) && may_help ? 2 * fanout->spread : fanout->spread;
    const uint32_t wanted = needed > fanout->members ? PG_MAX(needed, 2 * fanout->members) : fanout->members;
    add_queues(monitor, interface, load, PG_MIN(PG_MAX(wanted, spread), monitor->interfaces->queues), spread);
}

static void *run(void *context) {
    pg_monitor *monitor = context;
    pg_interfaces *interfaces = monitor->interfaces;
    for (bool fast = false; !monitor->ending;) {
        struct pollfd fds[] = {{interfaces->netlink, POLLIN, 0}, {monitor->wake_fd, POLLIN, 0}};
        poll(fds, PG_COUNT(fds), (int)((fast ? FAST_PERIOD : LOAD_PERIOD) / PG_MILLISECOND));
        if (fds[1].revents)
            eventfd_read(monitor->wake_fd, &(eventfd_t){0});
        monitor->task.run(monitor->task.context);
        if (fds[0].revents || pg_now() >= monitor->next_link_poll)
            poll_links(monitor);
        /* Reading the kernel's counters also keeps them from wrapping. */
        fast = false;
        for (uint32_t index = 0; index < interfaces->desc.interface_count && !monitor->ending; index++) {
            check_load(monitor, &interfaces->list[index], &monitor->loads[index]);
            fast |= monitor->loads[index].fast;
        }
    }
    return NULL;
}

pg_monitor *pg_monitor_create(pg_interfaces *interfaces, pg_monitor_task task, pg_error *error) {
    const int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0) {
        pg_fail(error, "cannot watch the interfaces: %s; raise ulimit -n", strerror(errno));
        return NULL;
    }
    pg_monitor *monitor = pg_alloc(1, sizeof *monitor);
    monitor->interfaces = interfaces;
    monitor->wake_fd = wake_fd;
    monitor->task = task;
    return monitor;
}

void pg_monitor_start(pg_monitor *monitor) {
    for (uint32_t index = 0; index < monitor->interfaces->desc.interface_count; index++)
        monitor->loads[index].measured = pg_now();
    poll_links(monitor);
    monitor->started = true;
    monitor->thread = pg_thread_start(run, monitor);
}

void pg_monitor_destroy(pg_monitor *monitor) {
    monitor->ending = true;
    eventfd_write(monitor->wake_fd, 1);
    if (monitor->started)
        pthread_join(monitor->thread, NULL);
    close(monitor->wake_fd);
    free(monitor);
}

void pg_monitor_report_backlog(pg_monitor *monitor, pg_interface *interface) {
    if (!atomic_exchange(&interface->backlog, true))
        eventfd_write(monitor->wake_fd, 1);
}
