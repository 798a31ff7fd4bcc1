/* The BPF for a filter that was typed in Wireshark's syntax. */
#pragma once

#include "portglow/base/text.h"

enum { PG_LONGEST_TRANSLATION = 512 };

typedef struct pg_translation {
    char bpf[PG_LONGEST_TRANSLATION]; /* empty where there is none */
    bool by_port;                     /* a protocol that Wireshark tells by its content stands as its port */
} pg_translation;

/* Some text is right in both languages, so ask only about what libpcap has refused. */
pg_translation pg_wireshark_translate(const char *text);

/* For such text, replaces the error with one that gives the BPF or says that it has none. */
void pg_wireshark_explain(const char *text, pg_error *error);
