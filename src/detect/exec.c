#include "exec.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RUNNING = 4, MOST_WAITING = 64, LONGEST_SECONDS = 60, EXIT_GRACE_SECONDS = 3 };

typedef struct job {
    pg_alert alert;
    char *line;
} job;

struct pg_exec {
    const char *program;
    job waiting[MOST_WAITING];
    uint32_t first, count;
    uint64_t missed; /* alerts that it failed on, or was not run for */
    struct {
        pid_t id; /* 0 in a free slot */
        int64_t started;
    } running[MOST_RUNNING];
};

static bool is_program(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* A mistake should show at the start, not in the night that the alert comes. */
static bool can_run(const char *program) {
    if (strchr(program, '/'))
        return is_program(program);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin"; *folders; folders += *folders == ':') {
        char path[4096];
        const int length = (int)strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, folders, program);
        if (is_program(path))
            return true;
        folders += length;
    }
    return false;
}

pg_exec *pg_exec_create(const char *program, pg_error *error) {
    if (!can_run(program)) {
        pg_fail_usage(
            error,
            "--on-alert cannot run \"%s\": name one executable file, with no arguments (no shell is "
            "used, so put a command in a script)",
            program);
        return NULL;
    }
    pg_exec *exec = pg_alloc(1, sizeof *exec);
    exec->program = program;
    return exec;
}

/* Its output goes to standard error, since standard output may hold a report. It gets a process group of its
 * own, so that its children can be stopped with it, and none of our descriptors or ignored signals. */
static int spawn(const pg_exec *exec, job *work, int input, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char *arguments[] = {(char *)exec->program, (char *)pg_alert_kind_name(work->alert.kind),
                         work->alert.text, NULL};
    pg_thread_stop_favouring_main();
    const int failure = posix_spawnp(child, exec->program, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Standard input is a file in memory rather than a pipe, so a program that never reads it blocks nobody. */
static pid_t start(const pg_exec *exec, job *work) {
    pid_t child = 0;
    const int input = memfd_create("alert", MFD_CLOEXEC);
    const bool ready = input >= 0 && pwrite(input, work->line, strlen(work->line), 0) > 0;
    const int failure = ready ? spawn(exec, work, input, &child) : errno;
    if (input >= 0)
        close(input);
    free(work->line);
    if (failure)
        pg_say("cannot run %s: %s; check that it is a program, or a script that starts with #!",
               exec->program, strerror(failure));
    return failure ? 0 : child;
}

static bool has_ended(pg_exec *exec, pid_t child, int64_t started) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) == 0) {
        if (pg_now() - started > LONGEST_SECONDS * PG_SECOND)
            kill(-child, SIGKILL);
        return false;
    }
    if (WIFSIGNALED(status))
        pg_say("%s was ended by signal %d; a program for --on-alert has %d s", exec->program,
               WTERMSIG(status), LONGEST_SECONDS);
    else if (WEXITSTATUS(status))
        pg_say("%s failed with status %d", exec->program, WEXITSTATUS(status));
    exec->missed += status != 0;
    return true;
}

bool pg_exec_poll(pg_exec *exec) {
    bool busy = false;
    for (uint32_t slot = 0; slot < MOST_RUNNING; slot++) {
        pid_t *child = &exec->running[slot].id;
        if (*child && has_ended(exec, *child, exec->running[slot].started))
            *child = 0;
        for (; !*child && exec->count; exec->count--, exec->first = (exec->first + 1) % MOST_WAITING) {
            *child = start(exec, &exec->waiting[exec->first]);
            exec->running[slot].started = pg_now();
            exec->missed += !*child;
        }
        busy |= *child != 0;
    }
    return busy;
}

void pg_exec_add(pg_exec *exec, const pg_alert *alert, const char *json_line) {
    if (exec->count == MOST_WAITING) {
        pg_say("%s is %d alerts behind, so it is not run for this one: %s", exec->program, MOST_WAITING,
               alert->text);
        exec->missed++;
        return;
    }
    exec->waiting[(exec->first + exec->count++) % MOST_WAITING] =
        (job){*alert, pg_copy(json_line, strlen(json_line) + 1)};
    pg_exec_poll(exec);
}

bool pg_exec_close(pg_exec *exec, pg_error *error) {
    if (!exec)
        return true;
    for (const int64_t end = pg_now() + EXIT_GRACE_SECONDS * PG_SECOND; pg_exec_poll(exec) && pg_now() < end;)
        pg_sleep(5 * PG_MILLISECOND);
    const uint64_t missed = exec->missed + exec->count;
    if (missed)
        pg_fail(error,
                "%s failed or was not run for %lu of the alerts: see that it starts, and soon exits with 0",
                exec->program, missed);
    for (uint32_t at = 0; at < exec->count; at++)
        free(exec->waiting[(exec->first + at) % MOST_WAITING].line);
    free(exec);
    return !missed;
}
