/* The clock under the timeline, whose columns are not all equally long: silences are cut out of it. */
#pragma once

#include "widgets.h"

void pg_timeline_axis(pg_frame *frame, pg_rect strip);        /* in clock_axis.c */
int64_t pg_shortest_column(const pg_timeline_data *timeline); /* PG_FOREVER where none has any length */
