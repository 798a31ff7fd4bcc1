/* Parses the options, then runs a session or answers --help, --version, -D or --doctor. */
#include <errno.h>
#include <string.h>

#include "portglow/app/session.h"
#include "portglow/base/interrupt.h"
#include "portglow/capture/live.h"

static int run_session(const pg_options *options) {
    static bool (*const front_ends[])(pg_session *, pg_error *) = {[PG_FRONT_WINDOW] = pg_window_run,
                                                                   [PG_FRONT_EXPORT] = pg_export_run,
                                                                   [PG_FRONT_PROBE] = pg_headless_run,
                                                                   [PG_FRONT_BATCH] = pg_headless_run};
    pg_session session;
    pg_error error;
    bool well = pg_session_open(&session, options, &error);
    const bool only_writes_tour =
        session.front_end == PG_FRONT_WINDOW && options->write_tour && !options->tour;
    well = well && (only_writes_tour ? pg_tour_run : front_ends[session.front_end])(&session, &error);
    const int status = pg_session_finish(&session, well ? NULL : &error);
    pg_session_close(&session);
    return status;
}

static bool answer(const pg_options *options, pg_error *error) {
    bool well = true;
    if (options->help)
        pg_options_help(stdout);
    else if (options->version)
        puts("portglow " PG_VERSION);
    else
        well = options->list_interfaces ? pg_live_list(error) : pg_doctor_run(options, error);
    return well && ((fflush(stdout) == 0 && !ferror(stdout)) ||
                    pg_fail(error, "cannot write to standard output: %s", strerror(errno)));
}

int main(int argc, char **argv) {
    pg_options options;
    pg_error error;
    int status = 0;
    pg_interrupt_install();
    const bool parsed = pg_options_parse(&options, argc, argv, &error);
    if (parsed && !options.help && !options.version && !options.list_interfaces && !options.doctor) {
        status = run_session(&options);
    } else if (!parsed || !answer(&options, &error)) {
        pg_say("%s", error.text);
        status = pg_error_status(&error);
    }
    pg_options_free(&options);
    return status;
}
