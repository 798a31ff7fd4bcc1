/* BPF programs in the form that a kernel runs, and their interpreter for host and device. Its results are
 * those of libpcap's bpf_filter. */
#pragma once

#include "portglow/packet/batch.h"

enum { PG_BPF_MEMORY_WORDS = 16 };

/* A place is the number of an instruction, or one of these ends. */
enum {
    PG_BPF_ACCEPT = UINT16_MAX - 2,
    PG_BPF_REJECT,
    PG_BPF_UNDECIDED /* it takes bytes that were captured but not kept, or unwrapping on the host */
};

/* Of A, against an operand. */
typedef enum pg_bpf_test {
    PG_BPF_IF_EQUAL,
    PG_BPF_IF_ABOVE,
    PG_BPF_IF_AT_LEAST,
    PG_BPF_IF_ANY_BIT
} pg_bpf_test;

typedef enum pg_bpf_operation {
    PG_BPF_NOTHING,
    /* `size` bytes of the packet, from the operand on. */
    PG_BPF_LOAD,
    PG_BPF_HEADER_LENGTH_TO_X,
    /* The operand is the constant alone. */
    PG_BPF_SET_X,
    PG_BPF_LENGTH,
    PG_BPF_LENGTH_TO_X,
    PG_BPF_RECALL,
    PG_BPF_RECALL_TO_X,
    PG_BPF_STORE,
    PG_BPF_STORE_X,
    PG_BPF_COPY_TO_X,
    /* A takes the result. */
    PG_BPF_SET,
    PG_BPF_ADD,
    PG_BPF_SUBTRACT,
    PG_BPF_MULTIPLY,
    PG_BPF_DIVIDE,
    PG_BPF_REMAINDER,
    PG_BPF_AND,
    PG_BPF_OR,
    PG_BPF_XOR,
    PG_BPF_SHIFT_LEFT,
    PG_BPF_SHIFT_RIGHT
} pg_bpf_operation;

/* An operation and then a test, since a kernel's every step has a cost of its own. The first's operand is
 * `constant`, plus X where it `adds_x`. The second's is `compared`, or X. */
typedef struct __attribute__((aligned(16))) pg_bpf_instruction {
    uint8_t operation; /* a pg_bpf_operation */
    uint8_t size;
    bool adds_x;
    uint8_t test; /* a pg_bpf_test, plus PG_BPF_AGAINST_X */
    uint32_t constant, compared;
    uint16_t next, otherwise; /* places; the second is for a test that fails */
} pg_bpf_instruction;

enum { PG_BPF_AGAINST_X = 4 };

/* Any number of programs. Start it zeroed, and free its list. */
typedef struct pg_bpf_code {
    pg_bpf_instruction *list;
    uint32_t count;
} pg_bpf_code;

/* Start both at zero. The memory is apart from them, so that a kernel can keep these in its own registers. */
typedef struct pg_bpf_registers {
    uint32_t a, x;
} pg_bpf_registers;

typedef struct pg_bpf_packet {
    const uint8_t *bytes;
    uint32_t kept, captured, length;
} pg_bpf_packet;

/* This and the next return an end, or 0 to go on. */
PG_SHARED uint32_t pg_bpf_load(pg_bpf_instruction step, pg_bpf_registers *state, pg_bpf_packet packet) {
    const uint64_t end = (uint64_t)step.constant + (step.adds_x ? state->x : 0) + step.size;
    if (end > packet.kept)
        return end > packet.captured ? PG_BPF_REJECT : PG_BPF_UNDECIDED;
    const uint8_t *const at = packet.bytes + ((uint32_t)end - step.size);
    uint32_t value = at[0];
    if (step.size > 1)
        value = value << 8 | at[1];
    if (step.size > 2)
        value = value << 16 | (uint32_t)at[2] << 8 | at[3];
    if (step.operation == PG_BPF_LOAD)
        state->a = value;
    else
        state->x = (value & 0xf) * 4;
    return 0;
}

PG_SHARED uint32_t pg_bpf_operate(pg_bpf_instruction step, pg_bpf_registers *state, uint32_t *memory,
                                  pg_bpf_packet packet) {
    const uint32_t a = state->a, operand = step.constant + (step.adds_x ? state->x : 0);
    if (operand == 0 && (step.operation == PG_BPF_DIVIDE || step.operation == PG_BPF_REMAINDER))
        return PG_BPF_REJECT;
    /* clang-format off */
    switch (step.operation) {
    case PG_BPF_SET_X: state->x = operand; break;
    case PG_BPF_LENGTH: state->a = packet.length; break;
    case PG_BPF_LENGTH_TO_X: state->x = packet.length; break;
    case PG_BPF_RECALL: state->a = memory[operand]; break;
    case PG_BPF_RECALL_TO_X: state->x = memory[operand]; break;
    case PG_BPF_STORE: memory[operand] = a; break;
    case PG_BPF_STORE_X: memory[operand] = state->x; break;
    case PG_BPF_COPY_TO_X: state->x = a; break;
    case PG_BPF_SET: state->a = operand; break;
    case PG_BPF_ADD: state->a = a + operand; break;
    case PG_BPF_SUBTRACT: state->a = a - operand; break;
    case PG_BPF_MULTIPLY: state->a = a * operand; break;
    case PG_BPF_DIVIDE: state->a = a / operand; break;
    case PG_BPF_REMAINDER: state->a = a % operand; break;
    case PG_BPF_AND: state->a = a & operand; break;
    case PG_BPF_OR: state->a = a | operand; break;
    case PG_BPF_XOR: state->a = a ^ operand; break;
    case PG_BPF_SHIFT_LEFT: state->a = operand < 32 ? a << operand : 0; break;
    default: state->a = operand < 32 ? a >> operand : 0;
    }
    /* clang-format on */
    return 0;
}

/* Returns the next place. */
PG_SHARED uint32_t pg_bpf_step(pg_bpf_instruction step, pg_bpf_registers *state, uint32_t *memory,
                               pg_bpf_packet packet) {
    const uint32_t end = step.operation == PG_BPF_NOTHING ? 0
                         : step.operation <= PG_BPF_HEADER_LENGTH_TO_X
                             ? pg_bpf_load(step, state, packet)
                             : pg_bpf_operate(step, state, memory, packet);
    const uint32_t a = state->a, operand = step.test & PG_BPF_AGAINST_X ? state->x : step.compared,
                   test = step.test % PG_BPF_AGAINST_X;
    const bool holds = ((test == PG_BPF_IF_EQUAL) & (a == operand)) |
                       ((test == PG_BPF_IF_ABOVE) & (a > operand)) |
                       ((test == PG_BPF_IF_AT_LEAST) & (a >= operand)) |
                       ((test == PG_BPF_IF_ANY_BIT) & ((a & operand) != 0));
    return end ? end : holds ? step.next : step.otherwise;
}

PG_BEGIN_C

struct bpf_program;

/* Adds one of libpcap's programs, and returns the place where it starts. That is PG_BPF_UNDECIDED where there
 * are too few places left. */
uint32_t pg_bpf_code_append(pg_bpf_code *code, const struct bpf_program *program);

PG_END_C
