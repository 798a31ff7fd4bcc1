/* One event, from its start to its end. See docs/alerts.md. */
#pragma once

#include "portglow/base/text.h"
#include "portglow/capture/links.h"
#include "portglow/counters/counters.h"
#include "portglow/counters/serialize.h"
#include "portglow/packet/mac_address.h"

/* clang-format off */
#define PG_ALERT_LIST(X) \
    X(FLOOD, "flood") \
    X(SWEEP, "sweep") \
    X(BUSY, "busy") \
    X(SILENT, "silent") \
    X(LOSS, "loss") \
    X(SCAN, "scan") \
    X(STORM, "storm") \
    X(LINK, "link")

/* What a flood is made of. */
#define PG_VECTOR_LIST(X) \
    X(NONE, NULL) \
    X(SYN, "syn") \
    X(SYN_ACK, "syn-ack") \
    X(REFLECTION, "reflection") \
    X(FRAGMENTS, "fragments") \
    X(UDP, "udp") \
    X(TCP, "tcp") \
    X(ICMP, "icmp")
/* clang-format on */

/* Saved state holds these numbers: add new ones at the end. */
#define PG_ENUMERATE(id, name) PG_ALERT_##id,
typedef enum pg_alert_kind { PG_ALERT_LIST(PG_ENUMERATE) PG_ALERT_KINDS } pg_alert_kind;
#undef PG_ENUMERATE
#define PG_ENUMERATE(id, name) PG_VECTOR_##id,
typedef enum pg_vector { PG_VECTOR_LIST(PG_ENUMERATE) PG_VECTORS } pg_vector;
#undef PG_ENUMERATE

enum { PG_ALERT_HOSTS = 5 };

#define PG_ALERT_HOLD (15 * PG_SECOND)     /* of calm, after which an alert has ended */
#define PG_BEFORE_SILENCE (10 * PG_SECOND) /* whose packets show who has stopped */

typedef struct pg_alert_host {
    char address[48]; /* empty in unused rows, which come last */
    uint64_t packets;
} pg_alert_host;

/* Whose an event is. Each is zero where there is no single one. */
typedef struct pg_parties {
    pg_address victim, culprit;
    pg_address mac; /* of a storm's sender, which is its culprit where it has no IP address */
} pg_parties;

typedef struct pg_alert {
    uint64_t id; /* counts from 1, and on across restarts with saved state */
    pg_alert_kind kind;
    bool open;          /* still going on: `end` is its last sign so far */
    bool muted;         /* by a mute that came after it was raised */
    int64_t start, end; /* on the capture's clock */
    int64_t raised;     /* when it was noticed */
    int64_t stamp;      /* of `start` */

    pg_transport transport; /* PG_TRANSPORT_NONE for loss, a link, and a storm with no IP header */
    bool has_port;          /* false for sweeps, loss, links, and whatever no one port carries */
    pg_side side;           /* the service, unless the port is not the server's */
    uint32_t port;
    pg_vector vector;     /* of a flood */
    pg_dst_type dst_type; /* of a storm: broadcast or multicast */
    pg_network network;   /* of a storm */
    uint32_t protocol;    /* the IP protocol or else the EtherType, where nothing above names it; or 0 */
    char link[PG_LINK_NAME_SIZE];   /* of a link alert */
    char probe[PG_PROBE_NAME_SIZE]; /* that raised it, where a wall only relays it; or empty */
    uint64_t probe_key;             /* tells it from that probe's others */
    bool unannounced;               /* it is from before the wall first started, and has gone to no output */

    /* Packets a second; for a sweep, ports a second; for a scan, hosts. `rate` is of the last second. */
    float rate, peak, normal;
    float bits, peak_bits; /* a second, as of `rate` and of `peak`; 0 where they are not known */
    pg_counter total; /* over the event; for loss, the packets lost; for a sweep or a scan, what was tried */
    uint64_t senders; /* of a flood, as an estimate */
    char text[160];   /* "SYN flood on https: 23.0 kpps, 11.0 Mbit/s, from about 37,000 senders" */

    /* These two are personal, and no other field holds an address. */
    pg_parties parties;
    pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]; /* most packets first, filled in soon after it is raised */
    char capture[64];                              /* the saved packets' file within the folder, or empty */
} pg_alert;

const char *pg_alert_kind_name(pg_alert_kind kind);
const char *pg_vector_name(pg_vector vector);    /* NULL for none */
bool pg_alert_is_probing(const pg_alert *alert); /* a sweep or a scan */
bool pg_alert_is_silence(const pg_alert *alert); /* of a service, or of a link that is silent or down */
/* Whether those parts of its `total` are what their names say. */
bool pg_alert_has_packets(const pg_alert *alert);
bool pg_alert_has_bytes(const pg_alert *alert);

/* These three are empty where there is none. */
pg_label pg_alert_victim(const pg_alert *alert);
pg_label pg_alert_culprit(const pg_alert *alert);
pg_label pg_alert_mac(const pg_alert *alert);

void pg_alert_drop_hosts(pg_alert *alert);

/* Writes or reads one, for a probe's message. Its sentence is safe to show only after the next. */
void pg_alert_transfer(pg_alert *alert, pg_serial *serial);
/* Makes one that was read from that run of a probe into the wall's. */
void pg_alert_set_probe(pg_alert *alert, const char *probe, uint64_t run);

/* The object that logs and reports hold, as a new jansson reference. */
struct json_t *pg_alert_json(const pg_alert *alert);
