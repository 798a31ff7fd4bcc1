/* The window's side of the inspector, the hosts view and the display filter. The view holds the questions, so
 * that keys and scripts alike only change it; pg_inquiry_follow then puts them to the engines. */
#pragma once

#include "commands/commands.h"
#include "portglow/view/findings.h"

#define PG_INQUIRY_PATIENCE (300 * PG_SECOND) /* addresses left alone this long are put away */

typedef struct pg_inquiry {
    pg_findings findings;
    pg_inspector *all, *chosen; /* made when first needed */
    pg_display_filter *display_filter;
    char sieved[PG_LONGEST_FILTER]; /* the display filter's expression */
    char saved_filter[PG_LONGEST_EXPRESSION];
    bool showing;   /* addresses, as of the last update */
    bool attended;  /* something has been touched since addresses were last put away */
    bool announced; /* the window's title has summed up the answer */
    bool wants_save;
    int64_t settled_at; /* on a film's clock */
} pg_inquiry;

void pg_inquiry_follow(pg_ui *ui);
void pg_inquiry_close(pg_inquiry *inquiry);
