/* Live capture through libpcap. */
#pragma once

#include "portglow/capture/source.h"

enum { PG_MOST_INTERFACES = 64 };

/* The strings must outlive the queues. */
typedef struct pg_live_desc {
    const char *const *interfaces;
    uint32_t interface_count;
    const char *filter; /* BPF, or NULL */
    bool no_promiscuous;
    uint32_t threads; /* queues; more than one share the traffic by fanout */
} pg_live_desc;

/* An interface that is down is waited for; one that does not exist is an error. Queue 0 looks after the
 * interfaces, so keep reading it for as long as any other. */
bool pg_live_open(const pg_live_desc *desc, pg_rx_queues *queues, pg_error *error);

/* Under sudo, becomes the invoking user and keeps only what reopening an interface needs.
 * Capabilities belong to a thread, so call it before any other thread starts. */
bool pg_live_drop_privileges(pg_error *error);

typedef struct pg_shell_command {
    char text[640];
} pg_shell_command;

bool pg_live_permitted(void);
pg_shell_command pg_live_setcap_command(void); /* lets this executable capture without sudo */

/* Prints the interfaces on standard output, with their state and traffic. */
bool pg_live_list(pg_error *error);
