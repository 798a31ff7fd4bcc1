#include "flow_layout.h"

#include <string.h>

#define MOST_FOR_LINES 0.66f /* of the height, so that the bands keep some */
#define MOST_FOR_BANDS 0.7f
#define LEAST_SHARE 0.002 /* for a slot, past the first few */
enum { ALWAYS_SHOWN = 4, HALVINGS = 20 };

static uint32_t service_order(pg_service service) {
    return service.transport == PG_TRANSPORT_NONE ? (PG_PORTS + service.number) * PG_TRANSPORTS
           : service.number                       ? service.number * PG_TRANSPORTS + service.transport
                                                  : UINT32_MAX;
}

/* By what they are and never by amount, so that nodes do not change places as traffic changes. Remote
 * machines follow their services, which keeps bands from crossing. */
static bool comes_before(pg_flow_column column, const pg_flow_node *one, const pg_flow_node *other) {
    if (column != PG_FLOW_LOCAL && !pg_service_same(one->service, other->service))
        return service_order(one->service) < service_order(other->service);
    const int names = column == PG_FLOW_REMOTE ? strcmp(one->machine.name, other->machine.name) : 0;
    return (names ? names : memcmp(&one->machine.address, &other->machine.address, sizeof(pg_address))) < 0;
}

static void choose_slots(pg_flow_layout *layout, const pg_flow_layout_desc *desc, pg_flow_column column) {
    const pg_flow_diagram *diagram = desc->diagram;
    const pg_flow_node *nodes = diagram->nodes[column];
    pg_flow_slot *slots = layout->slots[column];
    const uint32_t room = (uint32_t)PG_CLAMP(desc->height * MOST_FOR_LINES / (desc->line + desc->gap), 2.0f,
                                             (float)PG_FLOW_SLOTS);
    pg_flow_slot others = {.node = PG_NO_FLOW_NODE, .amount = diagram->total, .unlisted = diagram->unlisted};
    uint64_t known = 0;
    uint32_t count = 0;
    while (count < diagram->count[column] &&
           (count < ALWAYS_SHOWN || (double)nodes[count].amount >= LEAST_SHARE * (double)diagram->total))
        known += nodes[count++].amount;
    const bool all_fit = count <= room && known == diagram->total;
    count = PG_MIN(count, room - !all_fit);
    for (uint32_t rank = 0; rank < count; rank++) {
        const uint32_t node =
            rank + 1 == count && desc->kept[column] > (int32_t)rank ? (uint32_t)desc->kept[column] : rank;
        uint32_t at = rank;
        for (; at > 0 && comes_before(column, &nodes[node], &nodes[slots[at - 1].node]); at--)
            slots[at] = slots[at - 1];
        slots[at] =
            (pg_flow_slot){.node = node, .amount = nodes[node].amount, .unlisted = nodes[node].unlisted};
        others.amount -= PG_MIN(others.amount, nodes[node].amount);
        others.unlisted -= nodes[node].unlisted;
    }
    memset(layout->slot_of[column], (int)count, sizeof layout->slot_of[column]);
    for (uint32_t at = 0; at < count; at++)
        layout->slot_of[column][slots[at].node] = (uint8_t)at;
    if (others.amount)
        slots[count++] = others;
    layout->count[column] = count;
}

static float height_at(const pg_flow_layout *layout, const pg_flow_layout_desc *desc, pg_flow_column column,
                       float scale) {
    float height = -desc->gap;
    for (uint32_t at = 0; at < layout->count[column]; at++)
        height += fmaxf((float)layout->slots[column][at].amount * scale, desc->line) + desc->gap;
    return height;
}

/* The largest at which every column fits. */
static float find_scale(const pg_flow_layout *layout, const pg_flow_layout_desc *desc) {
    float low = 0, high = desc->height * MOST_FOR_BANDS / (float)PG_MAX(desc->diagram->total, UINT64_C(1));
    for (uint32_t round = 0; round < HALVINGS; round++) {
        const float scale = (low + high) / 2;
        bool fits = true;
        for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++)
            fits &= height_at(layout, desc, column, scale) <= desc->height;
        *(fits ? &low : &high) = scale;
    }
    return low;
}

void pg_flow_lay_out(pg_flow_layout *layout, const pg_flow_layout_desc *desc) {
    *layout = (pg_flow_layout){0};
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++)
        choose_slots(layout, desc, column);
    layout->scale = find_scale(layout, desc);
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++) {
        const float spare = fmaxf(desc->height - height_at(layout, desc, column, layout->scale), 0);
        const float each = fminf(spare / (float)layout->count[column], desc->line);
        float y = desc->top + (spare - each * (float)layout->count[column]) / 2;
        for (pg_flow_slot *slot = layout->slots[column]; slot < layout->slots[column] + layout->count[column];
             slot++) {
            const float bar = (float)slot->amount * layout->scale;
            slot->label_top = y;
            slot->label_height = fmaxf(bar, desc->line) + each;
            slot->top = y + (slot->label_height - bar) / 2;
            y += slot->label_height + desc->gap;
        }
    }
}
