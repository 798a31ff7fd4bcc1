#include "portglow/counters/distinct_sketch.h"

#include <math.h>

void pg_distinct_sketch_merge(pg_distinct_sketch *into, const pg_distinct_sketch *part) {
    for (uint32_t at = 0; at < PG_SKETCH_REGISTERS; at++)
        into->registers[at] = PG_MAX(into->registers[at], part->registers[at]);
}

/* Flajolet and others 2007, with their linear counting for few keys. */
uint64_t pg_distinct_sketch_estimate(const pg_distinct_sketch *sketch) {
    const double alpha = 0.7213, registers = PG_SKETCH_REGISTERS;
    double sum = 0, empty = 0;
    for (uint32_t at = 0; at < PG_SKETCH_REGISTERS; at++) {
        sum += 1 / (double)(UINT64_C(1) << sketch->registers[at]);
        empty += sketch->registers[at] == 0;
    }
    const double raw = alpha * registers * registers / sum;
    return (uint64_t)llround(raw < 3 * registers && empty > 0 ? registers * log(registers / empty) : raw);
}
