/* QUIC (RFC 9000): visits to web sites, and video players. The Initial packets are protected as the standard
 * says, and all that follows them is noise. */
#include "scripts.h"

enum { PLAYERS = 24, FULL_DATAGRAM = 1250, NUMBER_AT = 26 /* in an Initial */, TWO_BYTE_NUMBER = 0x4000 };

/* A side's connection ID follows from its sequence number, which nothing moves in UDP. */
static void put_id(pg_conversation *conv, pg_party owner) {
    pg_payload_put(&conv->payload, "LL", conv->sequences[owner], conv->sequences[owner] * 31);
}

static void put_long_header(pg_conversation *conv, pg_party side, uint32_t flags) {
    pg_payload_put(&conv->payload, "B 00000001 08", flags);
    put_id(conv, !side);
    pg_payload_put(&conv->payload, "08");
    put_id(conv, side);
}

/* Makes an Initial of `size` bytes, with the hello in a CRYPTO frame. The server keeps the connection ID that
 * the client chose for it, and so both sides' keys come from that. */
static void put_initial(pg_conversation *conv, pg_party side, const pg_payload *hello, uint32_t size) {
    pg_payload *const payload = &conv->payload;
    put_long_header(conv, side, 0xc0);
    pg_payload_put(payload, "00 W 00", TWO_BYTE_NUMBER | (size - NUMBER_AT));
    if (side == PG_SERVER)
        pg_payload_put(payload, "02 00 00 00 00"); /* ACK */
    pg_payload_put(payload, "06 00 W", TWO_BYTE_NUMBER | hello->size);
    pg_payload_append(payload, hello);
    pg_payload_put(payload, "Z", size - payload->size);
    if (conv->at < conv->tick->start || pg_conversation_over(conv))
        return;
    const uint8_t *const id = payload->bytes + (side == PG_CLIENT ? 6 : 15);
    if (pg_quic_cipher_set_keys(conv->tick->cipher, pg_quic_version_find(1),
                                side == PG_CLIENT ? PG_QUIC_CLIENT : PG_QUIC_SERVER, id, 8))
        pg_quic_protect(conv->tick->cipher, payload->bytes, NUMBER_AT, size);
}

/* Fills the datagram to `size` with a Handshake packet, and sends it. */
static void send_handshake(pg_conversation *conv, pg_party side, uint32_t size) {
    put_long_header(conv, side, pg_conversation_random(conv, 0xe0, 0xef));
    conv->payload.noise = size - conv->payload.size - 2;
    pg_payload_put(&conv->payload, "W", TWO_BYTE_NUMBER | conv->payload.noise);
    pg_conversation_udp(conv, side);
}

static void quic_connect(pg_conversation *conv, const char *name) {
    pg_payload hello = {.random = pg_random(&conv->random)};
    pg_payload_put(&hello,
                   "01 {0303 R () [1301 1302 1303] (00) [0000 [[00 [S]]] 000a [[001d 0017]] 0010 [[(S)]]"
                   "000d [[0403 0804 0401]] 002b [(0304)] 0033 [[001d [R]]] 0039 [04(80f00000) 0f(LL)]]}",
                   32, name, "h3", 32, conv->sequences[PG_CLIENT], conv->sequences[PG_CLIENT] * 31);
    put_initial(conv, PG_CLIENT, &hello, FULL_DATAGRAM);
    pg_conversation_udp(conv, PG_CLIENT);
    pg_conversation_await_reply(conv);

    hello.size = 0;
    pg_payload_put(&hello, "02 {0303 R () 1301 00 [002b [0304] 0033 [001d [R]]]}", 32, 32);
    put_initial(conv, PG_SERVER, &hello, 150);
    send_handshake(conv, PG_SERVER, FULL_DATAGRAM);
    pg_conversation_await_reply(conv);
    send_handshake(conv, PG_CLIENT, 90);
}

static void quic_packet(pg_conversation *conv, pg_party side, uint32_t size) {
    pg_payload_put(&conv->payload, "B", pg_conversation_random(conv, 0x40, 0x7f));
    put_id(conv, !side);
    conv->payload.noise = size - conv->payload.size;
    pg_conversation_udp(conv, side);
}

static void quic_fetch(pg_conversation *conv, uint32_t most_packets, uint32_t full) {
    quic_packet(conv, PG_CLIENT, pg_conversation_random(conv, 80, 500));
    pg_conversation_await_reply(conv);
    for (uint32_t left = pg_conversation_skewed(conv, 3, most_packets);
         left > 0 && !pg_conversation_over(conv); left--) {
        quic_packet(conv, PG_SERVER, left == 1 ? pg_conversation_random(conv, 60, 1200) : full);
        pg_conversation_pause(conv, 200, 5000);
        if (left % 4 == 1)
            quic_packet(conv, PG_CLIENT, pg_conversation_random(conv, 31, 45));
    }
}

void pg_demo_http3(pg_conversation *conv) {
    const char *name = pg_demo_visit_site(conv);
    quic_connect(conv, name);
    quic_fetch(conv, 12, FULL_DATAGRAM);
}

/* Two kinds of conversation share a player's connection, so it follows from the player's number alone. */
static void join_player(pg_conversation *conv, uint32_t player) {
    uint64_t random = player;
    pg_conversation_set_ends(conv, PG_LAN(20 + 2 * player), PG_DEMO_VIDEO_SERVER + player % 4, 443);
    conv->ports[PG_CLIENT] = (uint16_t)(PG_CLIENT_PORTS + pg_random(&random) % 28000);
    conv->sequences[PG_CLIENT] = (uint32_t)pg_random(&random);
    conv->sequences[PG_SERVER] = (uint32_t)pg_random(&random);
    conv->ipv6 = player % 3 == 1;
}

void pg_demo_player_start(pg_conversation *conv) {
    if (conv->number >= PLAYERS)
        return;
    pg_conversation_pause(conv, 1000, 3000);
    join_player(conv, conv->number);
    quic_connect(conv, PG_DEMO_VIDEO_SITE);
}

/* A player fetches its next stretch of video. */
void pg_demo_player(pg_conversation *conv) {
    if (conv->at < PG_DEMO_PLAYERS_READY * 1000)
        return;
    const uint32_t player = pg_conversation_skewed(conv, 0, PLAYERS - 1);
    join_player(conv, player);
    quic_fetch(conv, 90, player % 2 ? 1350 : FULL_DATAGRAM);
}
