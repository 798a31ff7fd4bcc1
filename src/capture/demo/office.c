/* Shells, storage, databases, sensors and tunnels. */
#include "scripts.h"

#include <netinet/in.h>

static void say_noise(pg_conversation *talk, pg_party side, uint32_t size) {
    talk->body.noise = size;
    pg_conversation_say(talk, side);
}

/* RFC 4253, section 6: the body holds five spare bytes and then a message, which this pads and sends. */
static void ssh_message(pg_conversation *talk, pg_party side) {
    const uint32_t padding = 4 + (8 - (talk->body.size + 4) % 8) % 8;
    pg_payload_put(&talk->body, "Z", padding);
    pg_store(talk->body.bytes, 4, talk->body.size - 4);
    talk->body.bytes[4] = (uint8_t)padding;
    pg_conversation_say(talk, side);
}

void pg_demo_ssh(pg_conversation *talk) {
    const char *const cipher = "chacha20-poly1305@openssh.com", *const key = "ssh-ed25519";
    pg_conversation_meet(talk, pg_conversation_desk(talk), PG_CAMPUS(22), 22);
    pg_conversation_connect(talk);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_print(&talk->body, "SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n");
        pg_conversation_say(talk, side);
    }
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "Z 14 R <S> <S> <S><S> <S><S> <S><S> <><> 00 00000000", 5, 16,
                       "curve25519-sha256", key, cipher, cipher, "hmac-sha2-256", "hmac-sha2-256", "none",
                       "none");
        ssh_message(talk, side);
    }
    pg_payload_put(&talk->body, "Z 1e <R>", 5, 32);
    ssh_message(talk, PG_CLIENT);
    pg_payload_put(&talk->body, "Z 1f <<S><R>> <R> <<S><R>>", 5, key, 32, 32, key, 64);
    ssh_message(talk, PG_SERVER);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "Z 15", 5);
        ssh_message(talk, side);
    }
    for (uint32_t rounds = pg_conversation_roll(talk, 4, 20); rounds > 0; rounds--) {
        say_noise(talk, PG_CLIENT, 28 + 8 * pg_conversation_skewed(talk, 1, 40));
        say_noise(talk, PG_SERVER, 28 + 8 * pg_conversation_roll(talk, 1, 170));
    }
    pg_conversation_hang_up(talk);
}

/* A key and its echo, in each of three shells. */
void pg_demo_typing(pg_conversation *talk) {
    enum { KEYSTROKE = 36 };
    for (uint32_t shell = 0; shell < 3; shell++) {
        pg_conversation_meet(talk, PG_LAB(pg_conversation_steady(talk, shell + 10, 20, 79)),
                             PG_LAB(7 + shell), 22);
        pg_conversation_resume(talk, shell, KEYSTROKE, KEYSTROKE);
        pg_conversation_pause(talk, 0, 40000);
        say_noise(talk, PG_CLIENT, KEYSTROKE);
        say_noise(talk, PG_SERVER, KEYSTROKE);
        pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_ACK);
    }
}

/* An NFSv3 READ (RFC 1813) on the storage VLAN, which has jumbo frames. */
void pg_demo_nfs(pg_conversation *talk) {
    enum { BLOCK = 8192, CALL = 92, REPLY = 48 + BLOCK };
    pg_conversation_meet(talk, PG_LAB(8), PG_STORAGE, 2049);
    pg_conversation_resume(talk, 0, CALL, REPLY);
    talk->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(talk, 1, 700, 830);
    talk->vlan = 20;
    pg_payload_put(&talk->body,
                   "L L 00000000 00000002 000186a3 00000003 00000006 Z <01000601 Z> 00000000 L L",
                   0x80000000 | (CALL - 4), talk->number + 1, 16, 28, talk->number * BLOCK, BLOCK);
    pg_conversation_say(talk, PG_CLIENT);
    pg_payload_put(&talk->body, "L L 00000001 Z Z L 00000000 L", 0x80000000 | (REPLY - 4), talk->number + 1,
                   16, 8, BLOCK, BLOCK);
    say_noise(talk, PG_SERVER, BLOCK);
    pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_ACK);
}

/* SMB 3 with encryption: a transform header, then ciphertext. */
void pg_demo_smb(pg_conversation *talk) {
    enum { HEADERS = 56 };
    static const uint32_t sizes[] = {[PG_CLIENT] = 120, [PG_SERVER] = 592};
    pg_conversation_meet(talk, PG_LAB(33), PG_STORAGE, 445);
    pg_conversation_resume(talk, 0, HEADERS + sizes[PG_CLIENT], HEADERS + sizes[PG_SERVER]);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "L fd534d42 R Z L 0000 0100 2500000000040000", HEADERS - 4 + sizes[side],
                       28, 4, __builtin_bswap32(sizes[side]));
        say_noise(talk, side, sizes[side]);
    }
}

/* The web server asks PostgreSQL, then fills its Redis cache. */
void pg_demo_database(pg_conversation *talk) {
    static const char query[] = "UPDATE jobs SET seen = now() WHERE state = 'running'";
    pg_conversation_meet(talk, PG_WEB_SERVER, PG_LAB(11), 5432);
    pg_conversation_resume(talk, 0, 5 + sizeof query, 20);
    pg_payload_put(&talk->body, "51 L S00", (uint32_t)(4 + sizeof query), query);
    pg_conversation_say(talk, PG_CLIENT);
    pg_payload_put(&talk->body, "43 0000000d S00 5a 00000005 49", "UPDATE 3");
    pg_conversation_say(talk, PG_SERVER);

    pg_conversation_meet(talk, PG_WEB_SERVER, PG_LAB(12), 6379);
    pg_payload_print(&talk->body, "*3\r\n$3\r\nSET\r\n$8\r\njob:%04u\r\n$4\r\nbusy\r\n",
                     talk->number % 10000);
    pg_conversation_resume(talk, 1, talk->body.size, 5);
    pg_conversation_say(talk, PG_CLIENT);
    pg_payload_print(&talk->body, "+OK\r\n");
    pg_conversation_say(talk, PG_SERVER);
}

/* A thermometer wakes, publishes over MQTT, and sleeps again. */
void pg_demo_sensor(pg_conversation *talk) {
    pg_conversation_meet(talk, PG_LAB(100 + talk->number % 16), PG_MONITOR, 1883);
    talk->vlan = 30;
    pg_conversation_connect(talk);
    pg_payload_put(&talk->body, "10([S] 04 02 003c [S B])", "MQTT", "sensor-", 'a' + talk->number % 16);
    pg_conversation_say(talk, PG_CLIENT);
    pg_payload_put(&talk->body, "20(0000)");
    pg_conversation_say(talk, PG_SERVER);
    pg_payload_put(&talk->body, "30([S] S B) e000", "lab/rack/temperature", "21.",
                   pg_conversation_roll(talk, '0', '9'));
    pg_conversation_say(talk, PG_CLIENT);
    pg_conversation_hang_up(talk);
}

/* A mobile core on the test bench: Diameter watchdogs in SCTP DATA chunks, each acknowledged. */
void pg_demo_diameter(pg_conversation *talk) {
    pg_conversation_meet(talk, PG_LAB(13), PG_LAB(14), 3868);
    pg_conversation_resume(talk, 0, 1, 1);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "WW L 00000000 00 03 004c L 0000 W 0000002e", talk->ports[side],
                       talk->ports[!side], 0x5c7b0001 + side, talk->sequences[side], talk->number);
        pg_payload_put(&talk->body,
                       "01 00003c B 000118 00000000 LL 00000108 40 000017 S00 00000128 40 00000f S00",
                       side ? 0 : 0x80, talk->number, talk->number,
                       side ? "hss.lab.example" : "mme.lab.example", "example");
        pg_conversation_ip(talk, side, IPPROTO_SCTP);
        pg_conversation_turn(talk);
        pg_payload_put(&talk->body, "WW L 00000000 03 00 0010 L 0001a000 0000 0000", talk->ports[!side],
                       talk->ports[side], 0x5c7b0002 - side, talk->sequences[side]);
        pg_conversation_ip(talk, !side, IPPROTO_SCTP);
    }
}

/* An IKEv2 peer checks that its gateway is alive. Those behind NAT use port 4500 (RFC 3948). */
void pg_demo_ike(pg_conversation *talk) {
    const uint32_t peer = talk->number % 3;
    const bool behind_nat = peer > 0;
    pg_conversation_meet(talk, PG_INTERNET(100 + peer), PG_ROUTER, behind_nat ? 4500 : 500);
    talk->ports[PG_CLIENT] = talk->ports[PG_SERVER];
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "Z 7c1e90aaL 3b55d204L 2e 20 25 B L 00000050 00 00 0034 R",
                       behind_nat ? 4 : 0, peer, ~peer, side ? 0x20 : 0x08, talk->number / 3 + 2, 48);
        pg_conversation_udp(talk, side);
        pg_conversation_turn(talk);
    }
    if (behind_nat) {
        pg_payload_put(&talk->body, "ff");
        pg_conversation_udp(talk, PG_CLIENT);
    }
}

void pg_demo_esp(pg_conversation *talk) {
    pg_conversation_meet(talk, PG_INTERNET(101), PG_ROUTER, 4500);
    talk->ports[PG_CLIENT] = 4500;
    talk->round_trip = 2000;
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "L L", 0xc1a50000 + side, talk->number + 1);
        talk->body.noise = 16 * pg_conversation_skewed(talk, 5, side ? 86 : 20);
        pg_conversation_udp(talk, side);
        pg_conversation_turn(talk);
    }
}

void pg_demo_wireguard(pg_conversation *talk) {
    const uint32_t peer = pg_conversation_skewed(talk, 0, 11);
    pg_conversation_meet(talk, PG_INTERNET(104 + peer), PG_ROUTER, 51820);
    talk->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(talk, peer, 52000, 65535);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "04000000 L L 00000000",
                       pg_conversation_steady(talk, 100 + 2 * peer + side, 0, INT32_MAX),
                       __builtin_bswap32(talk->number));
        talk->body.noise = 16 * pg_conversation_skewed(talk, 5, side ? 88 : 12);
        pg_conversation_udp(talk, side);
        pg_conversation_turn(talk);
    }
}
