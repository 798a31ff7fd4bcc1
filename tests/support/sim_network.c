#include "sim_network.h"

enum { SYN = 0x02, ACK = 0x10, HEADERS = 42 };

lab lab_create(uint64_t seed) {
    return (lab){.tally = pg_delta_sum_create(), .random = seed, .mood = 1, .browsers = 6};
}

void lab_destroy(lab *net) {
    pg_delta_sum_destroy(net->tally);
}

uint32_t lab_roll(lab *net, uint32_t least, uint32_t most) {
    return least + (uint32_t)(pg_random(&net->random) % (most - least + 1));
}

static double uniform(lab *net) {
    return (double)(pg_random(&net->random) >> 11) * 0x1p-53;
}

/* Up to twice the mean. */
static uint32_t about(lab *net, double mean) {
    return (uint32_t)(2 * mean * uniform(net) + uniform(net));
}

void lab_send(lab *net, lab_flow flow) {
    const bool has_ports = (uint32_t)flow.transport < PG_PORT_TRANSPORTS;
    const uint32_t flags = flow.flags ? flow.flags : ACK;
    const pg_decoded packet = {.network = PG_NETWORK_IPV4,
                               .transport = flow.transport,
                               .dst_type = PG_DST_TYPE_UNICAST,
                               .has_ports = has_ports,
                               .port = {flow.src, flow.dst},
                               .detail = flow.transport == PG_TRANSPORT_TCP   ? flags
                                         : flow.transport == PG_TRANSPORT_UDP ? flow.length - HEADERS + 8
                                                                              : PG_ABSENT};
    const pg_counter counter = {flow.packets, (uint64_t)flow.packets * flow.length};
    pg_counter_update entries[PG_MOST_PACKET_KEYS];
    uint32_t count = 0;
#define VISIT(key) (entries[count++] = (pg_counter_update){key, counter})
    PG_FOR_EACH_KEY(&packet, flow.length, VISIT);
    pg_delta_sum_add(net->tally, (pg_delta){entries, flow.packets ? count : 0});
    net->packets += counter.packets;
    net->bytes += counter.bytes;
}

void lab_take(lab *net, void (*see)(void *context, const pg_tick *tick), void *context) {
    const int64_t last = (net->second + 1) * (PG_SECOND / PG_TICK) - 1;
    see(context, &(pg_tick){.tick = last,
                            .stamp = LAB_MIDNIGHT * PG_SECOND + last * PG_TICK,
                            .delta = pg_delta_sum_get(net->tally),
                            .dropped = net->dropped});
    pg_delta_sum_clear(net->tally);
    net->dropped = 0;
    net->second++;
}

/* One client in five is behind a NAT, which uses every port from 1024. */
static uint32_t client_port(lab *net) {
    return lab_roll(net, 0, 4) ? lab_roll(net, 32768, 60999) : lab_roll(net, 1024, 65535);
}

static void converse(lab *net, lab_flow flow, uint32_t answers, uint32_t answer_length) {
    lab_send(net, flow);
    lab_send(net, (lab_flow){flow.transport, flow.dst, flow.src, answers, answer_length, 0});
}

static void begin(lab *net, lab_flow flow, uint32_t answer_every, uint32_t answer_length, uint32_t delay,
                  uint32_t seconds) {
    for (lab_job *job = net->jobs; job < net->jobs + PG_COUNT(net->jobs); job++)
        if (job->end <= net->second) {
            *job = (lab_job){flow, answer_every, answer_length, net->second + delay,
                             net->second + delay + seconds};
            return;
        }
}

static bool happens(lab *net, double times_a_day) {
    return uniform(net) * LAB_DAY < times_a_day;
}

static void plan_the_night(lab *net) {
    net->mood = 0.7 + 0.6 * uniform(net);
    const lab_flow backup = {PG_TRANSPORT_TCP, client_port(net), 873, lab_roll(net, 40000, 80000), 1514, 0};
    begin(net, backup, 2, 66, 2 * LAB_HOUR + lab_roll(net, 0, 900), lab_roll(net, 2400, 5400));
    const lab_flow queries = {PG_TRANSPORT_TCP, client_port(net), 5432, lab_roll(net, 2500, 3500), 140, 0};
    begin(net, queries, 1, 220, 4 * LAB_HOUR + lab_roll(net, 0, 60), lab_roll(net, 500, 700));
    const lab_flow weekly = {PG_TRANSPORT_TCP, client_port(net), 2049, 70000, 1514, 0};
    if (net->second / LAB_DAY % 7 == 5)
        begin(net, weekly, 2, 66, 22 * LAB_HOUR, 3 * LAB_HOUR);
}

static void start_jobs(lab *net, double load) {
    static const lab_flow downloads[] = {{.transport = PG_TRANSPORT_TCP, .src = 443, .length = 1514},
                                         {.transport = PG_TRANSPORT_TCP, .src = 443, .length = 1514},
                                         {.transport = PG_TRANSPORT_TCP, .src = 80, .length = 1514},
                                         {.transport = PG_TRANSPORT_TCP, .src = 22, .length = 1514},
                                         {.transport = PG_TRANSPORT_UDP, .src = 443, .length = 1292}};
    if (net->second % LAB_DAY == 0)
        plan_the_night(net);
    if (happens(net, 80 * load)) {
        lab_flow flow = downloads[lab_roll(net, 0, PG_COUNT(downloads) - 1)];
        flow.dst = client_port(net);
        flow.packets = lab_roll(net, 5000, 90000);
        begin(net, flow, flow.transport == PG_TRANSPORT_UDP ? 10 : 2, 72, 0, lab_roll(net, 5, 600));
    }
    if (load > 0.4 && happens(net, 30 * load)) {
        const lab_flow call = {
            PG_TRANSPORT_UDP,       lab_roll(net, 16384, 32767), lab_roll(net, 16384, 32767),
            lab_roll(net, 50, 400), lab_roll(net, 214, 1100),    0};
        begin(net, call, 1, call.length, 0, lab_roll(net, 300, LAB_HOUR));
    }
}

static void run_jobs(lab *net) {
    for (const lab_job *job = net->jobs; job < net->jobs + PG_COUNT(net->jobs); job++) {
        if (net->second < job->start || net->second >= job->end)
            continue;
        lab_flow flow = job->flow;
        const double ramp = fmin((double)(net->second - job->start + 1) / 3, 1);
        const bool stalls = flow.transport == PG_TRANSPORT_TCP && lab_roll(net, 0, 200) == 0;
        flow.packets = stalls ? 0 : (uint32_t)(flow.packets * ramp * (0.8 + 0.4 * uniform(net)));
        converse(net, flow, flow.packets / job->answer_every, job->answer_length);
    }
}

static void browse(lab *net, double load) {
    /* Now and then a page opens dozens of connections at once. */
    const uint32_t visits =
        about(net, net->browsers * load) + (happens(net, 300 * load) ? lab_roll(net, 20, 80) : 0);
    for (uint32_t visit = 0; visit < visits; visit++) {
        const uint32_t kind = lab_roll(net, 0, 9), client = client_port(net);
        const uint32_t packets = (uint32_t)fmin(6 / (uniform(net) + 1e-9), 5000);
        const lab_flow page = {kind < 3 ? PG_TRANSPORT_UDP : PG_TRANSPORT_TCP,
                               kind == 9 ? 80 : 443,
                               client,
                               packets,
                               packets > 30 ? 1350 : lab_roll(net, 200, 1200),
                               0};
        if (kind % 2)
            converse(net, (lab_flow){PG_TRANSPORT_UDP, client_port(net), 53, 2, 78, 0}, 2, 142);
        if (page.transport == PG_TRANSPORT_TCP)
            lab_send(net, (lab_flow){PG_TRANSPORT_TCP, client, page.src, 1, 74, SYN});
        converse(net, page, packets / 2 + 1, 90);
    }
}

void lab_ordinary(lab *net) {
    const double hour = (double)(net->second % LAB_DAY) / LAB_HOUR;
    const double people = hour > 7 && hour < 20 ? sin((hour - 7) / 13 * M_PI) : 0;
    const double load = 0.08 + people * net->mood * (net->second / LAB_DAY % 7 < 5 ? 1 : 0.15);
    start_jobs(net, load);
    run_jobs(net);
    browse(net, load);
    if (!net->syslog_down)
        lab_send(net, (lab_flow){PG_TRANSPORT_UDP, 40514, LAB_SYSLOG, lab_roll(net, 25, 60), 180, 0});
    if (uniform(net) < load)
        converse(net, (lab_flow){PG_TRANSPORT_TCP, 50022, 22, about(net, 12), 110, 0}, about(net, 12), 160);
    if (happens(net, 8000))
        converse(net, (lab_flow){PG_TRANSPORT_UDP, 123, 123, 1, 90, 0}, 1, 90);
    if (happens(net, 20000))
        lab_send(net, (lab_flow){PG_TRANSPORT_TCP, client_port(net), lab_roll(net, 1, 65535), 1, 60, SYN});
    if (happens(net, 20))
        net->dropped = lab_roll(net, 1, 5);
}
