#include "interfaces.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "portglow/packet/bpf.h"
#include "portglow/packet/decode.h"

static const char *const state_phrases[] = {[PG_INTERFACE_UP] = "is up",
                                            [PG_INTERFACE_NO_CARRIER] = "has no carrier",
                                            [PG_INTERFACE_DOWN] = "is down",
                                            [PG_INTERFACE_GONE] = "is gone",
                                            [PG_INTERFACE_UNUSABLE] = "cannot be opened"};

static pg_interface_state ask_kernel(const pg_interfaces *interfaces, const char *name, int *index) {
    struct ifreq request = {0};
    if (snprintf(request.ifr_name, IFNAMSIZ, "%s", name) >= IFNAMSIZ ||
        ioctl(interfaces->news, SIOCGIFINDEX, &request) != 0)
        return PG_INTERFACE_GONE;
    *index = request.ifr_ifindex;
    if (ioctl(interfaces->news, SIOCGIFFLAGS, &request) != 0)
        return PG_INTERFACE_GONE;
    if (!(request.ifr_flags & IFF_UP))
        return PG_INTERFACE_DOWN;
    return request.ifr_flags & IFF_RUNNING ? PG_INTERFACE_UP : PG_INTERFACE_NO_CARRIER;
}

static void set_state(pg_interfaces *interfaces, pg_interface *interface, pg_interface_state state) {
    if (state == interface->state)
        return;
    pthread_mutex_lock(&interfaces->lock);
    interface->state = state;
    pthread_mutex_unlock(&interfaces->lock);
    pg_say("%s %s; %s", interface->name, state_phrases[state],
           state == PG_INTERFACE_UP ? "capture goes on" : "waiting for it");
}

static void warn_of_link(const char *name, uint16_t link) {
    if (!pg_decode_knows_link(link))
        pg_say("%s has link type %u (%s), which is not decoded: only packets and lengths are counted", name,
               link, pcap_datalink_val_to_description_or_dlt(link));
}

static pg_opening open_rings(pg_interfaces *interfaces, pg_interface *interface, pg_error *error) {
    pg_pcap_handle *rings[PG_MOST_WORKERS];
    const pg_opening opening =
        pg_pcap_handles_open(&interfaces->desc, interface->name, rings, interfaces->queues, error);
    if (opening != PG_OPENING_DONE)
        return opening;
    warn_of_link(interface->name, rings[0]->link);
    for (uint32_t queue = 0; queue < interfaces->queues; queue++) {
        pg_queue_slot *seat = &interface->seats[queue];
        pthread_mutex_lock(&interfaces->lock);
        rings[queue] = atomic_exchange(&seat->reopened, rings[queue]);
        pthread_mutex_unlock(&interfaces->lock);
        pg_pcap_handle_close(rings[queue]);
    }
    return opening;
}

void pg_interfaces_switch_handle(pg_interfaces *interfaces, pg_queue_slot *seat) {
    pg_pcap_handle *old = seat->ring;
    pthread_mutex_lock(&interfaces->lock);
    if (old)
        interfaces->dropped += pg_pcap_handle_take_drops(old);
    seat->ring = atomic_exchange(&seat->reopened, NULL);
    pthread_mutex_unlock(&interfaces->lock);
    pg_pcap_handle_close(old);
}

/* A ring survives its interface going down, and the kernel resumes it. Only a new interface needs another. */
static void review(pg_interfaces *interfaces, pg_interface *interface) {
    int index = 0;
    pg_interface_state state = ask_kernel(interfaces, interface->name, &index);
    const pg_queue_slot *own = &interface->seats[0];
    const pg_pcap_handle *newest = own->reopened ? own->reopened : own->ring;
    if (state <= PG_INTERFACE_NO_CARRIER && (!newest || pg_pcap_handle_bound_index(newest) != index)) {
        pg_error error;
        const pg_opening opening = open_rings(interfaces, interface, &error);
        state = ask_kernel(interfaces, interface->name, &index);
        if (opening != PG_OPENING_DONE && state <= PG_INTERFACE_NO_CARRIER) {
            if (interface->state != PG_INTERFACE_UNUSABLE)
                pg_say("%s", error.text);
            state = PG_INTERFACE_UNUSABLE;
            interfaces->next_retry = pg_now() + 2 * PG_SECOND;
        }
    }
    set_state(interfaces, interface, state);
}

/* Returns whether every ring can tell. Hold the lock. */
static bool gather_drops(pg_interfaces *interfaces) {
    bool known = true;
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        for (uint32_t queue = 0; queue < interfaces->queues; queue++) {
            const pg_pcap_handle *ring = interfaces->list[index].seats[queue].ring;
            if (ring && ring->packet_socket)
                interfaces->dropped += pg_pcap_handle_take_drops(ring);
            else if (ring)
                known = false;
        }
    }
    return known;
}

/* The news is only a prompt to look. Asking on a timer would have the kernel search for a missing interface's
 * driver every time. */
static bool take_news(const pg_interfaces *interfaces) {
    bool any = false;
    for (char byte; recv(interfaces->news, &byte, 1, MSG_DONTWAIT) > 0 || errno == ENOBUFS;)
        any = true;
    return any;
}

void pg_interfaces_poll_links(pg_interfaces *interfaces) {
    if (take_news(interfaces) || pg_now() >= interfaces->next_retry) {
        interfaces->next_retry = PG_FOREVER;
        for (uint32_t index = 0; index < interfaces->desc.interface_count; index++)
            if (interfaces->list[index].watched)
                review(interfaces, &interfaces->list[index]);
    }
    pthread_mutex_lock(&interfaces->lock);
    gather_drops(interfaces);
    pthread_mutex_unlock(&interfaces->lock);
}

static void append(char *text, size_t size, const char *name, const char *phrase) {
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s%s%s", used ? ", " : "", name, phrase[0] ? " " : "", phrase);
}

void pg_interfaces_status(pg_interfaces *interfaces, pg_source_status *status) {
    *status = (pg_source_status){.progress = -1, .received = interfaces->received};
    pthread_mutex_lock(&interfaces->lock);
    status->drops_known = gather_drops(interfaces);
    status->dropped = interfaces->dropped;
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        const pg_interface *interface = &interfaces->list[index];
        append(status->name, sizeof status->name, interface->name, "");
        if (interface->state != PG_INTERFACE_UP)
            append(status->trouble, sizeof status->trouble, interface->name, state_phrases[interface->state]);
    }
    pthread_mutex_unlock(&interfaces->lock);
}

static bool check_request(const pg_live_desc *desc, pg_error *error) {
    if (desc->interface_count == 0 || desc->interface_count > PG_MOST_INTERFACES)
        return pg_fail_usage(error, "name 1 to %d interfaces, or use -i any", PG_MOST_INTERFACES);
    for (uint32_t index = 0; index < desc->interface_count; index++) {
        if (!desc->interfaces[index][0])
            return pg_fail_usage(error, "an interface's name is empty; portglow -D lists them");
        for (uint32_t earlier = 0; earlier < index; earlier++)
            if (strcmp(desc->interfaces[earlier], desc->interfaces[index]) == 0)
                return pg_fail_usage(error,
                                     "%s is named twice, which would count its packets twice; name it once",
                                     desc->interfaces[index]);
    }
    return true;
}

static bool listen_for_news(pg_interfaces *interfaces, pg_error *error) {
    const struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
    interfaces->news = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (interfaces->news < 0 ||
        bind(interfaces->news, (const struct sockaddr *)&address, sizeof address) != 0)
        return pg_fail(error, "cannot watch the interfaces: %s; allow netlink sockets", strerror(errno));
    return true;
}

/* A filter is compiled when its interface opens, which may be hours away. A typing slip is refused now. */
static bool check_filter(const char *expression, pg_error *error) {
    pg_bpf *filter = pg_bpf_create(expression, error);
    if (!filter)
        return false;
    pg_bpf_destroy(filter);
    return true;
}

static bool open_first(pg_interfaces *interfaces, pg_interface *interface, pg_error *error) {
    int index;
    interface->watched = ask_kernel(interfaces, interface->name, &index) != PG_INTERFACE_GONE;
    const pg_opening opening = open_rings(interfaces, interface, error);
    if (opening == PG_OPENING_DOWN)
        return !interfaces->desc.filter || check_filter(interfaces->desc.filter, error);
    for (uint32_t queue = 0; queue < interfaces->queues; queue++)
        pg_interfaces_switch_handle(interfaces, &interface->seats[queue]);
    return opening == PG_OPENING_DONE;
}

pg_interfaces *pg_interfaces_open(const pg_live_desc *desc, pg_error *error) {
    if (!check_request(desc, error))
        return NULL;
    pg_interfaces *interfaces = pg_alloc(1, sizeof *interfaces);
    interfaces->desc = *desc;
    interfaces->queues = PG_CLAMP(desc->threads, 1, PG_MOST_WORKERS);
    pthread_mutex_init(&interfaces->lock, NULL);
    bool ok = listen_for_news(interfaces, error);
    for (uint32_t index = 0; index < desc->interface_count; index++) {
        interfaces->list[index].name = desc->interfaces[index];
        interfaces->list[index].seats = pg_alloc(interfaces->queues, sizeof(pg_queue_slot));
        ok = ok && open_first(interfaces, &interfaces->list[index], error);
    }
    if (ok)
        return interfaces;
    pg_interfaces_close(interfaces);
    return NULL;
}

void pg_interfaces_close(pg_interfaces *interfaces) {
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        pg_queue_slot *seats = interfaces->list[index].seats;
        for (uint32_t queue = 0; queue < interfaces->queues; queue++) {
            pg_pcap_handle_close(seats[queue].ring);
            pg_pcap_handle_close(seats[queue].reopened);
        }
        free(seats);
    }
    if (interfaces->news >= 0)
        close(interfaces->news);
    pthread_mutex_destroy(&interfaces->lock);
    free(interfaces);
}
