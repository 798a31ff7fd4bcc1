#include "format_1_services.h"

#include <stdlib.h>

#include "portglow/counters/derived_figures.h"

enum { MOST_SERVICES = PG_PORT_TRANSPORTS * PG_PORTS };

void pg_stand_ins_note(pg_stand_ins *stand_ins, const pg_counter *totals) {
    pg_stand_ins_clear(stand_ins);
    stand_ins->all = pg_summary_of(totals).all;
    stand_ins->services = pg_alloc(MOST_SERVICES, sizeof *stand_ins->services);
    for (uint32_t at = 0; at < MOST_SERVICES; at++) {
        const uint32_t key = pg_key_port((pg_transport)(at / PG_PORTS), PG_SIDE_SERVICE, at % PG_PORTS);
        if (totals[key].packets)
            stand_ins->services[stand_ins->count++] = (pg_counter_update){key, totals[key]};
    }
}

static void serialize(void *context, pg_serial *serial) {
    pg_stand_ins *stand_ins = context;
    pg_serial_counter(serial, &stand_ins->all);
    stand_ins->count = pg_serial_below(serial, stand_ins->count, MOST_SERVICES + 1);
    if (serial->reading)
        stand_ins->services = pg_alloc(stand_ins->count + 1, sizeof *stand_ins->services);
    for (uint32_t at = 0; at < stand_ins->count && !serial->failed; at++) {
        pg_counter_update *service = &stand_ins->services[at];
        const pg_transport transport =
            pg_serial_below(serial, pg_key_transport(service->key), PG_PORT_TRANSPORTS);
        const uint32_t port = pg_serial_below(serial, pg_key_port_number(service->key), PG_PORTS);
        pg_counter counter = service->counter;
        pg_serial_counter(serial, &counter);
        if (serial->reading) /* a report may be reading them during a save */
            *service = (pg_counter_update){pg_key_port(transport, PG_SIDE_SERVICE, port), counter};
    }
}

void pg_stand_ins_transfer(pg_stand_ins *stand_ins, pg_sections *sections) {
    pg_stand_ins copy = *stand_ins;
    if (sections->reading || stand_ins->all.packets)
        pg_sections_transfer(sections, "stand-in-services", serialize, sections->reading ? stand_ins : &copy);
}

void pg_stand_ins_subtract(const pg_stand_ins *stand_ins, pg_counter *totals) {
    for (uint32_t at = 0; at < stand_ins->count; at++) {
        const pg_counter_update service = stand_ins->services[at];
        pg_counter *total = &totals[service.key];
        total->packets -= PG_MIN(total->packets, service.counter.packets);
        total->bytes -= PG_MIN(total->bytes, service.counter.bytes);
    }
}

void pg_stand_ins_clear(pg_stand_ins *stand_ins) {
    free(stand_ins->services);
    *stand_ins = (pg_stand_ins){0};
}
