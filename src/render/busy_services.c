/* The few services that get a disc, a lane or a band of their own. */
#include "panel_context.h"
#include "portglow/base/top.h"

float pg_top_amount(const pg_frame *frame, const pg_top *top) {
    return pg_amount(frame, (pg_reading){top->rates[PG_RANKED_WINDOW], top->total});
}

pg_pick pg_top_pick(const pg_top *top, pg_sides sides) {
    return (pg_pick){.kind = PG_PICK_PORTS,
                     .first = top->port,
                     .last = top->port,
                     .sides = sides,
                     .transports = (pg_transports)(PG_SHOW_UDP + top->transport)};
}

/* By the power of four that a total has reached, so that close rivals do not keep changing places. */
static bool is_senior(const void *first, const void *second) {
    const pg_top *one = first, *other = second;
    const int ours = __builtin_clzll(one->total.packets | 1) / 2,
              theirs = __builtin_clzll(other->total.packets | 1) / 2;
    return ours != theirs             ? ours < theirs
           : one->port != other->port ? one->port < other->port
                                      : one->transport < other->transport;
}

pg_top_list pg_by_seniority(const pg_top_list *tops, uint32_t most) {
    pg_top_list ordered = {0};
    for (const pg_top *top = tops->list; top < tops->list + PG_MIN(tops->count, most); top++)
        pg_top_insert(ordered.list, &ordered.count, most, top, sizeof *top, is_senior);
    return ordered;
}
