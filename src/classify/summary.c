#include "portglow/summary.h"

void pg_summary_add(pg_summary *summary, uint32_t key, pg_cell cell) {
    if (key >= PG_KEY_REASONS && key < PG_KEY_REASONS + PG_REASONS)
        pg_cell_add(&summary->not_understood, cell);
    if (key < PG_KEY_KINDS || key >= PG_KEY_KINDS + PG_KINDS)
        return;
    const pg_kind kind = pg_key_to_kind(key);
    pg_cell_add(&summary->all, cell);
    pg_cell_add(&summary->network[kind.network], cell);
    pg_cell_add(&summary->transport[kind.transport], cell);
    pg_cell_add(&summary->cast[kind.cast], cell);
    if (kind.quadrant != PG_QUADRANT_NO_PORTS && (uint32_t)kind.transport < PG_PORT_TRANSPORTS)
        pg_cell_add(&summary->quadrant[kind.transport][kind.quadrant], cell);
}

pg_summary pg_summary_of(const pg_cell *cells) {
    pg_summary summary = {0};
    for (uint32_t key = PG_KEY_KINDS; key < PG_KEYS; key++)
        if (cells[key].packets)
            pg_summary_add(&summary, key, cells[key]);
    return summary;
}

pg_cell pg_cells_sum(const pg_cell *cells, uint32_t first_key, uint32_t count) {
    pg_cell sum = {0};
    for (uint32_t key = first_key; key < first_key + count; key++)
        pg_cell_add(&sum, cells[key]);
    return sum;
}

uint32_t pg_port_class_start(pg_port_class port_class) {
    static const uint32_t starts[PG_CLASSES + 1] = {0, 1024, 49152, PG_PORTS};
    return starts[port_class];
}

pg_port_class pg_port_class_of(uint32_t port) {
    return port < pg_port_class_start(PG_CLASS_USER)      ? PG_CLASS_SYSTEM
           : port < pg_port_class_start(PG_CLASS_DYNAMIC) ? PG_CLASS_USER
                                                          : PG_CLASS_DYNAMIC;
}

pg_cell pg_port_class_sum(const pg_cell *cells, pg_transport transport, pg_side side,
                          pg_port_class port_class) {
    const uint32_t start = pg_port_class_start(port_class);
    return pg_cells_sum(cells, pg_key_port(transport, side, start),
                        pg_port_class_start(port_class + 1) - start);
}
