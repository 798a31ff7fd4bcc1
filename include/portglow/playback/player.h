/* Plays an input into a model: pacing, pausing and seeking for files, rewinding for live input. */
#pragma once

#include "portglow/pipeline/recording.h"
#include "portglow/pipeline/tick.h"
#include "portglow/playback/time_set.h"
#include "portglow/store/timeline.h"

#define PG_SPEED_LEAST 0.001 /* that can be typed */
#define PG_SPEED_MAX ((double)INFINITY)

typedef struct pg_player_desc {
    const pg_rx_queues *queues; /* borrowed */
    pg_recording *recording;    /* of those queues and limits, borrowed; NULL has the player make its own */
    pg_backend_config backend;
    pg_limits limits;
    pg_batch_consumers consumers; /* see no packet twice: only those past the furthest point played so far */
    bool thorough; /* they miss none either: a seek reads through packets that have not been played */
    uint64_t history_bytes;
    int64_t keep_conversations; /* for how long history has the top ones; 0 is not at all */
    pg_names *names;            /* for those; borrowed, or NULL */
    pg_names *index_names;      /* filled by one of `index_consumers`, for after a jump; borrowed, or NULL */
    /* Saved state to go on from, which the player then owns, or NULL; and the stamp of its time 0. */
    pg_model *resume;
    int64_t resume_origin;
    bool resume_only; /* show that history, and read nothing; the queue must be a stream */

    double speed; /* 0 means 1 */
    int64_t start;
    bool paused, loop, keep_silences;
    pg_time_set kept; /* never skipped, even within a silence; borrowed */
    /* Play waits for pg_player_go_on at the start of each pass, after a seek or a step, and where that call
     * last said. Not for live input. */
    bool stops;
    bool fill_duration; /* time goes on to a limit that lies past the input's end, unheard by `on_ticks` */
    /* Read ahead for the timeline and for quick seeks. Without it, a stream at PG_SPEED_MAX is taken to have
     * nobody looking, and its time stands still while it is starved. */
    bool index;
    struct pg_alert_index *alert_index; /* which that reader fills; borrowed, or NULL */
    pg_batch_consumers index_consumers; /* of that reader, which may show them a packet twice */

    struct pg_wall *wall; /* whose probes' counts join live input; borrowed, or NULL */

    pg_tick_listener *on_ticks; /* or NULL */
    /* Optional. After the last tick of a file or a pipe, each time that play gets there, but not at a limit.
     */
    void (*on_end)(void *tick_context);
    void *tick_context;

    /* A steady clock of the caller's. With one, the player starts no thread and works only in
     * pg_player_settle, which waits for a stream's packets, so that frames are repeatable. Live input ignores
     * it. */
    int64_t (*clock)(void *context);
    void *clock_context;
} pg_player_desc;

typedef struct pg_player_status {
    pg_source_kind kind;
    pg_source_status source;
    int64_t time;       /* the moment shown, or being sought, within the pass */
    int64_t stamp;      /* the same on the capture's wall clock; 0 until known */
    int64_t origin;     /* the stamp of this pass's time 0, even during a seek */
    int64_t pass_start; /* add it to `time` for that of the model, ticks and consumers, which runs across
                           passes */
    int64_t run_start;  /* the model's time at which this run took over from saved state, if ever; or 0 */
    int64_t zero;       /* from which scripts, captions and typed times count: on a wall, this run's start */
    int64_t length;     /* of one pass, as far as known; for live input, the present */
    double speed;
    double place;   /* of `time` on the timeline, 0 to 1 */
    double indexed; /* 0 to 1 */
    uint64_t pass;  /* of a loop, from 0 */
    bool paused;
    bool rewound; /* live or stream input, showing the past */
    bool seeking;
    bool waiting;                  /* at a stop, which may be at the end */
    int64_t waiting_since, waited; /* on the player's clock, and for how long */
    bool stalled;                  /* a stream or link has given nothing for some seconds */
    bool behind;                   /* the machine cannot hold the speed */
    bool ended;                    /* the input is over, and all of it is shown */
    bool limited;                  /* it is over because of a limit on packets or time */
    bool failed;                   /* it ended early: see pg_player_result */
    char fault[256];               /* why, for the screen */
    int64_t skipped;               /* length of a silence skipped in the last few seconds, or 0 */
    int64_t heartbeat; /* live input: every thread that captures has run since then, by the steady clock */
    uint64_t packets;  /* counted so far, seeks included, for a packets-a-second figure */
    uint32_t file;     /* of a playlist */
    pg_drops recorded; /* by files and pipes, up to the last packet counted and over all passes */
    pg_input_place counted;  /* which is there */
    int64_t first_stamp;     /* of this run's time 0 */
    int64_t played;          /* from then to the last packet counted; for live input, to the present */
    bool services_estimated; /* as in pg_pipeline_progress */

    /* From the start of counting, each 0 until that work has first come to its end. */
    int64_t counting_took, counting_cpu, indexing_took;
} pg_player_status;

/* Every call is safe from any thread. With the lock held, do not stop, destroy, settle or lock again. */
typedef struct pg_player pg_player;

/* NULL on failure. The queues, and the contexts of the consumers and callbacks, must outlive the player. */
pg_player *pg_player_start(const pg_player_desc *desc, pg_error *error);
/* Ends the input, with all that was read counted, and returns to the present. The model stays readable. */
void pg_player_stop(pg_player *player);
void pg_player_destroy(pg_player *player);                 /* stops it first; accepts NULL */
bool pg_player_result(pg_player *player, pg_error *error); /* false where the input ended early */

/* The model at the moment shown, to be held briefly. Capture goes on meanwhile. While the player's own thread
 * is at work, a large delta may be counted in part, and top ports may be a few frames old. */
pg_model *pg_player_lock(pg_player *player);
/* The present, even while live input is rewound, and with every packet counted wholly or not at all: for
 * metrics and saved state. */
pg_model *pg_player_lock_present(pg_player *player);
void pg_player_unlock(pg_player *player);
pg_player_status pg_player_describe(pg_player *player);
int64_t pg_player_reset_time(pg_player *player); /* on the model's clock; 0 while there is no reset */

/* The same player for a second screen, where the moment shown is always the present: a reset does not show
 * there, nor does a pause or a rewind of input that cannot be read again. It is only to be read, and lasts as
 * long as the player. */
pg_player *pg_player_present(pg_player *player);

/* With the caller's clock, and the lock not held: does all the work that is due, the index included,
 * unless pg_interrupted(). */
void pg_player_settle(pg_player *player);

/* These return at once; the player catches up in its own time. */
void pg_player_pause(pg_player *player, bool paused);
void pg_player_set_speed(pg_player *player, double speed);
void pg_player_step(pg_player *player); /* pause, and go on by one tick, or less in slow motion */
void pg_player_seek(pg_player *player, int64_t time); /* within the pass being played */
/* Leaves a stop as if that had been `late` ago, and stops next at `time` within the pass. */
void pg_player_go_on(pg_player *player, int64_t time, int64_t late);
void pg_player_next_activity(pg_player *player);
void pg_player_go_to_end(pg_player *player); /* for live input, the present */
void pg_player_reset(pg_player *player);     /* until a seek, show totals and history from now on only */

/* The timeline spans the whole capture with long silences squeezed out, or live input's history. */
void pg_player_timeline(pg_player *player, pg_rate *rates, uint32_t count); /* as pg_timeline_rates */
void pg_player_series_rates(pg_player *player, const pg_tick_series *series, pg_rate *rates, uint32_t count);
/* A place on it runs from 0 to 1. */
double pg_player_place_of(pg_player *player, int64_t time);
int64_t pg_player_time_at(pg_player *player, double place);
/* Where a move back from `time` lands. It does not count skipped silence, from which play would only jump
 * forward again. */
int64_t pg_player_time_before(pg_player *player, int64_t time, int64_t by);

pg_recording *pg_player_recording(pg_player *player); /* lasts as long as the player */
