#include "portglow/packet/bpf.h"

#include <endian.h>
#include <pcap/pcap.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "bpf_interpreter.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/wireshark_filter.h"
#include "unwrap.h"

typedef struct link_program {
    uint16_t link;
    bool big_endian, compiled, wraps;
    struct bpf_program code;
    uint64_t *waiting; /* for pg_bpf_run_block */
    char why_not[PCAP_ERRBUF_SIZE];
} link_program;

struct pg_bpf {
    char *expression;
    link_program *programs;
    uint32_t count, last_used;
    pg_unwrapped inside;
};

/* A handle from pcap_open_dead would test this machine's address family for `ip6` on the NULL link type, and
 * knows no byte order. So compile against a made-up file header, as tcpdump does against the real one. */
static void compile(link_program *program, const char *expression) {
    uint32_t header[6] = {0xa1b2c3d4,   program->big_endian ? 0x00020004 : 0x00040002, 0, 0, 262144,
                          program->link};
    for (size_t word = 0; word < PG_COUNT(header); word++)
        header[word] = program->big_endian ? htobe32(header[word]) : htole32(header[word]);
    FILE *file = fmemopen(header, sizeof header, "rb");
    pcap_t *handle = file ? pcap_fopen_offline(file, program->why_not) : NULL;
    if (!handle) {
        if (file)
            fclose(file);
        return;
    }
    /* Looking up a protocol's or a network's name is not reentrant in every build of libpcap. */
    static pthread_mutex_t compiling = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&compiling);
    program->compiled = pcap_compile(handle, &program->code, expression, 1, 0) == 0;
    pthread_mutex_unlock(&compiling);
    snprintf(program->why_not, sizeof program->why_not, "%s", pcap_geterr(handle));
    pcap_close(handle);
}

static const link_program *program_for(pg_bpf *filter, uint16_t link, bool big_endian) {
    for (uint32_t tried = 0; tried < filter->count; tried++) {
        const link_program *known = &filter->programs[filter->last_used];
        if (known->link == link && known->big_endian == big_endian)
            return known;
        filter->last_used = (filter->last_used + 1) % filter->count;
    }
    filter->programs = pg_realloc(filter->programs, filter->count + 1, sizeof(link_program));
    filter->last_used = filter->count++;
    link_program *added = &filter->programs[filter->last_used];
    *added = (link_program){.link = link, .big_endian = big_endian, .wraps = pg_link_wraps(link)};
    compile(added, filter->expression);
    added->waiting = pg_alloc(added->code.bf_len + 1, sizeof *added->waiting);
    return added;
}

pg_bpf *pg_bpf_create(const char *expression, pg_error *error) {
    /* Between them, these accept every keyword that depends on a link type that portglow decodes. */
    static const uint16_t links[] = {PG_LINK_ETHERNET, PG_LINK_RADIOTAP, PG_LINK_SLL2,
                                     PG_LINK_RAW,      PG_LINK_PPP,      PG_LINK_PFLOG};
    pg_bpf *filter = pg_alloc(1, sizeof *filter);
    filter->expression = pg_copy(expression, strlen(expression) + 1);
    for (size_t index = 0; index < PG_COUNT(links); index++)
        if (program_for(filter, links[index], false)->compiled)
            return filter;
    pg_fail_usage(error, "bad filter '%.200s': %s; see man pcap-filter", expression,
                  filter->programs->why_not);
    pg_wireshark_explain(expression, error);
    pg_bpf_destroy(filter);
    return NULL;
}

void pg_bpf_destroy(pg_bpf *filter) {
    if (!filter)
        return;
    for (uint32_t index = 0; index < filter->count; index++) {
        pcap_freecode(&filter->programs[index].code);
        free(filter->programs[index].waiting);
    }
    free(filter->programs);
    free(filter->inside.copy);
    free(filter->expression);
    free(filter);
}

bool pg_bpf_prepare(pg_bpf *filter, uint16_t link, bool big_endian, pg_error *error) {
    if (pg_link_wraps(link) && (program_for(filter, PG_LINK_ETHERNET, big_endian)->compiled ||
                                program_for(filter, PG_LINK_RADIOTAP, big_endian)->compiled))
        return true;
    const link_program *program = program_for(filter, link, big_endian);
    return program->compiled ||
           pg_fail_usage(error, "the filter '%.200s' does not fit link type %s: %s; change it",
                         filter->expression, pg_link_name(link).text, program->why_not);
}

bool pg_bpf_accepts(pg_bpf *filter, const uint8_t *packet, const pg_descriptor *descriptor) {
    const link_program *program = program_for(filter, descriptor->link, pg_is_big_endian(*descriptor));
    if (program->wraps) {
        pg_unwrapped *inside = &filter->inside;
        pg_unwrap(packet, *descriptor, inside);
        program = program_for(filter, inside->link, pg_is_big_endian(*descriptor));
        if (program->compiled)
            return bpf_filter(program->code.bf_insns, inside->bytes, descriptor->length, inside->captured) !=
                   0;
        program = program_for(filter, descriptor->link,
                              pg_is_big_endian(*descriptor)); /* for words such as `inbound` */
    }
    return program->compiled && bpf_filter(program->code.bf_insns, packet,
                                           pg_file_length(packet, *descriptor), descriptor->captured) != 0;
}

/* Those of the `count` that take the same program as the one at `first`. */
static pg_bpf_set alike(const pg_descriptor *descriptors, uint32_t count, uint32_t first) {
    enum { USUAL_BYTES = 42 /* to the end of UDP's ports and length */ };
    typedef uint32_t words __attribute__((vector_size(sizeof(pg_descriptor))));
    words model, differing = {0}, lacking = {0};
    memcpy(&model, &descriptors[first], sizeof model);
#pragma GCC unroll 8
    for (uint32_t at = 0; at < count; at++) {
        words each;
        memcpy(&each, &descriptors[at], sizeof each);
        differing |= each ^ model;
        lacking |= each - USUAL_BYTES;
    }
    pg_descriptor differences, shortfalls;
    memcpy(&differences, &differing, sizeof differences);
    memcpy(&shortfalls, &lacking, sizeof shortfalls);
    pg_bpf_set same = {UINT64_MAX >> (PG_BPF_BLOCK - count), shortfalls.captured >> 31 ? 0 : USUAL_BYTES};
    for (uint32_t at = 0; pg_link_kind(differences) && at < count; at++)
        same.packets ^= (uint64_t)(pg_link_kind(descriptors[at]) != pg_link_kind(descriptors[first])) << at;
    return same;
}

pg_bpf_verdicts pg_bpf_select(pg_bpf *filter, const uint8_t *bytes, const pg_descriptor *descriptors,
                              uint32_t count) {
    pg_bpf_verdicts verdicts = {0};
    for (uint64_t left = count ? UINT64_MAX >> (PG_BPF_BLOCK - count) : 0, group; left; left ^= group) {
        const uint32_t first = (uint32_t)__builtin_ctzll(left);
        const pg_descriptor *const one = &descriptors[first];
        const link_program *program = program_for(filter, one->link, pg_is_big_endian(*one));
        const bool alone = program->wraps || pg_link_has_prefix(one->link);
        const pg_bpf_set same =
            alone ? (pg_bpf_set){UINT64_C(1) << first, 0} : alike(descriptors, count, first);
        group = same.packets;
        if (alone) {
            verdicts.accepted |= pg_bpf_accepts(filter, bytes + one->offset, one) ? group : 0;
            verdicts.clipped |= group; /* libpcap does not say */
        } else if (program->compiled) {
            verdicts.accepted |= pg_bpf_run_block(&program->code, program->waiting, bytes, descriptors, same,
                                                  &verdicts.clipped);
        }
    }
    return verdicts;
}

uint32_t pg_bpf_translate(pg_bpf *filter, uint32_t kind, pg_bpf_code *code) {
    const link_program *program = program_for(filter, (uint16_t)kind, kind > UINT16_MAX);
    if (program->wraps || pg_link_has_prefix(program->link))
        return PG_BPF_UNDECIDED;
    return program->compiled ? pg_bpf_code_append(code, &program->code) : PG_BPF_REJECT;
}

pg_label pg_link_name(uint16_t link) {
    const char *name = pcap_datalink_val_to_name(link == PG_LINK_RAW ? DLT_RAW : link);
    return name ? pg_format("%u (%s)", link, name) : pg_format("%u", link);
}
