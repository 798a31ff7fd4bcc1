/* History lists only the heaviest conversations. The totals of hosts and services say whose the rest is, so
 * that a flood or a scan made of small ones still has its victim and its service. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "collector_private.h"
#include "portglow/packet/services.h"

enum { MOST_NODES = PG_CONVERSATION_ROWS + PG_SIDES * PG_HOST_ROWS, TOP_SERVICES = 12, BUCKETS_A_STEP = 512 };
_Static_assert(MOST_NODES <= UINT8_MAX, "a row has a byte for each of its nodes");

typedef struct node_list {
    uint32_t count;
    uint64_t left; /* of the unlisted amount, what no node has yet */
    pg_flow_node nodes[MOST_NODES];
    uint64_t flood_packets[MOST_NODES]; /* of a service, in buckets where it is_flood */
} node_list;

pg_service pg_conversation_service(const pg_conversation_info *conversation) {
    const bool has_ports = conversation->transport != PG_TRANSPORT_NONE;
    return (pg_service){conversation->transport,
                        has_ports ? conversation->server_port : conversation->protocol};
}

pg_label pg_service_label(pg_service service) {
    static const char *const protocols[UINT8_MAX + 1] = {[IPPROTO_ICMP] = "icmp",
                                                         [IPPROTO_IGMP] = "igmp",
                                                         [IPPROTO_IPIP] = "ip in ip",
                                                         [IPPROTO_TCP] = "tcp, no ports",
                                                         [IPPROTO_UDP] = "udp, no ports",
                                                         [IPPROTO_IPV6] = "ipv6 in ip",
                                                         [IPPROTO_GRE] = "gre",
                                                         [IPPROTO_ESP] = "esp",
                                                         [IPPROTO_ICMPV6] = "icmpv6",
                                                         [89] = "ospf",
                                                         [IPPROTO_PIM] = "pim",
                                                         [112] = "vrrp",
                                                         [IPPROTO_SCTP] = "sctp, no ports"};
    const bool has_ports = service.transport != PG_TRANSPORT_NONE;
    const char *name =
        has_ports ? pg_service_name(service.transport, service.number) : protocols[service.number];
    return name ? pg_format("%s", name)
                : pg_format("%s %u", has_ports ? pg_transport_name(service.transport) : "protocol",
                            service.number);
}

const char *pg_machine_label(const pg_machine *machine, pg_label *room) {
    if (*machine->name)
        return machine->name;
    *room = pg_address_text(&machine->address);
    return room->text;
}

int32_t pg_flow_diagram_find(const pg_flow_diagram *diagram, pg_flow_column column,
                             const pg_address *address) {
    for (uint32_t at = 0; at < diagram->count[column]; at++)
        if (pg_address_same(&diagram->nodes[column][at].machine.address, address))
            return (int32_t)at;
    return -1;
}

static bool is_same(pg_flow_column column, const pg_flow_node *one, const pg_flow_node *other) {
    if (column == PG_FLOW_SERVICE)
        return pg_service_same(one->service, other->service);
    if (column == PG_FLOW_REMOTE && (*one->machine.name || *other->machine.name))
        return strcmp(one->machine.name, other->machine.name) == 0;
    return pg_address_same(&one->machine.address, &other->machine.address);
}

/* Adds it where it is new. */
static uint32_t place_of(node_list *list, pg_flow_column column, const pg_flow_node *key) {
    uint32_t at = 0;
    while (at < list->count && !is_same(column, &list->nodes[at], key))
        at++;
    if (at == list->count)
        list->nodes[list->count++] = *key;
    list->nodes[at].several_addresses |=
        !pg_address_same(&list->nodes[at].machine.address, &key->machine.address);
    return at;
}

static const pg_machine *end_of(const pg_conversation_row *row, pg_flow_column column) {
    return column == PG_FLOW_LOCAL ? &row->local : &row->remote;
}

uint64_t pg_conversation_row_sent(const pg_conversation_row *row, pg_flow_column column, pg_unit unit) {
    const bool serves = row->serves == (column == PG_FLOW_LOCAL);
    return pg_flow_amount(serves ? row->conversation.from_server : row->conversation.from_client, unit);
}

static void add_row(node_list *lists, pg_conversation_row *row, pg_unit unit) {
    const uint64_t amount = pg_flow_amount(row->conversation.total, unit);
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++) {
        pg_flow_node key = {.service = pg_conversation_service(&row->conversation)};
        if (column != PG_FLOW_SERVICE)
            key.machine = *end_of(row, column);
        row->nodes[column] = (uint8_t)place_of(&lists[column], column, &key);
        pg_flow_node *node = &lists[column].nodes[row->nodes[column]];
        node->amount += amount;
        node->error += pg_flow_amount(row->conversation.error, unit);
        node->sent += pg_conversation_row_sent(row, column, unit);
        node->received = node->amount - node->sent;
    }
}

/* Returns how much of it there was room for. */
static uint64_t add_unlisted(node_list *list, pg_flow_node *node, uint64_t amount) {
    amount = PG_MIN(amount, list->left);
    list->left -= amount;
    node->amount += amount;
    node->unlisted += amount;
    return amount;
}

/* What the lists of senders and receivers have of a host, and the listed conversations of it at each end. */
typedef struct host_share {
    const pg_host_row *row;
    uint64_t unlisted[PG_SIDES], error;
    uint64_t listed[PG_FLOW_COLUMNS];
    uint32_t nodes[PG_FLOW_COLUMNS]; /* those of its busiest conversations, where it has any */
} host_share;

static const pg_host_row *find_host(const pg_conversation_data *data, pg_side side,
                                    const pg_address *address) {
    for (const pg_host_row *row = data->hosts[side]; row < data->hosts[side] + data->host_count[side]; row++)
        if (pg_address_same(&row->host.address, address))
            return row;
    return NULL;
}

static host_share share_of(const pg_conversation_data *data, const pg_host_row *host) {
    const pg_address *address = &host->host.address;
    host_share share = {.row = host};
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_host_row *row = find_host(data, side, address);
        if (!row)
            continue;
        share.unlisted[side] = pg_flow_amount(row->host.counter, data->unit);
        share.error += pg_flow_amount((pg_counter){row->host.error, row->host.byte_error}, data->unit);
    }
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        for (pg_flow_column end = PG_FLOW_LOCAL; end <= PG_FLOW_REMOTE; end += PG_FLOW_REMOTE) {
            if (!pg_address_same(&end_of(row, end)->address, address))
                continue;
            share.nodes[end] = share.listed[end] ? share.nodes[end] : row->nodes[end];
            share.listed[end] += pg_flow_amount(row->conversation.total, data->unit);
            for (pg_side side = 0; side < PG_SIDES; side++)
                share.unlisted[side] -=
                    PG_MIN(share.unlisted[side],
                           pg_conversation_row_sent(row, side == PG_SIDE_SRC ? end : PG_FLOW_REMOTE - end,
                                                    data->unit));
        }
    return share;
}

/* Unlisted traffic has no known peer. It goes left for a local host or a client in transit, and else right,
 * unless the host is mostly seen in the other. Where that column is full, both ends must be of one kind, and
 * this is the far one. */
static pg_flow_column column_of(const node_list *lists, const host_share *share,
                                const pg_local_networks *local, bool in_transit) {
    const pg_address *address = &share->row->host.address;
    const uint64_t unlisted = share->unlisted[PG_SIDE_SRC] + share->unlisted[PG_SIDE_DST];
    const bool is_local =
        !pg_address_is_group(address) && pg_is_local(local, address->version == 6, address->bytes);
    const bool is_client = share->listed[PG_FLOW_LOCAL] > share->listed[PG_FLOW_REMOTE];
    const pg_flow_column own = is_local || is_client ? PG_FLOW_LOCAL : PG_FLOW_REMOTE,
                         other = PG_FLOW_REMOTE - own;
    const bool overflows =
        lists[own].left < unlisted / 2 && lists[other].left >= unlisted && (is_local || in_transit);
    return overflows || share->listed[other] > share->listed[own] + unlisted ? other : own;
}

static void add_host(node_list *lists, const pg_conversation_data *data, const pg_host_row *host,
                     const pg_local_networks *local) {
    const host_share share = share_of(data, host);
    const pg_flow_column column =
        column_of(lists, &share, local, data->rows->direction == PG_DIRECTION_TRANSIT);
    node_list *list = &lists[column];
    pg_flow_node key = {.machine.address = host->host.address};
    memcpy(key.machine.name, host->name, sizeof key.machine.name);
    pg_flow_node *node =
        &list->nodes[share.listed[column] ? share.nodes[column] : place_of(list, column, &key)];
    const uint64_t sent = add_unlisted(list, node, share.unlisted[PG_SIDE_SRC]);
    const uint64_t received = add_unlisted(list, node, share.unlisted[PG_SIDE_DST]);
    node->sent += sent;
    node->received += received;
    /* What its conversations lacked is in the host's own count. */
    node->error -= PG_MIN(node->error, sent + received);
    node->error +=
        share.error + (share.unlisted[PG_SIDE_SRC] - sent) + (share.unlisted[PG_SIDE_DST] - received);
}

/* The heaviest first, each at the better of its two ranks. */
static void add_hosts(node_list *lists, const pg_conversation_data *data, const pg_local_networks *local) {
    for (uint32_t at = 0; at < PG_HOST_ROWS; at++)
        for (pg_side side = 0; side < PG_SIDES; side++) {
            if (at >= data->host_count[side])
                continue;
            const pg_side opposite = side == PG_SIDE_SRC ? PG_SIDE_DST : PG_SIDE_SRC;
            const pg_host_row *host = &data->hosts[side][at],
                              *twin = find_host(data, opposite, &host->host.address);
            if (!twin || twin >= data->hosts[opposite] + at + (opposite < side))
                add_host(lists, data, host, local);
        }
}

typedef struct service_reading {
    const pg_conversation_data *data;
    node_list *list;
    bool counted[MOST_NODES]; /* the top ones, and those of the heaviest conversations */
    pg_counter totals[MOST_NODES];
    bool partial;        /* some of the span could not be read */
    pg_bucket **buckets; /* held, to be read with the model unlocked */
    uint32_t bucket_count;
} service_reading;

static void add_run(void *context, const pg_run *run) {
    pg_counter_add(context, run->counter);
}

static void hold_bucket(void *context, const pg_bucket *bucket) {
    service_reading *self = context;
    if (self->bucket_count % BUCKETS_A_STEP == 0)
        self->buckets = (pg_bucket **)pg_realloc((void *)self->buckets, self->bucket_count + BUCKETS_A_STEP,
                                                 sizeof(pg_bucket *));
    self->buckets[self->bucket_count++] = pg_bucket_retain((pg_bucket *)bucket);
}

/* A long bucket hides a brief flood's rate, so there a tenth of the traffic will do. */
static bool is_flood(const pg_bucket_info *info, uint64_t packets) {
    const int64_t length = info->end - info->start;
    const uint64_t all = pg_bucket_total(info).packets;
    return packets >= (uint64_t)(length / (PG_SECOND / PG_FLOODING_PPS)) ||
           (packets >= PG_FLOODING_PPS && packets >= all / 10);
}

static void add_bucket(service_reading *self, const pg_bucket *bucket) {
    const pg_bucket_info info = pg_bucket_describe(bucket);
    const bool within =
        info.start >= self->data->from / PG_TICK * PG_TICK && info.end <= self->data->to + PG_TICK;
    self->partial |= !within || info.merged;
    for (uint32_t at = 0; within && at < self->list->count; at++) {
        const pg_service service = self->list->nodes[at].service;
        if (!self->counted[at])
            continue;
        const uint32_t key = pg_key_port(service.transport, PG_SIDE_SERVICE, service.number);
        pg_counter sum = {0};
        if (!info.merged || pg_bucket_is_exact(bucket, key, 1))
            pg_bucket_runs(bucket, key, 1, add_run, &sum);
        pg_counter_add(&self->totals[at], sum);
        if (is_flood(&info, sum.packets))
            self->list->flood_packets[at] += sum.packets;
    }
}

/* The top services join the list. Those of its heaviest that have ports are to be counted too. */
static void choose_services(service_reading *self, pg_model *model, bool by_total) {
    node_list *list = self->list;
    const pg_top_query query = {pg_transport_bits(PG_SHOW_ALL), pg_side_bits(PG_SHOW_SERVICE),
                                self->data->unit, by_total};
    pg_top tops[TOP_SERVICES];
    const uint32_t count = pg_model_top(model, &query, tops, TOP_SERVICES);
    for (const pg_top *top = tops; top < tops + count; top++)
        self->counted[place_of(list, PG_FLOW_SERVICE,
                               &(pg_flow_node){.service = {top->transport, top->port}})] = true;
    for (uint32_t at = 0; at < PG_MIN(list->count, (uint32_t)PG_FLOW_NODES); at++)
        self->counted[at] = list->nodes[at].service.transport != PG_TRANSPORT_NONE;
}

static void read_history(service_reading *self, pg_player *player) {
    const pg_conversation_data *data = self->data;
    const bool ended = pg_player_describe(player).ended;
    pg_model *model = pg_player_lock(player);
    choose_services(self, model, ended);
    /* Packing the present tick is costly, and in a long span it adds too little to be marked. */
    const bool whole = ended || data->to - data->from < 100 * PG_TICK;
    pg_model_history(model, data->from, whole ? data->to : data->to / PG_TICK * PG_TICK, hold_bucket, self);
    pg_player_unlock(player);
    for (uint32_t at = 0; at < self->bucket_count; at++) {
        add_bucket(self, self->buckets[at]);
        pg_bucket_release(self->buckets[at]);
    }
    free((void *)self->buckets);
}

static void read_totals(service_reading *self, pg_model *model) {
    choose_services(self, model, true);
    for (uint32_t at = 0; at < self->list->count; at++) {
        const pg_service service = self->list->nodes[at].service;
        if (self->counted[at])
            self->totals[at] =
                pg_model_totals(model)[pg_key_port(service.transport, PG_SIDE_SERVICE, service.number)];
    }
}

static void add_services(node_list *list, const pg_conversation_data *data, pg_player *player,
                         pg_model *selected) {
    service_reading reading = {.data = data, .list = list};
    if (selected)
        read_totals(&reading, selected);
    else
        read_history(&reading, player);
    for (uint32_t at = 0; at < list->count; at++) {
        pg_flow_node *node = &list->nodes[at];
        const uint64_t total = pg_flow_amount(reading.totals[at], data->unit);
        add_unlisted(list, node, total - PG_MIN(total, node->amount));
    }
    for (uint32_t at = 0; at < list->count; at++)
        list->nodes[at].error = reading.partial || !reading.counted[at] ? list->left : 0;
}

/* They become part of the others, but for the port of a flood that ended within the span. */
static void drop_knocked_on(node_list *list, pg_player *player, const pg_model *selected) {
    const pg_model *model = selected ? selected : pg_player_lock(player);
    for (pg_flow_node *node = list->nodes; node < list->nodes + list->count; node++)
        if (node->service.transport != PG_TRANSPORT_NONE &&
            list->flood_packets[node - list->nodes] < PG_FLOODING_PPS &&
            pg_model_is_only_knocked_on(model, node->service.transport, node->service.number))
            node->amount = 0;
    if (!selected)
        pg_player_unlock(player);
}

/* Keeps the heaviest, and tells the rows where theirs went. */
static void keep_heaviest(pg_conversation_data *data, pg_flow_column column, const node_list *list) {
    uint8_t ranks[MOST_NODES];
    for (uint32_t at = 0; at < list->count; at++) {
        const pg_flow_node *node = &list->nodes[at];
        uint32_t rank = 0;
        for (uint32_t other = 0; other < list->count; other++)
            rank += list->nodes[other].amount > node->amount ||
                    (list->nodes[other].amount == node->amount && other < at);
        ranks[at] = (uint8_t)(node->amount && rank < PG_FLOW_NODES ? rank : PG_NO_FLOW_NODE);
        if (ranks[at] == PG_NO_FLOW_NODE)
            continue;
        data->diagram.nodes[column][rank] = *node;
        data->diagram.nodes[column][rank].error =
            PG_MIN(node->error, data->diagram.unlisted - node->unlisted);
        data->diagram.count[column]++;
    }
    for (pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        row->nodes[column] = ranks[row->nodes[column]];
}

void pg_flow_diagram_fill(pg_conversation_data *data, const pg_collector_desc *desc, pg_model *selected) {
    pg_flow_diagram *diagram = &data->diagram;
    node_list *lists = pg_alloc(PG_FLOW_COLUMNS, sizeof *lists);
    diagram->total = diagram->unlisted = pg_flow_amount(data->total, data->unit);
    for (pg_conversation_row *row = data->rows; row < data->rows + data->count; row++) {
        add_row(lists, row, data->unit);
        diagram->unlisted -= PG_MIN(diagram->unlisted, pg_flow_amount(row->conversation.total, data->unit));
    }
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++)
        lists[column].left = diagram->unlisted;
    if (diagram->unlisted)
        add_hosts(lists, data, &pg_rules_or_default(desc->archive.rules)->local);
    add_services(&lists[PG_FLOW_SERVICE], data, desc->player, selected);
    drop_knocked_on(&lists[PG_FLOW_SERVICE], desc->player, selected);
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++)
        keep_heaviest(data, column, &lists[column]);
    free(lists);
}
