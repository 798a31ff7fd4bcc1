/* The top conversations and hosts of each stretch of a model's history, longer with age. It is a function of
 * the ticks it was given and of its time, however the ticks were split. One thread writes, and any reads. */
#pragma once

#include "portglow/store/conversation_summary.h"

typedef struct pg_conversation_history pg_conversation_history;

typedef struct pg_conversation_history_desc {
    int64_t keep;    /* for how long; 0 keeps nothing */
    pg_names *names; /* borrowed, or NULL */
    /* Names are stored as stretches age, before they can be forgotten. That depends on how far the input has
     * been read, so it is for input that cannot be read again. */
    bool store_names;
} pg_conversation_history_desc;

pg_conversation_history *pg_conversation_history_create(void);       /* it keeps nothing until configured */
void pg_conversation_history_destroy(pg_conversation_history *self); /* accepts NULL */
void pg_conversation_history_configure(pg_conversation_history *self,
                                       const pg_conversation_history_desc *desc);
/* For one that has kept nothing so far: what came before `time` is unknown, rather than quiet. */
void pg_conversation_history_start_at(pg_conversation_history *self, int64_t time);
/* These two let the time between runs count towards `keep`. An origin is the stamp of time 0, or 0: first as
 * the saved state has it, for a run that begins at `time`, and then as that run's packets have it. */
void pg_conversation_history_resume(pg_conversation_history *self, int64_t time, int64_t origin);
void pg_conversation_history_note_origin(pg_conversation_history *self, int64_t origin);
/* Makes it the same as `from`, with which it shares the summaries. */
void pg_conversation_history_assign(pg_conversation_history *self, pg_conversation_history *from);

/* Both count in the present tick where `tick` is earlier. The first copies records, and sums the tick up once
 * it is over; the second holds a summary that has been made already, and leaves merging and forgetting to the
 * next advance. */
void pg_conversation_history_add(pg_conversation_history *self, int64_t tick,
                                 const pg_packed_conversations *records);
void pg_conversation_history_add_summary(pg_conversation_history *self, int64_t tick,
                                         pg_conversation_summary *summary);
/* Holds a summary at its own tick, however old, unless that has been forgotten. */
void pg_conversation_history_add_late(pg_conversation_history *self, int64_t tick,
                                      pg_conversation_summary *summary);
void pg_conversation_history_advance(pg_conversation_history *self, int64_t time);
/* For one just loaded. Drops the stretches that would start before 0. */
void pg_conversation_history_move_back(pg_conversation_history *self, int64_t by);

typedef struct pg_conversation_span {
    int64_t from, to;
    int64_t earliest; /* stretches that start before this are left out */
    uint32_t rows;    /* of conversations in each unit, up to PG_MOST_SUMMARY_ROWS; 0 is PG_SUMMARY_ROWS */
} pg_conversation_span;

/* The sum of the stretches that the span touches, with names; release it. The span is widened to hold those
 * stretches whole, and narrowed to what is kept and not left out. NULL where none of it is kept. */
pg_conversation_summary *pg_conversation_history_read(pg_conversation_history *self,
                                                      pg_conversation_span *span);

/* Keeps the names of the conversations that it lists. */
pg_name_keeper pg_conversation_history_name_keeper(pg_conversation_history *self);

/* As pg_snapshot_charge for a `change` of 1, and pg_snapshot_refund for -1. */
uint64_t pg_conversation_history_charge(pg_conversation_history *self, int32_t change);

#define PG_SECTION_CONVERSATIONS "conversations"
#define PG_SECTION_ABSENCES "absences"
bool pg_conversation_history_is_kept(const pg_conversation_history *self);
void pg_conversation_history_serialize(void *history, pg_serial *serial); /* with no writer at work */
void pg_conversation_history_serialize_absences(void *history, pg_serial *serial);
