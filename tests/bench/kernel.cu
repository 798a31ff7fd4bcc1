/* The classify kernel alone, on packets that are already on the device, against the plainest kernel that
 * gives the same counts. These figures leave out reading and copying, which are what bound a real run. */
#include <stdlib.h>
#include <string.h>

#include "kernels/classify.cuh"
#include "portglow/base/gpu.h"
#include "portglow/classify/staging_buffer.h"
#include "portglow/packet/decode.h"
#include "support/measure.h"
#include "support/traffic.h"

enum { PACKETS = 15 << 20 /* a gigabyte, far more than the cache */, LONGEST_HEAD = 80, LAUNCHES = 8 };

typedef struct resident {
    bool plain;
    int32_t multiprocessors;
    uint8_t *block;
    uint64_t *packed;
    pg_classify_job job;
    cudaEvent_t start, end;
} resident;

static __global__ void thread_a_packet(const pg_descriptor *descriptors, const uint8_t *bytes,
                                       const pg_rules *rules, uint64_t *packed) {
    const pg_descriptor descriptor = descriptors[blockIdx.x * blockDim.x + threadIdx.x];
    pg_decoded packet = pg_decode(bytes + descriptor.offset, descriptor, PG_TUNNELS_OUTER);
    pg_rules_apply(rules, bytes + descriptor.offset, descriptor, &packet);
#define ADD(key) atomicAdd((unsigned long long *)&packed[key], PG_PACKED_PACKET + descriptor.length)
    PG_FOR_EACH_KEY(&packet, descriptor.length, ADD);
}

static void launch(const resident *run) {
    const pg_descriptor *descriptors = (const pg_descriptor *)run->block;
    const uint8_t *bytes = (const uint8_t *)(descriptors + PACKETS);
    if (run->plain)
        thread_a_packet<<<PACKETS / 256, 256>>>(descriptors, bytes, run->job.rules, run->packed);
    else
        MUST(pg_classify_launch(run->job, run->multiprocessors, 0, &error));
    MUST(PG_CUDA(cudaGetLastError(), &error));
}

static double pass(void *context) {
    const resident *run = (const resident *)context;
    MUST(PG_CUDA(cudaEventRecord(run->start), &error));
    for (int turn = 0; turn < LAUNCHES; turn++)
        launch(run);
    float milliseconds = 0;
    MUST(PG_CUDA(cudaEventRecord(run->end), &error) && PG_CUDA(cudaEventSynchronize(run->end), &error) &&
         PG_CUDA(cudaEventElapsedTime(&milliseconds, run->start, run->end), &error));
    return (double)LAUNCHES * PACKETS / milliseconds * 1e3;
}

static measure check_and_time(resident *run, bool plain, const traffic_counts *counts) {
    uint64_t *packed = (uint64_t *)pg_alloc(PG_KEYS, sizeof *packed);
    pg_counter *counters = (pg_counter *)pg_alloc(PG_KEYS, sizeof *counters);
    run->plain = plain;
    MUST(PG_CUDA(cudaMemset(run->packed, 0, PG_KEYS * sizeof *packed), &error));
    launch(run);
    uint32_t *keys = (uint32_t *)pg_alloc(PG_KEYS, sizeof *keys), count = PG_KEYS;
    for (uint32_t key = 0; key < PG_KEYS; key++)
        keys[key] = key;
    if (!plain)
        MUST(PG_CUDA(cudaMemcpy(&count, run->job.out_counts, sizeof count, cudaMemcpyDefault), &error) &&
             PG_CUDA(cudaMemcpy(keys, run->job.out.keys, count * sizeof *keys, cudaMemcpyDefault), &error));
    MUST(PG_CUDA(cudaMemcpy(packed, plain ? run->packed : run->job.out.values, count * sizeof *packed,
                            cudaMemcpyDefault),
                 &error));
    pg_packed_add_to(counters, {keys, packed, count});
    free(keys);
    traffic_check(plain ? "the plain kernel" : "the classify kernel", counts, counters);
    free(counters);
    free(packed);
    return measure_repeat(pass, run);
}

static void run_mix(resident *run, traffic_mix mix, void *buffer) {
    traffic_counts *counts = (traffic_counts *)pg_alloc(1, sizeof *counts);
    pg_staging_buffer block = pg_staging_buffer_in(buffer, PACKETS, PACKETS * LONGEST_HEAD);
    for (uint32_t index = 0; index < PACKETS; index++) {
        uint8_t frame[TRAFFIC_LONGEST];
        const uint32_t length = traffic_frame(mix, index, frame, counts);
        const pg_descriptor descriptor = {0, length, length, PG_LINK_ETHERNET, 0, 0};
        pg_batch batch = {};
        batch.bytes = frame;
        batch.descriptors = &descriptor;
        batch.count = 1;
        pg_staging_buffer_pack(&block, &batch, PG_TUNNELS_OUTER);
    }
    MUST(PG_CUDA(cudaMemcpy(run->block, pg_staging_buffer_descriptors(&block),
                            pg_staging_buffer_filled(&block), cudaMemcpyHostToDevice),
                 &error));
    const measure ours = check_and_time(run, false, counts), plain = check_and_time(run, true, counts);
    const char *name = traffic_name(mix);
    measure_row(pg_format("%s: kernel only, resident", name).text, measure_text(ours, 1e-6, "Mpps").text,
                "10,000 Mpps", ours.median >= 1e10);
    measure_note(pg_format("%s: a thread a packet, global atomics", name).text,
                 measure_text(plain, 1e-6, "Mpps").text);
    measure_row(pg_format("%s: kernel against that", name).text,
                pg_format("%.1fx", ours.median / plain.median).text, "4x", ours.median >= 4 * plain.median);
    free(counts);
}

static void *zeroed(size_t size) {
    void *memory = NULL;
    MUST(PG_CUDA(cudaMalloc(&memory, size), &error) && PG_CUDA(cudaMemset(memory, 0, size), &error));
    return memory;
}

/* One group, which has no more entries than there are keys. */
static pg_classify_job job_over(const uint8_t *block) {
    pg_classify_job job = {};
    job.bytes = block + PACKETS * sizeof(pg_descriptor);
    job.rules = (const pg_rules *)zeroed(sizeof(pg_rules));
    MUST(
        PG_CUDA(cudaMemcpy((void *)job.rules, pg_rules_or_default(NULL), sizeof(pg_rules), cudaMemcpyDefault),
                &error));
    const pg_launch_header header = {1, {PACKETS}, 1, NULL, NULL, {}, {}};
    void *on_device = zeroed(sizeof header);
    MUST(PG_CUDA(cudaMemcpy(on_device, &header, sizeof header, cudaMemcpyDefault), &error));
    job.header = (const pg_launch_header *)on_device;
    job.most_packets = PACKETS;
    job.done = (uint32_t *)zeroed(sizeof(uint32_t));
    job.ranks = (pg_key_ranks *)zeroed(sizeof(pg_key_ranks));
    job.work = {(uint32_t *)zeroed(PG_KEYS * sizeof(uint32_t)),
                (uint64_t *)zeroed(PG_KEYS * sizeof(uint64_t))};
    job.out = {(uint32_t *)zeroed(PG_KEYS * sizeof(uint32_t)),
               (uint64_t *)zeroed(PG_KEYS * sizeof(uint64_t))};
    job.out_counts = (uint32_t *)zeroed(sizeof(uint32_t));
    return job;
}

int main(void) {
    pg_error missing;
    pg_gpu_info gpu;
    if (!pg_gpu_open(0, &gpu, &missing)) {
        measure_skip("classify kernel", missing.text);
        return 0;
    }
    resident run = {};
    run.multiprocessors = gpu.multiprocessors;
    const size_t size = pg_staging_buffer_size(PACKETS, PACKETS * LONGEST_HEAD);
    void *buffer = pg_alloc(size, 1);
    MUST(PG_CUDA(cudaMalloc(&run.block, size), &error) &&
         PG_CUDA(cudaMalloc(&run.packed, PG_KEYS * sizeof(uint64_t)), &error) &&
         PG_CUDA(cudaEventCreate(&run.start), &error) && PG_CUDA(cudaEventCreate(&run.end), &error));
    run.job = job_over(run.block);
    for (int mix = 0; mix < TRAFFIC_MIXES; mix++)
        run_mix(&run, (traffic_mix)mix, buffer);
    free(buffer);
    return 0;
}
