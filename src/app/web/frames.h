/* The pictures and the status that viewers ask for. Each is made on request, at most twice a second, and the
 * same bytes go to all who want it meanwhile. */
#pragma once

#include "portglow/app/options.h"
#include "portglow/view/collector.h"

typedef enum pg_web_form { PG_WEB_WIDE, PG_WEB_NARROW, PG_WEB_STATUS, PG_WEB_FORMS } pg_web_form;

/* Never changes once it is made. */
typedef struct pg_web_frame {
    _Atomic uint32_t holders;
    bool failed; /* and the bytes say why */
    uint8_t *bytes;
    size_t size;
} pg_web_frame;

typedef struct pg_web_frames_desc {
    pg_view view; /* what all pictures have in common */
    pg_size size; /* of a wide one */
    int32_t gpu;
    void (*on_frame)(void *context); /* when one has been made; on the thread that made it */
    void *context;
} pg_web_frames_desc;

typedef struct pg_web_frames pg_web_frames;

pg_web_frames *pg_web_frames_create(const pg_web_frames_desc *desc, pg_error *error); /* NULL on failure */
/* Frames are made only between these two, for which the inputs must last. */
void pg_web_frames_start(pg_web_frames *self, const pg_collector_desc *inputs);
void pg_web_frames_stop(pg_web_frames *self);
void pg_web_frames_destroy(pg_web_frames *self); /* once stopped */

/* Any thread. Holds a frame that was fresh at `asked`, on the steady clock, or has been made since. Where
 * there is none it orders one, and returns NULL. The status is the same for every view. */
pg_web_frame *pg_web_frames_get(pg_web_frames *self, pg_view_id view, pg_web_form form, int64_t asked);
void pg_web_frame_release(void *frame); /* any thread; accepts NULL */
