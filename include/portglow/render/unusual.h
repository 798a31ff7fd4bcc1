/* How far a rate is from its normal: the arithmetic that the CPU and the kernels share. */
#pragma once

#include "portglow/render/heat.h"

#define PG_WIDEST_DOUBLINGS 6.0f   /* from normal to either end of the scale */
#define PG_ORDINARY_DOUBLINGS 1.0f /* within which nothing is coloured or listed */
#define PG_IDLE_PPS 0.25f          /* below which a ratio would mean little */
#define PG_BUSY_CLIENT_PPS 1000.0f

enum {
    PG_FIRST_CLIENT_PORT = 32768,
    /* Each group of ports reports its highest score, so that a ranking need only look at the best groups. */
    PG_GROUP_PORTS = 32,
    PG_PORT_GROUPS = PG_PORTS / PG_GROUP_PORTS
};

typedef struct pg_unusual_job {
    int64_t time;
    uint32_t transports, sides; /* shown, a bit each */
    uint32_t counted;           /* those of the transports that have had packets */
    bool learning;
    bool no_normals; /* not one second has been learned, so nothing is far from normal */
} pg_unusual_job;

typedef struct pg_deviation {
    float rate, normal; /* packets a second */
    float doublings;    /* 0 is normal, 3 is eight times it and -1 is half */
} pg_deviation;

/* The added quarter of a packet keeps idle ports at 0 and lets a single packet show. */
PG_SHARED float pg_doublings(float rate, float normal) {
    return log2f((rate + PG_IDLE_PPS) / (normal + PG_IDLE_PPS));
}

PG_SHARED float pg_packet_rate(pg_ewma ewma, int64_t time) {
    return ewma.rate.packets > 0 ? pg_ewma_at(ewma, time).packets : 0;
}

PG_SHARED pg_deviation pg_port_deviation(const pg_unusual_job *job, const pg_ewma *ewmas,
                                         const float *normals, uint32_t port) {
    pg_deviation sum = {0, 0, 0};
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        for (uint32_t side = 0; side < PG_PORT_SIDES; side++) {
            const uint32_t key = pg_key_port((pg_transport)transport, (pg_side)side, port);
            if (job->transports >> transport & job->sides >> side & 1)
                sum.normal += normals[key];
            if (job->counted >> transport & job->sides >> side & 1)
                sum.rate += pg_packet_rate(ewmas[key], job->time);
        }
    if (!job->no_normals && fabsf(sum.rate - sum.normal) >= PG_IDLE_PPS)
        sum.doublings = pg_doublings(sum.rate, sum.normal);
    return sum;
}

/* Ordinary traffic has the level that is grey on the diverging colour maps. */
PG_SHARED float pg_doublings_level(float doublings) {
    const float place =
        (fabsf(doublings) - PG_ORDINARY_DOUBLINGS) / (PG_WIDEST_DOUBLINGS - PG_ORDINARY_DOUBLINGS);
    return place < 0 ? PG_AFTERGLOW
                     : copysignf(PG_LEAST_LEVEL + (1 - PG_LEAST_LEVEL) * PG_MIN(place, 1.0f), doublings);
}

PG_SHARED float pg_deviation_level(pg_deviation deviation) {
    const bool shown = deviation.rate >= PG_FAINTEST_PPS || deviation.doublings <= -PG_ORDINARY_DOUBLINGS;
    return shown ? pg_doublings_level(deviation.doublings) : 0;
}

/* For ranking; 0 where it is not worth listing. A few packets more or fewer are chance, whatever their ratio.
 */
PG_SHARED float pg_deviation_score(pg_deviation deviation) {
    const bool listed = fabsf(deviation.doublings) >= PG_ORDINARY_DOUBLINGS &&
                        fabsf(deviation.rate - deviation.normal) >= 2 + 2 * sqrtf(deviation.normal);
    return listed ? fabsf(deviation.doublings) : 0;
}

/* A client takes a new port for each conversation, so that its start and its end are no news. `services` has
 * a bit for each port with a name. */
PG_SHARED float pg_port_score(const pg_unusual_job *job, const uint32_t *services, uint32_t port,
                              pg_deviation deviation) {
    const float score = pg_deviation_score(deviation);
    const bool notable =
        score > 0 && (PG_MAX(deviation.rate, deviation.normal) >= PG_BUSY_CLIENT_PPS ||
                      (port < PG_FIRST_CLIENT_PORT && (deviation.doublings > 0 || !job->learning)) ||
                      services[port / 32] >> port % 32 & 1);
    return notable ? score : 0;
}
