/* Seeded BPF programs that use every instruction, and packets on which they go many ways. */
#pragma once

#include <pcap/pcap.h>

#include "portglow/packet/batch.h"

enum { BPF_LONGEST_PROGRAM = 60, BPF_PACKET_BYTES = 44 };

struct bpf_program bpf_program_generate(struct bpf_insn steps[BPF_LONGEST_PROGRAM]);
pg_descriptor bpf_packet_generate(uint8_t *bytes, uint32_t offset);
