/* A BPF expression over packets of any link type, selecting what tcpdump selects from a file. Behind a
 * capture header or a switch's tag, it applies to the packet inside. */
#pragma once

#include "portglow/base/text.h"
#include "portglow/packet/bpf_for_device.h"

enum { PG_BPF_BLOCK = 64 /* packets, a bit each in a word */ };

typedef struct pg_bpf pg_bpf; /* one thread at a time */

/* Returns NULL where the expression compiles for no link type. */
pg_bpf *pg_bpf_create(const char *expression, pg_error *error);
void pg_bpf_destroy(pg_bpf *filter);

/* Compiles for one link type, unless that is done. Fails where the expression has no meaning on it. */
bool pg_bpf_prepare(pg_bpf *filter, uint16_t link, bool big_endian, pg_error *error);

/* False as well on a link type for which the expression does not compile. */
bool pg_bpf_accepts(pg_bpf *filter, const uint8_t *packet, const pg_descriptor *descriptor);

/* A bit for each packet. */
typedef struct pg_bpf_verdicts {
    uint64_t accepted;
    uint64_t clipped; /* might be judged otherwise, had more of them been captured */
} pg_bpf_verdicts;

/* The same for up to PG_BPF_BLOCK packets, and several times as fast. */
pg_bpf_verdicts pg_bpf_select(pg_bpf *filter, const uint8_t *bytes, const pg_descriptor *descriptors,
                              uint32_t count);

/* Adds the program for a pg_link_kind to some code, and returns the place where it starts. */
uint32_t pg_bpf_translate(pg_bpf *filter, uint32_t kind, pg_bpf_code *code);

pg_label pg_link_name(uint16_t link); /* "113 (LINUX_SLL)" */
