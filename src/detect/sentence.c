#include "sentence.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "portglow/packet/services.h"

enum { LONGEST_ACRONYM = 5, LONGEST_NAME = 40 };

static const char *const transports[PG_TRANSPORTS] = {
    [PG_TRANSPORT_UDP] = "UDP",    [PG_TRANSPORT_TCP] = "TCP",       [PG_TRANSPORT_SCTP] = "SCTP",
    [PG_TRANSPORT_ICMP] = "ICMP",  [PG_TRANSPORT_ICMPV6] = "ICMPv6", [PG_TRANSPORT_OTHER] = "IP",
    [PG_TRANSPORT_NONE] = "Non-IP"};

static void PG_PRINTF(2) say(pg_alert *alert, const char *format, ...) {
    const size_t used = strlen(alert->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(alert->text + used, sizeof alert->text - used, format, arguments);
    va_end(arguments);
}

/* Names are the user's and the system's, and a cut must not split a character. */
static pg_label shortened(const char *name) {
    pg_label label;
    pg_text_clean(label.text, LONGEST_NAME + 1, name);
    return label;
}

static const char *service_name(const pg_alert *alert) {
    return alert->has_port ? pg_service_name(alert->transport, alert->port) : NULL;
}

/* "https", or else "TCP 4444". */
static pg_label service(const pg_alert *alert) {
    const char *name = service_name(alert);
    return name ? shortened(name) : pg_format("%s %" PRIu32, transports[alert->transport], alert->port);
}

/* To begin a sentence with: "NTP", "Memcached", "UDP 37810", "IP protocol 47". */
static pg_label protocol(const pg_alert *alert) {
    if (!alert->has_port)
        return alert->network == PG_NETWORK_ARP ? (pg_label){"ARP"}
               : alert->protocol && alert->transport == PG_TRANSPORT_NONE
                   ? pg_format("EtherType 0x%04" PRIx32, alert->protocol)
               : alert->protocol && alert->transport == PG_TRANSPORT_OTHER
                   ? pg_format("IP protocol %" PRIu32, alert->protocol)
                   : pg_format("%s", transports[alert->transport]);
    pg_label label = service(alert);
    const size_t length = strlen(label.text);
    for (size_t at = 0; at < (length <= LONGEST_ACRONYM ? length : 1); at++)
        label.text[at] = (char)toupper((uint8_t)label.text[at]);
    if (strncmp(label.text, "Netbios", strlen("Netbios")) == 0)
        return (pg_label){"NetBIOS"};
    return strcmp(label.text, "MDNS") == 0 ? (pg_label){"mDNS"} : label;
}

/* "UDP 123 ntp", or "UDP source port 53". */
static pg_label port(const pg_alert *alert) {
    const char *transport = transports[alert->transport], *name = service_name(alert);
    if (alert->side == PG_SIDE_SRC)
        return pg_format("%s source port %" PRIu32, transport, alert->port);
    return pg_format("%s %" PRIu32 "%s%s", transport, alert->port, name ? " " : "",
                     name ? shortened(name).text : "");
}

static pg_label rates(float packets, float bits) {
    return pg_format("%s, %s", pg_text_si(roundf(packets), "pps").text,
                     pg_text_si(roundf(bits), "bit/s").text);
}

static pg_label normal_rate(const pg_alert *alert) {
    return pg_text_si(alert->normal < 10 ? alert->normal : roundf(alert->normal), "pps");
}

static pg_label length(const pg_alert *alert) {
    return pg_text_duration(alert->end - alert->start);
}

/* The present rate, and the peak in its place once there is none. */
static void say_rate(pg_alert *alert) {
    if (alert->rate > 0)
        say(alert, "%s", rates(alert->rate, alert->bits).text);
    else
        say(alert, "peak %s", rates(alert->peak, alert->peak_bits).text);
}

static void say_peak_or_length(pg_alert *alert) {
    if (alert->rate == 0 && alert->end > alert->start)
        say(alert, "; lasted %s", length(alert).text);
    else if (alert->rate > 0 && alert->peak > 1.1f * alert->rate)
        say(alert, "; peak %s", pg_text_si(roundf(alert->peak), "pps").text);
}

static void say_senders(pg_alert *alert) {
    enum { EXACT = 20 };
    const double count = (double)alert->senders, unit = pow(10, floor(log10(fmax(count, 1))) - 1);
    if (alert->senders == 1)
        say(alert, ", from one sender");
    else if (alert->senders < EXACT)
        say(alert, ", from %" PRIu64 " senders", alert->senders);
    else
        say(alert, ", from about %s senders", pg_text_count((uint64_t)(round(count / unit) * unit)).text);
}

static void say_flood(pg_alert *alert, const pg_alert_detail *detail) {
    static const char *const names[PG_VECTORS] = {[PG_VECTOR_SYN] = "SYN",
                                                  [PG_VECTOR_SYN_ACK] = "SYN-ACK reflection",
                                                  [PG_VECTOR_FRAGMENTS] = "Fragment",
                                                  [PG_VECTOR_UDP] = "UDP",
                                                  [PG_VECTOR_TCP] = "TCP"};
    if (names[alert->vector])
        say(alert, "%s flood", names[alert->vector]);
    else
        say(alert, "%s%s flood", protocol(alert).text,
            alert->vector == PG_VECTOR_REFLECTION ? " reflection" : "");
    if (alert->has_port && names[alert->vector])
        say(alert, " %s %s", alert->vector == PG_VECTOR_SYN_ACK ? "from" : "on",
            service_name(alert) ? service(alert).text : pg_format("port %" PRIu32, alert->port).text);
    say(alert, "%s%s: ", alert->parties.victim.version ? "" : " across a subnet",
        detail->mixed ? ", with other vectors" : "");
    say_rate(alert);
    say_senders(alert);
    say_peak_or_length(alert);
}

static void say_probes(pg_alert *alert) {
    const pg_label tried = pg_text_count(alert->total.packets);
    if (alert->kind == PG_ALERT_SWEEP)
        say(alert, "%s port sweep: %s ports tried, ", transports[alert->transport], tried.text);
    else if (alert->has_port)
        say(alert, "Scan for %s: %s hosts tried, ", service(alert).text, tried.text);
    else
        say(alert, "%s scan of several ports: %s tries, ", transports[alert->transport], tried.text);
    say_rate(alert);
    say_peak_or_length(alert);
}

static void say_link(pg_alert *alert, const pg_alert_detail *detail) {
    static const char *const states[] = {[PG_INTERFACE_UP] = "up",
                                         [PG_INTERFACE_NO_CARRIER] = "no carrier",
                                         [PG_INTERFACE_DOWN] = "set down",
                                         [PG_INTERFACE_GONE] = "the interface is gone",
                                         [PG_INTERFACE_UNUSABLE] = "it cannot be opened"};
    const char *way = detail->direction == PG_DIRECTION_IN    ? " inbound"
                      : detail->direction == PG_DIRECTION_OUT ? " outbound"
                                                              : "";
    say(alert, "Link %s", shortened(alert->link).text);
    if (detail->fault == PG_LINK_DOWN && detail->state == PG_INTERFACE_UNHEARD) {
        if (detail->others)
            say(alert, " and %" PRIu32 " more", detail->others);
        say(alert, " unseen for %s: %s", length(alert).text,
            detail->broker_lost ? "the broker is out of reach" : "its probe is silent");
    } else if (detail->fault == PG_LINK_DOWN) {
        say(alert, " down for %s: %s", length(alert).text, states[detail->state]);
    } else if (detail->fault == PG_LINK_SILENT) {
        say(alert, " silent for %s, after %s", length(alert).text,
            rates(alert->normal, detail->usual_bits).text);
    } else {
        say(alert, " full%s for %s: ", way, length(alert).text);
        say_rate(alert);
        say(alert, " of %s", pg_text_si((double)detail->capacity, "bit/s").text);
    }
}

static void say_loss(pg_alert *alert, const pg_alert_detail *detail) {
    say(alert, "Capture loss: %s packets dropped, %.1f%% of all, at up to %s",
        pg_text_count(alert->total.packets).text,
        100.0 * (double)alert->total.packets / (double)(alert->total.packets + detail->delivered),
        pg_text_si(alert->peak, "pps").text);
}

void pg_alert_write_sentence(pg_alert *alert, const pg_alert_detail *detail) {
    memset(alert->text, 0, sizeof alert->text);
    switch (alert->kind) {
    case PG_ALERT_FLOOD:
        say_flood(alert, detail);
        break;
    case PG_ALERT_SWEEP:
    case PG_ALERT_SCAN:
        say_probes(alert);
        break;
    case PG_ALERT_STORM:
        say(alert, "%s %s storm%s: ", protocol(alert).text, pg_dst_type_name(alert->dst_type),
            detail->mixed ? ", with other protocols" : "");
        say_rate(alert);
        say_peak_or_length(alert);
        break;
    case PG_ALERT_BUSY:
        say(alert, "%s newly busy: ", port(alert).text);
        say_rate(alert);
        say_peak_or_length(alert);
        break;
    case PG_ALERT_SILENT:
        say(alert, "%s: silent for %s, normally %s", port(alert).text, length(alert).text,
            normal_rate(alert).text);
        if (detail->others)
            say(alert, "; %" PRIu32 " more %s stopped with it", detail->others,
                detail->others == 1 ? "service" : "services");
        break;
    case PG_ALERT_LINK:
        say_link(alert, detail);
        break;
    default:
        say_loss(alert, detail);
    }
}
