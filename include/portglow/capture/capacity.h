/* How much a link can carry, as the user gives it. */
#pragma once

#include "portglow/base/base.h"

/* Bits a second; both are 0 where it is unknown. */
typedef struct pg_capacity {
    uint64_t in, out;
} pg_capacity;

typedef struct pg_capacity_setting {
    const char *link; /* within the text that was parsed, and not ended by a NUL; NULL for every link */
    size_t link_length;
    pg_capacity capacity;
} pg_capacity_setting;

/* "[LINK=]RATE[/RATE]", such as "1G" or "wan0=100M/20M". */
bool pg_capacity_parse(const char *text, pg_capacity_setting *setting, pg_error *error);
bool pg_capacity_names(const pg_capacity_setting *setting, const char *link);
