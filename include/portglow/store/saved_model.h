/* A model's totals and history as sections of saved state, which docs/state.md lays out. */
#pragma once

#include "portglow/counters/sections.h"
#include "portglow/store/model.h"

/* All of a format-1 model. It has no services, so loading it gives each the counts of that destination port.
 */
#define PG_SECTION_FORMAT_1_MODEL "format-1/model"

/* This and the next set `sections->reading` as they need it. */
void pg_model_save(pg_model *model, pg_sections *sections);
/* Into a new model. It leaves the sections of blocks that this release does not have. */
bool pg_model_load(pg_model *model, pg_sections *sections, pg_error *error);
/* For a model just loaded whose clock has run far: sets the clock back, with all the history that is still
 * due to be kept. Returns by how much, which is 0 for a clock with plenty of time left. The history that
 * loading left in `sections` cannot be moved with it, and is dropped. */
int64_t pg_model_set_clock_back(pg_model *model, pg_sections *sections);
