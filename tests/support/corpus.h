/* Captures and patterns for the search benchmark. */
#pragma once

#include "portglow/search/search.h"

typedef enum corpus_kind {
    CORPUS_TEXT,   /* 20,000 words with English letter frequencies, used by Zipf's law */
    CORPUS_RANDOM, /* uniform bytes */
    CORPUS_RUN,    /* one byte throughout */
    CORPUS_CYCLE,  /* 19 bytes over and over */
    CORPUS_ALIKE   /* a path over and over, each time with other letters where the patterns have a number */
} corpus_kind;

enum { CORPUS_PATTERNS = 10000, CORPUS_ERRORS = 2, CORPUS_LONGEST = 32 };

/* Patterns of 16 to 32 bytes, of the same stuff as the payloads. In a run or cycle the first 16 have up to
 * three bytes changed, so that most match every packet and the others very nearly do. */
typedef struct corpus {
    corpus_kind kind;
    uint8_t bytes[CORPUS_PATTERNS][CORPUS_LONGEST];
    uint32_t lengths[CORPUS_PATTERNS];
} corpus;

corpus *corpus_create(corpus_kind kind); /* the caller frees it */
pg_patterns *corpus_patterns(const corpus *made, uint32_t first, uint32_t count);

/* Writes about `size` bytes of payload, in UDP packets of 64 to 1400, and returns how many. One packet in 256
 * carries a pattern with two bytes changed. A smaller capture is the beginning of a larger one. */
uint64_t corpus_write(const corpus *made, const char *path, uint64_t size);
