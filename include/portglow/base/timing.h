/* Time spent in each stage since the program started, summed over threads and devices. Any thread. */
#pragma once

#include "portglow/base/base.h"

/* clang-format off */
#define PG_STAGE_LIST(X) \
    X(READ, "read") \
    X(COPY, "copy") \
    X(CLASSIFY, "classify") \
    X(HEAT, "heat") \
    X(MAP, "map") \
    X(DRAW, "draw")
/* clang-format on */

#define PG_ENUMERATE(id, name) PG_STAGE_##id,
typedef enum pg_stage { PG_STAGE_LIST(PG_ENUMERATE) PG_STAGES } pg_stage;
#undef PG_ENUMERATE

PG_BEGIN_C

const char *pg_stage_name(pg_stage stage);
void pg_timing_add(pg_stage stage, int64_t duration);
int64_t pg_timing_total(pg_stage stage);

int64_t pg_processor_time(void); /* that all the threads of this process have used */

PG_END_C
