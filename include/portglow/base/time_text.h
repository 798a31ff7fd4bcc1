/* Times and dates as text. */
#pragma once

#include "portglow/base/text.h"

/* A time for people: "1:05", "1:05.250" with the milliseconds, "14 days 2:03:04". */
pg_label pg_format_time(int64_t time, bool milliseconds);
/* A time as pg_text_seconds reads it back: "1:05.250", "338:03:04.000". */
pg_label pg_format_script_time(int64_t time);

/* A stamp on the local clock: "23:59:59", or "2024-01-31 23:59:59". Empty where it has no date. */
pg_label pg_format_clock(int64_t stamp, bool dated);

/* "portglow-20240131-235959", for a file that a key saves now. */
pg_label pg_format_file_stem(void);
