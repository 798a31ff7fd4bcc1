#include "link_faults.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In seconds. */
enum {
    DOWN = 2,
    BROKER_DOWN = 7,
    RECONNECTING = 5, /* that probes get, once the broker is back */
    WATCHED = 60,     /* after a link's first packet, before its silence says anything */
    SHORTEST_SILENCE = 5,
    FULL = 60,
    LONGEST_DIP = 2, /* that does not break a run of full seconds */
    PAUSE_HALF_LIFE = 7 * 86400,
    LEVEL = 10
};

enum { TIMES_PAUSE = 4, FULL_PERCENT = 90 };

typedef struct watched_link {
    pg_counter now[PG_DIRECTIONS];
    uint32_t watched, down, silent; /* seconds */
    uint32_t full, dip;
    float pause;             /* the longest that it has had, fading */
    float level, level_bits; /* its rate while it had packets */
    pg_counter while_full;   /* since that was last reported */
} watched_link;

struct pg_link_faults {
    pg_link_table *table;
    pg_source *source;
    pg_link_list statuses;
    watched_link links[PG_MOST_LINKS];
    int64_t end;                          /* of the last second */
    uint32_t broker_down, probes_excused; /* seconds so far, and seconds left */
};

pg_link_faults *pg_link_faults_create(pg_link_table *table, pg_source *source) {
    pg_link_faults *self = pg_alloc(1, sizeof *self);
    self->table = table;
    self->source = source;
    return self;
}

void pg_link_faults_add(pg_link_faults *self, const pg_tick *tick) {
    const pg_counter_update *const end = tick->delta.entries + tick->delta.count;
    for (const pg_counter_update *entry = pg_delta_first_from(tick->delta, PG_KEY_LINKS);
         entry != end && entry->key <= PG_LAST_KEY_LINKS; entry++) {
        const uint32_t index = entry->key - PG_KEY_LINKS;
        pg_counter_add(&self->links[index / PG_DIRECTIONS].now[index % PG_DIRECTIONS], entry->counter);
    }
}

/* One link in the second that has ended. */
typedef struct second {
    watched_link *link;
    const pg_link_status *status;
    uint32_t number;
    int64_t end;
    pg_counter all;
    pg_findings *findings;
} second;

static pg_finding *add_finding(const second *now, pg_link_fault fault, uint32_t seconds) {
    pg_finding *const finding = pg_findings_add(now->findings, PG_ALERT_LINK);
    if (!finding)
        return NULL;
    finding->number = now->number * PG_LINK_FAULTS + fault;
    finding->detail = (pg_alert_detail){.fault = fault, .state = now->status->state};
    finding->alert.start = PG_MAX(now->end - seconds * PG_SECOND, 0);
    finding->alert.end = now->end;
    finding->alert.normal = now->link->level;
    snprintf(finding->alert.link, sizeof finding->alert.link, "%s", now->status->name);
    return finding;
}

/* A silence that raised an alert is learned only in part, so that an outage does not hide the next. */
static void look_for_silence(const second *now) {
    watched_link *const link = now->link;
    const float limit = fmaxf(SHORTEST_SILENCE, TIMES_PAUSE * link->pause);
    const bool known = link->watched >= WATCHED;
    if (now->all.packets) {
        link->pause = fmaxf(link->pause * (1 - (float)M_LN2 / PAUSE_HALF_LIFE),
                            known ? fminf((float)link->silent, limit / 2) : (float)link->silent);
        link->watched += link->watched ? 1 + link->silent : 1;
        link->silent = 0;
        const float share = 1.0f / (float)PG_MIN(link->watched, (uint32_t)LEVEL);
        link->level += ((float)now->all.packets - link->level) * share;
        link->level_bits += (8 * (float)now->all.bytes - link->level_bits) * share;
    } else if (link->watched && (float)++link->silent >= limit && known) {
        pg_finding *const finding = add_finding(now, PG_LINK_SILENT, link->silent);
        if (finding)
            finding->detail.usual_bits = link->level_bits;
    }
}

static bool fills(pg_counter counter, uint64_t capacity) {
    return capacity && (double)counter.bytes * 8 * 100 >= (double)capacity * FULL_PERCENT;
}

/* Local and transit traffic may go either way, so it has to fill the faster direction. */
static void look_for_full(const second *now) {
    watched_link *const link = now->link;
    const pg_capacity capacity = now->status->capacity;
    const pg_counter in = link->now[PG_DIRECTION_IN], out = link->now[PG_DIRECTION_OUT];
    const pg_counter rest = {now->all.packets - in.packets - out.packets,
                             now->all.bytes - in.bytes - out.bytes};
    const struct {
        pg_direction direction;
        pg_counter counter;
        uint64_t capacity;
    } ways[] = {{PG_DIRECTION_IN, in, capacity.in},
                {PG_DIRECTION_OUT, out, capacity.out},
                {PG_DIRECTION_NONE, rest, PG_MAX(capacity.in, capacity.out)}};
    size_t way = 0;
    while (way < PG_COUNT(ways) && !fills(ways[way].counter, ways[way].capacity))
        way++;
    link->dip = way < PG_COUNT(ways) ? 0 : link->dip + 1;
    link->full = link->dip > LONGEST_DIP || (link->dip && !link->full) ? 0 : link->full + 1;
    if (!link->full)
        link->while_full = (pg_counter){0};
    if (way == PG_COUNT(ways))
        return;
    pg_counter_add(&link->while_full, ways[way].counter);
    pg_finding *const finding = link->full >= FULL ? add_finding(now, PG_LINK_FULL, link->full) : NULL;
    if (!finding)
        return;
    finding->detail.direction = ways[way].direction;
    finding->detail.capacity = ways[way].capacity;
    finding->alert.total = link->while_full;
    finding->alert.peak = finding->alert.rate = (float)ways[way].counter.packets;
    finding->alert.peak_bits = finding->alert.bits = 8 * (float)ways[way].counter.bytes;
    link->while_full = (pg_counter){0};
}

static bool have_one_probe(const char *link, const char *other) {
    return strncmp(link, other, strcspn(link, "/") + 1) == 0;
}

/* A probe's links come one after another. They are one finding, and so are all where the broker is lost. */
static void look_for_lost_probe(const pg_link_faults *self, const second *now, pg_finding **last) {
    const bool broker_lost = self->broker_down >= BROKER_DOWN;
    if (!broker_lost && (self->probes_excused || now->link->down < DOWN))
        return;
    if (*last && (broker_lost || have_one_probe((*last)->alert.link, now->status->name))) {
        (*last)->detail.others++;
        return;
    }
    *last = add_finding(now, PG_LINK_DOWN,
                        broker_lost ? self->broker_down
                                    : PG_MAX(now->link->down, (uint32_t)(now->status->lag / PG_SECOND)));
    if (!*last)
        return;
    (*last)->detail.state = PG_INTERFACE_UNHEARD;
    (*last)->detail.broker_lost = broker_lost;
}

bool pg_link_faults_lack_probe_since(const pg_link_faults *self, int64_t time) {
    for (const pg_link_status *link = self->statuses.links;
         link != self->statuses.links + self->statuses.count; link++)
        if (link->catching_up || (link->state == PG_INTERFACE_UNHEARD &&
                                  llabs(self->end - link->lag - time) <= SHORTEST_SILENCE * PG_SECOND))
            return true;
    return false;
}

void pg_link_faults_find(pg_link_faults *self, int64_t end, pg_findings *findings) {
    pg_link_table_read(self->table, self->source, PG_ALL_THAT_WAS_READ, &self->statuses);
    self->end = end;
    self->broker_down = *self->statuses.broker.trouble ? self->broker_down + 1 : 0;
    self->probes_excused =
        self->broker_down ? RECONNECTING : self->probes_excused - (self->probes_excused > 0);
    pg_finding *unheard = NULL;
    for (uint32_t at = 0; at < self->statuses.count; at++) {
        const uint32_t number = self->statuses.by_name[at];
        watched_link *const link = &self->links[number];
        second now = {link, &self->statuses.links[number], number, end, {0}, findings};
        for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++)
            pg_counter_add(&now.all, link->now[direction]);
        /* A probe watches its own links. */
        const bool down = now.status->remote ? now.status->state == PG_INTERFACE_UNHEARD
                                             : now.status->live && now.status->state != PG_INTERFACE_UP;
        link->down = down ? link->down + 1 : 0;
        if (now.status->remote)
            look_for_lost_probe(self, &now, &unheard);
        else if (link->down >= DOWN)
            add_finding(&now, PG_LINK_DOWN, link->down);
        if (link->down || now.status->repeated || now.status->remote)
            link->silent = 0;
        else
            look_for_silence(&now);
        look_for_full(&now);
        memset(link->now, 0, sizeof link->now);
    }
}
