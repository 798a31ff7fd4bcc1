/* The conversation kernel alone, on packets that are already on the device. Each pass starts with an empty
 * table and takes 134 million packets. */
#include <stdlib.h>
#include <string.h>

#include "kernels/conversations.cuh"
#include "portglow/base/gpu.h"
#include "support/measure.h"
#include "support/traffic.h"

PG_BEGIN_C
#include "portglow/base/parallel.h"
#include "portglow/counters/conversation_table.h"
PG_END_C

enum { PACKETS = 8 << 20, LAUNCHES = 16, SLOT = 64, CAPACITY = PG_MOST_DEVICE_CONVERSATIONS, PIECES = 64 };

typedef struct staged {
    int64_t times[PACKETS];
    pg_descriptor descriptors[PACKETS];
    uint8_t bytes[PACKETS][SLOT];
    pg_launch_header header;
    pg_rules rules;
} staged;

typedef struct bench {
    traffic_desc traffic;
    staged *host, *device;
    pg_conversation_job job;
    cudaEvent_t start, end;
} bench;

static void stage_piece(void *context, uint32_t piece) {
    const bench *run = (const bench *)context;
    for (uint32_t index = piece * (PACKETS / PIECES); index < (piece + 1) * (PACKETS / PIECES); index++) {
        uint8_t frame[TRAFFIC_LONGEST];
        const uint32_t length = traffic_frame_of(&run->traffic, index, frame);
        memcpy(run->host->bytes[index], frame, length);
        run->host->descriptors[PACKETS - 1 - index] = {index * SLOT, length, length, PG_LINK_ETHERNET, 0, 0};
        run->host->times[PACKETS - 1 - index] = index;
    }
}

static double pass(void *context) {
    const bench *run = (const bench *)context;
    const size_t index_size = (2 * CAPACITY + 1) * sizeof(uint32_t);
    MUST(PG_CUDA(cudaEventRecord(run->start), &error) &&
         PG_CUDA(cudaMemsetAsync(run->job.table.slots, 0, index_size), &error));
    for (int turn = 0; turn < LAUNCHES; turn++)
        MUST(pg_conversations_launch(&run->job, 0, &error));
    float milliseconds = 0;
    MUST(PG_CUDA(cudaEventRecord(run->end), &error) && PG_CUDA(cudaEventSynchronize(run->end), &error) &&
         PG_CUDA(cudaEventElapsedTime(&milliseconds, run->start, run->end), &error));
    return (double)LAUNCHES * PACKETS / milliseconds * 1e3;
}

static void skip_delta(void *, uint64_t, uint32_t, pg_packed_delta) {
}

static void add_records(void *table, uint64_t, pg_conversations records) {
    for (uint32_t at = 0; at < records.count; at++)
        pg_conversation_table_add((pg_conversation_table *)table, &records.list[at]);
}

/* Against the CPU back end. Returns how many conversations there are. */
static uint32_t check(const bench *run) {
    pg_conversation_table_desc desc = {};
    desc.capacity = desc.expected = CAPACITY;
    pg_conversation_table expected;
    pg_conversation_table_init(&expected, &desc);
    pg_backend_config config = {};
    config.group_conversations = true;
    pg_classifier *cpu = pg_classifier_create(&config, 0, {&expected, skip_delta, add_records, NULL}, NULL);
    pg_batch batch = {};
    batch.bytes = *run->host->bytes;
    batch.descriptors = run->host->descriptors;
    batch.times = run->host->times;
    batch.count = PACKETS;
    MUST(pg_classifier_add(cpu, &batch, 0, &error) && pg_classifier_flush(cpu, &error));
    pg_classifier_destroy(cpu);

    uint32_t count = 0;
    pg_conversation *records = (pg_conversation *)pg_alloc(expected.count, sizeof *records);
    MUST(PG_CUDA(cudaMemcpy(&count, run->job.table.counts, sizeof count, cudaMemcpyDefault), &error) &&
         PG_CUDA(
             cudaMemcpy(records, run->job.table.records, expected.count * sizeof *records, cudaMemcpyDefault),
             &error));
    if (count != expected.count)
        measure_fail("the kernel found %u conversations, and the CPU %u", count, expected.count);
    for (uint32_t at = 0; at < count; at++) {
        pg_conversation once = *pg_conversation_table_enter(&expected, &records[at].key, records[at].hash);
        for (pg_counter *sent = once.sent; sent != once.sent + PG_ENDS; sent++)
            *sent = {sent->packets * LAUNCHES, sent->bytes * LAUNCHES};
        if (memcmp(&once, &records[at], sizeof once) != 0)
            measure_fail("the kernel's conversation %u differs from the CPU's", at);
    }
    free(records);
    pg_conversation_table_free(&expected);
    return count;
}

static void run_traffic(bench *run, const char *name, uint32_t even_conversations, bool judged) {
    run->traffic.even_conversations = even_conversations;
    pg_parallel_for(PIECES, true, stage_piece, run);
    MUST(PG_CUDA(cudaMemcpy(run->device, run->host, sizeof(staged), cudaMemcpyDefault), &error));
    pass(run);
    const pg_label work = pg_format("conversation kernel, %s, %s", pg_text_count(check(run)).text, name);
    const measure rate = measure_repeat(pass, run);
    if (judged)
        measure_row(work.text, measure_text(rate, 1e-6, "Mpps").text, "4,000 Mpps", rate.median >= 4e9);
    else
        measure_note(work.text, measure_text(rate, 1e-6, "Mpps").text);
}

int main(void) {
    pg_error missing;
    pg_gpu_info gpu;
    if (!pg_gpu_open(0, &gpu, &missing)) {
        measure_skip("conversation kernel", missing.text);
        return 0;
    }
    bench run = {};
    run.traffic.conversations = true;
    run.host = (staged *)pg_alloc_table(sizeof(staged));
    run.host->rules = *pg_rules_or_default(NULL);
    pg_device_table table = {NULL, NULL, NULL, CAPACITY};
    MUST(PG_CUDA(cudaMalloc(&run.device, sizeof(staged)), &error) &&
         PG_CUDA(cudaMalloc(&table.slots, (2 * CAPACITY + 1) * sizeof(uint32_t)), &error) &&
         PG_CUDA(cudaMalloc(&table.records, CAPACITY * sizeof(pg_conversation)), &error) &&
         PG_CUDA(cudaEventCreate(&run.start), &error) && PG_CUDA(cudaEventCreate(&run.end), &error));
    run.host->header = {1, {PACKETS}, 1, run.device->times + PACKETS, NULL, {}, {}};
    table.counts = table.slots + 2 * CAPACITY;
    run.job = {&run.device->header,
               *run.device->bytes,
               PG_TUNNELS_OUTER,
               &run.device->rules,
               PACKETS,
               pg_conversation_seed(),
               table};
    if (measure_wants("BENCH_INPUTS", "even"))
        run_traffic(&run, "even", 1 << 20, true);
    if (measure_wants("BENCH_INPUTS", "small"))
        run_traffic(&run, "by Zipf's law", 0, true);
    if (measure_wants("BENCH_INPUTS", "flow"))
        run_traffic(&run, "alone", 1, false);
    free(run.host);
    return 0;
}
