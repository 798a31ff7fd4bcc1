#include "portglow/view/view.h"

bool pg_view_shows_hosts(const pg_view *view) {
    return view->inspection.open || view->id == PG_VIEW_HOSTS;
}

bool pg_view_needs_conversations(const pg_view *view) {
    return view->id == PG_VIEW_HOSTS || (view->id == PG_VIEW_OVERVIEW && view->show_hosts);
}

bool pg_view_leads_with_detail(pg_view_id id) {
    return id == PG_VIEW_LENGTHS || id == PG_VIEW_WATERFALL || id == PG_VIEW_PROTOCOLS ||
           id == PG_VIEW_UNUSUAL;
}

bool pg_view_needs_detail(const pg_view *view) {
    const pg_pick_kind cursor = view->cursor.kind;
    const bool hovers = cursor == PG_PICK_PORTS || cursor == PG_PICK_FRAME_LENGTHS ||
                        cursor == PG_PICK_UDP_LENGTHS || cursor == PG_PICK_ADDRESSES;
    return !pg_view_shows_hosts(view) && (hovers || pg_view_leads_with_detail(view->id));
}

bool pg_view_is_personal(pg_view_id id) {
    return id == PG_VIEW_HOSTS || id == PG_VIEW_ADDRESSES;
}

uint32_t pg_transport_bits(pg_transports transports) {
    return transports == PG_SHOW_ALL ? (1u << PG_PORT_TRANSPORTS) - 1 : 1u << (transports - PG_SHOW_UDP);
}

uint32_t pg_side_bits(pg_sides sides) {
    if (sides == PG_SHOW_SERVICE)
        return 1u << PG_SIDE_SERVICE;
    return (uint32_t)(sides != PG_SHOW_DST) << PG_SIDE_SRC | (uint32_t)(sides != PG_SHOW_SRC) << PG_SIDE_DST;
}

uint32_t pg_pick_keys(pg_pick pick, pg_key_range ranges[PG_MOST_PICK_RANGES]) {
    const uint32_t width = pick.last - pick.first + 1;
    uint32_t count = 0;
    if (pick.kind == PG_PICK_FRAME_LENGTHS)
        ranges[count++] = (pg_key_range){PG_KEY_FRAME_LENGTHS + pick.first, width};
    if (pick.kind == PG_PICK_UDP_LENGTHS)
        ranges[count++] = (pg_key_range){PG_KEY_UDP_LENGTHS + pick.first, width};
    if (pick.kind == PG_PICK_ADDRESSES)
        ranges[count++] = (pg_key_range){pg_key_cell(pick.first), 1};
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS && pick.kind == PG_PICK_PORTS; transport++)
        for (pg_side side = 0; side < PG_PORT_SIDES; side++)
            if ((pg_transport_bits(pick.transports) >> transport & 1) &&
                (pg_side_bits(pick.sides) >> side & 1))
                ranges[count++] = (pg_key_range){pg_key_port(transport, side, pick.first), width};
    return count;
}
