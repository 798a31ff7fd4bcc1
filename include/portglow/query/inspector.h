/* From a selection to the hosts behind it, and to its packets. Times are the model's: pass_start + time. */
#pragma once

#include "portglow/counters/conversation_ranking.h"
#include "portglow/counters/length_ranges.h"
#include "portglow/query/archive.h"

enum { PG_QUERY_RESULT_HOSTS = 32, PG_QUERY_RESULT_PORTS = 16 };

typedef struct pg_talker {
    pg_host host; /* by its MAC address, in packets with no IP address */
    pg_rate rate; /* from its first packet to its last, taken as a second at least, or the whole span */
    bool has_mac; /* the MAC address and the VLAN are those of its last packet */
    uint8_t mac[6];
    uint32_t vlan;            /* or PG_ABSENT */
    uint32_t port, peer_port; /* its own and the other end's, where most packets share one; else PG_ABSENT */
    bool has_ports;           /* tells many ports from none */
} pg_talker;

typedef struct pg_port_use {
    pg_transport transport;
    uint32_t port;
    pg_counter counter;
} pg_port_use;

/* A plain value. Arrays by pg_side have senders first, then receivers. */
typedef struct pg_query_result {
    int64_t from, to; /* the span of capture time that it covers */
    bool dropped;     /* the span was to start earlier, but those packets are no longer kept */
    bool gone;        /* nor are any of the span's, so its zeroes say nothing */
    bool cut_short;   /* the file is damaged within the span; the counts are of what came before */
    pg_unit unit;     /* by which hosts and ports are ranked */
    pg_counter total;
    pg_talker talkers[PG_SIDES][PG_QUERY_RESULT_HOSTS]; /* heaviest first */
    uint32_t talker_count[PG_SIDES];
    pg_distinct distinct[PG_SIDES];
    pg_distinct peers;                    /* on either side, less the selected host */
    pg_counter lengths[PG_LENGTH_RANGES]; /* of frames */
    uint64_t tcp, syn, rst, fin; /* packets whose TCP flags were captured, and those with each flag */
    uint64_t tagged;             /* packets with a VLAN tag */

    /* The busiest ports: source then destination; with a host selected, its own then its peers'. */
    pg_port_use ports[PG_SIDES][PG_QUERY_RESULT_PORTS];
    uint32_t port_count[PG_SIDES];
    uint32_t distinct_ports[PG_SIDES];
} pg_query_result;

typedef struct pg_saved {
    char path[1024];
    uint64_t packets, bytes; /* `bytes` is the size of the file */
    bool cut;                /* a limit on its size, or damage to the input, left later packets out */
} pg_saved;

/* Runs queries in the background, for a window. One thread makes all the calls, and only `wait_idle` and
 * `destroy` wait. Destroy it before the player and the buffer. */
typedef struct pg_inspector pg_inspector;

typedef enum pg_outcome {
    PG_OUTCOME_NONE,
    PG_OUTCOME_PENDING,
    PG_OUTCOME_DONE,
    PG_OUTCOME_FAILED
} pg_outcome;

#define PG_INSPECT_SPAN (30 * PG_SECOND)

pg_inspector *pg_inspector_create(const pg_packet_archive *archive);
void pg_inspector_destroy(pg_inspector *inspector); /* accepts NULL; finishes a save first */

/* Sets the selection; setting the same again changes nothing. NULL closes it, and all work stops. The result
 * covers up to `span` (0 means PG_INSPECT_SPAN): before the moment shown, or around it in a file. */
void pg_inspector_select(pg_inspector *inspector, const pg_selection *selection, int64_t span);
/* Holds the span around a time within the pass, in place of the moment shown; or with `starts`, from that
 * time on. Negative lets it go. */
void pg_inspector_pin(pg_inspector *inspector, int64_t time, bool starts);
void pg_inspector_rank_by(pg_inspector *inspector, pg_unit unit); /* packets, until this is called */
/* Call it for each frame. DONE gives the latest result, which is from then on "the result shown". A fresh one
 * is worked out once this one has been read and time has moved. */
pg_outcome pg_inspector_read(pg_inspector *inspector, pg_query_result *result, pg_error *error);

/* Starts saving exactly the packets of the result shown, as `stem`.pcapng, or `stem`-2.pcapng and so on where
 * that exists. False where no result has been shown, or a save is under way. */
bool pg_inspector_save(pg_inspector *inspector, const char *stem);
/* Gives DONE or FAILED once for each save, and NONE after that. */
pg_outcome pg_inspector_saved(pg_inspector *inspector, pg_saved *saved, pg_error *error);

/* Waits for any save, and for a result at the moment shown: for screenshots, with the model unlocked. */
void pg_inspector_wait_idle(pg_inspector *inspector);
