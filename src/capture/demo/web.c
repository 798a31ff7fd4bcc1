/* The web: HTTP and TLS, with the tour's sign-in page and its lookalike. */
#include "scripts.h"

#include <string.h>

#include "portglow/capture/demo.h"

enum { TLS_OVERHEAD = 5 + 17, FULL_SEGMENT = 1460 };

static const char *const sites[] = {
    "www.example.com",      "cdn.example.net",       "mail.example.org",        "api.search.example",
    "git.lab.example",      "static.news.example",   "packages.mirror.example", PG_DEMO_VIDEO_SITE,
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

const char *pg_demo_site(pg_conversation *conv, uint32_t *address) {
    const uint32_t site = pg_conversation_skewed(conv, 0, PG_COUNT(sites) - 1);
    *address = site % 3 == 0   ? PG_INTERNET(10 + 4 * site)
               : site % 3 == 1 ? PG_HOSTING(10 + 4 * site)
                               : PG_CLOUD(0x1f00 * site + 10);
    return sites[site];
}

static void tls_record(pg_conversation *conv, pg_party side, uint32_t size) {
    pg_payload_put(&conv->payload, "17 0303 W", size - 5);
    conv->payload.noise = size - 5;
    pg_conversation_tcp(conv, side, size + 20 < FULL_SEGMENT ? PG_TCP_PSH | PG_TCP_ACK : PG_TCP_ACK);
}

/* A record a segment, in windows that grow as in slow start. */
static void tls_transfer(pg_conversation *conv, pg_party side, uint32_t segments) {
    const uint32_t full = conv->ipv6 ? FULL_SEGMENT - 20 : FULL_SEGMENT;
    for (uint32_t sent = 1; sent < segments && !pg_conversation_over(conv); sent++) {
        tls_record(conv, side, full);
        pg_conversation_pause(conv, 12, 300);
        if (sent % 2 == 0)
            pg_conversation_tcp(conv, !side, PG_TCP_ACK);
        if (sent == 10 || sent % 30 == 0)
            conv->at += conv->round_trip;
    }
    tls_record(conv, side, pg_conversation_random(conv, TLS_OVERHEAD + 10, full));
    pg_conversation_await_reply(conv);
}

/* TLS 1.3 (RFC 8446), in which all that follows the hellos is encrypted. */
static void tls_connect(pg_conversation *conv, const char *name) {
    pg_conversation_connect(conv);
    pg_payload_put(&conv->payload,
                   "16 0301 [01 {0303 R () [1301 1302 1303] (00) [0000 [[00 [S]]] 000a [[001d 0017]]"
                   "000d [[0403 0804 0401]] 002b [(0304)] 0033 [[001d [R]]] 002d [(01)] 0015 [Z]]}]",
                   32, name, 32, pg_conversation_chance(conv, 70) ? 360 : 40);
    pg_conversation_send(conv, PG_CLIENT);
    pg_payload_put(&conv->payload,
                   "16 0303 [02 {0303 R () 1301 00 [002b [0304] 0033 [001d [R]]]}] 14 0303 [01]", 32, 32);
    pg_conversation_tcp(conv, PG_SERVER, PG_TCP_ACK);
    tls_transfer(conv, PG_SERVER, pg_conversation_random(conv, 1, 3));
    tls_record(conv, PG_CLIENT, TLS_OVERHEAD + 36);
}

static void tls_session(pg_conversation *conv, const char *name, uint32_t most_segments) {
    tls_connect(conv, name);
    for (uint32_t requests = pg_conversation_random(conv, 1, 4); requests > 0 && !pg_conversation_over(conv);
         requests--) {
        tls_record(conv, PG_CLIENT, pg_conversation_skewed(conv, 90, 900));
        pg_conversation_await_reply(conv);
        tls_transfer(conv, PG_SERVER, pg_conversation_skewed(conv, 1, most_segments));
        pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_ACK);
        pg_conversation_pause(conv, 2000, 300000);
    }
    pg_conversation_close(conv);
}

const char *pg_demo_visit_site(pg_conversation *conv) {
    uint32_t address;
    const char *name = pg_demo_site(conv, &address);
    const uint32_t client = pg_conversation_workstation(conv);
    conv->ipv6 = pg_conversation_chance(conv, 30);
    pg_demo_look_up(conv, client, name, address);
    pg_conversation_set_ends(conv, client, address, 443);
    return name;
}

void pg_demo_https(pg_conversation *conv) {
    const char *name = pg_demo_visit_site(conv);
    tls_session(conv, name, pg_conversation_chance(conv, 6) ? 120 : 10);
}

void pg_demo_tls_service(pg_conversation *conv) {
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
    const struct service *service = &PG_CONVERSATION_PICK(conv, services);
    pg_conversation_set_ends(conv, pg_conversation_workstation(conv), PG_LAN(7 + service->port % 6u),
                             service->port);
    tls_session(conv, service->name, 3);
}

/* Finishes the request that the payload has begun, and answers it. */
static void http_exchange(pg_conversation *conv, const char *host, const char *agent, const char *form) {
    static const char *const words[] = {"the",   "lab",     "network", "notes", "for",    "week",
                                        "bench", "results", "and",     "build", "status", "is",
                                        "green", "room",    "booking", "today"};
    pg_payload *payload = &conv->payload;
    pg_payload_print(payload, " HTTP/1.1\r\nHost: %s\r\nUser-Agent: %s\r\nAccept: */*\r\n", host, agent);
    if (form)
        pg_payload_print(payload,
                         "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: %zu\r\n",
                         strlen(form));
    pg_payload_put(payload, "0d0a S", form ? form : "");
    pg_conversation_send(conv, PG_CLIENT);

    const uint32_t length = pg_conversation_skewed(conv, 40, 1200);
    pg_payload_print(payload,
                     "HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Type: text/plain\r\n"
                     "Content-Length: %u\r\n\r\n",
                     length);
    const uint32_t end = payload->size + length;
    while (payload->size < end)
        pg_payload_put(payload, "S 20", PG_CONVERSATION_PICK(conv, words));
    payload->size = end;
    pg_conversation_send(conv, PG_SERVER);
    pg_conversation_close(conv);
}

void pg_demo_http(pg_conversation *conv) {
    static const char *const paths[] = {"/", "/debian/dists/stable/InRelease", "/generate_204", "/feed.txt"};
    uint32_t address;
    const char *name = pg_demo_site(conv, &address);
    pg_conversation_set_ends(conv, pg_conversation_workstation(conv), address, 80);
    pg_conversation_connect(conv);
    pg_payload_print(&conv->payload, "GET %s", PG_CONVERSATION_PICK(conv, paths));
    http_exchange(conv, name, PG_CONVERSATION_PICK(conv, agents), NULL);
}

void pg_demo_scrape(pg_conversation *conv) {
    static const uint16_t ports[] = {9100, 8080, 9090, 3000, 9200, 9400, 8086, 8888};
    pg_conversation_set_ends(conv, PG_MONITOR, PG_LAN(4 + conv->number % 9),
                             PG_CONVERSATION_PICK(conv, ports));
    pg_conversation_connect(conv);
    pg_payload_print(&conv->payload, "GET /status");
    http_exchange(conv, "node.lab.example", "Prometheus/2.52.0", NULL);
}

void pg_demo_beacon(pg_conversation *conv) {
    pg_conversation_set_ends(conv, PG_LAN(pg_conversation_steady(conv, 0, 32, 79)), PG_INTERNET(99), 4444);
    pg_conversation_connect(conv);
    pg_payload_print(&conv->payload, "GET /checkin?id=%08x&seq=%04u",
                     pg_conversation_steady(conv, 1, 0, UINT32_MAX), conv->number);
    http_exchange(conv, "status.agent.example", "UpdateAgent/1.0", NULL);
}

static void sign_in(pg_conversation *conv, uint32_t client, const char *name, uint32_t address,
                    uint32_t plain_port) {
    pg_demo_look_up(conv, client, name, address);
    if (pg_conversation_chance(conv, 50)) {
        pg_conversation_set_ends(conv, client, address, 443);
        tls_session(conv, name, 6);
        return;
    }
    pg_conversation_set_ends(conv, client, address, plain_port);
    pg_conversation_connect(conv);
    pg_payload_print(&conv->payload, "POST /signin");
    http_exchange(conv, name, agents[client % 2], "step=1&next=%2Fhome");
}

void pg_demo_portal(pg_conversation *conv) {
    sign_in(conv, pg_conversation_workstation(conv), PG_DEMO_DOMAIN, PG_CAMPUS(20), 80);
}

/* Three people have followed the same link. */
void pg_demo_lookalike(pg_conversation *conv) {
    const uint32_t victim = PG_LAN(pg_conversation_steady(conv, conv->number % 3, 20, 79));
    sign_in(conv, victim, PG_DEMO_LOOKALIKE, PG_INTERNET(200), 8080);
}
