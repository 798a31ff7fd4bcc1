#include "name_store.h"

typedef struct stored {
    uint64_t packet;
    uint8_t source;
    char text[];
} stored;

typedef enum keeping { KEEP_FIRST, KEEP_LATEST } keeping;

/* An entry takes about 130 bytes. The tables are apart so that a flood of one kind leaves the others be. */
void pg_name_store_init(pg_name_store *store) {
    store->conversations = pg_lru_create(64 << 20, 1 << 19);
    store->answers = pg_lru_create(32 << 20, 1 << 18);
    store->machines = pg_lru_create(8 << 20, 1 << 16);
    store->servers = pg_lru_create(8 << 20, 1 << 16);
}

void pg_name_store_free(pg_name_store *store) {
    pg_lru_destroy(store->conversations);
    pg_lru_destroy(store->answers);
    pg_lru_destroy(store->machines);
    pg_lru_destroy(store->servers);
}

uint64_t pg_name_store_forgotten(pg_name_store *store) {
    return pg_lru_evicted(store->conversations) + pg_lru_evicted(store->answers) +
           pg_lru_evicted(store->machines);
}

pg_lru_table *pg_name_store_warning(const pg_name_store *store) {
    if (pg_lru_warns(store->conversations))
        return store->conversations;
    return pg_lru_warns(store->answers) ? store->answers : NULL;
}

static pg_name_key conversation_key(const pg_name_key *flow) {
    const int order = memcmp(&flow->address[0], &flow->address[1], sizeof(pg_address));
    const bool swap = order ? order > 0 : flow->port[0] > flow->port[1];
    return (pg_name_key){.address = {flow->address[swap], flow->address[!swap]},
                         .port = {flow->port[swap], flow->port[!swap]},
                         .kind = flow->kind};
}

/* With no client, for whoever asked. */
static pg_name_key address_key(pg_name_source source, const pg_address *address, const pg_address *client) {
    return (pg_name_key){.address = {*address, client ? *client : (pg_address){0}}, .kind = (uint16_t)source};
}

static void write_entry(pg_lru_place *place, uint64_t packet, const pg_name *name) {
    const size_t size = strlen(name->text) + 1;
    stored *entry = pg_lru_reserve(place, (uint32_t)PG_MAX(offsetof(stored, text) + size, sizeof *entry));
    entry->packet = packet;
    entry->source = (uint8_t)name->source;
    memcpy(entry->text, name->text, size);
}

static void put(pg_lru_table *table, pg_name_key key, keeping keep, uint64_t packet, const pg_name *name) {
    pg_lru_place place = pg_lru_open(table, &key);
    const stored *entry = place.value;
    if (!entry || (keep == KEEP_FIRST ? packet < entry->packet : packet > entry->packet))
        write_entry(&place, packet, name);
    pg_lru_close(&place);
}

static bool get(pg_lru_table *table, pg_name_key key, pg_name *name) {
    pg_lru_place place = pg_lru_open(table, &key);
    const stored *const entry = place.value;
    if (entry) {
        name->source = (pg_name_source)entry->source;
        memcpy(name->text, entry->text, strlen(entry->text) + 1);
    }
    pg_lru_close(&place);
    return name->source != PG_NAME_NONE;
}

/* An empty name stays: a proxy has it, and an address that is called by several. */
static void note_server(pg_name_store *store, const pg_address *address, const pg_name *name) {
    const pg_name_key key = address_key(PG_NAME_NONE, address, NULL);
    pg_lru_place place = pg_lru_open(store->servers, &key);
    const stored *entry = place.value;
    if (!entry)
        write_entry(&place, 0, name);
    else if (strcmp(entry->text, name->text) != 0)
        write_entry(&place, 0, &(pg_name){0});
    pg_lru_close(&place);
}

void pg_name_store_add_conversation(pg_name_store *store, const pg_name_key *flow, uint64_t packet,
                                    const pg_name *name) {
    put(store->conversations, conversation_key(flow), KEEP_FIRST, packet, name);
    if (name->via_proxy)
        note_server(store, &flow->address[PG_SIDE_DST], &(pg_name){0});
    else if (!pg_address_parse(name->text, &(pg_address){0})) /* as an HTTP Host may be */
        note_server(store, &flow->address[PG_SIDE_DST], name);
}

bool pg_name_store_is_named(pg_name_store *store, const pg_name_key *flow, uint64_t packet) {
    const pg_name_key key = conversation_key(flow);
    pg_lru_place place = pg_lru_open(store->conversations, &key);
    const bool named = place.value && ((const stored *)place.value)->packet <= packet;
    pg_lru_close(&place);
    return named;
}

void pg_name_store_add_address(pg_name_store *store, const pg_address *address, const pg_address *receiver,
                               uint64_t packet, const pg_name *name) {
    const bool is_answer = name->source == PG_NAME_DNS;
    put(is_answer ? store->answers : store->machines, address_key(name->source, address, NULL), KEEP_LATEST,
        packet, name);
    if (is_answer)
        put(store->answers, address_key(PG_NAME_DNS, address, receiver), KEEP_LATEST, packet, name);
}

pg_name pg_name_store_conversation(pg_name_store *store, const pg_name_key *client_to_server) {
    const pg_address *const client = &client_to_server->address[PG_SIDE_SRC], *const server =
                                                                                  &client_to_server
                                                                                       ->address[PG_SIDE_DST];
    pg_name name = {0};
    if (!get(store->conversations, conversation_key(client_to_server), &name) &&
        !get(store->answers, address_key(PG_NAME_DNS, server, client), &name))
        get(store->answers, address_key(PG_NAME_DNS, server, NULL), &name);
    return name;
}

pg_name pg_name_store_machine(pg_name_store *store, const pg_address *address) {
    pg_name name = {0};
    if (!get(store->machines, address_key(PG_NAME_DHCP, address, NULL), &name) &&
        !get(store->machines, address_key(PG_NAME_MDNS, address, NULL), &name) &&
        !get(store->answers, address_key(PG_NAME_DNS, address, NULL), &name))
        get(store->servers, address_key(PG_NAME_NONE, address, NULL), &name);
    return name;
}
