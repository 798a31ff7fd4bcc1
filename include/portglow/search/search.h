/* Approximate payload search. A packet matches a pattern when some substring of its TCP or UDP payload is
 * within `errors` insertions, deletions and substitutions of it, or of a domain name as DNS writes it.
 * search_job.h runs such searches from the window. */
#pragma once

#include "portglow/classify/classifier.h"
#include "portglow/packet/address.h"

enum {
    PG_MOST_PATTERNS = 100000,
    PG_LONGEST_PATTERN = 256,
    PG_MOST_ERRORS = 3,
    PG_LONGEST_MATCH = PG_LONGEST_PATTERN + PG_MOST_ERRORS,
    PG_MOST_POSITIONS = 50,
    PG_CONTEXT_BYTES = 24 /* kept on either side of a match */
};

typedef enum pg_engine { PG_ENGINE_AUTO, PG_ENGINE_SCAN, PG_ENGINE_INDEX } pg_engine;

typedef struct pg_patterns pg_patterns; /* immutable */

typedef struct pg_patterns_desc {
    const char *const *texts; /* as typed, with \xNN and \\ as escapes */
    uint32_t text_count;
    const char *const *files; /* a pattern a line; these come after the texts */
    uint32_t file_count;
    uint32_t errors;
    bool ignore_case; /* of ASCII letters */
} pg_patterns_desc;

/* Returns NULL where a pattern is wrong or there is none. Keeps nothing of `desc`. */
pg_patterns *pg_patterns_create(const pg_patterns_desc *desc, pg_error *error);
void pg_patterns_destroy(pg_patterns *patterns); /* accepts NULL */
uint32_t pg_patterns_count(const pg_patterns *patterns);
uint32_t pg_patterns_errors(const pg_patterns *patterns);
bool pg_patterns_ignore_case(const pg_patterns *patterns);
/* Exactly as typed, so not always valid UTF-8, nor free of control characters. */
const char *pg_patterns_text(const pg_patterns *patterns, uint32_t pattern);

typedef struct pg_search pg_search; /* every call is safe from any thread, at any time before its end */

typedef struct pg_search_desc {
    const pg_patterns *patterns; /* borrowed */
    pg_backend_config backend;
    pg_engine engine;
    /* Optional: sees just the matching packets, on their own worker and in order, and is flushed with it. */
    pg_batch_consumer matching;
    bool as_captured; /* it sees them as -w saves them: see pg_batch_captured_frame */
} pg_search_desc;

/* A worker starts CUDA at its first packets, so that is where a fault of the GPU shows. */
pg_search *pg_search_create(const pg_search_desc *desc, pg_error *error);
void pg_search_destroy(pg_search *search); /* accepts NULL; drops what was not flushed */
/* Counts a packet as often as it sees it. Results are whole once every worker has been flushed. */
pg_batch_consumer pg_search_consumer(pg_search *search);
const pg_patterns *pg_search_patterns(const pg_search *search);

typedef struct pg_search_totals {
    uint64_t packets;       /* that matched any pattern; the results change only when this does */
    uint64_t payload_bytes; /* searched */
    bool cuda;              /* false on the CPU, also after falling back to it */
    bool indexed;           /* the index engine did some of the work */
} pg_search_totals;

typedef struct pg_match {
    uint64_t packets;
    uint32_t best_distance; /* PG_ABSENT where no packet matched */
    uint32_t port_count;    /* how many pg_search_ports has to give */
    bool ports_complete;    /* false once the memory for ports ran out, and new ones went unlisted */
} pg_match;

/* Matching packets with one port on one side. */
typedef struct pg_match_port {
    uint32_t key;        /* as pg_key_port makes it, for a source or a destination */
    uint32_t as_service; /* those of them whose service it is, up to UINT32_MAX */
    uint64_t packets;
} pg_match_port;

/* The closest substring of one matching packet; of several, the first. */
typedef struct pg_position {
    int64_t stamp;
    int64_t time;   /* negative where the input was read out of order */
    uint64_t frame; /* the packet's number in the pass, from 1, unless the time is negative */
    pg_address hosts[PG_SIDES];
    pg_transport transport;
    uint32_t port[PG_PORT_SIDES];
    uint32_t offset, length; /* within the payload */
    uint32_t distance;
    uint32_t missing; /* bytes of the pattern that the substring lacks */
    /* Payload, to be shown only when asked for, and escaped. */
    uint32_t before, after; /* how much of each of these two there is */
    uint8_t context[2][PG_CONTEXT_BYTES];
    uint8_t bytes[PG_LONGEST_MATCH];
    bool differs[PG_LONGEST_MATCH]; /* the byte was substituted or inserted */
} pg_position;

#define PG_ANY_PATTERN UINT32_MAX

pg_search_totals pg_search_describe(pg_search *search);
pg_match pg_search_match(pg_search *search, uint32_t pattern);

/* These two copy at most `most` items, and return how many.
 * Ports of one pattern or of PG_ANY_PATTERN: most packets first, then by key. */
uint32_t pg_search_ports(pg_search *search, uint32_t pattern, pg_match_port *ports, uint32_t most);
/* The earliest by stamp, in that order: the same ones whatever the engine, back end and number of workers. */
uint32_t pg_search_positions(pg_search *search, uint32_t pattern, pg_position *positions, uint32_t most);

/* The time of the nearest match strictly after, or before, `time`; matches within a millisecond or so count
 * as one. Negative where there is none, as in input that is read out of order. */
int64_t pg_search_next(pg_search *search, int64_t time);
int64_t pg_search_previous(pg_search *search, int64_t time);
/* For a time that those gave: the matching packet's service, as pg_key_port makes it, and its frame. False
 * for any other. */
bool pg_search_packet_at(pg_search *search, int64_t time, uint32_t *key, uint64_t *frame);

/* Writes bytes as a pattern would be typed, in printable ASCII. `out` has room for 4 * length + 1. */
void pg_match_escape(char *out, const uint8_t *bytes, uint32_t length);
