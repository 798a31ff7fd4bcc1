/* A conversation's random numbers and clock, and TCP's handshakes. */
#include "conversation.h"

static uint32_t within(uint64_t random, uint32_t least, uint32_t most) {
    return least + (uint32_t)((random >> 32) * ((uint64_t)most - least + 1) >> 32);
}

uint32_t pg_conversation_random(pg_conversation *conv, uint32_t least, uint32_t most) {
    return within(pg_random(&conv->random), least, most);
}

uint32_t pg_conversation_steady(const pg_conversation *conv, uint32_t key, uint32_t least, uint32_t most) {
    uint64_t state = conv->seed ^ (uint64_t)(key + 1) << 32;
    return within(pg_random(&state), least, most);
}

uint32_t pg_conversation_skewed(pg_conversation *conv, uint32_t least, uint32_t most) {
    const uint64_t fraction = pg_random(&conv->random) >> 43;
    return within(fraction * fraction * fraction << 1, least, most);
}

bool pg_conversation_chance(pg_conversation *conv, uint32_t percent) {
    return pg_conversation_random(conv, 0, 99) < percent;
}

bool pg_demo_is_remote(uint32_t host) {
    return host >> 24 == PG_HOSTING(0) >> 24 || host >> 8 == PG_CAMPUS(0) >> 8 ||
           host >> 8 == PG_INTERNET(0) >> 8;
}

uint32_t pg_conversation_workstation(pg_conversation *conv) {
    return PG_LAN(pg_conversation_random(conv, 20, pg_conversation_chance(conv, 50) ? 31 : 79));
}

void pg_conversation_set_ends(pg_conversation *conv, uint32_t client, uint32_t server, uint32_t port) {
    const bool linux_host = client % 3 != 0;
    const bool near = !pg_demo_is_remote(client) && !pg_demo_is_remote(server) && server < PG_MULTICAST;
    conv->hosts[PG_CLIENT] = client;
    conv->hosts[PG_SERVER] = server;
    conv->ports[PG_CLIENT] =
        (uint16_t)pg_conversation_random(conv, linux_host ? 32768 : 49152, linux_host ? 60999 : 65535);
    conv->ports[PG_SERVER] = (uint16_t)port;
    conv->sequences[PG_CLIENT] = pg_conversation_random(conv, 0, UINT32_MAX);
    conv->sequences[PG_SERVER] = pg_conversation_random(conv, 0, UINT32_MAX);
    conv->round_trip =
        near ? pg_conversation_random(conv, 200, 900) : pg_conversation_skewed(conv, 6000, 60000);
}

void pg_conversation_resume(pg_conversation *conv, uint32_t key, uint32_t sent, uint32_t received) {
    conv->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(conv, key, 32768, 60999);
    conv->sequences[PG_CLIENT] =
        pg_conversation_steady(conv, key + 1000, 0, UINT32_MAX) + conv->number * sent;
    conv->sequences[PG_SERVER] =
        pg_conversation_steady(conv, key + 2000, 0, UINT32_MAX) + conv->number * received;
}

void pg_conversation_pause(pg_conversation *conv, uint32_t least, uint32_t most) {
    conv->at += pg_conversation_random(conv, least, most);
}

void pg_conversation_await_reply(pg_conversation *conv) {
    pg_conversation_pause(conv, conv->round_trip / 2, conv->round_trip * 5 / 8);
}

bool pg_conversation_over(const pg_conversation *conv) {
    return conv->at >= conv->tick->end;
}

void pg_conversation_connect(pg_conversation *conv) {
    pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_SYN);
    pg_conversation_await_reply(conv);
    pg_conversation_tcp(conv, PG_SERVER, PG_TCP_SYN | PG_TCP_ACK);
    pg_conversation_await_reply(conv);
    pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_ACK);
}

void pg_conversation_send(pg_conversation *conv, pg_party side) {
    pg_conversation_tcp(conv, side, PG_TCP_PSH | PG_TCP_ACK);
    pg_conversation_await_reply(conv);
}

void pg_conversation_close(pg_conversation *conv) {
    pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_FIN | PG_TCP_ACK);
    pg_conversation_await_reply(conv);
    pg_conversation_tcp(conv, PG_SERVER, PG_TCP_FIN | PG_TCP_ACK);
    pg_conversation_await_reply(conv);
    pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_ACK);
}
