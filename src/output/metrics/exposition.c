/* The Prometheus text format, version 0.0.4. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "counters.h"
#include "portglow/base/text.h"
#include "portglow/base/timing.h"
#include "portglow/counters/derived_figures.h"

typedef struct unit {
    const char *name, *word;
    bool bytes;
} unit;

static const unit units[] = {{"packets", "Packets", false}, {"bytes", "Bytes", true}};

static uint64_t amount(pg_counter counter, const unit *in) {
    return in->bytes ? counter.bytes : counter.packets;
}

static void heading(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP portglow_%s %s\n# TYPE portglow_%s %s\n", name, help, name, type);
}

static void sample(FILE *out, const char *name, const char *label, const char *value, uint64_t number) {
    if (label)
        fprintf(out, "portglow_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, value, number);
    else
        fprintf(out, "portglow_%s %" PRIu64 "\n", name, number);
}

/* Returns the metric's name, such as "network_packets_total". */
static pg_label counter_heading(FILE *out, const char *prefix, const unit *in, const char *of) {
    const pg_label name = pg_format("%s%s_total", prefix, in->name);
    char help[160];
    snprintf(help, sizeof help, "%s %s.", in->word, of);
    heading(out, name.text, "counter", help);
    return name;
}

static void write_protocols(FILE *out, const pg_summary *summary, const unit *in) {
    pg_label name = counter_heading(out, "", in, "counted");
    sample(out, name.text, NULL, NULL, amount(summary->all, in));
    name = counter_heading(out, "network_", in, "by network protocol");
    for (pg_network network = 0; network < PG_NETWORKS; network++)
        sample(out, name.text, "network", pg_network_name(network), amount(summary->network[network], in));
    name = counter_heading(out, "transport_", in, "by transport protocol; none has no IP header");
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        sample(out, name.text, "transport", pg_transport_name(transport),
               amount(summary->transport[transport], in));
    name = counter_heading(out, "cast_", in, "by the kind of their link's destination address");
    for (pg_dst_type type = 0; type < PG_DST_TYPES; type++)
        sample(out, name.text, "cast", pg_dst_type_name(type), amount(summary->dst_type[type], in));
}

static void write_sides(FILE *out, const char *name, pg_transport transport, const char *port,
                        const pg_counter *sides, const unit *in) {
    for (pg_side side = 0; side < PG_PORT_SIDES; side++)
        fprintf(out, "portglow_%s{transport=\"%s\",side=\"%s\",port=\"%s\"} %" PRIu64 "\n", name,
                pg_transport_name(transport), pg_side_name(side), port, amount(sides[side], in));
}

static void write_ports(FILE *out, const pg_metrics_counters *counters, const unit *in) {
    const pg_label name = counter_heading(out, "port_", in, "by port; other is all ports with no series");
    for (const pg_port_series *series = counters->ports; series < counters->ports + counters->port_count;
         series++)
        write_sides(out, name.text, series->transport, pg_format("%" PRIu32, series->port).text,
                    series->sides, in);
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        write_sides(out, name.text, transport, "other", counters->other[transport], in);
}

static pg_counter counter_at(const pg_metrics_counters *counters, uint32_t key) {
    return counters->kinds[key - PG_KEY_PROTO_CLASSES];
}

static void write_directions(FILE *out, const pg_metrics_counters *counters, const unit *in) {
    const pg_label name = counter_heading(out, "direction_", in, "by direction; none has no IP addresses");
    for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++) {
        uint64_t sum = 0;
        for (uint32_t link = 0; link < PG_MOST_LINKS; link++)
            sum += amount(counter_at(counters, pg_key_link(link, direction)), in);
        sample(out, name.text, "direction", pg_direction_name(direction), sum);
    }
    sample(out, counter_heading(out, "fragment_", in, "in IP fragments").text, NULL, NULL,
           amount(counter_at(counters, PG_KEY_FRAGMENTS), in));
}

static void write_vlans(FILE *out, const pg_metrics_counters *counters, int64_t since, const unit *in) {
    const pg_label name =
        counter_heading(out, "vlan_", in, "by outer VLAN; other is all VLANs with no series");
    for (const pg_vlan_series *series = counters->vlans; series < counters->vlans + counters->vlan_count;
         series++)
        sample(out, name.text, "vlan", pg_format("%" PRIu32, series->vlan).text,
               series->begun > since ? 0 : amount(series->counter, in));
    sample(out, name.text, "vlan", "other", amount(counters->other_vlans, in));
}

static void write_details(FILE *out, const pg_metrics_counters *counters) {
    pg_label name =
        counter_heading(out, "not_understood_", units, "that were clipped or malformed, by reason");
    for (pg_reason reason = PG_REASON_NONE + 1; reason < PG_REASONS; reason++)
        sample(out, name.text, "reason", pg_reason_name(reason),
               counter_at(counters, PG_KEY_REASONS + reason).packets);
    name = counter_heading(out, "signature_", units, "that match a UDP signature");
    for (pg_signature signature = 0; signature < PG_SIGNATURES; signature++)
        sample(out, name.text, "signature", pg_signature_name(signature),
               counter_at(counters, PG_KEY_SIGNATURES + signature).packets);
}

static void write_lengths(FILE *out, const pg_metrics_counters *counters, uint64_t bytes) {
    heading(out, "frame_length_bytes", "histogram", "Lengths of frames on the wire.");
    uint64_t packets = 0;
    for (uint32_t bucket = 0; bucket < PG_LENGTH_BUCKETS; bucket++) {
        char bound[16] = "+Inf";
        if (bucket < PG_COUNT(pg_length_buckets))
            snprintf(bound, sizeof bound, "%" PRIu32, pg_length_buckets[bucket]);
        sample(out, "frame_length_bytes_bucket", "le", bound, packets += counters->lengths[bucket]);
    }
    sample(out, "frame_length_bytes_sum", NULL, NULL, bytes);
    sample(out, "frame_length_bytes_count", NULL, NULL, packets);
}

/* `name` has any comma that comes before it. */
static void write_label(FILE *out, const char *name, const char *value) {
    char clean[512];
    pg_text_clean(clean, sizeof clean, value);
    fprintf(out, "%s=\"", name);
    for (const char *at = clean; *at; at++)
        fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    fputc('"', out);
}

/* For a series that begins when it is first written. A pcapng may come to record drops at any time, and to
 * name another link. */
static uint64_t once_begun(int64_t *begun, uint64_t value, int64_t since, int64_t now) {
    if (!*begun)
        *begun = now;
    return *begun > since ? 0 : value;
}

static void link_sample(FILE *out, const char *name, const pg_link_status *link, const char *direction,
                        uint64_t number) {
    fprintf(out, "portglow_%s{", name);
    write_label(out, "link", link->name);
    if (direction)
        write_label(out, ",direction", direction);
    fprintf(out, "} %" PRIu64 "\n", number);
}

static void write_link_traffic(FILE *out, pg_metrics *metrics, const pg_metrics_counters *counters,
                               const pg_link_list *list, int64_t since, int64_t now) {
    for (const unit *in = units; in < units + PG_COUNT(units); in++) {
        const pg_label name = counter_heading(out, "link_", in, "by link and direction");
        for (uint32_t link = 0; link < list->count; link++)
            for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++) {
                const uint64_t value = amount(counter_at(counters, pg_key_link(link, direction)), in);
                link_sample(out, name.text, &list->links[link], pg_direction_name(direction),
                            metrics->link_was_saved[link]
                                ? value
                                : once_begun(&metrics->links_begun[link], value, since, now));
            }
    }
}

static void write_link_status(FILE *out, pg_metrics *metrics, const pg_link_list *list, int64_t since,
                              int64_t now) {
    const pg_link_status *const end = list->links + list->count;
    const pg_label name = counter_heading(out, "link_dropped_", units, "lost on a link in this run");
    for (const pg_link_status *link = list->links; link < end; link++)
        if (link->drops.known)
            link_sample(
                out, name.text, link, NULL,
                once_begun(&metrics->link_drops_begun[link - list->links], link->drops.count, since, now));
    heading(out, "link_up", "gauge", "0 while a captured interface is down or gone, or its probe is silent.");
    for (const pg_link_status *link = list->links; link < end; link++)
        if (link->live)
            link_sample(out, "link_up", link, NULL, link->state == PG_INTERFACE_UP);
    heading(out, "link_capacity_bytes_per_second", "gauge", "What a link can carry, where that is known.");
    for (const pg_link_status *link = list->links; link < end; link++)
        if (link->capacity.in) {
            link_sample(out, "link_capacity_bytes_per_second", link, "in", link->capacity.in / 8);
            link_sample(out, "link_capacity_bytes_per_second", link, "out", link->capacity.out / 8);
        }
}

static void link_seconds(FILE *out, const char *name, const pg_link_status *link, int64_t duration) {
    fprintf(out, "portglow_%s{", name);
    write_label(out, "link", link->name);
    fprintf(out, "} %.3f\n", (double)duration / PG_SECOND);
}

static void write_broker(FILE *out, const pg_link_list *list) {
    const pg_link_status *const end = list->links + list->count;
    heading(out, "broker_up", "gauge", "0 while the broker is out of reach.");
    sample(out, "broker_up", NULL, NULL, !*list->broker.trouble);
    if (list->broker.role == PG_ROLE_PROBE) {
        heading(out, "backlog_bytes", "gauge", "Counts that the broker has yet to take.");
        sample(out, "backlog_bytes", NULL, NULL, list->broker.backlog);
        return;
    }
    heading(out, "refused_messages_total", "counter", "Messages that were damaged, foreign or too new.");
    sample(out, "refused_messages_total", NULL, NULL, list->broker.refused);
    heading(out, "link_lag_seconds", "gauge", "The age of the latest counts of a probe's link.");
    for (const pg_link_status *link = list->links; link < end; link++)
        if (link->remote)
            link_seconds(out, "link_lag_seconds", link, link->lag);
    heading(out, "link_clock_offset_seconds", "gauge", "How far the clock of a link's probe is ahead.");
    for (const pg_link_status *link = list->links; link < end; link++)
        if (link->remote)
            link_seconds(out, "link_clock_offset_seconds", link, link->clock_offset);
}

static void write_links(FILE *out, pg_metrics *metrics, const pg_metrics_counters *counters, int64_t since,
                        int64_t now) {
    pg_link_list *list = pg_alloc(1, sizeof *list);
    pg_link_table_read(metrics->desc.links, metrics->desc.source, PG_ALL_THAT_WAS_READ, list);
    write_link_traffic(out, metrics, counters, list, since, now);
    write_link_status(out, metrics, list, since, now);
    if (list->broker.role != PG_ROLE_NONE)
        write_broker(out, list);
    free(list);
}

/* A link's drops are its own figure, since ticks wait for a thread that is held up. */
static void write_probe(FILE *out, pg_metrics *metrics, uint64_t earlier_drops, int64_t since, int64_t now) {
    const pg_metrics_desc *desc = &metrics->desc;
    pg_source_status status = {0};
    desc->source->ops->status(desc->source, &status);
    heading(out, "info", "gauge", "The version, the input and the device that counts.");
    fputs("portglow_info{version=\"" PG_VERSION "\"", out);
    write_label(out, ",input", status.name);
    write_label(out, ",counted_on", desc->counted_on);
    fputs("} 1\n", out);
    heading(out, "input_up", "gauge", "0 while an interface is down or gone.");
    sample(out, "input_up", NULL, NULL, status.trouble[0] == '\0');
    if (status.drops_known)
        sample(out, counter_heading(out, "dropped_", units, "lost before they could be counted").text, NULL,
               NULL,
               desc->source->kind == PG_SOURCE_LIVE
                   ? earlier_drops + status.dropped
                   : once_begun(&metrics->drops_begun, status.dropped, since, now));
    heading(out, "stage_seconds_total", "counter", "Time spent in each stage, summed over threads.");
    for (pg_stage stage = 0; stage < PG_STAGES; stage++)
        fprintf(out, "portglow_stage_seconds_total{stage=\"%s\"} %.6f\n", pg_stage_name(stage),
                (double)pg_timing_total(stage) / PG_SECOND);
}

static void write_alerts(FILE *out, pg_detector_status status) {
    heading(out, "alerts_total", "counter", "Alerts raised.");
    for (pg_alert_kind kind = 0; kind < PG_ALERT_KINDS; kind++)
        sample(out, "alerts_total", "kind", pg_alert_kind_name(kind), status.raised[kind]);
    heading(out, "alerts_open", "gauge", "Alerts that are still going on.");
    for (pg_alert_kind kind = 0; kind < PG_ALERT_KINDS; kind++)
        sample(out, "alerts_open", "kind", pg_alert_kind_name(kind), status.open_by_kind[kind]);
    heading(out, "baseline_learned_ratio", "gauge", "The share of the day whose normal traffic is known.");
    fprintf(out, "portglow_baseline_learned_ratio %.4f\n", status.learned);
}

int64_t pg_metrics_write(pg_metrics *metrics, int64_t since, bool prometheus, FILE *out) {
    pthread_mutex_lock(&metrics->lock);
    const int64_t now = pg_now();
    metrics->scraped = prometheus ? now : metrics->scraped;
    for (uint32_t at = 0; at < metrics->counters.port_count; at++)
        metrics->counters.ports[at].begun = PG_MIN(metrics->counters.ports[at].begun, now);
    pg_metrics_counters *counters = pg_copy(&metrics->counters, sizeof *counters);
    const uint64_t earlier_drops = counters->dropped - metrics->dropped_in_run;
    pthread_mutex_unlock(&metrics->lock);
    for (pg_port_series *series = counters->ports; series < counters->ports + counters->port_count; series++)
        if (series->begun > since)
            memset(series->sides, 0, sizeof series->sides);

    pg_summary summary = {0};
    for (uint32_t at = 0; at < PG_COUNT(counters->kinds); at++)
        pg_summary_add(&summary, PG_KEY_PROTO_CLASSES + at, counters->kinds[at]);
    write_probe(out, metrics, earlier_drops, since, now);
    for (const unit *in = units; in < units + PG_COUNT(units); in++) {
        write_protocols(out, &summary, in);
        write_ports(out, counters, in);
        write_directions(out, counters, in);
        write_vlans(out, counters, since, in);
    }
    write_links(out, metrics, counters, since, now);
    write_lengths(out, counters, summary.all.bytes);
    write_details(out, counters);
    if (metrics->desc.detector)
        write_alerts(out, pg_detector_describe(metrics->desc.detector));
    free(counters);
    return now;
}
