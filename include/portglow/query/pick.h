/* What the user points at: the ports, lengths or transport that a query is about, or a row of a list. */
#pragma once

#include "portglow/packet/decoded.h"

typedef enum pg_sides {
    PG_SHOW_SERVICE,
    PG_SHOW_DST,
    PG_SHOW_SRC,
    PG_SHOW_BOTH /* the last two, side by side */
} pg_sides;
typedef enum pg_transports { PG_SHOW_ALL, PG_SHOW_UDP, PG_SHOW_TCP, PG_SHOW_SCTP } pg_transports;

/* The choice that shows a side alone. */
static inline pg_sides pg_sides_of(pg_side side) {
    return side == PG_SIDE_SRC ? PG_SHOW_SRC : side == PG_SIDE_DST ? PG_SHOW_DST : PG_SHOW_SERVICE;
}

/* For any choice but PG_SHOW_ALL. */
PG_SHARED pg_transport pg_transport_shown(pg_transports transports) {
    return (pg_transport)(transports - PG_SHOW_UDP);
}

typedef enum pg_pick_kind {
    PG_PICK_NONE,
    PG_PICK_PORTS,         /* `first` to `last`, on `sides` of `transports` */
    PG_PICK_FRAME_LENGTHS, /* `first` to `last` */
    PG_PICK_UDP_LENGTHS,
    PG_PICK_TRANSPORT, /* `first` is a pg_transport */
    PG_PICK_ADDRESSES, /* `first` is a cell: see address_cells.h */
    PG_PICK_HOST,      /* `first` is its rank among senders or local machines (PG_SHOW_SRC), or the others */
    PG_PICK_SERVICE,   /* `first` is its rank in the flow diagram */
    PG_PICK_LINK,      /* `first` is its number */
    PG_PICK_CHIP,      /* `first` is a pg_choice */
    PG_PICK_PATTERN,   /* these three are row `first` of their lists */
    PG_PICK_POSITION,
    PG_PICK_ALERT,
    PG_PICK_TIMELINE /* at `place` */
} pg_pick_kind;

typedef struct pg_pick {
    pg_pick_kind kind;
    uint32_t first, last;
    pg_sides sides;
    pg_transports transports;
    double place;
    bool listed; /* chosen in a list rather than on a chart */
} pg_pick;
