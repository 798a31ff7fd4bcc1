/* Figures and names as the screen shows them. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "panel_context.h"
#include "portglow/base/time_text.h"
#include "portglow/packet/services.h"

const char *pg_all_traffic_label(const pg_frame *frame) {
    return frame->data->selection.choices ? "Selected" : "All traffic";
}

const char *pg_rate_unit(const pg_frame *frame) {
    return frame->view->unit == PG_UNIT_BITS ? "bit/s" : "pps";
}

static const char *total_unit(const pg_frame *frame) {
    return frame->view->unit == PG_UNIT_BITS ? "B" : "";
}

const char *pg_amount_unit(const pg_frame *frame) {
    return frame->measure == PG_MEASURE_TOTAL ? total_unit(frame) : pg_rate_unit(frame);
}

const char *pg_amount_name(const pg_frame *frame) {
    static const char *const names[2][2] = {[PG_MEASURE_RATE] = {"packets a second", "bits a second"},
                                            [PG_MEASURE_TOTAL] = {"packets in all", "bytes in all"}};
    return names[frame->measure][frame->view->unit];
}

pg_label pg_rate_label(double rate, const char *unit) {
    /* A rate that happens to be whole keeps its decimals, so that its digits do not jump. */
    return pg_text_si(rate < 0.005 ? 0 : nextafter(rate, INFINITY), unit);
}

pg_label pg_peak_label(const pg_frame *frame, float peak, bool known) {
    if (known && peak > 0 && peak < PG_FAINTEST_PPS)
        return pg_format("peak <%g %s", (double)PG_FAINTEST_PPS, pg_rate_unit(frame));
    return pg_format("peak %s", known ? pg_rate_label(peak, pg_rate_unit(frame)).text : "unknown");
}

pg_label pg_packets_label(uint64_t packets) {
    return packets < 100000 ? pg_text_count(packets) : pg_text_si((double)packets, "");
}

pg_label pg_total_label(const pg_frame *frame, pg_counter total) {
    return frame->view->unit == PG_UNIT_BITS ? pg_text_si((double)total.bytes, "B")
                                             : pg_packets_label(total.packets);
}

pg_label pg_amount_label(const pg_frame *frame, float amount) {
    if (frame->measure == PG_MEASURE_RATE)
        return pg_rate_label(amount, pg_rate_unit(frame));
    const uint64_t whole = (uint64_t)fmin(rint((double)amount), 1.8e19);
    return pg_total_label(frame, (pg_counter){whole, whole});
}

pg_label pg_round_label(double value, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t step = 0;
    for (; value >= 999.5 && step + 1 < PG_COUNT(prefixes); step++)
        value /= 1000;
    return pg_format("%.3g%s%s%s", value, step || *unit ? " " : "", prefixes[step], unit);
}

pg_label pg_share_label(double share) {
    return !(share > 0)    ? pg_format("0%%")
           : share < 0.001 ? pg_format("<0.1%%")
                           : pg_format("%.*f%%", share < 0.9995, share * 100);
}

pg_label pg_clock_label(int64_t time) {
    const int64_t seconds = time / PG_SECOND;
    if (time >= PG_LONGEST_CLOCK)
        return pg_text_duration(time);
    if (seconds >= 3600)
        return pg_format("%" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60,
                         seconds % 60);
    return pg_format("%" PRId64 ":%02" PRId64, seconds / 60, seconds % 60);
}

int64_t pg_stamp_at(const pg_frame *frame, int64_t time) {
    const pg_player_status *status = &frame->data->status;
    const pg_gap *gap = pg_gaps_next_with_origin(&frame->model->coverage.gaps, time);
    return gap ? pg_stamp_sum(gap->origin, time)
               : pg_stamp_sum(status->stamp, time - status->pass_start - status->time);
}

int64_t pg_stamp_shown(const pg_frame *frame) {
    const pg_player_status *status = &frame->data->status;
    return status->stamp ? pg_stamp_at(frame, status->pass_start + status->time) : 0;
}

bool pg_stamp_has_date(int64_t stamp) {
    return stamp >= PG_SECOND * 86400 * 365 * 10;
}

pg_label pg_moment_label(const pg_frame *frame, int64_t time, bool dated) {
    const pg_player_status *status = &frame->data->status;
    const int64_t stamp = pg_stamp_at(frame, time);
    const pg_label clock = pg_format_clock(stamp, dated && pg_stamp_has_date(stamp));
    return status->stamp && *clock.text ? clock : pg_clock_label(time - status->pass_start);
}

pg_label pg_stamp_label(const pg_frame *frame, int64_t stamp) {
    const time_t then = (time_t)(stamp / PG_SECOND), now = (time_t)(pg_stamp_shown(frame) / PG_SECOND);
    struct tm local, today;
    pg_label label = {""};
    if (!localtime_r(&then, &local) || !localtime_r(&now, &today))
        return label;
    if (local.tm_yday == today.tm_yday && local.tm_year == today.tm_year)
        strftime(label.text, sizeof label.text, "%H:%M:%S", &local);
    else
        strftime(label.text, sizeof label.text, "%b %d %H:%M", &local);
    return label;
}

pg_label pg_plural(uint64_t count, const char *noun) {
    return pg_format("%s %s%s", pg_text_count(count).text, noun, count == 1 ? "" : "s");
}

const char *pg_transport_title(pg_transport transport) {
    static const char *const titles[PG_TRANSPORTS] = {"UDP",    "TCP",      "SCTP",  "ICMP",
                                                      "ICMPv6", "Other IP", "Not IP"};
    return titles[transport];
}

const char *pg_transport_title_in(const pg_frame *frame, pg_transport transport) {
    const uint64_t arp = frame->summary.network[PG_NETWORK_ARP].packets;
    if (transport != PG_TRANSPORT_NONE || arp == 0)
        return pg_transport_title(transport);
    return arp == frame->summary.transport[transport].packets ? "ARP" : "ARP, other";
}

pg_label pg_selection_label(pg_transports transports, pg_sides sides) {
    static const char *const alone[] = {"Service", "Destination", "Source", "Source and destination"};
    static const char *const after[] = {"service", "destination", "source", "source and destination"};
    if (transports == PG_SHOW_ALL)
        return pg_format("%s", alone[sides]);
    return pg_format("%s %s", pg_transport_title((pg_transport)(transports - PG_SHOW_UDP)), after[sides]);
}

pg_label pg_ports_title(pg_transports transports, pg_sides sides) {
    return pg_format("%s%s", pg_selection_label(transports, sides).text,
                     sides == PG_SHOW_SERVICE ? "s" : " ports");
}

pg_label pg_service_title(const pg_top_list *tops, const pg_top *top) {
    const char *name = pg_service_name(top->transport, top->port),
               *transport = pg_transport_title(top->transport);
    if (!name)
        return pg_format("%s %u", transport, top->port);
    for (const pg_top *other = tops->list; other < tops->list + tops->count; other++) {
        const char *its = other->port == top->port && other->transport != top->transport
                              ? pg_service_name(other->transport, other->port)
                              : NULL;
        if (its && strcmp(its, name) == 0)
            return pg_format("%s over %s", name, transport);
    }
    return pg_format("%s", name);
}

const char *pg_service_among(pg_transports transports, uint32_t port) {
    return pg_service_name(
        transports == PG_SHOW_ALL ? PG_TRANSPORT_NONE : (pg_transport)(transports - PG_SHOW_UDP), port);
}
