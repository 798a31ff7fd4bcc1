/* cmocka, with the headers it expects first, and checks that show a pg_error's text. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "portglow/base/gpu.h"

/* fail_msg does not return, but is not declared so; abort tells the static analyser. */
#define assert_ok(result, error)                       \
    do {                                               \
        if (!(result)) {                               \
            fail_msg("%s: %s", #result, (error).text); \
            abort();                                   \
        }                                              \
    } while (0)

/* tests/run shows the reason. */
#define skip_because(reason)                    \
    do {                                        \
        print_message("skipped: %s\n", reason); \
        skip();                                 \
        abort();                                \
    } while (0)

#define require_gpu()                   \
    do {                                \
        pg_error no_gpu;                \
        if (pg_gpu_count(&no_gpu) == 0) \
            skip_because(no_gpu.text);  \
    } while (0)
