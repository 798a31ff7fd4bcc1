/* Addresses and prefixes as the screen names them. */
#include "address_panels.h"

static const struct {
    uint8_t version;
    uint32_t bits, length; /* its first 32 */
    const char *name;
} known_ranges[] = {{4, 0x00000000, 8, "unspecified"},    {4, 0x0a000000, 8, "private"},
                    {4, 0x64400000, 10, "shared"},        {4, 0x7f000000, 8, "loopback"},
                    {4, 0xa9fe0000, 16, "link-local"},    {4, 0xac100000, 12, "private"},
                    {4, 0xc0a80000, 16, "private"},       {4, 0xc6120000, 15, "benchmarks"},
                    {4, 0xe0000000, 4, "multicast"},      {4, 0xffff0000, 16, "broadcast"},
                    {4, 0xf0000000, 4, "reserved"},       {6, 0x20010000, 32, "Teredo"},
                    {6, 0x20010db8, 32, "documentation"}, {6, 0x20020000, 16, "6to4"},
                    {6, 0xfc000000, 7, "unique local"},   {6, 0xfe800000, 10, "link-local"},
                    {6, 0xff000000, 8, "multicast"}};

static const char *range_name(const pg_prefix *prefix) {
    const uint32_t bits = (uint32_t)pg_load_big_endian(prefix->address.bytes, 4);
    for (size_t at = 0; at < PG_COUNT(known_ranges); at++)
        if (known_ranges[at].version == prefix->address.version &&
            known_ranges[at].length <= prefix->length &&
            (bits ^ known_ranges[at].bits) >> (32 - known_ranges[at].length) == 0)
            return known_ranges[at].name;
    return "";
}

static pg_label host_label(const pg_frame *frame, uint32_t cell, uint32_t rank) {
    const pg_address address =
        pg_host_address(&frame->model->addresses, &frame->data->rules->cells, cell, rank);
    return pg_address_text(&address);
}

static uint32_t subnets_sharing(const pg_frame *frame, uint32_t cell) {
    return frame->model->addresses.rows[cell / PG_SUBNET_HOSTS].count;
}

static pg_label other_hosts(const pg_frame *frame, uint32_t cell) {
    const uint32_t others = subnets_sharing(frame, cell) - 1;
    return others == 1 ? host_label(frame, cell, 1) : pg_format("%u others", others);
}

pg_cell_words pg_cell_words_of(const pg_frame *frame, pg_busy_cell cell) {
    if (pg_cell_kind_of(cell.cell) != PG_CELLS_HOSTS) {
        const pg_prefix prefix = pg_cell_prefix(&frame->data->rules->local, cell.cell);
        return (pg_cell_words){
            pg_prefix_text(&prefix),
            pg_format("%s", cell.cell >= PG_CELL_LOCAL_IPV6 ? "local" : range_name(&prefix)), false};
    }
    /* A large tick is added in parts, so a frame may find a host a moment before its subnet. */
    if (subnets_sharing(frame, cell.cell) == 0)
        return (pg_cell_words){.name = pg_format(".%u", cell.cell % PG_SUBNET_HOSTS)};
    pg_cell_words words = {.name = host_label(frame, cell.cell, 0),
                           .doubtful = !pg_host_is_certain(&frame->model->addresses, cell)};
    if (words.doubtful)
        words.note = pg_format("or %s", other_hosts(frame, cell.cell).text);
    return words;
}

void pg_name_cell_pick(const pg_frame *frame, pg_pick target, pg_label *title, pg_label *detail) {
    const pg_cell_words words = pg_cell_words_of(frame, (pg_busy_cell){.cell = target.first});
    *title = words.name;
    if (pg_cell_kind_of(target.first) != PG_CELLS_HOSTS)
        *detail = pg_format("To or from this prefix%s%s", *words.note.text ? ": " : "", words.note.text);
    else if (subnets_sharing(frame, target.first) > 1)
        *detail = pg_format("Counted with %s", other_hosts(frame, target.first).text);
    else
        *detail = pg_format("To or from this host");
}

pg_color pg_cell_color(const pg_frame *frame, float amount) {
    const pg_scale scale = frame->request.job.map_scale;
    return amount < scale.low ? frame->palette->afterglow
                              : pg_ramp_color(frame->palette, PG_RAMP_HEAT, pg_scale_level(scale, amount));
}

float pg_cell_strength(const pg_frame *frame, const pg_busy_cells *busy, uint32_t rank) {
    const float amount = busy->list[rank].amounts.shown;
    const float crowd = busy->count == PG_MOST_TOPS ? busy->list[PG_MOST_TOPS - 1].amounts.shown : 0;
    const float strength = pg_glow_strength(frame, amount);
    return amount < crowd * 2 ? fminf(strength, PG_FAINTEST_GLOW) : strength;
}
