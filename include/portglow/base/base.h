/* What every module needs: errors, messages, memory, time, and the macros that let CUDA share a header. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PG_VERSION "0.1.0"

#ifdef __CUDACC__
#define PG_SHARED static __host__ __device__ __forceinline__
#define PG_SHARED_CALL static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define PG_SHARED static inline __attribute__((always_inline, unused))
#define PG_SHARED_CALL static __attribute__((noinline, unused))
#endif

#ifdef __cplusplus
#define PG_BEGIN_C extern "C" {
#define PG_END_C }
#else
#define PG_BEGIN_C
#define PG_END_C
#endif

/* For the body of a loop that spins. */
#ifdef __x86_64__
#define PG_RELAX() __builtin_ia32_pause()
#else
#define PG_RELAX() __asm__ volatile("" ::: "memory")
#endif

#define PG_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define PG_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PG_CLAMP(value, low, high) PG_MIN(PG_MAX(value, low), high)

/* Times are nanoseconds. A "stamp" counts from 1970. A "time" is a place on the capture's own clock, which
 * starts at 0 with the first packet and never runs backwards. Tick k covers times from k * PG_TICK. */
#define PG_MILLISECOND INT64_C(1000000)
#define PG_SECOND INT64_C(1000000000)
#define PG_TICK (100 * PG_MILLISECOND)
#define PG_FOREVER INT64_MAX

PG_BEGIN_C

/* One line that names the cause and the cure. */
typedef struct pg_error {
    char text[1024];
    bool usage;  /* the command line is at fault */
    bool at_end; /* the input was read to its end, past files that were not sound */
} pg_error;

enum { PG_EXIT_FAILED = 1, PG_EXIT_USAGE = 2 };

static inline int pg_error_status(const pg_error *error) {
    return error->usage ? PG_EXIT_USAGE : PG_EXIT_FAILED;
}

/* Both fill `error` and return false, for `return pg_fail(...)`. The arguments may include error->text. */
bool pg_fail(pg_error *error, const char *format, ...) PG_PRINTF(2);
bool pg_fail_usage(pg_error *error, const char *format, ...) PG_PRINTF(2);

/* Writes "portglow: ...\n" to standard error, with control characters made harmless. Any thread. */
void pg_say(const char *format, ...) PG_PRINTF(1);

/* These never return NULL: every size is bounded by a stated limit, so exhaustion aborts with a message.
 * Release with free(). pg_alloc zeroes; pg_realloc does not. */
void *pg_alloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *pg_realloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroed, and on huge pages where the system has them: for a table that is used all over, at random. */
void *pg_alloc_table(size_t size) __attribute__((returns_nonnull, malloc));
void *pg_alloc_huge(size_t size) __attribute__((returns_nonnull, malloc)); /* the same, but not zeroed */
/* For part of what pg_alloc gave, before it is used: the same speed, for 2 MiB of memory wherever it is
 * touched. */
void pg_use_huge_pages(void *memory, size_t size);
/* Gives the system the free pages that lie between live blocks, which each thread's heap would otherwise
 * keep. It may take milliseconds. */
void pg_return_free_pages(void);
/* That this process may use: the machine's, or less under a control group's limit. */
uint64_t pg_memory_size(void);
void *pg_copy(const void *memory, size_t size) __attribute__((returns_nonnull, malloc));

/* Aborts likewise where the system has no thread left. Join the result. */
pthread_t pg_thread_start(void *(*run)(void *context), void *context);
/* For a main thread that draws. Threads that start from now on have SCHED_BATCH, so on waking they do not
 * take its core, though their share of the processor is the same; a policy that the user gave the program, as
 * with chrt, is kept. With `reserves_core` they also keep off the core that it is on, and it stays free to
 * move. */
void pg_thread_favour_main(bool reserves_core);
/* For the caller alone, since a program that it starts inherits both. */
void pg_thread_stop_favouring_main(void);
/* Waits on a condition for at most `wait`, by the steady clock. */
void pg_thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t wait);
uint32_t pg_thread_cores(void); /* that this process may run on */

typedef struct pg_time_range {
    int64_t from, to; /* [from, to) */
} pg_time_range;

int64_t pg_now(void);       /* steady clock */
int64_t pg_stamp_now(void); /* wall clock */
void pg_sleep(int64_t duration);

/* SplitMix64: the same numbers on every machine. */
PG_SHARED uint64_t pg_random(uint64_t *state) {
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

PG_END_C
