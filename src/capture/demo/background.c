/* What a network says to keep itself going: addresses, names, time, logs and polls. */
#include "scripts.h"

#include <netinet/in.h>

void pg_demo_arp(pg_conversation *talk) {
    const uint32_t asker = pg_conversation_desk(talk), owner = PG_LAB(pg_conversation_skewed(talk, 1, 12));
    pg_conversation_meet(talk, asker, PG_EVERYONE, 0);
    pg_payload_put(&talk->body, "0001 0800 06 04 0001");
    pg_conversation_put_mac(talk, asker);
    pg_payload_put(&talk->body, "L Z L", asker, 6, owner);
    pg_conversation_ethernet(talk, PG_CLIENT, 0x0806);

    pg_conversation_meet(talk, asker, owner, 0);
    pg_conversation_turn(talk);
    pg_payload_put(&talk->body, "0001 0800 06 04 0002");
    pg_conversation_put_mac(talk, owner);
    pg_payload_put(&talk->body, "L", owner);
    pg_conversation_put_mac(talk, asker);
    pg_payload_put(&talk->body, "L", asker);
    pg_conversation_ethernet(talk, PG_SERVER, 0x0806);
}

void pg_demo_neighbour(pg_conversation *talk) {
    pg_conversation_meet(talk, pg_conversation_desk(talk), PG_ROUTER, 0);
    talk->ipv6 = true;
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, side == PG_CLIENT ? "87 00 0000 00000000" : "88 00 0000 c0000000");
        pg_conversation_put_ipv6(talk, PG_ROUTER);
        pg_conversation_ip(talk, side, IPPROTO_ICMPV6);
        pg_conversation_turn(talk);
    }
}

void pg_demo_ping(pg_conversation *talk) {
    pg_conversation_meet(talk, PG_MONITOR, PG_LAB(20 + talk->number % 60), 0);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "B 00 0000 0517 W Z", side == PG_CLIENT ? 8 : 0, talk->number, 56);
        pg_conversation_ip(talk, side, IPPROTO_ICMP);
        pg_conversation_turn(talk);
    }
}

static void ask_resolver(pg_conversation *talk, const char *name, uint32_t address, bool for_ipv6) {
    const uint32_t id = pg_conversation_roll(talk, 0, 65535), type = for_ipv6 ? 28 : 1;
    const uint32_t answers = pg_conversation_skewed(talk, 1, 4),
                   lifetime = pg_conversation_roll(talk, 20, 3600);
    pg_payload_put(&talk->body, "W 0100 0001 0000 0000 0000 N W 0001", id, name, type);
    pg_conversation_udp(talk, PG_CLIENT);
    talk->at += pg_conversation_skewed(talk, 200, 40000);
    pg_payload_put(&talk->body, "W 8180 0001 W 0000 0000 N W 0001", id, answers, name, type);
    for (uint32_t answer = 0; answer < answers; answer++) {
        pg_payload_put(&talk->body, "c00c W 0001 L W", type, lifetime, for_ipv6 ? 16 : 4);
        for_ipv6 ? pg_conversation_put_ipv6(talk, address + answer)
                 : pg_payload_put(&talk->body, "L", address + answer);
    }
    pg_conversation_udp(talk, PG_SERVER);
}

void pg_demo_look_up(pg_conversation *talk, uint32_t client, const char *name, uint32_t address) {
    pg_conversation_meet(talk, client, PG_RESOLVER, 53);
    ask_resolver(talk, name, address, talk->ipv6);
}

void pg_demo_dns(pg_conversation *talk) {
    uint32_t address;
    const char *name = pg_demo_site(talk, &address);
    if (pg_conversation_chance(talk, 60)) {
        pg_conversation_meet(talk, pg_conversation_desk(talk), PG_RESOLVER, 53);
    } else {
        /* A resolver draws its ports from the whole range, against spoofed answers (RFC 5452). */
        pg_conversation_meet(talk, PG_RESOLVER, PG_INTERNET(pg_conversation_roll(talk, 240, 247)), 53);
        talk->ports[PG_CLIENT] = (uint16_t)pg_conversation_roll(talk, 1024, 65535);
    }
    talk->ipv6 = pg_conversation_chance(talk, 20);
    ask_resolver(talk, name, address, pg_conversation_chance(talk, 35));
}

void pg_demo_mdns(pg_conversation *talk) {
    static const char *const services[] = {"_ipp._tcp.local", "_airplay._tcp.local", "_ssh._tcp.local",
                                           "_workstation._tcp.local", "_scpi-raw._tcp.local"};
    static const char *const owners[] = {"Printer by the kitchen", "Seminar room", "Bench 3", "Oscilloscope"};
    const char *service = PG_CONVERSATION_PICK(talk, services), *owner = PG_CONVERSATION_PICK(talk, owners);
    pg_conversation_meet(talk, pg_conversation_desk(talk), 0xe00000fb, 5353);
    talk->ports[PG_CLIENT] = 5353;
    talk->ipv6 = pg_conversation_chance(talk, 40);
    pg_payload_put(&talk->body, "0000 0000 0001 0000 0000 0000 N 000c 0001", service);
    pg_conversation_udp(talk, PG_CLIENT);
    pg_conversation_pause(talk, 20000, 120000);
    talk->hosts[PG_CLIENT] = PG_LAB(pg_conversation_roll(talk, 90, 94));
    pg_payload_put(&talk->body, "0000 8400 0000 0001 0000 0000 N 000c 0001 00001194 [(S) c00c]", service,
                   owner);
    pg_conversation_udp(talk, PG_CLIENT);
}

void pg_demo_ssdp(pg_conversation *talk) {
    pg_conversation_meet(talk, pg_conversation_desk(talk), 0xeffffffa, 1900);
    pg_payload_print(&talk->body, "M-SEARCH * HTTP/1.1\r\nHOST: 239.255.255.250:1900\r\n"
                                  "MAN: \"ssdp:discover\"\r\nMX: 1\r\nST: upnp:rootdevice\r\n\r\n");
    pg_conversation_udp(talk, PG_CLIENT);
}

/* A lease is renewed: REQUEST, then ACK. */
void pg_demo_dhcp(pg_conversation *talk) {
    const uint32_t client = pg_conversation_desk(talk), id = pg_conversation_roll(talk, 0, UINT32_MAX);
    pg_conversation_meet(talk, client, PG_ROUTER, 67);
    talk->ports[PG_CLIENT] = 68;
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&talk->body, "B 01 06 00 L 0000 0000 L L Z", 1 + side, id, client, side ? client : 0,
                       8);
        pg_conversation_put_mac(talk, client);
        pg_payload_put(&talk->body, "Z 63825363 35(B)", 202, side ? 5 : 3);
        if (side == PG_SERVER)
            pg_payload_put(&talk->body, "36(L) 33(00000e10) 01(ffffff00) 03(L) 06(L)", PG_ROUTER, PG_ROUTER,
                           PG_RESOLVER);
        pg_payload_put(&talk->body, "ff Z", 299 - talk->body.size);
        pg_conversation_udp(talk, side);
        pg_conversation_turn(talk);
    }
}

void pg_demo_ntp(pg_conversation *talk) {
    const uint32_t seconds = (uint32_t)(PG_DEMO_EPOCH + INT64_C(2208988800) + talk->at / 1000000);
    const uint32_t fraction = (uint32_t)(talk->at % 1000000) * 4294;
    pg_conversation_meet(talk, pg_conversation_desk(talk), PG_CAMPUS(pg_conversation_roll(talk, 10, 12)),
                         123);
    pg_payload_put(&talk->body, "23 00 06 e9 Z LL", 36, seconds, fraction);
    pg_conversation_udp(talk, PG_CLIENT);
    pg_conversation_turn(talk);
    pg_payload_put(&talk->body, "24 01 06 e9 00000000 00000041 S00 L00000000 LL LL LL", "GPS", seconds - 9,
                   seconds, fraction, seconds, fraction | 0x3fffff, seconds, fraction | 0x7fffff);
    pg_conversation_udp(talk, PG_SERVER);
}

void pg_demo_syslog(pg_conversation *talk) {
    static const char *const lines[] = {
        "systemd[1]: Started Session of user build.",
        "sshd[2214]: Accepted publickey for deploy from 198.51.100.24 port 50412 ssh2",
        "CRON[8841]: (root) CMD (run-parts /etc/cron.hourly)",
        "kernel: nfs: server storage.lab.example OK",
        "smartd[702]: Device: /dev/sda [SAT], SMART Usage Attribute: 194 Temperature_Celsius changed to 36",
    };
    const uint32_t host = pg_conversation_roll(talk, 4, 12), seconds = (uint32_t)(talk->at / 1000000);
    pg_conversation_meet(talk, PG_LAB(host), PG_MONITOR, 514);
    pg_conversation_resume(talk, host, 0, 0);
    pg_payload_print(&talk->body, "<30>Jun  3 09:%02u:%02u node%u %s", seconds / 60, seconds % 60, host,
                     PG_CONVERSATION_PICK(talk, lines));
    pg_conversation_udp(talk, PG_CLIENT);
}

/* The monitor reads a switch's ifInOctets, a port at a time, on the management VLAN. */
void pg_demo_snmp(pg_conversation *talk) {
    pg_conversation_meet(talk, PG_MONITOR, PG_LAB(250 + talk->number % 4), 161);
    talk->vlan = 99;
    for (uint32_t port = 1; port <= 6; port++) {
        const uint32_t id = pg_conversation_roll(talk, 1 << 24, INT32_MAX);
        pg_payload_put(&talk->body,
                       "30(020101 04(S) a0(02(L) 020100 020100 30(30(06(2b060102010202010a B) 0500))))",
                       "public", id, port);
        pg_conversation_udp(talk, PG_CLIENT);
        pg_conversation_pause(talk, 1000, 4000);
        pg_payload_put(&talk->body,
                       "30(020101 04(S) a2(02(L) 020100 020100 30(30(06(2b060102010202010a B) 41(L)))))",
                       "public", id, port, (port << 26) + (uint32_t)(talk->at / 4));
        pg_conversation_udp(talk, PG_SERVER);
        pg_conversation_turn(talk);
    }
}

/* The knocks that reach every public address. */
void pg_demo_stray(pg_conversation *talk) {
    static const uint16_t ports[] = {23,   3389, 1433, 5900, 25,  21,    3306,
                                     8291, 5555, 2323, 135,  110, 27017, 11211};
    const uint32_t stranger = PG_INTERNET(pg_conversation_roll(talk, 130, 239));
    const uint32_t target = PG_LAB(pg_conversation_roll(talk, 4, 79));
    pg_conversation_meet(talk, stranger, target, PG_CONVERSATION_PICK(talk, ports));
    pg_conversation_tcp(talk, PG_CLIENT, PG_TCP_SYN);
    pg_conversation_pause(talk, 80, 400);
    talk->sequences[PG_SERVER] = 0;
    pg_conversation_tcp(talk, PG_SERVER, PG_TCP_RST | PG_TCP_ACK);
}
