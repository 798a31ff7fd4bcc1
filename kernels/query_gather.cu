/* Copies the packets that may be chosen into runs of their own, so that only those cross the bus. A block
 * takes a run. */
#include "query_device.cuh"
#include "run_packing.cuh"

enum { THREADS = PG_PACKING_THREADS };

static __global__ void __launch_bounds__(THREADS)
    gather_chosen(const pg_scan scan, uint32_t first_run, pg_query_memory *memory) {
    __shared__ uint4 rooms[THREADS / PG_WARP * PG_WARP_ROOM / sizeof(uint4)];
    __shared__ pg_run_packing packing;
    __shared__ uint32_t start;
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
            packing.sizes[packet.at - first] = stays ? packet.size : PG_LEFT_OUT;
    }
    const uint32_t count = pg_run_plan(&packing, end - first);
    if (threadIdx.x == 0) {
        start = atomicAdd(&memory->status.gathered_bytes, pg_run_size(count, packing.offsets[count]));
        memory->results.gathered.runs[blockIdx.x] = {
            start, count, {end - first, first < end ? run->times[end - 1] : 0}};
    }
    __syncthreads(); /* the run has its place */
    pg_run_write(&packing, count, {run->descriptors + first, run->times + first, run->bytes, 1, 0},
                 (uint8_t *)memory->results.gathered.memory + start);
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
