/* What the decoder makes of one packet. */
#pragma once

#include "portglow/base/base.h"

enum {
    PG_SYSTEM_PORTS = 1024,  /* the ports below this are services' */
    PG_CLIENT_PORTS = 32768, /* systems give clients the ports from here up */
    PG_PORTS = 65536,
    PG_PORT_TRANSPORTS = 3 /* UDP, TCP and SCTP */
};

/* clang-format off */
#define PG_NETWORK_LIST(X) \
    X(OTHER, "other") \
    X(ARP, "arp") \
    X(IPV4, "ipv4") \
    X(IPV6, "ipv6")

/* The three with ports come first. */
#define PG_TRANSPORT_LIST(X) \
    X(UDP, "udp") \
    X(TCP, "tcp") \
    X(SCTP, "sctp") \
    X(ICMP, "icmp") \
    X(ICMPV6, "icmpv6") \
    X(OTHER, "other") \
    X(NONE, "none") /* no IP header */

/* By the link's destination address. */
#define PG_DST_TYPE_LIST(X) \
    X(UNKNOWN, "unknown") \
    X(UNICAST, "unicast") \
    X(MULTICAST, "multicast") \
    X(BROADCAST, "broadcast")

/* By whether the source and the destination are local: neither, the second, the first, both. */
#define PG_DIRECTION_LIST(X) \
    X(TRANSIT, "transit") \
    X(IN, "in") \
    X(OUT, "out") \
    X(LOCAL, "local") \
    X(NONE, "none") /* no IP addresses */

#define PG_SIGNATURE_LIST(X) \
    X(SKYPE_V2, "skype_v2") \
    X(IKE_NATT, "ike_natt") \
    X(NATT_KEEPALIVE, "natt_keepalive") \
    X(ESP_IN_UDP, "esp_in_udp")

/* Why a packet was not understood to its end. "Clipped" is the capture's doing, "malformed" the sender's. */
#define PG_REASON_LIST(X) \
    X(NONE, "none") \
    X(LINK_UNKNOWN, "link_unknown") \
    X(LINK_CLIPPED, "link_clipped") \
    X(LINK_MALFORMED, "link_malformed") \
    X(LINK_ENCRYPTED, "link_encrypted") \
    X(IP_CLIPPED, "ip_clipped") \
    X(IP_MALFORMED, "ip_malformed") \
    X(TRANSPORT_CLIPPED, "transport_clipped") \
    X(TRANSPORT_MALFORMED, "transport_malformed") \
    X(TUNNEL_CLIPPED, "tunnel_clipped") \
    X(TOO_DEEP, "too_deep")
/* clang-format on */

#define PG_ENUMERATE(id, name) PG_NETWORK_##id,
typedef enum pg_network { PG_NETWORK_LIST(PG_ENUMERATE) PG_NETWORKS } pg_network;
#undef PG_ENUMERATE
#define PG_ENUMERATE(id, name) PG_TRANSPORT_##id,
typedef enum pg_transport { PG_TRANSPORT_LIST(PG_ENUMERATE) PG_TRANSPORTS } pg_transport;
#undef PG_ENUMERATE
#define PG_ENUMERATE(id, name) PG_DST_TYPE_##id,
typedef enum pg_dst_type { PG_DST_TYPE_LIST(PG_ENUMERATE) PG_DST_TYPES } pg_dst_type;
#undef PG_ENUMERATE
#define PG_ENUMERATE(id, name) PG_DIRECTION_##id,
typedef enum pg_direction { PG_DIRECTION_LIST(PG_ENUMERATE) PG_DIRECTIONS } pg_direction;
#undef PG_ENUMERATE
#define PG_ENUMERATE(id, name) PG_SIGNATURE_##id,
typedef enum pg_signature { PG_SIGNATURE_LIST(PG_ENUMERATE) PG_SIGNATURES } pg_signature;
#undef PG_ENUMERATE
#define PG_ENUMERATE(id, name) PG_REASON_##id,
typedef enum pg_reason { PG_REASON_LIST(PG_ENUMERATE) PG_REASONS } pg_reason;
#undef PG_ENUMERATE

/* A packet has two sides. Its ports are counted under both, and a third time under the server's. */
typedef enum pg_side {
    PG_SIDE_SRC,
    PG_SIDE_DST,
    PG_SIDES,
    PG_SIDE_SERVICE = PG_SIDES,
    PG_PORT_SIDES
} pg_side;

/* For each UDP port, the pg_header that starts its payload; 0 where the port is no tunnel's. */
typedef struct pg_tunnel_ports {
    uint8_t header[PG_PORTS];
} pg_tunnel_ports;

/* Which headers count: the outer ones where this is NULL, and otherwise those inside the tunnels, found by
 * these ports. The table must outlive its users and never change. A GPU is given a copy. */
typedef const pg_tunnel_ports *pg_tunnels;
#define PG_TUNNELS_OUTER ((pg_tunnels)NULL)
#define PG_TUNNELS_INNER (&pg_standard_tunnel_ports)

#define PG_ABSENT UINT32_MAX

enum { PG_TCP_FIN = 0x01, PG_TCP_SYN = 0x02, PG_TCP_RST = 0x04, PG_TCP_PSH = 0x08, PG_TCP_ACK = 0x10 };

/* Offsets count from the packet's first byte; whatever they point to was captured whole. */
typedef struct pg_decoded {
    pg_network network;
    pg_transport transport;
    pg_dst_type dst_type;
    pg_reason reason;
    uint32_t signatures; /* a bit for each pg_signature */
    bool has_ports;
    bool fragment;     /* the counted IP header is a fragment's */
    uint32_t protocol; /* the number of the last IP protocol reached */
    uint32_t port[PG_PORT_SIDES];
    uint32_t detail;        /* UDP length field, TCP flag byte or ICMP type; or PG_ABSENT */
    uint32_t vlan;          /* outermost VLAN id, or PG_ABSENT */
    uint32_t mac[PG_SIDES]; /* offsets of the outermost MAC addresses, or PG_ABSENT */
    uint32_t addresses;     /* offset of the source IP address, which the destination follows; or PG_ABSENT */
    uint32_t tcp_header;    /* its offset, where `detail` is its flag byte */
    uint32_t payload;       /* offset of the TCP or UDP payload */
    uint32_t payload_length; /* as far as captured; 0 where there is none */
    uint32_t reach;          /* the decoder read no byte at or past this offset */

    /* These and port[PG_SIDE_SERVICE] are left to pg_rules_apply. */
    pg_direction direction;
    uint32_t interface;
    uint32_t places[PG_SIDES]; /* see pg_address_place; 0 where addresses are not counted */
    bool length_by_direction;  /* as in the rules */
} pg_decoded;

PG_BEGIN_C

extern const pg_tunnel_ports pg_standard_tunnel_ports;

/* Applies a setting such as "vxlan=4790". The error says what a setting looks like. */
bool pg_tunnel_ports_set(pg_tunnel_ports *ports, const char *setting, pg_error *error);

const char *pg_network_name(pg_network network);
const char *pg_transport_name(pg_transport transport);
const char *pg_dst_type_name(pg_dst_type dst_type);
const char *pg_signature_name(pg_signature signature);
const char *pg_reason_name(pg_reason reason);
const char *pg_direction_name(pg_direction direction);
const char *pg_side_name(pg_side side); /* "src", "dst" or "service" */

PG_END_C
