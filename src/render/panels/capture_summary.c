/* What a whole capture held, in words: its alerts, its services and its directions. */
#include <stdarg.h>
#include <string.h>

#include "../search_alert_panels.h"
#include "portglow/base/top.h"

enum { MOST_ALERT_ROWS = 3, MOST_PARTS = 3 };

#define ALERT_ROW 28.0f
#define TEXT_LINE 24.0f
#define LEAST_PART 0.03 /* of all traffic, to be worth a mention */

typedef struct sentence {
    char text[512];
} sentence;

PG_PRINTF(2) static void say(sentence *self, const char *format, ...) {
    const size_t used = strlen(self->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->text + used, sizeof self->text - used, format, arguments);
    va_end(arguments);
}

/* Never 100% for less than all. */
static pg_label percent(double share) {
    return pg_format("%.0f%%", share < 1 ? fmin(share * 100, 99) : 100);
}

/* A service, or a kind of traffic that has none. */
typedef struct part {
    pg_label name;
    double share;
} part;

typedef struct part_list {
    part list[MOST_PARTS];
    uint32_t count;
} part_list;

static bool is_larger(const void *one, const void *other) {
    return ((const part *)one)->share > ((const part *)other)->share;
}

static double share_of(const pg_frame *frame, pg_counter counter) {
    return frame->view->unit == PG_UNIT_BITS
               ? (double)counter.bytes / (double)PG_MAX(frame->summary.all.bytes, 1)
               : (double)counter.packets / (double)frame->summary.all.packets;
}

static void offer(const pg_frame *frame, part_list *parts, pg_label name, pg_counter counter) {
    const part offered = {name, share_of(frame, counter)};
    if (counter.packets)
        pg_top_insert(parts->list, &parts->count, MOST_PARTS, &offered, sizeof offered, is_larger);
}

static void offer_portless(const pg_frame *frame, part_list *parts) {
    enum { ARP, NOT_IP, ICMP, ICMPV6, OTHER_IP, NO_HEADER, KINDS };
    static const char *const names[KINDS] = {"ARP",    "non-IP traffic",     "ICMP",
                                             "ICMPv6", "other IP protocols", "packets with no ports"};
    pg_counter sums[KINDS] = {0};
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key <= PG_LAST_KEY_PROTO_CLASSES; key++) {
        const pg_proto_class kind = pg_key_to_proto_class(key);
        if (kind.low_port_side == PG_LOW_PORT_SIDE_NO_PORTS)
            pg_counter_add(&sums[kind.network == PG_NETWORK_ARP          ? ARP
                                 : kind.transport == PG_TRANSPORT_NONE   ? NOT_IP
                                 : kind.transport == PG_TRANSPORT_ICMP   ? ICMP
                                 : kind.transport == PG_TRANSPORT_ICMPV6 ? ICMPV6
                                 : kind.transport == PG_TRANSPORT_OTHER  ? OTHER_IP
                                                                         : NO_HEADER],
                           frame->totals[key]);
    }
    const bool fragments = frame->totals[PG_KEY_FRAGMENTS].packets >= sums[NO_HEADER].packets;
    for (uint32_t kind = 0; kind < KINDS; kind++)
        offer(frame, parts, pg_format("%s", kind == NO_HEADER && fragments ? "IP fragments" : names[kind]),
              sums[kind]);
}

static part_list largest_parts(const pg_frame *frame) {
    const pg_service_summary *services = &frame->model->services;
    part_list parts = {0};
    pg_counter knocks = services->knocks;
    uint32_t knocked = services->knocked;
    for (uint32_t at = 0; at < services->tops.count; at++) {
        const pg_top *top = &services->tops.list[at];
        const pg_label name = pg_service_title(&services->tops, top);
        if (!services->only_knocked_on[at]) {
            offer(frame, &parts, name, top->total);
        } else if (share_of(frame, top->total) >= LEAST_PART) {
            offer(frame, &parts, pg_format("%s connection attempts", name.text), top->total);
            knocks = (pg_counter){knocks.packets - top->total.packets, knocks.bytes - top->total.bytes};
            knocked--;
        }
    }
    offer(frame, &parts, pg_format("connection attempts on %s", pg_plural(knocked, "port").text), knocks);
    offer_portless(frame, &parts);
    while (parts.count > 1 && parts.list[parts.count - 1].share < LEAST_PART)
        parts.count--;
    return parts;
}

/* Port numbers alone say little, as of a peer-to-peer network. */
static void name_a_service(const pg_frame *frame, sentence *words) {
    const pg_top_list *tops = &frame->model->services.tops;
    for (uint32_t at = 0; at < tops->count; at++) {
        const char *name = pg_service_name(tops->list[at].transport, tops->list[at].port);
        if (name && at >= MOST_PARTS && share_of(frame, tops->list[at].total) >= LEAST_PART)
            say(words, " The busiest with a name is %s.", name);
        if (name)
            return;
    }
}

static sentence describe_services(const pg_frame *frame) {
    const part_list parts = largest_parts(frame);
    const uint32_t used = frame->model->services.used;
    sentence words = {""};
    double share = 0;
    for (uint32_t at = 0; at < parts.count; at++)
        share += parts.list[at].share;
    if (parts.count == 0)
        return words;
    if (parts.list->share >= 1) {
        say(&words, "All of it is %s.", parts.list->name.text);
        return words;
    }
    if (share > 0.5)
        say(&words, "Mostly ");
    else
        say(&words, "Spread over %s, led by ", pg_plural(used, "service").text);
    for (uint32_t at = 0; at < parts.count; at++)
        say(&words, "%s%s (%s%s)",
            at == 0                ? ""
            : at + 1 < parts.count ? ", "
                                   : " and ",
            parts.list[at].name.text,
            parts.list[at].share < 0.01 ? "under 1%" : percent(parts.list[at].share).text,
            at > 0                              ? ""
            : frame->view->unit == PG_UNIT_BITS ? " of bytes"
                                                : " of packets");
    say(&words, ".");
    name_a_service(frame, &words);
    return words;
}

static void describe_directions(const pg_frame *frame, sentence *words) {
    static const char *const verbs[PG_DIRECTION_NONE] = {[PG_DIRECTION_IN] = "came in",
                                                         [PG_DIRECTION_OUT] = "went out",
                                                         [PG_DIRECTION_LOCAL] = "stayed local",
                                                         [PG_DIRECTION_TRANSIT] = "had no local end"};
    part_list parts = {0};
    for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++) {
        const part way = {pg_format("%s", verbs[direction]),
                          (double)pg_direction_total(frame->totals, direction).bytes /
                              (double)PG_MAX(frame->summary.all.bytes, 1)};
        if (way.share >= LEAST_PART)
            pg_top_insert(parts.list, &parts.count, MOST_PARTS, &way, sizeof way, is_larger);
    }
    for (uint32_t at = 0; at < parts.count; at++)
        say(words, "%s%s%s %s%s", at ? ", " : "", percent(parts.list[at].share).text,
            at ? "" : " of the bytes", parts.list[at].name.text, at + 1 == parts.count ? ". " : "");
}

static void describe_handshakes(const pg_frame *frame, sentence *words) {
    uint64_t syns = 0, answers = 0, established = 0;
    for (uint32_t flags = 0; flags <= UINT8_MAX; flags++) {
        const uint32_t kind = flags & (PG_TCP_SYN | PG_TCP_RST | PG_TCP_ACK);
        const uint64_t packets = frame->totals[PG_KEY_TCP_FLAGS + flags].packets;
        syns += kind == PG_TCP_SYN ? packets : 0;
        answers += kind == (PG_TCP_SYN | PG_TCP_ACK) ? packets : 0;
        established += kind == PG_TCP_ACK ? packets : 0;
    }
    /* A few SYN-ACKs more than SYNs are sent again, or answer SYNs from before the capture. */
    if (answers > 2 * syns + 10)
        say(words, "%s to %s. ", pg_plural(answers, "SYN-ACK").text, pg_plural(syns, "SYN").text);
    else if (syns && answers == 0 && established >= syns)
        say(words, "%s but no SYN-ACK: perhaps only one way was captured. ", pg_plural(syns, "SYN").text);
    else if (syns)
        say(words, "%s, %s answered. ", pg_plural(syns, "TCP connection attempt").text,
            answers == 0 ? "none" : pg_text_count(PG_MIN(answers, syns)).text);
}

static sentence describe_traffic(const pg_frame *frame) {
    const pg_summary *summary = &frame->summary;
    const double packets = (double)summary->all.packets,
                 to_groups = (double)(summary->dst_type[PG_DST_TYPE_BROADCAST].packets +
                                      summary->dst_type[PG_DST_TYPE_MULTICAST].packets);
    sentence words = {""};
    describe_directions(frame, &words);
    describe_handshakes(frame, &words);
    if (to_groups >= packets / 10)
        say(&words, "%s of packets were broadcast or multicast. ", percent(to_groups / packets).text);
    say(&words, "Packets average %.0f bytes.", (double)summary->all.bytes / packets);
    return words;
}

static bool is_graver(const void *first, const void *second) {
    const pg_alert *one = *(const pg_alert *const *)first, *other = *(const pg_alert *const *)second;
    return pg_alert_severity(one->kind) != pg_alert_severity(other->kind)
               ? pg_alert_severity(one->kind) > pg_alert_severity(other->kind)
               : one->total.packets > other->total.packets;
}

static void draw_alert(pg_frame *frame, pg_rect line, const pg_alert *alert, uint32_t more) {
    const float u = frame->u;
    const pg_color color = pg_alert_color(frame, alert->kind);
    const pg_style aside = pg_tinted(pg_text_style(frame, PG_BODY, PG_RIGHT), frame->palette->soft);
    pg_draw_list_round(frame->draw_list, line, 5 * u, pg_mix(frame->palette->card, color, 0.22f));
    const pg_rect block = pg_take_left(frame, &line, 84 * u);
    pg_draw_list_round(frame->draw_list, block, 5 * u, color);
    pg_draw_list_text(frame->draw_list, block, (pg_style){15 * u, frame->palette->card, true, PG_CENTRE},
                      pg_alert_title(alert).text);
    line = pg_inset(line, 6 * u, 0);
    if (more)
        pg_badge(frame, &line, PG_RIGHT, frame->palette->text, pg_format("+%u more", more).text);
    if (line.w > 700 * u)
        pg_write_next(frame, &line, aside, pg_format("at %s", pg_stamp_label(frame, alert->stamp).text).text,
                      14);
    const pg_parties_text parties = pg_parties_shown(frame, alert);
    if (*parties.text)
        pg_cut_right(&line,
                     pg_draw_list_text(frame->draw_list,
                                       (pg_rect){line.x + line.w * 0.6f, line.y, line.w * 0.4f, line.h},
                                       aside, parties.text) +
                         14 * u);
    pg_write_fitted(frame, line, (pg_style){17 * u, frame->palette->text, true, PG_LEFT}, alert->text);
}

bool pg_shows_capture_summary(const pg_frame *frame) {
    return frame->model->whole && frame->view->id == PG_VIEW_OVERVIEW && !frame->view->inspection.open;
}

/* Its height does not depend on the selection, so that a click leaves the map where it is. */
void pg_draw_capture_summary(pg_frame *frame, pg_rect *rect) {
    const float u = frame->u;
    const pg_alert_data *alerts = &frame->data->alerts;
    const uint32_t room = rect->h >= 440 * u ? MOST_ALERT_ROWS : 1;
    const pg_alert *gravest[MOST_ALERT_ROWS];
    uint32_t rows = 0;
    for (const pg_alert *alert = alerts->list; alert < alerts->list + alerts->count; alert++)
        if (!alert->muted)
            pg_top_insert((void *)gravest, &rows, room, (const void *)&alert,
                          sizeof gravest / PG_COUNT(gravest), is_graver);
    for (uint32_t at = 0; at < rows; at++)
        draw_alert(frame, pg_take_top(frame, rect, ALERT_ROW * u), gravest[at],
                   at + 1 == rows ? pg_unmuted_alerts(frame) - rows : 0);

    /* A low window has room for the first sentence alone, and a narrow one wraps both. */
    const bool low = rect->h < 300 * u, wraps = !low && rect->w < 1000 * u;
    const float height = (low ? 1.0f : wraps ? 3.0f : 2.0f) * TEXT_LINE * u;
    pg_rect body = pg_card_draw(frame, pg_take_top(frame, rect, height + 18 * u), NULL, NULL).body;
    if (frame->summary.all.packets == 0)
        return;
    const sentence lines[] = {describe_services(frame), describe_traffic(frame)};
    const pg_style styles[] = {{(wraps ? 14.0f : 19.0f) * u, frame->palette->text, true, PG_LEFT},
                               {(wraps ? 13.0f : 16.0f) * u, frame->palette->soft, false, PG_LEFT}};
    for (size_t at = 0; at < PG_COUNT(lines) - low; at++)
        if (wraps)
            pg_cut_top(&body, pg_write_lines(frame, body, styles[at], floorf(18 * u), lines[at].text).y);
        else
            pg_write_fitted(frame, pg_cut_top(&body, TEXT_LINE * u), styles[at], lines[at].text);
}
