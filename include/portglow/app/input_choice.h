/* What the options mean where they name no input. */
#pragma once

#include "portglow/app/options.h"

static inline bool pg_options_live(const pg_options *options) {
    return options->interfaces.count || options->subscribe;
}

static inline bool pg_options_name_input(const pg_options *options) {
    return options->files.count || options->interfaces.count || options->demo || options->subscribe;
}

/* Whether the run shows saved history, and writes to none of the files that would add to it. */
static inline bool pg_options_view_saved_state(const pg_options *options) {
    return options->state && !pg_options_name_input(options);
}
