/* What the inspector and the display filter have found, for the renderer to draw. */
#pragma once

#include <string.h>

#include "portglow/query/display_filter.h"
#include "portglow/render/render.h"

typedef struct pg_finding {
    pg_outcome outcome;
    pg_selection selection;
    int64_t span;           /* as asked for */
    pg_query_result answer; /* where DONE */
    pg_error error;         /* where FAILED */
} pg_finding;

struct pg_findings {
    bool forbidden; /* --private */
    const pg_hosts_file *names;
    pg_finding all;    /* of the inspector's selection, or of all traffic in the hosts view */
    pg_finding chosen; /* the same, narrowed to the chosen host; NONE with no such host */
    char saved[96];    /* the file last saved from this selection, or empty */
    pg_display_filter_status display_filter;
};

/* The one whose figures are shown, and whose packets are saved. */
PG_SHARED const pg_finding *pg_findings_focus(const pg_findings *findings) {
    return findings->chosen.outcome == PG_OUTCOME_NONE ? &findings->all : &findings->chosen;
}

PG_SHARED bool pg_view_shows_hosts(const pg_view *view) {
    return view->inspection.open || view->id == PG_VIEW_HOSTS;
}

/* The chosen host's rank on its side, or -1. */
PG_SHARED int32_t pg_findings_chosen_row(const pg_findings *findings, const pg_inspection *inspection) {
    const pg_query_result *answer = &findings->all.answer;
    const pg_side side = inspection->chosen_side;
    for (uint32_t row = 0; findings->all.outcome == PG_OUTCOME_DONE && row < answer->talker_count[side];
         row++)
        if (memcmp(&answer->talkers[side][row].host.address, &inspection->chosen, sizeof(pg_address)) == 0)
            return (int32_t)row;
    return -1;
}

/* The ports or lengths from the least to the greatest in sight on the view's chart, or no target. */
pg_pick pg_view_visible_range(const pg_view *view);
