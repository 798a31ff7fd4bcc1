/* A pcapng file with every kind of odd stamp, whose packets' times are known from how it was made. */
#pragma once

#include "portglow/store/model.h"

enum { IRREGULAR_PACKETS = 120000 };

typedef struct irregular_capture {
    const char *path;
    int64_t times[IRREGULAR_PACKETS];
    uint8_t interfaces[IRREGULAR_PACKETS];
} irregular_capture;

const irregular_capture *irregular_capture_write(void); /* once; it lasts until exit */
uint64_t irregular_capture_count_before(const irregular_capture *capture, int64_t time);
/* Counts the packets before `time` one by one, with neither a back end nor a pipeline, and advances to it. */
pg_model *irregular_capture_model(const irregular_capture *capture, int64_t time, uint64_t history_bytes);
