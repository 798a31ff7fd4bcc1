/* Which nodes of the flow diagram are shown, in what order, and at what height. It draws nothing. */
#pragma once

#include "geometry.h"
#include "portglow/view/conversation_data.h"

enum { PG_FLOW_SLOTS = 14 /* of a column, the others among them */ };

typedef struct pg_flow_slot {
    uint32_t node; /* PG_NO_FLOW_NODE for the others */
    uint64_t amount, unlisted;
    float top;                     /* of its bar, whose height is its amount times the scale */
    float label_top, label_height; /* centred on the bar, and clear of its neighbours' */
} pg_flow_slot;

typedef struct pg_flow_layout {
    float scale; /* pixels to a packet or a byte */
    uint32_t count[PG_FLOW_COLUMNS];
    pg_flow_slot slots[PG_FLOW_COLUMNS][PG_FLOW_SLOTS];    /* from the top; the amounts add up to the total */
    uint8_t slot_of[PG_FLOW_COLUMNS][PG_NO_FLOW_NODE + 1]; /* by node */
} pg_flow_layout;

typedef struct pg_flow_layout_desc {
    const pg_flow_diagram *diagram;
    float top, height;
    float line, gap;               /* the least height of a slot, and the space between two */
    int32_t kept[PG_FLOW_COLUMNS]; /* a node that is shown however small, or -1 */
} pg_flow_layout_desc;

void pg_flow_lay_out(pg_flow_layout *layout, const pg_flow_layout_desc *desc);
