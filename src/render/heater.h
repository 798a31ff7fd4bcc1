/* Keeps the heat texture up to date: by CUDA through interop, by CUDA through the host, or on the CPU. */
#pragma once

#include "portglow/heat.h"
#include "portglow/render.h"

/* What one frame's panels want in the texture. */
typedef struct pg_heat_order {
    pg_heat_job job;
    const uint16_t *table;
    pg_bar bars[PG_MOST_BARS]; /* each within the frame lengths, or within the UDP lengths */
} pg_heat_order;

typedef struct pg_heater pg_heater;

/* Where CUDA cannot start, says so and uses the CPU. */
pg_heater *pg_heater_create(const pg_render_desc *desc);
void pg_heater_destroy(pg_heater *heater);
void pg_heater_describe(const pg_heater *heater, pg_render_info *info);
uint32_t pg_heater_texture(const pg_heater *heater);

/* A frame takes three calls, the first two with the model locked. pg_heater_follow learns what has changed;
 * pg_heater_mirror copies what the order needs of it; pg_heater_run writes the texture. */
void pg_heater_follow(pg_heater *heater, pg_model *model);
void pg_heater_mirror(pg_heater *heater, pg_model *model, const pg_heat_order *order);
void pg_heater_run(pg_heater *heater, const pg_heat_order *order);

/* One more than the longest frame or UDP length counted, as of pg_heater_follow. */
uint32_t pg_heater_length_limit(const pg_heater *heater, bool udp);

/* Compares the texture with what the CPU makes of the same order. */
bool pg_heater_verify(pg_heater *heater, const pg_heat_order *order, pg_error *error);
