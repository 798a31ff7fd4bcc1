/* One libpcap handle on one interface, and the kernel's ring behind it. */
#pragma once

#include "filter.h"
#include "kernel_ring.h"
#include "portglow/capture/live.h"

typedef struct pg_pcap_handle {
    pcap_t *pcap;
    pg_socket_filter filter;
    pg_kernel_ring ring; /* of a packet socket; only for the thread that reads */
    int fd;
    uint32_t ring_mib;
    uint32_t index;     /* of the interface that it was opened on; 0 for `any` and other pseudo-devices */
    int64_t stamp_unit; /* nanoseconds in one of libpcap's fractions of a second */
    uint16_t link;      /* on `any`, each frame has its own */
    bool packet_socket; /* false for libpcap's other devices, such as nflog */
    bool any, incoming_only, muted;
} pg_pcap_handle;

typedef struct pg_pcap_request {
    const pg_live_desc *desc;
    pg_live_filter *filter;
    const char *name;
    uint32_t ring_mib;
    bool flow_hashes;
    bool muted; /* leave it so, once it has joined its group */
} pg_pcap_request;

typedef enum pg_opening { PG_OPENING_DONE, PG_OPENING_DOWN, PG_OPENING_FAILED } pg_opening;

typedef struct pg_pcap_stats {
    uint64_t offered, dropped; /* packets that passed the filter, and those of them that found no room */
} pg_pcap_stats;

/* A packet socket starts muted, and so takes no packet. `*opened` is set whatever happens: close it. */
pg_opening pg_pcap_handle_open(const pg_pcap_request *request, pg_pcap_handle **opened, pg_error *error);
void pg_pcap_handle_close(pg_pcap_handle *handle); /* accepts NULL */

/* These leave libpcap's state alone, so another thread may be reading the handle. The second adds what has
 * happened since the last call. The index is negative once the interface has been removed. */
bool pg_pcap_handle_set_muted(pg_pcap_handle *handle, bool muted, const char *name, pg_error *error);
void pg_pcap_handle_add_stats(const pg_pcap_handle *handle, pg_pcap_stats *stats);
int pg_pcap_handle_bound_index(const pg_pcap_handle *handle);
