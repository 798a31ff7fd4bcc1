/* The tour's port scan and NTP flood. */
#include "scripts.h"

#include "portglow/capture/demo.h"

/* PG_DEMO_SCANNER and PG_DEMO_FLOOD_SOURCE. */
#define SCANNER PG_CAMPUS(66)
#define HEAVIEST_REFLECTOR PG_INTERNET(123)

/* Each conversation takes its share of the 65,535 ports, in order. */
void pg_demo_scan(pg_conversation *conv) {
    enum { CONVERSATIONS = (PG_DEMO_SCAN_END - PG_DEMO_SCAN_START) * 1000 / PG_DEMO_SCAN_PERIOD };
    const uint32_t last = (conv->number + 1) * 65535 / CONVERSATIONS;
    for (uint32_t port = conv->number * 65535 / CONVERSATIONS + 1; port <= last; port++) {
        const bool listening = port == 22 || port == 80 || port == 443 || port == 9100;
        pg_conversation_set_ends(conv, SCANNER, PG_LAN(pg_conversation_steady(conv, 0, 7, 12)), port);
        conv->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(conv, 1, 33000, 64000);
        pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_SYN);
        pg_conversation_pause(conv, 60, 100);
        if (!listening)
            conv->sequences[PG_SERVER] = 0;
        pg_conversation_tcp(conv, PG_SERVER, listening ? PG_TCP_SYN | PG_TCP_ACK : PG_TCP_RST | PG_TCP_ACK);
        pg_conversation_pause(conv, 110, 120);
        if (listening)
            pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_RST);
    }
}

/* In thousandths: the flood swells for a second, and drains over its last three. */
static uint32_t flood_strength(uint32_t milliseconds) {
    const uint32_t left = (PG_DEMO_FLOOD_END - PG_DEMO_FLOOD_START) * 1000 - milliseconds;
    return PG_MIN(PG_MIN(200 + milliseconds, left / 3), 1000);
}

/* Answers to monlist requests forged in the web server's name: six entries, 468 bytes of IP. */
void pg_demo_flood(pg_conversation *conv) {
    const uint32_t peak =
        pg_conversation_steady(conv, 0, 26, 34) + pg_conversation_steady(conv, 10 + conv->number / 400, 0, 6);
    const uint32_t packets = peak * flood_strength(conv->number * PG_DEMO_FLOOD_PERIOD) / 1000;
    pg_payload_put(&conv->payload, "d7 00 03 2a 0006 0048");
    for (uint32_t entry = 0; entry < 6; entry++)
        pg_payload_put(&conv->payload, "000000 R 000000 R 00000000 000000 R L Z 00000001 007b 03 04 Z", 1, 1,
                       1, PG_CAMPUS(pg_conversation_random(conv, 100, 250)), 4, 40);
    const uint32_t size = conv->payload.size;

    for (uint32_t packet = 0; packet < packets; packet++) {
        const uint32_t rank = pg_conversation_random(conv, 0, pg_conversation_chance(conv, 30) ? 11 : 239);
        const uint32_t other = rank % 2 ? PG_CAMPUS(100 + rank / 2) : PG_INTERNET(130 + rank / 2);
        conv->hosts[PG_SERVER] = pg_conversation_chance(conv, 22) ? HEAVIEST_REFLECTOR : other;
        conv->hosts[PG_CLIENT] = PG_WEB_SERVER;
        conv->ports[PG_SERVER] = 123;
        conv->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(conv, 1, 10000, 48000);
        conv->payload.size = size;
        conv->payload.bytes[1] = (uint8_t)((conv->number + packet) % 100);
        pg_conversation_udp(conv, PG_SERVER);
        pg_conversation_pause(conv, 4, 20);
    }
}
