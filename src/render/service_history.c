#include "service_history.h"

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

/* A port's own run comes after its share of a merged one, and replaces it. */
static void take_run(void *counter, const pg_run *run) {
    *(pg_counter *)counter = run->counter;
}

static float read_step(const pg_frame *frame, pg_span span, uint32_t step, pg_step_history history,
                       pg_pick port) {
    pg_key_range ranges[PG_MOST_PICK_RANGES];
    const uint32_t count = pg_pick_keys(port, ranges);
    float rate = 0;
    for (uint32_t at = history.first_bucket; at < history.first_bucket + history.bucket_count; at++) {
        const pg_history_item *item = &frame->model->history[at];
        for (uint32_t range = 0; range < count; range++) {
            pg_counter counter = {0};
            pg_bucket_runs(item->bucket, ranges[range].first, 1, take_run, &counter);
            if (counter.packets)
                rate += pg_rate_amount((pg_rate){(float)counter.packets, (float)counter.bytes},
                                       frame->view->unit) *
                        pg_span_weight(span, step, item->info);
        }
    }
    return rate;
}

void pg_service_history_read(const pg_frame *frame, pg_span span, const pg_top_list *ports, pg_sides sides,
                             float (*values)[PG_MOST_STEPS]) {
    pg_step_history steps[PG_MOST_STEPS];
    pg_span_history(frame->model, span, steps);
    for (uint32_t at = 0; at < ports->count; at++) {
        const pg_top *top = &ports->list[at];
        const uint64_t subject =
            pg_random(&(uint64_t){top->port | top->transport << 16 | sides << 20 | frame->view->unit << 24});
        kept_row *row = find_row(frame->service_history, subject);
        for (uint32_t step = 0; step < span.count; step++) {
            kept_rate *kept = &row->steps[(span.first + step) % PG_MOST_STEPS];
            const uint64_t identity = steps[step].identity ^ subject;
            if (kept->identity != identity)
                *kept =
                    (kept_rate){identity, read_step(frame, span, step, steps[step], pg_top_pick(top, sides))};
            values[at][step] = kept->rate;
        }
    }
}
