/* The web: HTTP, TLS and QUIC, with the tour's sign-in page and its lookalike. */
#include "scripts.h"

#include <string.h>

#include "portglow/capture/demo.h"

enum { TLS_OVERHEAD = 5 + 17, FULL_SEGMENT = 1460 };

static const char *const sites[] = {
    "www.example.com",      "cdn.example.net",       "mail.example.org",        "api.search.example",
    "git.lab.example",      "static.news.example",   "packages.mirror.example", "video.stream.example",
    "docs.lab.example",     "chat.team.example",     "fonts.assets.example",    "telemetry.vendor.example",
    "papers.press.example", "calendar.team.example", "tiles.maps.example",      "updates.vendor.example",
};

static const char *const agents[] = {
    "Mozilla/5.0 (X11; Linux x86_64; rv:126.0) Gecko/20100101 Firefox/126.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/125.0.0.0",
    "Debian APT-HTTP/1.3 (2.6.1)",
    "curl/8.5.0",
    "python-requests/2.31.0",
};

const char *pg_demo_site(pg_conversation *talk, uint32_t *address) {
    const uint32_t site = pg_conversation_skewed(talk, 0, PG_COUNT(sites) - 1);
    *address = PG_INTERNET(10 + 4 * site);
    return sites[site];
}

static void tls_record(pg_conversation *talk, pg_party side, uint32_t size) {
    pg_payload_put(&talk->body, "17 0303 W", size - 5);
    talk->body.noise = size - 5;
    pg_conversation_tcp(talk, side, size + 20 < FULL_SEGMENT ? PG_TCP_PSH | PG_TCP_ACK : PG_TCP_ACK);
}

/* A record a segment, in windows that grow as in slow start. */
static void tls_transfer(pg_conversation *talk, pg_party side, uint32_t segments) {
    const uint32_t full = talk->ipv6 ? FULL_SEGMENT - 20 : FULL_SEGMENT;
    for (uint32_t sent = 1; sent < segments && !pg_conversation_over(talk); sent++) {
        tls_record(talk, side, full);
        pg_conversation_pause(talk, 12, 300);
        if (sent % 2 == 0)
            pg_conversation_tcp(talk, !side, PG_TCP_ACK);
        if (sent == 10 || sent % 30 == 0)
            talk->at += talk->round_trip;
    }
    tls_record(talk, side, pg_conversation_roll(talk, TLS_OVERHEAD + 10, full));
    pg_conversation_turn(talk);
}

/* TLS 1.3 (RFC 8446), in which all that follows the hellos is encrypted. */
static void tls_connect(pg_conversation *talk, const char *name) {
    pg_conversation_connect(talk);
    pg_payload_put(&talk->body,
                   "16 0301 [01 {0303 R () [1301 1302 1303] (00) [0000 [[00 [S]]] 000a [[001d 0017]]"
                   "000d [[0403 0804 0401]] 002b [(0304)] 0033 [[001d [R]]] 002d [(01)] 0015 [Z]]}]",
                   32, name, 32, pg_conversation_chance(talk, 70) ? 360 : 40);
    pg_conversation_say(talk, PG_CLIENT);
    pg_payload_put(&talk->body, "16 0303 [02 {0303 R () 1301 00 [002b [0304] 0033 [001d [R]]]}] 14 0303 [01]",
                   32, 32);
    pg_conversation_tcp(talk, PG_SERVER, PG_TCP_ACK);
    tls_transfer(talk, PG_SERVER, pg_conversation_roll(talk, 1, 3));
    tls_record(talk, PG_CLIENT, TLS_OVERHEAD + 36);
}

static void tls_session(pg_conversation *talk, const char *name, uint32_t most_segments) {
    tls_connect(talk, name);
    for (uint32_t requests = pg_conversation_roll(talk, 1, 4); requests > 0 && !pg_conversation_over(talk);
         requests--) {
        tls_record(talk, PG_CLIENT, pg_conversation_skewed(talk, 90, 900));
        pg_conversation_turn(talk);
        tls_transfer(talk, PG_SERVER, pg_conversation_skewed(talk, 1, most_segments));
        pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_ACK);
        pg_conversation_pause(talk, 2000, 300000);
    }
    pg_conversation_hang_up(talk);
}

void pg_demo_https(pg_conversation *talk) {
    uint32_t address;
    const char *name = pg_demo_site(talk, &address);
    const uint32_t client = pg_conversation_desk(talk);
    talk->ipv6 = pg_conversation_chance(talk, 30);
    pg_demo_look_up(talk, client, name, address);
    pg_conversation_meet(talk, client, address, 443);
    tls_session(talk, name, pg_conversation_chance(talk, 6) ? 120 : 10);
}

void pg_demo_tls_service(pg_conversation *talk) {
    static const struct service {
        uint16_t port;
        const char *name;
    } services[] = {
        {993, "imap.lab.example"},      {6443, "cluster.lab.example"}, {636, "ldap.lab.example"},
        {2379, "etcd.lab.example"},     {8443, "build.lab.example"},   {10250, "node.lab.example"},
        {5671, "queue.lab.example"},    {853, "dns.lab.example"},      {9093, "events.lab.example"},
        {465, "smtp.lab.example"},      {5223, "push.lab.example"},    {8883, "broker.lab.example"},
        {2376, "registry.lab.example"}, {22000, "sync.lab.example"},   {5986, "manage.lab.example"},
        {8140, "config.lab.example"},   {26257, "ledger.lab.example"}, {19999, "charts.lab.example"},
    };
    const struct service *service = &PG_CONVERSATION_PICK(talk, services);
    pg_conversation_meet(talk, pg_conversation_desk(talk), PG_LAB(7 + service->port % 6u), service->port);
    tls_session(talk, service->name, 3);
}

/* Finishes the request that the body has begun, and answers it. */
static void http_exchange(pg_conversation *talk, const char *host, const char *agent, const char *form) {
    static const char *const words[] = {"the",   "lab",     "network", "notes", "for",    "week",
                                        "bench", "results", "and",     "build", "status", "is",
                                        "green", "room",    "booking", "today"};
    pg_payload *body = &talk->body;
    pg_payload_print(body, " HTTP/1.1\r\nHost: %s\r\nUser-Agent: %s\r\nAccept: */*\r\n", host, agent);
    if (form)
        pg_payload_print(body, "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: %zu\r\n",
                         strlen(form));
    pg_payload_put(body, "0d0a S", form ? form : "");
    pg_conversation_say(talk, PG_CLIENT);

    const uint32_t length = pg_conversation_skewed(talk, 40, 1200);
    pg_payload_print(body,
                     "HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Type: text/plain\r\n"
                     "Content-Length: %u\r\n\r\n",
                     length);
    const uint32_t end = body->size + length;
    while (body->size < end)
        pg_payload_put(body, "S 20", PG_CONVERSATION_PICK(talk, words));
    body->size = end;
    pg_conversation_say(talk, PG_SERVER);
    pg_conversation_hang_up(talk);
}

void pg_demo_http(pg_conversation *talk) {
    static const char *const paths[] = {"/", "/debian/dists/stable/InRelease", "/generate_204", "/feed.txt"};
    uint32_t address;
    const char *name = pg_demo_site(talk, &address);
    pg_conversation_meet(talk, pg_conversation_desk(talk), address, 80);
    pg_conversation_connect(talk);
    pg_payload_print(&talk->body, "GET %s", PG_CONVERSATION_PICK(talk, paths));
    http_exchange(talk, name, PG_CONVERSATION_PICK(talk, agents), NULL);
}

void pg_demo_scrape(pg_conversation *talk) {
    static const uint16_t ports[] = {9100, 8080, 9090, 3000, 9200, 9400, 8086, 8888};
    pg_conversation_meet(talk, PG_MONITOR, PG_LAB(4 + talk->number % 9), PG_CONVERSATION_PICK(talk, ports));
    pg_conversation_connect(talk);
    pg_payload_print(&talk->body, "GET /status");
    http_exchange(talk, "node.lab.example", "Prometheus/2.52.0", NULL);
}

void pg_demo_beacon(pg_conversation *talk) {
    pg_conversation_meet(talk, PG_LAB(pg_conversation_steady(talk, 0, 32, 79)), PG_INTERNET(99), 4444);
    pg_conversation_connect(talk);
    pg_payload_print(&talk->body, "GET /checkin?id=%08x&seq=%04u",
                     pg_conversation_steady(talk, 1, 0, UINT32_MAX), talk->number);
    http_exchange(talk, "status.agent.example", "UpdateAgent/1.0", NULL);
}

static void sign_in(pg_conversation *talk, uint32_t client, const char *name, uint32_t address,
                    uint32_t plain_port) {
    pg_demo_look_up(talk, client, name, address);
    if (pg_conversation_chance(talk, 50)) {
        pg_conversation_meet(talk, client, address, 443);
        tls_session(talk, name, 6);
        return;
    }
    pg_conversation_meet(talk, client, address, plain_port);
    pg_conversation_connect(talk);
    pg_payload_print(&talk->body, "POST /signin");
    http_exchange(talk, name, agents[client % 2], "step=1&next=%2Fhome");
}

void pg_demo_portal(pg_conversation *talk) {
    sign_in(talk, pg_conversation_desk(talk), PG_DEMO_DOMAIN, PG_CAMPUS(20), 80);
}

/* Three people have followed the same link. */
void pg_demo_lookalike(pg_conversation *talk) {
    const uint32_t victim = PG_LAB(pg_conversation_steady(talk, talk->number % 3, 20, 79));
    sign_in(talk, victim, PG_DEMO_LOOKALIKE, PG_INTERNET(200), 8080);
}

static void quic_packet(pg_conversation *talk, pg_party side, uint32_t size) {
    pg_payload_put(&talk->body, "B LL", pg_conversation_roll(talk, 0x40, 0x7f), talk->sequences[side],
                   talk->sequences[side] * 31);
    talk->body.noise = size - talk->body.size;
    pg_conversation_udp(talk, side);
}

/* A player fetches its next stretch of video, on one of a few connections that predate the capture. */
void pg_demo_quic(pg_conversation *talk) {
    const uint32_t viewer = pg_conversation_skewed(talk, 0, 23);
    pg_conversation_meet(talk, PG_LAB(20 + 2 * viewer), PG_INTERNET(38 + viewer % 4), 443);
    pg_conversation_resume(talk, viewer, 0, 0);
    talk->ipv6 = viewer % 3 == 1;
    quic_packet(talk, PG_CLIENT, pg_conversation_roll(talk, 80, 500));
    pg_conversation_turn(talk);
    for (uint32_t left = pg_conversation_skewed(talk, 3, 90); left > 0 && !pg_conversation_over(talk);
         left--) {
        quic_packet(talk, PG_SERVER,
                    left == 1    ? pg_conversation_roll(talk, 60, 1200)
                    : viewer % 2 ? 1350
                                 : 1250);
        pg_conversation_pause(talk, 200, 5000);
        if (left % 4 == 1)
            quic_packet(talk, PG_CLIENT, pg_conversation_roll(talk, 31, 45));
    }
}
