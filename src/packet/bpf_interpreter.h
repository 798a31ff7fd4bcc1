/* Runs a classic BPF program on up to 64 packets at once, with the results of libpcap's bpf_filter. */
#pragma once

#include <pcap/pcap.h>

#include "portglow/packet/bpf.h"

typedef struct pg_bpf_set {
    uint64_t packets;  /* a bit each */
    uint32_t shortest; /* they all have at least so many bytes */
} pg_bpf_set;

/* The program must pass bpf_validate, but may jump back, as `protochain` does. `waiting` has a zero for each
 * of its instructions, and is left so. Returns those of the `chosen` descriptors that it accepts, and adds
 * to `clipped` those that it rejects because a load was past their captured bytes. */
uint64_t pg_bpf_run_block(const struct bpf_program *program, uint64_t *waiting, const uint8_t *bytes,
                          const pg_descriptor *descriptors, pg_bpf_set chosen, uint64_t *clipped);
