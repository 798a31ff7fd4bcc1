/* File to counters in steady state, against libpcap and the hardware's ceilings. Every pass checks its
 * counts.
 *
 * BENCH_INPUTS picks from small.pcap, mixed.pcap, flow.pcap and the same as .pcapng.
 * BENCH_WORK picks from libpcap, ceilings, cpu1, cpu, cuda and filter. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "portglow/base/gpu.h"
#include "support/bench_reference.h"
#include "support/measure.h"
#include "support/totals.h"

enum { THREADS = 16, LIBPCAP_INPUT = 256 << 20 /* it is slow, and its rate does not depend on the size */ };

/* Sixteen threads read 2 GB in some 30 ms, too short a time to call steady, so they take it this many times
 * over as one playlist. */
enum { PLAYS = 4 };

/* Reads both ports and keeps every packet, so that the known counts still hold. */
static const char FILTER[] = "portrange 0-65535 or (vlan and portrange 0-65535)";

typedef struct input {
    pg_label name;
    traffic_desc desc;
    const char *path;
    traffic_counts *counts;
    uint32_t threads;
} input;

static bool wanted(const char *work) {
    return measure_wants("BENCH_WORK", work);
}

static pg_label on_threads(const input *in, const char *what, uint32_t threads) {
    return pg_format("%s: %s, %u thread%s", in->name.text, what, threads, threads == 1 ? "" : "s");
}

static double show_rate(pg_label work, measure_pass *pass, void *context) {
    pass(context);
    const measure rate = measure_repeat(pass, context);
    measure_note(work.text, measure_text(rate, 1e-6, "Mpps").text);
    return rate.median;
}

static double reference_rate(const input *in, const char *what, reference_method method, uint32_t threads) {
    reference stick = {method, in->path, in->desc.pcapng, threads, in->counts};
    return show_rate(on_threads(in, what, threads), reference_pass, &stick);
}

static double libpcap_rate(const input *whole) {
    input in = *whole;
    in.desc.size = PG_MIN(in.desc.size, (uint64_t)LIBPCAP_INPUT);
    in.counts = traffic_write(in.path, &in.desc);
    const double rate = reference_rate(&in, "libpcap loop", YARDSTICK_LIBPCAP, 1);
    free(in.counts);
    return rate;
}

static double best_ceiling(const input *in, bool has_gpu) {
    const double mapped = reference_rate(in, "ceiling, mmap, walk, count", YARDSTICK_MMAP, in->threads);
    const double read =
        has_gpu ? reference_rate(in, "ceiling, pread, walk, copy to GPU", YARDSTICK_PINNED, in->threads) : 0;
    return PG_MAX(mapped, read);
}

static double start_up_pass(void *context) {
    totals_pass(context);
    return ((totals_run *)context)->start_up;
}

static double our_rate(const input *in, bool cuda, uint32_t threads, const char *filter) {
    totals_run run = {.path = in->path,
                      .filter = filter,
                      .threads = threads,
                      .cuda = cuda,
                      .counts = in->counts,
                      .plays = threads == THREADS ? PLAYS : 1};
    const pg_label what = pg_format("%s%s", cuda ? "CUDA" : "CPU", filter ? " with -f" : "");
    const double rate = show_rate(on_threads(in, what.text, threads), totals_pass, &run);
    static bool shown[2];
    if (threads == in->threads && !shown[cuda]) {
        shown[cuda] = true;
        run.plays = 1;
        measure_note(pg_format("start-up: open to first packets, %s", what.text).text,
                     measure_text(measure_repeat(start_up_pass, &run), 1e3, "ms").text);
    }
    return rate;
}

/* A rate of 0 was not measured, at the user's wish. */
static void judge(const input *in, const char *what, double ours, double theirs, double least) {
    const pg_label work = pg_format("%s: %s", in->name.text, what);
    if (ours > 0 && theirs > 0)
        measure_row(work.text, pg_format(least < 1 ? "%.2fx" : "%.1fx", ours / theirs).text,
                    pg_format("%gx", least).text, ours >= least * theirs);
}

static void run_input(input *in, bool has_gpu) {
    const double libpcap = wanted("libpcap") ? libpcap_rate(in) : 0;
    in->counts = traffic_write(in->path, &in->desc);
    const double ceiling = wanted("ceilings") ? best_ceiling(in, has_gpu) : 0;
    const double one = wanted("cpu1") ? our_rate(in, false, 1, NULL) : 0;
    const double all = wanted("cpu") ? our_rate(in, false, in->threads, NULL) : 0;
    if (wanted("cpu") && wanted("filter"))
        our_rate(in, false, in->threads, FILTER);
    const double cuda = has_gpu ? our_rate(in, true, in->threads, NULL) : 0;
    if (has_gpu && wanted("filter"))
        our_rate(in, true, in->threads, FILTER);
    judge(in, "CPU on one thread against libpcap", one, libpcap, 2.5);
    if (in->threads == THREADS) {
        judge(in, "CPU on 16 threads against one", all, one, 10);
        judge(in, "CUDA against libpcap", cuda, libpcap, 45);
        judge(in, "CUDA against the best ceiling", cuda, ceiling, 0.75);
    }
    free(in->counts);
    unlink(in->path);
}

static bool start_cuda(void) {
    pg_error error;
    pg_gpu_info gpu;
    const int64_t start = pg_now();
    if (!pg_gpu_count(&error) || !pg_gpu_open(0, &gpu, &error)) {
        measure_skip("file to counters on CUDA", error.text);
        return false;
    }
    measure_note("start-up: CUDA itself, once", pg_format("%.0f ms", measure_since(start) * 1e3).text);
    return true;
}

int main(void) {
    const bool has_gpu = wanted("cuda") && start_cuda();
    const uint32_t threads = PG_MIN(measure_cores(), (uint32_t)THREADS);
    measure_note("size of each input file", pg_text_si((double)measure_input_size(), "B").text);
    if (threads < THREADS)
        measure_skip("targets for 16 threads", pg_format("this machine has %u cores", threads).text);
    for (int pcapng = 0; pcapng < 2; pcapng++)
        for (traffic_mix mix = 0; mix < TRAFFIC_MIXES; mix++) {
            input in = {.name = pg_format("%s.pcap%s", traffic_name(mix), pcapng ? "ng" : ""),
                        .desc = {.mix = mix, .pcapng = pcapng, .size = measure_input_size()},
                        .threads = threads};
            in.path = measure_scratch(in.name.text);
            if (measure_wants("BENCH_INPUTS", in.name.text))
                run_input(&in, has_gpu);
        }
    return 0;
}
