/* One libpcap handle on one interface, and the kernel's ring behind it. */
#pragma once

#include <pcap/pcap.h>

#include "portglow/capture/live.h"

typedef struct pg_pcap_handle {
    pcap_t *pcap;
    struct bpf_program filter;
    int fd;
    uint32_t ring_mib;
    uint16_t link;
    bool packet_socket; /* false for libpcap's other devices, such as nflog */
    bool incoming_only;
} pg_pcap_handle;

typedef enum pg_opening { PG_OPENING_DONE, PG_OPENING_DOWN, PG_OPENING_FAILED } pg_opening;

typedef struct pg_pcap_stats {
    uint64_t offered, dropped; /* packets that passed the filter, and those of them that found no room */
} pg_pcap_stats;

/* The handle takes no packet until it is started. `*opened` is set whatever happens: close it. */
pg_opening pg_pcap_handle_open(const pg_live_desc *desc, const char *name, uint32_t ring_mib,
                               pg_pcap_handle **opened, pg_error *error);
bool pg_pcap_handle_start(pg_pcap_handle *handle, const char *name, pg_error *error);
void pg_pcap_handle_close(pg_pcap_handle *handle); /* accepts NULL */

/* These two leave libpcap's state alone, so another thread may be reading the handle. The first adds what has
 * happened since the last call. The index is negative once the interface has been removed. */
void pg_pcap_handle_add_stats(const pg_pcap_handle *handle, pg_pcap_stats *stats);
int pg_pcap_handle_bound_index(const pg_pcap_handle *handle);
