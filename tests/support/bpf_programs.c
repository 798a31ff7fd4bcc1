#include "support/bpf_programs.h"

#include "support/check.h"

enum { STORED_WORDS = 3 };

static uint64_t seed = 17;

static uint32_t below(uint32_t end) {
    return (uint32_t)(pg_random(&seed) % end);
}

/* Mostly small, so that loads find bytes and comparisons go both ways. */
static uint32_t any_number(void) {
    static const uint32_t edges[] = {31, 32, 0x7fffffff, 0x80000000, 0xfffffffc, 0xfffffffe, 0xffffffff};
    return below(12) ? below(below(2) ? 4 : 40) : edges[below(PG_COUNT(edges))];
}

static struct bpf_insn any_step(uint32_t after) {
    static const uint16_t sizes[] = {BPF_W, BPF_H, BPF_B, BPF_B},
                          sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_MOD,
                                    BPF_AND, BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH},
                          tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET},
                          plain[] = {BPF_LD | BPF_LEN,   BPF_LDX | BPF_LEN,  BPF_LD | BPF_IMM,
                                     BPF_LDX | BPF_IMM,  BPF_ALU | BPF_NEG,  BPF_LDX | BPF_MSH | BPF_B,
                                     BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA, BPF_RET | BPF_A,
                                     BPF_RET | BPF_K},
                          memory[] = {BPF_ST, BPF_STX, BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM};
    const uint16_t source = below(2) ? BPF_X : BPF_K, sum = sums[below(PG_COUNT(sums))];
    const uint32_t reach = PG_MIN(after, 6u);
    switch (below(9)) {
    case 0:
    case 1:
        return (struct bpf_insn){BPF_LD | sizes[below(4)] | (below(3) ? BPF_ABS : BPF_IND),
                                 .k = any_number()};
    case 2:
    case 3: /* the compiler refuses a constant that divides by zero or shifts by 32 */
        return (struct bpf_insn){BPF_ALU | sum | source, .k = 1 + below(31)};
    case 4:
    case 5:
        return (struct bpf_insn){BPF_JMP | tests[below(4)] | source, (uint8_t)below(reach),
                                 (uint8_t)below(reach), any_number()};
    case 6:
        return (struct bpf_insn){plain[below(PG_COUNT(plain))], .k = any_number()};
    case 7:
        return (struct bpf_insn){memory[below(4)], .k = below(STORED_WORDS)};
    default:
        return (struct bpf_insn){BPF_JMP | BPF_JA, .k = below(reach)};
    }
}

struct bpf_program bpf_program_generate(struct bpf_insn steps[BPF_LONGEST_PROGRAM]) {
    const uint32_t longest = BPF_LONGEST_PROGRAM / (1 + below(4));
    const struct bpf_program program = {STORED_WORDS + 2 + below(longest - STORED_WORDS - 2), steps};
    for (uint32_t at = 0; at + 1 < program.bf_len; at++)
        steps[at] =
            at < STORED_WORDS ? (struct bpf_insn){BPF_ST, .k = at} : any_step(program.bf_len - 1 - at);
    steps[program.bf_len - 1] = (struct bpf_insn){BPF_RET | BPF_A};
    assert_true(bpf_validate(steps, (int)program.bf_len));
    return program;
}

pg_descriptor bpf_packet_generate(uint8_t *bytes, uint32_t offset) {
    for (uint32_t byte = 0; byte < BPF_PACKET_BYTES; byte++)
        bytes[offset + byte] = (uint8_t)(below(2) ? 0 : any_number());
    const uint32_t captured = below(8) ? BPF_PACKET_BYTES : below(BPF_PACKET_BYTES);
    return (pg_descriptor){offset, captured, any_number()};
}
