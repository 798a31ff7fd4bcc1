#include "batch_order.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RANGES = 4096, MOST_HELD = 64 << 20 /* bytes */, LONGEST_WAIT = 1 << 23 /* packets */ };

typedef struct range {
    uint64_t first, end;
} range;

struct pg_batch_order {
    pthread_mutex_t lock;
    TAILQ_HEAD(held_list, pg_held) held;
    size_t held_size;
    uint64_t given_up; /* the end of the last gap that is no longer waited for */
    uint32_t count;
    range scanned[MOST_RANGES]; /* in order, with gaps between. The first starts at 0, and may be empty */
};

pg_batch_order *pg_batch_order_create(void) {
    pg_batch_order *order = pg_alloc(1, sizeof *order);
    pthread_mutex_init(&order->lock, NULL);
    TAILQ_INIT(&order->held);
    order->count = 1;
    return order;
}

void pg_batch_order_destroy(pg_batch_order *order) {
    for (pg_held *held = TAILQ_FIRST(&order->held), *next; held; held = next) {
        next = TAILQ_NEXT(held, in_order);
        free(held);
    }
    pthread_mutex_destroy(&order->lock);
    free(order);
}

static void add_range(pg_batch_order *order, range added) {
    range *const list = order->scanned;
    uint32_t after = order->count;
    while (after > 0 && list[after - 1].first > added.end)
        after--;
    uint32_t from = after;
    for (; from > 0 && list[from - 1].end >= added.first; from--)
        added = (range){PG_MIN(added.first, list[from - 1].first), PG_MAX(added.end, list[from - 1].end)};
    memmove(list + from + 1, list + after, (order->count - after) * sizeof *list);
    list[from] = added;
    order->count = from + 1 + order->count - after;
}

static void give_up_before(pg_batch_order *order, uint64_t packet) {
    if (packet <= order->scanned[0].end)
        return;
    order->given_up = packet;
    add_range(order, (range){0, packet});
}

pg_turn pg_batch_order_scanned(pg_batch_order *order, uint64_t first_packet, uint32_t count) {
    pthread_mutex_lock(&order->lock);
    add_range(order, (range){first_packet, first_packet + count});
    const pg_turn turn = first_packet < order->given_up          ? PG_TURN_LATE
                         : first_packet <= order->scanned[0].end ? PG_TURN_NOW
                                                                 : PG_TURN_EARLY;
    if (order->count == MOST_RANGES)
        give_up_before(order, order->scanned[1].first);
    pthread_mutex_unlock(&order->lock);
    return turn;
}

void pg_batch_order_hold(pg_batch_order *order, pg_held *held) {
    pthread_mutex_lock(&order->lock);
    pg_held *before = TAILQ_LAST(&order->held, held_list);
    while (before && before->first_packet > held->first_packet)
        before = TAILQ_PREV(before, held_list, in_order);
    if (before)
        TAILQ_INSERT_AFTER(&order->held, before, held, in_order);
    else
        TAILQ_INSERT_HEAD(&order->held, held, in_order);
    order->held_size += sizeof *held + held->size;
    pthread_mutex_unlock(&order->lock);
}

pg_held *pg_batch_order_release(pg_batch_order *order) {
    pthread_mutex_lock(&order->lock);
    pg_held *held = TAILQ_FIRST(&order->held);
    if (held && (order->held_size > MOST_HELD ||
                 order->scanned[order->count - 1].end - held->first_packet > LONGEST_WAIT))
        give_up_before(order, held->first_packet);
    if (held && held->first_packet <= order->scanned[0].end) {
        TAILQ_REMOVE(&order->held, held, in_order);
        order->held_size -= sizeof *held + held->size;
    } else {
        held = NULL;
    }
    pthread_mutex_unlock(&order->lock);
    return held;
}
