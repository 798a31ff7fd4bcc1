/* Loads a model that was saved in format 1, which must stay readable for ever. It has no services, so each
 * destination port stands in for the service of that number. */
#include "model_file.h"

enum { MERGED_KEYS = PG_FORMAT_1_PROTO_CLASSES - 1 };

/* PG_ABSENT for any key but a destination port's. */
static uint32_t service_for(uint32_t key) {
    return key < PG_KEY_FRAME_LENGTHS && pg_key_side(key) == PG_SIDE_DST
               ? pg_key_port(pg_key_transport(key), PG_SIDE_SERVICE, pg_key_port_number(key))
               : PG_ABSENT;
}

static void get_counters(pg_loader *load, pg_model *model, bool present) {
    pg_bucket_entry entry;
    for (uint32_t next = 0; pg_loader_entry(load, &next, PG_FORMAT_1_KEYS, &entry);) {
        const uint32_t key = pg_key_from_format_1(entry.place), keys[] = {key, service_for(key)};
        for (size_t at = 0; at < PG_COUNT(keys) && keys[at] != PG_ABSENT; at++) {
            if (present)
                pg_loader_set_present(model, keys[at], entry.counter);
            else
                pg_loader_set_total(load, model, keys[at], entry.counter);
        }
    }
}

/* `shift` is 0 for an entry of one key. */
static void add(pg_bucket_parts *parts, uint32_t key, pg_bucket_entry entry, uint32_t shift) {
    if (key == PG_ABSENT)
        return;
    entry.place = shift ? pg_key_block_place(key, shift) : key;
    pg_bucket_parts_add(parts, entry, shift);
}

static pg_bucket *get_bucket(pg_loader *load, pg_bucket_span span) {
    const uint32_t shift = pg_loader_shift(load);
    pg_bucket_parts counted = {0}, services = {0};
    pg_bucket_entry entry;
    for (uint32_t next = 0; pg_loader_entry(load, &next, PG_FORMAT_1_KEYS, &entry);) {
        const uint32_t key = pg_key_from_format_1(entry.place);
        add(&counted, key, entry, 0);
        add(&services, service_for(key), entry, 0);
    }
    for (uint32_t next = 0; pg_loader_run(load, &next, MERGED_KEYS, shift, &entry);) {
        const uint32_t index = entry.place << shift; /* among the keys that could be merged */
        const uint32_t key = pg_key_from_format_1(index + (index >= PG_FORMAT_1_LONG_FRAMES));
        add(&counted, key, entry, shift);
        add(&services, service_for(key), entry, shift);
    }
    pg_bucket *both[] = {pg_bucket_parts_finish(&counted, span), pg_bucket_parts_finish(&services, span)};
    pg_bucket *bucket = pg_bucket_merge(both, PG_COUNT(both), both[0]->info.start, both[0]->info.end);
    pg_bucket_release(both[0]);
    pg_bucket_release(both[1]);
    return bucket;
}

void pg_model_load_format_1(pg_model *model, pg_loader *load) {
    pg_bucket_span span = pg_loader_times(load, model);
    get_counters(load, model, true);
    get_counters(load, model, false);
    for (uint32_t left = pg_loader_bucket_count(load); left > 0 && !*load->fault; left--) {
        span = pg_loader_span(load, model, span);
        pg_loader_append(load, model, span.level, get_bucket(load, span));
    }
    if (load->at != load->end) /* a history with no gaps ends before them */
        pg_loader_gaps(load, model);
}
