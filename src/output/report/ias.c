/* The UDP counter table of the Internet Analysis System probe. */
#include <inttypes.h>

#include "formats.h"
#include "portglow/counters/derived_figures.h"

enum { UDP_LENGTHS = 65536, COARSE_LENGTH = 128 };
enum { BLOCK_GENERAL, BLOCK_SKYPE, BLOCK_LENGTHS, BLOCK_LOW_PORT_SIDES };

static void put(FILE *out, uint32_t block, uint32_t offset, pg_counter counter) {
    if (counter.packets)
        fprintf(out, "%" PRIu32 ",%" PRIu32 ",%" PRIu64 "\n", block, offset, counter.packets);
}

void pg_report_ias(const pg_report *report, FILE *out) {
    static const pg_low_port_side low_port_sides[] = {PG_LOW_PORT_SIDE_NEITHER, PG_LOW_PORT_SIDE_BOTH,
                                                      PG_LOW_PORT_SIDE_DST, PG_LOW_PORT_SIDE_SRC};
    const pg_counter *totals = report->totals;
    fputs("block,offset,count\n", out);

    /* That probe leaves its first slot, source port 0, empty. */
    uint32_t offset = 1;
    for (; offset < PG_SIDES * PG_PORTS; offset++)
        put(out, BLOCK_GENERAL, offset,
            totals[pg_key_port(PG_TRANSPORT_UDP, (pg_side)(offset / PG_PORTS), offset % PG_PORTS)]);
    for (pg_side side = 0; side < PG_SIDES; side++)
        for (pg_port_class each = 0; each < PG_CLASSES; each++)
            put(out, BLOCK_GENERAL, offset++, pg_port_class_sum(totals, PG_TRANSPORT_UDP, side, each));
    for (uint32_t length = 0; length < UDP_LENGTHS; length += COARSE_LENGTH)
        put(out, BLOCK_GENERAL, offset++,
            pg_counters_sum(totals, PG_KEY_UDP_LENGTHS + length, COARSE_LENGTH));

    put(out, BLOCK_SKYPE, 0, totals[PG_KEY_SIGNATURES + PG_SIGNATURE_SKYPE_V2]);
    for (uint32_t length = 0; length < UDP_LENGTHS; length++)
        put(out, BLOCK_LENGTHS, length, totals[PG_KEY_UDP_LENGTHS + length]);
    const pg_summary summary = pg_summary_of(totals);
    for (uint32_t at = 0; at < PG_COUNT(low_port_sides); at++)
        put(out, BLOCK_LOW_PORT_SIDES, at, summary.low_port_side[PG_TRANSPORT_UDP][low_port_sides[at]]);
}
