#include "corpus.h"

#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "measure.h"
#include "search_cases.h"

enum {
    WORDS = 20000,
    DRAWS = 1 << 18,
    BLOCK_PACKETS = 2048,
    FILE_HEADER = 24,
    RECORD_HEADER = 16,
    SPILL = 16
};

static struct { uint8_t letters[SPILL - 1], length; } words[WORDS];
static uint16_t word_draws[DRAWS];
static const char alike_path[] = "GET /downloads/release-";
enum { ALIKE_PATH = sizeof alike_path - 1, ALIKE_LENGTH = ALIKE_PATH + 5 };

/* Common words are short, as in a language. */
static void make_words(void) {
    static const char letters[] = "eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddl"
                                  "lllcccuuummwwffggyyppbvkjxqz";
    uint64_t seed = 1;
    for (uint32_t word = 0; word < WORDS; word++) {
        const uint32_t length = 2 + (uint32_t)log10(word + 1) + pg_random(&seed) % (word < 100 ? 2 : 5);
        for (uint32_t i = 0; i < length; i++)
            words[word].letters[i] = (uint8_t)letters[pg_random(&seed) % (sizeof letters - 1)];
        words[word].letters[length] = ' ';
        words[word].length = (uint8_t)(length + 1);
    }
    for (uint32_t draw = 0; draw < DRAWS; draw++)
        word_draws[draw] = (uint16_t)(pow(WORDS + 1, (double)draw / DRAWS) - 1);
}

/* May write SPILL bytes too many. */
static void fill(corpus_kind kind, uint8_t *bytes, uint32_t length, uint64_t *seed) {
    const uint32_t phase = pg_random(seed) % 19;
    for (uint32_t at = 0; at < length;) {
        const uint64_t draw = kind <= CORPUS_RANDOM ? pg_random(seed) : 0;
        if (kind == CORPUS_TEXT) {
            memcpy(bytes + at, &words[word_draws[draw % DRAWS]], SPILL);
            at += words[word_draws[draw % DRAWS]].length;
        } else if (kind == CORPUS_RANDOM) {
            memcpy(bytes + at, &draw, sizeof draw);
            at += sizeof draw;
        } else if (kind == CORPUS_ALIKE) {
            const uint32_t place = at % ALIKE_LENGTH;
            bytes[at++] =
                (uint8_t)(place < ALIKE_PATH ? alike_path[place] : 'a' + (int)(pg_random(seed) % 26));
        } else {
            bytes[at] = (uint8_t)(kind == CORPUS_RUN ? 'a' : 'a' + (at + phase) % 19);
            at++;
        }
    }
}

corpus *corpus_create(corpus_kind kind) {
    corpus *made = pg_alloc(1, sizeof *made);
    uint64_t seed = 2;
    make_words();
    made->kind = kind;
    for (uint32_t i = 0; i < CORPUS_PATTERNS; i++) {
        uint8_t bytes[CORPUS_LONGEST + SPILL];
        made->lengths[i] = 16 + i % 17;
        fill(kind, bytes, CORPUS_LONGEST, &seed);
        if (kind == CORPUS_ALIKE)
            made->lengths[i] =
                (uint32_t)snprintf((char *)bytes, sizeof bytes, "%s%05u", alike_path, i * 7919 % 100000);
        else
            for (uint32_t change = 0; kind >= CORPUS_RUN && change < i % 4; change++)
                bytes[change * 5 + pg_random(&seed) % 5] = '#';
        memcpy(made->bytes[i], bytes, CORPUS_LONGEST);
    }
    return made;
}

pg_patterns *corpus_patterns(const corpus *made, uint32_t first, uint32_t count) {
    static char typed[CORPUS_PATTERNS][4 * CORPUS_LONGEST + 1];
    static const char *texts[CORPUS_PATTERNS];
    for (uint32_t i = 0; i < count; i++) {
        pg_match_escape(typed[i], made->bytes[first + i], made->lengths[first + i]);
        texts[i] = typed[i];
    }
    pg_error error;
    pg_patterns *patterns =
        pg_patterns_create(&(pg_patterns_desc){texts, count, .errors = CORPUS_ERRORS}, &error);
    if (!patterns)
        measure_fail("%s", error.text);
    return patterns;
}

/* The same in every block, so that threads know where each block goes. */
static uint32_t payload_length(uint32_t packet) {
    return 64 + pg_random(&(uint64_t){packet}) % (1400 - 64 + 1);
}

typedef struct writing {
    const corpus *made;
    int file;
    uint32_t blocks;
    size_t block_size;
    atomic_uint next;
} writing;

static void fill_block(const corpus *made, uint32_t block, uint8_t *at) {
    uint64_t seed = pg_random(&(uint64_t){block});
    for (uint32_t i = 0; i < BLOCK_PACKETS; i++) {
        const uint32_t length = payload_length(i), number = block * BLOCK_PACKETS + i;
        const uint32_t frame =
            udp_frame_headers(at + RECORD_HEADER, 32768 + pg_random(&seed) % 4096, 443, length);
        memcpy(at, (uint32_t[]){1700000000 + number / 1000000, number % 1000000, frame, frame},
               RECORD_HEADER);
        uint8_t *payload = at + RECORD_HEADER + UDP_FRAME_HEADERS;
        fill(made->kind, payload, length, &seed);
        if (i % 256 == 0) {
            const uint32_t pattern = pg_random(&seed) % (i % 512 ? CORPUS_PATTERNS : 16),
                           size = made->lengths[pattern];
            uint8_t *planted =
                memcpy(payload + pg_random(&seed) % (length - size + 1), made->bytes[pattern], size);
            for (uint32_t change = 0; change < CORPUS_ERRORS; change++)
                planted[pg_random(&seed) % size] = '0';
        }
        at += RECORD_HEADER + frame;
    }
}

static void *write_blocks(void *context) {
    writing *job = context;
    uint8_t *bytes = pg_alloc(job->block_size + SPILL, 1);
    for (uint32_t block; (block = atomic_fetch_add(&job->next, 1)) < job->blocks;) {
        fill_block(job->made, block, bytes);
        if (pwrite(job->file, bytes, job->block_size, (off_t)(FILE_HEADER + block * job->block_size)) !=
            (ssize_t)job->block_size)
            measure_fail("cannot write the capture: set TMPDIR to a folder with more room");
    }
    free(bytes);
    return NULL;
}

uint64_t corpus_write(const corpus *made, const char *path, uint64_t size) {
    uint64_t block_payload = 0;
    for (uint32_t i = 0; i < BLOCK_PACKETS; i++)
        block_payload += payload_length(i);
    writing job = {made, open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600),
                   (uint32_t)((size + block_payload - 1) / block_payload),
                   .block_size = block_payload + (size_t)BLOCK_PACKETS * (RECORD_HEADER + UDP_FRAME_HEADERS)};
    if (job.file < 0 || write(job.file, (uint32_t[]){0xa1b2c3d4, 0x40002, 0, 0, 65535, PG_LINK_ETHERNET},
                              FILE_HEADER) != FILE_HEADER)
        measure_fail("cannot write %s", path);
    pthread_t threads[16];
    for (size_t i = 0; i < PG_COUNT(threads); i++)
        threads[i] = pg_thread_start(write_blocks, &job);
    for (size_t i = 0; i < PG_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    close(job.file);
    return job.blocks * block_payload;
}
