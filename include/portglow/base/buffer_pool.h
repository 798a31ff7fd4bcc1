/* Buffers that are made on one thread and given up on another, many times a second. malloc would hand large
 * ones back to the system, and each would cost its page faults again. Any thread. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_buffer_pool pg_buffer_pool;

/* Buffers come back in bursts, so up to three times as much may lie idle. The surplus is freed before a new
 * buffer is made, and so does not raise the peak. */
pg_buffer_pool *pg_buffer_pool_create(size_t most_idle_bytes);
void pg_buffer_pool_destroy(pg_buffer_pool *pool); /* once every buffer is back */
void *pg_buffer_pool_take(pg_buffer_pool *pool, size_t size) __attribute__((returns_nonnull));
/* Its first `used` bytes were written. Accepts a NULL buffer. */
void pg_buffer_pool_give_back(pg_buffer_pool *pool, void *buffer, size_t used);
void pg_buffer_pool_trim(pg_buffer_pool *pool); /* frees those that are not in use */
