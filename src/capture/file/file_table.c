#include "file_table.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_HELD = 256, LIMIT_SHARE = 4 /* and at most one in so many of the descriptors allowed */ };

struct pg_shared_file {
    pg_file_table *table;
    const char *path;
    bool known; /* it has been opened, and `id` says which file that was */
    pg_file_id id;
    int descriptor; /* -1 while it is closed */
    uint32_t borrowers;
    TAILQ_ENTRY(pg_shared_file) in_idle;
};

struct pg_file_table {
    _Atomic uint32_t owners;
    uint32_t most_held;
    pthread_mutex_t lock;              /* guards the rest */
    TAILQ_HEAD(, pg_shared_file) idle; /* open and not borrowed, the longest so first */
    uint32_t held;
    _Atomic uint32_t borrowed;
    pg_shared_file *files;
};

pg_file_table *pg_file_table_create(const char *const *paths, uint32_t count) {
    pg_file_table *table = pg_alloc(1, sizeof *table);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    table->owners = 1;
    table->most_held = (uint32_t)PG_CLAMP(limit.rlim_cur / LIMIT_SHARE, 1, MOST_HELD);
    pthread_mutex_init(&table->lock, NULL);
    TAILQ_INIT(&table->idle);
    table->files = pg_alloc(count, sizeof *table->files);
    for (uint32_t at = 0; at < count; at++)
        table->files[at] = (pg_shared_file){.table = table, .path = paths[at], .descriptor = -1};
    return table;
}

void pg_file_table_share(pg_file_table *table) {
    table->owners++;
}

static void close_idle(pg_file_table *table, uint32_t most_held) {
    for (pg_shared_file *file; table->held > most_held && (file = TAILQ_FIRST(&table->idle)); table->held--) {
        TAILQ_REMOVE(&table->idle, file, in_idle);
        close(file->descriptor);
        file->descriptor = -1;
    }
}

void pg_file_table_close(pg_file_table *table) {
    if (--table->owners > 0)
        return;
    close_idle(table, 0);
    pthread_mutex_destroy(&table->lock);
    free(table->files);
    free(table);
}

pg_shared_file *pg_file_table_at(pg_file_table *table, uint32_t index) {
    return &table->files[index];
}

const char *pg_shared_file_path(const pg_shared_file *file) {
    return file->path;
}

/* Returns an errno value, or 0. */
static int open_by_name(pg_shared_file *file) {
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return errno;
    struct stat status = {0};
    int failure = fstat(descriptor, &status) != 0 ? errno : 0;
    if (!failure && file->known && (file->id.device != status.st_dev || file->id.inode != status.st_ino))
        failure = ESTALE;
    if (failure) {
        close(descriptor);
        return failure;
    }
    file->known = true;
    file->id = (pg_file_id){status.st_dev, status.st_ino};
    file->descriptor = descriptor;
    file->table->held++;
    return 0;
}

int pg_shared_file_borrow(pg_shared_file *file) {
    pg_file_table *table = file->table;
    int failure = 0;
    pthread_mutex_lock(&table->lock);
    if (file->descriptor < 0) {
        close_idle(table, table->most_held - 1);
        failure = open_by_name(file);
    } else if (file->borrowers == 0) {
        TAILQ_REMOVE(&table->idle, file, in_idle);
    }
    if (!failure && file->borrowers++ == 0)
        table->borrowed++;
    const int descriptor = file->descriptor;
    pthread_mutex_unlock(&table->lock);
    errno = failure;
    return descriptor;
}

void pg_shared_file_give_back(pg_shared_file *file) {
    pg_file_table *table = file->table;
    pthread_mutex_lock(&table->lock);
    if (--file->borrowers == 0) {
        table->borrowed--;
        TAILQ_INSERT_TAIL(&table->idle, file, in_idle);
    }
    pthread_mutex_unlock(&table->lock);
}

bool pg_shared_file_is_crowded(const pg_shared_file *file) {
    return file->table->borrowed > file->table->most_held;
}

bool pg_file_fail_open(const char *name, int failure, pg_error *error) {
    if (failure == ESTALE)
        return pg_fail(
            error, "cannot open %s: another file has taken its name; read copies that stay in place", name);
    return pg_fail(error, "cannot open %s: %s; %s", name, strerror(failure),
                   failure == EACCES   ? "ask its owner for read permission (chmod +r)"
                   : failure == EMFILE ? "raise ulimit -n"
                                       : "check the name");
}
