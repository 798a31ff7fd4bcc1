/* A simulated lab network, as one tick a second: a daily swing, quiet weekends, backups, big downloads, calls
 * and random client ports. It makes counts rather than packets, so that weeks pass in seconds. */
#pragma once

#include "portglow/counters/delta_sum.h"
#include "portglow/playback/player.h"

#define LAB_MIDNIGHT INT64_C(1699833600) /* a Monday, in UTC */
enum { LAB_HOUR = 3600, LAB_DAY = 24 * LAB_HOUR, LAB_WEEK = 7 * LAB_DAY, LAB_SYSLOG = 514 };

typedef struct lab_flow {
    pg_transport transport;
    uint32_t src, dst; /* ignored where the transport has no ports */
    uint32_t packets, length;
    uint32_t flags; /* TCP's; 0 means ACK */
} lab_flow;

/* A transfer or a call that goes on for a while. */
typedef struct lab_job {
    lab_flow flow;
    uint32_t answer_every, answer_length;
    int64_t start, end;
} lab_job;

typedef struct lab {
    pg_delta_sum *tally;
    uint64_t random;
    int64_t second; /* the one being made */
    uint64_t packets, bytes;
    uint64_t dropped;  /* in this second */
    bool syslog_down;  /* the steady stream to UDP LAB_SYSLOG stops */
    double mood;       /* how busy today is */
    uint32_t browsers; /* web connections a second at the day's peak */
    lab_job jobs[32];
} lab;

lab lab_create(uint64_t seed);
void lab_destroy(lab *net);

/* A second is made by any calls of these two, and then taken. */
void lab_ordinary(lab *net);
void lab_send(lab *net, lab_flow flow);
/* Gives `see` the second as its last tick, and starts the next. */
void lab_take(lab *net, void (*see)(void *context, const pg_tick *tick), void *context);

uint32_t lab_roll(lab *net, uint32_t least, uint32_t most);
