#include "file_view.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A mapping is replaced this often, which bounds page tables whatever the file's size. */
#define MAP_SPAN (UINT64_C(8) << 30)

enum { FAULT_AROUND = 64 << 10 /* the kernel maps this much beside a page that is touched */ };

/* Only the thread that mapped a window reads it, so a fault finds its window here. */
static _Thread_local pg_file_view *mapped_window;
static struct sigaction earlier_action;

/* Reading a mapping past the end of a file that has been truncated raises SIGBUS. Put zeros there instead,
 * and leave word for the reader. */
static void survive_truncation(int number, siginfo_t *info, void *context) {
    (void)context;
    pg_file_view *window = mapped_window;
    if (window && (uintptr_t)info->si_addr - (uintptr_t)window->map < window->map_size) {
        const size_t kept =
            ((uintptr_t)info->si_addr - (uintptr_t)window->map) & ~((size_t)getpagesize() - 1);
        window->truncated = true;
        if (mmap(window->map + kept, window->map_size - kept, PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    sigaction(number, &earlier_action, NULL); /* the fault repeats, and goes there */
}

static void watch_for_truncation(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = survive_truncation, .sa_flags = SA_SIGINFO},
              &earlier_action);
}

static void unmap(pg_file_view *window) {
    if (window->map)
        munmap(window->map, window->map_size);
    if (mapped_window == window)
        mapped_window = NULL;
    window->map = NULL;
    window->map_size = 0;
}

void pg_file_view_close(pg_file_view *window) {
    unmap(window);
    if (window->file >= 0)
        close(window->file);
    free(window->buffer);
    *window = PG_FILE_VIEW_CLOSED;
}

void pg_file_view_open(pg_file_view *window, const char *path, uint64_t file_size) {
    pg_file_view_close(window);
    window->file = open(path, O_RDONLY | O_CLOEXEC);
    window->failure = window->file < 0 ? errno : 0;
    window->file_size = file_size;
}

void pg_file_view_move(pg_file_view *window, uint64_t offset, bool mapped) {
    window->offset = offset;
    window->size = 0;
    window->mapped = mapped;
}

/* Threads can do this side by side, whereas they would take turns to unmap. */
void pg_file_view_release(pg_file_view *window) {
    if (window->mapped && window->size > 0) {
        const size_t start = (size_t)(window->bytes - window->map), lead = start % (size_t)getpagesize();
        const size_t size = PG_MIN(lead + window->size + FAULT_AROUND, window->map_size - (start - lead));
        madvise(window->map + start - lead, size, MADV_DONTNEED);
    }
    window->size = 0;
}

static bool grow_mapped(pg_file_view *window, uint32_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (window->offset < window->map_offset ||
        window->offset + size > window->map_offset + window->map_size) {
        pthread_once(&once, watch_for_truncation);
        unmap(window);
        const uint64_t start = window->offset & ~((uint64_t)getpagesize() - 1);
        const uint64_t span =
            PG_MIN(PG_MAX(MAP_SPAN, window->offset - start + size), window->file_size - start);
        void *map = mmap(NULL, span, PROT_READ, MAP_SHARED, window->file, (off_t)start);
        if (map == MAP_FAILED)
            return false;
        window->map = map;
        window->map_offset = start;
        window->map_size = span;
    }
    mapped_window = window;
    window->bytes = window->map + (window->offset - window->map_offset);
    window->size = size;
    return true;
}

static void grow_read(pg_file_view *window, uint32_t size) {
    if (size > window->room)
        window->buffer = pg_realloc(window->buffer, window->room = size, 1);
    window->bytes = window->buffer;
    while (window->size < size && !window->failure) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(pread(window->file, window->buffer + window->size, size - window->size,
                                     (off_t)(window->offset + window->size)));
        window->failure = count < 0 ? errno : 0;
        window->truncated |= count == 0;
        if (count <= 0)
            return;
        window->size += (uint32_t)count;
    }
}

bool pg_file_view_grow(pg_file_view *window, uint32_t size) {
    const uint32_t possible = (uint32_t)PG_MIN(size, window->file_size - window->offset);
    /* Not every file system can map. */
    if (possible > window->size && window->mapped && !grow_mapped(window, possible))
        pg_file_view_move(window, window->offset, false);
    if (possible > window->size)
        grow_read(window, possible);
    return window->size >= size;
}
