/* One open file or pipe of a merge: its next packet, and the stamp by which that packet takes its turn. */
#pragma once

#include "file_filter.h"
#include "playlist.h"
#include "record_reader.h"

/* With the position of the reader, all that is needed to go on from a packet. */
typedef struct pg_merge_state {
    uint32_t file;         /* in the playlist */
    uint32_t taken;        /* records from that position on that have been delivered */
    int64_t latest;        /* the highest stamp delivered, strays apart; -1 until a pipe has sent one */
    uint32_t number_count; /* none from here on is set */
    /* Of its interfaces in the merge, plus 1; 0 until one is seen. */
    uint16_t numbers[PG_MOST_BATCH_INTERFACES];
} pg_merge_state;

/* The part in use, which is all that a copy needs, in whole words. */
static inline size_t pg_merge_state_size(const pg_merge_state *state) {
    return (offsetof(pg_merge_state, numbers) + state->number_count * sizeof(uint16_t) + 7) & ~(size_t)7;
}

typedef struct pg_merge_input {
    pg_merge_state state;
    pg_record_reader *reader; /* NULL once it has ended or failed */
    pg_read status;           /* PG_READ_PACKETS while there is a next packet. An end or a failure is final */
    pg_error fault;
    int64_t key; /* of the next packet: its stamp, or for a stray the stamp before it */

    pg_drop_records drops; /* that the reader has met, numbered by its records */
    size_t drops_taken;
    uint32_t drops_before; /* of the first that is not taken, or UINT32_MAX */

    /* Pipes only. */
    int64_t patience;      /* how much longer others may be kept waiting for it */
    int64_t awaited_since; /* 0 while none are */
} pg_merge_input;

/* Touches no file. A NULL `pos` is its start. */
pg_merge_input *pg_merge_input_create(const pg_playlist_file *file, uint32_t chunk_size,
                                      const pg_merge_state *state, const pg_record_pos *pos);
void pg_merge_input_destroy(pg_merge_input *input);

/* Reads on if every record has been taken, without waiting for a pipe. Sets `status`, and returns whether
 * there is a next packet. */
bool pg_merge_input_fill(pg_merge_input *input, pg_file_filter *filter);

/* Moves the drop records that precede `record`, or are part of it, to `into`, to precede `before` there. */
void pg_merge_input_take_drops(pg_merge_input *input, uint32_t record, pg_drop_records *into,
                               uint32_t before);

/* How much longer the others' packets are to wait for this idle pipe, whose next may come before them. */
int64_t pg_merge_input_await(pg_merge_input *input, int64_t now);

int64_t pg_merge_input_judge_jump(pg_merge_input *input, int64_t stamp); /* for the next function */

/* Sets `key`. It may move the reader's bytes. */
static inline int64_t pg_merge_input_find_key(pg_merge_input *input) {
    const int64_t stamp = input->reader->records.stamps[input->state.taken];
    return input->key = PG_LIKELY(!pg_stamp_jumps(input->state.latest, stamp))
                            ? stamp
                            : pg_merge_input_judge_jump(input, stamp);
}

/* Passes the packet whose key was found. Returns whether the reader holds another. */
static inline bool pg_merge_input_advance(pg_merge_input *input) {
    input->state.latest = PG_MAX(input->state.latest, input->key);
    return ++input->state.taken < input->reader->records.count;
}
