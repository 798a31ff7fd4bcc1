#include "sim_events.h"

#include <stdlib.h>

enum { SYN = 0x02, RST_ACK = 0x14, SYN_ACK = 0x12 };

static void reflect_ntp(lab *net) {
    lab_send(net, (lab_flow){PG_TRANSPORT_UDP, 123, 41000, 48000, 468, 0});
}

static void reflect_memcached_widely(lab *net) {
    for (uint32_t victim = 0; victim < 3000; victim++)
        lab_send(net, (lab_flow){PG_TRANSPORT_UDP, 11211, lab_roll(net, 1, 65535), 10, 1442, 0});
}

static void flood_syn(lab *net) {
    for (uint32_t sender = 0; sender < 4000; sender++) {
        const uint32_t port = lab_roll(net, 1024, 65535);
        lab_send(net, (lab_flow){PG_TRANSPORT_TCP, port, 443, 50, 60, SYN});
        lab_send(net, (lab_flow){PG_TRANSPORT_TCP, 443, port, 10, 58, SYN_ACK});
    }
}

static void flood_icmp(lab *net) {
    lab_send(net, (lab_flow){.transport = PG_TRANSPORT_ICMP, .packets = 20000, .length = 98});
}

static void flood_random_ports(lab *net) {
    for (uint32_t packet = 0; packet < 20000; packet++)
        lab_send(net,
                 (lab_flow){PG_TRANSPORT_UDP, lab_roll(net, 1, 65535), lab_roll(net, 1, 65535), 10, 600, 0});
}

static void scan_in_order(lab *net) {
    for (uint32_t step = 0; step < 300; step++) {
        const uint32_t port = 1 + (uint32_t)(net->second % 200) * 300 + step;
        lab_send(net, (lab_flow){PG_TRANSPORT_TCP, 45000, port, 1, 60, SYN});
        lab_send(net, (lab_flow){PG_TRANSPORT_TCP, port, 45000, 1, 54, RST_ACK});
    }
}

static void scan_fast_and_shuffled(lab *net) {
    for (uint32_t probe = 0; probe < 5000; probe++)
        lab_send(net, (lab_flow){PG_TRANSPORT_UDP, 61000, lab_roll(net, 1, 65535), 1, 60, 0});
}

static void open_a_back_door(lab *net) {
    lab_send(net, (lab_flow){PG_TRANSPORT_TCP, 51234, 4444, 400, 1200, 0});
    lab_send(net, (lab_flow){PG_TRANSPORT_TCP, 4444, 51234, 200, 66, 0});
}

static void stop_syslog(lab *net) {
    net->syslog_down = true;
}

static void lose_packets(lab *net) {
    net->dropped += 2000;
}

const lab_event lab_events[] = {
    {"NTP reflection", reflect_ntp, PG_ALERT_FLOOD, PG_TRANSPORT_UDP, 123, 3},
    {"memcached reflection to random ports", reflect_memcached_widely, PG_ALERT_FLOOD, PG_TRANSPORT_UDP,
     11211, 3},
    {"SYN flood at the busiest port", flood_syn, PG_ALERT_FLOOD, PG_TRANSPORT_TCP, 443, 3},
    {"ping flood", flood_icmp, PG_ALERT_FLOOD, PG_TRANSPORT_ICMP, EVENT_NO_PORT, 3},
    {"flood between random ports", flood_random_ports, PG_ALERT_FLOOD, PG_TRANSPORT_UDP, EVENT_NO_PORT, 3},
    {"SYN scan in order", scan_in_order, PG_ALERT_SWEEP, PG_TRANSPORT_TCP, EVENT_NO_PORT, 3},
    {"fast shuffled UDP scan", scan_fast_and_shuffled, PG_ALERT_SWEEP, PG_TRANSPORT_UDP, EVENT_NO_PORT, 3},
    {"back door", open_a_back_door, PG_ALERT_BUSY, PG_TRANSPORT_TCP, 4444, 3},
    {"syslog stops", stop_syslog, PG_ALERT_SILENT, PG_TRANSPORT_UDP, LAB_SYSLOG, 5},
    {"capture loss", lose_packets, PG_ALERT_LOSS, PG_TRANSPORT_NONE, EVENT_NO_PORT, 3},
};
const uint32_t lab_event_count = PG_COUNT(lab_events);

static bool fits(const pg_alert *alert, const lab_event *event, int64_t start) {
    return alert->kind == event->kind && alert->transport == event->transport &&
           (alert->has_port ? alert->port : EVENT_NO_PORT) == event->port &&
           alert->raised <= (start + event->within) * PG_SECOND;
}

static week_result score(pg_detector *detector, const int64_t *starts, uint32_t planted, FILE *notes) {
    pg_alert *alerts = pg_alloc(PG_MOST_ALERTS, sizeof *alerts);
    const uint32_t count = pg_detector_alerts(detector, alerts, PG_MOST_ALERTS);
    week_result result = {.planted = planted};
    uint32_t during[PG_COUNT(lab_events)] = {0}, fitting[PG_COUNT(lab_events)] = {0};
    for (const pg_alert *alert = alerts; alert < alerts + count; alert++) {
        const int64_t second = alert->start / PG_SECOND;
        uint32_t event = 0;
        while (event < planted && (second < starts[event] || second >= starts[event] + EVENT_SECONDS))
            event++;
        const bool right = event < planted && fits(alert, &lab_events[event], starts[event]);
        if (event < planted) {
            during[event]++;
            fitting[event] += right;
        } else {
            *(second < LAB_DAY ? &result.first_day : &result.later) += 1;
        }
        if (notes && !right && second >= LAB_DAY)
            fprintf(notes, "day %ld, %02ld:%02ld: %s\n", second / LAB_DAY + 1, second / LAB_HOUR % 24,
                    second / 60 % 60, alert->text);
    }
    for (uint32_t event = 0; event < planted; event++) {
        const bool caught = during[event] == 1 && fitting[event] == 1;
        result.caught += caught;
        if (notes && !caught)
            fprintf(notes, "%s raised %u alerts, %u of them right\n", lab_events[event].name, during[event],
                    fitting[event]);
    }
    free(alerts);
    return result;
}

week_result lab_detector_week(uint64_t seed, bool plant, FILE *notes) {
    pg_detector *detector = pg_detector_create(&(pg_detector_desc){0}, &(pg_error){0});
    lab net = lab_create(seed);
    const uint32_t planted = plant ? lab_event_count : 0, share = (LAB_WEEK - LAB_DAY) / lab_event_count;
    const uint32_t turn = lab_roll(&net, 0, lab_event_count - 1);
    int64_t starts[PG_COUNT(lab_events)];
    for (uint32_t event = 0; event < lab_event_count; event++)
        starts[event] =
            LAB_DAY + (event + turn) % lab_event_count * share + lab_roll(&net, 0, share - LAB_HOUR);
    while (net.second < LAB_WEEK) {
        net.syslog_down = false;
        for (uint32_t event = 0; event < planted; event++)
            if (net.second >= starts[event] && net.second < starts[event] + EVENT_SECONDS)
                lab_events[event].send(&net);
        lab_ordinary(&net);
        lab_take(&net, pg_detector_tick, detector);
    }
    pg_detector_finish(detector);
    const week_result result = score(detector, starts, planted, notes);
    lab_destroy(&net);
    pg_detector_destroy(detector);
    return result;
}
