/* The heaviest conversations, senders and receivers of a stretch of time, by packets and by bytes. Summaries
 * never change, so any thread may make, hold and read one. */
#pragma once

#include <stdatomic.h>

#include "portglow/classify/launch_pool.h"
#include "portglow/classify/names.h"
#include "portglow/counters/packed_conversations.h"
#include "portglow/counters/serialize.h"

enum {
    PG_SUMMARY_ROWS = 32,             /* of each list, in each unit */
    PG_MOST_SUMMARY_ROWS = 160,       /* of conversations, in a merge that is only read */
    PG_LIST_CONVERSATIONS = PG_SIDES, /* the lists of hosts go by pg_side */
    PG_SUMMARY_LISTS
};

typedef struct pg_summary_entry {
    pg_conversation record;
    pg_counter error; /* the most that it may lack */
    const char *name; /* of the conversation or the machine; NULL until it has been looked for */
} pg_summary_entry;

typedef struct pg_summary_list {
    pg_counter floor; /* nothing that is left out had more */
    uint32_t count;
    pg_summary_entry *entries; /* most bytes first, and then those that are there for their packets */
} pg_summary_list;

typedef struct pg_conversation_summary {
    atomic_uint references;
    uint32_t charges; /* see pg_snapshot_charge */
    size_t size;
    pg_counter total;
    pg_summary_list lists[PG_SUMMARY_LISTS];
} pg_conversation_summary;

/* Records that wait for the end of their tick. A busier one that comes in parts has several summaries. */
enum { PG_MOST_WAITING_RECORDS = 1 << 19 };

/* A tick's conversations, as the back ends gave them. */
typedef struct pg_tick_records {
    const pg_packed_conversations *parts;
    uint32_t count;
    pg_device_parts on_device; /* none, or so many that the tick has PG_BUSY_TICK packets */
} pg_tick_records;

/* It depends on the packets alone, and not on how the parts divide them. What it lists is exact. Unless
 * `sample` is NULL, that is set to a new one, of which the same holds. NULL where the device fails. */
pg_conversation_summary *pg_conversation_summary_of(const pg_tick_records *records,
                                                    pg_conversation_sample **sample);
/* That sample alone, in far less time. */
pg_conversation_sample *pg_conversation_sample_of(const pg_tick_records *records);
/* Of different stretches. Unless `names` is NULL, they are asked for any name not yet looked for. It keeps
 * `rows` conversations in each unit. */
pg_conversation_summary *pg_conversation_summary_merge(pg_conversation_summary *const *parts, uint32_t count,
                                                       uint32_t rows, pg_names *names);
/* Looks up the names that its conversations have yet to be given, so that those are kept longer. */
void pg_conversation_summary_keep_names(const pg_conversation_summary *summary, pg_names *names);
/* Copies the entries, and their names. */
pg_conversation_summary *pg_conversation_summary_create(pg_counter total,
                                                        const pg_summary_list lists[PG_SUMMARY_LISTS]);

/* Moves the times of one that nothing else holds yet. */
void pg_conversation_summary_shift(pg_conversation_summary *summary, int64_t by);

pg_conversation_summary *pg_conversation_summary_retain(pg_conversation_summary *summary);
void pg_conversation_summary_release(pg_conversation_summary *summary); /* accepts NULL */

/* Fills `ranked` with a list's heaviest, and returns how many. `rows` is as the list was made with. */
uint32_t pg_conversation_summary_rank(const pg_summary_list *list, pg_unit unit, uint32_t rows,
                                      const pg_summary_entry **ranked);

/* Times are saved from `start`, so that a clock can be set back. */
void pg_conversation_summary_save(const pg_conversation_summary *summary, int64_t start, pg_serial *serial);
pg_conversation_summary *pg_conversation_summary_load(int64_t start, pg_serial *serial);
