#include "portglow/counters/derived_figures.h"

void pg_summary_add(pg_summary *summary, uint32_t key, pg_counter counter) {
    if (key >= PG_KEY_REASONS && key < PG_KEY_REASONS + PG_REASONS)
        pg_counter_add(&summary->not_understood, counter);
    if (key < PG_KEY_PROTO_CLASSES || key >= PG_KEY_PROTO_CLASSES + PG_PROTO_CLASSES)
        return;
    const pg_proto_class kind = pg_key_to_proto_class(key);
    pg_counter_add(&summary->all, counter);
    pg_counter_add(&summary->network[kind.network], counter);
    pg_counter_add(&summary->transport[kind.transport], counter);
    pg_counter_add(&summary->dst_type[kind.dst_type], counter);
    if (kind.low_port_side != PG_LOW_PORT_SIDE_NO_PORTS && (uint32_t)kind.transport < PG_PORT_TRANSPORTS)
        pg_counter_add(&summary->low_port_side[kind.transport][kind.low_port_side], counter);
}

pg_summary pg_summary_of(const pg_counter *counters) {
    pg_summary summary = {0};
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key <= PG_LAST_KEY_REASONS; key++)
        if (counters[key].packets)
            pg_summary_add(&summary, key, counters[key]);
    return summary;
}

pg_counter pg_counters_sum(const pg_counter *counters, uint32_t first_key, uint32_t count) {
    pg_counter sum = {0};
    for (uint32_t key = first_key; key < first_key + count; key++)
        pg_counter_add(&sum, counters[key]);
    return sum;
}

uint32_t pg_port_class_start(pg_port_class port_class) {
    static const uint32_t starts[PG_CLASSES + 1] = {0, 1024, 49152, PG_PORTS};
    return starts[port_class];
}

pg_counter pg_link_total(const pg_counter *counters, uint32_t link) {
    return pg_counters_sum(counters, pg_key_link(link, 0), PG_DIRECTIONS);
}

pg_counter pg_direction_total(const pg_counter *counters, pg_direction direction) {
    pg_counter sum = {0};
    for (uint32_t link = 0; link < PG_MOST_BATCH_INTERFACES; link++)
        pg_counter_add(&sum, counters[pg_key_link(link, direction)]);
    return sum;
}

pg_port_class pg_port_class_of(uint32_t port) {
    return port < pg_port_class_start(PG_CLASS_USER)      ? PG_CLASS_SYSTEM
           : port < pg_port_class_start(PG_CLASS_DYNAMIC) ? PG_CLASS_USER
                                                          : PG_CLASS_DYNAMIC;
}

pg_counter pg_port_class_sum(const pg_counter *counters, pg_transport transport, pg_side side,
                             pg_port_class port_class) {
    const uint32_t start = pg_port_class_start(port_class);
    return pg_counters_sum(counters, pg_key_port(transport, side, start),
                           pg_port_class_start(port_class + 1) - start);
}
