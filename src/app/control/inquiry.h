/* The window's side of the inspector, the hosts view and the display filter. The view holds the questions, so
 * that keys and scripts alike only change it; pg_inquiry_follow then puts them to the engines. */
#pragma once

#include "../commands/commands.h"
#include "portglow/findings.h"

#define PG_INQUIRY_PATIENCE (300 * PG_SECOND) /* addresses left alone this long are put away */

typedef struct pg_inquiry {
    pg_findings findings;
    pg_inspector *all, *chosen; /* made when first needed */
    pg_sieve *sieve;
    char sieved[PG_LONGEST_FILTER]; /* the sieve's expression */
    char saved_filter[PG_LONGEST_EXPRESSION];
    bool showing;   /* addresses, as of the last update */
    bool attended;  /* something has been touched since addresses were last put away */
    bool announced; /* the window's title has summed up the answer */
    bool wants_save;
    int64_t settled_at; /* on a film's clock */
} pg_inquiry;

/* inquiry.c */
void pg_inquiry_follow(pg_control *control);
void pg_inquiry_close(pg_inquiry *inquiry);

/* commands/inspect.c */
extern const pg_command pg_inspect_commands[];
/* Opens the inspector over the present view, or gives a notice of why not. */
void pg_inquiry_open(pg_control *control, pg_selection selection);
void pg_inquiry_click(pg_control *control, pg_target target);
/* Lists of hosts take some commands from the view beneath them. True where the request has been dealt with.
 */
bool pg_inquiry_takes(pg_control *control, const pg_request *request);

/* commands/filter.c */
extern const pg_command pg_filter_commands[];
/* For --private: turns each word that may be an address into asterisks. */
void pg_inquiry_veil(char *text);
