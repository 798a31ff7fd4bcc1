/* What a whole capture held, in words: its alerts, its services and its directions. */
#include <stdarg.h>
#include <string.h>

#include "../direction_panels.h"
#include "../search_alert_panels.h"
#include "portglow/base/top.h"

enum { MOST_ALERT_ROWS = 3, MOST_PARTS = 3 };

#define ALERT_ROW 28.0f
#define TEXT_LINE 24.0f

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

typedef struct flag_counts {
    uint64_t syns, answers, resets, established;
    uint64_t knocks; /* all but the last */
} flag_counts;

static flag_counts count_flags(const pg_frame *frame) {
    flag_counts counts = {0};
    for (uint32_t flags = 0; flags <= UINT8_MAX; flags++) {
        const uint32_t kind = flags & (PG_TCP_SYN | PG_TCP_RST | PG_TCP_ACK);
        const uint64_t packets = frame->totals[PG_KEY_TCP_FLAGS + flags].packets;
        counts.syns += kind == PG_TCP_SYN ? packets : 0;
        counts.answers += kind == (PG_TCP_SYN | PG_TCP_ACK) ? packets : 0;
        counts.resets += kind & PG_TCP_RST ? packets : 0;
        *(kind == PG_TCP_ACK ? &counts.established : &counts.knocks) += packets;
    }
    return counts;
}

/* Flags are not counted by port, so one noun serves all the TCP ports that were only knocked on. */
static const char *knock_noun(const pg_frame *frame, bool tcp) {
    const flag_counts flags = count_flags(frame);
    const uint64_t knocks = frame->model->services.tcp_knocks;
    if (tcp && flags.answers > flags.syns + knocks / 4)
        return "SYN-ACKs";
    if (tcp && flags.syns < knocks / 8)
        return flags.resets > knocks * 3 / 4 ? "resets" : "stray segments";
    return "connection attempts";
}

static const char *with_replies(uint64_t replies, pg_counter knocks) {
    return replies > knocks.packets / 20 ? " with their replies" : "";
}

static part_list largest_parts(const pg_frame *frame) {
    const pg_service_summary *services = &frame->model->services;
    part_list parts = {0};
    pg_counter knocks = services->knocks;
    uint32_t knocked = services->knocked;
    uint64_t replies = services->replies;
    for (uint32_t at = 0; at < services->tops.count; at++) {
        const pg_top *top = &services->tops.list[at];
        const pg_label name = pg_service_title(&services->tops, top);
        if (!services->only_knocked_on[at]) {
            offer(frame, &parts, name, top->total);
        } else if (share_of(frame, top->total) >= PG_LEAST_PART) {
            offer(frame, &parts,
                  pg_format("%s %s%s", name.text, knock_noun(frame, top->transport == PG_TRANSPORT_TCP),
                            with_replies(services->top_replies[at], top->total)),
                  top->total);
            replies -= services->top_replies[at];
            knocks = (pg_counter){knocks.packets - top->total.packets, knocks.bytes - top->total.bytes};
            knocked--;
        }
    }
    offer(frame, &parts,
          pg_format("%s on %s%s", knock_noun(frame, services->tcp_knocks > services->knocks.packets / 2),
                    pg_plural(knocked, "port").text, with_replies(replies, knocks)),
          knocks);
    const pg_top_list portless = pg_portless_traffic(frame);
    for (const pg_top *top = portless.list; top < portless.list + portless.count; top++)
        offer(frame, &parts, pg_format("%s", pg_portless_name(top)), top->total);
    while (parts.count > 1 && parts.list[parts.count - 1].share < PG_LEAST_PART)
        parts.count--;
    return parts;
}

/* Port numbers alone say little, as of a peer-to-peer network. */
static void name_a_service(const pg_frame *frame, sentence *words) {
    const pg_top_list *tops = &frame->model->services.tops;
    for (uint32_t at = 0; at < tops->count; at++) {
        const char *name = pg_service_name(tops->list[at].transport, tops->list[at].port);
        if (name && at >= MOST_PARTS && share_of(frame, tops->list[at].total) >= PG_LEAST_PART)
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
    static const char *const verbs[PG_BANDS] = {[PG_BAND_IN] = "came in",
                                                [PG_BAND_OUT] = "went out",
                                                [PG_BAND_LOCAL] = "stayed local",
                                                [PG_BAND_TRANSIT] = "had no local end"};
    part ways[PG_BANDS];
    uint32_t count = 0;
    for (pg_band band = 0; band < PG_BANDS; band++) {
        const char *name = pg_band_name(frame, band);
        const part way = {
            verbs[band] ? pg_format("%s", verbs[band])
                        : pg_format("were %s", strcmp(name, "other") ? name : "of no known direction"),
            (double)pg_read_band(frame, band).total.bytes / (double)PG_MAX(frame->summary.all.bytes, 1)};
        if (way.share > 0.005)
            pg_top_insert(ways, &count, PG_BANDS, &way, sizeof way, is_larger);
    }
    for (uint32_t at = 0; at < count; at++)
        say(words, "%s%s%s %s%s", at ? ", " : "", percent(ways[at].share).text, at ? "" : " of the bytes",
            ways[at].name.text, at + 1 == count ? ". " : "");
}

static void describe_handshakes(const pg_frame *frame, sentence *words) {
    const flag_counts flags = count_flags(frame);
    const uint64_t syns = flags.syns, answers = flags.answers, established = flags.established,
                   knocks = flags.knocks;
    /* A whole handshake has an ACK, and two knocks on a service that had more than knocks. */
    const uint64_t accepted = PG_MIN(answers, syns),
                   most_completed =
                       PG_MIN(established, (knocks - PG_MIN(knocks, frame->model->services.tcp_knocks)) / 2);
    const pg_label attempts = pg_plural(syns, "TCP connection attempt");
    /* A few SYN-ACKs more than SYNs are sent again, or answer SYNs from before the capture. */
    if (answers > 2 * syns + 10)
        say(words, "%s to %s. ", pg_plural(answers, "SYN-ACK").text, pg_plural(syns, "SYN").text);
    else if (syns && answers == 0 && established >= syns)
        say(words, "%s but no SYN-ACK: perhaps only one way was captured. ", pg_plural(syns, "SYN").text);
    else if (most_completed < accepted - accepted / 10)
        say(words, "%s, %s%s seen to complete. ", attempts.text, most_completed ? "at most " : "",
            most_completed ? pg_text_count(most_completed).text : "none");
    else if (syns)
        say(words, "%s, %s got a SYN-ACK. ", attempts.text, answers ? pg_text_count(accepted).text : "none");
}

/* A flood's packets may be large too, and it has its own row. */
static void describe_transfer(const pg_frame *frame, const pg_band_series *series, sentence *words) {
    const pg_bulk_transfer transfer = pg_find_bulk_transfer(frame, series);
    for (uint32_t at = 0; at < frame->data->alerts.count; at++)
        if (pg_alert_severity(frame->data->alerts.list[at].kind))
            return;
    if (transfer.bytes > 0)
        say(words, " A bulk transfer %s %s in %s, from %s.",
            transfer.band == PG_BAND_IN    ? "brought in"
            : transfer.band == PG_BAND_OUT ? "sent out"
                                           : "moved",
            pg_text_si(transfer.bytes, "B").text,
            pg_text_duration(transfer.time.to - transfer.time.from).text,
            pg_moment_label(frame, transfer.time.from, false).text);
}

static sentence describe_traffic(const pg_frame *frame) {
    const pg_summary *summary = &frame->summary;
    const double packets = (double)summary->all.packets,
                 to_groups = (double)(summary->dst_type[PG_DST_TYPE_BROADCAST].packets +
                                      summary->dst_type[PG_DST_TYPE_MULTICAST].packets);
    sentence words = {""};
    if (frame->data->status.source.dropped)
        say(&words, "The capture dropped %s. ", pg_plural(frame->data->status.source.dropped, "packet").text);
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

/* In the largest type that fits, in the middle of the height. */
static void write_wrapped(pg_frame *frame, pg_rect body, const sentence lines[2], pg_style styles[2]) {
    static const float sizes[][2] = {{19, 16}, {17, 14}, {14, 13}, {13, 11}};
    float heights[2] = {0}, height = INFINITY;
    for (size_t step = 0; step < PG_COUNT(sizes) && height > body.h; step++) {
        height = 0;
        for (size_t at = 0; at < 2; at++) {
            styles[at].size = sizes[step][at] * frame->u;
            heights[at] = floorf(styles[at].size * 1.35f);
            height += pg_write_lines(frame, (pg_rect){body.x, body.y, body.w, 0}, styles[at], heights[at],
                                     lines[at].text)
                          .y;
        }
    }
    pg_cut_top(&body, floorf(fmaxf(body.h - height, 0) / 2));
    for (size_t at = 0; at < 2; at++)
        pg_cut_top(&body, pg_write_lines(frame, body, styles[at], heights[at], lines[at].text).y);
}

/* Its height does not depend on the selection, so that a click leaves the map where it is. */
void pg_draw_capture_summary(pg_frame *frame, pg_rect *rect, const pg_band_series *series) {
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
    sentence lines[] = {describe_services(frame), describe_traffic(frame)};
    describe_transfer(frame, series, &lines[0]);
    pg_style styles[] = {{19 * u, frame->palette->text, true, PG_LEFT},
                         {16 * u, frame->palette->soft, false, PG_LEFT}};
    if (wraps)
        write_wrapped(frame, body, lines, styles);
    for (size_t at = 0; at < PG_COUNT(lines) - low && !wraps; at++)
        pg_write_fitted(frame, pg_cut_top(&body, TEXT_LINE * u), styles[at], lines[at].text);
}
