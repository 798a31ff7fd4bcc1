#include "merge_input.h"

#include <stdlib.h>

/* A pipe earns waiting time by what it sends. So one that streams a stored capture is always waited for, and
 * one that trickles cannot hold a busy one to its own pace. */
#define MOST_PATIENCE PG_SECOND
#define PATIENCE_PER_BYTE (PG_SECOND / 1000000)

pg_merge_input *pg_merge_input_create(const pg_playlist_file *file, uint32_t chunk_size,
                                      const pg_merge_state *state, const pg_record_pos *pos) {
    pg_merge_input *input = pg_alloc(1, sizeof *input);
    memcpy(&input->state, state, pg_merge_state_size(state));
    input->reader = pg_record_reader_create(file->shared, chunk_size, pos);
    input->reader->drops = &input->drops;
    input->drops.file = file->given;
    input->drops_before = UINT32_MAX;
    input->status = PG_READ_IDLE;
    input->patience = MOST_PATIENCE;
    return input;
}

void pg_merge_input_destroy(pg_merge_input *input) {
    if (input->reader)
        pg_record_reader_destroy(input->reader);
    free(input->drops.list);
    free(input);
}

int64_t pg_merge_input_await(pg_merge_input *input, int64_t now) {
    if (!input->awaited_since)
        input->awaited_since = now;
    return PG_MAX(input->patience - (now - input->awaited_since), 0);
}

static void note_arrival(pg_merge_input *input) {
    const pg_record_reader *reader = input->reader;
    const int64_t left = input->awaited_since ? pg_merge_input_await(input, pg_now()) : input->patience;
    const int64_t earned = (int64_t)(reader->next.offset - reader->pos.offset) * PATIENCE_PER_BYTE;
    input->patience = PG_MIN(left + earned, MOST_PATIENCE);
    input->awaited_since = 0;
    if (input->state.latest < 0)
        input->state.latest = pg_stamps_first(reader->records.stamps, reader->records.count);
}

bool pg_merge_input_fill(pg_merge_input *input, pg_file_filter *filter) {
    pg_record_reader *reader = input->reader;
    if (input->status == PG_READ_END || input->status == PG_READ_FAILED)
        return false;
    /* After a seek, the records to pass over may span several chunks. */
    while (input->state.taken >= reader->records.count) {
        input->state.taken -= reader->records.count;
        for (size_t at = input->drops_taken; at < input->drops.count; at++)
            input->drops.list[at].before = 0;
        input->status = pg_record_reader_read(reader, &input->fault);
        if (input->status == PG_READ_PACKETS &&
            !pg_file_filter_check(filter, &reader->pos.section, &input->fault))
            input->status = PG_READ_FAILED;
        if (input->status == PG_READ_END || input->status == PG_READ_FAILED) {
            pg_record_reader_destroy(reader);
            input->reader = NULL;
        }
        if (input->status != PG_READ_PACKETS)
            return false;
        note_arrival(input);
    }
    return true;
}

void pg_merge_input_take_drops(pg_merge_input *input, uint32_t record, pg_drop_records *into,
                               uint32_t before) {
    pg_drop_records *drops = &input->drops;
    while (input->drops_taken < drops->count && drops->list[input->drops_taken].before <= record) {
        pg_drop_record taken = drops->list[input->drops_taken++];
        taken.before = before;
        pg_drop_records_add(into, taken);
    }
    if (input->drops_taken == drops->count)
        input->drops_taken = drops->count = 0;
    input->drops_before = drops->count ? drops->list[input->drops_taken].before : UINT32_MAX;
}

int64_t pg_merge_input_judge_jump(pg_merge_input *input, int64_t stamp) {
    int64_t following[PG_STRAY_WINDOW];
    const uint32_t count = pg_record_reader_peek(input->reader, input->state.taken, following);
    return pg_stamp_is_stray(input->state.latest, stamp, following, count) ? input->state.latest : stamp;
}
