/* The files of a playlist, opened once for all its readers and their clones. While a file is held open, every
 * reader gets that file, whatever has become of its name. Only so many are held, the most recently used. */
#pragma once

#include "portglow/base/base.h"

/* Any thread. */
typedef struct pg_file_table pg_file_table;
typedef struct pg_shared_file pg_shared_file; /* lasts as long as its table */

/* The same for every path and link to one file. */
typedef struct pg_file_id {
    uint64_t device, inode;
} pg_file_id;

/* Touches no file. The strings must outlive the table. */
pg_file_table *pg_file_table_create(const char *const *paths, uint32_t count);
void pg_file_table_share(pg_file_table *table); /* it then takes one more close */
void pg_file_table_close(pg_file_table *table);
pg_shared_file *pg_file_table_at(pg_file_table *table, uint32_t index);

const char *pg_shared_file_path(const pg_shared_file *file);

/* A descriptor for pread and mmap, valid until it is given back. Returns -1 and sets errno on failure: to
 * ESTALE where the file had to be opened again, and another has taken its name. */
int pg_shared_file_borrow(pg_shared_file *file);
void pg_shared_file_give_back(pg_shared_file *file);

/* Whether so many files are borrowed that this one should be given back between reads. */
bool pg_shared_file_is_crowded(const pg_shared_file *file);

/* Words the error for a file that could not be opened. `failure` is an errno value. */
bool pg_file_fail_open(const char *name, int failure, pg_error *error);
