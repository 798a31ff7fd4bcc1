/* The links of a run. A link is known by its name, and its packets count under the number that the name was
 * given when it was first met. Numbers are never taken back. Any thread. */
#pragma once

#include "portglow/capture/capacity.h"
#include "portglow/capture/source.h"
#include "portglow/counters/serialize.h"

enum {
    PG_MOST_LINKS = PG_MOST_BATCH_INTERFACES,
    PG_OTHER_LINKS = PG_MOST_LINKS - 1, /* the number of all that come when no other is left */
    PG_LINK_NAME_SIZE = 96,
    PG_PROBE_NAME_SIZE = 64,
    PG_LINK_GAPS = 8
};

typedef enum pg_interface_state {
    PG_INTERFACE_UP,
    PG_INTERFACE_NO_CARRIER,
    PG_INTERFACE_DOWN,
    PG_INTERFACE_GONE,
    PG_INTERFACE_UNUSABLE, /* back, but it could not be opened */
    PG_INTERFACE_UNHEARD   /* its probe is silent */
} pg_interface_state;

/* Times for which a wall lacks one link's counts, though it may have others'. Oldest first. */
typedef struct pg_link_gaps {
    uint32_t count;
    struct pg_link_gap {
        int64_t from, to;
    } list[PG_LINK_GAPS];
} pg_link_gaps;

typedef struct pg_link_status {
    char name[PG_LINK_NAME_SIZE]; /* as from pg_text_clean, and unlike any other link's */
    pg_capacity capacity;
    pg_drops drops; /* of this run */

    bool live; /* this run captures on it; otherwise the rest have no meaning */
    pg_interface_state state;
    bool mirror;   /* it shows other machines' traffic, so its own speed says nothing of theirs */
    bool repeated; /* its packets count under another name of the same wire */
    pg_link_gaps gaps;

    bool remote;          /* a probe captures on it; otherwise the rest have no meaning */
    bool catching_up;     /* its counts are coming, but late */
    int64_t lag;          /* since the end of the latest of them */
    int64_t clock_offset; /* by which the probe's clock is ahead of this machine's */
} pg_link_status;

typedef enum pg_broker_role { PG_ROLE_NONE, PG_ROLE_PROBE, PG_ROLE_WALL } pg_broker_role;

typedef struct pg_broker_status {
    pg_broker_role role;
    char trouble[512];      /* why it is out of reach, or empty */
    uint64_t backlog;       /* a probe's, in bytes */
    uint64_t refused;       /* messages that a wall could not use */
    char last_refused[256]; /* whose that was, and why */
} pg_broker_status;

struct pg_link_list {
    pg_broker_status broker;
    uint32_t count;
    uint8_t by_name[PG_MOST_LINKS];      /* their numbers, in the order to show them in */
    pg_link_status links[PG_MOST_LINKS]; /* by number */
};

typedef struct pg_link_table pg_link_table;

pg_link_table *pg_link_table_create(void);
void pg_link_table_destroy(pg_link_table *table); /* accepts NULL */

/* Before any other use. The text is as for pg_capacity_parse, and must outlive the table. */
bool pg_link_table_set_capacity(pg_link_table *table, const char *text, pg_error *error);
/* Likewise. It adds to each list what the source does not know, on any thread. */
typedef void pg_link_describer(void *context, pg_link_list *list);
void pg_link_table_set_describer(pg_link_table *table, pg_link_describer *describe, void *context);
/* Writes or reads the names, for the state file. Read only while the table has none. */
void pg_link_table_serialize(pg_link_table *table, pg_serial *serial);
void pg_link_table_forget_names(pg_link_table *table); /* undoes such a read */

/* `name` is any bytes, up to `size` or a NUL. With no table, every link is number 0. */
uint8_t pg_link_table_add(pg_link_table *table, const char *name, size_t size);
/* The same, for a reader that is ahead of the input's order: it gives PG_OTHER_LINKS for a new name. */
uint8_t pg_link_table_find(pg_link_table *table, const char *name, size_t size);

/* Whether that is the link's name, as lists give it, or its "PROBE/". */
bool pg_link_name_matches(const char *name, const char *wanted);
bool pg_link_table_has_name(pg_link_table *table, uint8_t number, const char *name);

/* Every link so far, with what the source knows of it at that place. With no table, the list is empty. */
void pg_link_table_read(pg_link_table *table, pg_source *source, pg_input_place place, pg_link_list *list);
