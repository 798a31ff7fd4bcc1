/* What the files that save and load a model share: the sections' names, and the parts of the saved form that
 * both formats have. */
#pragma once

#include "bucket_builder.h"
#include "model_state.h"
#include "portglow/counters/saved_blocks.h"
#include "portglow/store/saved_model.h"

#define PG_SECTION_BUCKETS "buckets"
#define PG_SECTION_TOTALS "totals/"
#define PG_SECTION_HISTORY "history/"

/* Reads one section. After the first fault, which all of a model's loaders share, every number reads as 0,
 * and that ends every list. */
typedef struct pg_loader {
    const uint8_t *at, *end;
    const char **fault;
} pg_loader;

/* A bucket's place in history, in ticks. */
typedef struct pg_bucket_span {
    uint32_t level;
    uint64_t start, end;
} pg_bucket_span;

/* Makes one bucket from entries in any order and with any shifts. Start it zeroed. */
typedef struct pg_bucket_parts {
    pg_bucket_builder builder; /* its bucket is NULL between parts */
    uint32_t shift, count;
    pg_bucket **finished;
} pg_bucket_parts;

pg_loader pg_loader_of(pg_section section, const char **fault);
void pg_loader_require(pg_loader *load, bool sound, const char *fault);
uint64_t pg_loader_number(pg_loader *load, uint64_t most, const char *fault);
/* The next of a list whose entries are numbered below `limit`; that number is its place. `*next` starts at 0.
 */
bool pg_loader_entry(pg_loader *load, uint32_t *next, uint32_t limit, pg_bucket_entry *entry);
/* The same for a list of runs of 2^shift keys each, among `keys` keys. */
bool pg_loader_run(pg_loader *load, uint32_t *next, uint32_t keys, uint32_t shift, pg_bucket_entry *entry);
uint32_t pg_loader_shift(pg_loader *load);
/* Reads the model's times, and returns the span that the first bucket follows. */
pg_bucket_span pg_loader_times(pg_loader *load, pg_model *model);
uint32_t pg_loader_bucket_count(pg_loader *load);
pg_bucket_span pg_loader_span(pg_loader *load, const pg_model *model, pg_bucket_span before);
/* Takes over the bucket. */
void pg_loader_append(pg_loader *load, pg_model *model, uint32_t level, pg_bucket *bucket);
void pg_loader_gaps(pg_loader *load, pg_model *model);
/* A key's count in the present tick comes first, and then its total, which includes it. */
void pg_loader_set_present(pg_model *model, uint32_t key, pg_counter counter);
void pg_loader_set_total(pg_loader *load, pg_model *model, uint32_t key, pg_counter counter);

void pg_bucket_parts_add(pg_bucket_parts *parts, pg_bucket_entry entry, uint32_t shift);
pg_bucket *pg_bucket_parts_finish(pg_bucket_parts *parts, pg_bucket_span span);

void pg_model_load_format_1(pg_model *model, pg_loader *load);
