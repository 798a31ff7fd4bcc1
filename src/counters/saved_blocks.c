#include "portglow/counters/saved_blocks.h"

#include <assert.h>
#include <ctype.h>

static_assert(PG_DST_TYPES == 4 && PG_NETWORKS == 4 && PG_TRANSPORTS == 7 && PG_DIRECTIONS == 5,
              "saved blocks are laid out by these: more of any needs a block with a new name");

pg_saved_block pg_saved_block_at(uint32_t index) {
#define ROW(name, keys, binned, uses) {{#name}, PG_KEY_##name, keys},
    static const pg_saved_block rows[] = {PG_BLOCK_LIST(ROW)};
    enum { PORT_BLOCKS = PG_PORT_TRANSPORTS * PG_PORT_SIDES };
    if (index < PORT_BLOCKS) {
        const uint32_t first = PG_KEY_PORTS + index * PG_PORTS;
        return (pg_saved_block){pg_format("ports.%s.%s", pg_transport_name(pg_key_transport(first)),
                                          pg_side_name(pg_key_side(first))),
                                first, PG_PORTS};
    }
    const pg_saved_block *row = rows;
    for (uint32_t left = index - PORT_BLOCKS + 1; left > 0;)
        left -= pg_key_index((++row)->first, PG_BLOCK_PERSONAL) == PG_ABSENT;
    pg_saved_block block = *row;
    for (char *letter = block.name.text; *letter; letter++)
        *letter = (char)tolower(*letter);
    return block;
}

uint32_t pg_key_from_format_1(uint32_t key) {
    static const struct {
        uint32_t then, now;
    } firsts[] = {{525633, PG_KEY_REASONS},
                  {525617, PG_KEY_SIGNATURES},
                  {525361, PG_KEY_ICMPV6_TYPES},
                  {525105, PG_KEY_ICMP_TYPES},
                  {524849, PG_KEY_TCP_FLAGS},
                  {PG_FORMAT_1_PROTO_CLASSES, PG_KEY_PROTO_CLASSES},
                  {PG_FORMAT_1_LONG_FRAMES + 1, PG_KEY_UDP_LENGTHS},
                  {PG_FORMAT_1_LONG_FRAMES, PG_KEY_LONG_FRAMES},
                  {393216, PG_KEY_FRAME_LENGTHS}};
    for (size_t at = 0; at < PG_COUNT(firsts); at++)
        if (key >= firsts[at].then)
            return firsts[at].now + (key - firsts[at].then);
    return pg_key_port((pg_transport)(key / PG_PORTS / PG_SIDES), (pg_side)(key / PG_PORTS % PG_SIDES),
                       key % PG_PORTS);
}
