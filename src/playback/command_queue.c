#include "command_queue.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/text.h"

struct pg_command_queue {
    pg_source_kind kind;
    bool repeatable; /* on the caller's clock, where every command counts */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake;
    pg_player_command *commands;
    uint32_t command_count, command_room;
    bool closed;
    pg_player_status status, present;
    pg_error fault;
};

pg_command_queue *pg_command_queue_create(const pg_player_desc *desc) {
    pg_command_queue *queue = pg_alloc(1, sizeof(pg_command_queue));
    queue->kind = desc->queues->list[0]->kind;
    queue->repeatable = desc->clock != NULL;
    queue->status.speed = queue->present.speed = desc->speed;
    queue->status.paused = desc->paused;
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->wake, NULL);
    return queue;
}

void pg_command_queue_destroy(pg_command_queue *queue) {
    pthread_cond_destroy(&queue->wake);
    pthread_mutex_destroy(&queue->mutex);
    free(queue->commands);
    free(queue);
}

static void predict_status(pg_command_queue *queue, const pg_player_command *command) {
    pg_player_status *status = &queue->status;
    const bool to_present =
        !pg_source_can_read_again(queue->kind) &&
        (command->kind == PG_PLAYER_COMMAND_END || command->kind == PG_PLAYER_COMMAND_RESET);
    if (command->kind == PG_PLAYER_COMMAND_PAUSE || command->kind == PG_PLAYER_COMMAND_STEP)
        status->paused = true;
    if (command->kind == PG_PLAYER_COMMAND_PLAY || to_present)
        status->paused = false;
    if (command->kind == PG_PLAYER_COMMAND_SPEED)
        status->speed = command->speed;
    if (command->kind == PG_PLAYER_COMMAND_SEEK || command->kind == PG_PLAYER_COMMAND_END)
        status->time = command->time;
    if (command->kind == PG_PLAYER_COMMAND_SEEK || command->kind == PG_PLAYER_COMMAND_END ||
        command->kind == PG_PLAYER_COMMAND_NEXT_ACTIVITY) {
        status->seeking = true;
        status->ended = false;
    }
    if (status->seeking || command->kind == PG_PLAYER_COMMAND_GO_ON ||
        command->kind == PG_PLAYER_COMMAND_STEP)
        status->waiting = false;
}

void pg_command_queue_give(pg_command_queue *queue, pg_player_command command) {
    pthread_mutex_lock(&queue->mutex);
    if (!queue->closed) {
        /* Dragging along the timeline asks for many seeks, of which only the last matters. */
        if (!queue->repeatable && command.kind == PG_PLAYER_COMMAND_SEEK && queue->command_count > 0 &&
            queue->commands[queue->command_count - 1].kind == PG_PLAYER_COMMAND_SEEK)
            queue->command_count--;
        if (queue->command_count == queue->command_room) {
            queue->command_room = 2 * queue->command_room + 16;
            queue->commands = pg_realloc(queue->commands, queue->command_room, sizeof(pg_player_command));
        }
        queue->commands[queue->command_count++] = command;
        predict_status(queue, &command);
        pthread_cond_signal(&queue->wake);
    }
    pthread_mutex_unlock(&queue->mutex);
}

static pg_player_status read_status(pg_command_queue *queue, const pg_player_status *kept) {
    pthread_mutex_lock(&queue->mutex);
    pg_player_status status = *kept;
    if (status.failed)
        pg_text_clean(status.fault, sizeof status.fault, queue->fault.text);
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

pg_player_status pg_command_queue_status(pg_command_queue *queue) {
    return read_status(queue, &queue->status);
}

pg_player_status pg_command_queue_present(pg_command_queue *queue) {
    return read_status(queue, pg_source_can_read_again(queue->kind) ? &queue->status : &queue->present);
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
    queue->command_count = 0;
    pthread_cond_signal(&queue->wake);
    pthread_mutex_unlock(&queue->mutex);
    return first;
}

bool pg_command_queue_take(pg_command_queue *queue, pg_player_command *command) {
    pthread_mutex_lock(&queue->mutex);
    const bool found = queue->command_count > 0;
    if (found) {
        *command = queue->commands[0];
        memmove(queue->commands, queue->commands + 1, --queue->command_count * sizeof(pg_player_command));
    }
    pthread_mutex_unlock(&queue->mutex);
    return found;
}

bool pg_command_queue_wait(pg_command_queue *queue, int64_t wait) {
    pthread_mutex_lock(&queue->mutex);
    if (wait > 0 && queue->command_count == 0 && !queue->closed)
        pg_thread_wait(&queue->wake, &queue->mutex, wait);
    const bool open = !queue->closed;
    pthread_mutex_unlock(&queue->mutex);
    return open;
}

/* What callers have asked for stands in the status until the playback has heard of it. */
void pg_command_queue_publish(pg_command_queue *queue, const pg_playback *playback) {
    pg_player_status status = playback->status;
    pthread_mutex_lock(&queue->mutex);
    status.paused = queue->status.paused;
    if (queue->kind != PG_SOURCE_LIVE || queue->command_count > 0)
        status.speed = queue->status.speed;
    if (queue->command_count > 0 && queue->status.seeking) {
        status.seeking = true;
        status.time = queue->status.time;
        status.ended = false;
    }
    status.waiting &= queue->command_count == 0 || queue->status.waiting;
    if (status.failed && !queue->status.failed)
        queue->fault = playback->fault;
    queue->status = status;
    if (playback->head) {
        const double speed = queue->present.speed; /* a change while rewound is the past's alone */
        queue->present = playback->head->status;
        queue->present.speed = status.rewound ? speed : status.speed;
    }
    pthread_mutex_unlock(&queue->mutex);
}
