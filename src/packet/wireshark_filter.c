/* The grammar of Wireshark's display filters, as far as BPF can follow. */
#include "portglow/packet/wireshark_filter.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "wireshark_fields.h"

enum { DEEPEST = 16 };

#define SPACES " \t\r\n"

typedef struct parser {
    const char *at;
    uint32_t depth;
} parser;

/* A name, number or address. Two dots end it, since they make a range. */
static size_t word_length(const char *at) {
    size_t length = 0;
    while (at[length] && (isalnum((uint8_t)at[length]) || strchr("_.:/-", at[length])) &&
           strncmp(at + length, "..", 2) != 0)
        length++;
    return length;
}

/* Empty where none comes next, or it is too long to be known. */
static pg_label take_word(parser *self) {
    self->at += strspn(self->at, SPACES);
    const size_t length = word_length(self->at);
    pg_label word = {0};
    if (length < sizeof word.text)
        memcpy(word.text, self->at, length);
    self->at += length;
    return word;
}

static bool take(parser *self, const char *token) {
    self->at += strspn(self->at, SPACES);
    const size_t length = strlen(token);
    const bool found = strncmp(self->at, token, length) == 0 &&
                       (!isalpha((uint8_t)*token) || word_length(self->at) == length);
    self->at += found ? length : 0;
    return found;
}

/* As BPF writes it, or NULL. */
static const char *take_relation(parser *self) {
    static const char *const relations[][3] = {{"==", "eq", "="},  {"!=", "ne", "!="}, {"<=", "le", "<="},
                                               {">=", "ge", ">="}, {"<", "lt", "<"},   {">", "gt", ">"}};
    for (size_t row = 0; row < PG_COUNT(relations); row++)
        if (take(self, relations[row][0]) || take(self, relations[row][1]))
            return relations[row][2];
    /* Wireshark refuses a lone =, but people type it. */
    return take(self, "=") ? "=" : strncmp(self->at, "&&", 2) != 0 && take(self, "&") ? "&" : NULL;
}

static pg_bpf_term parse_member(parser *self, const char *name) {
    const pg_label first = take_word(self);
    return take(self, "..") ? pg_wireshark_range(name, first.text, take_word(self).text)
                            : pg_wireshark_comparison(name, "=", first.text);
}

static pg_bpf_term parse_set(parser *self, const char *name) {
    pg_bpf_term all = take(self, "{") ? parse_member(self, name) : (pg_bpf_term){0};
    while (*all.text && !take(self, "}")) {
        take(self, ",");
        const pg_bpf_term next = parse_member(self, name);
        all = pg_bpf_term_join(&all, PG_BPF_OPERATOR_OR, &next);
    }
    return all;
}

static pg_bpf_term parse_test(parser *self) {
    const pg_label name = take_word(self);
    const char *relation = take_relation(self);
    if (relation)
        return pg_wireshark_comparison(name.text, relation, take_word(self).text);
    const pg_bpf_term there = pg_wireshark_presence(name.text);
    const bool outside = take(self, "not");
    if (!take(self, "in"))
        return outside ? (pg_bpf_term){0} : there;
    const pg_bpf_term members = parse_set(self, name.text), others = pg_bpf_term_negate(&members);
    return outside ? pg_bpf_term_join(&there, PG_BPF_OPERATOR_AND, &others) : members;
}

static pg_bpf_term parse_row(parser *self, pg_bpf_operator op);

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static pg_bpf_term parse_operand(parser *self) {
    if (self->depth == DEEPEST)
        return (pg_bpf_term){0};
    self->depth++;
    pg_bpf_term term;
    if (take(self, "not") || take(self, "!")) {
        term = parse_operand(self);
        term = pg_bpf_term_negate(&term);
    } else if (take(self, "(")) {
        term = parse_row(self, PG_BPF_OPERATOR_OR);
        term = take(self, ")") ? term : (pg_bpf_term){0};
    } else {
        term = parse_test(self);
    }
    self->depth--;
    return term;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static pg_bpf_term parse_row(parser *self, pg_bpf_operator op) {
    const bool any = op == PG_BPF_OPERATOR_OR;
    pg_bpf_term row = any ? parse_row(self, PG_BPF_OPERATOR_AND) : parse_operand(self);
    while (*row.text && (take(self, any ? "or" : "and") || take(self, any ? "||" : "&&"))) {
        const pg_bpf_term next = any ? parse_row(self, PG_BPF_OPERATOR_AND) : parse_operand(self);
        row = pg_bpf_term_join(&row, op, &next);
    }
    return row;
}

pg_translation pg_wireshark_translate(const char *text) {
    parser self = {.at = text};
    const pg_bpf_term whole = parse_row(&self, PG_BPF_OPERATOR_OR);
    pg_translation result = {.by_port = whole.by_port};
    /* Text that needs no change was refused for some other reason. */
    if (!self.at[strspn(self.at, SPACES)] && strcmp(whole.text, text) != 0)
        memcpy(result.bpf, whole.text, sizeof result.bpf);
    return result;
}

/* A field that has no BPF, or else the first that has some; or nothing. A dotted word that is not compared
 * may be a host's name. */
static pg_label find_field(const char *text) {
    pg_label known = {0};
    for (parser self = {.at = text}; *self.at;) {
        const char *const start = self.at;
        const pg_label word = take_word(&self);
        const bool dotted = isalpha((uint8_t)*word.text) && strchr(word.text, '.');
        if (dotted && pg_wireshark_knows(word.text))
            known = *known.text ? known : word;
        else if (dotted && (take_relation(&self) || take(&self, "in") ||
                            strncmp(word.text, "tcp.", strlen("tcp.")) == 0 ||
                            strncmp(word.text, "http.", strlen("http.")) == 0))
            return word;
        self.at += self.at == start;
    }
    return known;
}

void pg_wireshark_explain(const char *text, pg_error *error) {
    const pg_translation found = pg_wireshark_translate(text);
    const pg_label field = find_field(text);
    if (*found.bpf)
        pg_fail_usage(error, "'%.200s' is Wireshark's syntax, and filters here are BPF; %s '%s'", text,
                      found.by_port ? "going by port, the nearest is" : "write", found.bpf);
    else if (strstr(text, " contains ") || strstr(text, " matches "))
        pg_fail_usage(error, "filters here are BPF, which cannot search; --match looks for text in payloads");
    else if (*field.text)
        pg_fail_usage(
            error, "%s looks like a field of Wireshark's, and no BPF is offered for %s; see man pcap-filter",
            field.text, pg_wireshark_knows(field.text) ? "this use of it" : "it");
}
