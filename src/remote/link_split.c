#include "link_split.h"

#include <stdlib.h>

#include "portglow/counters/delta_sum.h"

/* A packet that comes late counts in a later tick than its own, and its link's share waits so long for it. */
enum { PATIENT_TICKS = 10 };

typedef struct share {
    int64_t tick;
    uint32_t link;
    pg_delta delta;
} share;

typedef struct counter {
    pg_classifier *classifier; /* NULL until it is needed */
    pg_descriptor *descriptors;
    uint32_t room;
} counter;

struct pg_link_split {
    pg_backend_config backend;
    atomic_uint first_link; /* PG_ABSENT until there is a packet */
    pg_delta_sum *sum;      /* NULL until it is needed */
    counter counters[PG_MOST_WORKERS];

    pthread_mutex_t lock; /* guards the rest */
    share *shares;
    uint32_t count, room;
};

pg_link_split *pg_link_split_create(pg_tunnels tunnels, const pg_rules *rules) {
    pg_link_split *self = pg_alloc(1, sizeof *self);
    self->backend = (pg_backend_config){.tunnels = tunnels, .rules = rules};
    atomic_init(&self->first_link, PG_ABSENT);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void pg_link_split_destroy(pg_link_split *self) {
    for (counter *each = self->counters; each != self->counters + PG_MOST_WORKERS; each++) {
        pg_classifier_destroy(each->classifier);
        free(each->descriptors);
    }
    while (self->count > 0)
        free((void *)self->shares[--self->count].delta.entries);
    free(self->shares);
    if (self->sum)
        pg_delta_sum_destroy(self->sum);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void add_share(pg_link_split *self, share added) {
    pthread_mutex_lock(&self->lock);
    if (self->count == self->room)
        self->shares = pg_realloc(self->shares, self->room = 2 * self->room + 16, sizeof *self->shares);
    self->shares[self->count++] = added;
    pthread_mutex_unlock(&self->lock);
}

static void take_delta(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)packets;
    pg_counter_update *entries = pg_realloc(NULL, delta.count + 1, sizeof *entries);
    add_share(context, (share){(int64_t)(group / PG_MOST_LINKS),
                               (uint32_t)(group % PG_MOST_LINKS),
                               {entries, pg_packed_merge(&delta, 1, entries)}});
}

static bool count_link(pg_link_split *self, counter *own, const pg_batch *batch, int64_t tick, uint32_t link,
                       pg_error *error) {
    if (!own->classifier)
        own->classifier = pg_classifier_create(
            &self->backend, 0, (pg_delta_consumer){.context = self, .consume = take_delta}, error);
    if (own->room < batch->count)
        own->descriptors = pg_realloc(own->descriptors, own->room = batch->count, sizeof *own->descriptors);
    pg_batch part = {
        .bytes = batch->bytes, .descriptors = own->descriptors, .headers_only = batch->headers_only};
    for (uint32_t at = 0; at < batch->count; at++)
        if (batch->descriptors[at].interface == link)
            own->descriptors[part.count++] = batch->descriptors[at];
    const uint64_t group = (uint64_t)tick * PG_MOST_LINKS + link;
    /* The tick may be handed on as soon as the batch has been counted, so nothing is put off. */
    return own->classifier && pg_classifier_add(own->classifier, &part, group, error) &&
           pg_classifier_flush(own->classifier, error);
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    pg_link_split *self = context;
    for (uint32_t first = 0, end; first < batch->count; first = end) {
        const int64_t tick = batch->times[first] / PG_TICK;
        end = pg_batch_first_at(batch, (tick + 1) * PG_TICK);
        const pg_batch part = pg_batch_part(batch, first, end - first);
        if (self->first_link == PG_ABSENT)
            atomic_compare_exchange_strong(&self->first_link, &(uint32_t){PG_ABSENT},
                                           part.descriptors->interface);
        bool done[PG_MOST_LINKS] = {0};
        done[self->first_link] = true;
        for (const pg_descriptor *each = part.descriptors; each != part.descriptors + part.count; each++)
            if (!done[each->interface]) {
                done[each->interface] = true;
                if (!count_link(self, &self->counters[worker], &part, tick, each->interface, error))
                    return false;
            }
    }
    return true;
}

pg_batch_consumer pg_link_split_consumer(pg_link_split *self) {
    return (pg_batch_consumer){.context = self, .consume = consume};
}

/* Takes out the shares that are due of one link, and returns their sum. Its link is PG_ABSENT with none. */
static share take_due(pg_link_split *self, int64_t tick, const bool *done) {
    share due = {.tick = -1, .link = PG_ABSENT};
    uint32_t kept = 0;
    pthread_mutex_lock(&self->lock);
    for (const share *each = self->shares; each != self->shares + self->count; each++) {
        if (each->tick > tick || done[each->link] || (due.link != PG_ABSENT && each->link != due.link)) {
            self->shares[kept++] = *each;
            continue;
        }
        self->sum = self->sum ? self->sum : pg_delta_sum_create();
        if (each->tick >= tick - PATIENT_TICKS)
            pg_delta_sum_add(self->sum, each->delta);
        due = (share){due.tick < 0 ? each->tick : PG_MIN(due.tick, each->tick), each->link, {0}};
        free((void *)each->delta.entries);
    }
    self->count = kept;
    pthread_mutex_unlock(&self->lock);
    if (due.link != PG_ABSENT)
        due.delta = pg_delta_sum_take(self->sum);
    return due;
}

/* Returns as much of the claim as the rest has, which both then lack. */
static pg_delta grant(pg_delta *claim, pg_delta *rest) {
    pg_delta granted = pg_delta_copy(*claim);
    pg_counter_update *from = (pg_counter_update *)rest->entries, *const end = from + rest->count;
    for (uint32_t at = 0; at < claim->count; at++) {
        pg_counter *wanted = (pg_counter *)&claim->entries[at].counter, given = {0};
        while (from != end && from->key < claim->entries[at].key)
            from++;
        if (from != end && from->key == claim->entries[at].key) {
            given = wanted->packets >= from->counter.packets
                        ? from->counter
                        : (pg_counter){wanted->packets, PG_MIN(wanted->bytes, from->counter.bytes)};
            from->counter =
                (pg_counter){from->counter.packets - given.packets, from->counter.bytes - given.bytes};
        }
        *wanted =
            (pg_counter){wanted->packets - given.packets, wanted->bytes - PG_MIN(wanted->bytes, given.bytes)};
        *(pg_counter *)&granted.entries[at].counter = given;
    }
    pg_delta_keep(claim, pg_update_has_packets, NULL);
    pg_delta_keep(rest, pg_update_has_packets, NULL);
    pg_delta_keep(&granted, pg_update_has_packets, NULL);
    return granted;
}

static void add_part(pg_record *record, uint32_t link, pg_delta delta) {
    if (delta.count)
        pg_record_add_part(record, link, delta);
    else
        free((void *)delta.entries);
}

void pg_link_split_divide(pg_link_split *self, int64_t tick, pg_delta sorted, pg_record *record) {
    pg_delta rest = pg_delta_copy(sorted);
    bool done[PG_MOST_LINKS] = {0};
    for (share due; (due = take_due(self, tick, done)).link != PG_ABSENT;) {
        done[due.link] = true;
        add_part(record, due.link, grant(&due.delta, &rest));
        if (due.delta.count)
            add_share(self, due);
        else
            free((void *)due.delta.entries);
    }
    /* After a seek, a tick may be played whose packets no consumer is shown. */
    add_part(record, self->first_link == PG_ABSENT ? 0 : self->first_link, rest);
}
