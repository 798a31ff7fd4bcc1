/* Single tests of Wireshark's protocols and fields, as BPF. */
#pragma once

#include "portglow/packet/wireshark_filter.h"

typedef enum pg_bpf_operator {
    PG_BPF_OPERATOR_NONE,
    PG_BPF_OPERATOR_AND,
    PG_BPF_OPERATOR_OR
} pg_bpf_operator;

/* Part of an expression. One with no text stands for a failure, and makes one of all that it joins. */
typedef struct pg_bpf_term {
    char text[PG_LONGEST_TRANSLATION];
    pg_bpf_operator op; /* at its top */
    bool by_port;
    bool enters_tag; /* `vlan` moves every later offset, so it can only open a row of `and` */
} pg_bpf_term;

pg_bpf_term pg_bpf_term_join(const pg_bpf_term *one, pg_bpf_operator op, const pg_bpf_term *other);
pg_bpf_term pg_bpf_term_negate(const pg_bpf_term *term);

bool pg_wireshark_knows(const char *name);
/* That the protocol or field is there. */
pg_bpf_term pg_wireshark_presence(const char *name);
/* `relation` is one of = != < <= > >= and &. */
pg_bpf_term pg_wireshark_comparison(const char *name, const char *relation, const char *value);
pg_bpf_term pg_wireshark_range(const char *name, const char *first, const char *last);
