/* Stand-ins for a GPU's pg_query_device, so that the host's side of it is tested where there is none. */
#pragma once

#include "portglow/classify/classifier.h"
#include "portglow/query/query_device.h"

typedef pg_query_device *query_device_opener(int32_t gpu, pg_tunnels tunnels, const pg_rules *rules,
                                             pg_error *error);

typedef struct tested_keeper {
    query_device_opener *open_device;
} tested_keeper;

/* It takes one packet at a time. The host crashes if it reads that device's memory. */
query_device_opener plain_query_device_open;

typedef struct tested_keeping {
    bool cuda;
    pg_tunnels tunnels;
    pg_header_keeper keeper;
} tested_keeping;

/* Has a pipeline's packets kept: by its launches on CUDA, and otherwise by a consumer, in a plain device. */
void tested_keeping_connect(tested_keeping *keeping, pg_backend_config *backend,
                            pg_batch_consumers *consumers);

/* Takes over any device. That many calls on, one does its work and then fails, as all later
 * do. With UINT32_MAX none does. */
pg_query_device *query_device_that_fails(pg_query_device *inner, uint32_t calls);
/* How many times it has counted, or found the heaviest, and given an answer. */
uint32_t query_device_answers(const pg_query_device *that_fails);
