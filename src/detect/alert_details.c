#include "portglow/detect/alert_details.h"

#include <stdlib.h>

#include "../query/packet_query.h"
#include "majority.h"

enum { MOST_NOTED = 4096, MOST_READ = 1 << 20 /* packets */ };
enum { ECHO_REQUEST = 8, ECHO_REQUEST_6 = 128 };

/* What is noted of each packet. The first three are addresses. */
typedef enum fact { CULPRIT, VICTIM, MAC, PORT, PROTOCOL, FACTS } fact;

typedef struct noted_packet {
    pg_address facts[FACTS]; /* a number is in the first bytes; version 0 is none */
} noted_packet;

typedef struct packet_sample {
    const pg_packet_query *query;
    const pg_alert *alert;
    uint64_t read;
    int64_t first, last; /* times of the packets that bear on the alert */
    bool client_spoke;
    uint32_t count;
    noted_packet list[MOST_NOTED];
} packet_sample;

static pg_address fact_of(uint32_t number) {
    pg_address value = {.version = UINT8_MAX};
    memcpy(value.bytes, &number, sizeof number);
    return value;
}

static uint32_t number_in(pg_address value) {
    uint32_t number;
    memcpy(&number, value.bytes, sizeof number);
    return number;
}

static bool bears_on(const pg_alert *alert, const pg_decoded *packet) {
    if (packet->transport != alert->transport)
        return false;
    if (alert->kind == PG_ALERT_STORM)
        return packet->dst_type == alert->dst_type && packet->network == alert->network;
    if (alert->kind == PG_ALERT_FLOOD)
        return packet->detail == (packet->transport == PG_TRANSPORT_ICMP ? ECHO_REQUEST : ECHO_REQUEST_6);
    return packet->has_ports && packet->port[PG_SIDE_SERVICE] == alert->port;
}

static void note(packet_sample *self, const uint8_t *bytes, pg_descriptor descriptor,
                 const pg_decoded *packet) {
    const pg_alert *alert = self->alert;
    pg_address *const facts = memset(&self->list[self->count], 0, sizeof *self->list);
    const bool from_server = alert->kind == PG_ALERT_BUSY && packet->port[PG_SIDE_DST] != alert->port;
    self->client_spoke |= !from_server;
    if (packet->addresses != PG_ABSENT) {
        pg_address_read(&facts[from_server ? VICTIM : CULPRIT], bytes, packet, PG_SIDE_SRC);
        pg_address_read(&facts[from_server ? CULPRIT : VICTIM], bytes, packet, PG_SIDE_DST);
    }
    if (packet->mac[PG_SIDE_SRC] != PG_ABSENT)
        facts[MAC] = pg_mac_address(bytes + packet->mac[PG_SIDE_SRC]);
    if (packet->has_ports)
        facts[PORT] = fact_of(packet->port[PG_SIDE_DST]);
    const uint32_t protocol = packet->transport == PG_TRANSPORT_NONE
                                  ? pg_ethertype_of(bytes, descriptor, packet)
                                  : packet->protocol;
    facts[PROTOCOL] = fact_of(protocol);
    self->count += alert->kind != PG_ALERT_FLOOD || pg_address_same(&facts[VICTIM], &alert->parties.victim) ||
                   pg_address_same(&facts[CULPRIT], &alert->parties.victim);
}

/* Counters know its times only to the tick. */
static bool is_brief_storm(const pg_alert *alert) {
    return alert->kind == PG_ALERT_STORM && alert->end - alert->start < PG_SECOND;
}

static bool note_batch(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    packet_sample *self = context;
    for (uint32_t at = 0; at < batch->count; at++) {
        if (self->read++ == MOST_READ || (self->count == MOST_NOTED && !is_brief_storm(self->alert)))
            return pg_fail(error, "that is enough");
        const uint8_t *bytes = batch->bytes + batch->descriptors[at].offset;
        const pg_decoded packet = pg_packet_query_decode(self->query, bytes, batch->descriptors[at]);
        if (!bears_on(self->alert, &packet))
            continue;
        self->first = PG_MIN(self->first, batch->times[at]);
        self->last = PG_MAX(self->last, batch->times[at]);
        if (self->count < MOST_NOTED)
            note(self, bytes, batch->descriptors[at], &packet);
    }
    return true;
}

/* Of version 0 where the packets disagree. */
static pg_address common_fact(const packet_sample *self, fact which) {
    pg_majority majority = {0};
    pg_address common = {0};
    for (pg_majority_pass pass = 0; pass < PG_MAJORITY_PASSES; pass++)
        for (const noted_packet *each = self->list; each < self->list + self->count; each++) {
            uint64_t words[2];
            memcpy(words, each->facts[which].bytes, sizeof words);
            pg_majority_add(&majority, pass, words[0], words[1], 1);
            if (memcmp(words, majority.value, sizeof words) == 0)
                common = each->facts[which];
        }
    return pg_majority_stands(&majority) ? common : (pg_address){0};
}

static void time_storm(const packet_sample *self, pg_alert *alert) {
    const float faster =
        (float)(alert->end - alert->start) / (float)PG_MAX(self->last - self->first, PG_MILLISECOND);
    alert->stamp += self->first - alert->start;
    alert->start = self->first;
    alert->end = self->last;
    alert->rate *= faster;
    alert->bits *= faster;
    alert->peak *= faster;
    alert->peak_bits *= faster;
}

static void identify_storm(const packet_sample *self, pg_alert *alert) {
    const pg_address port = common_fact(self, PORT), sender = common_fact(self, CULPRIT);
    /* A machine that is asking for an address sends from zero. */
    if (memcmp(sender.bytes, (pg_address){0}.bytes, sizeof sender.bytes) != 0)
        alert->parties.culprit = sender;
    alert->parties.mac = common_fact(self, MAC);
    alert->has_port = port.version;
    alert->side = PG_SIDE_DST;
    alert->port = number_in(port);
    alert->protocol = number_in(common_fact(self, PROTOCOL));
    if (is_brief_storm(alert) && self->read <= MOST_READ && !self->query->dropped)
        time_storm(self, alert);
}

/* The supposed victim may be the one that asks. Where it asks many, it is a monitor, and nobody is flooded.
 */
static bool identify_pinger(const packet_sample *self, pg_alert *alert) {
    const pg_address pinger = common_fact(self, CULPRIT);
    if (self->count * 10 < PG_MIN(alert->total.packets, (uint64_t)MOST_NOTED) ||
        !pg_address_same(&pinger, &alert->parties.victim))
        return true;
    alert->parties = (pg_parties){.victim = common_fact(self, VICTIM), .culprit = pinger};
    return alert->parties.victim.version;
}

bool pg_alert_identify(void *archive, pg_alert *alert, int64_t from, int64_t to) {
    const pg_packet_query query = pg_packet_query_take(archive, &(pg_selection){0}, from, to);
    packet_sample *self = pg_alloc(1, sizeof *self);
    self->query = &query;
    self->alert = alert;
    self->first = INT64_MAX;
    /* The player reports a damaged file; what could be read still stands. */
    pg_packet_query_scan(&query, &(pg_query_scan){0},
                         (pg_batch_consumer){.context = self, .consume = note_batch}, &(pg_error){0});
    pg_packet_range_destroy(query.range);
    const bool stands = alert->kind != PG_ALERT_FLOOD || identify_pinger(self, alert);
    if (alert->kind == PG_ALERT_STORM && self->count)
        identify_storm(self, alert);
    /* A client that sent nothing is not to blame. */
    if (alert->kind == PG_ALERT_BUSY)
        alert->parties = (pg_parties){.victim = common_fact(self, self->client_spoke ? VICTIM : CULPRIT),
                                      .culprit = common_fact(self, self->client_spoke ? CULPRIT : VICTIM)};
    free(self);
    return stands;
}
