/* The links of a run. A link is known by its name, and its packets count under the number that the name was
 * given when it was first met. Numbers are never taken back. Any thread. */
#pragma once

#include "portglow/capture/capacity.h"
#include "portglow/capture/source.h"
#include "portglow/counters/serialize.h"

enum {
    PG_MOST_LINKS = PG_MOST_BATCH_INTERFACES,
    PG_OTHER_LINKS = PG_MOST_LINKS - 1, /* the number of all that come when no other is left */
    PG_LINK_NAME_SIZE = 96
};

typedef enum pg_interface_state {
    PG_INTERFACE_UP,
    PG_INTERFACE_NO_CARRIER,
    PG_INTERFACE_DOWN,
    PG_INTERFACE_GONE,
    PG_INTERFACE_UNUSABLE /* back, but it could not be opened */
} pg_interface_state;

typedef struct pg_link_status {
    char name[PG_LINK_NAME_SIZE]; /* as from pg_text_clean, and unlike any other link's */
    pg_capacity capacity;
    pg_drops drops; /* of this run */

    bool live; /* this run captures on it; otherwise the rest have no meaning */
    pg_interface_state state;
    bool mirror;   /* it shows other machines' traffic, so its own speed says nothing of theirs */
    bool repeated; /* its packets count under another name of the same wire */
} pg_link_status;

struct pg_link_list {
    uint32_t count;
    uint8_t by_name[PG_MOST_LINKS];      /* their numbers, in the order to show them in */
    pg_link_status links[PG_MOST_LINKS]; /* by number */
};

typedef struct pg_link_table pg_link_table;

pg_link_table *pg_link_table_create(void);
void pg_link_table_destroy(pg_link_table *table); /* accepts NULL */

/* Before any other use. The text is as for pg_capacity_parse, and must outlive the table. */
bool pg_link_table_set_capacity(pg_link_table *table, const char *text, pg_error *error);
/* Writes or reads the names, for the state file. Read only while the table has none. */
void pg_link_table_serialize(pg_link_table *table, pg_serial *serial);
void pg_link_table_forget_names(pg_link_table *table); /* undoes such a read */

/* `name` is any bytes, up to `size` or a NUL. With no table, every link is number 0. */
uint8_t pg_link_table_add(pg_link_table *table, const char *name, size_t size);
/* The same, for a reader that is ahead of the input's order: it gives PG_OTHER_LINKS for a new name. */
uint8_t pg_link_table_find(pg_link_table *table, const char *name, size_t size);

/* Whether that is the link's name, as lists give it. */
bool pg_link_table_has_name(pg_link_table *table, uint8_t number, const char *name);

/* Every link so far, with what the source knows of it at that place. With no table, the list is empty. */
void pg_link_table_read(pg_link_table *table, pg_source *source, pg_input_place place, pg_link_list *list);
