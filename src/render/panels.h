/* The panels, each in its file under panels/, and the views that arrange them. */
#pragma once

#include "widgets.h"

/* A port to point out on a map: a glow and, where there is room, a label. */
typedef struct pg_spot {
    uint32_t port;
    pg_color color;
    float strength;  /* of the glow, 0 to 1 */
    bool nameless;   /* gets no label */
    uint32_t sides;  /* a bit for each pg_side whose map shows it; 0 for all */
    pg_label name;   /* after the port's number; may be empty */
    pg_label number; /* in place of the port's, unless empty */
} pg_spot;

#define PG_FAINTEST_GLOW 0.05f
/* For an amount on the scale of the frame's maps; 0 below it. */
float pg_glow_strength(const pg_frame *frame, float amount);

/* A square of the Hilbert curve, to be outlined and named. */
typedef struct pg_region {
    uint32_t first, count;
    const char *name;
} pg_region;

typedef struct pg_map_desc {
    pg_sides side; /* PG_SHOW_BOTH only with `unusual` */
    const pg_unusual_job
        *unusual;         /* already judged: its levels show in place of the traffic's. One a frame. */
    const pg_spot *spots; /* earlier ones get their labels first */
    uint32_t spot_count;
    /* With these in place of the port classes, it is the map of IPv4's /16s, and `side` is PG_SHOW_SRC. */
    const pg_region *regions;
    uint32_t region_count;
    bool discs;          /* the busiest services have those, in place of their spots' labels */
    uint32_t mark_count; /* the first spots, which are circled, and keep their labels even so */
    bool crowded;        /* so many cells are lit that halos would run together */
} pg_map_desc;

/* A map alone, with its axes, zoom and cursor. */
void pg_draw_map(pg_frame *frame, pg_rect rect, const pg_map_desc *desc);
enum { PG_MOST_MARKS = 64 };
/* The card of the traffic's own map or maps. Up to PG_MOST_MARKS `marks` show as well as the busy ports. */
void pg_draw_ports(pg_frame *frame, pg_rect rect, const pg_spot *marks, uint32_t mark_count);

/* The number large, and its prefix and unit small beside it. */
void pg_draw_large_figure(pg_frame *frame, pg_rect rect, pg_label figure, pg_color color);
void pg_draw_rates(pg_frame *frame, pg_rect rect);
void pg_draw_top_ports(pg_frame *frame, pg_rect rect);
/* Rows of rates stacked in a card, with their axes and their peak. */
void pg_draw_rate_stack(pg_frame *frame, pg_card card, pg_span span, const float (*values)[PG_MOST_STEPS],
                        const pg_color *colors, uint32_t count);
void pg_draw_traffic(pg_frame *frame, pg_rect rect);
void pg_draw_service_chart(pg_frame *frame, pg_rect rect);
void pg_draw_mix(pg_frame *frame, pg_rect rect);
uint32_t pg_mix_rows(const pg_frame *frame);
/* Takes the room that they need, up to `most` pixels, off the bottom. */
void pg_draw_breakdowns(pg_frame *frame, pg_rect *rect, float most);

void pg_draw_waterfall(pg_frame *frame, pg_rect rect);

typedef struct pg_lane_desc {
    const pg_top_list *lanes;
    pg_span span;
    pg_scale scale;
    float row_height, above; /* in pixels; the latter is for their names */
} pg_lane_desc;

pg_top_list pg_waterfall_lanes(const pg_frame *frame, pg_span span,
                               float width); /* as many as fit, in order of port */
void pg_draw_waterfall_lanes(pg_frame *frame, pg_rect plot, const pg_lane_desc *desc);

bool pg_shows_capture_summary(const pg_frame *frame); /* the overview, once a file or a pipe has ended */

void pg_draw_header(pg_frame *frame, pg_rect rect);
pg_rect pg_draw_bare_header(pg_frame *frame, pg_rect rect); /* with no views; returns their room */
void pg_draw_header_rows(pg_frame *frame, pg_rect *page);   /* the header and the status row, off its top */
void pg_draw_footer(pg_frame *frame, pg_rect rect);         /* of all traffic, whatever the display filter */

void pg_draw_timeline(pg_frame *frame, pg_rect rect); /* with the marks of alerts and search hits */
uint32_t pg_timeline_columns(pg_frame *frame, pg_rect rect, int64_t length);

/* Takes a band off the bottom in a run that has captions. */
void pg_draw_caption(pg_frame *frame, pg_rect *rect);

/* Overlays, which place themselves on the frame's stage and draw nothing unless the view calls for them. */
void pg_draw_empty_state(pg_frame *frame);
void pg_draw_hover(pg_frame *frame);
void pg_draw_messages(pg_frame *frame); /* the prompt, and a caption or notice that has no other place */
void pg_draw_help(pg_frame *frame);

pg_stage_log *pg_stage_log_create(void);             /* free() it */
void pg_draw_timing(pg_frame *frame, pg_rect *rect); /* takes a column off the right while it is open */

pg_chart pg_chart_of(pg_view_id view);
pg_rect pg_page_of(const pg_frame *frame, pg_rect window); /* within its margins */
void pg_draw_view(pg_frame *frame);                        /* the whole frame */
