/* Shells, storage, databases, sensors and tunnels. */
#include "scripts.h"

#include <netinet/in.h>

static void say_noise(pg_conversation *conv, pg_party side, uint32_t size) {
    conv->payload.noise = size;
    pg_conversation_send(conv, side);
}

/* RFC 4253, section 6: the payload holds five spare bytes and then a message, which this pads and sends. */
static void ssh_message(pg_conversation *conv, pg_party side) {
    const uint32_t padding = 4 + (8 - (conv->payload.size + 4) % 8) % 8;
    pg_payload_put(&conv->payload, "Z", padding);
    pg_put_big_endian(conv->payload.bytes, 4, conv->payload.size - 4);
    conv->payload.bytes[4] = (uint8_t)padding;
    pg_conversation_send(conv, side);
}

void pg_demo_ssh(pg_conversation *conv) {
    const char *const cipher = "chacha20-poly1305@openssh.com", *const key = "ssh-ed25519";
    pg_conversation_set_ends(conv, pg_conversation_workstation(conv), PG_CAMPUS(22), 22);
    pg_conversation_connect(conv);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_print(&conv->payload, "SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n");
        pg_conversation_send(conv, side);
    }
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "Z 14 R <S> <S> <S><S> <S><S> <S><S> <><> 00 00000000", 5, 16,
                       "curve25519-sha256", key, cipher, cipher, "hmac-sha2-256", "hmac-sha2-256", "none",
                       "none");
        ssh_message(conv, side);
    }
    pg_payload_put(&conv->payload, "Z 1e <R>", 5, 32);
    ssh_message(conv, PG_CLIENT);
    pg_payload_put(&conv->payload, "Z 1f <<S><R>> <R> <<S><R>>", 5, key, 32, 32, key, 64);
    ssh_message(conv, PG_SERVER);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "Z 15", 5);
        ssh_message(conv, side);
    }
    for (uint32_t rounds = pg_conversation_random(conv, 4, 20); rounds > 0; rounds--) {
        say_noise(conv, PG_CLIENT, 28 + 8 * pg_conversation_skewed(conv, 1, 40));
        say_noise(conv, PG_SERVER, 28 + 8 * pg_conversation_random(conv, 1, 170));
    }
    pg_conversation_close(conv);
}

/* A key and its echo, in each of three shells. */
void pg_demo_typing(pg_conversation *conv) {
    enum { KEYSTROKE = 36 };
    for (uint32_t shell = 0; shell < 3; shell++) {
        pg_conversation_set_ends(conv, PG_LAN(pg_conversation_steady(conv, shell + 10, 20, 79)),
                                 PG_LAN(7 + shell), 22);
        pg_conversation_resume(conv, shell, KEYSTROKE, KEYSTROKE);
        pg_conversation_pause(conv, 0, 40000);
        say_noise(conv, PG_CLIENT, KEYSTROKE);
        say_noise(conv, PG_SERVER, KEYSTROKE);
        pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_ACK);
    }
}

/* An NFSv3 READ (RFC 1813) on the storage VLAN, which has jumbo frames. */
void pg_demo_nfs(pg_conversation *conv) {
    enum { BLOCK = 8192, CALL = 92, REPLY = 48 + BLOCK };
    pg_conversation_set_ends(conv, PG_LAN(8), PG_STORAGE, 2049);
    pg_conversation_resume(conv, 0, CALL, REPLY);
    conv->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(conv, 1, 700, 830);
    conv->vlan = 20;
    pg_payload_put(&conv->payload,
                   "L L 00000000 00000002 000186a3 00000003 00000006 Z <01000601 Z> 00000000 L L",
                   0x80000000 | (CALL - 4), conv->number + 1, 16, 28, conv->number * BLOCK, BLOCK);
    pg_conversation_send(conv, PG_CLIENT);
    pg_payload_put(&conv->payload, "L L 00000001 Z Z L 00000000 L", 0x80000000 | (REPLY - 4),
                   conv->number + 1, 16, 8, BLOCK, BLOCK);
    say_noise(conv, PG_SERVER, BLOCK);
    pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_ACK);
}

/* SMB 3 with encryption: a transform header, then ciphertext. */
void pg_demo_smb(pg_conversation *conv) {
    enum { HEADERS = 56 };
    static const uint32_t sizes[] = {[PG_CLIENT] = 120, [PG_SERVER] = 592};
    pg_conversation_set_ends(conv, PG_LAN(33), PG_STORAGE, 445);
    pg_conversation_resume(conv, 0, HEADERS + sizes[PG_CLIENT], HEADERS + sizes[PG_SERVER]);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "L fd534d42 R Z L 0000 0100 2500000000040000",
                       HEADERS - 4 + sizes[side], 28, 4, __builtin_bswap32(sizes[side]));
        say_noise(conv, side, sizes[side]);
    }
}

/* The web server asks PostgreSQL, then fills its Redis cache. */
void pg_demo_database(pg_conversation *conv) {
    static const char query[] = "UPDATE jobs SET seen = now() WHERE state = 'running'";
    pg_conversation_set_ends(conv, PG_WEB_SERVER, PG_LAN(11), 5432);
    pg_conversation_resume(conv, 0, 5 + sizeof query, 20);
    pg_payload_put(&conv->payload, "51 L S00", (uint32_t)(4 + sizeof query), query);
    pg_conversation_send(conv, PG_CLIENT);
    pg_payload_put(&conv->payload, "43 0000000d S00 5a 00000005 49", "UPDATE 3");
    pg_conversation_send(conv, PG_SERVER);

    pg_conversation_set_ends(conv, PG_WEB_SERVER, PG_LAN(12), 6379);
    pg_payload_print(&conv->payload, "*3\r\n$3\r\nSET\r\n$8\r\njob:%04u\r\n$4\r\nbusy\r\n",
                     conv->number % 10000);
    pg_conversation_resume(conv, 1, conv->payload.size, 5);
    pg_conversation_send(conv, PG_CLIENT);
    pg_payload_print(&conv->payload, "+OK\r\n");
    pg_conversation_send(conv, PG_SERVER);
}

/* A thermometer wakes, publishes over MQTT, and sleeps again. */
void pg_demo_sensor(pg_conversation *conv) {
    pg_conversation_set_ends(conv, PG_DEVICES(100 + conv->number % 16), PG_MONITOR, 1883);
    conv->vlan = 30;
    pg_conversation_connect(conv);
    pg_payload_put(&conv->payload, "10([S] 04 02 003c [S B])", "MQTT", "sensor-", 'a' + conv->number % 16);
    pg_conversation_send(conv, PG_CLIENT);
    pg_payload_put(&conv->payload, "20(0000)");
    pg_conversation_send(conv, PG_SERVER);
    pg_payload_put(&conv->payload, "30([S] S B) e000", "lab/rack/temperature", "21.",
                   pg_conversation_random(conv, '0', '9'));
    pg_conversation_send(conv, PG_CLIENT);
    pg_conversation_close(conv);
}

/* A mobile core on the test bench: Diameter watchdogs in SCTP DATA chunks, each acknowledged. */
void pg_demo_diameter(pg_conversation *conv) {
    pg_conversation_set_ends(conv, PG_LAN(13), PG_LAN(14), 3868);
    pg_conversation_resume(conv, 0, 1, 1);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "WW L 00000000 00 03 004c L 0000 W 0000002e", conv->ports[side],
                       conv->ports[!side], 0x5c7b0001 + side, conv->sequences[side], conv->number);
        pg_payload_put(&conv->payload,
                       "01 00003c B 000118 00000000 LL 00000108 40 000017 S00 00000128 40 00000f S00",
                       side ? 0 : 0x80, conv->number, conv->number,
                       side ? "hss.lab.example" : "mme.lab.example", "example");
        pg_conversation_ip(conv, side, IPPROTO_SCTP);
        pg_conversation_await_reply(conv);
        pg_payload_put(&conv->payload, "WW L 00000000 03 00 0010 L 0001a000 0000 0000", conv->ports[!side],
                       conv->ports[side], 0x5c7b0002 - side, conv->sequences[side]);
        pg_conversation_ip(conv, !side, IPPROTO_SCTP);
    }
}

/* An IKEv2 peer checks that its gateway is alive. Those behind NAT use port 4500 (RFC 3948). */
void pg_demo_ike(pg_conversation *conv) {
    const uint32_t peer = conv->number % 3;
    const bool behind_nat = peer > 0;
    pg_conversation_set_ends(conv, PG_INTERNET(100 + peer), PG_ROUTER, behind_nat ? 4500 : 500);
    conv->ports[PG_CLIENT] = conv->ports[PG_SERVER];
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "Z 7c1e90aaL 3b55d204L 2e 20 25 B L 00000050 00 00 0034 R",
                       behind_nat ? 4 : 0, peer, ~peer, side ? 0x20 : 0x08, conv->number / 3 + 2, 48);
        pg_conversation_udp(conv, side);
        pg_conversation_await_reply(conv);
    }
    if (behind_nat) {
        pg_payload_put(&conv->payload, "ff");
        pg_conversation_udp(conv, PG_CLIENT);
    }
}

void pg_demo_esp(pg_conversation *conv) {
    pg_conversation_set_ends(conv, PG_INTERNET(101), PG_ROUTER, 4500);
    conv->ports[PG_CLIENT] = 4500;
    conv->round_trip = 2000;
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "L L", 0xc1a50000 + side, conv->number + 1);
        conv->payload.noise = 16 * pg_conversation_skewed(conv, 5, side ? 86 : 20);
        pg_conversation_udp(conv, side);
        pg_conversation_await_reply(conv);
    }
}

void pg_demo_wireguard(pg_conversation *conv) {
    const uint32_t peer = pg_conversation_skewed(conv, 0, 11);
    pg_conversation_set_ends(conv, PG_INTERNET(104 + peer), PG_ROUTER, 51820);
    conv->ports[PG_CLIENT] = (uint16_t)pg_conversation_steady(conv, peer, 52000, 65535);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "04000000 L L 00000000",
                       pg_conversation_steady(conv, 100 + 2 * peer + side, 0, INT32_MAX),
                       __builtin_bswap32(conv->number));
        conv->payload.noise = 16 * pg_conversation_skewed(conv, 5, side ? 88 : 12);
        pg_conversation_udp(conv, side);
        pg_conversation_await_reply(conv);
    }
}
