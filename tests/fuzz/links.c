/* The input is tried as a router advertisement, as a --capacity, as a link's name, and as saved names. */

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/capture/links.h"
#include "src/capture/live/router_advertisement.h"

static void check_prefix(void *context, pg_prefix prefix) {
    (void)context;
    assert(prefix.address.version == 6 && prefix.length >= PG_WIDEST_ADVERTISED && prefix.length <= 128);
}

static void check_capacity(const uint8_t *data, size_t size) {
    char *text = pg_alloc(size + 1, 1);
    memcpy(text, data, size);
    pg_capacity_setting setting;
    if (pg_capacity_parse(text, &setting, &(pg_error){0}))
        assert(setting.capacity.in >= 1000 && setting.capacity.out >= 1000 &&
               setting.link_length < strlen(text));
    free(text);
}

/* Each name must be printable, and find its own link again. */
static void check_names(pg_link_table *table) {
    static const pg_source_ops ops;
    static pg_link_list list;
    pg_link_table_read(table, &(pg_source){.ops = &ops}, PG_ALL_THAT_WAS_READ, &list);
    for (uint32_t link = 0; link < PG_MIN(list.count, (uint32_t)PG_OTHER_LINKS); link++) {
        for (const char *at = list.links[link].name; *at; at++)
            assert((uint8_t)*at >= ' ');
        assert(pg_link_table_find(table, list.links[link].name, PG_LINK_NAME_SIZE) == link);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    pg_router_advertisement_visit(data, (uint32_t)size, check_prefix, NULL);
    check_capacity(data, size);

    pg_link_table *table = pg_link_table_create();
    pg_serial serial = {.file = fmemopen((void *)data, size, "rb"), .reading = true};
    pg_link_table_serialize(table, &serial);
    fclose(serial.file);
    const uint8_t link = pg_link_table_add(table, (const char *)data, size);
    assert(pg_link_table_find(table, (const char *)data, size) == link);
    check_names(table);
    pg_link_table_destroy(table);
    return 0;
}
