/* The protocols view's small tables. Each is a title and a function that lists its rows. */
#include <string.h>

#include "../panels.h"

enum { MOST_ROWS = 16 };

typedef struct row {
    pg_label name;
    pg_reading reading;
    pg_pick target;
} row;

typedef struct list {
    row rows[MOST_ROWS];
    uint32_t count;
} list;

static row *add_row(list *rows, const char *name) {
    rows->rows[rows->count] = (row){.name = pg_format("%s", name)};
    return &rows->rows[rows->count++];
}

static void add_rows(list *rows, const char *const *names, size_t count) {
    for (size_t at = 0; at < count; at++)
        add_row(rows, names[at]);
}

/* Keeps the rows in order of their totals, which seldom changes, and drops the least when full. */
static void add_ranked(const pg_frame *frame, list *rows, uint32_t key, pg_label (*name)(uint32_t key)) {
    const uint64_t packets = frame->totals[key].packets;
    uint32_t at = rows->count;
    while (at > 0 && rows->rows[at - 1].reading.total.packets < packets)
        at--;
    if (packets == 0 || at == MOST_ROWS)
        return;
    rows->count = PG_MIN(rows->count + 1, (uint32_t)MOST_ROWS);
    memmove(rows->rows + at + 1, rows->rows + at, (rows->count - at - 1) * sizeof(row));
    rows->rows[at] = (row){.name = name(key)};
    pg_read_keys(frame, key, 1, &rows->rows[at].reading);
}

/* Adds each kind of packet to the row that `row_of` gives, if there is one. */
static void sum_kinds(const pg_frame *frame, list *rows, uint32_t (*row_of)(pg_proto_class kind)) {
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key < PG_KEY_PROTO_CLASSES + PG_PROTO_CLASSES; key++)
        if (frame->totals[key].packets && row_of(pg_key_to_proto_class(key)) < rows->count)
            pg_read_keys(frame, key, 1, &rows->rows[row_of(pg_key_to_proto_class(key))].reading);
}

static uint32_t network_row(pg_proto_class kind) {
    static const uint32_t order[PG_NETWORKS] = {
        [PG_NETWORK_IPV4] = 0, [PG_NETWORK_IPV6] = 1, [PG_NETWORK_ARP] = 2, [PG_NETWORK_OTHER] = 3};
    return order[kind.network];
}

static void list_networks(const pg_frame *frame, list *rows) {
    add_rows(rows, (const char *[]){"IPv4", "IPv6", "ARP", "Other"}, PG_NETWORKS);
    sum_kinds(frame, rows, network_row);
}

static uint32_t dst_type_row(pg_proto_class kind) {
    static const uint32_t order[PG_DST_TYPES] = {[PG_DST_TYPE_UNICAST] = 0,
                                                 [PG_DST_TYPE_MULTICAST] = 1,
                                                 [PG_DST_TYPE_BROADCAST] = 2,
                                                 [PG_DST_TYPE_UNKNOWN] = 3};
    return order[kind.dst_type];
}

static void list_dst_types(const pg_frame *frame, list *rows) {
    add_rows(rows, (const char *[]){"Unicast", "Multicast", "Broadcast", "No link address"}, PG_DST_TYPES);
    sum_kinds(frame, rows, dst_type_row);
}

static uint32_t low_port_side_row(pg_proto_class kind) {
    return kind.low_port_side;
}

static void list_low_port_sides(const pg_frame *frame, list *rows) {
    add_rows(rows, (const char *[]){"High → high", "Low → low", "High → low", "Low → high"},
             PG_LOW_PORT_SIDES);
    sum_kinds(frame, rows, low_port_side_row);
}

static void list_classes(const pg_frame *frame, list *rows) {
    static const char *const names[PG_SIDES][PG_CLASSES] = {
        {"From well-known", "From registered", "From dynamic"},
        {"To well-known", "To registered", "To dynamic"}};
    for (pg_side side = PG_SIDES; side-- > 0;)
        for (pg_port_class port_class = 0; port_class < PG_CLASSES; port_class++) {
            row *added = add_row(rows, names[side][port_class]);
            added->target = (pg_pick){.kind = PG_PICK_PORTS,
                                      .first = pg_port_class_start(port_class),
                                      .last = pg_port_class_start(port_class + 1) - 1,
                                      .sides = pg_sides_of(side)};
            added->reading = frame->model->port_classes[side][port_class];
        }
}

static void list_flags(const pg_frame *frame, list *rows) {
    enum { ROW_SYN, ROW_SYN_ACK, ROW_ACK, ROW_PSH, ROW_FIN, ROW_RST, ROW_OTHER, ROWS };
    add_rows(rows, (const char *[ROWS]){"SYN", "SYN-ACK", "ACK", "PSH", "FIN", "RST", "Other"}, ROWS);
    for (uint32_t flags = 0; flags <= UINT8_MAX; flags++) {
        const uint32_t at = flags & PG_TCP_RST   ? ROW_RST
                            : flags & PG_TCP_SYN ? (flags & PG_TCP_ACK ? ROW_SYN_ACK : ROW_SYN)
                            : flags & PG_TCP_FIN ? ROW_FIN
                            : flags & PG_TCP_PSH ? ROW_PSH
                            : flags & PG_TCP_ACK ? ROW_ACK
                                                 : ROW_OTHER;
        pg_read_keys(frame, PG_KEY_TCP_FLAGS + flags, 1, &rows->rows[at].reading);
    }
}

static pg_label icmp_name(uint32_t key) {
    static const char *const names[512] = {[0] = "Echo reply",
                                           [3] = "Unreachable",
                                           [4] = "Source quench",
                                           [5] = "Redirect",
                                           [8] = "Echo request",
                                           [9] = "Router advert",
                                           [10] = "Router solicit",
                                           [11] = "Time exceeded",
                                           [12] = "Bad parameter",
                                           [13] = "Timestamp",
                                           [14] = "Timestamp reply",
                                           [256 + 1] = "Unreachable",
                                           [256 + 2] = "Too big",
                                           [256 + 3] = "Time exceeded",
                                           [256 + 4] = "Bad parameter",
                                           [256 + 128] = "Echo request",
                                           [256 + 129] = "Echo reply",
                                           [256 + 130] = "MLD query",
                                           [256 + 131] = "MLD report",
                                           [256 + 132] = "MLD done",
                                           [256 + 133] = "Router solicit",
                                           [256 + 134] = "Router advert",
                                           [256 + 135] = "Neighbour solicit",
                                           [256 + 136] = "Neighbour advert",
                                           [256 + 137] = "Redirect",
                                           [256 + 143] = "MLD2 report"};
    const uint32_t type = key - PG_KEY_ICMP_TYPES;
    const char *version = key >= PG_KEY_ICMPV6_TYPES ? " v6" : "";
    return names[type] ? pg_format("%s%s", names[type], version)
                       : pg_format("Type %u%s", type % 256, version);
}

static void list_icmp(const pg_frame *frame, list *rows) {
    for (uint32_t key = PG_KEY_ICMP_TYPES; key < PG_KEY_SIGNATURES; key++)
        add_ranked(frame, rows, key, icmp_name);
}

static void list_signatures(const pg_frame *frame, list *rows) {
    static const char *const names[PG_SIGNATURES] = {"Skype v2", "IKE over NAT-T", "NAT-T keepalive",
                                                     "ESP in UDP"};
    for (pg_signature signature = 0; signature < PG_SIGNATURES; signature++)
        pg_read_keys(frame, PG_KEY_SIGNATURES + signature, 1, &add_row(rows, names[signature])->reading);
}

static pg_label reason_name(uint32_t key) {
    pg_label name = pg_format("%s", pg_reason_name((pg_reason)(key - PG_KEY_REASONS)));
    for (char *at = name.text; (at = strchr(at, '_'));)
        *at = ' ';
    return name;
}

static void list_reasons(const pg_frame *frame, list *rows) {
    for (uint32_t key = PG_KEY_REASONS; key < PG_KEY_REASONS + PG_REASONS; key++)
        add_ranked(frame, rows, key, reason_name);
}

static const struct breakdown {
    const char *title, *subtitle;
    void (*fill)(const pg_frame *frame, list *rows);
    float wholes; /* how many times the rows count each packet; 0 takes shares of all traffic */
} breakdowns[] = {
    {"Network", NULL, list_networks, 1},
    {"Delivery", NULL, list_dst_types, 1},
    {"Quadrants", "low is under 1024", list_low_port_sides, 1},
    {"Signatures", NULL, list_signatures, 0},
    {"Port classes", NULL, list_classes, 2},
    {"TCP flags", NULL, list_flags, 1},
    {"ICMP types", NULL, list_icmp, 1},
    {"Not understood", NULL, list_reasons, 0},
};

static void draw_breakdown(pg_frame *frame, pg_rect rect, const struct breakdown *breakdown) {
    static const pg_column columns[] = {
        {NULL, PG_FREE(80), PG_LEFT, 0}, {NULL, 84, PG_RIGHT, 0}, {NULL, 56, PG_RIGHT, 1}};
    list rows = {0};
    breakdown->fill(frame, &rows);
    pg_card card = pg_card_draw(frame, rect, breakdown->title, *pg_amount_unit(frame) ? NULL : "packets");
    const pg_rect body = card.body;
    if (breakdown->subtitle)
        pg_write_next(frame, &card.heading, pg_text_style(frame, PG_TINY, PG_RIGHT), breakdown->subtitle, 0);
    float whole = breakdown->wholes > 0 ? 0 : pg_amount(frame, (pg_reading){frame->rate, frame->summary.all});
    for (uint32_t at = 0; at < rows.count && breakdown->wholes > 0; at++)
        whole += pg_amount(frame, rows.rows[at].reading) / breakdown->wholes;
    if (rows.count == 0)
        pg_say_empty(frame, body, "none");
    pg_table table = pg_table_begin(frame, body, columns, PG_COUNT(columns), rows.count);
    for (const row *each = rows.rows; each < rows.rows + rows.count && pg_table_next(&table); each++) {
        const float amount = pg_amount(frame, each->reading), share = amount >= 0.005f ? amount / whole : 0;
        if (each->target.kind != PG_PICK_NONE)
            pg_cursor_row(frame, table.row, each->target);
        pg_row_bar(frame, table.row, share, frame->palette->series[PG_TRANSPORT_OTHER]);
        pg_table_write(frame, &table, 0, each->reading.total.packets ? PG_BODY : PG_MUTED, each->name.text);
        pg_table_write(frame, &table, 1, share > 0 ? PG_BODY : PG_MUTED, pg_amount_label(frame, amount).text);
        pg_table_write(frame, &table, 2, share > 0 ? PG_BODY : PG_MUTED, pg_share_label(share).text);
    }
}

void pg_draw_breakdowns(pg_frame *frame, pg_rect rect) {
    enum { ACROSS = 4 };
    const uint32_t columns = PG_CLAMP((uint32_t)(rect.w / (230 * frame->u)), 1u, (uint32_t)ACROSS);
    const bool two_rows = rect.h >= 250 * frame->u;
    pg_rect lines[] = {two_rows ? pg_take_top(frame, &rect, rect.h * 0.42f) : rect, rect};
    for (uint32_t line = 0; line <= two_rows; line++)
        for (uint32_t at = 0; at < columns; at++)
            draw_breakdown(frame, pg_take_column(frame, &lines[line], columns - at),
                           &breakdowns[line * ACROSS + at]);
}
