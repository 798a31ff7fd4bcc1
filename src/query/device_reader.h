/* Asks the device that has the kept headers about one selection. One thread at a time. Times are within the
 * pass, and every packet in them must be kept. Where a call gives no answer, read the packets another way. */
#pragma once

#include "portglow/query/archive.h"

typedef struct pg_device_reader pg_device_reader;

/* Borrows both. NULL where the headers are not on a device, or the filter does not compile. */
pg_device_reader *pg_device_reader_create(const pg_packet_archive *archive, const pg_selection *selection);
void pg_device_reader_destroy(pg_device_reader *self); /* accepts NULL */

/* The counts last for the call to `take`. After one count or ranking that gave no answer, none is tried. */
bool pg_device_reader_count(pg_device_reader *self, pg_stretch span, const pg_device_counting *counting,
                            void (*take)(void *context, const pg_device_counts *counts), void *context);
bool pg_device_reader_find_heaviest(pg_device_reader *self, pg_stretch span, pg_heaviest_consumer consumer);

/* Brings to the host those packets of some runs that may be chosen, and returns from how many runs: the first
 * few of those that are found, or none. */
uint32_t pg_device_reader_gather(pg_device_reader *self, int64_t from, pg_kept_runs runs);
/* Of one of those, until the next gathering. Any thread. */
pg_kept_run pg_device_reader_gathered(const pg_device_reader *self, uint32_t run, pg_packets_read *read);
