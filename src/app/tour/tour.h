/* A tour that is made from the input: a script and captions, as a user might have written them. */
#pragma once

#include "portglow/app/session.h"

typedef struct pg_tour {
    char *script, *captions;
    bool whole; /* or else `fault` says why the input ended early */
    pg_error fault;
} pg_tour;

/* Reads the input through, and saves the tour where the options ask. Free it whatever the result. */
bool pg_tour_make(pg_tour *tour, pg_session *session, pg_error *error);
void pg_tour_free(pg_tour *tour);
