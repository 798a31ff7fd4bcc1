/* Chance, time and TCP's manners. */
#include "talk.h"

static uint32_t within(uint64_t random, uint32_t least, uint32_t most) {
    return least + (uint32_t)((random >> 32) * ((uint64_t)most - least + 1) >> 32);
}

uint32_t pg_talk_roll(pg_talk *talk, uint32_t least, uint32_t most) {
    return within(pg_random(&talk->random), least, most);
}

uint32_t pg_talk_steady(const pg_talk *talk, uint32_t key, uint32_t least, uint32_t most) {
    uint64_t state = talk->seed ^ (uint64_t)(key + 1) << 32;
    return within(pg_random(&state), least, most);
}

uint32_t pg_talk_skewed(pg_talk *talk, uint32_t least, uint32_t most) {
    const uint64_t fraction = pg_random(&talk->random) >> 43;
    return within(fraction * fraction * fraction << 1, least, most);
}

bool pg_talk_chance(pg_talk *talk, uint32_t percent) {
    return pg_talk_roll(talk, 0, 99) < percent;
}

uint32_t pg_talk_desk(pg_talk *talk) {
    return PG_LAB(pg_talk_roll(talk, 20, pg_talk_chance(talk, 50) ? 31 : 79));
}

void pg_talk_meet(pg_talk *talk, uint32_t client, uint32_t server, uint32_t port) {
    const bool linux_host = client % 3 != 0;
    const bool near = server >> 8 == client >> 8;
    talk->hosts[PG_CLIENT] = client;
    talk->hosts[PG_SERVER] = server;
    talk->ports[PG_CLIENT] =
        (uint16_t)pg_talk_roll(talk, linux_host ? 32768 : 49152, linux_host ? 60999 : 65535);
    talk->ports[PG_SERVER] = (uint16_t)port;
    talk->sequences[PG_CLIENT] = pg_talk_roll(talk, 0, UINT32_MAX);
    talk->sequences[PG_SERVER] = pg_talk_roll(talk, 0, UINT32_MAX);
    talk->round_trip = near ? pg_talk_roll(talk, 200, 900) : pg_talk_skewed(talk, 6000, 60000);
}

void pg_talk_resume(pg_talk *talk, uint32_t key, uint32_t sent, uint32_t received) {
    talk->ports[PG_CLIENT] = (uint16_t)pg_talk_steady(talk, key, 32768, 60999);
    talk->sequences[PG_CLIENT] = pg_talk_steady(talk, key + 1000, 0, UINT32_MAX) + talk->number * sent;
    talk->sequences[PG_SERVER] = pg_talk_steady(talk, key + 2000, 0, UINT32_MAX) + talk->number * received;
}

void pg_talk_pause(pg_talk *talk, uint32_t least, uint32_t most) {
    talk->at += pg_talk_roll(talk, least, most);
}

void pg_talk_turn(pg_talk *talk) {
    pg_talk_pause(talk, talk->round_trip / 2, talk->round_trip * 5 / 8);
}

bool pg_talk_over(const pg_talk *talk) {
    return talk->at >= talk->tick->end;
}

void pg_talk_connect(pg_talk *talk) {
    pg_talk_tcp(talk, PG_CLIENT, PG_TCP_SYN);
    pg_talk_turn(talk);
    pg_talk_tcp(talk, PG_SERVER, PG_TCP_SYN | PG_TCP_ACK);
    pg_talk_turn(talk);
    pg_talk_tcp(talk, PG_CLIENT, PG_TCP_ACK);
}

void pg_talk_say(pg_talk *talk, pg_party side) {
    pg_talk_tcp(talk, side, PG_TCP_PSH | PG_TCP_ACK);
    pg_talk_turn(talk);
}

void pg_talk_hang_up(pg_talk *talk) {
    pg_talk_tcp(talk, PG_CLIENT, PG_TCP_FIN | PG_TCP_ACK);
    pg_talk_turn(talk);
    pg_talk_tcp(talk, PG_SERVER, PG_TCP_FIN | PG_TCP_ACK);
    pg_talk_turn(talk);
    pg_talk_tcp(talk, PG_CLIENT, PG_TCP_ACK);
}
