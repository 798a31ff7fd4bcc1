#include "portglow/store/conversation_history.h"

#include <stdlib.h>

#include "absences.h"
#include "portglow/base/time_sum.h"

enum {
    LEVELS = 7,
    SAVED_LEVELS = 6, /* saved state forgets before the last */
    MOST_SAVED_STRETCHES = 1 << 14
};

/* Stretches are merged into one of a level once that one's end is as old as this. */
static const struct {
    int64_t length, age;
} levels[LEVELS] = {{PG_TICK, 0},
                    {PG_SECOND, 2 * PG_SECOND},
                    {10 * PG_SECOND, 600 * PG_SECOND},
                    {60 * PG_SECOND, 3600 * PG_SECOND},
                    {600 * PG_SECOND, 6 * (3600 * PG_SECOND)},
                    {3600 * PG_SECOND, 48 * (3600 * PG_SECOND)},
                    {86400 * PG_SECOND, 31 * (86400 * PG_SECOND)}};

typedef struct stretch {
    int64_t start, end; /* of the ticks that had packets */
    uint32_t level;
    pg_conversation_summary *summary;
} stretch;

/* Records of the tick that is not over. They never change, and each holds a reference to those before. */
typedef struct open_part {
    atomic_uint references;
    uint32_t charges;
    struct open_part *earlier;
    uint32_t parts, records; /* with the earlier ones */
    uint32_t count;
    pg_conversation list[];
} open_part;

struct pg_conversation_history {
    pthread_mutex_t lock; /* held by the writer to change the rest, and by others to read it */
    pg_conversation_history_desc desc;
    int64_t tick;      /* the present one */
    bool ageing_due;   /* a second has begun since it last aged */
    int64_t kept_from; /* all before it has been forgotten */
    open_part *open;   /* or NULL */
    stretch *list;     /* oldest first, so levels fall */
    uint32_t count, room;
    pg_absences absences; /* no stretch spans one */
};

static open_part *retain_open(open_part *part) {
    if (part)
        atomic_fetch_add_explicit(&part->references, 1, memory_order_relaxed);
    return part;
}

static void release_open(open_part *part) {
    for (open_part *earlier;
         part && atomic_fetch_sub_explicit(&part->references, 1, memory_order_acq_rel) == 1; part = earlier) {
        earlier = part->earlier;
        free(part);
    }
}

static pg_conversation_summary *summarize_open(const open_part *last) {
    pg_packed_conversations *parts = pg_alloc(last->parts, sizeof *parts);
    for (const open_part *part = last; part; part = part->earlier)
        parts[part->parts - 1] = (pg_packed_conversations){.whole = {part->list, part->count}};
    pg_conversation_summary *summary =
        pg_conversation_summary_of(&(pg_tick_records){.parts = parts, .count = last->parts}, NULL);
    free(parts);
    return summary;
}

/* Puts `fresh`, unless it is NULL, in place of the stretches [first, end). Hold the lock. */
static void replace(pg_conversation_history *self, uint32_t first, uint32_t end, const stretch *fresh) {
    const uint32_t added = fresh != NULL;
    if (self->count + added >= self->room)
        self->list = pg_realloc(self->list, self->room = 2 * self->room + 16, sizeof *self->list);
    for (uint32_t at = first; at < end; at++)
        pg_conversation_summary_release(self->list[at].summary);
    memmove(self->list + first + added, self->list + end, (self->count - end) * sizeof *self->list);
    self->count = self->count - (end - first) + added;
    if (fresh)
        self->list[first] = *fresh;
}

/* Hold the lock. */
static void empty(pg_conversation_history *self) {
    replace(self, 0, self->count, NULL);
    release_open(self->open);
    self->open = NULL;
    pg_absences_clear(&self->absences);
}

pg_conversation_history *pg_conversation_history_create(void) {
    pg_conversation_history *self = pg_alloc(1, sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void pg_conversation_history_destroy(pg_conversation_history *self) {
    if (!self)
        return;
    empty(self);
    pthread_mutex_destroy(&self->lock);
    free(self->list);
    free(self);
}

bool pg_conversation_history_is_kept(const pg_conversation_history *self) {
    return self->desc.keep > 0;
}

void pg_conversation_history_start_at(pg_conversation_history *self, int64_t time) {
    pthread_mutex_lock(&self->lock);
    self->kept_from = time;
    pthread_mutex_unlock(&self->lock);
}

void pg_conversation_history_assign(pg_conversation_history *self, pg_conversation_history *from) {
    pthread_mutex_lock(&from->lock);
    const pg_conversation_history_desc desc = from->desc;
    const int64_t tick = from->tick, kept_from = from->kept_from;
    const uint32_t count = from->count;
    const pg_absences absences = pg_absences_copy(&from->absences);
    open_part *open = retain_open(from->open);
    stretch *list = pg_copy(from->list, count * sizeof *list);
    for (uint32_t at = 0; at < count; at++)
        pg_conversation_summary_retain(list[at].summary);
    pthread_mutex_unlock(&from->lock);

    pthread_mutex_lock(&self->lock);
    empty(self);
    free(self->list);
    self->desc = desc;
    self->tick = tick;
    self->ageing_due = true;
    self->kept_from = kept_from;
    self->absences = absences;
    self->open = open;
    self->list = list;
    self->count = self->room = count;
    pthread_mutex_unlock(&self->lock);
}

static stretch present_stretch(const pg_conversation_history *self, pg_conversation_summary *summary) {
    return (stretch){self->tick * PG_TICK, (self->tick + 1) * PG_TICK, 0, summary};
}

static void close_open(pg_conversation_history *self) {
    open_part *open = self->open;
    if (!open)
        return;
    const stretch closed = present_stretch(self, summarize_open(open));
    pthread_mutex_lock(&self->lock);
    replace(self, self->count, self->count, &closed);
    self->open = NULL;
    pthread_mutex_unlock(&self->lock);
    release_open(open);
}

static void merge_stretches(pg_conversation_history *self, uint32_t first, uint32_t end, uint32_t level) {
    pg_conversation_summary **parts = pg_alloc(end - first, sizeof(pg_conversation_summary *));
    for (uint32_t at = first; at < end; at++)
        parts[at - first] = self->list[at].summary;
    const stretch merged = {self->list[first].start, self->list[end - 1].end, level,
                            pg_conversation_summary_merge(parts, end - first, PG_SUMMARY_ROWS,
                                                          self->desc.store_names ? self->desc.names : NULL)};
    free((void *)parts);
    pthread_mutex_lock(&self->lock);
    replace(self, first, end, &merged);
    pthread_mutex_unlock(&self->lock);
}

static void merge_due(pg_conversation_history *self, uint32_t level, int64_t now) {
    const int64_t length = levels[level].length;
    uint32_t first = self->count;
    while (first > 0 && self->list[first - 1].level < level)
        first--;
    for (; first < self->count && self->list[first].start / length < (now - levels[level].age) / length;
         first++) {
        uint32_t end = first + 1;
        const int64_t absence = pg_absences_next(&self->absences, self->list[first].start);
        while (end < self->count && self->list[end].start / length == self->list[first].start / length &&
               self->list[end].start < absence)
            end++;
        merge_stretches(self, first, end, level);
    }
}

static uint32_t top_level(const pg_conversation_history *self) {
    uint32_t top = 1;
    while (top + 1 < LEVELS && levels[top + 1].age < self->desc.keep)
        top++;
    return top;
}

/* It forgets as much at once as it would ever merge, so it does not matter which of the two comes first. */
static void age(pg_conversation_history *self) {
    self->ageing_due = false;
    const int64_t now = self->tick * PG_TICK / PG_SECOND * PG_SECOND;
    const uint32_t top = top_level(self);
    const int64_t kept_from =
        pg_absences_reach_back(&self->absences, now, self->desc.keep, levels[top].length);
    uint32_t forgotten = 0;
    while (forgotten < self->count && self->list[forgotten].start < kept_from)
        forgotten++;
    pthread_mutex_lock(&self->lock);
    self->kept_from = PG_MAX(self->kept_from, kept_from);
    pg_absences_drop_until(&self->absences, self->kept_from);
    if (forgotten)
        replace(self, 0, forgotten, NULL);
    pthread_mutex_unlock(&self->lock);
    for (uint32_t level = 1; level <= top; level++)
        merge_due(self, level, now);
}

void pg_conversation_history_configure(pg_conversation_history *self,
                                       const pg_conversation_history_desc *desc) {
    pthread_mutex_lock(&self->lock);
    self->desc = *desc;
    if (!desc->keep)
        empty(self);
    pthread_mutex_unlock(&self->lock);
    if (desc->keep)
        age(self);
}

static void move_to(pg_conversation_history *self, int64_t time) {
    const int64_t tick = time / PG_TICK;
    if (tick <= self->tick)
        return;
    self->ageing_due |= time / PG_SECOND != self->tick * PG_TICK / PG_SECOND;
    close_open(self);
    pthread_mutex_lock(&self->lock);
    self->tick = tick;
    pthread_mutex_unlock(&self->lock);
}

void pg_conversation_history_advance(pg_conversation_history *self, int64_t time) {
    move_to(self, time);
    if (self->desc.keep && self->ageing_due)
        age(self);
}

void pg_conversation_history_resume(pg_conversation_history *self, int64_t time, int64_t origin) {
    pthread_mutex_lock(&self->lock);
    pg_absences_resume(&self->absences, time, origin);
    pthread_mutex_unlock(&self->lock);
}

void pg_conversation_history_note_origin(pg_conversation_history *self, int64_t origin) {
    if (!self->desc.keep || !self->absences.run_start)
        return;
    pthread_mutex_lock(&self->lock);
    const bool was_absent = pg_absences_note_origin(&self->absences, origin);
    pthread_mutex_unlock(&self->lock);
    if (was_absent)
        age(self);
}

static int64_t start_of(int64_t tick) {
    return PG_CLAMP(tick, 0, PG_LATEST_TIME / PG_TICK) * PG_TICK;
}

void pg_conversation_history_add(pg_conversation_history *self, int64_t tick,
                                 const pg_packed_conversations *records) {
    const uint32_t count = pg_packed_conversations_count(records);
    pg_conversation_history_advance(self, start_of(tick));
    if (!self->desc.keep)
        return;
    if (self->open && self->open->records + count > PG_MOST_WAITING_RECORDS)
        close_open(self);
    const size_t size = count * sizeof(pg_conversation);
    open_part *part = pg_realloc(NULL, sizeof *part + size, 1);
    *part = (open_part){.references = 1,
                        .earlier = self->open,
                        .parts = 1 + (self->open ? self->open->parts : 0),
                        .records = count + (self->open ? self->open->records : 0),
                        .count = count};
    const uint64_t seed = pg_conversation_seed();
    for (uint32_t at = 0; at < count; at++)
        part->list[at] = pg_packed_conversation_unpack(records, at, seed);
    pthread_mutex_lock(&self->lock);
    self->open = part;
    pthread_mutex_unlock(&self->lock);
}

void pg_conversation_history_add_summary(pg_conversation_history *self, int64_t tick,
                                         pg_conversation_summary *summary) {
    move_to(self, start_of(tick));
    if (!self->desc.keep)
        return;
    const stretch added = present_stretch(self, pg_conversation_summary_retain(summary));
    pthread_mutex_lock(&self->lock);
    replace(self, self->count, self->count, &added);
    pthread_mutex_unlock(&self->lock);
}

static bool would_merge(const pg_conversation_history *self, const stretch *each, int64_t start) {
    const int64_t length = levels[each->level].length;
    return each->level > 0 && each->start / length == start / length &&
           pg_absences_next(&self->absences, each->start) == pg_absences_next(&self->absences, start);
}

void pg_conversation_history_add_late(pg_conversation_history *self, int64_t tick,
                                      pg_conversation_summary *summary) {
    const int64_t start = PG_MIN(tick, self->tick) * PG_TICK;
    if (!self->desc.keep || start < self->kept_from)
        return;
    uint32_t place = self->count, level = top_level(self);
    while (place > 0 && self->list[place - 1].start > start)
        place--;
    while (level > 0 &&
           start / levels[level].length >= (self->tick * PG_TICK - levels[level].age) / levels[level].length)
        level--;
    level = place > 0 ? PG_MIN(level, self->list[place - 1].level) : level;
    level = place < self->count ? PG_MAX(level, self->list[place].level) : level;

    stretch added = {start, start + PG_TICK, level, summary};
    const bool joins_earlier = place > 0 && would_merge(self, &self->list[place - 1], start);
    const bool joins = joins_earlier || (place < self->count && would_merge(self, &self->list[place], start));
    place -= joins_earlier;
    if (joins) {
        const stretch *other = &self->list[place];
        added =
            (stretch){PG_MIN(start, other->start), PG_MAX(added.end, other->end), other->level,
                      pg_conversation_summary_merge((pg_conversation_summary *[]){other->summary, summary}, 2,
                                                    PG_SUMMARY_ROWS, NULL)};
    } else {
        pg_conversation_summary_retain(summary);
    }
    pthread_mutex_lock(&self->lock);
    replace(self, place, place + joins, &added);
    pthread_mutex_unlock(&self->lock);
}

void pg_conversation_history_move_back(pg_conversation_history *self, int64_t by) {
    while (self->count && self->list->start < by)
        replace(self, 0, 1, NULL);
    for (stretch *each = self->list; each != self->list + self->count; each++) {
        each->start -= by;
        each->end -= by;
        pg_conversation_summary_shift(each->summary, -by);
    }
    self->tick = PG_MAX(self->tick - by / PG_TICK, 0);
    self->kept_from = PG_MAX(self->kept_from - by, 0);
    pg_absences_move_back(&self->absences, by);
}

static bool touches(const stretch *each, const pg_conversation_span *span) {
    return each->start < span->to && each->end > span->from && each->start >= span->earliest;
}

pg_conversation_summary *pg_conversation_history_read(pg_conversation_history *self,
                                                      pg_conversation_span *span) {
    pthread_mutex_lock(&self->lock);
    if (!self->desc.keep || span->to <= self->kept_from) {
        pthread_mutex_unlock(&self->lock);
        return NULL;
    }
    span->from = PG_MAX(span->from, self->kept_from);
    const pg_conversation_span asked = *span;
    pg_conversation_summary **parts = pg_alloc(self->count + 1, sizeof(pg_conversation_summary *));
    uint32_t count = 0;
    for (const stretch *each = self->list; each != self->list + self->count; each++)
        if (touches(each, &asked)) {
            parts[count++] = pg_conversation_summary_retain(each->summary);
            span->from = PG_MIN(span->from, each->start);
            /* The present tick has nothing from after the present. */
            span->to = each->end > self->tick * PG_TICK ? span->to : PG_MAX(span->to, each->end);
        } else if (each->start < asked.earliest) {
            span->from = PG_CLAMP(each->end, span->from, span->to);
        }
    const stretch present = present_stretch(self, NULL);
    open_part *open = touches(&present, &asked) ? retain_open(self->open) : NULL;
    pg_names *names = self->desc.names;
    pthread_mutex_unlock(&self->lock);

    if (open)
        parts[count++] = summarize_open(open);
    release_open(open);
    pg_conversation_summary *sum =
        pg_conversation_summary_merge(parts, count, span->rows ? span->rows : PG_SUMMARY_ROWS, names);
    while (count > 0)
        pg_conversation_summary_release(parts[--count]);
    free((void *)parts);
    return sum;
}

/* From a copy, so that the writer does not wait. */
static void look_up_listed(void *context, pg_names *names) {
    pg_conversation_history *copy = pg_conversation_history_create();
    pg_conversation_history_assign(copy, context);
    close_open(copy);
    for (uint32_t at = 0; at < copy->count; at++)
        pg_conversation_summary_keep_names(copy->list[at].summary, names);
    pg_conversation_history_destroy(copy);
}

pg_name_keeper pg_conversation_history_name_keeper(pg_conversation_history *self) {
    return (pg_name_keeper){self, look_up_listed};
}

/* Whether it is the first charge, or the last refund. */
static bool change_charges(uint32_t *charges, int32_t change) {
    *charges += (uint32_t)change;
    return *charges == (change > 0);
}

uint64_t pg_conversation_history_charge(pg_conversation_history *self, int32_t change) {
    uint64_t bytes = sizeof *self + self->count * sizeof *self->list;
    for (uint32_t at = 0; at < self->count; at++)
        if (change_charges(&self->list[at].summary->charges, change))
            bytes += self->list[at].summary->size;
    for (open_part *part = self->open; part && change_charges(&part->charges, change); part = part->earlier)
        bytes += sizeof *part + part->count * sizeof *part->list;
    return bytes;
}

static void transfer_stretch(pg_conversation_history *self, stretch *each, pg_serial *serial) {
    each->level = pg_serial_below(serial, each->level, SAVED_LEVELS);
    pg_serial_i64(serial, &each->start);
    pg_serial_i64(serial, &each->end);
    if (!serial->reading) {
        pg_conversation_summary *named =
            pg_conversation_summary_merge(&each->summary, 1, PG_SUMMARY_ROWS, self->desc.names);
        pg_conversation_summary_save(named, each->start, serial);
        pg_conversation_summary_release(named);
        return;
    }
    const stretch before = self->count ? self->list[self->count - 1] : (stretch){.level = LEVELS};
    serial->failed |= each->start < before.start || each->end <= each->start ||
                      each->end > PG_LATEST_TIME + PG_TICK || each->level > before.level;
    if (serial->failed)
        return;
    each->summary = pg_conversation_summary_load(each->start, serial);
    replace(self, self->count, self->count, each);
    self->tick = each->start / PG_TICK;
}

void pg_conversation_history_serialize(void *history, pg_serial *serial) {
    pg_conversation_history *self = history;
    close_open(self);
    pg_serial_i64(serial, &self->desc.keep);
    pg_serial_i64(serial, &self->kept_from);
    serial->failed |= self->desc.keep < 0 || self->desc.keep > PG_LATEST_TIME || self->kept_from < 0;
    const uint32_t count = pg_serial_below(serial, self->count, MOST_SAVED_STRETCHES);
    for (uint32_t at = 0; at < count && !serial->failed; at++)
        transfer_stretch(self, serial->reading ? &(stretch){0} : &self->list[at], serial);
}

void pg_conversation_history_serialize_absences(void *history, pg_serial *serial) {
    pg_absences_serialize(&((pg_conversation_history *)history)->absences, serial);
}
