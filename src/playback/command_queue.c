#include "command_queue.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/text.h"

struct pg_command_queue {
    pg_source_kind kind;
    bool repeatable; /* on the caller's clock, where every order counts */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake;
    pg_player_command *orders;
    uint32_t order_count, order_room;
    bool closed;
    pg_player_status status;
    pg_error fault;
};

pg_command_queue *pg_command_queue_create(const pg_player_desc *desc) {
    pg_command_queue *queue = pg_alloc(1, sizeof(pg_command_queue));
    queue->kind = desc->queues->list[0]->kind;
    queue->repeatable = desc->clock != NULL;
    queue->status.speed = desc->speed;
    queue->status.paused = desc->paused;
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->wake, NULL);
    return queue;
}

void pg_command_queue_destroy(pg_command_queue *queue) {
    pthread_cond_destroy(&queue->wake);
    pthread_mutex_destroy(&queue->mutex);
    free(queue->orders);
    free(queue);
}

static void foretell(pg_command_queue *queue, const pg_player_command *order) {
    pg_player_status *status = &queue->status;
    const bool to_present = !pg_can_read_again(queue->kind) &&
                            (order->kind == PG_PLAYER_COMMAND_END || order->kind == PG_PLAYER_COMMAND_RESET);
    if (order->kind == PG_PLAYER_COMMAND_PAUSE || order->kind == PG_PLAYER_COMMAND_STEP)
        status->paused = true;
    if (order->kind == PG_PLAYER_COMMAND_PLAY || to_present)
        status->paused = false;
    if (order->kind == PG_PLAYER_COMMAND_SPEED)
        status->speed = order->speed;
    if (order->kind == PG_PLAYER_COMMAND_SEEK || order->kind == PG_PLAYER_COMMAND_END)
        status->time = order->time;
    if (order->kind == PG_PLAYER_COMMAND_SEEK || order->kind == PG_PLAYER_COMMAND_END ||
        order->kind == PG_PLAYER_COMMAND_NEXT_ACTIVITY) {
        status->seeking = true;
        status->ended = false;
    }
}

void pg_command_queue_give(pg_command_queue *queue, pg_player_command order) {
    pthread_mutex_lock(&queue->mutex);
    if (!queue->closed) {
        /* Dragging along the timeline asks for many seeks, of which only the last matters. */
        if (!queue->repeatable && order.kind == PG_PLAYER_COMMAND_SEEK && queue->order_count > 0 &&
            queue->orders[queue->order_count - 1].kind == PG_PLAYER_COMMAND_SEEK)
            queue->order_count--;
        if (queue->order_count == queue->order_room) {
            queue->order_room = 2 * queue->order_room + 16;
            queue->orders = pg_realloc(queue->orders, queue->order_room, sizeof(pg_player_command));
        }
        queue->orders[queue->order_count++] = order;
        foretell(queue, &order);
        pthread_cond_signal(&queue->wake);
    }
    pthread_mutex_unlock(&queue->mutex);
}

pg_player_status pg_command_queue_status(pg_command_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    pg_player_status status = queue->status;
    if (status.failed)
        pg_text_clean(status.fault, sizeof status.fault, queue->fault.text);
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

bool pg_command_queue_result(pg_command_queue *queue, pg_error *error) {
    pthread_mutex_lock(&queue->mutex);
    const bool failed = queue->status.failed;
    if (failed)
        *error = queue->fault;
    pthread_mutex_unlock(&queue->mutex);
    return !failed;
}

bool pg_command_queue_close(pg_command_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    const bool first = !queue->closed;
    queue->closed = true;
    queue->order_count = 0;
    pthread_cond_signal(&queue->wake);
    pthread_mutex_unlock(&queue->mutex);
    return first;
}

bool pg_command_queue_take(pg_command_queue *queue, pg_player_command *order) {
    pthread_mutex_lock(&queue->mutex);
    const bool found = queue->order_count > 0;
    if (found) {
        *order = queue->orders[0];
        memmove(queue->orders, queue->orders + 1, --queue->order_count * sizeof(pg_player_command));
    }
    pthread_mutex_unlock(&queue->mutex);
    return found;
}

bool pg_command_queue_wait(pg_command_queue *queue, int64_t wait) {
    pthread_mutex_lock(&queue->mutex);
    if (wait > 0 && queue->order_count == 0 && !queue->closed)
        pg_thread_wait(&queue->wake, &queue->mutex, wait);
    const bool open = !queue->closed;
    pthread_mutex_unlock(&queue->mutex);
    return open;
}

/* What callers have asked for stands in the status until the driver has heard of it. */
void pg_command_queue_publish(pg_command_queue *queue, const pg_playback *driver) {
    pg_player_status status = driver->status;
    pthread_mutex_lock(&queue->mutex);
    status.paused = queue->status.paused;
    if (queue->kind != PG_SOURCE_LIVE || queue->order_count > 0)
        status.speed = queue->status.speed;
    if (queue->order_count > 0 && queue->status.seeking) {
        status.seeking = true;
        status.time = queue->status.time;
        status.ended = false;
    }
    if (status.failed && !queue->status.failed)
        queue->fault = driver->fault;
    queue->status = status;
    pthread_mutex_unlock(&queue->mutex);
}
