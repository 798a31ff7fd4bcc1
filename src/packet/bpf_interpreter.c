/* One packet at a time, an interpreter spends its time on jumps that cannot be foretold. Here each
 * instruction runs once, for the set of packets that have reached it, and a jump only divides that set. */
#include "bpf_interpreter.h"

#include <string.h>

#include "portglow/base/simd.h"
#include "portglow/packet/decode.h"

/* A value for each packet. */
typedef struct registers {
    uint32_t a[PG_BPF_BLOCK], x[PG_BPF_BLOCK], memory[BPF_MEMWORDS][PG_BPF_BLOCK];
} registers;

typedef struct packets {
    const uint8_t *bytes;
    const pg_descriptor *descriptors;
    uint32_t shortest;
} packets;

/* Takes the first packet out of a set that has some. */
static inline size_t take(uint64_t *set) {
    const size_t first = (size_t)__builtin_ctzll(*set);
    *set &= *set - 1;
    return first;
}

static inline __attribute__((always_inline)) uint32_t value_at(const uint8_t *bytes, uint32_t size) {
    const pg_walk walk = {.bytes = bytes};
    return size == 4 ? pg_walk_be32(&walk, 0) : size == 2 ? pg_walk_be16(&walk, 0) : *bytes;
}

/* For bytes that every packet has. */
static inline __attribute__((always_inline)) void load_unchecked(uint32_t *restrict to, packets from,
                                                                 uint64_t set, uint32_t size, uint32_t k) {
    if (set == UINT64_MAX) {
#pragma GCC unroll 16
        for (size_t at = 0; at < PG_BPF_BLOCK; at++)
            to[at] = value_at(from.bytes + k + from.descriptors[at].offset, size);
        return;
    }
    for (uint64_t left = set; left;) {
        const size_t at = take(&left);
        to[at] = value_at(from.bytes + k + from.descriptors[at].offset, size);
    }
}

/* From `k`, plus `index` unless that is NULL. Returns the packets that have those bytes. */
static inline __attribute__((always_inline)) uint64_t load(uint32_t *to, packets from, uint64_t set,
                                                           uint32_t size, uint32_t k, const uint32_t *index) {
    if (!index && (uint64_t)k + size <= from.shortest) {
        load_unchecked(to, from, set, size, k);
        return set;
    }
    for (uint64_t left = set; left;) {
        const size_t at = take(&left);
        const uint64_t offset = (uint64_t)k + (index ? index[at] : 0);
        if (!PG_LIKELY(offset + size <= from.descriptors[at].captured)) {
            set ^= UINT64_C(1) << at;
            continue;
        }
        to[at] = value_at(from.bytes + from.descriptors[at].offset + offset, size);
    }
    return set;
}

static inline __attribute__((always_inline)) uint64_t
load_sized(uint32_t *to, packets from, uint64_t set, struct bpf_insn step, const uint32_t *index) {
    return BPF_SIZE(step.code) == BPF_W   ? load(to, from, set, 4, step.k, index)
           : BPF_SIZE(step.code) == BPF_H ? load(to, from, set, 2, step.k, index)
                                          : load(to, from, set, 1, step.k, index);
}

static void copy(uint32_t *to, const uint32_t *from, uint64_t set) {
    for (uint64_t left = set; left;) {
        const size_t at = take(&left);
        to[at] = from[at];
    }
}

/* This and the next return the packets that go on. The rest are rejected. */
static uint64_t run_load(registers *state, packets from, uint64_t set, struct bpf_insn step) {
    uint32_t *const to = BPF_CLASS(step.code) == BPF_LD ? state->a : state->x;
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
        return load_sized(to, from, set, step, NULL);
    case BPF_IND:
        return load_sized(to, from, set, step, state->x);
    case BPF_MSH:
        set = load(to, from, set, 1, step.k, NULL);
        for (uint64_t left = set; left;) {
            const size_t at = take(&left);
            to[at] = (to[at] & 0xf) * 4;
        }
        return set;
    case BPF_MEM:
        copy(to, state->memory[step.k], set);
        return set;
    default:
        for (uint64_t left = set; left;) {
            const size_t at = take(&left);
            to[at] = BPF_MODE(step.code) == BPF_LEN ? from.descriptors[at].length : step.k;
        }
        return set;
    }
}

static uint64_t run_arithmetic(registers *state, uint64_t set, struct bpf_insn step) {
    const uint32_t operation = BPF_OP(step.code);
    for (uint64_t left = set; left;) {
        const size_t at = take(&left);
        const uint32_t a = state->a[at], b = BPF_SRC(step.code) == BPF_X ? state->x[at] : step.k;
        if (b == 0 && (operation == BPF_DIV || operation == BPF_MOD)) {
            set ^= UINT64_C(1) << at;
            continue;
        }
        state->a[at] = operation == BPF_AND   ? a & b
                       : operation == BPF_ADD ? a + b
                       : operation == BPF_SUB ? a - b
                       : operation == BPF_LSH ? (b < 32 ? a << b : 0)
                       : operation == BPF_RSH ? (b < 32 ? a >> b : 0)
                       : operation == BPF_OR  ? a | b
                       : operation == BPF_XOR ? a ^ b
                       : operation == BPF_MUL ? a * b
                       : operation == BPF_DIV ? a / b
                       : operation == BPF_MOD ? a % b
                                              : 0 - a;
    }
    return set;
}

/* Of every packet, whether it is there or not, so that the compiler can use vectors. `b` is NULL for `k`. */
static inline __attribute__((always_inline)) uint64_t compare(const uint32_t *a, uint32_t operation,
                                                              const uint32_t *b, uint32_t k) {
    if (operation == BPF_JEQ && !b)
        return pg_bits_of_equal_words(a, k);
    uint8_t truths[PG_BPF_BLOCK];
    for (uint32_t at = 0; at < PG_BPF_BLOCK; at++) {
        const uint32_t other = b ? b[at] : k;
        truths[at] = operation == BPF_JEQ   ? a[at] == other
                     : operation == BPF_JGT ? a[at] > other
                     : operation == BPF_JGE ? a[at] >= other
                                            : (a[at] & other) != 0;
    }
    return pg_bits_of_bytes(truths);
}

static inline __attribute__((always_inline)) uint64_t compare_by(const uint32_t *a, uint32_t operation,
                                                                 const uint32_t *b, uint32_t k) {
    return operation == BPF_JEQ   ? compare(a, BPF_JEQ, b, k)
           : operation == BPF_JGT ? compare(a, BPF_JGT, b, k)
           : operation == BPF_JGE ? compare(a, BPF_JGE, b, k)
                                  : compare(a, BPF_JSET, b, k);
}

static __attribute__((nonnull)) uint64_t condition_of(const registers *state, struct bpf_insn step) {
    return BPF_SRC(step.code) == BPF_X ? compare_by(state->a, BPF_OP(step.code), state->x, 0)
                                       : compare_by(state->a, BPF_OP(step.code), NULL, step.k);
}

/* For an instruction that neither jumps nor returns. */
static uint64_t run_step(registers *state, packets from, uint64_t set, struct bpf_insn step) {
    switch (BPF_CLASS(step.code)) {
    case BPF_LD:
    case BPF_LDX:
        return run_load(state, from, set, step);
    case BPF_ALU:
        return run_arithmetic(state, set, step);
    case BPF_MISC:
        copy(BPF_MISCOP(step.code) == BPF_TAX ? state->x : state->a,
             BPF_MISCOP(step.code) == BPF_TAX ? state->a : state->x, set);
        return set;
    default:
        copy(state->memory[step.k], BPF_CLASS(step.code) == BPF_ST ? state->a : state->x, set);
        return set;
    }
}

uint64_t pg_bpf_run_block(const struct bpf_program *program, uint64_t *waiting, const uint8_t *bytes,
                          const pg_descriptor *descriptors, pg_bpf_set chosen, uint64_t *clipped) {
    registers state; /* libpcap leaves the memory unset too */
    /* memset would be a string instruction, which is slow to start. */
#pragma GCC unroll 64
    for (uint32_t at = 0; at < PG_BPF_BLOCK; at++)
        state.a[at] = state.x[at] = 0;
    uint64_t accepted = 0;
    *waiting = chosen.packets;
    for (uint32_t at = 0, next; at < program->bf_len; at = next) {
        const uint64_t set = waiting[at];
        next = at + 1;
        if (!set)
            continue;
        const struct bpf_insn step = program->bf_insns[at];
        waiting[at] = 0;
        if (BPF_CLASS(step.code) == BPF_RET) {
            accepted |= BPF_RVAL(step.code) == BPF_A ? set & ~compare(state.a, BPF_JEQ, NULL, 0)
                        : step.k                     ? set
                                                     : 0;
        } else if (BPF_CLASS(step.code) != BPF_JMP) {
            const uint64_t passed =
                run_step(&state, (packets){bytes, descriptors, chosen.shortest}, set, step);
            waiting[next] |= passed;
            *clipped |= BPF_CLASS(step.code) == BPF_ALU ? 0 : set ^ passed;
        } else if (BPF_OP(step.code) == BPF_JA) {
            waiting[next + step.k] |= set;
            next = PG_MIN(next, next + step.k);
        } else {
            const uint64_t holds = condition_of(&state, step);
            waiting[next + step.jt] |= set & holds;
            waiting[next + step.jf] |= set & ~holds;
            if (set == chosen.packets) /* so none waits anywhere else */
                next += !(set & holds) ? step.jf : set & ~holds ? PG_MIN(step.jt, step.jf) : step.jt;
        }
    }
    return accepted;
}
