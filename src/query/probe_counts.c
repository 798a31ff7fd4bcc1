#include "portglow/query/probe_counts.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/counters/delta_encoding.h"

enum {
    OVERHEAD = 48,           /* of an item, in the allocator and the list */
    BYTES_AT_ONCE = 1 << 20, /* that are decoded, and added together */
    SERIES_PARTS = 600       /* of counts that span many ticks */
};

/* It never changes, and readers hold it while they work without the lock. */
typedef struct item {
    atomic_uint references;
    uint8_t link;
    bool only_link;
    int64_t from, to;
    pg_counter total;
    pg_bytes delta;
    pg_conversation_summary *hosts; /* in place of those two */
} item;

struct pg_probe_counts {
    uint64_t cap;
    pg_link_table *links;
    bool alone;

    pthread_mutex_t lock; /* guards the rest */
    item **items;         /* in the order of their coming, each at its number modulo `room` */
    uint64_t first, end, room, size;
    int64_t earliest, horizon; /* of all that came, and the end of all that have gone */
};

pg_probe_counts *pg_probe_counts_create(uint64_t cap, pg_link_table *links, bool alone) {
    pg_probe_counts *self = pg_alloc(1, sizeof *self);
    *self = (pg_probe_counts){.cap = cap, .links = links, .alone = alone, .earliest = PG_FOREVER};
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

static void release(item *each) {
    if (atomic_fetch_sub(&each->references, 1) > 1)
        return;
    free(each->delta.bytes);
    pg_conversation_summary_release(each->hosts);
    free(each);
}

static uint64_t size_of(const item *each) {
    return sizeof *each + OVERHEAD + each->delta.size + (each->hosts ? each->hosts->size : 0);
}

static void drop_first(pg_probe_counts *self) {
    item *oldest = self->items[self->first++ % self->room];
    self->size -= size_of(oldest);
    self->horizon = PG_MAX(self->horizon, oldest->to);
    release(oldest);
}

void pg_probe_counts_destroy(pg_probe_counts *self) {
    if (!self)
        return;
    while (self->first < self->end)
        drop_first(self);
    free((void *)self->items);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void append(pg_probe_counts *self, item added) {
    added.references = 1;
    pthread_mutex_lock(&self->lock);
    if (self->end - self->first == self->room) {
        const uint64_t room = 2 * self->room + 64;
        item **items = (item **)pg_alloc(room, sizeof(item *));
        for (uint64_t number = self->first; number < self->end; number++)
            items[number % room] = self->items[number % self->room];
        free((void *)self->items);
        self->items = items;
        self->room = room;
    }
    self->items[self->end++ % self->room] = pg_copy(&added, sizeof added);
    self->size += size_of(&added);
    self->earliest = PG_MIN(self->earliest, added.from);
    while (self->size > self->cap)
        drop_first(self);
    pthread_mutex_unlock(&self->lock);
}

static void transfer_delta(void *delta, pg_serial *serial) {
    pg_delta_transfer(delta, serial);
}

void pg_probe_counts_add(pg_probe_counts *self, uint8_t link, const pg_late_counts *counts) {
    pg_delta delta = counts->delta;
    append(self, (item){.link = link,
                        .from = counts->from,
                        .to = counts->to,
                        .total = pg_delta_total(delta),
                        .delta = pg_serial_write_memory(transfer_delta, &delta)});
}

void pg_probe_counts_add_hosts(pg_probe_counts *self, uint8_t link, bool only_link, int64_t time,
                               pg_conversation_summary *hosts) {
    append(self, (item){.link = link,
                        .only_link = only_link,
                        .from = time,
                        .to = time + PG_TICK,
                        .hosts = pg_conversation_summary_retain(hosts)});
}

/* No interface has a slash in its name. */
pg_probe_share pg_probe_counts_share(const pg_probe_counts *self, const pg_selection *selection) {
    if (!self || (*selection->link && !strchr(selection->link, '/')))
        return PG_SHARE_NONE;
    const bool all = self->alone || *selection->link;
    if (pg_selection_choices(selection) & PG_PACKET_CHOICES & ~(1u << PG_CHOICE_LINK))
        return all ? PG_SHARE_ALL_MISSING : PG_SHARE_PART_MISSING;
    return all ? PG_SHARE_ALL : PG_SHARE_PART;
}

bool pg_probe_counts_have_all(const pg_probe_counts *self, const pg_selection *selection) {
    const pg_probe_share share = pg_probe_counts_share(self, selection);
    return share == PG_SHARE_ALL || share == PG_SHARE_ALL_MISSING;
}

int64_t pg_probe_counts_reach(pg_probe_counts *self, const pg_selection *selection, int64_t from,
                              bool *dropped) {
    pthread_mutex_lock(&self->lock);
    *dropped |= self->horizon > from;
    from = PG_MAX(from, self->horizon);
    if (pg_probe_counts_share(self, selection) == PG_SHARE_ALL && self->end > 0)
        from = PG_MAX(from, self->earliest);
    pthread_mutex_unlock(&self->lock);
    return from;
}

typedef struct found {
    item **list;
    size_t count;
} found;

static int by_time(const void *one, const void *other) {
    const item *a = *(item *const *)one, *b = *(item *const *)other;
    return (a->from > b->from) - (a->from < b->from);
}

/* In order of time. A probe's hosts are of all its links, and so no answer for one of several. */
static found find(pg_probe_counts *self, pg_probe_query query, pg_probe_cursor *cursor, bool hosts) {
    const char *link = query.selection->link;
    const bool whole_probe = !*link || link[strlen(link) - 1] == '/';
    bool chosen[PG_MOST_LINKS];
    for (uint32_t number = 0; number < PG_MOST_LINKS; number++)
        chosen[number] = !*link || pg_link_table_has_name(self->links, (uint8_t)number, link);
    pthread_mutex_lock(&self->lock);
    found all = {(item **)pg_realloc(NULL, self->end - self->first, sizeof(item *)), 0};
    for (uint64_t number = self->first; number < self->end; number++) {
        item *each = self->items[number % self->room];
        const bool is_new = number >= cursor->next || each->to > cursor->to;
        if (is_new && chosen[each->link] && each->from >= query.from && each->to <= query.to &&
            (hosts ? each->hosts && (whole_probe || each->only_link) : !each->hosts)) {
            each->references++;
            all.list[all.count++] = each;
        }
    }
    *cursor = (pg_probe_cursor){self->end, query.to};
    pthread_mutex_unlock(&self->lock);
    qsort((void *)all.list, all.count, sizeof(item *), by_time);
    return all;
}

static void release_all(found all) {
    while (all.count > 0)
        release(all.list[--all.count]);
    free((void *)all.list);
}

void pg_probe_counts_to_store(pg_probe_counts *self, pg_probe_query query, pg_probe_cursor *cursor,
                              pg_store *store) {
    const found all = find(self, query, cursor, false);
    pg_late_counts *list = pg_realloc(NULL, all.count, sizeof *list);
    for (size_t done = 0; done < all.count;) {
        uint32_t count = 0;
        for (size_t bytes = 0; done < all.count && bytes < BYTES_AT_ONCE; count++) {
            const item *each = all.list[done++];
            list[count] = (pg_late_counts){each->from, each->to, {0}};
            pg_serial_read_memory(transfer_delta, &list[count].delta, each->delta.bytes, each->delta.size);
            bytes += each->delta.size;
        }
        pg_store_add_late(store, list, count);
        while (count > 0)
            free((void *)list[--count].delta.entries);
    }
    free(list);
    release_all(all);
}

void pg_probe_counts_to_series(pg_probe_counts *self, pg_probe_query query, pg_probe_cursor *cursor,
                               pg_tick_series *series) {
    const found all = find(self, query, cursor, false);
    for (size_t at = 0; at < all.count; at++) {
        const item *each = all.list[at];
        const int64_t ticks = (each->to - each->from) / PG_TICK, parts = PG_MIN(ticks, SERIES_PARTS);
        pg_counter left = each->total;
        for (int64_t part = 0; part < parts; part++) {
            const pg_counter share = {left.packets / (uint64_t)(parts - part),
                                      left.bytes / (uint64_t)(parts - part)};
            if (share.packets == 0)
                continue;
            pg_tick_series_add(series, each->from / PG_TICK + ticks * part / parts, share);
            left = (pg_counter){left.packets - share.packets, left.bytes - share.bytes};
        }
    }
    release_all(all);
}

pg_conversation_summary *pg_probe_counts_hosts(pg_probe_counts *self, pg_probe_query query,
                                               pg_conversation_summary *own) {
    const found all = find(self, query, &(pg_probe_cursor){0}, true);
    pg_conversation_summary **parts = pg_alloc(all.count + 1, sizeof(pg_conversation_summary *));
    for (size_t at = 0; at < all.count; at++)
        parts[at] = all.list[at]->hosts;
    parts[all.count] = own;
    pg_conversation_summary *sum =
        pg_conversation_summary_merge(parts, (uint32_t)all.count + (own != NULL), PG_MOST_SUMMARY_ROWS, NULL);
    free((void *)parts);
    release_all(all);
    return sum;
}
