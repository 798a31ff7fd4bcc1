/* History lists only the heaviest conversations. The totals of hosts and services say whose the rest is, so
 * that a flood or a scan made of small ones still has its victim and its service. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "collector_parts.h"
#include "portglow/packet/services.h"

enum { MOST_NODES = PG_CONVERSATION_ROWS + PG_SIDES * PG_HOST_ROWS, TOP_SERVICES = 12 };
_Static_assert(MOST_NODES <= UINT8_MAX, "a row has a byte for each of its nodes");

typedef struct node_list {
    uint32_t count;
    uint64_t left; /* of the unlisted amount, what no node has yet */
    pg_flow_node nodes[MOST_NODES];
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

/* A host's unlisted traffic goes to the node of its busiest conversation, or else to a new one. */
static void add_host(node_list *lists, const pg_conversation_data *data, const pg_host_row *host,
                     pg_side side, const pg_local_networks *local) {
    const pg_address *address = &host->host.address;
    uint64_t rest = pg_flow_amount(host->host.counter, data->unit);

    pg_flow_column column =
        !pg_address_is_group(address) && pg_is_local(local, address->version == 6, address->bytes)
            ? PG_FLOW_LOCAL
            : PG_FLOW_REMOTE;
    pg_flow_node *node = NULL;
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        for (pg_flow_column end = PG_FLOW_LOCAL; end <= PG_FLOW_REMOTE; end += PG_FLOW_REMOTE) {
            if (!pg_address_same(&end_of(row, end)->address, address))
                continue;
            rest -= PG_MIN(rest, pg_conversation_row_sent(
                                     row, side == PG_SIDE_SRC ? end : PG_FLOW_REMOTE - end, data->unit));
            if (!node) {
                column = end;
                node = &lists[end].nodes[row->nodes[end]];
            }
        }
    if (!node && (rest == 0 || lists[column].left == 0))
        return;
    if (!node) {
        pg_flow_node key = {.machine.address = *address};
        memcpy(key.machine.name, host->name, sizeof key.machine.name);
        node = &lists[column].nodes[place_of(&lists[column], column, &key)];
    }
    const uint64_t added = add_unlisted(&lists[column], node, rest);
    *(side == PG_SIDE_SRC ? &node->sent : &node->received) += added;
    /* What its conversations lacked is in the host's own count. */
    node->error -= PG_MIN(node->error, added);
    node->error += pg_flow_amount((pg_counter){host->host.error, host->host.byte_error}, data->unit);
}

typedef struct service_reading {
    const pg_conversation_data *data;
    const node_list *list;
    bool counted[MOST_NODES]; /* the top ones, and those of the heaviest conversations */
    pg_counter totals[MOST_NODES];
    bool partial; /* some of the span could not be read */
} service_reading;

static void add_run(void *context, const pg_run *run) {
    pg_counter_add(context, run->counter);
}

static void add_bucket(void *context, const pg_bucket *bucket) {
    service_reading *self = context;
    const pg_bucket_info info = pg_bucket_describe(bucket);
    const bool within = info.start >= self->data->from / PG_TICK * PG_TICK;
    self->partial |= !within || info.merged;
    for (uint32_t at = 0; within && at < self->list->count; at++) {
        const pg_service service = self->list->nodes[at].service;
        if (!self->counted[at])
            continue;
        const uint32_t key = pg_key_port(service.transport, PG_SIDE_SERVICE, service.number);
        if (!info.merged || pg_bucket_is_exact(bucket, key, 1))
            pg_bucket_runs(bucket, key, 1, add_run, &self->totals[at]);
    }
}

static void add_services(node_list *list, const pg_conversation_data *data, pg_player *player) {
    service_reading reading = {.data = data, .list = list};
    const bool ended = pg_player_describe(player).ended;
    const pg_top_query query = {pg_transport_bits(PG_SHOW_ALL), pg_side_bits(PG_SHOW_SERVICE), data->unit,
                                ended};
    pg_top tops[TOP_SERVICES];
    pg_model *model = pg_player_lock(player);
    const uint32_t count = pg_model_top(model, &query, tops, TOP_SERVICES);
    for (const pg_top *top = tops; top < tops + count; top++)
        reading.counted[place_of(list, PG_FLOW_SERVICE,
                                 &(pg_flow_node){.service = {top->transport, top->port}})] = true;
    for (uint32_t at = 0; at < PG_MIN(list->count, (uint32_t)PG_FLOW_NODES); at++)
        reading.counted[at] = list->nodes[at].service.transport != PG_TRANSPORT_NONE;
    pg_model_history(model, data->from, data->to, add_bucket, &reading);
    pg_player_unlock(player);
    for (uint32_t at = 0; at < list->count; at++) {
        pg_flow_node *node = &list->nodes[at];
        const uint64_t total = pg_flow_amount(reading.totals[at], data->unit);
        add_unlisted(list, node, total - PG_MIN(total, node->amount));
    }
    for (uint32_t at = 0; at < list->count; at++)
        list->nodes[at].error = reading.partial || !reading.counted[at] ? list->left : 0;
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
        data->diagram.nodes[column][rank].error = PG_MIN(node->error, list->left);
        data->diagram.count[column]++;
    }
    for (pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        row->nodes[column] = ranks[row->nodes[column]];
}

void pg_flow_diagram_fill(pg_conversation_data *data, const pg_collector_desc *desc) {
    pg_flow_diagram *diagram = &data->diagram;
    node_list *lists = pg_alloc(PG_FLOW_COLUMNS, sizeof *lists);
    diagram->total = diagram->unlisted = pg_flow_amount(data->total, data->unit);
    for (pg_conversation_row *row = data->rows; row < data->rows + data->count; row++) {
        add_row(lists, row, data->unit);
        diagram->unlisted -= PG_MIN(diagram->unlisted, pg_flow_amount(row->conversation.total, data->unit));
    }
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++)
        lists[column].left = diagram->unlisted;
    if (diagram->unlisted) {
        for (uint32_t at = 0; at < PG_HOST_ROWS; at++)
            for (pg_side side = 0; side < PG_SIDES; side++)
                if (at < data->host_count[side])
                    add_host(lists, data, &data->hosts[side][at], side,
                             &pg_rules_or_default(desc->archive.rules)->local);
        add_services(&lists[PG_FLOW_SERVICE], data, desc->player);
    }
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++)
        keep_heaviest(data, column, &lists[column]);
    free(lists);
}
