/* Traffic with no ports, in kinds that stand among the services. */
#include "panel_context.h"

#define LEAST_RATE_SHARE 0.2f /* more than of totals, so that a quiet link's ARP does not come and go */

enum { ARP, NOT_IP, ICMP, ICMPV6, OTHER_IP, NO_HEADER, KINDS, FRAGMENTS = KINDS };

static const struct {
    const char *name, *word;
    pg_transport transport; /* whose colour it has */
} kinds[] = {[ARP] = {"ARP", "ARP", PG_TRANSPORT_NONE},
             [NOT_IP] = {"non-IP traffic", "not IP", PG_TRANSPORT_NONE},
             [ICMP] = {"ICMP", "ICMP", PG_TRANSPORT_ICMP},
             [ICMPV6] = {"ICMPv6", "ICMPv6", PG_TRANSPORT_ICMPV6},
             [OTHER_IP] = {"other IP protocols", "other IP", PG_TRANSPORT_OTHER},
             [NO_HEADER] = {"packets with no ports", "other", PG_TRANSPORT_NONE},
             [FRAGMENTS] = {"IP fragments", "fragments", PG_TRANSPORT_NONE}};

static uint32_t kind_of(pg_proto_class kind) {
    return kind.network == PG_NETWORK_ARP          ? ARP
           : kind.transport == PG_TRANSPORT_NONE   ? NOT_IP
           : kind.transport == PG_TRANSPORT_ICMP   ? ICMP
           : kind.transport == PG_TRANSPORT_ICMPV6 ? ICMPV6
           : kind.transport == PG_TRANSPORT_OTHER  ? OTHER_IP
                                                   : NO_HEADER;
}

pg_top_list pg_portless_traffic(const pg_frame *frame) {
    pg_reading sums[KINDS] = {0};
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key <= PG_LAST_KEY_PROTO_CLASSES; key++)
        if (frame->totals[key].packets &&
            pg_key_to_proto_class(key).low_port_side == PG_LOW_PORT_SIDE_NO_PORTS)
            pg_read_keys(frame, key, 1, &sums[kind_of(pg_key_to_proto_class(key))]);
    const bool fragments = frame->totals[PG_KEY_FRAGMENTS].packets >= sums[NO_HEADER].total.packets;
    pg_top_list tops = {0};
    for (uint32_t kind = 0; kind < KINDS; kind++)
        if (sums[kind].total.packets)
            tops.list[tops.count++] =
                pg_top_of_reading(kinds[kind].transport,
                                  PG_PORTS + (kind == NO_HEADER && fragments ? FRAGMENTS : kind), sums[kind]);
    return tops;
}

const char *pg_portless_name(const pg_top *top) {
    return top->port < PG_PORTS ? NULL : kinds[top->port - PG_PORTS].name;
}

const char *pg_portless_word(const pg_top *top) {
    return kinds[top->port - PG_PORTS].word;
}

bool pg_portless_is_of_a_port_transport(const pg_top *top) {
    return top->port - PG_PORTS >= NO_HEADER;
}

static bool is_much(const pg_frame *frame, const pg_top *top) {
    const pg_unit unit = frame->view->unit;
    const float rate = pg_rate_amount(top->rates[PG_RANKED_WINDOW], unit);
    return pg_total_amount(top->total, unit) >= PG_LEAST_PART * pg_total_amount(frame->summary.all, unit) ||
           (frame->measure == PG_MEASURE_RATE && rate > LEAST_RATE_SHARE * pg_rate_amount(frame->rate, unit));
}

pg_top_list pg_with_portless_traffic(const pg_frame *frame, const pg_top_list *services) {
    pg_top_list tops = *services;
    if (frame->view->sides != PG_SHOW_SERVICE || frame->view->transports != PG_SHOW_ALL)
        return tops;
    const pg_top_list portless = pg_portless_traffic(frame);
    for (const pg_top *top = portless.list; top < portless.list + portless.count; top++)
        if (is_much(frame, top))
            pg_top_list_add(&tops, top, frame->view->unit, frame->measure);
    return tops;
}
