#include "resume_point.h"

#include <stdlib.h>
#include <string.h>

pg_resume_point *pg_resume_point_create(pg_seek_pos *source, const pg_clock *clock,
                                        const pg_packet_copy *waiting, uint64_t packets,
                                        pg_handshakes *handshakes) {
    pg_resume_point *point = pg_alloc(1, offsetof(pg_resume_point, clock) + pg_clock_size(clock));
    atomic_init(&point->references, 1);
    point->source = source;
    point->waiting = pg_packet_copy_clone(waiting);
    point->packets = packets;
    point->handshakes = pg_handshakes_retain(handshakes);
    memcpy(&point->clock, clock, pg_clock_size(clock));
    return point;
}

pg_resume_point *pg_resume_point_retain(pg_resume_point *point) {
    if (point)
        atomic_fetch_add_explicit(&point->references, 1, memory_order_relaxed);
    return point;
}

void pg_resume_point_release(pg_resume_point *point) {
    if (!point || atomic_fetch_sub_explicit(&point->references, 1, memory_order_acq_rel) > 1)
        return;
    pg_packet_copy_clear(&point->waiting);
    pg_handshakes_release(point->handshakes);
    free(point->source);
    free(point);
}

pg_input_position *pg_input_position_copy(const pg_input_position *position) {
    pg_resume_point_retain(position->resume);
    return pg_copy(position, sizeof *position);
}

pg_pipeline_progress pg_input_position_describe(const pg_input_position *position) {
    return position->progress;
}

void pg_input_position_destroy(pg_input_position *position) {
    if (position)
        pg_resume_point_release(position->resume);
    free(position);
}
