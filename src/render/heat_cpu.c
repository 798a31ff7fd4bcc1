#include "heat_cpu.h"

#include <string.h>

void pg_heat_cpu_judge(pg_heat_cpu *cpu, const pg_unusual_job *job, const pg_ewma *ewmas,
                       const float *normals, pg_heat_staging *staging) {
    for (uint32_t group = 0; group < PG_PORT_GROUPS; group++) {
        float best = 0;
        for (uint32_t port = group * PG_GROUP_PORTS; port < (group + 1) * PG_GROUP_PORTS; port++) {
            const pg_deviation deviation = pg_port_deviation(job, ewmas, normals, port);
            const float score = pg_port_score(job, staging->services, port, deviation);
            cpu->levels[port] = pg_deviation_level(deviation);
            best = PG_MAX(best, score);
        }
        staging->scores[group] = best;
    }
}

static void add_excerpt(pg_heat_cpu *cpu, pg_waterfall_job job, const uint16_t *column_of,
                        const pg_excerpt *excerpt, pg_waterfall_part part) {
    for (uint32_t chunk = 0; chunk < pg_excerpt_chunk_count(excerpt); chunk++) {
        pg_excerpt_reader reader = pg_excerpt_read(excerpt, chunk);
        for (pg_run run; pg_excerpt_next(&reader, &run);) {
            const uint32_t value = run.key - part.origin;
            const float rate = cpu->rates[excerpt->shift > 0][value] +=
                pg_waterfall_rate(&job, &run, part.weight);
            uint32_t column, end;
            for (pg_waterfall_columns(&job, column_of, value, run.width, &column, &end); column < end;
                 column++)
                cpu->peaks[column] = PG_MAX(cpu->peaks[column], rate);
        }
    }
}

void pg_heat_cpu_make_rows(pg_heat_cpu *cpu, const pg_waterfall_job *job, const uint16_t *column_of,
                           pg_heat_staging *staging) {
    const pg_waterfall_batch *batch = &staging->batch;
    for (uint32_t index = 0; index < job->row_count; index++) {
        const pg_waterfall_row row = batch->rows[index];
        if (index > 0 || !job->resumes) {
            memset(cpu->rates, 0, row.part_count ? sizeof cpu->rates : 0);
            memset(cpu->peaks, 0, sizeof cpu->peaks);
        }
        for (uint32_t at = row.first_part; at < row.first_part + row.part_count; at++)
            add_excerpt(cpu, *job, column_of, pg_waterfall_excerpt(batch, batch->parts[at]),
                        batch->parts[at]);
        if (job->unfinished)
            return;
        float *decades = cpu->ring + row.slot * PG_WATERFALL_COLUMNS, highest = PG_NO_TRAFFIC;
        for (uint32_t column = 0; column < job->columns; column++) {
            decades[column] = pg_waterfall_decades(cpu->peaks[column]);
            highest = PG_MAX(highest, decades[column]);
        }
        staging->highest[index] = highest;
    }
}

void pg_heat_cpu_run(pg_heat_cpu *cpu, const pg_heat_request *request, const pg_mirrored *counters,
                     pg_texel *texels) {
    const pg_heat_job job = request->job;
    for (uint32_t index = 0; index < PG_MAPS; index++) {
        const pg_side side = pg_heat_map_side(&job, index);
        if (side == PG_PORT_SIDES)
            continue;
        for (uint32_t port = 0; port < PG_PORTS && !request->unusual; port++)
            cpu->levels[port] = pg_heat_port(&job, counters, side, port);
        pg_texel *map = texels + index * PG_MAP_ROWS * PG_HEAT_COLUMNS;
        for (uint32_t y = 0; y < job.rows; y++)
            for (uint32_t x = 0; x < job.columns; x++)
                map[y * PG_HEAT_COLUMNS + x] = pg_heat_gather(&job, request->table, cpu->levels, x, y);
    }
    for (uint32_t y = 0; y < job.subnet_count; y++)
        for (uint32_t x = 0; x < PG_SUBNET_HOSTS; x++)
            texels[(PG_SUBNETS_ROW + y) * PG_HEAT_COLUMNS + x] =
                pg_heat_host(&job, counters, request->subnet_rows[y], x);
    const pg_waterfall_picture waterfall = request->waterfall;
    for (uint32_t y = 0; y < waterfall.rows; y++)
        for (uint32_t x = 0; x < waterfall.columns; x++)
            texels[y * PG_HEAT_COLUMNS + x] = pg_waterfall_texel(&waterfall, cpu->ring, x, y);
    for (uint32_t index = 0; index < job.bar_count; index++)
        texels[PG_BARS_ROW * PG_HEAT_COLUMNS + index] =
            pg_heat_bar(&job, pg_heat_bar_share(&job, counters, request->bars[index], 0, 1));
}
