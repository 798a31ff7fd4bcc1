/* A simulated lab network, as one tick a second: a daily swing, quiet weekends, backups, big downloads, calls
 * and random client ports. It makes counts and conversations rather than packets, so that weeks pass in
 * seconds. */
#pragma once

#include "portglow/counters/delta_sum.h"
#include "portglow/playback/player.h"

#define SIM_MIDNIGHT INT64_C(1699833600) /* a Monday, in UTC */
enum { SIM_HOUR = 3600, SIM_DAY = 24 * SIM_HOUR, SIM_WEEK = 7 * SIM_DAY, SIM_SYSLOG = 514 };

#define SIM_LAB(number) (UINT32_C(0x0a000000) + (number))
#define SIM_OUTSIDE(number) (UINT32_C(0xc6120000) + (number))

typedef struct sim_flow {
    pg_transport transport;
    uint32_t src, dst; /* ignored where the transport has no ports */
    uint32_t packets, length;
    uint32_t flags; /* TCP's; 0 means ACK */
} sim_flow;

/* A transfer or a call that goes on for a while. */
typedef struct sim_job {
    sim_flow flow;
    uint32_t answer_every, answer_length;
    int64_t start, end;
} sim_job;

typedef struct sim_network {
    pg_delta_sum *sum;
    pg_conversation *records;
    uint32_t record_count, record_room;
    uint64_t random;
    int64_t second; /* the one being made */
    uint64_t packets, bytes;
    uint64_t dropped;  /* in this second */
    bool syslog_down;  /* the steady stream to UDP SIM_SYSLOG stops */
    double mood;       /* how busy today is */
    uint32_t browsers; /* web connections a second at the day's peak */
    sim_job jobs[32];
} sim_network;

sim_network sim_network_create(uint64_t seed);
void sim_network_destroy(sim_network *net);

/* A second is made by any calls of these two, and then taken. */
void sim_send_ordinary(sim_network *net);
void sim_send(sim_network *net, sim_flow flow); /* between machines that its ports decide */
void sim_send_between(sim_network *net, sim_flow flow, uint32_t sender, uint32_t receiver);
/* Gives `consume` the second as its last tick, and starts the next. */
void sim_end_second(sim_network *net, pg_tick_listener *consume, void *context);

uint32_t sim_random(sim_network *net, uint32_t least, uint32_t most);
