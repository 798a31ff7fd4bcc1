/* Builds the FM-index of one shard. */
#include "fm_index.h"

#include <divsufsort.h>
#include <stdlib.h>

static void transform(pg_fm *fm, const uint8_t *text, const saidx_t *suffixes) {
    enum { LOOKAHEAD = 32 };
    uint8_t *bwt = (uint8_t *)fm->bwt;
    uint32_t marked = 0;
    for (uint32_t row = 0; row < fm->rows; row++) {
        const uint32_t place = (uint32_t)suffixes[row];
        __builtin_prefetch(text + suffixes[PG_MIN(row + LOOKAHEAD, fm->rows - 1)]);
        if (place == 0)
            fm->primary = row;
        else
            bwt[row] = text[place - 1];
        if (row % 32 == 0)
            fm->marks[row / 32].before = marked;
        if (place % PG_FM_SAMPLING == 0) {
            fm->marks[row / 32].bits |= 1u << row % 32;
            fm->samples[marked++] = place;
        }
    }
}

static void count_bytes(pg_fm *fm, const uint8_t *text) {
    uint32_t totals[256] = {0}, counts[256];
    for (uint32_t i = 0; i + 1 < fm->rows; i++)
        totals[text[i]]++;
    for (uint32_t byte = 0, first_row = 1; byte < 256; first_row += totals[byte++]) {
        counts[byte] = first_row;
        fm->present[byte / 32] |= (uint32_t)(totals[byte] > 0) << byte % 32;
    }
    for (size_t block = 0; block < pg_fm_block_count(fm); block++) {
        const size_t row = block * PG_FM_BLOCK;
        uint32_t *span = fm->spans + row / PG_FM_SPAN * 256;
        if (row % PG_FM_SPAN == 0)
            memcpy(span, counts, sizeof counts);
        for (uint32_t byte = 0; byte < 256; byte++)
            fm->blocks[block * 256 + byte] = (uint16_t)(counts[byte] - span[byte]);
        for (uint32_t i = 0; i < PG_FM_BLOCK; i++)
            counts[((const uint8_t *)fm->bwt)[row + i]]++;
    }
}

bool pg_fm_build(pg_fm *fm, const pg_string_pool *payloads, uint32_t start, uint32_t length) {
    *fm = (pg_fm){.start = start, .rows = length + 1};
    uint8_t *text = pg_alloc(length, 1);
    saidx_t *suffixes = pg_realloc(NULL, fm->rows, sizeof *suffixes);
    for (uint32_t i = 0; i < length; i++)
        text[i] = pg_fold(payloads->bytes[start + i]);
    suffixes[0] = (saidx_t)length;
    const bool sorted = divsufsort(text, suffixes + 1, (saidx_t)length) == 0;
    if (sorted) {
        fm->bwt = pg_alloc(pg_fm_block_count(fm), PG_FM_BLOCK);
        fm->spans = pg_alloc(pg_fm_span_count(fm) * 256, sizeof *fm->spans);
        fm->blocks = pg_alloc(pg_fm_block_count(fm) * 256, sizeof *fm->blocks);
        fm->marks = pg_alloc(pg_fm_marks_count(fm), sizeof *fm->marks);
        fm->samples = pg_alloc(pg_fm_sample_count(fm), sizeof *fm->samples);
        transform(fm, text, suffixes);
        count_bytes(fm, text);
    }
    free(suffixes);
    free(text);
    return sorted;
}

void pg_fm_destroy(pg_fm *fm) {
    free(fm->bwt);
    free(fm->spans);
    free(fm->blocks);
    free(fm->marks);
    free(fm->samples);
    *fm = (pg_fm){0};
}
