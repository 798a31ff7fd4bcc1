#include "file_view.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A mapping is replaced this often, which bounds page tables whatever the file's size. */
#define MAP_SPAN (UINT64_C(8) << 30)

enum { FAULT_AROUND = 64 << 10 /* the kernel maps this much beside a page that is touched */ };

/* Only the thread that mapped a view reads it, so a fault finds its view here. */
static _Thread_local pg_file_view *mapped_view;
static struct sigaction earlier_action;

/* Reading a mapping past the end of a file that has been truncated raises SIGBUS. Put zeros there instead,
 * and leave word for the reader. */
static void survive_truncation(int number, siginfo_t *info, void *context) {
    (void)context;
    pg_file_view *view = mapped_view;
    if (view && (uintptr_t)info->si_addr - (uintptr_t)view->map < view->map_size) {
        const size_t kept = ((uintptr_t)info->si_addr - (uintptr_t)view->map) & ~((size_t)getpagesize() - 1);
        view->truncated = true;
        if (mmap(view->map + kept, view->map_size - kept, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                 -1, 0) != MAP_FAILED)
            return;
    }
    sigaction(number, &earlier_action, NULL); /* the fault repeats, and goes there */
}

static void watch_for_truncation(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = survive_truncation, .sa_flags = SA_SIGINFO},
              &earlier_action);
}

static void unmap(pg_file_view *view) {
    if (view->map)
        munmap(view->map, view->map_size);
    if (mapped_view == view)
        mapped_view = NULL;
    view->map = NULL;
    view->map_size = 0;
}

void pg_file_view_close(pg_file_view *view) {
    unmap(view);
    if (view->file >= 0)
        pg_shared_file_give_back(view->shared);
    free(view->buffer);
    *view = PG_FILE_VIEW_CLOSED;
}

void pg_file_view_open(pg_file_view *view, pg_shared_file *shared, uint64_t file_size) {
    pg_file_view_close(view);
    view->shared = shared;
    view->file = pg_shared_file_borrow(shared);
    view->failure = view->file < 0 ? errno : 0;
    view->file_size = file_size;
}

void pg_file_view_move(pg_file_view *view, uint64_t offset, bool mapped) {
    view->offset = offset;
    view->size = 0;
    view->mapped = mapped;
}

/* Threads can do this side by side, whereas they would take turns to unmap. */
void pg_file_view_release(pg_file_view *view) {
    if (view->mapped && view->size > 0) {
        const size_t start = (size_t)(view->bytes - view->map), lead = start % (size_t)getpagesize();
        const size_t size = PG_MIN(lead + view->size + FAULT_AROUND, view->map_size - (start - lead));
        madvise(view->map + start - lead, size, MADV_DONTNEED);
    }
    view->size = 0;
}

static bool grow_mapped(pg_file_view *view, uint32_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (view->offset < view->map_offset || view->offset + size > view->map_offset + view->map_size) {
        pthread_once(&once, watch_for_truncation);
        unmap(view);
        const uint64_t start = view->offset & ~((uint64_t)getpagesize() - 1);
        const uint64_t span = PG_MIN(PG_MAX(MAP_SPAN, view->offset - start + size), view->file_size - start);
        void *map = mmap(NULL, span, PROT_READ, MAP_SHARED, view->file, (off_t)start);
        if (map == MAP_FAILED)
            return false;
        view->map = map;
        view->map_offset = start;
        view->map_size = span;
    }
    mapped_view = view;
    view->bytes = view->map + (view->offset - view->map_offset);
    view->size = size;
    return true;
}

static void grow_read(pg_file_view *view, uint32_t size) {
    const bool was_lent = view->lent && view->size > 0 && view->bytes == view->lent,
               is_lent = view->lent && size <= view->lent_size;
    if (!is_lent && size > view->buffer_size)
        view->buffer = pg_realloc(view->buffer, view->buffer_size = size, 1);
    uint8_t *const bytes = is_lent ? view->lent : view->buffer;
    if (was_lent && !is_lent)
        memcpy(bytes, view->lent, view->size);
    view->bytes = bytes;
    while (view->size < size && !view->failure) {
        const ssize_t count = TEMP_FAILURE_RETRY(
            pread(view->file, bytes + view->size, size - view->size, (off_t)(view->offset + view->size)));
        view->failure = count < 0 ? errno : 0;
        view->truncated |= count == 0;
        if (count <= 0)
            return;
        view->size += (uint32_t)count;
    }
}

bool pg_file_view_grow(pg_file_view *view, uint32_t size) {
    const uint32_t possible = (uint32_t)PG_MIN(size, view->file_size - view->offset);
    /* Not every file system can map. */
    if (possible > view->size && view->mapped && !grow_mapped(view, possible))
        pg_file_view_move(view, view->offset, false);
    if (possible > view->size)
        grow_read(view, possible);
    return view->size >= size;
}
