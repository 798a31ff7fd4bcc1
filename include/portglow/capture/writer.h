/* Writes packets to a capture file: pcap with nanosecond stamps, or pcapng where the name ends in .pcapng or
 * link types are mixed. A pcap file is rewritten as pcapng when a second link type turns up. A pipe cannot be
 * rewritten, so it gets pcapng from the start. */
#pragma once

#include "portglow/capture/source.h"

typedef struct pg_writer_desc {
    const char *path;      /* "-" is standard output */
    bool never_overwrite;  /* fail where the path exists */
    bool replace_at_close; /* an older file stays until this one is whole, where a draft allows that */
} pg_writer_desc;

typedef struct pg_writer pg_writer; /* any thread; packets are stored in the order of the calls */

/* Touches no file. Returns NULL on failure. */
pg_writer *pg_writer_create(const pg_writer_desc *desc, pg_error *error);
/* Opens or makes the file. What it holds stays until the first packet, pg_writer_replace or pg_writer_close.
 */
bool pg_writer_start(pg_writer *writer, pg_error *error);
pg_writer *pg_writer_open(const pg_writer_desc *desc, pg_error *error); /* both of those */
void pg_writer_replace(pg_writer *writer);
/* Before closing. A pcapng ends with them, as its first interface's; a pcap has no place for them. */
void pg_writer_set_drops(pg_writer *writer, pg_drops drops);
/* Before closing, for an input that failed or was given up: with no packet written, the file is left as it
 * was found. With `keep_new`, a file that did not exist becomes an empty capture. */
void pg_writer_abandon(pg_writer *writer, bool keep_new);
/* Frees the writer, and fails where any packet could not be stored. Accepts NULL. */
bool pg_writer_close(pg_writer *writer, pg_error *error);

/* After one failure, every later call fails in the same way. */
bool pg_writer_add(pg_writer *writer, const pg_batch *batch, pg_error *error);
pg_batch_consumer pg_writer_consumer(pg_writer *writer);
uint64_t pg_writer_size(pg_writer *writer); /* bytes so far */
