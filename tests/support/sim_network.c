#include "sim_network.h"

#include <stdlib.h>

#include "portglow/packet/decode.h"
#include "portglow/packet/rules.h"

enum { SYN = 0x02, RST = 0x04, ACK = 0x10, HEADERS = 42 };

sim_network sim_network_create(uint64_t seed) {
    return (sim_network){.sum = pg_delta_sum_create(), .random = seed, .mood = 1, .browsers = 6};
}

void sim_network_destroy(sim_network *net) {
    pg_delta_sum_destroy(net->sum);
    free(net->records);
}

uint32_t sim_random(sim_network *net, uint32_t least, uint32_t most) {
    return least + (uint32_t)(pg_random(&net->random) % (most - least + 1));
}

static double uniform(sim_network *net) {
    return (double)(pg_random(&net->random) >> 11) * 0x1p-53;
}

/* Up to twice the mean. */
static uint32_t about(sim_network *net, double mean) {
    return (uint32_t)(2 * mean * uniform(net) + uniform(net));
}

/* The end that a SYN goes to or that answers one, and otherwise the port that ranks first. */
static uint32_t service_of(sim_flow flow) {
    if (flow.flags & (SYN | RST))
        return flow.flags & ACK ? flow.src : flow.dst;
    const pg_rules *rules = pg_rules_or_default(NULL);
    return PG_MIN(pg_port_order(rules, flow.transport, flow.src),
                  pg_port_order(rules, flow.transport, flow.dst)) %
           PG_PORTS;
}

/* Its packets are spread over the whole second. */
static void add_record(sim_network *net, sim_flow flow, const pg_decoded *packet, uint32_t sender,
                       uint32_t receiver) {
    uint8_t header[PG_IPV4_OPTIONS] = {0x45};
    memcpy(header + PG_IPV4_ADDRESSES, (uint32_t[]){htobe32(sender), htobe32(receiver)}, 2 * sizeof sender);
    const pg_conversation_packet keyed =
        pg_conversation_packet_of(pg_rules_or_default(NULL), header, (pg_descriptor){0}, packet);
    if (net->record_count == net->record_room)
        net->records =
            pg_realloc(net->records, net->record_room = 2 * net->record_room + 64, sizeof *net->records);
    pg_conversation *record = &net->records[net->record_count++];
    *record = (pg_conversation){.key = keyed.key,
                                .flags = keyed.flags,
                                .first = net->second * PG_SECOND,
                                .last = (net->second + 1) * PG_SECOND - 1};
    record->sent[keyed.sender] = (pg_counter){flow.packets, (uint64_t)flow.packets * flow.length};
}

/* Forty desks, each of which talks to a few of each service's servers. */
void sim_send(sim_network *net, sim_flow flow) {
    const uint32_t service = (uint32_t)flow.transport < PG_PORT_TRANSPORTS ? service_of(flow) : flow.dst;
    const uint32_t client_port = flow.src ^ flow.dst ^ service;
    const uint32_t client = SIM_LAB(100 + client_port % 40),
                   server = SIM_OUTSIDE(service + client_port % 7 * 256);
    const bool to_server = flow.dst == service;
    sim_send_between(net, flow, to_server ? client : server, to_server ? server : client);
}

void sim_send_between(sim_network *net, sim_flow flow, uint32_t sender, uint32_t receiver) {
    static const uint8_t protocols[PG_TRANSPORTS] = {[PG_TRANSPORT_UDP] = PG_IP_UDP,
                                                     [PG_TRANSPORT_TCP] = PG_IP_TCP,
                                                     [PG_TRANSPORT_SCTP] = PG_IP_SCTP,
                                                     [PG_TRANSPORT_ICMP] = PG_IP_ICMP};
    const bool has_ports = (uint32_t)flow.transport < PG_PORT_TRANSPORTS;
    const uint32_t flags = flow.flags ? flow.flags : ACK;
    const pg_decoded packet = {.network = PG_NETWORK_IPV4,
                               .transport = flow.transport,
                               .dst_type = PG_DST_TYPE_UNICAST,
                               .has_ports = has_ports,
                               .port = {flow.src, flow.dst, has_ports ? service_of(flow) : 0},
                               .protocol = protocols[flow.transport],
                               .addresses = PG_IPV4_ADDRESSES,
                               .vlan = PG_ABSENT,
                               .detail = flow.transport == PG_TRANSPORT_TCP   ? flags
                                         : flow.transport == PG_TRANSPORT_UDP ? flow.length - HEADERS + 8
                                                                              : PG_ABSENT};
    const pg_counter counter = {flow.packets, (uint64_t)flow.packets * flow.length};
    pg_counter_update entries[PG_MOST_PACKET_KEYS];
    uint32_t count = 0;
#define VISIT(key) (entries[count++] = (pg_counter_update){key, counter})
    PG_FOR_EACH_KEY(&packet, flow.length, VISIT);
    pg_delta_sum_add(net->sum, (pg_delta){entries, flow.packets ? count : 0});
    if (flow.packets)
        add_record(net, flow, &packet, sender, receiver);
    net->packets += counter.packets;
    net->bytes += counter.bytes;
}

void sim_end_second(sim_network *net, pg_tick_listener *consume, void *context) {
    const int64_t last = (net->second + 1) * (PG_SECOND / PG_TICK) - 1;
    const pg_delta sum = pg_delta_sum_get(net->sum);
    pg_counter_update *sorted = pg_realloc(NULL, sum.count + 1, sizeof *sorted);
    pg_delta_sort(sum, sorted);
    pg_conversation_sample *sample = pg_conversation_sample_of(
        &(pg_tick_records){&(pg_packed_conversations){.whole = {net->records, net->record_count}}, 1});
    consume(context,
            &(pg_tick){.tick = last,
                       .stamp = SIM_MIDNIGHT * PG_SECOND + last * PG_TICK,
                       .delta = {sorted, sum.count},
                       .dropped = net->dropped,
                       .samples = {(const pg_conversation_sample *[]){sample}, 1}},
            1);
    free(sample);
    net->record_count = 0;
    free(sorted);
    pg_delta_sum_clear(net->sum);
    net->dropped = 0;
    net->second++;
}

/* One client in five is behind a NAT, which uses every port from 1024. */
static uint32_t client_port(sim_network *net) {
    return sim_random(net, 0, 4) ? sim_random(net, 32768, 60999) : sim_random(net, 1024, 65535);
}

static void converse(sim_network *net, sim_flow flow, uint32_t answers, uint32_t answer_length) {
    sim_send(net, flow);
    sim_send(net, (sim_flow){flow.transport, flow.dst, flow.src, answers, answer_length, 0});
}

static void begin(sim_network *net, sim_flow flow, uint32_t answer_every, uint32_t answer_length,
                  uint32_t delay, uint32_t seconds) {
    for (sim_job *job = net->jobs; job < net->jobs + PG_COUNT(net->jobs); job++)
        if (job->end <= net->second) {
            *job = (sim_job){flow, answer_every, answer_length, net->second + delay,
                             net->second + delay + seconds};
            return;
        }
}

static bool happens(sim_network *net, double times_a_day) {
    return uniform(net) * SIM_DAY < times_a_day;
}

static void plan_the_night(sim_network *net) {
    net->mood = 0.7 + 0.6 * uniform(net);
    const sim_flow backup = {PG_TRANSPORT_TCP, client_port(net), 873, sim_random(net, 40000, 80000), 1514, 0};
    begin(net, backup, 2, 66, 2 * SIM_HOUR + sim_random(net, 0, 900), sim_random(net, 2400, 5400));
    const sim_flow queries = {PG_TRANSPORT_TCP, client_port(net), 5432, sim_random(net, 2500, 3500), 140, 0};
    begin(net, queries, 1, 220, 4 * SIM_HOUR + sim_random(net, 0, 60), sim_random(net, 500, 700));
    const sim_flow weekly = {PG_TRANSPORT_TCP, client_port(net), 2049, 70000, 1514, 0};
    if (net->second / SIM_DAY % 7 == 5)
        begin(net, weekly, 2, 66, 22 * SIM_HOUR, 3 * SIM_HOUR);
}

static void start_jobs(sim_network *net, double load) {
    static const sim_flow downloads[] = {{.transport = PG_TRANSPORT_TCP, .src = 443, .length = 1514},
                                         {.transport = PG_TRANSPORT_TCP, .src = 443, .length = 1514},
                                         {.transport = PG_TRANSPORT_TCP, .src = 80, .length = 1514},
                                         {.transport = PG_TRANSPORT_TCP, .src = 22, .length = 1514},
                                         {.transport = PG_TRANSPORT_UDP, .src = 443, .length = 1292}};
    if (net->second % SIM_DAY == 0)
        plan_the_night(net);
    if (happens(net, 80 * load)) {
        sim_flow flow = downloads[sim_random(net, 0, PG_COUNT(downloads) - 1)];
        flow.dst = client_port(net);
        flow.packets = sim_random(net, 5000, 90000);
        begin(net, flow, flow.transport == PG_TRANSPORT_UDP ? 10 : 2, 72, 0, sim_random(net, 5, 600));
    }
    if (load > 0.4 && happens(net, 30 * load)) {
        const sim_flow call = {
            PG_TRANSPORT_UDP,         sim_random(net, 16384, 32767), sim_random(net, 16384, 32767),
            sim_random(net, 50, 400), sim_random(net, 214, 1100),    0};
        begin(net, call, 1, call.length, 0, sim_random(net, 300, SIM_HOUR));
    }
}

static void run_jobs(sim_network *net) {
    for (const sim_job *job = net->jobs; job < net->jobs + PG_COUNT(net->jobs); job++) {
        if (net->second < job->start || net->second >= job->end)
            continue;
        sim_flow flow = job->flow;
        const double ramp = fmin((double)(net->second - job->start + 1) / 3, 1);
        const bool stalls = flow.transport == PG_TRANSPORT_TCP && sim_random(net, 0, 200) == 0;
        flow.packets = stalls ? 0 : (uint32_t)(flow.packets * ramp * (0.8 + 0.4 * uniform(net)));
        converse(net, flow, flow.packets / job->answer_every, job->answer_length);
    }
}

static void browse(sim_network *net, double load) {
    /* Now and then a page opens dozens of connections at once. */
    const uint32_t visits =
        about(net, net->browsers * load) + (happens(net, 300 * load) ? sim_random(net, 20, 80) : 0);
    for (uint32_t visit = 0; visit < visits; visit++) {
        const uint32_t kind = sim_random(net, 0, 9), client = client_port(net);
        const uint32_t packets = (uint32_t)fmin(6 / (uniform(net) + 1e-9), 5000);
        const sim_flow page = {kind < 3 ? PG_TRANSPORT_UDP : PG_TRANSPORT_TCP,
                               kind == 9 ? 80 : 443,
                               client,
                               packets,
                               packets > 30 ? 1350 : sim_random(net, 200, 1200),
                               0};
        if (kind % 2)
            converse(net, (sim_flow){PG_TRANSPORT_UDP, client_port(net), 53, 2, 78, 0}, 2, 142);
        if (page.transport == PG_TRANSPORT_TCP)
            sim_send(net, (sim_flow){PG_TRANSPORT_TCP, client, page.src, 1, 74, SYN});
        converse(net, page, packets / 2 + 1, 90);
    }
}

void sim_send_ordinary(sim_network *net) {
    const double hour = (double)(net->second % SIM_DAY) / SIM_HOUR;
    const double people = hour > 7 && hour < 20 ? sin((hour - 7) / 13 * M_PI) : 0;
    const double load = 0.08 + people * net->mood * (net->second / SIM_DAY % 7 < 5 ? 1 : 0.15);
    start_jobs(net, load);
    run_jobs(net);
    browse(net, load);
    if (!net->syslog_down)
        sim_send(net, (sim_flow){PG_TRANSPORT_UDP, 40514, SIM_SYSLOG, sim_random(net, 25, 60), 180, 0});
    if (uniform(net) < load)
        converse(net, (sim_flow){PG_TRANSPORT_TCP, 50022, 22, about(net, 12), 110, 0}, about(net, 12), 160);
    if (happens(net, 8000))
        converse(net, (sim_flow){PG_TRANSPORT_UDP, 123, 123, 1, 90, 0}, 1, 90);
    if (happens(net, 20000))
        sim_send(net, (sim_flow){PG_TRANSPORT_TCP, client_port(net), sim_random(net, 1, 65535), 1, 60, SYN});
    if (happens(net, 20))
        net->dropped = sim_random(net, 1, 5);
}
