#include "ffmpeg.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "portglow/base/lexer.h"

enum { MOST_ARGUMENTS = 80, EXTRA_PIPE = 3 };

FILE *pg_ffmpeg_scratch(pg_error *error) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char path[4096];
    snprintf(path, sizeof path, "%s/portglow-XXXXXX", folder);
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        pg_fail(error, "cannot make a file in %s: %s; set TMPDIR to another folder", folder, strerror(errno));
        return NULL;
    }
    unlink(path);
    return fdopen(descriptor, "w+");
}

static int spawn(pg_ffmpeg *ffmpeg, char *const *arguments, pg_ffmpeg_pipes pipes) {
    const int messages = fileno(ffmpeg->messages);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (pipes.input >= 0)
        posix_spawn_file_actions_adddup2(&actions, pipes.input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, pipes.output >= 0 ? pipes.output : messages, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    if (pipes.extra >= 0)
        posix_spawn_file_actions_adddup2(&actions, pipes.extra, EXTRA_PIPE);
    /* In a group of its own it outlives Ctrl+C, and so can finish the file. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int failure = posix_spawnp(&ffmpeg->pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool pg_ffmpeg_start(pg_ffmpeg *ffmpeg, const char *words, const char *last, pg_ffmpeg_pipes pipes,
                     pg_error *error) {
    char line[1024], *arguments[MOST_ARGUMENTS + 2] = {0};
    snprintf(line, sizeof line, "ffmpeg -nostdin -loglevel level+error -xerror -y %s", words);
    size_t count = 0;
    for (char *rest = line; *rest && count < MOST_ARGUMENTS;)
        arguments[count++] = pg_lexer_word(&rest);
    arguments[count] = (char *)last;

    /* In memory, since a full disk is one of the things that it must tell. */
    ffmpeg->messages = fdopen(memfd_create("ffmpeg", MFD_CLOEXEC), "w+");
    const int failure = ffmpeg->messages ? spawn(ffmpeg, arguments, pipes) : errno;
    if (!failure)
        return true;
    if (ffmpeg->messages)
        fclose(ffmpeg->messages);
    *ffmpeg = (pg_ffmpeg){0};
    return pg_fail(error,
                   "cannot run ffmpeg: %s; install it (sudo apt install ffmpeg), or write a .y4m video, "
                   "which needs none",
                   strerror(failure));
}

/* Looks for the first error of ffmpeg's own, which it marks with its level; libraries and wrappers write here
 * too. Where there is none, `said` is the last line. */
static bool find_error(FILE *messages, char *said, size_t size) {
    static const char *const levels[] = {"[error] ", "[fatal] ", "[panic] "};
    if (fseek(messages, 0, SEEK_SET) != 0)
        return false;
    while (fgets(said, (int)size, messages)) {
        said[strcspn(said, "\r\n")] = '\0';
        for (size_t i = 0; i < PG_COUNT(levels); i++) {
            char *level = strstr(said, levels[i]);
            if (level) {
                const char *rest = level + strlen(levels[i]);
                memmove(level, rest, strlen(rest) + 1);
                return true;
            }
        }
    }
    return false;
}

bool pg_ffmpeg_wait(pg_ffmpeg *ffmpeg, pg_error *error) {
    int status = 0;
    while (waitpid(ffmpeg->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    char said[512] = "";
    const bool erred = find_error(ffmpeg->messages, said, sizeof said);
    fclose(ffmpeg->messages);
    *ffmpeg = (pg_ffmpeg){0};
    if (WIFSIGNALED(status))
        return pg_fail(error, "ffmpeg was ended by a signal (%s)", strsignal(WTERMSIG(status)));
    /* It reports some failures to write only in words, with a status of 0. */
    if (erred || (status != 0 && *said))
        return pg_fail(error, "ffmpeg says: %s", said);
    return status == 0 || pg_fail(error, "ffmpeg ended with status %d", WEXITSTATUS(status));
}
