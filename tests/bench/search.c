/* Payload search: the scan from a file in steady state, against Hyperscan, and the index against the scan.
 * Every engine's counts are checked against edlib's or Hyperscan's, or against an engine that has been.
 *
 * BENCH_INPUTS picks from text and random. BENCH_WORK picks from few, many, index, repetitive, alike and
 * rival, and from cpu and cuda. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "portglow/capture/file.h"
#include "portglow/packet/decode.h"
#include "portglow/pipeline/pipeline.h"
#include "rivals/search_rivals.h"
#include "src/search/index_private.h"
#include "src/search/search.h"
#include "support/measure.h"

enum { FEW = 16, LONE_QUERIES = 64, SAMPLE_SIZE = 4 << 20, INDEXED_SIZE = 256000000 };
enum { CPU, CUDA, BACKENDS };

static const char *const backend_names[] = {"CPU", "CUDA"};
static const char *const kind_names[] = {"text", "random", "one byte", "a cycle"};
static bool runs[BACKENDS];
static uint32_t threads;

typedef struct capture {
    const char *path;
    uint64_t payload;
} capture;

/* The slow work takes the small capture, and edlib the sample. */
typedef struct input {
    corpus *corpus;
    const char *name;
    capture large, small, sample;
} input;

typedef struct pass {
    const capture *file;
    pg_batch_consumer consumer;
    _Atomic int64_t first_batch;
} pass;

static void insist(bool ok, const pg_error *error) {
    if (!ok)
        measure_fail("%s", error->text);
}

static bool wanted(const char *work) {
    return measure_wants("BENCH_WORK", work);
}

static bool note_start(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)batch, (void)error;
    atomic_compare_exchange_strong(&((pass *)context)->first_batch, &(int64_t){0}, pg_now());
    return true;
}

static void drop_counts(void *context, const pg_segment *const *segments, uint32_t count) {
    (void)context, (void)segments, (void)count;
}

/* As --report does: the packets are also counted, on the CPU. Returns bits of payload a second. */
static double read_file(void *context) {
    pass *work = context;
    pg_rx_queues queues = {0};
    pg_error error;
    work->first_batch = 0;
    insist(pg_file_open_queues(&(pg_file_desc){&work->file->path, .path_count = 1, .whole_packets = true},
                               threads, &queues, &error),
           &error);
    pg_pipeline *pipeline =
        pg_pipeline_create(&(pg_pipeline_desc){&queues, .totals_only = true, .consume = drop_counts,
                                               .consumers = {{{work, note_start, NULL}, work->consumer}, 2}},
                           &error);
    pg_step step = pipeline ? PG_STEP_MORE : PG_STEP_FAILED;
    while (step == PG_STEP_MORE)
        step = pg_pipeline_step(pipeline, PG_FOREVER, 0, &error);
    insist(step == PG_STEP_END, &error);
    const double seconds = measure_since(work->first_batch);
    pg_pipeline_destroy(pipeline);
    pg_rx_queues_close(&queues);
    return 8.0 * (double)work->file->payload / seconds;
}

static pg_search *create_search(const pg_patterns *patterns, int backend) {
    pg_error error;
    pg_search *search =
        pg_search_create(&(pg_search_desc){patterns, .backend.cuda = backend == CUDA}, &error);
    insist(search, &error);
    return search;
}

static pg_search *search_file(const pg_patterns *patterns, int backend, const capture *file) {
    pg_search *search = create_search(patterns, backend);
    read_file(&(pass){file, .consumer = pg_search_consumer(search)});
    if (pg_search_describe(search).payload_bytes != file->payload)
        measure_fail("%s did not search all of %s", backend_names[backend], file->path);
    return search;
}

static void compare(const char *who, uint32_t pattern, uint64_t packets, uint64_t expected) {
    if (packets != expected)
        measure_fail("%s: pattern %u is in %" PRIu64 " packets, not %" PRIu64, who, pattern, expected,
                     packets);
}

static void check_with_rival(const input *in, const pg_patterns *patterns, rival *other,
                             const capture *file) {
    read_file(&(pass){file, .consumer = rival_consumer(other)});
    for (int backend = 0; backend < BACKENDS; backend++) {
        pg_search *search = runs[backend] ? search_file(patterns, backend, file) : NULL;
        for (uint32_t i = 0; search && i < PG_MIN(pg_patterns_count(patterns), RIVAL_MOST_PATTERNS); i++)
            compare(in->name, i, pg_search_match(search, i).packets, rival_packets(other, i));
        pg_search_destroy(search);
    }
}

static void check_with_edlib(const input *in, const pg_patterns *patterns) {
    rival *edlib = rival_create(in->corpus, PG_MIN(pg_patterns_count(patterns), RIVAL_MOST_PATTERNS), false);
    check_with_rival(in, patterns, edlib, &in->sample);
    rival_destroy(edlib);
}

static measure time_scan(const pg_patterns *patterns, int backend, const capture *file) {
    pg_search *search = search_file(patterns, backend, file);
    const uint64_t once = pg_search_describe(search).packets;
    const measure rate = measure_repeat(read_file, &(pass){file, .consumer = pg_search_consumer(search)});
    compare(file->path, 0, pg_search_describe(search).packets, once * (rate.passes + 1));
    pg_search_destroy(search);
    return rate;
}

/* Only CUDA has a target. */
static double show_scan(const input *in, const pg_patterns *patterns, int backend, const capture *file,
                        double target) {
    const measure rate = time_scan(patterns, backend, file);
    const pg_label work =
        pg_format("%s: scan, %u patterns, %s", in->name, pg_patterns_count(patterns), backend_names[backend]);
    const pg_label result = measure_text(rate, 1e-9, "Gbit/s");
    if (backend == CUDA)
        measure_row(work.text, result.text, pg_format("%g Gbit/s", target).text, rate.median >= target * 1e9);
    else
        measure_note(work.text, result.text);
    return rate.median;
}

static void race_hyperscan(const input *in, const pg_patterns *patterns, const double *ours) {
    rival *other = rival_create(in->corpus, FEW, true);
    check_with_rival(in, patterns, other, &in->small);
    const measure rate = measure_repeat(read_file, &(pass){&in->small, .consumer = rival_consumer(other)});
    measure_note(pg_format("%s: Hyperscan for %u patterns, edlib for %u", in->name,
                           FEW - rival_edlib_patterns(other), rival_edlib_patterns(other))
                     .text,
                 measure_text(rate, 1e-9, "Gbit/s").text);
    if (runs[CUDA])
        measure_row(pg_format("%s: CUDA against Hyperscan on %u threads", in->name, threads).text,
                    pg_format("%.1fx", ours[CUDA] / rate.median).text, "10x", ours[CUDA] >= 10 * rate.median);
    rival_destroy(other);
}

/* Keeps each back end's best rate in `ordinary`. */
static void run_few(const input *in, double *ordinary) {
    pg_patterns *patterns = corpus_patterns(in->corpus, 0, FEW);
    double rates[BACKENDS] = {0};
    check_with_edlib(in, patterns);
    for (int backend = 0; backend < BACKENDS; backend++) {
        rates[backend] = runs[backend] ? show_scan(in, patterns, backend, &in->large, 100) : 0;
        ordinary[backend] = PG_MAX(ordinary[backend], rates[backend]);
    }
    if (wanted("rival"))
        race_hyperscan(in, patterns, rates);
    pg_patterns_destroy(patterns);
}

static void run_repetitive(const input *in, const double *ordinary) {
    pg_patterns *patterns = corpus_patterns(in->corpus, 0, FEW);
    check_with_edlib(in, patterns);
    for (int backend = 0; backend < BACKENDS; backend++) {
        if (!runs[backend])
            continue;
        const double rate = time_scan(patterns, backend, &in->small).median;
        measure_row(
            pg_format("%s: 16 patterns, time against ordinary payloads, %s", in->name, backend_names[backend])
                .text,
            pg_format("%.1fx (%.0f Gbit/s)", ordinary[backend] / rate, rate * 1e-9).text, "at most 10x",
            ordinary[backend] <= 10 * rate);
    }
    pg_patterns_destroy(patterns);
}

static pg_payload_batch load_payloads(const capture *file) {
    pg_payload_batch gathered = pg_payload_batch_create(PG_INDEX_MOST_PAYLOADS, file->payload);
    pg_error error;
    pg_batch batch;
    pg_source *source = pg_file_open(&(pg_file_desc){&file->path, .path_count = 1}, &error);
    insist(source, &error);
    while (source && source->ops->read(source, &batch, PG_SECOND, &error) == PG_READ_PACKETS)
        for (uint32_t i = 0; i < batch.count; i++) {
            const pg_decoded packet =
                pg_decode(batch.bytes + batch.descriptors[i].offset, batch.descriptors[i], PG_TUNNELS_OUTER);
            pg_payload_batch_add(&gathered, &batch, i, &packet, pg_rules_or_default(NULL));
        }
    pg_source_close(source);
    return gathered;
}

typedef struct indexed {
    const input *in;
    int backend;
    pg_payload_batch *gathered;
    pg_fm_index *index;
    pg_search *expected; /* the scan's results for all the patterns */
} indexed;

/* Seconds from parsed patterns to counts, ports and positions. */
static double ask_index(const indexed *with, uint32_t first, uint32_t count) {
    pg_patterns *patterns = corpus_patterns(with->in->corpus, first, count);
    pg_error error;
    const int64_t start = pg_now();
    pg_search *search = create_search(patterns, with->backend);
    insist(pg_search_use_index(search, with->index, with->gathered, NULL, &error), &error);
    const double seconds = measure_since(start);
    for (uint32_t i = 0; i < count; i++)
        compare("the index", first + i, pg_search_match(search, i).packets,
                pg_search_match(with->expected, first + i).packets);
    pg_search_destroy(search);
    pg_patterns_destroy(patterns);
    return seconds;
}

static double ask_index_everything(void *context) {
    return CORPUS_PATTERNS / ask_index(context, 0, CORPUS_PATTERNS);
}

static void show_index(indexed *with) {
    const input *in = with->in;
    const pg_label name = pg_format("%s, %s, %s", in->name, pg_text_si((double)in->small.payload, "B").text,
                                    backend_names[with->backend]);
    pg_error error;
    const int64_t start = pg_now();
    with->index =
        pg_fm_index_create(&(pg_fm_index_desc){.backend.cuda = with->backend == CUDA, .threads = threads});
    insist(pg_fm_index_build(with->index, &with->gathered->payloads, NULL, &error), &error);
    measure_note(pg_format("%s: build the index", name.text).text,
                 pg_format("%.2f s", measure_since(start)).text);

    double seconds[LONE_QUERIES];
    ask_index(with, LONE_QUERIES, 1);
    for (uint32_t i = 0; i < LONE_QUERIES; i++)
        seconds[i] = ask_index(with, i, 1);
    const measure lone = measure_of(seconds, LONE_QUERIES);
    const pg_label work = pg_format("%s: index, 1 query", name.text);
    if (with->backend == CUDA)
        measure_row(work.text, measure_text(lone, 1e3, "ms").text, "under 5 ms", lone.median < 5e-3);
    else
        measure_note(work.text, measure_text(lone, 1e3, "ms").text);
    const measure all = measure_repeat(ask_index_everything, with);
    measure_note(pg_format("%s: index, 10,000 (%u scanned)", name.text, with->index->scanned).text,
                 measure_text(all, 1e-3, "k queries/s").text);
    pg_fm_index_destroy(with->index);

    for (uint32_t count = 1; count <= CORPUS_PATTERNS; count *= CORPUS_PATTERNS) {
        pg_patterns *patterns = corpus_patterns(in->corpus, 0, count);
        const double scan =
            8.0 * (double)in->small.payload / time_scan(patterns, with->backend, &in->small).median;
        measure_note(pg_format("%s: scan, %s", name.text, count == 1 ? "1 query" : "10,000").text,
                     (count == 1 ? pg_format("%.1f ms", scan * 1e3)
                                 : pg_format("%.1f k queries/s", count / scan * 1e-3))
                         .text);
        pg_patterns_destroy(patterns);
    }
}

static void run_many(const input *in) {
    pg_patterns *patterns = corpus_patterns(in->corpus, 0, CORPUS_PATTERNS);
    check_with_edlib(in, patterns);
    pg_search *expected = search_file(patterns, CPU, &in->small);
    if (runs[CUDA]) {
        pg_search *search = search_file(patterns, CUDA, &in->small);
        for (uint32_t i = 0; i < CORPUS_PATTERNS; i++)
            compare("CUDA", i, pg_search_match(search, i).packets, pg_search_match(expected, i).packets);
        pg_search_destroy(search);
    }
    for (int backend = 0; backend < BACKENDS && wanted("many"); backend++)
        if (runs[backend])
            show_scan(in, patterns, backend, backend == CUDA ? &in->large : &in->small, 40);
    if (wanted("index")) {
        pg_payload_batch gathered = load_payloads(&in->small);
        for (int backend = 0; backend < BACKENDS; backend++)
            if (runs[backend])
                show_index(&(indexed){in, backend, &gathered, .expected = expected});
        pg_payload_batch_destroy(&gathered);
    }
    pg_search_destroy(expected);
    pg_patterns_destroy(patterns);
}

static capture write_capture(const corpus *made, const char *name, uint64_t size) {
    const char *path = measure_scratch(name);
    return (capture){path, corpus_write(made, path, size)};
}

static void run_input(corpus_kind kind, double *ordinary) {
    const bool repetitive = kind >= CORPUS_RUN;
    input in = {corpus_create(kind), .name = kind_names[kind]};
    in.sample = write_capture(in.corpus, "sample.pcap", SAMPLE_SIZE);
    in.small =
        write_capture(in.corpus, "small.pcap", PG_MIN(measure_input_size() / 8, (uint64_t)INDEXED_SIZE));
    in.large = write_capture(in.corpus, "large.pcap", repetitive ? 0 : measure_input_size());
    if (repetitive)
        run_repetitive(&in, ordinary);
    if (!repetitive && wanted("few"))
        run_few(&in, ordinary);
    if (!repetitive && (wanted("many") || wanted("index")))
        run_many(&in);
    free(in.corpus);
}

/* Every pattern very nearly matches every 28 bytes, so the filter rules out nothing. */
static void run_alike(void) {
    input in = {corpus_create(CORPUS_ALIKE), .name = "alike"};
    in.sample = write_capture(in.corpus, "sample.pcap", SAMPLE_SIZE);
    pg_patterns *patterns = corpus_patterns(in.corpus, 0, CORPUS_PATTERNS);
    check_with_edlib(&in, patterns);
    for (int backend = 0; backend < BACKENDS; backend++) {
        if (!runs[backend])
            continue;
        const measure rate = time_scan(patterns, backend, &in.sample);
        measure_row(pg_format("scan, 10,000 near-identical patterns, %s", backend_names[backend]).text,
                    measure_text(rate, 1e-6 / 8, "MB/s").text, "1 MB/s", rate.median >= 8e6);
    }
    pg_patterns_destroy(patterns);
    free(in.corpus);
}

int main(void) {
    pg_error error;
    pg_gpu_info gpu;
    threads = PG_MIN(measure_cores(), 16u);
    runs[CPU] = wanted("cpu");
    runs[CUDA] = wanted("cuda") && pg_gpu_count(&error) && pg_gpu_open(0, &gpu, &error);
    if (wanted("cuda") && !runs[CUDA])
        measure_skip("payload search on CUDA", error.text);
    double ordinary[BACKENDS] = {0};
    for (corpus_kind kind = CORPUS_TEXT; kind <= CORPUS_CYCLE; kind++)
        if (kind >= CORPUS_RUN ? wanted("repetitive") && wanted("few")
                               : measure_wants("BENCH_INPUTS", kind_names[kind]))
            run_input(kind, ordinary);
    if (wanted("alike"))
        run_alike();
    return 0;
}
