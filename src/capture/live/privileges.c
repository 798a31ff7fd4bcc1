/* The capability to capture: testing for it, saying how to get it, and dropping every other privilege. */
#include "portglow/capture/live.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

bool pg_live_permitted(void) {
    const int probe = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (probe >= 0)
        close(probe);
    return probe >= 0;
}

pg_shell_command pg_live_setcap_command(void) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-";
    char *resolved = realpath("/proc/self/exe", NULL);
    const char *path = resolved ? resolved : program_invocation_name;
    pg_shell_command command = {"sudo setcap cap_net_raw=ep "};
    size_t used = strlen(command.text);
    for (; *path && used + 2 < sizeof command.text; path++) {
        if (!strchr(plain, *path) && (unsigned char)*path < 0x80)
            command.text[used++] = '\\';
        command.text[used++] = *path;
    }
    free(resolved);
    return command;
}

static bool read_id(const char *variable, uint32_t *id) {
    const char *text = getenv(variable);
    if (!text)
        return false;
    char *end;
    const unsigned long long value = strtoull(text, &end, 10);
    *id = (uint32_t)value;
    return end != text && !*end && value < UINT32_MAX;
}

static bool keep_only_raw_sockets(void) {
    cap_t wanted = cap_from_text("cap_net_raw=ep");
    const bool kept = wanted && cap_set_proc(wanted) == 0;
    cap_free(wanted);
    return kept;
}

/* Xlib looks for its authority file under HOME, which sudo has pointed at root's. */
static void adopt_environment(const struct passwd *user) {
    setenv("HOME", user->pw_dir, 1);
    setenv("USER", user->pw_name, 1);
    setenv("LOGNAME", user->pw_name, 1);
    const char *authority = getenv("XAUTHORITY");
    if (authority && access(authority, R_OK) != 0)
        unsetenv("XAUTHORITY");
}

bool pg_live_drop_privileges(pg_error *error) {
    uint32_t uid, gid;
    if (getuid() != 0 || !read_id("SUDO_UID", &uid) || !read_id("SUDO_GID", &gid) || uid == 0)
        return true;
    const struct passwd *user = getpwuid(uid);
    if (prctl(PR_SET_KEEPCAPS, 1L, 0L, 0L, 0L) != 0 ||
        (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) != 0 || setresgid(gid, gid, gid) != 0 ||
        setresuid(uid, uid, uid) != 0 || !keep_only_raw_sockets() ||
        prctl(PR_SET_KEEPCAPS, 0L, 0L, 0L, 0L) != 0) {
        const char *reason = strerror(errno);
        return pg_fail(error, "cannot give up root for user %u: %s; start without sudo, after: %s", uid,
                       reason, pg_live_setcap_command().text);
    }
    if (user)
        adopt_environment(user);
    return true;
}
