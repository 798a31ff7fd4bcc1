/* Copies the packets that may be chosen into runs of their own, so that only those cross the bus. A block
 * takes a run: it judges the packets, sums the sizes of those that stay, and copies each to its place. */
#include <cub/block/block_scan.cuh>

#include "query_device.cuh"

enum { THREADS = 256, PACKETS_A_THREAD = PG_RUN_PACKETS / THREADS };

typedef cub::BlockScan<uint64_t, THREADS> block_scan;

static __device__ __forceinline__ void copy_packet(const pg_kept_run *run, uint32_t at, uint32_t size,
                                                   uint8_t *to, uint32_t count, uint32_t place,
                                                   uint32_t offset) {
    pg_descriptor *const descriptors = (pg_descriptor *)to, descriptor = run->descriptors[at];
    const uint32_t *const words = (const uint32_t *)(run->bytes + descriptor.offset);
    for (uint32_t word = 0; word < size / sizeof *words; word++)
        ((uint32_t *)(to + pg_run_bytes_start(count) + offset))[word] = words[word];
    descriptor.offset = offset;
    descriptors[place] = descriptor;
    ((int64_t *)(descriptors + count + 1))[place] = run->times[at];
}

static __global__ void __launch_bounds__(THREADS)
    gather_chosen(const pg_scan scan, uint32_t first_run, pg_query_memory *memory) {
    __shared__ uint4 rooms[THREADS / PG_WARP * PG_WARP_ROOM / sizeof(uint4)];
    __shared__ uint32_t sizes[PG_RUN_PACKETS], start; /* 0 for a packet that is left out */
    __shared__ block_scan::TempStorage scan_room;
    const pg_kept_run *run = scan.runs + first_run + blockIdx.x;
    const pg_batch batch = pg_kept_run_batch(run);
    const uint32_t first = pg_batch_first_at(&batch, scan.selection.from),
                   end = pg_batch_first_at(&batch, scan.selection.to);
    for (pg_warp_cursor cursor = pg_warp_start(scan, {run->first_packet + first, run->first_packet + end});
         cursor.left;) {
        const pg_scanned_packet packet = pg_warp_next(&cursor, rooms);
        pg_decoded decoded;
        const bool stays = pg_warp_judge(scan, packet, false, &decoded) != PG_BPF_REJECT;
        if (packet.present)
            sizes[packet.at] = stays ? packet.size : 0;
    }
    __syncthreads(); /* every packet is judged */

    const uint32_t own_first = first + threadIdx.x * PACKETS_A_THREAD,
                   own_end = min(own_first + PACKETS_A_THREAD, end);
    uint64_t own = 0, before, all; /* packets above bytes */
    for (uint32_t at = own_first; at < own_end; at++)
        own += (uint64_t)(sizes[at] != 0) << 32 | sizes[at];
    block_scan(scan_room).ExclusiveSum(own, before, all);
    const uint32_t count = (uint32_t)(all >> 32);
    uint8_t *const gathered = (uint8_t *)memory->results.gathered.memory;
    if (threadIdx.x == 0) {
        start = atomicAdd(&memory->status.gathered_bytes, pg_run_size(count, (uint32_t)all));
        ((pg_descriptor *)(gathered + start))[count] = {(uint32_t)all, 0, 0, 0, 0, 0};
        memory->results.gathered.runs[blockIdx.x] = {
            start, count, {end - first, first < end ? run->times[end - 1] : 0}};
    }
    __syncthreads(); /* the run has its place */
    for (uint32_t at = own_first, place = (uint32_t)(before >> 32), offset = (uint32_t)before; at < own_end;
         offset += sizes[at++])
        if (sizes[at])
            copy_packet(run, at, sizes[at], gathered + start, count, place++, offset);
}

pg_device_outcome pg_query_gather(pg_query_device *device, const pg_device_selection *selection,
                                  uint32_t first, uint32_t count, pg_gathered_run *gathered, uint8_t *memory,
                                  pg_error *error) {
    pg_cuda_query *self = (pg_cuda_query *)device;
    pg_scan scan;
    const pg_device_outcome begun = pg_query_begin(self, selection, false, &scan, error);
    if (begun != PG_DEVICE_ANSWERED)
        return begun;
    const pg_query_results *results = &self->memory->results;
    gather_chosen<<<count, THREADS, 0, self->stream>>>(scan, first, self->memory);
    return pg_outcome_of(
        pg_cuda_check(cudaGetLastError(), "the kernel that gathers a selection", error) &&
        pg_query_fetch_status(self, error) &&
        PG_CUDA(cudaMemcpyAsync(gathered, results->gathered.runs, count * sizeof *gathered,
                                cudaMemcpyDeviceToHost, self->stream),
                error) &&
        PG_CUDA(cudaMemcpyAsync(memory, results->gathered.memory, self->host->status.gathered_bytes,
                                cudaMemcpyDeviceToHost, self->stream),
                error) &&
        PG_CUDA(cudaStreamSynchronize(self->stream), error));
}
