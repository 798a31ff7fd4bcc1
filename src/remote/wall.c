#include <stdlib.h>
#include <string.h>

#include "portglow/base/text.h"
#include "portglow/base/time_sum.h"
#include "wall_state.h"

pg_probe *pg_wall_find_probe(pg_wall *self, const char *name) {
    uint32_t low = 0;
    for (uint32_t high = self->probe_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        const int order = strcmp(self->probes[middle]->name, name);
        if (order == 0)
            return self->probes[middle];
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    if (self->probe_count == PG_MOST_PROBES)
        return NULL;
    memmove((void *)(self->probes + low + 1), (void *)(self->probes + low),
            (self->probe_count++ - low) * sizeof(pg_probe *));
    pg_probe *probe = self->probes[low] = pg_alloc(1, sizeof *probe);
    snprintf(probe->name, sizeof probe->name, "%s", name);
    return probe;
}

/* While the wall itself is behind, it cannot tell. */
static bool is_behind(const pg_wall *self) {
    return !self->at_end && self->clock.present - self->stream_time > PG_LONGEST_WAIT;
}

bool pg_wall_finds_silent(const pg_wall *self, const pg_probe *probe) {
    return !is_behind(self) && self->clock.present - PG_MAX(probe->heard, self->started) > PG_PROBE_SILENCE;
}

bool pg_wall_check_complete(pg_wall *self, pg_error *error) {
    pg_worker_lock(&self->reader);
    int64_t counted_to = self->stream_time;
    for (uint32_t at = 0; at < self->probe_count; at++)
        if (self->probes[at]->first)
            counted_to = PG_MIN(counted_to, self->probes[at]->first->to);
    const bool complete = self->clock.present - counted_to <= PG_PROBE_SILENCE;
    pg_worker_unlock(&self->reader);
    return complete ||
           pg_fail(error, "the wall had not read the stream to its end, so the counts are incomplete: "
                          "see that the broker can be reached, and let the wall run for longer");
}

static bool is_retired(const pg_wall *self, const pg_probe *probe) {
    return self->clock.present - probe->heard > PG_PROBE_RETIRED;
}

/* A probe with no packets tells of them once a second. */
static void describe_link(const pg_wall *self, const pg_wall_link *known, pg_link_status *link) {
    const pg_probe *probe = known->probe;
    const bool silent = pg_wall_finds_silent(self, probe);
    link->live = link->remote = true;
    link->state = silent ? PG_INTERFACE_UNHEARD : known->status.state;
    link->mirror = known->status.mirror;
    link->repeated = known->status.repeated;
    link->capacity = known->status.capacity;
    link->drops = known->status.drops;
    link->clock_offset = probe->clock_offset;
    link->lag = PG_MAX(self->clock.present - probe->reached, 0);
    link->catching_up = !silent && link->lag > PG_SECOND + PG_LONGEST_WAIT;
    link->gaps = probe->gaps;
    if (silent || link->catching_up)
        pg_link_gaps_add(&link->gaps, probe->counted_to, self->clock.present);
}

static void describe_links(void *context, pg_link_list *list) {
    pg_wall *self = context;
    list->broker.role = PG_ROLE_WALL;
    if (self->desc.broker)
        pg_broker_describe(self->desc.broker, &list->broker);
    pg_worker_lock(&self->reader);
    list->broker.refused = self->refused;
    pg_text_clean(list->broker.last_refused, sizeof list->broker.last_refused, self->last_refused.text);
    for (uint32_t number = 0; number < list->count; number++)
        if (self->links[number].probe && !is_retired(self, self->links[number].probe))
            describe_link(self, &self->links[number], &list->links[number]);
        else if (list->links[number].live)
            list->links[number].gaps = self->own_gaps;
    pg_worker_unlock(&self->reader);
}

void pg_wall_describe(pg_wall *self, pg_source_status *status) {
    pg_broker_status broker = {0};
    if (self->desc.broker)
        pg_broker_describe(self->desc.broker, &broker);
    uint32_t probes = 0, silent = 0;
    pg_label first_silent = {""}, twin = {""};
    pg_worker_lock(&self->reader);
    for (uint32_t at = 0; at < self->probe_count; at++) {
        const pg_probe *probe = self->probes[at];
        probes += !is_retired(self, probe);
        if (!is_retired(self, probe) && pg_wall_finds_silent(self, probe) && !silent++)
            first_silent = pg_format("%s", probe->name);
        if (probe->twin_heard && self->clock.present - probe->twin_heard < PG_PROBE_SILENCE)
            twin = pg_format("%s", probe->name);
    }
    for (const pg_wall_link *link = self->links; link != self->links + PG_MOST_LINKS; link++)
        if (link->probe && link->status.drops.known) {
            status->drops_known = true;
            status->dropped = pg_drops_sum(status->dropped, link->status.drops.count);
        }
    pg_worker_unlock(&self->reader);
    const size_t used = strlen(status->name);
    snprintf(status->name + used, sizeof status->name - used, "%s%u %s", used ? ", " : "", probes,
             probes == 1 ? "probe" : "probes");
    if (*status->trouble)
        return;
    if (*broker.trouble)
        snprintf(status->trouble, sizeof status->trouble, "the broker is out of reach");
    else if (silent == 1)
        snprintf(status->trouble, sizeof status->trouble, "%s is silent", first_silent.text);
    else if (silent)
        snprintf(status->trouble, sizeof status->trouble, "%u probes are silent", silent);
    else if (*twin.text)
        snprintf(status->trouble, sizeof status->trouble, "two probes are called %s", twin.text);
}

pg_wall *pg_wall_create(const pg_wall_desc *desc) {
    pg_wall *self = pg_alloc(1, sizeof *self);
    self->desc = *desc;
    self->cells = pg_address_cells_digest(&desc->rules->cells, &desc->rules->local);
    self->probes = pg_alloc(PG_MOST_PROBES, sizeof(pg_probe *));
    pthread_mutex_init(&self->adding, NULL);
    pg_worker_init(&self->reader, pg_wall_read, self);
    pg_link_table_set_describer(desc->links, describe_links, self);
    return self;
}

void pg_wall_reset(void *wall) {
    pg_wall *self = wall;
    while (self->probe_count > 0)
        pg_probe_destroy(self->probes[--self->probe_count]);
    memset(self->links, 0, sizeof self->links);
    self->joined = 0;
    self->next = (pg_stream_position){0};
    self->own_gaps.count = 0;
}

void pg_wall_destroy(pg_wall *self) {
    if (!self)
        return;
    pg_link_table_set_describer(self->desc.links, NULL, NULL);
    pg_worker_stop(&self->reader);
    pg_wall_reset(self);
    pthread_mutex_destroy(&self->adding);
    free((void *)self->probes);
    free(self);
}

void pg_wall_start(pg_wall *self, int64_t stopped, int64_t time, int64_t origin) {
    pg_worker_lock(&self->reader);
    self->clock = (pg_wall_clock){time, origin};
    self->started = time;
    self->stream_time = -PG_HISTORY_SPAN;
    self->joined = self->joined ? self->joined : origin + time;
    pg_link_gaps_add(&self->own_gaps, stopped, time);
    if (self->desc.broker)
        pg_worker_wake(&self->reader);
    pg_worker_unlock(&self->reader);
}

void pg_wall_set_present(pg_wall *self, int64_t time, int64_t origin) {
    pg_worker_lock(&self->reader);
    self->clock = (pg_wall_clock){time, origin};
    pg_worker_unlock(&self->reader);
}

void pg_wall_hold(void *wall, bool held) {
    (held ? pthread_mutex_lock : pthread_mutex_unlock)(&((pg_wall *)wall)->adding);
}

/* What is queued will be read again. */
static pg_stream_position first_uncounted(const pg_wall *self) {
    pg_stream_position first = self->next;
    for (uint32_t at = 0; at < self->probe_count; at++) {
        const pg_arrival *queued = self->probes[at]->first;
        if (!queued)
            continue;
        first.stored = PG_MIN(first.stored, queued->position.stored);
        first.sequence =
            queued->position.created == first.created ? PG_MIN(first.sequence, queued->position.sequence) : 0;
    }
    return first;
}

static void serialize_stamp(int64_t *stamp, pg_serial *serial) {
    *stamp = (int64_t)pg_serial_number(serial, (uint64_t)PG_MAX(*stamp, 0), PG_LATEST_TIME);
}

static void serialize_probe(pg_wall *self, pg_probe *probe, pg_serial *serial) {
    pg_probe_serialize(probe, serial);
    uint32_t count = 0;
    for (uint32_t number = 0; number < PG_MOST_LINKS; number++)
        count += self->links[number].probe == probe;
    count = (uint32_t)pg_serial_number(serial, count, PG_MOST_LINKS);
    for (uint32_t number = 0; count > 0; count--, number++) {
        while (!serial->reading && self->links[number].probe != probe)
            number++;
        self->links[pg_serial_number(serial, number, PG_MOST_LINKS - 1)].probe = probe;
    }
}

void pg_wall_serialize(void *wall, pg_serial *serial) {
    pg_wall *self = wall;
    pg_worker_lock(&self->reader);
    pg_stream_position position = first_uncounted(self);
    serialize_stamp(&position.created, serial);
    position.sequence = pg_serial_number(serial, position.sequence, INT64_MAX);
    serialize_stamp(&position.stored, serial);
    pg_link_gaps gaps = self->own_gaps;
    int64_t joined = self->joined;
    serialize_stamp(&joined, serial);
    pg_link_gaps_serialize(&gaps, serial);
    if (serial->reading) {
        self->next = position;
        self->joined = joined;
        self->own_gaps = gaps;
    }
    const uint64_t count = pg_serial_number(serial, self->probe_count, PG_MOST_PROBES);
    for (uint32_t at = 0; at < count && !serial->failed; at++) {
        if (serial->reading)
            self->probes[self->probe_count++] = pg_alloc(1, sizeof(pg_probe));
        serialize_probe(self, self->probes[at], serial);
        serial->failed |= at && strcmp(self->probes[at - 1]->name, self->probes[at]->name) >= 0;
    }
    pg_worker_unlock(&self->reader);
}
