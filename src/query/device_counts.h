/* Counts the next packets of a reading on the device that keeps them, with none brought to the host. */
#pragma once

#include "archive_reader.h"
#include "counting_step.h"

/* Does a whole step towards `until`, and moves the reader on. With PG_COUNTING_SUMS that is all the way, if
 * the device has the packets. False, with nothing done, where they must be read instead. */
bool pg_device_counts_add(pg_archive_reader *reader, int64_t until, const pg_counting_step *step);
