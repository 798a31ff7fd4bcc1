#include "portglow/capture/links.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/text.h"

#define OTHER_NAME "other links"

typedef struct link_name {
    char text[PG_LINK_NAME_SIZE];
} link_name;

struct pg_link_table {
    pg_capacity_setting *settings;
    uint32_t setting_count;
    pg_link_describer *describe; /* or NULL */
    void *context;

    pthread_mutex_t lock; /* guards the rest */
    uint32_t count;
    link_name names[PG_MOST_LINKS];
    uint8_t by_name[PG_MOST_LINKS];
};

pg_link_table *pg_link_table_create(void) {
    pg_link_table *table = pg_alloc(1, sizeof *table);
    pthread_mutex_init(&table->lock, NULL);
    return table;
}

void pg_link_table_destroy(pg_link_table *table) {
    if (!table)
        return;
    pthread_mutex_destroy(&table->lock);
    free(table->settings);
    free(table);
}

bool pg_link_table_set_capacity(pg_link_table *table, const char *text, pg_error *error) {
    table->settings = pg_realloc(table->settings, table->setting_count + 1, sizeof *table->settings);
    const bool parsed = pg_capacity_parse(text, &table->settings[table->setting_count], error);
    table->setting_count += parsed;
    return parsed;
}

void pg_link_table_set_describer(pg_link_table *table, pg_link_describer *describe, void *context) {
    table->describe = describe;
    table->context = context;
}

/* One that is too long ends with a hash of the whole (FNV-1a), which keeps it apart from its like. */
static link_name clean_name(const char *name, size_t size) {
    char raw[2 * PG_LINK_NAME_SIZE] = "", clean[2 * PG_LINK_NAME_SIZE];
    size = strnlen(name, size);
    memcpy(raw, name, PG_MIN(size, sizeof raw - 1));
    pg_text_clean(clean, sizeof clean, raw);
    link_name result = {""};
    const bool cut = strlen(clean) >= sizeof result.text;
    pg_text_clean(result.text, sizeof result.text - (cut ? sizeof "~12345678" : 0), raw);
    if (!cut)
        return result;
    uint32_t hash = 0x811c9dc5;
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ (uint8_t)name[at]) * 0x01000193;
    const size_t used = strlen(result.text);
    snprintf(result.text + used, sizeof result.text - used, "~%08x", hash);
    return result;
}

static void append(pg_link_table *table, link_name name) {
    const uint32_t number = table->count++;
    uint32_t place = number;
    for (; place > 0 && number != PG_OTHER_LINKS &&
           strverscmp(name.text, table->names[table->by_name[place - 1]].text) < 0;
         place--)
        table->by_name[place] = table->by_name[place - 1];
    table->by_name[place] = (uint8_t)number;
    table->names[number] = name;
}

static uint8_t number_of(pg_link_table *table, link_name name, bool adding) {
    if (!table)
        return 0;
    pthread_mutex_lock(&table->lock);
    uint32_t number = 0;
    while (number < table->count && strcmp(table->names[number].text, name.text) != 0)
        number++;
    if (number == table->count && adding && number < PG_MOST_LINKS)
        append(table, number == PG_OTHER_LINKS ? (link_name){OTHER_NAME} : name);
    else if (number == table->count)
        number = PG_OTHER_LINKS;
    pthread_mutex_unlock(&table->lock);
    return (uint8_t)number;
}

/* No link may pass for the sum of those that have no number of their own. */
static link_name distinct_name(const char *name, size_t size) {
    const link_name clean = clean_name(name, size);
    return strcmp(clean.text, OTHER_NAME) == 0 ? (link_name){OTHER_NAME "~"} : clean;
}

uint8_t pg_link_table_add(pg_link_table *table, const char *name, size_t size) {
    return number_of(table, distinct_name(name, size), true);
}

uint8_t pg_link_table_find(pg_link_table *table, const char *name, size_t size) {
    return number_of(table, distinct_name(name, size), false);
}

bool pg_link_name_matches(const char *name, const char *wanted) {
    const size_t length = strlen(wanted);
    return strncmp(name, wanted, length + (length == 0 || wanted[length - 1] != '/')) == 0;
}

bool pg_link_table_has_name(pg_link_table *table, uint8_t number, const char *name) {
    if (!table)
        return false;
    pthread_mutex_lock(&table->lock);
    const bool same = number < table->count && pg_link_name_matches(table->names[number].text, name);
    pthread_mutex_unlock(&table->lock);
    return same;
}

void pg_link_table_serialize(pg_link_table *table, pg_serial *serial) {
    pthread_mutex_lock(&table->lock);
    const uint32_t count = pg_serial_below(serial, table->count, PG_MOST_LINKS + 1);
    for (uint32_t number = 0; number < count && !serial->reading; number++)
        pg_serial_text(serial, table->names[number].text, PG_LINK_NAME_SIZE);
    pthread_mutex_unlock(&table->lock);
    for (uint32_t number = 0; number < count && serial->reading && !serial->failed; number++) {
        link_name name = {""};
        pg_serial_text(serial, name.text, sizeof name.text);
        serial->failed |= pg_link_table_add(table, name.text, sizeof name.text) != number;
    }
}

void pg_link_table_forget_names(pg_link_table *table) {
    pthread_mutex_lock(&table->lock);
    table->count = 0;
    pthread_mutex_unlock(&table->lock);
}

/* The last setting that names the link, or else the last for every link, or else its own speed. */
static void apply_settings(const pg_link_table *table, pg_link_status *link) {
    bool named = false;
    for (uint32_t at = 0; at < table->setting_count; at++) {
        const pg_capacity_setting *setting = &table->settings[at];
        const bool names = pg_capacity_names(setting, link->name);
        if (names || (!setting->link && !named))
            link->capacity = setting->capacity;
        named |= names;
    }
}

void pg_link_table_read(pg_link_table *table, pg_source *source, pg_input_place place, pg_link_list *list) {
    list->count = 0;
    list->broker = (pg_broker_status){0};
    if (!table)
        return;
    pthread_mutex_lock(&table->lock);
    list->count = table->count;
    memcpy(list->by_name, table->by_name, table->count);
    for (uint32_t number = 0; number < table->count; number++) {
        list->links[number] = (pg_link_status){0};
        memcpy(list->links[number].name, table->names[number].text, PG_LINK_NAME_SIZE);
    }
    pthread_mutex_unlock(&table->lock);
    if (source->ops->describe_links)
        source->ops->describe_links(source, place, list);
    if (table->describe)
        table->describe(table->context, list);
    for (uint32_t number = 0; number < list->count; number++)
        apply_settings(table, &list->links[number]);
}
