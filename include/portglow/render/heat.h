/* Counters into heat: the arithmetic that the CPU and the kernels share for maps and bars. */
#pragma once

#include "portglow/view/view.h"

/* A level places a value on the colour map. 0 is no traffic. Levels up to PG_AFTERGLOW are ports that were
 * busy earlier, brighter the more recent. The scale itself runs from PG_LEAST_LEVEL to 1. */
#define PG_AFTERGLOW 0.1f
#define PG_LEAST_LEVEL 0.125f
#define PG_FAINTEST_PPS 0.01f /* one packet takes eight seconds to fade this far */

enum {
    PG_MAP_COLUMNS = 512, /* no layout is larger */
    PG_MAP_ROWS = 256,
    PG_MOST_BARS = 4096,
    PG_MAPS = 2,
    /* One texture holds the maps, or else the waterfall, and then rows of bars. */
    PG_HEAT_COLUMNS = 1024,
    PG_SUBNETS_ROW = PG_MAP_ROWS, /* they take the second map's place */
    PG_BARS_ROW = PG_MAPS * PG_MAP_ROWS,
    PG_HEAT_ROWS = PG_BARS_ROW + PG_MOST_BARS / PG_HEAT_COLUMNS
};

typedef struct pg_scale {
    float low, high; /* `low` is 0 for a linear scale, and above it for a logarithmic one */
} pg_scale;

/* A mirror holds whichever of the two the measure needs. */
typedef union pg_mirrored {
    pg_ewma ewma;
    pg_counter total;
} pg_mirrored;

typedef struct pg_texel {
    float level;
    float halo; /* the highest level next to it, which makes a lone port larger than its cell */
} pg_texel;

/* `count` keys in bins of `bin`. Where several bins share a bar, it is as high as the highest. */
typedef struct pg_bar {
    uint32_t key, count, bin;
} pg_bar;

typedef struct pg_heat_job {
    int64_t time;
    pg_measure measure;
    pg_unit unit;
    uint32_t transports, sides; /* a bit each; no sides means no map */
    uint32_t columns, rows;
    pg_scale map_scale, bar_scale;
    uint32_t bar_count;
    bool networks; /* the first map is of IPv4's /16s, in place of ports */
    uint32_t subnet_count;
} pg_heat_job;

/* Services are never shown beside another side, so they can share its map. */
PG_SHARED uint32_t pg_map_of_side(pg_side side) {
    return side == PG_SIDE_DST;
}

/* The side that a map shows, or PG_PORT_SIDES for none. */
PG_SHARED pg_side pg_heat_map_side(const pg_heat_job *job, uint32_t map) {
    uint32_t side = 0;
    while (side < PG_PORT_SIDES && !(job->sides >> side & 1 && pg_map_of_side((pg_side)side) == map))
        side++;
    return (pg_side)side;
}

/* From 0 at the scale's low end to 1 at its high end. */
PG_SHARED float pg_scale_place(pg_scale scale, float value) {
    if (value <= scale.low)
        return 0;
    const float place =
        scale.low > 0 ? logf(value / scale.low) / logf(scale.high / scale.low) : value / scale.high;
    return PG_MIN(place, 1.0f);
}

PG_SHARED float pg_scale_level(pg_scale scale, float value) {
    return PG_LEAST_LEVEL + (1 - PG_LEAST_LEVEL) * pg_scale_place(scale, value);
}

/* Rates are in packets or bits a second, totals in packets or bytes. */
PG_SHARED float pg_rate_amount(pg_rate rate, pg_unit unit) {
    return unit == PG_UNIT_BITS ? rate.bytes * 8 : rate.packets;
}

PG_SHARED float pg_total_amount(pg_counter total, pg_unit unit) {
    return (float)(unit == PG_UNIT_BITS ? total.bytes : total.packets);
}

PG_SHARED float pg_heat_amount(const pg_heat_job *job, const pg_mirrored *cell) {
    if (job->measure == PG_MEASURE_TOTAL)
        return pg_total_amount(cell->total, job->unit);
    return cell->ewma.rate.packets > 0 ? pg_rate_amount(pg_ewma_at(cell->ewma, job->time), job->unit) : 0;
}

/* The level of a key, summed over `transports` as a port's is. Any other key has just the first. */
PG_SHARED float pg_heat_level(const pg_heat_job *job, const pg_mirrored *mirror, uint32_t key,
                              uint32_t transports) {
    float amount = 0;
    int64_t last_tick = -1;
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++) {
        if (!(transports >> transport & 1))
            continue;
        const pg_mirrored *cell = &mirror[key + transport * PG_PORT_SIDES * PG_PORTS];
        amount += pg_heat_amount(job, cell);
        if (job->measure == PG_MEASURE_RATE && cell->ewma.rate.packets > 0)
            last_tick = PG_MAX(last_tick, cell->ewma.tick);
    }
    if (amount >= job->map_scale.low || (amount > 0 && job->measure == PG_MEASURE_TOTAL))
        return pg_scale_level(job->map_scale, amount);
    if (last_tick < 0)
        return 0;
    const float seconds = (float)(job->time - last_tick * PG_TICK) / (float)PG_SECOND;
    return PG_AFTERGLOW * (0.3f + 0.7f / (1 + PG_MAX(seconds - 8, 0.0f) / 8));
}

/* Of a port, or of the /16 with that number. */
PG_SHARED float pg_heat_port(const pg_heat_job *job, const pg_mirrored *mirror, pg_side side, uint32_t port) {
    const uint32_t key =
        job->networks ? pg_key_cell(PG_CELL_IPV4 + port) : pg_key_port(PG_TRANSPORT_UDP, side, port);
    return pg_heat_level(job, mirror, key, job->networks ? 1 : job->transports);
}

PG_SHARED pg_texel pg_heat_host(const pg_heat_job *job, const pg_mirrored *mirror, uint32_t row,
                                uint32_t host) {
    const float level =
        pg_heat_level(job, mirror, pg_key_cell(PG_CELL_HOSTS + row * PG_SUBNET_HOSTS + host), 1);
    const pg_texel texel = {level, level};
    return texel;
}

/* `table` gives each cell's port, and `levels` each port's level. */
PG_SHARED pg_texel pg_heat_gather(const pg_heat_job *job, const uint16_t *table, const float *levels,
                                  uint32_t x, uint32_t y) {
    const uint32_t left = x - (x > 0), right = x + (x + 1 < job->columns);
    const uint16_t *row = table + y * job->columns;
    const uint16_t *above = y > 0 ? row - job->columns : row,
                   *below = y + 1 < job->rows ? row + job->columns : row;
    const float own = levels[row[x]];
    const float across = PG_MAX(levels[row[left]], levels[row[right]]);
    const float along = PG_MAX(levels[above[x]], levels[below[x]]);
    const float beside = PG_MAX(across, along);
    const pg_texel texel = {own, PG_MAX(own, beside)};
    return texel;
}

/* One of `workers` shares of a bar's amount. pg_heat_bar_join puts two shares together. */
PG_SHARED float pg_heat_bar_share(const pg_heat_job *job, const pg_mirrored *mirror, pg_bar bar,
                                  uint32_t worker, uint32_t workers) {
    const bool one_bin = bar.count <= bar.bin;
    const uint32_t run = one_bin ? 1 : bar.bin;
    float share = 0;
    for (uint32_t start = worker * run; start < bar.count; start += workers * run) {
        float sum = 0;
        for (uint32_t at = start; at < PG_MIN(start + run, bar.count); at++)
            sum += pg_heat_amount(job, &mirror[bar.key + at]);
        share = one_bin ? share + sum : PG_MAX(share, sum);
    }
    return share;
}

PG_SHARED float pg_heat_bar_join(pg_bar bar, float one, float other) {
    return bar.count <= bar.bin ? one + other : PG_MAX(one, other);
}

/* A bar's level is its height, from 0 to 1. Traffic below the scale keeps the least height that shows. */
PG_SHARED pg_texel pg_heat_bar(const pg_heat_job *job, float amount) {
    const float place = pg_scale_place(job->bar_scale, amount);
    const pg_texel texel = {amount > 0 ? PG_MAX(place, 1e-5f) : 0, 0};
    return texel;
}
