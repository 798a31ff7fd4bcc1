/* Allocation. Most tables have a counter for every key, and cost only the pages that traffic has touched. */
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "portglow/base/base.h"

enum { OWN_MAPPING = 1 << 20, HUGE_PAGE = 2 << 20 };

/* Left to itself, glibc stops mapping blocks as large as the largest that was freed. A table made for each
 * save or alert then comes from its thread's heap, which keeps the pages for good. */
__attribute__((constructor)) static void keep_tables_off_the_heap(void) {
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING);
    mallopt(M_TRIM_THRESHOLD, 2 * OWN_MAPPING);
}

static void *insist(void *memory) {
    if (!memory) {
        fputs("portglow: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *pg_alloc(size_t count, size_t size) {
    uint8_t *memory = insist(calloc(PG_MAX(count, 1), PG_MAX(size, 1)));
    /* Where huge pages are the default, as on Debian, one counter would make 2 MiB resident. */
    if (count * size >= HUGE_PAGE) {
        const size_t lead = (uintptr_t)memory % (size_t)getpagesize();
        madvise(memory - lead, lead + count * size, MADV_NOHUGEPAGE);
    }
    return memory;
}

void *pg_realloc(void *memory, size_t count, size_t size) {
    return insist(reallocarray(memory, PG_MAX(count, 1), PG_MAX(size, 1)));
}

void *pg_alloc_huge(size_t size) {
    void *table = NULL;
    insist(posix_memalign(&table, HUGE_PAGE, size) == 0 ? table : NULL);
    madvise(table, size, MADV_HUGEPAGE); /* only a hint */
    return table;
}

void *pg_alloc_table(size_t size) {
    return memset(pg_alloc_huge(size), 0, size);
}

void pg_use_huge_pages(void *memory, size_t size) {
    const size_t lead = (uintptr_t)memory % (size_t)getpagesize();
    madvise((uint8_t *)memory - lead, lead + size, MADV_HUGEPAGE);
}

void pg_return_free_pages(void) {
    malloc_trim(0);
}

/* `group` is a path below /sys/fs/cgroup. */
static uint64_t limit_of(const char *group) {
    char text[PATH_MAX + 32];
    snprintf(text, sizeof text, "/sys/fs/cgroup%s/memory.max", group);
    FILE *file = fopen(text, "re");
    const uint64_t limit = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (file)
        fclose(file);
    return limit ? limit : UINT64_MAX;
}

uint64_t pg_memory_size(void) {
    uint64_t size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);)
        for (char *end = strncmp(line, "0::", 3) == 0 ? strchr(line, '\n') : NULL; end;
             end = strrchr(line, '/')) {
            *end = '\0';
            const uint64_t limit = limit_of(line + 3);
            size = PG_MIN(size, limit);
        }
    if (groups)
        fclose(groups);
    return size;
}

void *pg_copy(const void *memory, size_t size) {
    void *copy = pg_realloc(NULL, size, 1);
    return size ? memcpy(copy, memory, size) : copy;
}
