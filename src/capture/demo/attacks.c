/* The tour's port scan and NTP flood. */
#include "scripts.h"

#include "portglow/capture/demo.h"

/* PG_DEMO_SCANNER and PG_DEMO_FLOOD_SOURCE. */
#define SCANNER PG_CAMPUS(66)
#define HEAVIEST_REFLECTOR PG_INTERNET(123)

/* Each talk takes its share of the 65,535 ports, in order. */
void pg_demo_scan(pg_conversation *talk) {
    enum { TALKS = (PG_DEMO_SCAN_END - PG_DEMO_SCAN_START) * 1000 / PG_DEMO_SCAN_PERIOD };
    const uint32_t last = (talk->number + 1) * 65535 / TALKS;
    for (uint32_t port = talk->number * 65535 / TALKS + 1; port <= last; port++) {
        const bool listening = port == 22 || port == 80 || port == 443 || port == 9100;
        pg_conversation_meet(talk, SCANNER, PG_LAB(pg_conversation_steady(talk, 0, 7, 12)), port);
        talk->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(talk, 1, 33000, 64000);
        pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_SYN);
        pg_conversation_pause(talk, 60, 100);
        if (!listening)
            talk->sequences[PG_SERVER] = 0;
        pg_conversation_tcp(talk, PG_SERVER, listening ? PG_TCP_SYN | PG_TCP_ACK : PG_TCP_RST | PG_TCP_ACK);
        pg_conversation_pause(talk, 110, 120);
        if (listening)
            pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_RST);
    }
}

/* In thousandths: the flood swells for a second, and drains over its last three. */
static uint32_t flood_strength(uint32_t milliseconds) {
    const uint32_t left = (PG_DEMO_FLOOD_END - PG_DEMO_FLOOD_START) * 1000 - milliseconds;
    return PG_MIN(PG_MIN(200 + milliseconds, left / 3), 1000);
}

/* Answers to monlist requests forged in the web server's name: six entries, 468 bytes of IP. */
void pg_demo_flood(pg_conversation *talk) {
    const uint32_t peak =
        pg_conversation_steady(talk, 0, 26, 34) + pg_conversation_steady(talk, 10 + talk->number / 400, 0, 6);
    const uint32_t packets = peak * flood_strength(talk->number * PG_DEMO_FLOOD_PERIOD) / 1000;
    pg_payload_put(&talk->body, "d7 00 03 2a 0006 0048");
    for (uint32_t entry = 0; entry < 6; entry++)
        pg_payload_put(&talk->body, "000000 R 000000 R 00000000 000000 R L Z 00000001 007b 03 04 Z", 1, 1, 1,
                       PG_CAMPUS(pg_conversation_roll(talk, 100, 250)), 4, 40);
    const uint32_t size = talk->body.size;

    for (uint32_t packet = 0; packet < packets; packet++) {
        const uint32_t rank = pg_conversation_roll(talk, 0, pg_conversation_chance(talk, 30) ? 11 : 239);
        const uint32_t other = rank % 2 ? PG_CAMPUS(100 + rank / 2) : PG_INTERNET(130 + rank / 2);
        talk->hosts[PG_SERVER] = pg_conversation_chance(talk, 22) ? HEAVIEST_REFLECTOR : other;
        talk->hosts[PG_CLIENT] = PG_WEB_SERVER;
        talk->ports[PG_SERVER] = 123;
        talk->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(talk, 1, 10000, 48000);
        talk->body.size = size;
        talk->body.bytes[1] = (uint8_t)((talk->number + packet) % 100);
        pg_conversation_udp(talk, PG_SERVER);
        pg_conversation_pause(talk, 4, 20);
    }
}
