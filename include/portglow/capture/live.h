/* Live capture through libpcap. */
#pragma once

#include "portglow/capture/links.h"
#include "portglow/packet/local_networks.h"

enum { PG_MOST_INTERFACES = 64 };

/* The strings must outlive the queues. */
typedef struct pg_live_desc {
    const char *const *interfaces;
    uint32_t interface_count;
    const char *filter; /* BPF, or NULL */
    bool no_promiscuous;
    uint32_t threads;      /* queues that share the traffic from the start; 0 means 1 */
    uint32_t most_threads; /* if higher, the further queues are idle until those cannot keep up */
    bool whole_packets;    /* otherwise batches have headers only, except while payloads are wanted */
    bool keep_frames;      /* whole blocks also hold the frames as they were captured, for saving */
    bool save_packets;     /* those frames are then not merged ones, but each packet as it is to be saved */
    pg_tunnels tunnels;    /* which decides where headers end */
    pg_link_table *links;  /* or NULL. The interfaces are given their numbers when capture begins */
    /* Or NULL. Opening adds the interfaces' subnets, and it must not change after that. Packets of networks
     * that come later are flagged as local. */
    pg_local_networks *local;
} pg_live_desc;

/* An interface that is down is waited for; one that does not exist is an error. Capture begins at the
 * first read. Keep reading every queue, each on a thread of its own. Their batches lie in header blocks, and
 * hold each packet once, as it was on the wire. */
bool pg_live_open(const pg_live_desc *desc, pg_rx_queues *queues, pg_error *error);

/* Packets read from now on are whole while this is set. Any thread, and any one queue for them all. */
void pg_live_want_payloads(pg_source *queue, bool wanted);

/* Whether some interface's merged frames are split by estimate, as the kernel does not give their sizes. */
bool pg_live_estimates_segments(pg_source *queue);

/* Under sudo, becomes the invoking user and keeps only what reopening an interface needs.
 * Capabilities belong to a thread, so call it before any other thread starts, and before the first read. */
bool pg_live_drop_privileges(pg_error *error);

typedef struct pg_shell_command {
    char text[640];
} pg_shell_command;

bool pg_live_permitted(void);
pg_shell_command pg_live_setcap_command(void); /* lets this executable capture without sudo */

/* Prints the interfaces on standard output, with their state and traffic. */
bool pg_live_list(pg_error *error);
