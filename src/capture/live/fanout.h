/* The handles that share one interface's packets, as a fanout group that can grow while packets flow. */
#pragma once

#include "pcap_handle.h"

/* Start it zeroed, but for `spread`. It owns no handle. */
typedef struct pg_fanout {
    const pg_pcap_handle *first; /* must stay open while the group is used */
    uint32_t members;
    uint32_t spread; /* how many of them share the packets that any one CPU receives */
    bool grouped;    /* otherwise the first handle is alone, and stays so */
    uint16_t id;
} pg_fanout;

/* Opens handles until the group has `members`, and puts each at its own index in `handles`. Every packet goes
 * to exactly one member throughout. An interface that cannot be shared gets one member. After a failure the
 * group is as it was. */
pg_opening pg_fanout_grow(pg_fanout *fanout, const pg_pcap_request *request, uint32_t members,
                          pg_pcap_handle **handles, pg_error *error);
