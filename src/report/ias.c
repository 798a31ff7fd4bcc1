/* The UDP counter table of the Internet Analysis System probe. */
#include <inttypes.h>

#include "formats.h"
#include "portglow/summary.h"

enum { UDP_LENGTHS = 65536, COARSE_LENGTH = 128 };
enum { BLOCK_GENERAL, BLOCK_SKYPE, BLOCK_LENGTHS, BLOCK_QUADRANTS };

static void put(FILE *out, uint32_t block, uint32_t offset, pg_cell cell) {
    if (cell.packets)
        fprintf(out, "%" PRIu32 ",%" PRIu32 ",%" PRIu64 "\n", block, offset, cell.packets);
}

void pg_report_ias(const pg_report *report, FILE *out) {
    static const pg_quadrant quadrants[] = {PG_QUADRANT_NEITHER, PG_QUADRANT_BOTH, PG_QUADRANT_DST,
                                            PG_QUADRANT_SRC};
    const pg_cell *totals = report->totals;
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
        put(out, BLOCK_GENERAL, offset++, pg_cells_sum(totals, PG_KEY_UDP_LENGTHS + length, COARSE_LENGTH));

    put(out, BLOCK_SKYPE, 0, totals[PG_KEY_SIGNATURES + PG_SIGNATURE_SKYPE_V2]);
    for (uint32_t length = 0; length < UDP_LENGTHS; length++)
        put(out, BLOCK_LENGTHS, length, totals[PG_KEY_UDP_LENGTHS + length]);
    const pg_summary summary = pg_summary_of(totals);
    for (uint32_t at = 0; at < PG_COUNT(quadrants); at++)
        put(out, BLOCK_QUADRANTS, at, summary.quadrant[PG_TRANSPORT_UDP][quadrants[at]]);
}
