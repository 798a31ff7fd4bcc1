#include "support/check.h"

#include <stdatomic.h>
#include <string.h>

#include "support/sim_events.h"

static pg_alert alerts[PG_MOST_ALERTS];

static pg_detector *create(pg_detector_desc desc) {
    pg_error error;
    pg_detector *detector = pg_detector_create(&desc, &error);
    assert_ok(detector, error);
    return detector;
}

static uint32_t list(pg_detector *detector) {
    return pg_detector_alerts(detector, alerts, PG_MOST_ALERTS);
}

static void hold(sim_network *net, pg_detector *detector, uint32_t seconds, sim_flow flow) {
    while (seconds--) {
        sim_send(net, flow);
        sim_end_second(net, pg_detector_ticks, detector);
    }
}

static sim_flow ntp(uint32_t packets) {
    return (sim_flow){PG_TRANSPORT_UDP, 123, 41000, packets, 468, 0};
}

static void end(sim_network *net, pg_detector *detector) {
    pg_detector_destroy(detector);
    sim_network_destroy(net);
}

static void a_flood_is_one_alert_with_its_numbers(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    hold(&net, detector, 60, ntp(155));
    hold(&net, detector, 10, ntp(48000));
    hold(&net, detector, 5, ntp(155));
    hold(&net, detector, 10, ntp(12000));
    assert_int_equal(pg_detector_describe(detector).open_by_kind[PG_ALERT_FLOOD], 1);
    assert_int_equal(list(detector), 1);
    assert_string_equal(alerts[0].text,
                        "NTP reflection flood: 12.0 kpps, 44.9 Mbit/s, from one sender; peak 48.0 kpps");
    hold(&net, detector, 60, ntp(155));

    assert_int_equal(list(detector), 1);
    assert_string_equal(alerts[0].text,
                        "NTP reflection flood: peak 48.0 kpps, 180 Mbit/s, from one sender; lasted 25 s");
    assert_int_equal(lroundf(alerts[0].normal), 155);
    assert_int_equal(alerts[0].side, PG_SIDE_SERVICE);
    assert_false(alerts[0].open);
    assert_int_equal(alerts[0].start, 60 * PG_SECOND);
    assert_int_equal(alerts[0].raised, 62 * PG_SECOND);
    assert_int_equal(alerts[0].end, 85 * PG_SECOND - 1);
    assert_int_equal(alerts[0].stamp, (SIM_MIDNIGHT + 60) * PG_SECOND);
    assert_int_equal(alerts[0].total.packets, 10 * 48000 + 10 * 12000);
    end(&net, detector);
}

static void every_kind_of_event_is_caught_while_learning(void **state) {
    (void)state;
    for (const sim_event *event = sim_events; event < sim_events + sim_event_count; event++) {
        sim_network net = sim_network_create(7);
        pg_detector *detector = create((pg_detector_desc){0});
        for (uint32_t second = 0; second < 200; second++) {
            net.syslog_down = false;
            if (second >= 120 && second < 130)
                event->send(&net);
            sim_send_ordinary(&net);
            sim_end_second(&net, pg_detector_ticks, detector);
        }
        const uint32_t count = list(detector);
        if (count != 1 || alerts[0].kind != event->kind)
            fail_msg("%s raised %u alerts, the first \"%s\"", event->name, count,
                     count ? alerts[0].text : "");
        assert_int_equal(alerts[0].has_port ? alerts[0].port : EVENT_NO_PORT, event->port);
        assert_int_equal(alerts[0].start, 120 * PG_SECOND);
        assert_in_range(alerts[0].end, 130 * PG_SECOND - 1, 130 * PG_SECOND);
        assert_in_range(alerts[0].raised, 120 * PG_SECOND, (120 + event->within) * PG_SECOND);
        end(&net, detector);
    }
}

static void tell_both(void *context, const pg_tick *ticks, uint32_t count) {
    pg_detector **detectors = context;
    pg_tick early = *ticks;
    early.more_follows = true;
    pg_detector_ticks(detectors[0], ticks, count);
    pg_detector_ticks(detectors[1], &early, count);
}

/* The simulation frees each tick as soon as it has been told. */
static void judging_that_trails_the_ticks_finds_the_same(void **state) {
    (void)state;
    enum { APART = 200 };
    sim_network net = sim_network_create(7);
    pg_detector *detectors[] = {create((pg_detector_desc){0}), create((pg_detector_desc){.may_trail = true})};
    for (uint32_t second = 0; second < sim_event_count * APART; second++) {
        net.syslog_down = false;
        if (second % APART >= APART - 10)
            sim_events[second / APART].send(&net);
        sim_send_ordinary(&net);
        sim_end_second(&net, tell_both, (void *)detectors);
    }
    pg_detector_ticks(detectors[1], NULL, 0);
    static pg_alert trailed[PG_MOST_ALERTS];
    const uint32_t count = list(detectors[0]);
    assert_in_range(count, sim_event_count / 2, sim_event_count); /* some run together */
    assert_int_equal(pg_detector_alerts(detectors[1], trailed, PG_MOST_ALERTS), count);
    for (uint32_t at = 0; at < count; at++) {
        assert_string_equal(trailed[at].text, alerts[at].text);
        assert_int_equal(trailed[at].raised, alerts[at].raised);
        assert_int_equal(trailed[at].end, alerts[at].end);
    }
    pg_detector_destroy(detectors[1]);
    end(&net, detectors[0]);
}

static void a_busy_port_that_becomes_a_flood_stays_one_alert(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    hold(&net, detector, 600, ntp(0));
    hold(&net, detector, 5, ntp(300));
    assert_int_equal(list(detector), 1);
    assert_int_equal(alerts[0].kind, PG_ALERT_BUSY);
    hold(&net, detector, 5, ntp(30000));
    assert_int_equal(list(detector), 1);
    assert_int_equal(alerts[0].kind, PG_ALERT_FLOOD);
    end(&net, detector);
}

/* Each flow goes out from so many machines, each from a port of its own unless it reflects. */
static void a_rise_is_named_for_what_it_is(void **state) {
    (void)state;
    static const struct {
        sim_flow flow;
        uint32_t senders;
        bool reflects;
        uint32_t answers;
        pg_side side;
        const char *text;
    } rows[] = {
        {{PG_TRANSPORT_TCP, 443, 45880, 3000, 1514, 0},
         1,
         false,
         1500,
         PG_SIDE_SERVICE,
         "TCP 443 https newly busy: 4.50 kpps, 37.4 Mbit/s"},
        {{PG_TRANSPORT_TCP, 1500, 5432, 3000, 140, 0},
         1,
         false,
         3000,
         PG_SIDE_SERVICE,
         "TCP 5432 postgresql newly busy: 6.00 kpps"},
        {{PG_TRANSPORT_TCP, 800, 2049, 3000, 140, 0},
         1,
         false,
         3000,
         PG_SIDE_SERVICE,
         "TCP 2049 nfs newly busy: 6.00 kpps"},
        {{PG_TRANSPORT_TCP, 51234, 14444, 400, 1200, 0},
         1,
         false,
         200,
         PG_SIDE_SERVICE,
         "TCP 14444 newly busy: 600 pps"},
        {{PG_TRANSPORT_UDP, 40000, 53, 150, 80, 0},
         200,
         false,
         150,
         PG_SIDE_SERVICE,
         "UDP 53 dns newly busy: 60.0 kpps"},
        {{PG_TRANSPORT_UDP, 40000, 53, 10, 80, 0},
         3000,
         false,
         10,
         PG_SIDE_SERVICE,
         "UDP flood on dns: 30.0 kpps, 19.2 Mbit/s, from about 3,000 senders"},
        {{PG_TRANSPORT_UDP, 1900, 80, 30000, 340, 0},
         1,
         true,
         0,
         PG_SIDE_SRC,
         "SSDP reflection flood: 30.0 kpps"},
        {{PG_TRANSPORT_UDP, 37810, 10100, 150, 700, 0},
         200,
         true,
         0,
         PG_SIDE_SRC,
         "UDP 37810 reflection flood: 30.0 kpps, 168 Mbit/s, from about 200 senders"},
        {{PG_TRANSPORT_UDP, 10100, 55555, 150, 520, 0},
         200,
         false,
         0,
         PG_SIDE_DST,
         "UDP flood on port 55555: 30.0 kpps"},
        {{PG_TRANSPORT_UDP, 40000, 55555, 2500, 520, 0},
         12,
         false,
         0,
         PG_SIDE_DST,
         "UDP flood on port 55555: 30.0 kpps, 125 Mbit/s, from 12 senders"},
    };
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        sim_network net = sim_network_create(1);
        pg_detector *detector = create((pg_detector_desc){0});
        hold(&net, detector, 360, ntp(5));
        for (uint32_t second = 0; second < 10; second++) {
            sim_flow flow = rows[row].flow;
            for (uint32_t at = 0; at < rows[row].senders; at++, flow.src += !rows[row].reflects) {
                sim_send_between(&net, flow, SIM_OUTSIDE(at), SIM_LAB(20));
                sim_send_between(&net,
                                 (sim_flow){flow.transport, flow.dst, flow.src, rows[row].answers, 90, 0},
                                 SIM_LAB(20), SIM_OUTSIDE(at));
            }
            hold(&net, detector, 1, ntp(5));
        }
        const uint32_t count = list(detector);
        if (count != 1 || strncmp(alerts[0].text, rows[row].text, strlen(rows[row].text)) != 0 ||
            alerts[0].side != rows[row].side)
            fail_msg("for \"%s\", %u alerts, the last \"%s\"", rows[row].text, count,
                     count ? alerts[count - 1].text : "");
        end(&net, detector);
    }
}

static void a_new_client_of_a_busy_service_raises_nothing(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    for (uint32_t second = 0; second < 200; second++) {
        const uint32_t client = 2100 + second / 20;
        sim_send(&net, (sim_flow){PG_TRANSPORT_TCP, 5432, client, 3000, 220, 0});
        hold(&net, detector, 1, (sim_flow){PG_TRANSPORT_TCP, client, 5432, 3000, 140, 0});
    }
    assert_int_equal(list(detector), 0);
    end(&net, detector);
}

static void a_flood_of_no_one_service_does_not_hide_a_new_service(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    hold(&net, detector, 600, ntp(5));
    for (uint32_t second = 0; second < 20; second++) {
        sim_send(&net, (sim_flow){PG_TRANSPORT_UDP, 50000, 14444, second < 10 ? 0 : 400, 1200, 0});
        hold(&net, detector, 1, (sim_flow){PG_TRANSPORT_UDP, 1900, 80, 30000, 340, 0});
    }
    assert_int_equal(list(detector), 2);
    assert_true(alerts[0].side == PG_SIDE_SRC && alerts[0].port == 1900);
    assert_true(alerts[1].side == PG_SIDE_SERVICE && alerts[1].port == 14444);
    end(&net, detector);
}

static void a_new_port_is_not_lost_in_a_transfer_that_speeds_up(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    for (uint32_t second = 0; second < 40; second++) {
        if (second >= 30)
            sim_send(&net, (sim_flow){PG_TRANSPORT_TCP, 51234, 4444, 400, 1200, 0});
        hold(&net, detector, 1,
             (sim_flow){PG_TRANSPORT_TCP, 22, 40000, second < 30 ? 70000 : 87000, 1514, 0});
    }
    assert_int_equal(list(detector), 1);
    assert_int_equal(alerts[0].port, 4444);
    end(&net, detector);
}

static void a_flood_in_pulses_does_not_raise_an_alert_for_each(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    for (uint32_t pulse = 0; pulse < 20; pulse++) {
        hold(&net, detector, 50, ntp(5));
        hold(&net, detector, 5, ntp(30000));
    }
    assert_int_equal(list(detector), 2);
    end(&net, detector);
}

static void ports_that_stop_together_are_one_alert(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    for (uint32_t second = 0; second < 100; second++) {
        sim_send(&net, (sim_flow){PG_TRANSPORT_UDP, 50000, 53, 40, 80, 0});
        sim_send(&net, (sim_flow){PG_TRANSPORT_UDP, 53, 50000, 40, 140, 0});
        sim_send(&net, (sim_flow){PG_TRANSPORT_UDP, 50001, 514, 30, 200, 0});
        hold(&net, detector, 1, ntp(200));
    }
    hold(&net, detector, 30, ntp(0));
    assert_int_equal(list(detector), 1);
    assert_string_equal(alerts[0].text,
                        "UDP 123 ntp: silent for 30 s, normally 200 pps; 2 more services stopped with it");
    end(&net, detector);
}

static void a_server_that_stops_answering_is_silent_though_clients_go_on(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    const sim_flow queries = {PG_TRANSPORT_UDP, 50000, 53, 40, 80, 0};
    for (uint32_t second = 0; second < 100; second++) {
        sim_send(&net, (sim_flow){PG_TRANSPORT_UDP, 53, 50000, 40, 140, 0});
        hold(&net, detector, 1, queries);
    }
    hold(&net, detector, 30, queries);
    assert_int_equal(list(detector), 1);
    assert_string_equal(alerts[0].text, "UDP source port 53: silent for 30 s, normally 40 pps");
    end(&net, detector);
}

/* A backup at 02:00 for three nights, and on the last day one more in the afternoon. */
static void normal_depends_on_the_time_of_day(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    const uint32_t keys[] = {pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_SERVICE, 873),
                             pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_DST, 873), pg_key_frame_length(1514)};
    for (uint32_t hour = 0; hour < 3 * 24; hour++) {
        const bool nightly = hour % 24 == 2;
        const sim_flow backup = {
            PG_TRANSPORT_TCP, 40000 + hour, 873, nightly || hour == 62 ? 50000 : 0, 1514, 0};
        hold(&net, detector, SIM_HOUR / 2, backup);
        assert_int_equal(pg_detector_describe(detector).learning, hour < 24);
        for (size_t at = 0; hour >= 24 && at < PG_COUNT(keys); at++) {
            float normal;
            pg_detector_normals(detector, keys[at], 1, &normal);
            assert_in_range(normal, nightly ? 23000 : 0, nightly ? 27000 : 0);
        }
        hold(&net, detector, SIM_HOUR / 2, ntp(0));
    }
    assert_int_equal(list(detector), 2);
    assert_int_equal(alerts[0].start, 2 * SIM_HOUR * PG_SECOND);
    assert_int_equal(alerts[1].start, 62 * SIM_HOUR * PG_SECOND);
    end(&net, detector);
}

static void a_daily_flood_is_reported_twice_before_it_is_normal(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    for (uint32_t day = 0; day < 4; day++) {
        hold(&net, detector, SIM_DAY - 2000, ntp(2));
        hold(&net, detector, 100, ntp(20000));
        hold(&net, detector, 1900, ntp(2));
    }
    assert_int_equal(list(detector), 2);
    end(&net, detector);
}

static void a_daily_flood_does_not_hide_another_victim(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    for (uint32_t day = 0; day < 4; day++) {
        hold(&net, detector, SIM_DAY - 2000, ntp(2));
        for (uint32_t second = 0; second < 100; second++) {
            sim_send_between(&net, ntp(20000), SIM_OUTSIDE(1), SIM_LAB(day < 3 ? 20 : 21));
            hold(&net, detector, 1, ntp(2));
        }
        hold(&net, detector, 1900, ntp(2));
    }
    assert_int_equal(list(detector), 3);
    assert_int_equal(alerts[2].start, (4 * SIM_DAY - 2000) * PG_SECOND);
    end(&net, detector);
}

static void a_sweep_that_keeps_repeating_itself_becomes_a_flood(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    for (uint32_t second = 0; second < 12; second++) {
        for (uint32_t port = 1; port <= 1000; port++)
            sim_send_between(&net, (sim_flow){PG_TRANSPORT_TCP, 40000 + second, port, 1, 60, PG_TCP_SYN},
                             SIM_LAB(66), SIM_LAB(20));
        hold(&net, detector, 1, ntp(0));
        if (second == 4) {
            assert_int_equal(list(detector), 1);
            assert_int_equal(alerts[0].kind, PG_ALERT_SWEEP);
        }
    }
    assert_int_equal(list(detector), 1);
    assert_string_equal(alerts[0].text, "SYN flood: 1.00 kpps, 480 kbit/s, from one sender");
    end(&net, detector);
}

static void an_event_is_raised_once_its_mute_is_lifted(void **state) {
    (void)state;
    const pg_mute mutes[] = {{PG_MUTE_HOST, .host = "10.0.0.20"},
                             {PG_MUTE_HOST, .host = "198.18.0.1"},
                             {PG_MUTE_KIND, .kind = PG_ALERT_FLOOD}};
    for (size_t row = 0; row < PG_COUNT(mutes); row++) {
        sim_network net = sim_network_create(1);
        pg_detector *detector = create((pg_detector_desc){0});
        for (uint32_t second = 0; second < 10; second++) {
            assert_true(pg_detector_mute(detector, mutes[row], second < 9));
            assert_int_equal(pg_detector_muted(detector, mutes[row]), second < 9);
            sim_send_between(&net, ntp(20000), SIM_OUTSIDE(1), SIM_LAB(20));
            hold(&net, detector, 1, ntp(0));
            assert_int_equal(list(detector), second == 9);
        }
        assert_true(alerts[0].start == 0 && alerts[0].raised == 10 * PG_SECOND);
        end(&net, detector);
    }
}

static void muted_ports_raise_nothing(void **state) {
    (void)state;
    const struct {
        const char *text;
        uint32_t alerts;
    } rows[] = {{"123", 0},     {"udp/123", 0},        {"123/UDP", 0}, {"53, udp/100-200", 0},
                {"tcp/123", 1}, {"0-122,124-65535", 1}};
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        sim_network net = sim_network_create(1);
        pg_detector *detector = create((pg_detector_desc){.mute = &rows[row].text, .mute_count = 1});
        hold(&net, detector, 20, ntp(5));
        hold(&net, detector, 5, ntp(30000));
        assert_int_equal(list(detector), rows[row].alerts);
        pg_detector_mute(detector, (pg_mute){PG_MUTE_PORT, PG_TRANSPORT_NONE, .port = 123}, true);
        assert_true(list(detector) == 0 || alerts[0].muted);
        assert_int_equal(pg_detector_describe(detector).open, 0);
        pg_detector_mute(detector, (pg_mute){PG_MUTE_PORT, PG_TRANSPORT_UDP, .port = 123}, false);
        assert_false(pg_detector_muted(detector, (pg_mute){PG_MUTE_PORT, PG_TRANSPORT_UDP, .port = 123}));
        assert_true(pg_detector_muted(detector, (pg_mute){PG_MUTE_PORT, PG_TRANSPORT_TCP, .port = 123}));
        end(&net, detector);
    }
    const char *const wrong[] = {
        "65536", "icmp/1",     "9-8",         "udp/",           "1-",    "-1",
        "ntp",   "10.0.0.256", "10.0.0.0/33", "02:00:0a:00:00", "scans", "18446744073709551617"};
    for (size_t row = 0; row < PG_COUNT(wrong); row++) {
        pg_error error;
        assert_null(pg_detector_create(&(pg_detector_desc){.mute = &wrong[row], .mute_count = 1}, &error));
        assert_true(error.usage && strstr(error.text, wrong[row]));
    }
}

static void a_muted_port_does_not_hide_those_that_stop_with_it(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){.mute = (const char *[]){"123"}, .mute_count = 1});
    for (uint32_t second = 0; second < 100; second++) {
        sim_send(&net, (sim_flow){PG_TRANSPORT_UDP, 50001, 514, 30, 200, 0});
        hold(&net, detector, 1, ntp(200));
    }
    hold(&net, detector, 30, ntp(0));
    assert_int_equal(list(detector), 1);
    assert_string_equal(alerts[0].text, "UDP 514 syslog: silent for 30 s, normally 30 pps");
    end(&net, detector);
}

static void an_open_flood_does_not_hide_a_later_one_between_random_ports(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){.mute = (const char *[]){"123"}, .mute_count = 1});
    hold(&net, detector, 600, ntp(5));
    for (uint32_t second = 0; second < 30; second++) {
        for (uint32_t port = 20000; second >= 20 && port < 30000; port++)
            sim_send_between(&net, (sim_flow){PG_TRANSPORT_UDP, port + 20000, port, 1, 500, 0},
                             SIM_OUTSIDE(port), SIM_LAB(20));
        hold(&net, detector, 1, ntp(1500));
    }
    assert_int_equal(list(detector), 1);
    assert_true(alerts[0].kind == PG_ALERT_FLOOD && !alerts[0].has_port);
    assert_int_equal(alerts[0].start, 620 * PG_SECOND);
    end(&net, detector);
}

static void many_muted_events_leave_room_for_another(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector =
        create((pg_detector_desc){.mute = (const char *[]){"tcp/8000-8099"}, .mute_count = 1});
    hold(&net, detector, 600, ntp(5));
    for (uint32_t second = 0; second < 10; second++) {
        for (uint32_t port = 8000; port < 8050; port++)
            sim_send(&net, (sim_flow){PG_TRANSPORT_TCP, port + 40000, port, 300, 1200, 0});
        hold(&net, detector, 1, ntp(second < 5 ? 5 : 30000));
    }
    assert_int_equal(list(detector), 1);
    assert_int_equal(alerts[0].port, 123);
    end(&net, detector);
}

static void the_list_is_bounded_and_keeps_what_is_open(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){.wait = PG_DETECTOR_WAIT_ALWAYS});
    hold(&net, detector, 20, ntp(5));
    for (uint32_t round = 0; round < 1100 * 20; round++) {
        net.dropped = 100000;
        hold(&net, detector, 1,
             (sim_flow){PG_TRANSPORT_TCP, 50000, 2000 + round / 20, round % 20 < 3 ? 9000 : 0, 60, 0});
    }
    assert_int_equal(list(detector), PG_MOST_ALERTS);
    assert_true(alerts[0].open && alerts[0].kind == PG_ALERT_LOSS);
    assert_int_equal(alerts[PG_MOST_ALERTS - 1].id, 1101);
    assert_int_equal(pg_detector_alerts(detector, alerts, 1), 1);
    assert_int_equal(alerts[0].port, 3099);
    end(&net, detector);
}

static void a_gap_of_years_ends_what_was_open(void **state) {
    (void)state;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){0});
    hold(&net, detector, 20, ntp(5));
    hold(&net, detector, 5, ntp(30000));
    net.second += INT64_C(3650) * SIM_DAY;
    hold(&net, detector, 1, ntp(5));
    assert_int_equal(list(detector), 1);
    assert_false(alerts[0].open);
    assert_int_equal(alerts[0].end, 25 * PG_SECOND - 1);
    end(&net, detector);
}

static void find_slowly(void *released, const pg_alert_query *query, pg_alert_host hosts[][PG_ALERT_HOSTS]) {
    while (!atomic_load((atomic_bool *)released))
        pg_sleep(PG_MILLISECOND);
    hosts[PG_SIDE_SRC][0] = (pg_alert_host){"192.0.2.9", (uint64_t)(query->to - query->from)};
}

static void slow_outputs_do_not_hold_up_ticks(void **state) {
    (void)state;
    atomic_bool released = false;
    sim_network net = sim_network_create(1);
    pg_detector *detector = create((pg_detector_desc){.find_hosts = find_slowly, .context = &released});
    hold(&net, detector, 20, ntp(5));
    hold(&net, detector, 100, ntp(30000));
    atomic_store(&released, true);
    pg_detector_finish(detector);
    assert_int_equal(list(detector), 1);
    assert_string_equal(alerts[0].hosts[PG_SIDE_SRC][0].address, "192.0.2.9");
    assert_int_equal(alerts[0].hosts[PG_SIDE_SRC][0].packets, 2 * PG_SECOND);
    end(&net, detector);
}

static void an_ordinary_week_is_quiet_and_events_in_it_are_caught(void **state) {
    (void)state;
    const week_result week = sim_run_week(20261, true, stdout);
    assert_in_range(week.later, 0, 5);
    assert_int_equal(week.caught, sim_event_count);
}

int main(void) {
    setenv("TZ", "UTC", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_is_one_alert_with_its_numbers),
        cmocka_unit_test(every_kind_of_event_is_caught_while_learning),
        cmocka_unit_test(judging_that_trails_the_ticks_finds_the_same),
        cmocka_unit_test(a_busy_port_that_becomes_a_flood_stays_one_alert),
        cmocka_unit_test(a_rise_is_named_for_what_it_is),
        cmocka_unit_test(a_new_client_of_a_busy_service_raises_nothing),
        cmocka_unit_test(a_flood_of_no_one_service_does_not_hide_a_new_service),
        cmocka_unit_test(a_new_port_is_not_lost_in_a_transfer_that_speeds_up),
        cmocka_unit_test(a_flood_in_pulses_does_not_raise_an_alert_for_each),
        cmocka_unit_test(ports_that_stop_together_are_one_alert),
        cmocka_unit_test(a_server_that_stops_answering_is_silent_though_clients_go_on),
        cmocka_unit_test(normal_depends_on_the_time_of_day),
        cmocka_unit_test(a_daily_flood_is_reported_twice_before_it_is_normal),
        cmocka_unit_test(a_daily_flood_does_not_hide_another_victim),
        cmocka_unit_test(a_sweep_that_keeps_repeating_itself_becomes_a_flood),
        cmocka_unit_test(an_event_is_raised_once_its_mute_is_lifted),
        cmocka_unit_test(muted_ports_raise_nothing),
        cmocka_unit_test(a_muted_port_does_not_hide_those_that_stop_with_it),
        cmocka_unit_test(an_open_flood_does_not_hide_a_later_one_between_random_ports),
        cmocka_unit_test(many_muted_events_leave_room_for_another),
        cmocka_unit_test(the_list_is_bounded_and_keeps_what_is_open),
        cmocka_unit_test(a_gap_of_years_ends_what_was_open),
        cmocka_unit_test(slow_outputs_do_not_hold_up_ticks),
        cmocka_unit_test(an_ordinary_week_is_quiet_and_events_in_it_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
