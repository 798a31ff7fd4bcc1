/* How a question's kernels go through kept packets and choose among them. A warp takes 32 at a time. The
 * decoder and BPF read single bytes, each of which would cost 16 look-ups in the cache, so the warp first
 * copies those packets to shared memory in whole lines. Every function here is called by a whole warp. */
#pragma once

#include "portglow/packet/decode.h"
#include "portglow/query/query_device.h"

enum {
    PG_WARP = 32,
    PG_WARP_ROOM = 2560,         /* bytes; larger headers are read where they are */
    PG_MOST_SCAN_THREADS = 1024, /* in a block */
    /* A block counts so many packets in 32-bit words before it hands them on, if none is longer than the
       second. */
    PG_SEGMENT_PACKETS = 1 << 16,
    PG_LONGEST_CACHED = UINT16_MAX
};

#define PG_ALL_LANES UINT32_MAX

/* Its pointers are to device memory. */
typedef struct pg_scan {
    pg_device_selection selection;
    const pg_kept_run *runs;
    uint32_t run_count;
    pg_tunnels tunnels;
    const pg_rules *rules;
    uint32_t *declined;  /* is set where the question cannot be answered here */
    uint64_t first, end; /* this launch's packets */
} pg_scan;

typedef struct pg_packet_numbers {
    uint64_t first, end;
} pg_packet_numbers;

/* One of so many equal parts, in whole warps' worth. */
static __device__ __forceinline__ pg_packet_numbers pg_share_of(pg_packet_numbers all, uint32_t part,
                                                                uint32_t parts) {
    const uint32_t count = (uint32_t)(all.end - all.first),
                   each = (count + parts * PG_WARP - 1) / (parts * PG_WARP) * PG_WARP;
    return {all.first + min(part * each, count), all.first + min((part + 1) * each, count)};
}

static __device__ __forceinline__ int64_t pg_time_of_packet(const pg_scan &scan, uint64_t number) {
    const pg_kept_run *run = scan.runs + pg_run_with_packet(scan.runs, scan.run_count, number);
    return run->times[number - run->first_packet];
}

typedef struct pg_warp_cursor {
    const pg_kept_run *run;
    uint32_t at;   /* in it */
    uint32_t left; /* packets */
} pg_warp_cursor;

/* For this warp's share of a block's packets. */
static __device__ __forceinline__ pg_warp_cursor pg_warp_start(const pg_scan &scan, pg_packet_numbers block) {
    const pg_packet_numbers own = pg_share_of(block, threadIdx.x / PG_WARP, blockDim.x / PG_WARP);
    if (own.first == own.end)
        return {};
    const pg_kept_run *run = scan.runs + pg_run_with_packet(scan.runs, scan.run_count, own.first);
    return {run, (uint32_t)(own.first - run->first_packet), (uint32_t)(own.end - own.first)};
}

typedef struct pg_scanned_packet {
    bool present; /* otherwise this thread has none, and the rest is its neighbour's */
    uint32_t at;  /* in the cursor's run */
    uint32_t size;
    pg_descriptor descriptor;
    const uint8_t *bytes;
} pg_scanned_packet;

static __device__ __forceinline__ void pg_prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* For a cursor with packets left. `rooms` has PG_WARP_ROOM for each of the block's warps. */
static __device__ __forceinline__ pg_scanned_packet pg_warp_next(pg_warp_cursor *cursor, uint4 *rooms) {
    enum { WORD = sizeof(uint4), LINE = 128 };
    if (cursor->at == __ldg(&cursor->run->count))
        *cursor = {cursor->run + 1, 0, cursor->left};
    const pg_kept_run *run = cursor->run;
    const uint32_t lane = threadIdx.x % PG_WARP, rest = __ldg(&run->count) - cursor->at,
                   count = min(min(rest, cursor->left), (uint32_t)PG_WARP),
                   at = cursor->at + min(lane, count - 1);
    const pg_descriptor *const descriptor = run->descriptors + at;
    const uint8_t *const bytes = run->bytes;
    const uint4 words = __ldg((const uint4 *)descriptor);
    const uint32_t next = __ldg(&descriptor[1].offset),
                   start = __shfl_sync(PG_ALL_LANES, words.x, 0) / WORD * WORD,
                   size = __shfl_sync(PG_ALL_LANES, next, PG_WARP - 1) - start;
    pg_scanned_packet packet = {lane < count, at, next - words.x, {}, bytes + words.x};
    memcpy(&packet.descriptor, &words, sizeof words);
    cursor->at += count;
    cursor->left -= count;
    if (rest >= 2 * PG_WARP) { /* a prefetch past the run's end would do no harm, only no good */
        pg_prefetch(descriptor + PG_WARP);
        if (lane * LINE < size)
            pg_prefetch(bytes + start + size + lane * LINE);
    }
    if (size > PG_WARP_ROOM)
        return packet;

    uint4 *const room = rooms + threadIdx.x / PG_WARP * (PG_WARP_ROOM / WORD);
    __syncwarp(); /* every thread is done with the last packets */
#pragma unroll
    for (uint32_t turn = 0; turn < PG_WARP_ROOM / WORD / PG_WARP; turn++)
        if ((turn * PG_WARP + lane) * WORD < size)
            room[turn * PG_WARP + lane] = __ldcs((const uint4 *)(bytes + start) + turn * PG_WARP + lane);
    __syncwarp();
    packet.bytes = (const uint8_t *)room + (words.x - start);
    return packet;
}

static __device__ __forceinline__ uint32_t pg_warp_least(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(PG_ALL_LANES, value);
#else
    for (int32_t apart = PG_WARP / 2; apart > 0; apart /= 2)
        value = min(value, __shfl_xor_sync(PG_ALL_LANES, value, apart));
    return value;
#endif
}

/* The warp runs the earliest instruction that any of its packets has reached, so its threads never go
 * different ways through the interpreter. A program that loops for long is left undecided. */
static __device__ __forceinline__ uint32_t pg_warp_filter(const pg_device_selection &selection,
                                                          const pg_scanned_packet &packet) {
    enum { MOST_REPEATS = 2048 };
    const pg_descriptor descriptor = packet.descriptor;
    const pg_bpf_packet input = {packet.bytes, packet.size, descriptor.captured, descriptor.length};
    uint32_t place =
        packet.present ? pg_device_selection_start(&selection, descriptor) : (uint32_t)PG_BPF_REJECT;
    uint32_t memory[PG_BPF_MEMORY_WORDS];
    pg_bpf_registers registers = {0, 0};
    for (uint32_t left = selection.code.count + MOST_REPEATS, earliest;
         left > 0 && (earliest = pg_warp_least(place)) < PG_BPF_ACCEPT; left--) {
        const uint4 words = __ldg((const uint4 *)selection.code.list + earliest);
        pg_bpf_instruction step;
        memcpy(&step, &words, sizeof step);
        if (place == earliest)
            place = pg_bpf_step(step, &registers, memory, input);
    }
    return place < PG_BPF_ACCEPT ? (uint32_t)PG_BPF_UNDECIDED : place;
}

/* One of BPF's three ends. A packet that is not rejected is decoded, if that is wanted or the selection needs
 * it.
 */
static __device__ __forceinline__ uint32_t pg_warp_judge(const pg_scan &scan, const pg_scanned_packet &packet,
                                                         bool wants_decoded, pg_decoded *decoded) {
    const uint32_t verdict = pg_warp_filter(scan.selection, packet);
    const pg_packet_conditions *test = &scan.selection.test;
    if (verdict == PG_BPF_REJECT || !(wants_decoded || test->has_conditions))
        return verdict;
    *decoded = pg_decode(packet.bytes, packet.descriptor, scan.tunnels);
    return !test->has_conditions ||
                   pg_packet_conditions_hold(test, scan.rules, packet.bytes, packet.descriptor, decoded)
               ? verdict
               : (uint32_t)PG_BPF_REJECT;
}

/* For a kernel that counts, which has no use for an undecided packet. */
static __device__ __forceinline__ bool pg_warp_choose(const pg_scan &scan, const pg_scanned_packet &packet,
                                                      bool wants_decoded, pg_decoded *decoded) {
    const uint32_t verdict = pg_warp_judge(scan, packet, wants_decoded, decoded);
    if (verdict == PG_BPF_UNDECIDED)
        *scan.declined = true;
    return verdict == PG_BPF_ACCEPT;
}
