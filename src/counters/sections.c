#include "portglow/counters/sections.h"

#include <stdlib.h>
#include <string.h>

const pg_section *pg_sections_find(const pg_sections *sections, const char *name) {
    for (uint32_t at = 0; at < sections->count; at++)
        if (strcmp(sections->list[at].name.text, name) == 0)
            return &sections->list[at];
    return NULL;
}

void pg_sections_add(pg_sections *sections, pg_section section) {
    sections->list = pg_realloc(sections->list, sections->count + 1, sizeof section);
    sections->list[sections->count++] = section;
}

static pg_section take_at(pg_sections *sections, uint32_t at) {
    const pg_section section = sections->list[at];
    memmove(sections->list + at, sections->list + at + 1, (--sections->count - at) * sizeof section);
    return section;
}

pg_section pg_sections_take(pg_sections *sections, const char *name) {
    const pg_section *found = pg_sections_find(sections, name);
    return found ? take_at(sections, (uint32_t)(found - sections->list)) : (pg_section){0};
}

void pg_sections_drop(pg_sections *sections, const char *prefix) {
    for (uint32_t at = sections->count; at-- > 0;)
        if (strncmp(sections->list[at].name.text, prefix, strlen(prefix)) == 0)
            free(take_at(sections, at).bytes);
}

void pg_sections_clear(pg_sections *sections) {
    pg_sections_drop(sections, "");
    free(sections->list);
    *sections = (pg_sections){.reading = sections->reading};
}

bool pg_sections_transfer(pg_sections *sections, const char *name, pg_serializer *serialize, void *context) {
    const bool reading = sections->reading;
    pg_section section =
        reading ? pg_sections_take(sections, name) : (pg_section){pg_format("%s", name), 0, 0};
    if (reading && !section.bytes)
        return false;
    pg_serial serial = {reading ? fmemopen(section.bytes, section.size, "rb")
                                : open_memstream(&section.bytes, &section.size),
                        .reading = reading};
    if (serial.file)
        serialize(context, &serial);
    const bool whole = serial.file && fclose(serial.file) == 0 && !serial.failed;
    if (!whole && !*sections->failed.text)
        sections->failed = section.name;
    if (whole && !reading)
        pg_sections_add(sections, section);
    else
        free(section.bytes);
    return true;
}
