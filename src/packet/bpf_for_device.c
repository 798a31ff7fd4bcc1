/* A program keeps its numbering. Each instruction also does any jump that follows it, and a jump to a
 * constant verdict becomes that verdict. */
#include "portglow/packet/bpf_for_device.h"

#include <pcap/pcap.h>

_Static_assert(PG_BPF_MEMORY_WORDS == BPF_MEMWORDS, "a program's addresses fit the memory");

static uint16_t place_of(const struct bpf_program *program, uint32_t first, uint32_t at) {
    const struct bpf_insn target = program->bf_insns[at];
    return target.code != (BPF_RET | BPF_K) ? (uint16_t)(first + at)
           : target.k                       ? PG_BPF_ACCEPT
                                            : PG_BPF_REJECT;
}

static pg_bpf_instruction of_load(struct bpf_insn step) {
    const bool to_x = BPF_CLASS(step.code) == BPF_LDX;
    const uint8_t size = BPF_SIZE(step.code) == BPF_W ? 4 : BPF_SIZE(step.code) == BPF_H ? 2 : 1;
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
    case BPF_IND:
        return (pg_bpf_instruction){PG_BPF_LOAD, size, BPF_MODE(step.code) == BPF_IND, .constant = step.k};
    case BPF_MSH:
        return (pg_bpf_instruction){PG_BPF_HEADER_LENGTH_TO_X, 1, .constant = step.k};
    case BPF_MEM:
        return (pg_bpf_instruction){to_x ? PG_BPF_RECALL_TO_X : PG_BPF_RECALL, .constant = step.k};
    case BPF_LEN:
        return (pg_bpf_instruction){.operation = to_x ? PG_BPF_LENGTH_TO_X : PG_BPF_LENGTH};
    default:
        return (pg_bpf_instruction){to_x ? PG_BPF_SET_X : PG_BPF_SET, .constant = step.k};
    }
}

static pg_bpf_instruction of_arithmetic(struct bpf_insn step) {
    static const uint8_t sums[] = {
        [BPF_ADD] = PG_BPF_ADD,        [BPF_SUB] = PG_BPF_SUBTRACT,  [BPF_MUL] = PG_BPF_MULTIPLY,
        [BPF_DIV] = PG_BPF_DIVIDE,     [BPF_MOD] = PG_BPF_REMAINDER, [BPF_AND] = PG_BPF_AND,
        [BPF_OR] = PG_BPF_OR,          [BPF_XOR] = PG_BPF_XOR,       [BPF_LSH] = PG_BPF_SHIFT_LEFT,
        [BPF_RSH] = PG_BPF_SHIFT_RIGHT};
    if (BPF_OP(step.code) == BPF_NEG)
        return (pg_bpf_instruction){PG_BPF_MULTIPLY, .constant = UINT32_MAX};
    const bool by_x = BPF_SRC(step.code) == BPF_X;
    return (pg_bpf_instruction){sums[BPF_OP(step.code)], .adds_x = by_x, .constant = by_x ? 0 : step.k};
}

static pg_bpf_instruction operation_of(struct bpf_insn step) {
    switch (BPF_CLASS(step.code)) {
    case BPF_LD:
    case BPF_LDX:
        return of_load(step);
    case BPF_ALU:
        return of_arithmetic(step);
    case BPF_MISC:
        return BPF_MISCOP(step.code) == BPF_TAX ? (pg_bpf_instruction){.operation = PG_BPF_COPY_TO_X}
                                                : (pg_bpf_instruction){PG_BPF_SET, .adds_x = true};
    case BPF_ST:
    case BPF_STX:
        return (pg_bpf_instruction){BPF_CLASS(step.code) == BPF_ST ? PG_BPF_STORE : PG_BPF_STORE_X,
                                    .constant = step.k};
    default:
        return (pg_bpf_instruction){.operation = PG_BPF_NOTHING};
    }
}

static pg_bpf_instruction translate(const struct bpf_program *program, uint32_t first, uint32_t at) {
    static const uint8_t tests[] = {[BPF_JEQ] = PG_BPF_IF_EQUAL,
                                    [BPF_JGT] = PG_BPF_IF_ABOVE,
                                    [BPF_JGE] = PG_BPF_IF_AT_LEAST,
                                    [BPF_JSET] = PG_BPF_IF_ANY_BIT};
    pg_bpf_instruction made = operation_of(program->bf_insns[at]);
    at += made.operation != PG_BPF_NOTHING;
    const struct bpf_insn then = program->bf_insns[at];
    if (then.code == (BPF_RET | BPF_A)) {
        made.next = PG_BPF_REJECT;
        made.otherwise = PG_BPF_ACCEPT;
    } else if (BPF_CLASS(then.code) != BPF_JMP) {
        made.next = made.otherwise = place_of(program, first, at);
    } else if (BPF_OP(then.code) == BPF_JA) {
        made.next = made.otherwise = place_of(program, first, at + 1 + then.k);
    } else {
        made.test =
            (uint8_t)(tests[BPF_OP(then.code)] + (BPF_SRC(then.code) == BPF_X ? PG_BPF_AGAINST_X : 0));
        made.compared = then.k;
        made.next = place_of(program, first, at + 1 + then.jt);
        made.otherwise = place_of(program, first, at + 1 + then.jf);
    }
    return made;
}

uint32_t pg_bpf_code_append(pg_bpf_code *code, const struct bpf_program *program) {
    const uint32_t first = code->count;
    if (first + program->bf_len > PG_BPF_ACCEPT)
        return PG_BPF_UNDECIDED;
    code->list = pg_realloc(code->list, code->count += program->bf_len, sizeof *code->list);
    for (uint32_t at = 0; at < program->bf_len; at++)
        code->list[first + at] = translate(program, first, at);
    return place_of(program, first, 0);
}
