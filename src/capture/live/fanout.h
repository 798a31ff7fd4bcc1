/* The handles that share one interface's packets, as a fanout group that can grow while packets flow. */
#pragma once

#include "pcap_handle.h"

typedef struct pg_fanout_id {
    bool known;
    uint16_t number;
} pg_fanout_id;

/* The first socket to join has the kernel choose the id. Returns false with errno set. */
bool pg_fanout_join(pg_fanout_id *id, int fd, uint32_t mode, bool incoming_only);

/* Start it zeroed, but for `spread`. It owns no handle. */
typedef struct pg_fanout {
    const pg_pcap_handle *first; /* must stay open while the group is used */
    uint32_t members;
    uint32_t spread; /* how many of them share the packets that any one CPU receives */
    pg_fanout_id id; /* where that is unknown, the first handle is alone and stays so */
} pg_fanout;

/* Opens handles until the group has `members`, and puts each at its own index in `handles`. Every packet goes
 * to exactly one member throughout. An interface that cannot be shared gets one member. After a failure the
 * group is as it was. */
pg_opening pg_fanout_grow(pg_fanout *fanout, const pg_pcap_request *request, uint32_t members,
                          pg_pcap_handle **handles, pg_error *error);
