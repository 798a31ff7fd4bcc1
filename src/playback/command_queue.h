/* Between a player's callers and its thread: commands go in and a status comes back, so that no caller waits
 * for the work. Any thread. It takes no other lock while it holds its own. */
#pragma once

#include "playback_ops.h"

typedef struct pg_command_queue pg_command_queue;

/* Takes the opening speed and pause from `desc`, and whether it has a clock. */
pg_command_queue *pg_command_queue_create(const pg_player_desc *desc);
void pg_command_queue_destroy(pg_command_queue *queue);

/* For callers. The status shows a command at once, so that the next key press builds on it. */
void pg_command_queue_give(pg_command_queue *queue, pg_player_command command);
pg_player_status pg_command_queue_status(pg_command_queue *queue);
pg_player_status pg_command_queue_present(pg_command_queue *queue); /* the status behind any timeshift */
bool pg_command_queue_result(pg_command_queue *queue,
                             pg_error *error); /* false where the playback has failed */
/* Drops the waiting commands and all later ones. True for the first call alone. */
bool pg_command_queue_close(pg_command_queue *queue);

/* For whoever runs the playback. */
bool pg_command_queue_take(pg_command_queue *queue,
                           pg_player_command *command); /* the oldest; false where there is none */
bool pg_command_queue_wait(pg_command_queue *queue,
                           int64_t wait); /* until a command at most; false once closed */
void pg_command_queue_publish(pg_command_queue *queue, const pg_playback *playback);
