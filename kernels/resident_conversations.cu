/* A conversation table that stays on a GPU, shared by every stream that counts there. It never forgets: when
 * it is nearly full, the host takes all that it holds. */
#include <stdlib.h>

#include "conversations.cuh"

PG_BEGIN_C
#include "portglow/base/parallel.h"
PG_END_C

enum {
    CAPACITY = PG_MOST_DEVICE_CONVERSATIONS,
    NEARLY_FULL = CAPACITY / 4 * 3,
    PIECE = 8192 /* records that are copied to the host at once */
};

typedef struct table_memory {
    pg_conversation records[CAPACITY];
    uint32_t slots[2 * CAPACITY], count;
} table_memory;

struct pg_resident_conversations {
    int32_t gpu;
    pg_conversation_consumer consumer;
    table_memory *memory;
    pthread_mutex_t lock; /* guards the rest, and is held through a launch's start */
    uint64_t most;        /* records that there can be once all launches are done */
    pg_counter held;
    cudaError_t fault; /* of a drain, after which the table is of no use */
};

static bool empty(pg_resident_conversations *self, pg_error *error) {
    const size_t size = sizeof(table_memory) - offsetof(table_memory, slots);
    self->most = 0;
    return PG_CUDA(cudaMemset(self->memory->slots, 0, size), error) &&
           PG_CUDA(cudaDeviceSynchronize(), error);
}

pg_resident_conversations *pg_resident_conversations_create(int32_t gpu, pg_conversation_consumer consumer,
                                                            pg_error *error) {
    pg_resident_conversations *self = (pg_resident_conversations *)pg_alloc(1, sizeof *self);
    self->gpu = gpu;
    self->consumer = consumer;
    pthread_mutex_init(&self->lock, NULL);
    if (PG_CUDA(cudaSetDevice(gpu), error) &&
        PG_CUDA(cudaMalloc(&self->memory, sizeof(table_memory)), error) && empty(self, error))
        return self;
    pg_resident_conversations_destroy(self);
    return NULL;
}

/* Statuses go unchecked, as this is also the way out from a device that has failed. */
void pg_resident_conversations_destroy(pg_resident_conversations *self) {
    cudaSetDevice(self->gpu);
    cudaFree(self->memory);
    cudaGetLastError();
    pthread_mutex_destroy(&self->lock);
    free(self);
}

pg_device_table pg_resident_conversations_table(const pg_resident_conversations *self) {
    return {&self->memory->count, self->memory->slots, self->memory->records, CAPACITY};
}

/* Waits for every launch, and learns how many records they have really made. */
static bool settle(pg_resident_conversations *self, pg_error *error) {
    uint32_t count = 0;
    const bool settled =
        pg_cuda_check(self->fault, "copying conversations", error) &&
        PG_CUDA(cudaSetDevice(self->gpu), error) && PG_CUDA(cudaDeviceSynchronize(), error) &&
        PG_CUDA(cudaMemcpy(&count, &self->memory->count, sizeof count, cudaMemcpyDeviceToHost), error);
    self->most = settled ? count : (uint32_t)CAPACITY;
    return settled;
}

static void hand_on_piece(void *context, uint32_t piece) {
    pg_resident_conversations *self = (pg_resident_conversations *)context;
    const uint32_t first = piece * PIECE, count = PG_MIN((uint32_t)self->most - first, (uint32_t)PIECE);
    pg_conversation *records = (pg_conversation *)pg_realloc(NULL, count, sizeof *records);
    cudaError_t status = cudaSetDevice(self->gpu);
    if (status == cudaSuccess)
        status = cudaMemcpy(records, self->memory->records + first, count * sizeof *records,
                            cudaMemcpyDeviceToHost);
    if (status == cudaSuccess)
        self->consumer.consume(self->consumer.context, 0, {records, count});
    else
        __atomic_store(&self->fault, &status, __ATOMIC_RELAXED);
    free(records);
}

/* Once settled. */
static bool hand_on(pg_resident_conversations *self, pg_error *error) {
    pg_parallel_for(((uint32_t)self->most + PIECE - 1) / PIECE, true, hand_on_piece, self);
    if (!pg_cuda_check(self->fault, "copying conversations", error))
        return false;
    self->held = {};
    return empty(self, error);
}

bool pg_resident_conversations_begin(pg_resident_conversations *self, pg_counter size, pg_error *error) {
    pthread_mutex_lock(&self->lock);
    const bool ready = self->most + size.packets <= CAPACITY ||
                       (settle(self, error) && (self->most <= NEARLY_FULL || hand_on(self, error)));
    self->most += size.packets;
    pg_counter_add(&self->held, size);
    if (!ready)
        pthread_mutex_unlock(&self->lock);
    return ready;
}

void pg_resident_conversations_end(pg_resident_conversations *self) {
    pthread_mutex_unlock(&self->lock);
}

bool pg_resident_conversations_drain(pg_resident_conversations *self, pg_counter *lost, pg_error *error) {
    pthread_mutex_lock(&self->lock);
    const bool drained = settle(self, error) && hand_on(self, error);
    pg_counter_add(lost, self->held);
    pthread_mutex_unlock(&self->lock);
    return drained;
}
