/* Messages that hold names, and captures made of them. Messages are written with the demo's templates. */
#pragma once

#include "portglow/classify/names.h"
#include "src/capture/demo/payloads.h"

/* A bare ClientHello, whose name comes after `padding` bytes of another extension; and one in records of at
 * most `record` bytes. */
pg_payload named_hello(const char *name, uint32_t padding);
pg_payload named_records(const char *name, uint32_t padding, uint32_t record);
pg_payload named_request(const char *host, uint32_t path_length);
/* Through an alias. */
pg_payload named_answer(const char *asked, const char *address);
pg_payload named_announcement(const char *name, const char *address);
pg_payload named_lease_request(const char *name, const char *address);
pg_payload named_google_hello(const char *name);

/* Appends a CRYPTO frame with bytes [from, to) of the hello. */
void named_crypto_frame(pg_payload *frames, const pg_payload *hello, uint32_t from, uint32_t to);

typedef struct named_initial {
    uint32_t version, number;
    const char *destination,
        *first_destination; /* the second gives the keys, where they are not the first's */
    const char *token;
} named_initial;

void named_append_initial(pg_payload *datagram, named_initial header, const pg_payload *frames);

typedef struct named_flow {
    pg_transport transport;
    const char *source;
    uint16_t source_port;
    const char *destination;
    uint16_t destination_port;
} named_flow;

/* Raw IP packets. Zero is empty. */
typedef struct named_capture {
    uint8_t *bytes;
    pg_descriptor *descriptors;
    int64_t *stamps, now; /* the caller moves the clock */
    uint32_t size, byte_room, count, room;
} named_capture;

void named_add(named_capture *capture, named_flow flow, const pg_payload *payload);
/* Bytes [from, to) of a TCP stream that starts at `start`. `to` may lie past its end. */
void named_add_part(named_capture *capture, named_flow flow, uint32_t start, const pg_payload *stream,
                    uint32_t from, uint32_t to);
void named_add_syn(named_capture *capture, named_flow flow, uint32_t start);
pg_batch named_batch(const named_capture *capture);
void named_free(named_capture *capture);

pg_address named_address(const char *text);
