/* The connection to NATS, and the JetStream stream that probes and walls share. One thread at a time, but for
 * pg_broker_describe. */
#pragma once

#include "portglow/capture/links.h"

/* The strings must outlive the broker. Files may be NULL. */
typedef struct pg_broker_desc {
    const char *flag; /* that gave the URLs, for messages */
    const char *urls; /* with commas between them */
    const char *ca, *certificate, *key;
    const char *creds, *nkey, *password;
    bool carries_hosts; /* and so needs TLS, unless every server is on this machine */
    uint64_t stream_bytes;
    int64_t stream_age;
} pg_broker_desc;

typedef struct pg_broker pg_broker;

/* Checks the URLs and reads the files, but does not connect. NULL on failure. */
pg_broker *pg_broker_create(const pg_broker_desc *desc, pg_error *error);
void pg_broker_destroy(pg_broker *broker);                            /* accepts NULL */
void pg_broker_describe(pg_broker *broker, pg_broker_status *status); /* sets its trouble */

bool pg_probe_name_is_sound(const char *name);

/* These two connect when they need to, and make the stream where there is none. They take a few seconds at
 * most. A fault is said when it begins and ends, and the caller tries again after PG_BROKER_RETRY. */
#define PG_BROKER_RETRY (500 * PG_MILLISECOND)

typedef enum pg_publish_result {
    PG_PUBLISH_STORED,
    PG_PUBLISH_FAILED,
    PG_PUBLISH_TOO_LARGE
} pg_publish_result;

pg_publish_result pg_broker_publish(pg_broker *broker, const char *probe, pg_bytes message);

/* Where to read on from. All zero is the stream's start. */
typedef struct pg_stream_position {
    int64_t created; /* of the stream whose sequence that is */
    uint64_t sequence;
    int64_t stored; /* the stamp of a message near there, for any other stream */
} pg_stream_position;

typedef struct pg_delivery {
    const char *probe; /* as its subject has it, unchecked */
    const void *bytes;
    size_t size;
    pg_stream_position position; /* its own */
    bool is_last;                /* in the stream, for now */
    int64_t clock_offset;        /* add it to the broker's stamps for this machine's */
} pg_delivery;

typedef enum pg_receive_result {
    PG_RECEIVE_MESSAGE,
    PG_RECEIVE_NOTHING, /* is left in the stream */
    PG_RECEIVE_NOT_YET,
    PG_RECEIVE_FAILED
} pg_receive_result;

/* The message at `next`, which then moves on. It lasts until the next call. Some may come twice. */
pg_receive_result pg_broker_receive(pg_broker *broker, pg_stream_position *next, pg_delivery *delivery);
