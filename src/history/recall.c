/* The past of live input. Totals are the present ones less the slices since; fades come from playing the
 * slices of the seconds before. A slice longer than a tick plays at an even rate. */
#include <stdlib.h>

#include "model_state.h"

#define LEAD_IN (10 * (int64_t)PG_FADE_SECONDS * PG_SECOND)

enum { STEP_KEYS = 1 << 19 /* worked on in one call */ };

struct pg_recall {
    pg_model *front, *view;
    bool built;       /* false while the view is still the copy that it began as */
    int64_t played;   /* the view counts history up to here */
    uint64_t partial; /* the identity of the slice that `played` falls inside, if any */

    /* Slices still to be taken off the totals. They are held, since the tiers move on between calls. */
    pg_slice **later;
    uint32_t later_count;
    pg_mixer *mixer;
    pg_cell *totals; /* the front's, when those slices were listed */
    int64_t listed_from;
};

pg_recall *pg_recall_create(pg_model *front) {
    pg_recall *recall = pg_alloc(1, sizeof(pg_recall));
    recall->front = front;
    recall->view = pg_model_create_view(front, front->since);
    pg_keyframe *copy = pg_keyframe_take(front);
    pg_keyframe_restore(copy, recall->view);
    pg_keyframe_destroy(copy);
    return recall;
}

static void end_rebuild(pg_recall *recall) {
    while (recall->later_count > 0)
        pg_slice_release(recall->later[--recall->later_count]);
    free(recall->later);
    free(recall->totals);
    pg_mixer_destroy(recall->mixer);
    recall->later = NULL;
    recall->totals = NULL;
    recall->mixer = NULL;
}

void pg_recall_destroy(pg_recall *recall) {
    if (!recall)
        return;
    end_rebuild(recall);
    pg_model_destroy(recall->view);
    free(recall);
}

pg_model *pg_recall_view(const pg_recall *recall) {
    return recall->view;
}

/* Of `parts` even parts of a cell, those in [from, to). All the parts add up to it exactly. */
static pg_cell portion(pg_cell cell, uint64_t from, uint64_t to, uint64_t parts) {
    if (to - from == parts)
        return cell;
    return (pg_cell){pg_even_share(cell.packets, to, parts) - pg_even_share(cell.packets, from, parts),
                     pg_even_share(cell.bytes, to, parts) - pg_even_share(cell.bytes, from, parts)};
}

typedef void key_visitor(pg_recall *recall, uint32_t key, pg_cell cell, const void *context);

/* Spreads each block over those of its keys that have ever counted a packet. Returns the keys looked at. */
static uint64_t for_each_key(pg_recall *recall, const pg_slice *slice, key_visitor *visit,
                             const void *context) {
    const pg_cell *ever = recall->front->totals;
    uint64_t work = 0;
    pg_row_reader reader = pg_slice_read_from(slice, 0);
    for (pg_row row; pg_row_read(&reader, &row);) {
        const pg_run run = pg_row_run(&row, slice->shift);
        uint64_t keys = 0, done = 0;
        for (uint32_t key = run.key; key < run.key + run.width; key++)
            keys += ever[key].packets > 0;
        for (uint32_t key = run.key; done < keys; key++)
            if (ever[key].packets) {
                visit(recall, key, portion(run.cell, done, done + 1, keys), context);
                done++;
            }
        work += run.width;
    }
    return work;
}

static void take_off(pg_recall *recall, uint32_t key, pg_cell cell, const void *context) {
    (void)context;
    pg_cell *total = &recall->totals[key];
    total->packets -= PG_MIN(total->packets, cell.packets);
    total->bytes -= PG_MIN(total->bytes, cell.bytes);
}

static void begin_rebuild(pg_recall *recall, int64_t time) {
    const pg_model *front = recall->front;
    recall->totals = pg_copy(front->totals, sizeof front->totals);
    recall->mixer = pg_mixer_create();
    pg_mixer_add_delta(recall->mixer, pg_tally_sum(front->present));
    recall->later = pg_alloc(front->tiers->count + 1, sizeof(pg_slice *));
    recall->listed_from = PG_MAX(time - LEAD_IN, pg_model_earliest(front)) / PG_TICK * PG_TICK;
    pg_tiers_walk walk = pg_tiers_walk_from(front->tiers, recall->listed_from);
    for (pg_slice *slice; (slice = pg_tiers_next(&walk));) {
        recall->listed_from = PG_MIN(recall->listed_from, slice->info.start);
        recall->later[recall->later_count++] = pg_slice_retain(slice);
    }
}

static void go_on_rebuilding(pg_recall *recall) {
    for (uint64_t work = 0; recall->later_count > 0;) {
        if (work > STEP_KEYS)
            return;
        pg_slice *slice = recall->later[--recall->later_count];
        pg_mixer_add_slice(recall->mixer, slice);
        work += slice->rows;
        pg_slice_release(slice);
    }
    pg_slice *sum = pg_mixer_pack(recall->mixer, 0, 0);
    for_each_key(recall, sum, take_off, NULL);
    pg_slice_release(sum);

    pg_model *view = recall->view;
    pg_model_clear_counters(view);
    for (uint32_t key = 0; key < PG_KEYS; key++)
        if (recall->totals[key].packets) {
            view->totals[key] = recall->totals[key];
            pg_model_touch(view, key);
        }
    view->time = recall->played = recall->listed_from;
    recall->partial = 0;
    recall->built = true;
    end_rebuild(recall);
}

/* The ticks [from, to) of a slice of `ticks`. */
typedef struct stretch {
    uint64_t from, to, ticks;
    int64_t last_tick;
    float gain; /* what one packet of the whole slice adds to a fade by the end of the stretch */
} stretch;

static void play_key(pg_recall *recall, uint32_t key, pg_cell cell, const void *context) {
    const stretch *part = context;
    pg_model *view = recall->view;
    pg_fade *fade = &view->fades[key];
    const float left = pg_model_left(view, part->last_tick - fade->tick);
    *fade = (pg_fade){{fade->rate.packets * left + (float)cell.packets * part->gain,
                       fade->rate.bytes * left + (float)cell.bytes * part->gain},
                      part->last_tick};
    pg_cell_add(&view->totals[key], portion(cell, part->from, part->to, part->ticks));
    pg_model_touch(view, key);
}

static uint64_t play_slice(pg_recall *recall, const pg_slice *slice, int64_t time) {
    const pg_slice_info *info = &slice->info;
    const int64_t from = PG_MAX(recall->played, info->start), to = PG_MIN(time, info->end);
    const float seconds = (float)(info->end - info->start) / (float)PG_SECOND;
    const stretch part = {(uint64_t)((from - info->start) / PG_TICK),
                          (uint64_t)((to - info->start) / PG_TICK),
                          (uint64_t)((info->end - info->start) / PG_TICK), to / PG_TICK - 1,
                          (1.0f - pg_model_left(recall->view, (to - from) / PG_TICK)) / seconds};
    recall->view->version++;
    recall->view->time = recall->played = to;
    recall->partial = to < info->end ? info->identity : 0;
    return for_each_key(recall, slice, play_key, &part);
}

/* False where coarsening has merged what was played with what was not. */
static bool can_play_on(const pg_recall *recall, int64_t time) {
    if (!recall->built || time < recall->played || recall->played < recall->front->tiers->horizon)
        return false;
    pg_tiers_walk walk = pg_tiers_walk_from(recall->front->tiers, recall->played);
    const pg_slice *next = pg_tiers_next(&walk);
    if (!next || time == recall->played)
        return true;
    /* Over a long way, summing slices is far quicker than playing them. */
    const bool far = time - recall->played > 2 * LEAD_IN && next->info.end < time - 2 * LEAD_IN;
    return !far && (next->info.start >= recall->played || next->info.identity == recall->partial);
}

bool pg_recall_move(pg_recall *recall, int64_t time) {
    time = PG_CLAMP(time, pg_model_earliest(recall->front), recall->front->time);
    const int64_t whole = time / PG_TICK * PG_TICK;
    if (!recall->mixer && !recall->built && whole == recall->view->time / PG_TICK * PG_TICK) {
        recall->view->time = time;
        return true;
    }
    if (!recall->mixer && !can_play_on(recall, whole))
        begin_rebuild(recall, whole);
    if (recall->mixer) {
        go_on_rebuilding(recall);
        return false;
    }
    uint64_t work = 0;
    pg_tiers_walk walk = pg_tiers_walk_from(recall->front->tiers, recall->played);
    for (const pg_slice *slice;
         recall->played < whole && (slice = pg_tiers_next(&walk)) && slice->info.start < whole;) {
        if (work > STEP_KEYS)
            return false;
        work += play_slice(recall, slice, whole);
    }
    recall->played = whole;
    recall->view->time = time;
    return true;
}
