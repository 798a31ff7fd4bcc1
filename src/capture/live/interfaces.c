#include "interfaces.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "portglow/packet/bpf.h"
#include "portglow/packet/decode.h"
#include "size_ring.h"
#include "subnets.h"

enum { ALL_RINGS_MIB = 128, SMALLEST_RING_MIB = 8, LARGEST_RING_MIB = 64 };

static const char *const state_phrases[] = {[PG_INTERFACE_UP] = "is up",
                                            [PG_INTERFACE_NO_CARRIER] = "has no carrier",
                                            [PG_INTERFACE_DOWN] = "is down",
                                            [PG_INTERFACE_GONE] = "is gone",
                                            [PG_INTERFACE_UNUSABLE] = "cannot be opened"};

static pg_interface_state kernel_state(const pg_interfaces *interfaces, const char *name, int *index) {
    struct ifreq request = {0};
    if (snprintf(request.ifr_name, IFNAMSIZ, "%s", name) >= IFNAMSIZ ||
        ioctl(interfaces->netlink, SIOCGIFINDEX, &request) != 0)
        return PG_INTERFACE_GONE;
    *index = request.ifr_ifindex;
    if (ioctl(interfaces->netlink, SIOCGIFFLAGS, &request) != 0)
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

static bool is_any(const pg_interface *interface) {
    return strcmp(interface->name, "any") == 0;
}

/* Only a flow's hash leads to the size of a frame that the kernel withholds from a size ring: merged UDP
 * before Linux 6.2, and what some drivers' LRO merges. The kernel may have to work it out for every packet.
 */
static bool needs_flow_hashes(const pg_topology *topology) {
    bool needed = !pg_size_ring_describes_udp();
    for (uint32_t at = 0; at < topology->count; at++)
        needed |= topology->devices[at].lro;
    return needed;
}

/* Capture goes on without one, since the interface may just have gone, and a further ring is only for speed.
 */
static void add_size_ring(pg_interfaces *interfaces, pg_interface *interface, const pg_pcap_handle *handle) {
    const bool first = handle == interface->fanout.first;
    if (!pg_size_ring_is_supported()) {
        interfaces->estimates_segments = true;
    } else if (!pg_segment_sizes_add_ring(interface->sizes, handle, first, interface->muted) && first) {
        interfaces->estimates_segments = true;
        pg_say("cannot learn how frames on %s are merged: %s; their packets are estimated", interface->name,
               strerror(errno));
    }
}

/* Grows `fanout`, which then becomes the interface's, and leaves each new handle for its queue. */
static pg_opening add_handles(pg_interfaces *interfaces, pg_interface *interface, pg_fanout fanout,
                              uint32_t queues, uint32_t ring_mib, pg_error *error) {
    pg_pcap_handle *handles[PG_MOST_WORKERS];
    const uint32_t before = fanout.members;
    const pg_pcap_request request = {.desc = &interfaces->desc,
                                     .filter = &interfaces->filter,
                                     .name = interface->name,
                                     .ring_mib = ring_mib,
                                     .flow_hashes = needs_flow_hashes(&interfaces->topology),
                                     .muted = interface->muted};
    const pg_opening opening = pg_fanout_grow(&fanout, &request, queues, handles, error);
    if (opening != PG_OPENING_DONE)
        return opening;
    interface->fanout = fanout;
    if (before == 0 && handles[0]->packet_socket)
        add_size_ring(interfaces, interface, handles[0]);
    for (uint32_t queue = before; queue < fanout.members; queue++) {
        pthread_mutex_lock(&interfaces->lock);
        pg_pcap_handle *unread = atomic_exchange(&interface->slots[queue].next, handles[queue]);
        if (unread) {
            pg_pcap_stats lost = {0};
            pg_pcap_handle_add_stats(unread, &lost);
            interface->stats.dropped += lost.offered;
        }
        pthread_mutex_unlock(&interfaces->lock);
        pg_pcap_handle_close(unread);
        eventfd_write(interfaces->wake_fds[queue], 1);
    }
    /* These come last, since the new rings are already filling. */
    for (uint32_t queue = PG_MAX(before, 1); queue < fanout.members; queue++)
        add_size_ring(interfaces, interface, handles[queue]);
    return opening;
}

/* An interface that returns is shared among as many queues as before. */
static pg_opening open_interface(pg_interfaces *interfaces, pg_interface *interface, pg_error *error) {
    const uint32_t queues = PG_MAX(interface->fanout.members, interfaces->desc.threads);
    const uint32_t share = ALL_RINGS_MIB / (queues * interfaces->desc.interface_count);
    const pg_opening opening =
        add_handles(interfaces, interface, (pg_fanout){.spread = PG_MAX(interface->fanout.spread, 1)}, queues,
                    PG_CLAMP(share, SMALLEST_RING_MIB, LARGEST_RING_MIB), error);
    if (opening == PG_OPENING_DONE)
        warn_of_link(interface->name, interface->fanout.first->link);
    return opening;
}

bool pg_interfaces_share(pg_interfaces *interfaces, pg_interface *interface, uint32_t queues, uint32_t spread,
                         uint32_t ring_mib, pg_error *error) {
    pg_fanout fanout = interface->fanout;
    fanout.spread = spread;
    return add_handles(interfaces, interface, fanout, queues, ring_mib, error) == PG_OPENING_DONE;
}

void pg_interfaces_switch_handle(pg_interfaces *interfaces, pg_interface *interface, pg_queue_slot *slot) {
    pg_pcap_handle *old = slot->handle;
    pthread_mutex_lock(&interfaces->lock);
    if (old)
        pg_pcap_handle_add_stats(old, &interface->stats);
    slot->handle = atomic_exchange(&slot->next, NULL);
    pthread_mutex_unlock(&interfaces->lock);
    pg_pcap_handle_close(old);
}

/* The device that an interface's handles are on, or 0. */
static uint32_t device_of(const pg_interface *interface) {
    const pg_pcap_handle *handle = interface->fanout.first;
    return handle && handle->index ? (uint32_t)PG_MAX(pg_pcap_handle_bound_index(handle), 0) : 0;
}

static bool is_captured(const pg_interfaces *interfaces, uint32_t device, uint32_t among_first) {
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        const pg_interface *interface = &interfaces->list[index];
        if (is_any(interface) || (index < among_first && device_of(interface) == device))
            return true;
    }
    return false;
}

static bool read_topology(pg_interfaces *interfaces, pg_error *error) {
    pg_topology fresh;
    if (!pg_topology_read(&fresh, error))
        return false;
    for (pg_device_info *each = fresh.devices; each < fresh.devices + fresh.count; each++)
        each->captured = is_captured(interfaces, each->index, PG_MOST_INTERFACES);
    pg_topology_group(&fresh, interfaces->desc.filter != NULL);
    for (uint32_t at = 0; at < fresh.count && !interfaces->duplicates; at++)
        if (fresh.devices[at].wire)
            interfaces->duplicates = pg_duplicates_create(interfaces->known_tunnels);
    pthread_mutex_lock(&interfaces->lock);
    free(interfaces->topology.devices);
    interfaces->topology = fresh;
    interfaces->topology_version++;
    pthread_mutex_unlock(&interfaces->lock);
    return true;
}

uint32_t pg_interfaces_copy_topology(pg_interfaces *interfaces, pg_topology *copy) {
    free(copy->devices);
    pthread_mutex_lock(&interfaces->lock);
    const pg_topology *topology = &interfaces->topology;
    *copy =
        (pg_topology){pg_copy(topology->devices, topology->count * sizeof(pg_device_info)), topology->count};
    const uint32_t version = interfaces->topology_version;
    pthread_mutex_unlock(&interfaces->lock);
    return version;
}

static bool set_muted(pg_interfaces *interfaces, pg_interface *interface, bool muted, pg_error *error) {
    bool ok = muted == interface->muted || pg_segment_sizes_set_muted(interface->sizes, muted) ||
              pg_fail(error, "cannot filter %s: %s; shorten the filter", interface->name, strerror(errno));
    if (ok)
        interface->muted = muted;
    pthread_mutex_lock(&interfaces->lock);
    for (pg_queue_slot *slot = interface->slots; slot < interface->slots + interfaces->queues; slot++) {
        pg_pcap_handle *newest = slot->next ? slot->next : slot->handle;
        ok = ok && (!newest || pg_pcap_handle_set_muted(newest, muted, interface->name, error));
    }
    pthread_mutex_unlock(&interfaces->lock);
    return ok;
}

/* A name whose packets another shows stays muted, but open, as that keeps its device promiscuous. */
static bool choose_names(pg_interfaces *interfaces, pg_error *error) {
    bool ok = read_topology(interfaces, error);
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        pg_interface *interface = &interfaces->list[index];
        const uint32_t device = device_of(interface);
        const pg_device_info *info = pg_topology_find(&interfaces->topology, device);
        const bool repeats = device && (is_captured(interfaces, device, index) || (info && info->covered));
        ok &= set_muted(interfaces, interface, repeats, error);
        interface->repeated = repeats;
        interface->forwards = device && pg_topology_has_upper(&interfaces->topology, device);
        interface->speed = device ? pg_topology_speed(interfaces->netlink, interface->name) : 0;
    }
    return ok;
}

bool pg_interfaces_start(pg_interfaces *interfaces, pg_error *error) {
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        pg_interface *interface = &interfaces->list[index];
        interface->link = pg_link_table_add(interfaces->desc.links, interface->name, SIZE_MAX);
    }
    interfaces->started = true;
    if (!choose_names(interfaces, error))
        return false;
    pg_source_status status;
    pg_interfaces_status(interfaces, &status);
    pg_say("listening on %s", status.name);
    return true;
}

/* A handle survives its interface going down, and the kernel resumes it. Only a new one needs another. */
static pg_interface_state poll_link(pg_interfaces *interfaces, pg_interface *interface) {
    int index = 0;
    pg_interface_state state = kernel_state(interfaces, interface->name, &index);
    const pg_pcap_handle *newest = interface->fanout.first;
    if (state <= PG_INTERFACE_NO_CARRIER && (!newest || pg_pcap_handle_bound_index(newest) != index)) {
        pg_error error;
        interface->muted = true; /* until it is known which other names the device has */
        read_topology(interfaces, &error);
        const pg_opening opening = open_interface(interfaces, interface, &error);
        state = kernel_state(interfaces, interface->name, &index);
        if (opening != PG_OPENING_DONE && state <= PG_INTERFACE_NO_CARRIER) {
            if (interface->state != PG_INTERFACE_UNUSABLE)
                pg_say("%s", error.text);
            state = PG_INTERFACE_UNUSABLE;
        }
    }
    return state;
}

static void learn(void *learned, pg_prefix prefix) {
    pg_learned_networks_add(learned, prefix);
}

bool pg_interfaces_poll_links(pg_interfaces *interfaces) {
    /* The messages are only a prompt to look. */
    for (char byte; recv(interfaces->netlink, &byte, 1, MSG_DONTWAIT) > 0 || errno == ENOBUFS;)
        continue;
    const uint32_t count = interfaces->desc.interface_count;
    pg_interface_state states[PG_MOST_INTERFACES];
    for (uint32_t index = 0; index < count; index++) {
        pg_interface *interface = &interfaces->list[index];
        states[index] = interface->watched ? poll_link(interfaces, interface) : interface->state;
    }
    bool settled = choose_names(interfaces, &(pg_error){0});
    if (interfaces->desc.local)
        pg_subnets_visit(&interfaces->desc, &interfaces->topology, learn, &interfaces->learned);
    for (uint32_t index = 0; index < count; index++) {
        set_state(interfaces, &interfaces->list[index], states[index]);
        settled &= states[index] != PG_INTERFACE_UNUSABLE;
    }
    return settled;
}

/* Returns whether every handle can tell. Hold the lock. */
static bool gather_stats(const pg_interfaces *interfaces, pg_interface *interface) {
    bool known = true;
    for (uint32_t queue = 0; queue < interfaces->queues; queue++) {
        pg_queue_slot *slot = &interface->slots[queue];
        const uint64_t before = interface->stats.offered;
        if (slot->handle && slot->handle->packet_socket)
            pg_pcap_handle_add_stats(slot->handle, &interface->stats);
        else if (slot->handle)
            known = false;
        slot->offered += interface->stats.offered - before;
    }
    return known;
}

pg_pcap_stats pg_interfaces_take_load(pg_interfaces *interfaces, pg_interface *interface, uint64_t *busiest) {
    pthread_mutex_lock(&interfaces->lock);
    gather_stats(interfaces, interface);
    *busiest = 0;
    for (pg_queue_slot *slot = interface->slots; slot != interface->slots + interfaces->queues; slot++) {
        *busiest = PG_MAX(*busiest, slot->offered);
        slot->offered = 0;
    }
    const pg_pcap_stats stats = interface->stats;
    pthread_mutex_unlock(&interfaces->lock);
    return stats;
}

static void append(char *text, size_t size, const char *name, const char *phrase) {
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s%s%s", used ? ", " : "", name, phrase[0] ? " " : "", phrase);
}

void pg_interfaces_status(pg_interfaces *interfaces, pg_source_status *status) {
    *status = (pg_source_status){.progress = -1, .drops_known = true, .received = interfaces->received};
    pthread_mutex_lock(&interfaces->lock);
    const bool past_end = interfaces->end && pg_now() >= interfaces->end;
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        pg_interface *interface = &interfaces->list[index];
        status->drops_known &= gather_stats(interfaces, interface);
        interface->dropped = interfaces->ended ? interface->dropped : interface->stats.dropped;
        status->dropped += interface->dropped;
        append(status->name, sizeof status->name, interface->name, "");
        if (interface->state != PG_INTERFACE_UP)
            append(status->trouble, sizeof status->trouble, interface->name, state_phrases[interface->state]);
    }
    interfaces->ended = past_end;
    pthread_mutex_unlock(&interfaces->lock);
}

void pg_interfaces_describe_links(pg_interfaces *interfaces, pg_link_list *list) {
    pthread_mutex_lock(&interfaces->lock);
    for (uint32_t index = 0; interfaces->started && index < interfaces->desc.interface_count; index++) {
        pg_interface *interface = &interfaces->list[index];
        if (interface->link >= list->count)
            continue;
        pg_link_status *link = &list->links[interface->link];
        link->drops.known = gather_stats(interfaces, interface);
        link->drops.count += interfaces->ended ? interface->dropped : interface->stats.dropped;
        link->live = true;
        link->state = interface->state;
        link->repeated = interface->repeated;
        link->mirror = interface->foreign_lead > 0 && !interface->forwards && !is_any(interface);
        const uint64_t speed = link->mirror || link->repeated ? 0 : interface->speed;
        link->capacity = (pg_capacity){speed, speed};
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

static bool open_netlink(pg_interfaces *interfaces, pg_error *error) {
    const struct sockaddr_nl address = {
        .nl_family = AF_NETLINK,
        .nl_groups = RTMGRP_LINK | (interfaces->desc.local ? RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR : 0)};
    interfaces->netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (interfaces->netlink < 0 ||
        bind(interfaces->netlink, (const struct sockaddr *)&address, sizeof address) != 0)
        return pg_fail(error, "cannot watch the interfaces: %s; allow netlink sockets", strerror(errno));
    return true;
}

static bool open_wake_fds(pg_interfaces *interfaces, pg_error *error) {
    const uint32_t wanted =
        PG_CLAMP(interfaces->desc.most_threads, interfaces->desc.threads, PG_MOST_WORKERS);
    for (; interfaces->queues < wanted; interfaces->queues++)
        if ((interfaces->wake_fds[interfaces->queues] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
            return pg_fail(error, "cannot capture on %u threads: %s; lower --threads, or raise ulimit -n",
                           wanted, strerror(errno));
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
    interface->watched = kernel_state(interfaces, interface->name, &index) != PG_INTERFACE_GONE;
    const pg_opening opening = open_interface(interfaces, interface, error);
    if (opening == PG_OPENING_DOWN)
        return !interfaces->desc.filter || check_filter(interfaces->desc.filter, error);
    for (uint32_t queue = 0; queue < interfaces->queues; queue++)
        pg_interfaces_switch_handle(interfaces, interface, &interface->slots[queue]);
    return opening == PG_OPENING_DONE;
}

/* Those that find no room are learned later. */
static void add_subnet(void *local, pg_prefix prefix) {
    const bool link_local =
        prefix.address.version == 6 && pg_load_big_endian(prefix.address.bytes, 2) == 0xfe80;
    if (!link_local)
        pg_local_networks_add(local, prefix, &(pg_error){0});
}

pg_interfaces *pg_interfaces_open(const pg_live_desc *desc, pg_error *error) {
    if (!check_request(desc, error))
        return NULL;
    pg_interfaces *interfaces = pg_alloc(1, sizeof *interfaces);
    interfaces->desc = *desc;
    interfaces->desc.threads = PG_CLAMP(desc->threads, 1, PG_MOST_WORKERS);
    pthread_mutex_init(&interfaces->lock, NULL);
    pthread_mutex_init(&interfaces->learned.lock, NULL);
    interfaces->learned.known = desc->local;
    interfaces->known_tunnels = desc->tunnels ? desc->tunnels : PG_TUNNELS_INNER;
    interfaces->filter.expression = desc->filter;
    bool ok = open_netlink(interfaces, error) && open_wake_fds(interfaces, error);
    for (uint32_t index = 0; index < desc->interface_count; index++) {
        interfaces->list[index].name = desc->interfaces[index];
        interfaces->list[index].muted = true;
        interfaces->list[index].sizes = pg_segment_sizes_create();
        interfaces->list[index].slots = pg_alloc(interfaces->queues, sizeof(pg_queue_slot));
    }
    ok = ok && read_topology(interfaces, error);
    if (ok && desc->local)
        pg_subnets_visit(desc, &interfaces->topology, add_subnet, desc->local);
    for (uint32_t index = 0; ok && index < desc->interface_count; index++)
        ok = open_first(interfaces, &interfaces->list[index], error);
    if (ok)
        return interfaces;
    pg_interfaces_close(interfaces);
    return NULL;
}

void pg_interfaces_close(pg_interfaces *interfaces) {
    for (uint32_t index = 0; index < interfaces->desc.interface_count; index++) {
        pg_queue_slot *slots = interfaces->list[index].slots;
        for (uint32_t queue = 0; queue < interfaces->queues; queue++) {
            pg_pcap_handle_close(slots[queue].handle);
            pg_pcap_handle_close(slots[queue].next);
        }
        free(slots);
        pg_segment_sizes_destroy(interfaces->list[index].sizes);
    }
    for (uint32_t queue = 0; queue < interfaces->queues; queue++)
        close(interfaces->wake_fds[queue]);
    if (interfaces->netlink >= 0)
        close(interfaces->netlink);
    pg_live_filter_free(&interfaces->filter);
    pg_duplicates_destroy(interfaces->duplicates);
    free(interfaces->topology.devices);
    pthread_mutex_destroy(&interfaces->learned.lock);
    pthread_mutex_destroy(&interfaces->lock);
    free(interfaces);
}
