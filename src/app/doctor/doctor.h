/* --doctor's checks, each of which prints its findings on standard output. */
#pragma once

#include "portglow/app/options.h"

typedef enum pg_finding_level {
    PG_FINDING_LEVEL_OK,
    PG_FINDING_LEVEL_ABSENT, /* portglow does without */
    PG_FINDING_LEVEL_WARNING,
    PG_FINDING_LEVEL_FAILED /* present, and does not work */
} pg_finding_level;

typedef struct pg_doctor {
    const pg_options *options;
    uint32_t failures;
    bool cuda; /* `gpu` counts correctly */
    int32_t gpu;
    bool window_on_nvidia;
} pg_doctor;

void pg_doctor_find(pg_doctor *doctor, const char *subject, pg_finding_level verdict, const char *format, ...)
    PG_PRINTF(4);
/* How to mend the last finding. */
void pg_doctor_advise(const char *format, ...) PG_PRINTF(1);

/* In this order: later checks use what earlier ones found. */
void pg_doctor_check_counting(pg_doctor *doctor);
void pg_doctor_check_graphics(pg_doctor *doctor);
void pg_doctor_check_video(pg_doctor *doctor);
void pg_doctor_check_capture(pg_doctor *doctor);
