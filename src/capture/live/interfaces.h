/* The interfaces that one set of queues shares: their state, their rings and their losses. */
#pragma once

#include <pthread.h>

#include "pcap_handle.h"

typedef enum pg_interface_state {
    PG_INTERFACE_UP,
    PG_INTERFACE_NO_CARRIER,
    PG_INTERFACE_DOWN,
    PG_INTERFACE_GONE,
    PG_INTERFACE_UNUSABLE /* back, but it could not be opened */
} pg_interface_state;

/* One queue's place at one interface. A ring outlives its interface, until the queue has emptied it. */
typedef struct pg_queue_slot {
    pg_pcap_handle *ring; /* or NULL; its queue may read this without the lock, being the only writer */
    pg_pcap_handle *_Atomic reopened; /* waits here to take its place */
} pg_queue_slot;

typedef struct pg_interface {
    const char *name;
    bool watched; /* the kernel knows it by name, unlike `any` */
    pg_interface_state state;
    pg_queue_slot *seats; /* one a rx_queue */
} pg_interface;

typedef struct pg_interfaces {
    pg_live_desc desc;
    pg_interface list[PG_MOST_INTERFACES];
    uint32_t queues;
    int news; /* a netlink socket, readable when some interface has changed */
    int64_t next_retry;
    pthread_mutex_t lock; /* for the states, the seats and `dropped` */
    uint64_t dropped;
    _Atomic uint64_t received;
} pg_interfaces;

pg_interfaces *pg_interfaces_open(const pg_live_desc *desc, pg_error *error);
void pg_interfaces_close(pg_interfaces *interfaces);

/* Queue 0's thread only. Notices changes, reopens what has returned, and gathers the kernel's drop counts. */
void pg_interfaces_poll_links(pg_interfaces *interfaces);
/* The seat's queue only. Moves to the reopened ring. */
void pg_interfaces_switch_handle(pg_interfaces *interfaces, pg_queue_slot *seat);
/* Any thread. */
void pg_interfaces_status(pg_interfaces *interfaces, pg_source_status *status);
