/* What a network says to keep itself going: addresses, names, time, logs and polls. */
#include "scripts.h"

#include <netinet/in.h>

#include "portglow/base/text.h"

#define MDNS_GROUP (PG_MULTICAST + 251)

enum { SERVERS = 14, FIRST_WORKSTATION = 20, WORKSTATIONS = 60 };

/* Of a server or a workstation. */
static pg_label machine_name(uint32_t host) {
    static const char *const servers[SERVERS] = {"router",   "resolver", "monitor", "storage", "web",
                                                 "exchange", "node7",    "node8",   "node9",   "node10",
                                                 "node11",   "node12",   "mme",     "hss"};
    static const char *const trees[] = {"alder", "birch", "cedar", "elm",  "fir",   "hazel",
                                        "larch", "maple", "oak",   "pine", "rowan", "willow"};
    static const char *const kinds[] = {"laptop", "desk", "bench", "tablet", "rig"};
    const uint32_t last = host - PG_LAN(0), place = last - FIRST_WORKSTATION;
    return last <= SERVERS
               ? pg_format("%s", servers[last - 1])
               : pg_format("%s-%s", trees[place % PG_COUNT(trees)], kinds[place / PG_COUNT(trees)]);
}

void pg_demo_arp(pg_conversation *conv) {
    const uint32_t asker = pg_conversation_workstation(conv),
                   owner = PG_LAN(pg_conversation_skewed(conv, 1, 12));
    pg_conversation_set_ends(conv, asker, PG_BROADCAST, 0);
    pg_payload_put(&conv->payload, "0001 0800 06 04 0001");
    pg_conversation_put_mac(conv, asker);
    pg_payload_put(&conv->payload, "L Z L", asker, 6, owner);
    pg_conversation_ethernet(conv, PG_CLIENT, 0x0806);

    pg_conversation_set_ends(conv, asker, owner, 0);
    pg_conversation_await_reply(conv);
    pg_payload_put(&conv->payload, "0001 0800 06 04 0002");
    pg_conversation_put_mac(conv, owner);
    pg_payload_put(&conv->payload, "L", owner);
    pg_conversation_put_mac(conv, asker);
    pg_payload_put(&conv->payload, "L", asker);
    pg_conversation_ethernet(conv, PG_SERVER, 0x0806);
}

void pg_demo_neighbour(pg_conversation *conv) {
    pg_conversation_set_ends(conv, pg_conversation_workstation(conv), PG_ROUTER, 0);
    conv->ipv6 = true;
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, side == PG_CLIENT ? "87 00 0000 00000000" : "88 00 0000 c0000000");
        pg_conversation_put_ipv6(conv, PG_ROUTER);
        pg_conversation_ip(conv, side, IPPROTO_ICMPV6);
        pg_conversation_await_reply(conv);
    }
}

void pg_demo_ping(pg_conversation *conv) {
    pg_conversation_set_ends(conv, PG_MONITOR, PG_LAN(20 + conv->number % 60), 0);
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "B 00 0000 0517 W Z", side == PG_CLIENT ? 8 : 0, conv->number, 56);
        pg_conversation_ip(conv, side, IPPROTO_ICMP);
        pg_conversation_await_reply(conv);
    }
}

static void ask_resolver(pg_conversation *conv, const char *name, uint32_t address, bool for_ipv6) {
    const uint32_t id = pg_conversation_random(conv, 0, 65535), type = for_ipv6 ? 28 : 1;
    const uint32_t answers = pg_conversation_skewed(conv, 1, 4),
                   lifetime = pg_conversation_random(conv, 20, 3600);
    pg_payload_put(&conv->payload, "W 0100 0001 0000 0000 0000 N W 0001", id, name, type);
    pg_conversation_udp(conv, PG_CLIENT);
    conv->at += pg_conversation_skewed(conv, 200, 40000);
    pg_payload_put(&conv->payload, "W 8180 0001 W 0000 0000 N W 0001", id, answers, name, type);
    for (uint32_t answer = 0; answer < answers; answer++) {
        pg_payload_put(&conv->payload, "c00c W 0001 L W", type, lifetime, for_ipv6 ? 16 : 4);
        for_ipv6 ? pg_conversation_put_ipv6(conv, address + answer)
                 : pg_payload_put(&conv->payload, "L", address + answer);
    }
    pg_conversation_udp(conv, PG_SERVER);
}

void pg_demo_look_up(pg_conversation *conv, uint32_t client, const char *name, uint32_t address) {
    pg_conversation_set_ends(conv, client, PG_RESOLVER, 53);
    ask_resolver(conv, name, address, conv->ipv6);
}

void pg_demo_dns(pg_conversation *conv) {
    uint32_t address;
    const char *name = pg_demo_site(conv, &address);
    if (pg_conversation_chance(conv, 60)) {
        pg_conversation_set_ends(conv, pg_conversation_workstation(conv), PG_RESOLVER, 53);
    } else {
        /* A resolver draws its ports from the whole range, against spoofed answers (RFC 5452). */
        pg_conversation_set_ends(conv, PG_RESOLVER, PG_INTERNET(pg_conversation_random(conv, 240, 247)), 53);
        conv->ports[PG_CLIENT] = (uint16_t)pg_conversation_random(conv, 1024, 65535);
    }
    conv->ipv6 = pg_conversation_chance(conv, 20);
    ask_resolver(conv, name, address, pg_conversation_chance(conv, 35));
}

void pg_demo_mdns(pg_conversation *conv) {
    static const char *const services[] = {"_ipp._tcp.local", "_airplay._tcp.local", "_ssh._tcp.local",
                                           "_workstation._tcp.local", "_scpi-raw._tcp.local"};
    static const char *const owners[] = {"Printer by the kitchen", "Seminar room", "Bench 3", "Oscilloscope"};
    const char *service = PG_CONVERSATION_PICK(conv, services), *owner = PG_CONVERSATION_PICK(conv, owners);
    pg_conversation_set_ends(conv, pg_conversation_workstation(conv), MDNS_GROUP, 5353);
    conv->ports[PG_CLIENT] = 5353;
    conv->ipv6 = pg_conversation_chance(conv, 40);
    pg_payload_put(&conv->payload, "0000 0000 0001 0000 0000 0000 N 000c 0001", service);
    pg_conversation_udp(conv, PG_CLIENT);
    pg_conversation_pause(conv, 20000, 120000);
    conv->hosts[PG_CLIENT] = PG_LAN(pg_conversation_random(conv, 90, 94));
    pg_payload_put(&conv->payload, "0000 8400 0000 0001 0000 0000 N 000c 0001 00001194 [(S) c00c]", service,
                   owner);
    pg_conversation_udp(conv, PG_CLIENT);
}

/* Each server and workstation in turn gives its name and both its addresses. */
void pg_demo_announcement(pg_conversation *conv) {
    const uint32_t turn = conv->number % (SERVERS + WORKSTATIONS);
    const uint32_t host = PG_LAN(turn < SERVERS ? 1 + turn : FIRST_WORKSTATION + turn - SERVERS);
    pg_conversation_set_ends(conv, host, MDNS_GROUP, 5353);
    conv->ports[PG_CLIENT] = 5353;
    pg_payload_put(&conv->payload,
                   "0000 8400 0000 0002 0000 0000 (S) N 0001 8001 00000078 [L] c00c 001c 8001 00000078 0010",
                   machine_name(host).text, "local", host);
    pg_conversation_put_ipv6(conv, host);
    pg_conversation_udp(conv, PG_CLIENT);
}

void pg_demo_ssdp(pg_conversation *conv) {
    pg_conversation_set_ends(conv, pg_conversation_workstation(conv), 0xeffffffa, 1900);
    pg_payload_print(&conv->payload, "M-SEARCH * HTTP/1.1\r\nHOST: 239.255.255.250:1900\r\n"
                                     "MAN: \"ssdp:discover\"\r\nMX: 1\r\nST: upnp:rootdevice\r\n\r\n");
    pg_conversation_udp(conv, PG_CLIENT);
}

/* Each workstation in turn renews its lease: REQUEST, then ACK. */
void pg_demo_dhcp(pg_conversation *conv) {
    const uint32_t client = PG_LAN(FIRST_WORKSTATION + conv->number % WORKSTATIONS),
                   id = pg_conversation_random(conv, 0, UINT32_MAX);
    pg_conversation_set_ends(conv, client, PG_ROUTER, 67);
    conv->ports[PG_CLIENT] = 68;
    for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
        pg_payload_put(&conv->payload, "B 01 06 00 L 0000 0000 L L Z", 1 + side, id, client,
                       side ? client : 0, 8);
        pg_conversation_put_mac(conv, client);
        pg_payload_put(&conv->payload, "Z 63825363 35(B)", 202, side ? 5 : 3);
        if (side == PG_SERVER)
            pg_payload_put(&conv->payload, "36(L) 33(00000e10) 01(ffffff00) 03(L) 06(L)", PG_ROUTER,
                           PG_ROUTER, PG_RESOLVER);
        else
            pg_payload_put(&conv->payload, "0c(S)", machine_name(client).text);
        pg_payload_put(&conv->payload, "ff Z", 299 - conv->payload.size);
        pg_conversation_udp(conv, side);
        pg_conversation_await_reply(conv);
    }
}

void pg_demo_ntp(pg_conversation *conv) {
    const uint32_t seconds = (uint32_t)(PG_DEMO_EPOCH + INT64_C(2208988800) + conv->at / 1000000);
    const uint32_t fraction = (uint32_t)(conv->at % 1000000) * 4294;
    pg_conversation_set_ends(conv, pg_conversation_workstation(conv),
                             PG_CAMPUS(pg_conversation_random(conv, 10, 12)), 123);
    pg_payload_put(&conv->payload, "23 00 06 e9 Z LL", 36, seconds, fraction);
    pg_conversation_udp(conv, PG_CLIENT);
    pg_conversation_await_reply(conv);
    pg_payload_put(&conv->payload, "24 01 06 e9 00000000 00000041 S00 L00000000 LL LL LL", "GPS", seconds - 9,
                   seconds, fraction, seconds, fraction | 0x3fffff, seconds, fraction | 0x7fffff);
    pg_conversation_udp(conv, PG_SERVER);
}

void pg_demo_syslog(pg_conversation *conv) {
    static const char *const lines[] = {
        "systemd[1]: Started Session of user build.",
        "sshd[2214]: Accepted publickey for deploy from 192.168.10.24 port 50412 ssh2",
        "CRON[8841]: (root) CMD (run-parts /etc/cron.hourly)",
        "kernel: nfs: server storage.lab.example OK",
        "smartd[702]: Device: /dev/sda [SAT], SMART Usage Attribute: 194 Temperature_Celsius changed to 36",
    };
    const uint32_t host = pg_conversation_random(conv, 4, 12), seconds = (uint32_t)(conv->at / 1000000);
    pg_conversation_set_ends(conv, PG_LAN(host), PG_MONITOR, 514);
    pg_conversation_resume(conv, host, 0, 0);
    pg_payload_print(&conv->payload, "<30>Jun  3 09:%02u:%02u node%u %s", seconds / 60, seconds % 60, host,
                     PG_CONVERSATION_PICK(conv, lines));
    pg_conversation_udp(conv, PG_CLIENT);
}

/* The monitor reads a switch's ifInOctets, a port at a time, on the management VLAN. */
void pg_demo_snmp(pg_conversation *conv) {
    pg_conversation_set_ends(conv, PG_MONITOR, PG_SWITCHES(250 + conv->number % 4), 161);
    conv->vlan = 99;
    for (uint32_t port = 1; port <= 6; port++) {
        const uint32_t id = pg_conversation_random(conv, 1 << 24, INT32_MAX);
        pg_payload_put(&conv->payload,
                       "30(020101 04(S) a0(02(L) 020100 020100 30(30(06(2b060102010202010a B) 0500))))",
                       "public", id, port);
        pg_conversation_udp(conv, PG_CLIENT);
        pg_conversation_pause(conv, 1000, 4000);
        pg_payload_put(&conv->payload,
                       "30(020101 04(S) a2(02(L) 020100 020100 30(30(06(2b060102010202010a B) 41(L)))))",
                       "public", id, port, (port << 26) + (uint32_t)(conv->at / 4));
        pg_conversation_udp(conv, PG_SERVER);
        pg_conversation_await_reply(conv);
    }
}

/* The knocks that reach every public address. */
void pg_demo_stray(pg_conversation *conv) {
    static const uint16_t ports[] = {23,   3389, 1433, 5900, 25,  21,    3306,
                                     8291, 5555, 2323, 135,  110, 27017, 11211};
    const uint32_t stranger = PG_INTERNET(pg_conversation_random(conv, 130, 239));
    const uint32_t target = PG_LAN(pg_conversation_random(conv, 4, 79));
    pg_conversation_set_ends(conv, stranger, target, PG_CONVERSATION_PICK(conv, ports));
    pg_conversation_tcp(conv, PG_CLIENT, PG_TCP_SYN);
    pg_conversation_pause(conv, 80, 400);
    conv->sequences[PG_SERVER] = 0;
    pg_conversation_tcp(conv, PG_SERVER, PG_TCP_RST | PG_TCP_ACK);
}
