/* A program keeps its numbering. Jumps become places, and those to a constant verdict become that verdict. */
#include "portglow/packet/bpf_code.h"

#include <pcap/pcap.h>

_Static_assert(PG_BPF_MEMORY_WORDS == BPF_MEMWORDS, "a program's addresses fit the memory");

static uint32_t place_of(const struct bpf_program *program, uint32_t first, uint32_t at) {
    const struct bpf_insn target = program->bf_insns[at];
    return target.code != (BPF_RET | BPF_K) ? first + at : target.k ? PG_BPF_ACCEPT : PG_BPF_REJECT;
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

/* For arithmetic and tests. */
static pg_bpf_instruction with_operand(struct bpf_insn step) {
    static const uint8_t sums[] =
        {[BPF_ADD] = PG_BPF_ADD,        [BPF_SUB] = PG_BPF_SUBTRACT,  [BPF_MUL] = PG_BPF_MULTIPLY,
         [BPF_DIV] = PG_BPF_DIVIDE,     [BPF_MOD] = PG_BPF_REMAINDER, [BPF_AND] = PG_BPF_AND,
         [BPF_OR] = PG_BPF_OR,          [BPF_XOR] = PG_BPF_XOR,       [BPF_LSH] = PG_BPF_SHIFT_LEFT,
         [BPF_RSH] = PG_BPF_SHIFT_RIGHT},
                         tests[] = {[BPF_JEQ] = PG_BPF_IF_EQUAL,
                                    [BPF_JGT] = PG_BPF_IF_ABOVE,
                                    [BPF_JGE] = PG_BPF_IF_AT_LEAST,
                                    [BPF_JSET] = PG_BPF_IF_ANY_BIT};
    if (step.code == (BPF_ALU | BPF_NEG))
        return (pg_bpf_instruction){PG_BPF_MULTIPLY, .constant = UINT32_MAX};
    const bool by_x = BPF_SRC(step.code) == BPF_X;
    return (pg_bpf_instruction){(BPF_CLASS(step.code) == BPF_ALU ? sums : tests)[BPF_OP(step.code)],
                                .adds_x = by_x, .constant = by_x ? 0 : step.k};
}

static pg_bpf_instruction translate(const struct bpf_program *program, uint32_t first, uint32_t at) {
    const struct bpf_insn step = program->bf_insns[at];
    pg_bpf_instruction made = {.operation = PG_BPF_ADD}; /* of nothing */
    uint32_t next = at + 1;
    switch (BPF_CLASS(step.code)) {
    case BPF_RET: /* of A, since nothing leads to one of a constant */
        return (pg_bpf_instruction){PG_BPF_IF_EQUAL, .next = PG_BPF_REJECT, .otherwise = PG_BPF_ACCEPT};
    case BPF_LD:
    case BPF_LDX:
        made = of_load(step);
        break;
    case BPF_ALU:
        made = with_operand(step);
        break;
    case BPF_JMP:
        if (BPF_OP(step.code) != BPF_JA) {
            made = with_operand(step);
            made.otherwise = place_of(program, first, next + step.jf);
        }
        next += BPF_OP(step.code) == BPF_JA ? step.k : step.jt;
        break;
    case BPF_MISC:
        made = BPF_MISCOP(step.code) == BPF_TAX ? (pg_bpf_instruction){.operation = PG_BPF_COPY_TO_X}
                                                : (pg_bpf_instruction){PG_BPF_SET, .adds_x = true};
        break;
    default:
        made = (pg_bpf_instruction){BPF_CLASS(step.code) == BPF_ST ? PG_BPF_STORE : PG_BPF_STORE_X,
                                    .constant = step.k};
    }
    made.next = place_of(program, first, next);
    return made;
}

uint32_t pg_bpf_code_append(pg_bpf_code *code, const struct bpf_program *program) {
    const uint32_t first = code->count;
    code->list = pg_realloc(code->list, code->count += program->bf_len, sizeof *code->list);
    for (uint32_t at = 0; at < program->bf_len; at++)
        code->list[first + at] = translate(program, first, at);
    return place_of(program, first, 0);
}
