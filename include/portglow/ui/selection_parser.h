/* Reads the words that name some packets, as `inspect`, `select` and `stretch` take them. */
#pragma once

#include "portglow/query/selection.h"

#define PG_SELECTION_WORDS                                                                                 \
    "a port or range (53, udp 1000-2000), length 64-127, a protocol, broadcast, multicast, host ADDRESS, " \
    "name NAME, link NAME, probe NAME"

bool pg_selection_parse(const char *text, pg_selection *selection); /* one of those, or "all" */
bool pg_stretch_parse(const char *text,
                      pg_stretch *stretch); /* "10 20", "0:10 to 0:20", or "10" for all from then on */
