/* Saved state in memory: named sections of bytes. Loading takes out those that it knows, so what is left is
 * what has to be kept for another run or a later release. One thread at a time. */
#pragma once

#include "portglow/base/text.h"
#include "portglow/counters/serialize.h"

typedef struct pg_section {
    pg_label name;
    char *bytes; /* NULL where there is no such section */
    size_t size;
} pg_section;

/* Start it zeroed, but for `reading`. */
typedef struct pg_sections {
    pg_section *list;
    uint32_t count;
    bool reading;
    pg_label failed; /* the name of the first that could not be transferred, or empty */
} pg_sections;

/* Writes a new section, or reads one and takes it out. False where there is none to read. */
bool pg_sections_transfer(pg_sections *sections, const char *name, pg_serializer *serialize, void *context);

const pg_section *pg_sections_find(const pg_sections *sections, const char *name); /* or NULL */
void pg_sections_add(pg_sections *sections, pg_section section);                   /* takes over its bytes */
pg_section pg_sections_take(pg_sections *sections, const char *name);              /* free() its bytes */
void pg_sections_drop(pg_sections *sections, const char *prefix); /* those whose names start so */
void pg_sections_clear(pg_sections *sections);                    /* frees all that it holds */
