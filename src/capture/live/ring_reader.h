/* Copies packets out of the kernel's rings into header blocks, each once and as it was on the wire. */
#pragma once

#include "interfaces.h"

typedef struct pg_ring_reader pg_ring_reader; /* one thread at a time */

pg_ring_reader *pg_ring_reader_create(pg_interfaces *interfaces);
void pg_ring_reader_destroy(pg_ring_reader *reader);

/* Takes at most a block of the ring of that interface's handle, and gives about how many of the ring's bytes
 * it had filled. Returns false where libpcap fails. */
bool pg_ring_reader_read(pg_ring_reader *reader, uint32_t interface, pg_pcap_handle *handle, uint32_t *bytes);

/* Gives the packets that are taken and not yet handed on, a header block at a time. The batch stays valid
 * until the next call, also while more is read. */
bool pg_ring_reader_next_batch(pg_ring_reader *reader, pg_batch *batch);
size_t pg_ring_reader_held(const pg_ring_reader *reader); /* bytes of memory, in packets that wait */
