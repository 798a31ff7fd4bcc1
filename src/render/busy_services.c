/* The few services that get a disc, a lane or a band of their own. */
#include "panel_context.h"
#include "portglow/base/top.h"

float pg_top_amount(const pg_frame *frame, const pg_top *top) {
    return pg_amount(frame, (pg_reading){top->rates[PG_RANKED_WINDOW], top->total});
}

pg_pick pg_top_pick(const pg_frame *frame, const pg_top *top) {
    return (pg_pick){.kind = PG_PICK_PORTS,
                     .first = top->port,
                     .last = top->port,
                     .sides = frame->view->sides,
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

pg_top_list pg_busy_services(const pg_frame *frame, uint32_t most) {
    const pg_top_list *tops = &frame->model->tops[frame->view->sides];
    const float crowd = tops->count == PG_MOST_TOPS ? pg_top_amount(frame, &tops->list[PG_MOST_TOPS - 1]) : 0;
    pg_top_list busy = {0};
    for (const pg_top *top = tops->list; top < tops->list + PG_MIN(tops->count, most); top++)
        if (pg_top_amount(frame, top) >= crowd * 1.5f)
            pg_top_insert(busy.list, &busy.count, most, top, sizeof *top, is_senior);
    return busy;
}
