/* All that is needed to read and time an input again from the start of one batch. */
#pragma once

#include <stdatomic.h>

#include "clock.h"
#include "handshakes.h"
#include "packet_copy.h"
#include "portglow/pipeline/pipeline.h"

/* Immutable but for its references. Only the used part of `clock` is allocated. */
typedef struct pg_resume_point {
    atomic_uint references;
    pg_seek_pos *source;
    pg_packet_copy waiting;    /* which come before the batch */
    uint64_t packets;          /* before those */
    pg_handshakes *handshakes; /* shared, and may know of later packets */
    pg_clock clock;
} pg_resume_point;

/* Any earlier resume point would serve: the packets in between are read and passed over. */
struct pg_input_position {
    pg_resume_point *resume;
    pg_pipeline_progress progress;
};

/* Takes over `source`. */
pg_resume_point *pg_resume_point_create(pg_seek_pos *source, const pg_clock *clock,
                                        const pg_packet_copy *waiting, uint64_t packets,
                                        pg_handshakes *handshakes);
/* Both accept NULL. */
pg_resume_point *pg_resume_point_retain(pg_resume_point *point);
void pg_resume_point_release(pg_resume_point *point);
