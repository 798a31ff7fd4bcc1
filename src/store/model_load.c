/* Loads the saved form of a model, which docs/state.md lays out. It must stay readable for ever.
 *
 * A release that lacks a block keeps its sections as they were, while the buckets go on being merged and
 * dropped. So a block's records may be finer than the buckets, or older than any. */
#include <stdlib.h>

#include "model_file.h"

static const char *const misplaced = "a block's history is out of place";

/* One block's history, read a record at a time. */
typedef struct block_history {
    pg_section section;
    pg_loader load;
    pg_saved_block block; /* with its size in the file */
    uint64_t start, end;  /* the ticks of the next record, whose lists come next; UINT64_MAX after the last */
} block_history;

static uint32_t get_size(pg_loader *load, const pg_saved_block *block) {
    return (uint32_t)pg_loader_number(load, block->size, "a block has too many counters");
}

static void next_record(block_history *history, const pg_model *model) {
    pg_loader *load = &history->load;
    const uint64_t now = (uint64_t)(model->time / PG_TICK), before = history->end;
    if (load->at != load->end) {
        history->start = pg_loader_number(load, now, misplaced);
        history->end = history->start + pg_loader_number(load, now + 1 - history->start, misplaced);
        pg_loader_require(load, before <= history->start && history->start < history->end, misplaced);
    } else {
        history->start = history->end = UINT64_MAX;
    }
}

/* `parts` is NULL to pass over it. */
static void get_record(block_history *history, pg_bucket_parts *parts) {
    const uint32_t first = history->block.first, size = history->block.size;
    const uint32_t shift = pg_loader_shift(&history->load);
    pg_bucket_entry entry;
    for (uint32_t next = 0; pg_loader_entry(&history->load, &next, size, &entry);) {
        entry.place += first;
        if (parts)
            pg_bucket_parts_add(parts, entry, 0);
    }
    for (uint32_t next = 0;
         pg_loader_run(&history->load, &next, pg_key_is_mergeable(first) ? size : 0, shift, &entry);) {
        entry.place += pg_key_block_place(first, shift);
        if (parts)
            pg_bucket_parts_add(parts, entry, shift);
    }
}

static void open_history(block_history *history, pg_sections *sections, const pg_model *model,
                         const char **fault) {
    history->section =
        pg_sections_take(sections, pg_format(PG_SECTION_HISTORY "%s", history->block.name.text).text);
    history->load = pg_loader_of(history->section, fault);
    if (history->section.bytes)
        history->block.size = get_size(&history->load, &history->block);
    for (next_record(history, model); !*fault && history->end <= (uint64_t)(model->rollup->horizon / PG_TICK);
         next_record(history, model))
        get_record(history, NULL);
}

static pg_bucket *gather(block_history *histories, const pg_model *model, pg_bucket_span span) {
    pg_bucket_parts parts = {0};
    for (block_history *history = histories; history != histories + PG_SAVED_BLOCKS; history++)
        for (; !*history->load.fault && history->start < span.end; next_record(history, model)) {
            pg_loader_require(&history->load, span.start <= history->start && history->end <= span.end,
                              misplaced);
            get_record(history, &parts);
        }
    return pg_bucket_parts_finish(&parts, span);
}

static void get_present_tick(pg_loader *load, block_history *histories, pg_model *model) {
    const uint64_t now = (uint64_t)(model->time / PG_TICK);
    pg_bucket *present = gather(histories, model, (pg_bucket_span){0, now, now + 1});
    pg_loader_require(load, !present->shift, "the last tick has merged counters");
    pg_bucket_reader reader = pg_bucket_read_from(present, 0);
    for (pg_bucket_entry entry; !*load->fault && pg_bucket_entry_read(&reader, &entry);)
        pg_loader_set_present(model, entry.place, entry.counter);
    pg_bucket_release(present);
}

static void get_totals(pg_model *model, pg_sections *sections, pg_saved_block block, const char **fault) {
    const pg_section section =
        pg_sections_take(sections, pg_format(PG_SECTION_TOTALS "%s", block.name.text).text);
    if (!section.bytes)
        return;
    pg_loader load = pg_loader_of(section, fault);
    const uint32_t size = get_size(&load, &block);
    pg_bucket_entry entry;
    for (uint32_t next = 0; pg_loader_entry(&load, &next, size, &entry);)
        pg_loader_set_total(&load, model, block.first + entry.place, entry.counter);
    free(section.bytes);
}

static void load_format_2(pg_model *model, pg_loader *load, pg_sections *sections) {
    pg_bucket_span span = pg_loader_times(load, model);
    block_history histories[PG_SAVED_BLOCKS];
    for (uint32_t at = 0; at < PG_SAVED_BLOCKS; at++) {
        histories[at] = (block_history){.block = pg_saved_block_at(at)};
        open_history(&histories[at], sections, model, load->fault);
    }
    for (uint32_t left = pg_loader_bucket_count(load); left > 0 && !*load->fault; left--) {
        span = pg_loader_span(load, model, span);
        pg_loader_append(load, model, span.level, gather(histories, model, span));
    }
    pg_loader_gaps(load, model);
    get_present_tick(load, histories, model);
    for (uint32_t at = 0; at < PG_SAVED_BLOCKS; at++) {
        free(histories[at].section.bytes);
        get_totals(model, sections, pg_saved_block_at(at), load->fault);
    }
}

bool pg_model_load(pg_model *model, pg_sections *sections, pg_error *error) {
    sections->reading = true;
    const bool old = pg_sections_find(sections, PG_SECTION_FORMAT_1_MODEL) != NULL;
    const pg_section section =
        pg_sections_take(sections, old ? PG_SECTION_FORMAT_1_MODEL : PG_SECTION_BUCKETS);
    if (!section.bytes)
        return pg_fail(error, "it holds no totals");
    const char *fault = NULL;
    pg_loader load = pg_loader_of(section, &fault);
    if (old)
        pg_model_load_format_1(model, &load);
    else
        load_format_2(model, &load, sections);
    free(section.bytes);
    pg_sections_transfer(sections, PG_SECTION_GAP_ORIGINS, pg_gaps_serialize_origins,
                         &model->own_rollup.gaps);
    pg_sections_transfer(sections, PG_SECTION_CONVERSATIONS, pg_conversation_history_serialize,
                         model->conversations);
    pg_sections_transfer(sections, PG_SECTION_ABSENCES, pg_conversation_history_serialize_absences,
                         model->conversations);
    return !fault || pg_fail(error, "the totals and history are damaged: %s", fault);
}

int64_t pg_model_set_clock_back(pg_model *model, pg_sections *sections) {
    const int64_t widest = pg_rollup_span(PG_ROLLUP_LEVELS - 1);
    if (model->time < PG_LATEST_TIME / 3)
        return 0;
    const int64_t by = (model->time - 2 * PG_HISTORY_SPAN) / widest * widest;
    const pg_delta present = pg_delta_sum_get(model->present);
    for (uint32_t index = 0; index < present.count; index++)
        model->ewmas[present.entries[index].key].tick -= by / PG_TICK;
    pg_rollup_move_back(model->rollup, by);
    pg_conversation_history_move_back(model->conversations, by);
    model->time -= by;
    pg_sections_drop(sections, PG_SECTION_HISTORY);
    return by;
}
