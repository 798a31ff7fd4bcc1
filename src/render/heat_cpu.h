/* The CPU's twins of the kernels in heat_cuda.h. They read the counters where they are. */
#pragma once

#include "portglow/render/heat_cuda.h"

/* Start it zeroed. */
typedef struct pg_heat_cpu {
    float levels[PG_PORTS];
    float ring[PG_WATERFALL_ROWS * PG_WATERFALL_COLUMNS];
    /* The row being made: the rates of single values, and of merged runs by their first value. */
    float rates[2][PG_PORTS], peaks[PG_WATERFALL_COLUMNS];
} pg_heat_cpu;

void pg_heat_cpu_judge(pg_heat_cpu *cpu, const pg_unusual_job *job, const pg_ewma *ewmas,
                       const float *normals, pg_heat_staging *staging);
void pg_heat_cpu_make_rows(pg_heat_cpu *cpu, const pg_waterfall_job *job, const uint16_t *column_of,
                           pg_heat_staging *staging);
void pg_heat_cpu_run(pg_heat_cpu *cpu, const pg_heat_request *request, const pg_mirrored *counters,
                     pg_texel *texels);
