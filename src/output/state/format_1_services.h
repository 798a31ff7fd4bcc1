/* What format 1 brought into the totals. It had no services, so its destination ports stand in for them in
 * pictures; reports take them out again. */
#pragma once

#include "portglow/counters/sections.h"

/* Start it zeroed. */
typedef struct pg_stand_ins {
    pg_counter all; /* every packet that was counted under format 1 */
    uint32_t count;
    pg_counter_update *services;
} pg_stand_ins;

void pg_stand_ins_note(pg_stand_ins *stand_ins, const pg_counter *totals); /* just loaded from format 1 */
void pg_stand_ins_transfer(pg_stand_ins *stand_ins, pg_sections *sections);
void pg_stand_ins_subtract(const pg_stand_ins *stand_ins, pg_counter *totals);
void pg_stand_ins_clear(pg_stand_ins *stand_ins);
