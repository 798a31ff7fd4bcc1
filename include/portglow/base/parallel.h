/* A loop whose turns run on several cores. */
#pragma once

#include "portglow/base/base.h"

/* Calls `job` for each index below `count`, on the caller's thread and on shared ones, and returns when all
 * are done. Any thread, a job's included. Waking a thread takes tens of microseconds, so with `worthwhile`
 * false the caller does everything itself. */
void pg_parallel_for(uint32_t count, bool worthwhile, void (*job)(void *context, uint32_t index),
                     void *context);

/* A thread that keeps a core busy says when it starts and stops. Loops then wake fewer threads, since one
 * that has to share a core holds up its loop, or a frame, for milliseconds. */
void pg_parallel_note_busy(bool busy);
