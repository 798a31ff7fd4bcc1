/* The machine's network devices, and which of those that are captured show the same packets. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_device_info {
    uint32_t index, mtu;
    uint32_t master; /* the index of its bridge, bond or the like; or 0 */
    uint32_t parent; /* that of the device under a VLAN, macvlan or the like; or 0 */
    bool vlan, lro;
    bool captured;

    /* Set by pg_topology_group. */
    bool covered;  /* another captured device shows every packet of this one */
    uint32_t wire; /* shared with the captured devices that show some of them; 0 where there are none */
} pg_device_info;

typedef struct pg_topology {
    pg_device_info *devices; /* by index; free() it */
    uint32_t count;
} pg_topology;

bool pg_topology_read(pg_topology *topology, pg_error *error);
pg_device_info *pg_topology_find(const pg_topology *topology, uint32_t index); /* or NULL */

/* Whether a bridge, a bond, a macvlan or the like has its frames, which may then be for any address. */
bool pg_topology_has_upper(const pg_topology *topology, uint32_t index);
uint64_t pg_topology_speed(int fd, const char *name); /* bits a second, or 0; `fd` is any socket */

/* Call it once `captured` is set. A filter may pass a packet on one device and not on another. */
void pg_topology_group(pg_topology *topology, bool filtered);
