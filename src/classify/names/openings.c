#include "openings.h"

#include "reassembly.h"

typedef struct unfinished {
    uint64_t started; /* the number of the first packet with its start, or in QUIC with any of it */
    pg_quic_id id;
    pg_reassembly reassembly;
    uint8_t bytes[];
} unfinished;

#define NOT_STARTED UINT64_MAX

/* One stream, while its entry is locked. */
typedef struct stream {
    pg_openings *openings;
    const pg_flow_payload *payload;
    pg_name_key key;
    pg_lru_place place;
} stream;

void pg_openings_init(pg_openings *openings, pg_name_store *store) {
    openings->store = store;
    openings->unfinished = pg_lru_create(32 << 20, 1 << 14);
    pg_watch_table_init(&openings->begun, &openings->wanted);
    pg_watch_table_init(&openings->connected, &openings->wanted);
}

void pg_openings_free(pg_openings *openings) {
    pg_lru_destroy(openings->unfinished);
    pg_watch_table_free(&openings->begun);
    pg_watch_table_free(&openings->connected);
}

uint64_t pg_openings_forgotten(pg_openings *openings) {
    const uint64_t evicted = pg_lru_evicted(openings->unfinished), unwatched = openings->unwatched;
    return PG_MAX(evicted, unwatched); /* most that lose the one lose the other */
}

static unfinished *open_stream(stream *self, pg_openings *openings, const pg_flow_payload *payload,
                               uint32_t number) {
    *self = (stream){.openings = openings, .payload = payload, .key = payload->flow};
    self->key.stream = number;
    self->place = pg_lru_open(openings->unfinished, &self->key);
    return self->place.value;
}

static unfinished *add_piece(stream *self, uint64_t offset, const uint8_t *bytes, uint32_t length) {
    const bool is_new = !self->place.value;
    unfinished *const entry =
        pg_lru_reserve(&self->place, (uint32_t)sizeof *entry + pg_reassembly_room(offset, length));
    if (is_new)
        entry->started = NOT_STARTED;
    if (offset == 0 || self->key.kind == PG_TRANSPORT_UDP)
        entry->started = PG_MIN(entry->started, self->payload->packet);
    pg_reassembly_add(&entry->reassembly, entry->bytes, offset, bytes, length);
    return entry;
}

static pg_parsed parse(uint16_t transport, const uint8_t *bytes, uint32_t length, pg_name *name) {
    const pg_parsed parsed = length == 0 ? PG_PARSED_MORE
                             : transport == PG_TRANSPORT_UDP
                                 ? pg_tls_parse_hello(bytes, length, PG_NAME_QUIC, name)
                             : bytes[0] >= 'A' ? pg_http_parse(bytes, length, name)
                                               : pg_tls_parse_records(bytes, length, name);
    return parsed == PG_PARSED_MORE && length >= PG_LONGEST_OPENING ? PG_PARSED_NOTHING : parsed;
}

static void end_stream(stream *self) {
    pg_watch_remove(&self->openings->begun, self->payload->flow_hash, (uint32_t)self->key.stream);
    pg_watch_remove(&self->openings->connected, self->payload->flow_hash, (uint32_t)self->key.stream);
    pg_lru_remove(&self->place);
}

/* After pieces were added. */
static void read_stream(stream *self, pg_names_worker *worker) {
    const unfinished *const entry = self->place.value;
    pg_openings *const openings = self->openings;
    pg_name name;
    const pg_parsed parsed =
        parse(self->key.kind, entry->bytes, pg_reassembly_length(&entry->reassembly), &name);
    if (parsed == PG_PARSED_NAME)
        pg_name_store_add_conversation(openings->store, &self->key, entry->started, &name);
    if (parsed != PG_PARSED_MORE ||
        pg_name_store_is_named(openings->store, &self->key, PG_MIN(entry->started, self->payload->packet))) {
        end_stream(self);
    } else if (entry->started != NOT_STARTED) {
        worker->left_unfinished++;
        if (pg_watch_add(&openings->begun, self->payload->flow_hash, (uint32_t)self->key.stream))
            openings->unwatched++;
    }
}

void pg_openings_start_tcp(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload) {
    if (!pg_names_worker_spend(worker, PG_WORK_OPENING, payload->stamp))
        return;
    pg_name name;
    const pg_parsed parsed = parse(PG_TRANSPORT_TCP, payload->bytes, payload->length, &name);
    if (parsed == PG_PARSED_NAME)
        pg_name_store_add_conversation(openings->store, &payload->flow, payload->packet, &name);
    if (parsed != PG_PARSED_MORE || payload->clipped)
        return;
    stream self;
    open_stream(&self, openings, payload, payload->sequence);
    add_piece(&self, 0, payload->bytes, payload->length);
    read_stream(&self, worker);
    pg_lru_close(&self.place);
}

/* Only the SYN lets a piece come before the start: without it, that would depend on where batches end. */
static void continue_tcp(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload,
                         uint32_t start, bool from_syn) {
    const uint32_t offset = payload->sequence - start;
    if (offset >= PG_LONGEST_OPENING || !pg_names_worker_spend(worker, PG_WORK_OPENING, payload->stamp))
        return;
    stream self;
    pg_name name;
    const unfinished *const entry = open_stream(&self, openings, payload, start);
    if (offset == 0 && !entry &&
        (payload->clipped ||
         parse(PG_TRANSPORT_TCP, payload->bytes, payload->length, &name) != PG_PARSED_MORE)) {
        end_stream(&self); /* the usual first segment: it was read by itself, or opens nothing */
    } else if (from_syn || (entry && entry->started < payload->packet)) {
        add_piece(&self, offset, payload->bytes, payload->length);
        read_stream(&self, worker);
    }
    pg_lru_close(&self.place);
}

static uint32_t number_of(const pg_quic_id *id) {
    uint64_t hash = id->length;
    for (uint32_t at = 0; at < id->length; at++)
        hash = (hash ^ id->bytes[at]) * UINT64_C(0x100000001b3);
    return (uint32_t)pg_random(&hash);
}

/* With the keys of `first_id`, or where that is NULL of the packet's own. Returns false where they fail. */
static bool read_initials(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload,
                          const pg_quic_id *first_id) {
    pg_cursor datagram = pg_cursor_over(payload->bytes, payload->length), data;
    for (pg_quic_initial initial; pg_quic_next_initial(&datagram, &initial);) {
        if (pg_name_store_is_named(openings->store, &payload->flow, payload->packet) ||
            !pg_names_worker_spend(worker, PG_WORK_QUIC, payload->stamp))
            break;
        const pg_quic_id *const id = first_id ? first_id : &initial.destination;
        pg_cursor frames = pg_quic_decrypt(worker->cipher, &initial, id, worker->plain);
        if (frames.left == 0)
            return false;
        stream self;
        open_stream(&self, openings, payload, number_of(id));
        for (uint64_t offset; pg_quic_next_crypto(&frames, &offset, &data);)
            add_piece(&self, offset, data.bytes, data.left)->id = *id;
        if (self.place.value)
            read_stream(&self, worker);
        pg_lru_close(&self.place);
    }
    return true;
}

bool pg_openings_start_quic(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload) {
    return read_initials(openings, worker, payload, NULL);
}

/* Once the server has answered, the client sends to the server's connection ID under the old keys. */
static void continue_quic(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload,
                          uint32_t number) {
    stream self;
    const unfinished *const entry = open_stream(&self, openings, payload, number);
    const bool follows = entry && entry->started < payload->packet;
    const pg_quic_id id = follows ? entry->id : (pg_quic_id){0};
    pg_lru_close(&self.place);
    if (follows)
        read_initials(openings, worker, payload, &id);
}

void pg_openings_continue(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload) {
    uint32_t streams[PG_WATCH_WAYS];
    const bool is_tcp = payload->flow.kind == PG_TRANSPORT_TCP;
    for (uint32_t left = is_tcp ? pg_watch_find(&openings->connected, payload->flow_hash, streams) : 0; left;
         left--)
        continue_tcp(openings, worker, payload, streams[left - 1], true);
    for (uint32_t left = pg_watch_find(&openings->begun, payload->flow_hash, streams); left; left--)
        if (!is_tcp)
            continue_quic(openings, worker, payload, streams[left - 1]);
        else if (!pg_watch_has(&openings->connected, payload->flow_hash, streams[left - 1]))
            continue_tcp(openings, worker, payload, streams[left - 1], false);
}
