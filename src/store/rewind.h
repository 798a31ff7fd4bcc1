/* Moves an overlay about in the past of another model, by way of that model's history. */
#pragma once

#include "portglow/store/model.h"

typedef struct pg_rewind pg_rewind;

/* The overlay starts as a copy of `front`, which must outlive the rewind. */
pg_rewind *pg_rewind_create(pg_model *front);
void pg_rewind_destroy(pg_rewind *rewind); /* accepts NULL */
pg_model *pg_rewind_model(const pg_rewind *rewind);

/* Does a few milliseconds of the work of showing `time`, rounded down to a tick. True once that is done. */
bool pg_rewind_move(pg_rewind *rewind, int64_t time);
