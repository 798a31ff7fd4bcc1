#include "portglow/base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "portglow/base/base.h"

static _Atomic int64_t interrupted_at;

static void note(int number) {
    int64_t first = 0;
    /* `timeout` signals the program and then its group: that is one request, not two. */
    if (!atomic_compare_exchange_strong(&interrupted_at, &first, pg_now()) && pg_now() - first > PG_SECOND) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void pg_interrupt_install(void) {
    const struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup has its way */
        sigaction(SIGHUP, &action, NULL);
    /* A write that fails is reported, and does not end the program within a line. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool pg_interrupted(void) {
    return atomic_load(&interrupted_at) != 0;
}
