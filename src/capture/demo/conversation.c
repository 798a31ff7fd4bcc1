/* Chance, time and TCP's manners. */
#include "conversation.h"

static uint32_t within(uint64_t random, uint32_t least, uint32_t most) {
    return least + (uint32_t)((random >> 32) * ((uint64_t)most - least + 1) >> 32);
}

uint32_t pg_conversation_roll(pg_conversation *talk, uint32_t least, uint32_t most) {
    return within(pg_random(&talk->random), least, most);
}

uint32_t pg_conversation_steady(const pg_conversation *talk, uint32_t key, uint32_t least, uint32_t most) {
    uint64_t state = talk->seed ^ (uint64_t)(key + 1) << 32;
    return within(pg_random(&state), least, most);
}

uint32_t pg_conversation_skewed(pg_conversation *talk, uint32_t least, uint32_t most) {
    const uint64_t fraction = pg_random(&talk->random) >> 43;
    return within(fraction * fraction * fraction << 1, least, most);
}

bool pg_conversation_chance(pg_conversation *talk, uint32_t percent) {
    return pg_conversation_roll(talk, 0, 99) < percent;
}

uint32_t pg_conversation_desk(pg_conversation *talk) {
    return PG_LAB(pg_conversation_roll(talk, 20, pg_conversation_chance(talk, 50) ? 31 : 79));
}

void pg_conversation_meet(pg_conversation *talk, uint32_t client, uint32_t server, uint32_t port) {
    const bool linux_host = client % 3 != 0;
    const bool near = server >> 8 == client >> 8;
    talk->hosts[PG_CLIENT] = client;
    talk->hosts[PG_SERVER] = server;
    talk->ports[PG_CLIENT] =
        (uint16_t)pg_conversation_roll(talk, linux_host ? 32768 : 49152, linux_host ? 60999 : 65535);
    talk->ports[PG_SERVER] = (uint16_t)port;
    talk->sequences[PG_CLIENT] = pg_conversation_roll(talk, 0, UINT32_MAX);
    talk->sequences[PG_SERVER] = pg_conversation_roll(talk, 0, UINT32_MAX);
    talk->round_trip =
        near ? pg_conversation_roll(talk, 200, 900) : pg_conversation_skewed(talk, 6000, 60000);
}

void pg_conversation_resume(pg_conversation *talk, uint32_t key, uint32_t sent, uint32_t received) {
    talk->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(talk, key, 32768, 60999);
    talk->sequences[PG_CLIENT] =
        pg_conversation_steady(talk, key + 1000, 0, UINT32_MAX) + talk->number * sent;
    talk->sequences[PG_SERVER] =
        pg_conversation_steady(talk, key + 2000, 0, UINT32_MAX) + talk->number * received;
}

void pg_conversation_pause(pg_conversation *talk, uint32_t least, uint32_t most) {
    talk->at += pg_conversation_roll(talk, least, most);
}

void pg_conversation_turn(pg_conversation *talk) {
    pg_conversation_pause(talk, talk->round_trip / 2, talk->round_trip * 5 / 8);
}

bool pg_conversation_over(const pg_conversation *talk) {
    return talk->at >= talk->tick->end;
}

void pg_conversation_connect(pg_conversation *talk) {
    pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_SYN);
    pg_conversation_turn(talk);
    pg_conversation_tcp(talk, PG_SERVER, PG_TCP_SYN | PG_TCP_ACK);
    pg_conversation_turn(talk);
    pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_ACK);
}

void pg_conversation_say(pg_conversation *talk, pg_party side) {
    pg_conversation_tcp(talk, side, PG_TCP_PSH | PG_TCP_ACK);
    pg_conversation_turn(talk);
}

void pg_conversation_hang_up(pg_conversation *talk) {
    pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_FIN | PG_TCP_ACK);
    pg_conversation_turn(talk);
    pg_conversation_tcp(talk, PG_SERVER, PG_TCP_FIN | PG_TCP_ACK);
    pg_conversation_turn(talk);
    pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_ACK);
}
