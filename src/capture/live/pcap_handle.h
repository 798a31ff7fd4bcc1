/* One libpcap handle on one interface, and the kernel's ring behind it. */
#pragma once

#include <pcap/pcap.h>

#include "portglow/capture/live.h"

typedef struct pg_pcap_handle {
    pcap_t *pcap;
    int fd;
    uint16_t link;
    bool packet_socket; /* false for libpcap's other devices, such as nflog */
    int64_t since;      /* earlier packets came before the filter or the fanout held; 0 once they are past */
} pg_pcap_handle;

typedef enum pg_opening { PG_OPENING_DONE, PG_OPENING_DOWN, PG_OPENING_FAILED } pg_opening;

/* Opens `count` rings that share the interface's packets. Where it cannot be shared, all but the first are
 * NULL. */
pg_opening pg_pcap_handles_open(const pg_live_desc *desc, const char *name, pg_pcap_handle **rings,
                                uint32_t count, pg_error *error);
void pg_pcap_handle_close(pg_pcap_handle *ring); /* accepts NULL */

/* These two leave the libpcap handle alone, so another thread may be reading it. */
uint32_t pg_pcap_handle_take_drops(const pg_pcap_handle *ring); /* since the last call */
int pg_pcap_handle_bound_index(const pg_pcap_handle *ring); /* negative once the interface has been removed */
