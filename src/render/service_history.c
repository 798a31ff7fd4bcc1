#include "service_history.h"

enum { PREFETCH_AHEAD = 2 /* buckets */ };

typedef struct kept_rate {
    uint64_t identity; /* of the port, the unit and the step's history */
    float rate;
} kept_rate;

/* The port that had a row last time finds its rates there. Any other only finds that they are not its own. */
typedef struct kept_row {
    uint64_t subject, used;
    kept_rate steps[PG_MOST_STEPS]; /* a ring */
} kept_row;

struct pg_service_history {
    uint64_t uses;
    kept_row rows[2 * PG_MOST_CHARTED];
};

pg_service_history *pg_service_history_create(void) {
    return pg_alloc(1, sizeof(pg_service_history));
}

static kept_row *find_row(pg_service_history *self, uint64_t subject) {
    kept_row *found = self->rows;
    for (kept_row *row = self->rows; row < self->rows + PG_COUNT(self->rows) && found->subject != subject;
         row++)
        if (row->subject == subject || row->used < found->used)
            found = row;
    found->subject = subject;
    found->used = ++self->uses;
    return found;
}

/* The ports' keys in order, and the port that each adds to. */
typedef struct key_list {
    uint32_t count, keys[PG_MOST_LOOKED_UP];
    uint8_t ports[PG_MOST_LOOKED_UP];
} key_list;

static key_list list_keys(const pg_top_list *ports, pg_sides sides) {
    _Static_assert(PG_MOST_CHARTED * PG_PORT_SIDES <= PG_MOST_LOOKED_UP, "a port has one transport");
    key_list list = {0};
    for (uint32_t port = 0; port < ports->count; port++) {
        pg_key_range ranges[PG_MOST_PICK_RANGES];
        for (uint32_t range = pg_pick_keys(pg_top_pick(&ports->list[port], sides), ranges); range-- > 0;) {
            uint32_t at = list.count++;
            for (; at > 0 && list.keys[at - 1] > ranges[range].first; at--) {
                list.keys[at] = list.keys[at - 1];
                list.ports[at] = list.ports[at - 1];
            }
            list.keys[at] = ranges[range].first;
            list.ports[at] = (uint8_t)port;
        }
    }
    return list;
}

/* Adds to a rate for each port. */
static void read_step(const pg_frame *frame, pg_span span, uint32_t step, pg_step_history history,
                      const key_list *list, float *rates) {
    const pg_model_copy *model = frame->model;
    for (uint32_t at = history.first_bucket; at < history.first_bucket + history.bucket_count; at++) {
        pg_counter counters[PG_MOST_LOOKED_UP];
        pg_bucket_prefetch(model->history[PG_MIN(at + PREFETCH_AHEAD, model->history_count - 1)].bucket);
        pg_bucket_look_up(model->history[at].bucket, list->keys, list->count, counters);
        const float weight = pg_span_weight(span, step, model->history[at].info);
        for (uint32_t key = 0; key < list->count; key++)
            rates[list->ports[key]] += pg_total_amount(counters[key], frame->view->unit) * weight;
    }
}

void pg_service_history_read(const pg_frame *frame, pg_span span, const pg_top_list *ports, pg_sides sides,
                             float (*values)[PG_MOST_STEPS]) {
    const key_list list = list_keys(ports, sides);
    kept_row *rows[PG_MOST_CHARTED];
    for (uint32_t at = 0; at < ports->count; at++) {
        const pg_top *top = &ports->list[at];
        const uint64_t subject = top->port | top->transport << 16 | sides << 20 | frame->view->unit << 24;
        rows[at] = find_row(frame->service_history, pg_random(&(uint64_t){subject}));
    }
    pg_step_history steps[PG_MOST_STEPS];
    pg_span_history(frame->model, span, steps);
    for (uint32_t step = 0; step < span.count; step++) {
        const int64_t slot = (span.first + step) % PG_MOST_STEPS;
        float rates[PG_MOST_CHARTED] = {0};
        bool kept = true;
        for (uint32_t at = 0; at < ports->count; at++)
            kept &= rows[at]->steps[slot].identity == (steps[step].identity ^ rows[at]->subject);
        if (!kept)
            read_step(frame, span, step, steps[step], &list, rates);
        for (uint32_t at = 0; at < ports->count; at++) {
            if (!kept)
                rows[at]->steps[slot] = (kept_rate){steps[step].identity ^ rows[at]->subject, rates[at]};
            values[at][step] = rows[at]->steps[slot].rate;
        }
    }
}
