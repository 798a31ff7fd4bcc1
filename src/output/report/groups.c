/* The table of counters, cut into named groups. */
#include <string.h>

#include "formats.h"
#include "portglow/counters/derived_figures.h"

#define NAME(id, name) name,
static const char *const transport_names[] = {PG_TRANSPORT_LIST(NAME)};
static const char *const dst_type_names[] = {PG_DST_TYPE_LIST(NAME)};
static const char *const direction_names[] = {PG_DIRECTION_LIST(NAME)};
static const char *const signature_names[] = {PG_SIGNATURE_LIST(NAME)};
static const char *const reason_names[] = {PG_REASON_LIST(NAME)};
#undef NAME
static const char *const network_names[] = {"ipv4", "ipv6", "other"};
static const char *const other_network_names[] = {"arp"};
static const char *const class_names[PG_CLASSES] = {"system", "user", "dynamic"};
static const char *const flag_names[] = {"fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"};

enum { FLAG_SETS = 256 };

typedef struct visitor {
    void (*visit)(void *context, const pg_group *group);
    void *context;
} visitor;

static void named(visitor to, const char *section, const pg_counter *counters, const char *const *names,
                  uint32_t count) {
    to.visit(to.context,
             &(pg_group){.section = section, .counters = counters, .count = count, .names = names});
}

static void numbered(visitor to, const char *section, const pg_counter *counters, uint32_t count) {
    to.visit(to.context,
             &(pg_group){.section = section, .counters = counters, .count = count, .sparse = true});
}

static void visit_ports(visitor to, const pg_counter *totals, pg_transport transport, pg_side side) {
    to.visit(to.context, &(pg_group){.section = "ports",
                                     .transport = pg_transport_name(transport),
                                     .side = pg_side_name(side),
                                     .counters = totals + pg_key_port(transport, side, 0),
                                     .count = PG_PORTS,
                                     .sparse = true});
}

static void visit_classes(visitor to, const pg_counter *totals, pg_transport transport, pg_side side) {
    pg_counter classes[PG_CLASSES];
    for (pg_port_class each = 0; each < PG_CLASSES; each++)
        classes[each] = pg_port_class_sum(totals, transport, side, each);
    to.visit(to.context, &(pg_group){.section = "port_classes",
                                     .transport = pg_transport_name(transport),
                                     .side = pg_side_name(side),
                                     .counters = classes,
                                     .count = PG_CLASSES,
                                     .names = class_names});
}

static void for_each_side(visitor to, const pg_counter *totals,
                          void (*visit)(visitor, const pg_counter *, pg_transport, pg_side)) {
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_side side = 0; side < PG_SIDES; side++)
            visit(to, totals, transport, side);
}

static void visit_services(visitor to, const pg_counter *totals) {
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        to.visit(to.context, &(pg_group){.section = "services",
                                         .transport = pg_transport_name(transport),
                                         .counters = totals + pg_key_port(transport, PG_SIDE_SERVICE, 0),
                                         .count = PG_PORTS,
                                         .sparse = true,
                                         .with_bytes = true});
}

static void visit_directions_and_vlans(visitor to, const pg_counter *totals) {
    pg_counter directions[PG_DIRECTION_NONE];
    for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++)
        directions[direction] = pg_direction_total(totals, direction);
    to.visit(to.context, &(pg_group){.section = "direction",
                                     .counters = directions,
                                     .count = PG_DIRECTION_NONE,
                                     .names = direction_names,
                                     .with_bytes = true});
    to.visit(to.context, &(pg_group){.section = "vlans",
                                     .counters = totals + PG_KEY_VLANS,
                                     .count = PG_VLAN_IDS,
                                     .sparse = true,
                                     .with_bytes = true});
}

uint32_t pg_report_links(const pg_report *report, pg_report_link links[PG_MOST_LINKS]) {
    uint32_t count = 0;
    for (uint32_t at = 0; report->links && at < report->links->count; at++) {
        const uint32_t number = report->links->by_name[at];
        const pg_report_link link = {&report->links->links[number], report->totals + pg_key_link(number, 0),
                                     pg_link_total(report->totals, number)};
        if (link.total.packets || link.status->drops.count || link.status->live)
            links[count++] = link;
    }
    return count;
}

pg_label pg_report_flag_set(uint32_t flags) {
    pg_label label = {"none"};
    size_t used = 0;
    for (uint32_t bit = 0; bit < PG_COUNT(flag_names); bit++)
        if (flags >> bit & 1)
            used += (size_t)snprintf(label.text + used, sizeof label.text - used, "%s%s", used ? "+" : "",
                                     flag_names[bit]);
    return label;
}

static void visit_flags(visitor to, const pg_counter *sets) {
    pg_counter flags[PG_COUNT(flag_names)] = {0};
    pg_label labels[FLAG_SETS];
    const char *names[FLAG_SETS];
    for (uint32_t set = 0; set < FLAG_SETS; set++) {
        labels[set] = pg_report_flag_set(set);
        names[set] = labels[set].text;
        for (uint32_t bit = 0; bit < PG_COUNT(flags); bit++)
            if (set >> bit & 1)
                pg_counter_add(&flags[bit], sets[set]);
    }
    named(to, "tcp_flags", flags, flag_names, PG_COUNT(flags));
    const pg_group group = {
        .section = "tcp_flag_sets", .counters = sets, .count = FLAG_SETS, .names = names, .sparse = true};
    to.visit(to.context, &group);
}

void pg_report_groups(const pg_counter *totals, void (*visit)(void *context, const pg_group *group),
                      void *context) {
    const visitor to = {visit, context};
    const pg_summary sum = pg_summary_of(totals);
    pg_counter networks[] = {sum.network[PG_NETWORK_IPV4], sum.network[PG_NETWORK_IPV6],
                             sum.network[PG_NETWORK_OTHER]};
    pg_counter_add(&networks[2], sum.network[PG_NETWORK_ARP]);

    named(to, "network", networks, network_names, PG_COUNT(networks));
    named(to, "other_network", &sum.network[PG_NETWORK_ARP], other_network_names, 1);
    named(to, "transport", sum.transport, transport_names, PG_TRANSPORT_NONE);
    named(to, "cast", sum.dst_type, dst_type_names, PG_DST_TYPES);
    named(to, "signatures", totals + PG_KEY_SIGNATURES, signature_names, PG_SIGNATURES);
    named(to, "not_understood", totals + PG_KEY_REASONS + 1, reason_names + 1, PG_REASONS - 1);
    visit_flags(to, totals + PG_KEY_TCP_FLAGS);
    numbered(to, "icmp_types", totals + PG_KEY_ICMP_TYPES, 256);
    numbered(to, "icmpv6_types", totals + PG_KEY_ICMPV6_TYPES, 256);
    for_each_side(to, totals, visit_classes);
    for_each_side(to, totals, visit_ports);
    numbered(to, "frame_length", totals + PG_KEY_FRAME_LENGTHS, PG_LONGEST_FRAME + 1);
    numbered(to, "udp_length", totals + PG_KEY_UDP_LENGTHS, 65536);
    visit_services(to, totals);
    visit_directions_and_vlans(to, totals);
}
