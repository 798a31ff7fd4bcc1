#include "clock.h"

#include <string.h>

#include "portglow/base/time_sum.h"

#define STEP PG_SECOND /* a stamp further than this from the clock needs explaining */
#define LASTING_SPAN (10 * PG_SECOND)
#define YEAR (PG_SECOND * 86400 * 365)
#define LATEST (INT64_C(1) << 62) /* of one pass: some 146 years */

enum { LASTING_PACKETS = 1000 };

static bool has_one_interface(const pg_batch *batch) {
    if (batch->clocks)
        return memcmp(batch->clocks, batch->clocks + 1, batch->count - 1) == 0;
    uint32_t others = 0;
#pragma GCC unroll 8
    for (uint32_t index = 0; index < batch->count; index++)
        others |= batch->descriptors[index].interface ^ batch->descriptors->interface;
    return others == 0;
}

/* The union of the bits of every step. One back wraps round to a large number. */
static uint64_t all_steps(const int64_t *stamps, size_t count) {
    typedef uint64_t pair __attribute__((vector_size(2 * sizeof(uint64_t))));
    pair steps = {(uint64_t)stamps[count - 1] - (uint64_t)stamps[count - PG_MIN(count, 2)]};
#pragma GCC unroll 4
    for (size_t index = 0; index + 2 < count; index += 2) {
        pair before, after;
        memcpy(&before, stamps + index, sizeof before);
        memcpy(&after, stamps + index + 1, sizeof after);
        steps |= after - before;
    }
    return steps[0] | steps[1];
}

pg_stamp_summary pg_clock_summarize(const pg_batch *batch, int64_t *room) {
    const int64_t *const stamps = batch->stamps;
    if (!has_one_interface(batch))
        return (pg_stamp_summary){0};
    /* Steps of half a second or so take the longer way below. */
    if (all_steps(stamps, batch->count) <= STEP)
        return (pg_stamp_summary){true, *stamps, stamps};

    pg_stamp_summary summary = {true, *stamps, room};
    int64_t highest = *stamps;
    for (uint32_t index = 0; index < batch->count; index++) {
        summary.regular &= (uint64_t)stamps[index] - (uint64_t)highest + STEP <= 2 * STEP;
        summary.lowest = PG_MIN(summary.lowest, stamps[index]);
        room[index] = highest = PG_MAX(highest, stamps[index]);
    }
    return summary;
}

static int64_t time_of(int64_t stamp, int64_t offset) {
    const int64_t time = pg_stamp_sum(stamp, -offset);
    return PG_CLAMP(time, -LATEST + 1, LATEST);
}

bool pg_clock_time_regular(pg_clock *clock, const pg_batch *batch, const pg_stamp_summary *summary,
                           pg_batch_times *times) {
    const uint32_t number = pg_batch_clock(batch, 0);
    pg_interface_clock *own = &clock->interfaces[number];
    if (!summary->regular || batch->file != clock->file || number >= clock->interface_count || !own->known)
        return false;
    const int64_t highest = summary->highest[batch->count - 1], end = time_of(highest, own->offset);
    if (summary->lowest < own->highest - STEP || time_of(summary->lowest, own->offset) < clock->time - STEP ||
        time_of(*batch->stamps, own->offset) > clock->time + STEP || end >= LATEST)
        return false;
    *times = (pg_batch_times){summary->highest, -own->offset, clock->time, NULL, clock->origin};
    own->highest = PG_MAX(own->highest, highest);
    own->behind_itself.packets = own->behind_others.packets = 0;
    clock->time = PG_MAX(clock->time, end);
    return true;
}

static void set_offset(pg_clock *clock, uint32_t number, int64_t stamp, int64_t offset) {
    clock->interfaces[number] =
        (pg_interface_clock){.known = true, .offset = offset, .first = stamp, .highest = stamp};
    if (clock->lead == PG_MOST_BATCH_INTERFACES)
        clock->lead = number;
    if (clock->lead == number)
        clock->origin = offset;
}

/* The interface goes on from the present, at this stamp. */
static void anchor(pg_clock *clock, uint32_t number, int64_t stamp) {
    set_offset(clock, number, stamp, stamp - clock->time);
}

static void begin_file(pg_clock *clock, uint32_t file, const pg_batch *batch) {
    clock->file = file;
    clock->interface_count = 0;
    clock->lead = PG_MOST_BATCH_INTERFACES;
    if (clock->running && batch->overlap_start && file == batch->file) {
        clock->furthest = PG_MAX(clock->furthest, clock->time);
        clock->time = PG_CLAMP(time_of(batch->overlap_start, clock->origin), 0, clock->time);
    }
}

static int64_t offset_of(const pg_clock *clock, uint32_t number) {
    const bool known = number < clock->interface_count && clock->interfaces[number].known;
    return known ? clock->interfaces[number].offset : clock->origin;
}

/* What the packets after a step forward say of it. */
typedef struct lookahead {
    uint32_t own, own_back, others, others_back;
    bool complete;
} lookahead;

static bool joins_others(const pg_clock *clock, const pg_interface_clock *own) {
    return !own->known && clock->lead != PG_MOST_BATCH_INTERFACES;
}

/* A file that overlaps the last, or starts again, says nothing of a step in that one. */
static bool starts_afresh(const pg_clock *clock, const pg_clock_input *input, uint32_t packet) {
    return input->files && input->files[packet] != input->files[packet - 1] &&
           (input->batch->overlap_start ||
            time_of(input->batch->stamps[packet], clock->origin) <= clock->time);
}

/* "Back" is nearer to where the clock is than to where the step would take it. A new interface may begin with
 * a burst, so the look goes further, until another is heard. */
static lookahead look_ahead(const pg_clock *clock, const pg_clock_input *input, uint32_t packet,
                            int64_t step) {
    const pg_batch *batch = input->batch;
    const uint32_t stepper = pg_batch_clock(batch, packet);
    const bool joins = joins_others(clock, &clock->interfaces[stepper]);
    lookahead seen = {.complete = true};
    for (uint32_t distance = 1;
         distance <= (joins && !seen.others ? PG_CLOCK_LONGEST_LOOKAHEAD : PG_CLOCK_LOOKAHEAD); distance++) {
        const uint32_t later = packet + distance;
        if (later == batch->count)
            seen.complete = input->last;
        if (later == batch->count || starts_afresh(clock, input, later))
            break;
        const uint32_t number = pg_batch_clock(batch, later);
        const int64_t ahead = time_of(batch->stamps[later], offset_of(clock, number)) - clock->time;
        const bool back = ahead <= step / 2 && -ahead <= PG_CLAMP(step / 2, STEP, LASTING_SPAN);
        const bool own = number == stepper;
        seen.own += own;
        seen.own_back += own && back && distance <= PG_CLOCK_LOOKAHEAD;
        seen.others += !own;
        seen.others_back += !own && back;
    }
    return seen;
}

typedef enum step_verdict { UNDECIDED, STRAY, CLOCK_OFF, FOLLOWED } step_verdict;

static step_verdict judge_step(const pg_clock *clock, const pg_clock_input *input, uint32_t packet,
                               int64_t step) {
    const pg_interface_clock *own = &clock->interfaces[pg_batch_clock(input->batch, packet)];
    const lookahead seen = look_ahead(clock, input, packet, step);
    /* After one stamp alone, or zeroes, there is no telling where the stamps were: the majority decides. */
    if (own->known && own->highest == own->first && step >= YEAR)
        return !seen.complete ? UNDECIDED : seen.own_back * 2 > seen.own ? STRAY : CLOCK_OFF;
    const bool off = seen.others_back || (joins_others(clock, own) && !seen.others && step >= YEAR);
    return seen.own_back ? STRAY : !seen.complete ? UNDECIDED : off ? CLOCK_OFF : FOLLOWED;
}

/* No one jump within the run counts for its whole span, or a zeroed stamp and a late one would. */
static void extend_run(pg_late_run *run, bool late, int64_t stamp, int64_t time) {
    if (!late) {
        run->packets = 0;
    } else if (run->packets++ == 0) {
        *run = (pg_late_run){1, stamp, 0, time};
    } else if (stamp > run->highest) {
        run->span += PG_MIN(stamp - run->highest, LASTING_SPAN / 2);
        run->highest = stamp;
    }
}

/* For a packet that is no step forward, or one that is followed. */
static void follow(pg_clock *clock, uint32_t number, int64_t stamp, int64_t time) {
    pg_interface_clock *own = &clock->interfaces[number];
    pg_late_run *itself = &own->behind_itself, *others = &own->behind_others;
    extend_run(itself, stamp < own->highest - STEP, stamp, clock->time);
    extend_run(others, !itself->packets && time < clock->time - STEP, stamp, clock->time);
    own->highest = PG_MAX(own->highest, stamp);
    clock->time = PG_MAX(clock->time, time);
    if (itself->packets && (itself->packets >= LASTING_PACKETS || itself->span >= LASTING_SPAN)) {
        anchor(clock, number, stamp);
    } else if (others->packets && others->span >= LASTING_SPAN) {
        /* Trailing the others does no harm while they move the clock. */
        others->packets = 0;
        if (clock->time - others->began < LASTING_SPAN / 2)
            anchor(clock, number, stamp);
    }
}

static bool time_packet(pg_clock *clock, const pg_clock_input *input, uint32_t packet) {
    const uint32_t number = pg_batch_clock(input->batch, packet);
    const int64_t stamp = input->batch->stamps[packet];
    const uint32_t file = input->files ? input->files[packet] : input->batch->file;
    if (file != clock->file || !clock->running)
        begin_file(clock, file, input->batch);
    if (!clock->running)
        clock->origin = clock->first_stamp = stamp;
    clock->running = true;
    while (clock->interface_count <= number)
        clock->interfaces[clock->interface_count++] = (pg_interface_clock){0};

    const bool known = clock->interfaces[number].known;
    const int64_t time = time_of(stamp, offset_of(clock, number));
    const step_verdict verdict = time > clock->time + STEP
                                     ? judge_step(clock, input, packet, time - clock->time)
                                 : !known && time < clock->time - STEP ? CLOCK_OFF
                                                                       : FOLLOWED;
    if (verdict == CLOCK_OFF) {
        anchor(clock, number, stamp);
        if (clock->time == 0 && clock->furthest == 0)
            clock->first_stamp = clock->origin;
    } else if (verdict == FOLLOWED) {
        if (!known)
            set_offset(clock, number, stamp, clock->origin);
        follow(clock, number, stamp, time);
    }
    return verdict != UNDECIDED;
}

uint32_t pg_clock_time_each(pg_clock *clock, const pg_clock_input *input, int64_t *times, int64_t *origins) {
    uint32_t packet = 0;
    for (; packet < input->batch->count && time_packet(clock, input, packet); packet++) {
        times[packet] = clock->time;
        origins[packet] = clock->origin;
    }
    return packet;
}
