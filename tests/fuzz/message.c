/* The input is a probe's message, which a wall then counts; a wall's saved probes; or a probe's saved
 * backlog. Its first byte says which. */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>

#include "portglow/remote/wall.h"
#include "src/remote/backlog.h"

#define ORIGIN (1700000000 * PG_SECOND)
#define PRESENT (3600 * PG_SECOND)

static void serialize_backlog(void *backlog, pg_serial *serial) {
    pg_backlog_serialize(backlog, serial);
}

/* However little room there is, what it sends can be read. */
static void check_backlog(const uint8_t *data, size_t size) {
    pg_backlog *backlog = pg_backlog_create(600, true);
    pg_serial_read_memory(serialize_backlog, backlog, data, size);
    for (; pg_backlog_size(backlog); pg_backlog_remove_sent(backlog)) {
        const pg_bytes sent = pg_backlog_message(backlog, ORIGIN);
        pg_message message;
        assert(pg_message_decode(&message, sent.bytes, sent.size, &(pg_error){0}));
        pg_message_clear(&message);
        free(sent.bytes);
    }
    pg_backlog_destroy(backlog);
}

/* A message that comes again adds nothing. */
static void count_twice(pg_wall *wall, const uint8_t *data, size_t size) {
    pg_store *store = pg_store_create(pg_model_create(1 << 20));
    pg_store_set_origin(store, ORIGIN);
    pg_store_advance(store, PRESENT + PG_SECOND);
    for (uint64_t sequence = 1; sequence <= 2; sequence++) {
        pg_wall_receive(wall, &(pg_delivery){"lab", data, size, {1, sequence, ORIGIN + PRESENT}, true});
        for (pg_wall_added added = {.more = true}; added.more;) {
            added = pg_wall_add_to(wall, store, true);
            assert(sequence == 1 || added.packets == 0);
        }
    }
    pg_store_advance(store, 2 * PRESENT);
    pg_store_destroy(store);
}

static void check_wall(const uint8_t *data, size_t size, bool saved) {
    static pg_link_list list;
    pg_message message;
    const bool sound = pg_message_decode(&message, data, size, &(pg_error){0});
    pg_message_clear(&message);
    if (!saved && !sound)
        return;
    pg_link_table *links = pg_link_table_create();
    pg_detector *detector = sound ? pg_detector_create(&(pg_detector_desc){0}, &(pg_error){0}) : NULL;
    pg_wall *wall = pg_wall_create(&(pg_wall_desc){
        .links = links, .detector = detector, .rules = pg_rules_or_default(NULL), .with_hosts = true});
    if (saved && !pg_serial_read_memory(pg_wall_serialize, wall, data, size))
        pg_wall_reset(wall);
    pg_wall_start(wall, 0, PRESENT, ORIGIN);
    if (sound)
        count_twice(wall, data, size);
    pg_link_table_read(links, &(pg_source){.ops = &(pg_source_ops){0}}, PG_ALL_THAT_WAS_READ, &list);
    pg_wall_describe(wall, &(pg_source_status){0});
    const pg_bytes again = pg_serial_write_memory(pg_wall_serialize, wall);
    pg_wall_reset(wall);
    assert(pg_serial_read_memory(pg_wall_serialize, wall, again.bytes, again.size));
    free(again.bytes);
    pg_wall_destroy(wall);
    pg_detector_destroy(detector);
    pg_link_table_destroy(links);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size && *data == 'b')
        check_backlog(data + 1, size - 1);
    else if (size)
        check_wall(data + 1, size - 1, *data == 'w');
    return 0;
}
