/* Learns what is normal from the player's ticks, and raises alerts about what is not. See docs/alerts.md. */
#pragma once

#include <math.h>

#include "portglow/counters/sections.h"
#include "portglow/detect/alert.h"
#include "portglow/pipeline/tick.h"

enum { PG_MOST_ALERTS = 1000 /* the oldest that has ended makes room */ };

/* The packets that bear on an alert: those of its transport and, if it has one, its port on its side, with
 * times in [from, to). For a sweep, only frames of at most `longest` bytes, which is otherwise UINT32_MAX. */
typedef struct pg_alert_query {
    const pg_alert *alert;
    int64_t from, to;
    uint32_t longest;
    bool unprompted; /* only TCP packets with neither ACK nor RST: a scanner's, not its target's */
} pg_alert_query;

/* Whether a tick waits for the hosts, saved packets and outputs of the alerts that it raises. */
typedef enum pg_detector_wait {
    PG_DETECTOR_WAIT_NEVER,    /* live input */
    PG_DETECTOR_WAIT_FOR_ROOM, /* only so that none is lost */
    PG_DETECTOR_WAIT_ALWAYS    /* the packets would be gone otherwise */
} pg_detector_wait;

/* Whether ticks hold the counts of probes. */
typedef enum pg_probes { PG_PROBES_NONE, PG_PROBES_TOO, PG_PROBES_ALONE } pg_probes;

/* The strings must outlive the detector. */
typedef struct pg_detector_desc {
    const char *const *mute; /* each as --mute takes it */
    uint32_t mute_count;
    const char *log;      /* JSON lines are appended to it; "-" is standard output */
    const char *program;  /* run for each alert */
    const char *captures; /* a folder; needs `save_packets` */
    uint64_t captures_bytes;
    /* Optional: whether a file in that folder is one that the run needs, and must not be deleted. */
    bool (*in_use)(const void *context, const char *path);
    const void *in_use_context;
    bool announce; /* also say each alert on standard error */

    /* Both are optional, and run on the detector's own thread with nothing locked. */
    void (*find_hosts)(void *context, const pg_alert_query *query,
                       pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]);
    /* Writes a pcapng file of at most `most_bytes`. */
    bool (*save_packets)(void *context, const pg_alert_query *query, const char *path, uint64_t most_bytes,
                         pg_error *error);
    /* Optional, and runs within a tick. Completes an alert that is about to be raised, from the packets with
     * times in [from, to). False where they show that it should not be. */
    bool (*identify)(void *context, pg_alert *alert, int64_t from, int64_t to);
    void *context;
    pg_source *live; /* whose links are watched, with their table; or NULL */
    pg_link_table *links;
    pg_probes probes;
    pg_detector_wait wait;
    bool dense;     /* ticks may come flat out, so speed matters more than the memory of unused keys */
    bool may_trail; /* the packets stay at hand, so it may judge ticks after it has been given later ones */
    uint64_t most_packets; /* that they are asked to look back over, in whole ticks; 0 is no limit */
} pg_detector_desc;

typedef struct pg_detector_status {
    bool learning;  /* it has not yet seen every hour of the day */
    double learned; /* 0 to 1 */
    uint32_t listed, open;
    uint32_t open_by_kind[PG_ALERT_KINDS];
    uint64_t raised[PG_ALERT_KINDS]; /* since this program started */
} pg_detector_status;

typedef struct pg_detector pg_detector; /* every call is safe from any thread, with the model locked or not */

/* Touches no file. */
pg_detector *pg_detector_create(const pg_detector_desc *desc, pg_error *error);
bool pg_detector_start(pg_detector *detector, pg_error *error); /* makes the log and the folder of captures */
/* A pg_tick_listener, with the detector as its context. One thread at a time. */
void pg_detector_ticks(void *context, const pg_tick *ticks, uint32_t count);
/* After the last tick: judges the last part of a second, ends open alerts and waits for their outputs.
 * A second call does nothing. */
void pg_detector_finish(pg_detector *detector);
/* Once, with no tick or finish to follow. Fails where an alert missed the log, the program or the folder. */
bool pg_detector_close_outputs(pg_detector *detector, pg_error *error);
void pg_detector_wait_idle(pg_detector *detector); /* for the outputs of the alerts raised so far */
void pg_detector_destroy(pg_detector *detector);   /* accepts NULL */

/* Lists a probe's alert, or brings it up to date. Only news goes to the outputs. */
void pg_detector_relay(pg_detector *detector, const pg_alert *relayed, bool is_news);
void pg_detector_end_relayed(pg_detector *detector, const char *probe);

pg_detector_status pg_detector_describe(pg_detector *detector);
/* Copies the newest alerts, at most `most` of them, oldest first. Returns how many. */
uint32_t pg_detector_alerts(pg_detector *detector, pg_alert *alerts, uint32_t most);

typedef enum pg_mute_by { PG_MUTE_PORT, PG_MUTE_HOST, PG_MUTE_KIND } pg_mute_by;

/* One thing whose alerts are not raised. */
typedef struct pg_mute {
    pg_mute_by by;
    pg_transport transport; /* of the port; PG_TRANSPORT_NONE is every one */
    uint32_t port;
    const char *host; /* an IP or MAC address, as victim or as culprit */
    pg_alert_kind kind;
} pg_mute;

/* Reads a kind, a host or a port; with `last_port`, also a range of ports. The mute borrows the text. */
bool pg_mute_parse(const char *text, pg_mute *mute, uint32_t *last_port);
/* False where there is no room for another host. */
bool pg_detector_mute(pg_detector *detector, pg_mute mute, bool muted);
bool pg_detector_muted(pg_detector *detector, pg_mute mute); /* by itself, and not within a network */
/* Sets `muted` in alerts that another detector raised. */
void pg_detector_mark_muted(pg_detector *detector, pg_alert *alerts, uint32_t count);

/* The normal packets a second, at this time of day, of `count` keys below PG_LEARNED_KEYS.
 * They change once a second of capture time. */
void pg_detector_normals(pg_detector *detector, uint32_t first_key, uint32_t count, float *normals);

/* Writes or reads the baseline and the alerts, for the state file. Read only before the first tick. */
#define PG_SECTION_FORMAT_1_DETECTOR "format-1/detector"
void pg_detector_transfer(pg_detector *detector, pg_sections *sections);
void pg_detector_set_clock_back(pg_detector *detector,
                                int64_t by);   /* after a read: see pg_model_set_clock_back */
void pg_detector_reset(pg_detector *detector); /* undoes a read that failed part of the way */
