/* The interfaces that one set of rx queues shares: their state, their handles and their losses. */
#pragma once

#include <stdatomic.h>

#include "duplicates.h"
#include "learned_networks.h"
#include "segment_sizes.h"
#include "topology.h"

/* One queue's handle on one interface. A handle outlives its interface, until the queue has emptied it. */
typedef struct pg_queue_slot {
    pg_pcap_handle *handle; /* or NULL; its queue may read this without the lock, being the only writer */
    pg_pcap_handle *_Atomic next; /* waits here to take its place */
    uint64_t offered;             /* to its handles, since the load was last taken */
} pg_queue_slot;

typedef struct pg_interface {
    const char *name;
    bool watched; /* the kernel knows it by name, unlike `any` */
    bool muted;   /* capture has not started, or another name shows all its packets */
    pg_interface_state state;
    pg_pcap_stats stats;
    uint64_t dropped;     /* before the end */
    pg_queue_slot *slots; /* one for each queue */
    atomic_bool backlog;  /* some queue is falling behind */
    pg_fanout fanout;     /* only for the thread that opens handles */
    pg_segment_sizes *sizes;

    atomic_uchar link;      /* its number, once capture has begun */
    atomic_bool repeated;   /* muted for another name's sake */
    atomic_bool forwards;   /* see pg_topology_has_upper */
    _Atomic uint64_t speed; /* bits a second, or 0 where the driver gives none */
    /* Of a sample of its unicast frames: those for other machines, less this machine's own. */
    _Atomic int64_t foreign_lead;
} pg_interface;

typedef struct pg_interfaces {
    pg_live_desc desc;
    pg_interface list[PG_MOST_INTERFACES];
    uint32_t queues;
    int wake_fds[PG_MOST_WORKERS]; /* an eventfd for each queue, written when a handle waits for it */
    int netlink;                   /* readable when some interface has changed */
    pthread_mutex_t lock;          /* for the states, the stats, the slots and the topology */
    pg_live_filter filter;
    pg_tunnels known_tunnels; /* for cutting frames and finding copies, whichever headers are counted */
    pg_topology topology;
    atomic_uint topology_version;
    pg_duplicates *duplicates;   /* there before any topology that has a wire */
    pg_learned_networks learned; /* where desc.local is set */
    atomic_bool started, estimates_segments;
    _Atomic uint64_t received;
    atomic_bool payloads_wanted;
    _Atomic int64_t end; /* on the steady clock, or 0 */
    bool ended;          /* so each one's `dropped` stays as it is; the lock guards both */
} pg_interfaces;

pg_interfaces *pg_interfaces_open(const pg_live_desc *desc, pg_error *error);
void pg_interfaces_close(pg_interfaces *interfaces);

/* Lets the packets in, and says so. Call it once, before what follows. */
bool pg_interfaces_start(pg_interfaces *interfaces, pg_error *error);

/* These open handles, which takes tens of milliseconds each. One thread at a time. */

/* Notices changes of state, and reopens what has returned. Returns false where that should be tried again. */
bool pg_interfaces_poll_links(pg_interfaces *interfaces);
/* Shares the interface among its first `queues`, and the packets of each CPU among `spread` of those. */
bool pg_interfaces_share(pg_interfaces *interfaces, pg_interface *interface, uint32_t queues, uint32_t spread,
                         uint32_t ring_mib, pg_error *error);

/* The slot's queue only. Moves to the next handle. */
void pg_interfaces_switch_handle(pg_interfaces *interfaces, pg_interface *interface, pg_queue_slot *slot);

/* Any thread. The first replaces `copy`, and returns its version. */
uint32_t pg_interfaces_copy_topology(pg_interfaces *interfaces, pg_topology *copy);
/* `*busiest` gets the most packets that one ring was offered since the last call. */
pg_pcap_stats pg_interfaces_take_load(pg_interfaces *interfaces, pg_interface *interface, uint64_t *busiest);
void pg_interfaces_status(pg_interfaces *interfaces, pg_source_status *status);
void pg_interfaces_describe_links(pg_interfaces *interfaces, pg_link_list *list);
