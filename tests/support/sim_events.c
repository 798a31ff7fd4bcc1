#include "sim_events.h"

#include <stdlib.h>

enum { SYN = 0x02, RST_ACK = 0x14, SYN_ACK = 0x12 };

#define VICTIM SIM_LAB(20)
#define SCANNER SIM_LAB(66)

static uint32_t stranger(sim_network *net) {
    return SIM_OUTSIDE(sim_random(net, 0, 0x1ffff));
}

static void reflect_ntp(sim_network *net) {
    for (uint32_t server = 0; server < 240; server++)
        sim_send_between(net, (sim_flow){PG_TRANSPORT_UDP, 123, 41000, 200, 468, 0}, SIM_OUTSIDE(server),
                         VICTIM);
}

static void reflect_memcached_widely(sim_network *net) {
    for (uint32_t server = 0; server < 3000; server++)
        sim_send_between(net, (sim_flow){PG_TRANSPORT_UDP, 11211, sim_random(net, 1, 65535), 10, 1442, 0},
                         SIM_OUTSIDE(server), VICTIM);
}

static void flood_syn(sim_network *net) {
    for (uint32_t count = 0; count < 4000; count++) {
        const uint32_t port = sim_random(net, 1024, 65535), sender = stranger(net);
        sim_send_between(net, (sim_flow){PG_TRANSPORT_TCP, port, 443, 50, 60, SYN}, sender, VICTIM);
        sim_send_between(net, (sim_flow){PG_TRANSPORT_TCP, 443, port, 10, 58, SYN_ACK}, VICTIM, sender);
    }
}

static void flood_icmp(sim_network *net) {
    sim_send_between(net, (sim_flow){.transport = PG_TRANSPORT_ICMP, .packets = 20000, .length = 98}, SCANNER,
                     VICTIM);
}

static void flood_random_ports(sim_network *net) {
    for (uint32_t packet = 0; packet < 20000; packet++)
        sim_send_between(
            net,
            (sim_flow){PG_TRANSPORT_UDP, sim_random(net, 1, 65535), sim_random(net, 1, 65535), 10, 600, 0},
            stranger(net), VICTIM);
}

static void scan_in_order(sim_network *net) {
    for (uint32_t step = 0; step < 300; step++) {
        const uint32_t port = 1 + (uint32_t)(net->second % 200) * 300 + step;
        sim_send_between(net, (sim_flow){PG_TRANSPORT_TCP, 45000, port, 1, 60, SYN}, SCANNER, VICTIM);
        sim_send_between(net, (sim_flow){PG_TRANSPORT_TCP, port, 45000, 1, 54, RST_ACK}, VICTIM, SCANNER);
    }
}

static void scan_fast_and_shuffled(sim_network *net) {
    for (uint32_t probe = 0; probe < 5000; probe++)
        sim_send_between(net, (sim_flow){PG_TRANSPORT_UDP, 61000, sim_random(net, 1, 65535), 1, 60, 0},
                         SCANNER, VICTIM);
}

static void scan_for_ssh(sim_network *net) {
    for (uint32_t step = 0; step < 50; step++)
        sim_send_between(net, (sim_flow){PG_TRANSPORT_TCP, 45000, 22, 1, 60, SYN}, SCANNER,
                         SIM_LAB(1024 + (uint32_t)(net->second % 200) * 50 + step));
}

static void open_a_back_door(sim_network *net) {
    sim_send(net, (sim_flow){PG_TRANSPORT_TCP, 51234, 4444, 400, 1200, 0});
    sim_send(net, (sim_flow){PG_TRANSPORT_TCP, 4444, 51234, 200, 66, 0});
}

static void stop_syslog(sim_network *net) {
    net->syslog_down = true;
}

static void lose_packets(sim_network *net) {
    net->dropped += 2000;
}

const sim_event sim_events[] = {
    {"NTP reflection", reflect_ntp, PG_ALERT_FLOOD, PG_TRANSPORT_UDP, 123, 3},
    {"memcached reflection to random ports", reflect_memcached_widely, PG_ALERT_FLOOD, PG_TRANSPORT_UDP,
     11211, 3},
    {"SYN flood at the busiest port", flood_syn, PG_ALERT_FLOOD, PG_TRANSPORT_TCP, 443, 3},
    {"ping flood", flood_icmp, PG_ALERT_FLOOD, PG_TRANSPORT_ICMP, EVENT_NO_PORT, 3},
    {"flood between random ports", flood_random_ports, PG_ALERT_FLOOD, PG_TRANSPORT_UDP, EVENT_NO_PORT, 3},
    {"SYN scan in order", scan_in_order, PG_ALERT_SWEEP, PG_TRANSPORT_TCP, EVENT_NO_PORT, 3},
    {"fast shuffled UDP scan", scan_fast_and_shuffled, PG_ALERT_SWEEP, PG_TRANSPORT_UDP, EVENT_NO_PORT, 3},
    {"scan for SSH", scan_for_ssh, PG_ALERT_SCAN, PG_TRANSPORT_TCP, 22, 3},
    {"back door", open_a_back_door, PG_ALERT_BUSY, PG_TRANSPORT_TCP, 4444, 3},
    {"syslog stops", stop_syslog, PG_ALERT_SILENT, PG_TRANSPORT_UDP, SIM_SYSLOG, 5},
    {"capture loss", lose_packets, PG_ALERT_LOSS, PG_TRANSPORT_NONE, EVENT_NO_PORT, 3},
};
const uint32_t sim_event_count = PG_COUNT(sim_events);

static bool fits(const pg_alert *alert, const sim_event *event, int64_t start) {
    return alert->kind == event->kind && alert->transport == event->transport &&
           (alert->has_port ? alert->port : EVENT_NO_PORT) == event->port &&
           alert->raised <= (start + event->within) * PG_SECOND;
}

static week_result score(pg_detector *detector, const int64_t *starts, uint32_t planted, FILE *log) {
    pg_alert *alerts = pg_alloc(PG_MOST_ALERTS, sizeof *alerts);
    const uint32_t count = pg_detector_alerts(detector, alerts, PG_MOST_ALERTS);
    week_result result = {.planted = planted};
    uint32_t during[PG_COUNT(sim_events)] = {0}, fitting[PG_COUNT(sim_events)] = {0};
    for (const pg_alert *alert = alerts; alert < alerts + count; alert++) {
        const int64_t second = alert->start / PG_SECOND;
        uint32_t event = 0;
        while (event < planted && (second < starts[event] || second >= starts[event] + EVENT_SECONDS))
            event++;
        const bool right = event < planted && fits(alert, &sim_events[event], starts[event]);
        if (event < planted) {
            during[event]++;
            fitting[event] += right;
        } else {
            *(second < SIM_DAY ? &result.first_day : &result.later) += 1;
        }
        if (log && !right && second >= SIM_DAY)
            fprintf(log, "day %ld, %02ld:%02ld: %s\n", second / SIM_DAY + 1, second / SIM_HOUR % 24,
                    second / 60 % 60, alert->text);
    }
    for (uint32_t event = 0; event < planted; event++) {
        const bool caught = during[event] == 1 && fitting[event] == 1;
        result.caught += caught;
        if (log && !caught)
            fprintf(log, "%s raised %u alerts, %u of them right\n", sim_events[event].name, during[event],
                    fitting[event]);
    }
    free(alerts);
    return result;
}

week_result sim_run_week(uint64_t seed, bool plant, FILE *log) {
    pg_detector *detector = pg_detector_create(&(pg_detector_desc){0}, &(pg_error){0});
    sim_network net = sim_network_create(seed);
    const uint32_t planted = plant ? sim_event_count : 0, share = (SIM_WEEK - SIM_DAY) / sim_event_count;
    const uint32_t turn = sim_random(&net, 0, sim_event_count - 1);
    int64_t starts[PG_COUNT(sim_events)];
    for (uint32_t event = 0; event < sim_event_count; event++)
        starts[event] =
            SIM_DAY + (event + turn) % sim_event_count * share + sim_random(&net, 0, share - SIM_HOUR);
    while (net.second < SIM_WEEK) {
        net.syslog_down = false;
        for (uint32_t event = 0; event < planted; event++)
            if (net.second >= starts[event] && net.second < starts[event] + EVENT_SECONDS)
                sim_events[event].send(&net);
        sim_send_ordinary(&net);
        sim_end_second(&net, pg_detector_ticks, detector);
    }
    pg_detector_finish(detector);
    const week_result result = score(detector, starts, planted, log);
    sim_network_destroy(&net);
    pg_detector_destroy(detector);
    return result;
}
