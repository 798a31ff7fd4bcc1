#include "mailbox.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/text.h"

struct pg_mailbox {
    pg_source_kind kind;
    bool repeatable; /* on the caller's clock, where every order counts */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake;
    pg_order *orders;
    uint32_t order_count, order_room;
    bool closed;
    pg_player_status status;
    pg_error fault;
};

pg_mailbox *pg_mailbox_create(const pg_player_desc *desc) {
    pg_mailbox *mailbox = pg_alloc(1, sizeof(pg_mailbox));
    mailbox->kind = desc->lanes->list[0]->kind;
    mailbox->repeatable = desc->clock != NULL;
    mailbox->status.speed = desc->speed;
    mailbox->status.paused = desc->paused;
    pthread_mutex_init(&mailbox->mutex, NULL);
    pthread_cond_init(&mailbox->wake, NULL);
    return mailbox;
}

void pg_mailbox_destroy(pg_mailbox *mailbox) {
    pthread_cond_destroy(&mailbox->wake);
    pthread_mutex_destroy(&mailbox->mutex);
    free(mailbox->orders);
    free(mailbox);
}

static void foretell(pg_mailbox *mailbox, const pg_order *order) {
    pg_player_status *status = &mailbox->status;
    const bool to_present =
        !pg_can_read_again(mailbox->kind) && (order->kind == PG_ORDER_END || order->kind == PG_ORDER_RESET);
    if (order->kind == PG_ORDER_PAUSE || order->kind == PG_ORDER_STEP)
        status->paused = true;
    if (order->kind == PG_ORDER_PLAY || to_present)
        status->paused = false;
    if (order->kind == PG_ORDER_SPEED)
        status->speed = order->speed;
    if (order->kind == PG_ORDER_SEEK || order->kind == PG_ORDER_END)
        status->time = order->time;
    if (order->kind == PG_ORDER_SEEK || order->kind == PG_ORDER_END ||
        order->kind == PG_ORDER_NEXT_ACTIVITY) {
        status->seeking = true;
        status->ended = false;
    }
}

void pg_mailbox_give(pg_mailbox *mailbox, pg_order order) {
    pthread_mutex_lock(&mailbox->mutex);
    if (!mailbox->closed) {
        /* Dragging along the timeline asks for many seeks, of which only the last matters. */
        if (!mailbox->repeatable && order.kind == PG_ORDER_SEEK && mailbox->order_count > 0 &&
            mailbox->orders[mailbox->order_count - 1].kind == PG_ORDER_SEEK)
            mailbox->order_count--;
        if (mailbox->order_count == mailbox->order_room) {
            mailbox->order_room = 2 * mailbox->order_room + 16;
            mailbox->orders = pg_realloc(mailbox->orders, mailbox->order_room, sizeof(pg_order));
        }
        mailbox->orders[mailbox->order_count++] = order;
        foretell(mailbox, &order);
        pthread_cond_signal(&mailbox->wake);
    }
    pthread_mutex_unlock(&mailbox->mutex);
}

pg_player_status pg_mailbox_status(pg_mailbox *mailbox) {
    pthread_mutex_lock(&mailbox->mutex);
    pg_player_status status = mailbox->status;
    if (status.failed)
        pg_text_clean(status.fault, sizeof status.fault, mailbox->fault.text);
    pthread_mutex_unlock(&mailbox->mutex);
    return status;
}

bool pg_mailbox_result(pg_mailbox *mailbox, pg_error *error) {
    pthread_mutex_lock(&mailbox->mutex);
    const bool failed = mailbox->status.failed;
    if (failed)
        *error = mailbox->fault;
    pthread_mutex_unlock(&mailbox->mutex);
    return !failed;
}

bool pg_mailbox_close(pg_mailbox *mailbox) {
    pthread_mutex_lock(&mailbox->mutex);
    const bool first = !mailbox->closed;
    mailbox->closed = true;
    mailbox->order_count = 0;
    pthread_cond_signal(&mailbox->wake);
    pthread_mutex_unlock(&mailbox->mutex);
    return first;
}

bool pg_mailbox_take(pg_mailbox *mailbox, pg_order *order) {
    pthread_mutex_lock(&mailbox->mutex);
    const bool found = mailbox->order_count > 0;
    if (found) {
        *order = mailbox->orders[0];
        memmove(mailbox->orders, mailbox->orders + 1, --mailbox->order_count * sizeof(pg_order));
    }
    pthread_mutex_unlock(&mailbox->mutex);
    return found;
}

bool pg_mailbox_wait(pg_mailbox *mailbox, int64_t wait) {
    pthread_mutex_lock(&mailbox->mutex);
    if (wait > 0 && mailbox->order_count == 0 && !mailbox->closed)
        pg_thread_wait(&mailbox->wake, &mailbox->mutex, wait);
    const bool open = !mailbox->closed;
    pthread_mutex_unlock(&mailbox->mutex);
    return open;
}

/* What callers have asked for stands in the status until the driver has heard of it. */
void pg_mailbox_publish(pg_mailbox *mailbox, const pg_driver *driver) {
    pg_player_status status = driver->status;
    pthread_mutex_lock(&mailbox->mutex);
    status.paused = mailbox->status.paused;
    if (mailbox->kind != PG_SOURCE_LIVE || mailbox->order_count > 0)
        status.speed = mailbox->status.speed;
    if (mailbox->order_count > 0 && mailbox->status.seeking) {
        status.seeking = true;
        status.time = mailbox->status.time;
        status.ended = false;
    }
    if (status.failed && !mailbox->status.failed)
        mailbox->fault = driver->fault;
    mailbox->status = status;
    pthread_mutex_unlock(&mailbox->mutex);
}
