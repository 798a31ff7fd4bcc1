#include "wall_probe.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/time_sum.h"
#include "portglow/counters/delta_encoding.h"
#include "portglow/store/model.h"

/* A probe's ticks keep their places among the wall's until its clock is this far from them, so that jitter
 * does not put two in one. */
#define DRIFT (60 * PG_MILLISECOND)
#define SHORTEST_GAP (5 * PG_TICK)

void pg_arrival_destroy(pg_arrival *arrival) {
    pg_record_clear(&arrival->record);
    free((void *)arrival->missed.entries);
    free(arrival);
}

void pg_probe_destroy(pg_probe *probe) {
    for (pg_arrival *next; probe->first; probe->first = next) {
        next = probe->first->next;
        pg_arrival_destroy(probe->first);
    }
    while (probe->run_count > 0)
        free((void *)probe->runs[--probe->run_count].totals.entries);
    free(probe->runs);
    free(probe);
}

/* Both clocks are compared with the broker's, which also serves for a message that is days old. */
void pg_probe_hear(pg_probe *probe, int64_t sent, const pg_delivery *delivery, pg_wall_clock clock) {
    pg_clock_offset_add(&probe->to_broker, sent, delivery->position.stored);
    probe->clock_offset = -pg_stamp_sum(pg_clock_offset_value(&probe->to_broker), delivery->clock_offset);
    probe->heard = PG_MIN(delivery->position.stored + delivery->clock_offset - clock.origin, clock.present);
}

static int64_t nearest_tick(int64_t time) {
    return (time + (time < 0 ? -PG_TICK / 2 : PG_TICK / 2)) / PG_TICK * PG_TICK;
}

void pg_probe_queue(pg_probe *probe, pg_arrival *arrival, pg_wall_clock clock) {
    const pg_record_head *head = &arrival->record.head;
    const int64_t length = head->ticks * PG_TICK;
    const int64_t own = pg_stamp_sum(pg_stamp_sum(head->stamp, -probe->clock_offset), -clock.origin);
    const int64_t exact = PG_CLAMP(own, -PG_HISTORY_SPAN, probe->heard + PG_TICK - length);
    int64_t from = pg_stamp_sum(head->stamp, probe->shift);
    if (from < exact - DRIFT || from > exact + DRIFT) {
        from = nearest_tick(exact);
        probe->shift = from - head->stamp;
    }
    arrival->from = nearest_tick(from);
    arrival->to = arrival->from + length;
    arrival->probe = probe;
    probe->reached = arrival->to;
    probe->busy = arrival->record.part_count > 0;
    *(probe->first ? &probe->last->next : &probe->first) = arrival;
    probe->last = arrival;
}

void pg_link_gaps_add(pg_link_gaps *gaps, int64_t from, int64_t to) {
    if (gaps->count == PG_LINK_GAPS)
        memmove(gaps->list, gaps->list + 1, --gaps->count * sizeof *gaps->list);
    gaps->list[gaps->count++] = (struct pg_link_gap){from, to};
}

/* Takes from `left` as much of `less` as it has. Both are in key order. */
static void subtract(pg_delta left, pg_delta less) {
    for (uint32_t at = 0; less.count && at < left.count; at++) {
        pg_counter_update *entry = (pg_counter_update *)&left.entries[at];
        const pg_counter_update *same = pg_delta_first_from(less, entry->key);
        if (same == less.entries + less.count || same->key != entry->key)
            continue;
        entry->counter.packets -= PG_MIN(entry->counter.packets, same->counter.packets);
        entry->counter.bytes -= PG_MIN(entry->counter.bytes, same->counter.bytes);
    }
}

static pg_delta missed_before(const pg_record *record, pg_delta counted) {
    pg_delta missed = pg_delta_copy(record->totals);
    subtract(missed, counted);
    for (uint32_t at = 0; at < record->part_count; at++)
        subtract(missed, record->parts[at].delta);
    pg_delta_keep(&missed, pg_update_has_packets, NULL);
    return missed;
}

/* Moves it to the front, and returns whether it is new. */
static bool bring_run_forward(pg_probe *probe, uint64_t id) {
    uint32_t at = 0;
    while (at < probe->run_count && probe->runs[at].id != id)
        at++;
    const bool is_new = at == probe->run_count;
    if (at == PG_PROBE_RUNS)
        free((void *)probe->runs[--at].totals.entries);
    else if (is_new)
        probe->runs = pg_realloc(probe->runs, ++probe->run_count, sizeof *probe->runs);
    const pg_probe_run run = is_new ? (pg_probe_run){.id = id} : probe->runs[at];
    memmove(probe->runs + 1, probe->runs, at * sizeof run);
    *probe->runs = run;
    return is_new;
}

pg_arrival *pg_probe_take(pg_probe *probe, int64_t joined) {
    pg_arrival *arrival = probe->first;
    probe->first = arrival->next;
    arrival->next = NULL;
    pg_record *record = &arrival->record;
    const uint64_t last_run = probe->last_run;
    const bool is_new = bring_run_forward(probe, record->head.run);
    const bool met_midway = is_new && pg_stamp_sum((int64_t)record->head.run, -probe->clock_offset) < joined;
    pg_probe_run *run = probe->runs;
    if (record->head.end <= run->next) {
        pg_arrival_destroy(arrival);
        return NULL;
    }
    if (!is_new && last_run && last_run != run->id)
        probe->twin_heard = arrival->to;
    probe->last_run = run->id;
    /* A probe that crashed may have merged what it had sent with what it had not. */
    const bool overlaps = record->head.first < run->next;
    while (overlaps && record->part_count > 0)
        free((void *)record->parts[--record->part_count].delta.entries);
    if (record->head.first != run->next && !met_midway)
        arrival->missed = missed_before(record, run->totals);
    const int64_t resumes = overlaps ? arrival->to : arrival->from;
    if (probe->counted_to > 0 && resumes - probe->counted_to >= (arrival->missed.count ? 1 : SHORTEST_GAP))
        pg_link_gaps_add(&probe->gaps, probe->counted_to, resumes);
    probe->counted_to = PG_MAX(probe->counted_to, arrival->to);
    free((void *)run->totals.entries);
    *run = (pg_probe_run){run->id, record->head.end, record->totals};
    record->totals = (pg_delta){0};
    return arrival;
}

static void serialize_time(int64_t *time, pg_serial *serial) {
    *time = (int64_t)pg_serial_number(serial, (uint64_t)PG_MAX(*time, 0), PG_LATEST_TIME);
}

void pg_link_gaps_serialize(pg_link_gaps *gaps, pg_serial *serial) {
    gaps->count = (uint32_t)pg_serial_number(serial, gaps->count, PG_LINK_GAPS);
    for (uint32_t at = 0; at < gaps->count; at++) {
        serialize_time(&gaps->list[at].from, serial);
        serialize_time(&gaps->list[at].to, serial);
    }
}

void pg_probe_serialize(pg_probe *probe, pg_serial *serial) {
    pg_serial_string(serial, probe->name, sizeof probe->name);
    serial->failed |= !pg_probe_name_is_sound(probe->name);
    serialize_time(&probe->counted_to, serial);
    if (serial->reading)
        probe->heard = probe->reached = probe->counted_to;
    pg_link_gaps_serialize(&probe->gaps, serial);
    probe->run_count = (uint32_t)pg_serial_number(serial, probe->run_count, PG_PROBE_RUNS);
    if (serial->reading)
        probe->runs = pg_alloc(probe->run_count, sizeof *probe->runs);
    for (uint32_t at = 0; at < probe->run_count; at++) {
        pg_probe_run *run = &probe->runs[at];
        run->id = pg_serial_number(serial, run->id, UINT64_MAX);
        run->next = pg_serial_number(serial, run->next, UINT64_MAX);
        pg_delta_transfer(&run->totals, serial);
    }
}
