/* Times and dates as text. */
#pragma once

#include "portglow/base/text.h"

/* A time for people: "1:05", "1:05.250" with the milliseconds, "14 days 2:03:04". */
pg_label pg_format_time(int64_t time, bool milliseconds);
/* A time as pg_text_seconds reads it back: "1:05.250", "338:03:04.000". */
pg_label pg_format_script_time(int64_t time);

/* "portglow-20240131-235959", for a file that a key saves now. */
pg_label pg_format_file_stem(void);
