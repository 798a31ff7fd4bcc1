/* The Prometheus text format, version 0.0.4. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "counters.h"
#include "portglow/base/text.h"
#include "portglow/base/timing.h"
#include "portglow/counters/summary.h"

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

static void write_details(FILE *out, const pg_metrics_counters *counters) {
    pg_label name =
        counter_heading(out, "not_understood_", units, "that were clipped or malformed, by reason");
    for (pg_reason reason = PG_REASON_NONE + 1; reason < PG_REASONS; reason++)
        sample(out, name.text, "reason", pg_reason_name(reason),
               counters->kinds[PG_KEY_REASONS - PG_KEY_PROTO_CLASSES + reason].packets);
    name = counter_heading(out, "signature_", units, "that match a UDP signature");
    for (pg_signature signature = 0; signature < PG_SIGNATURES; signature++)
        sample(out, name.text, "signature", pg_signature_name(signature),
               counters->kinds[PG_KEY_SIGNATURES - PG_KEY_PROTO_CLASSES + signature].packets);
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

static void write_label(FILE *out, const char *name, const char *value) {
    char clean[512];
    pg_text_clean(clean, sizeof clean, value);
    fprintf(out, ",%s=\"", name);
    for (const char *at = clean; *at; at++)
        fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    fputc('"', out);
}

/* A pcapng may come to record drops at any time, and its ticks carry none. */
static uint64_t recorded_drops(pg_metrics *metrics, uint64_t dropped, int64_t since, int64_t now) {
    if (!metrics->drops_begun)
        metrics->drops_begun = now;
    return metrics->drops_begun > since ? 0 : dropped;
}

/* A link's drops are its own figure, since ticks wait for a thread that is held up. */
static void write_probe(FILE *out, pg_metrics *metrics, uint64_t earlier_drops, int64_t since, int64_t now) {
    const pg_metrics_desc *desc = &metrics->desc;
    pg_source_status status = {0};
    desc->source->ops->status(desc->source, &status);
    heading(out, "info", "gauge", "The version, the input and the device that counts.");
    fputs("portglow_info{version=\"" PG_VERSION "\"", out);
    write_label(out, "input", status.name);
    write_label(out, "counted_on", desc->counted_on);
    fputs("} 1\n", out);
    heading(out, "input_up", "gauge", "0 while an interface is down or gone.");
    sample(out, "input_up", NULL, NULL, status.trouble[0] == '\0');
    if (status.drops_known)
        sample(out, counter_heading(out, "dropped_", units, "lost before they could be counted").text, NULL,
               NULL,
               desc->source->kind == PG_SOURCE_LIVE ? earlier_drops + status.dropped
                                                    : recorded_drops(metrics, status.dropped, since, now));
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
    }
    write_lengths(out, counters, summary.all.bytes);
    write_details(out, counters);
    if (metrics->desc.detector)
        write_alerts(out, pg_detector_describe(metrics->desc.detector));
    free(counters);
    return now;
}
