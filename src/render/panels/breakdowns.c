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
    add_rows(rows, (const char *[]){"Unicast", "Multicast", "Broadcast", "No MAC address"}, PG_DST_TYPES);
    sum_kinds(frame, rows, dst_type_row);
}

static uint32_t low_port_side_row(pg_proto_class kind) {
    return kind.low_port_side;
}

static void list_low_port_sides(const pg_frame *frame, list *rows) {
    add_rows(rows, (const char *[]){"Neither end", "Both ends", "The destination", "The source"},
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
    add_rows(rows,
             (const char *[ROWS]){"Opening (SYN)", "Accepting (SYN-ACK)", "ACK", "Data (PSH)",
                                  "Closing (FIN)", "Reset (RST)", "Other"},
             ROWS);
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
    static const char *const names[PG_REASONS] = {[PG_REASON_LINK_UNKNOWN] = "Unknown link type",
                                                  [PG_REASON_LINK_CLIPPED] = "Link header cut",
                                                  [PG_REASON_LINK_MALFORMED] = "Bad link header",
                                                  [PG_REASON_LINK_ENCRYPTED] = "Encrypted link",
                                                  [PG_REASON_IP_CLIPPED] = "IP header cut",
                                                  [PG_REASON_IP_MALFORMED] = "Bad IP header",
                                                  [PG_REASON_TRANSPORT_CLIPPED] = "Transport header cut",
                                                  [PG_REASON_TRANSPORT_MALFORMED] = "Bad transport header",
                                                  [PG_REASON_TUNNEL_CLIPPED] = "Tunnel header cut",
                                                  [PG_REASON_TOO_DEEP] = "Too many headers"};
    const pg_reason reason = (pg_reason)(key - PG_KEY_REASONS);
    return pg_format("%s", names[reason] ? names[reason] : pg_reason_name(reason));
}

static void list_reasons(const pg_frame *frame, list *rows) {
    for (uint32_t key = PG_KEY_REASONS; key < PG_KEY_REASONS + PG_REASONS; key++)
        add_ranked(frame, rows, key, reason_name);
}

/* Each keeps its column, so that none moves far as others come. */
static const struct breakdown {
    const char *title;
    void (*fill)(const pg_frame *frame, list *rows); /* NULL for the mix of protocols */
    float wholes; /* how many times the rows count each packet; 0 takes shares of all traffic */
    uint32_t column;
} breakdowns[] = {
    {NULL, NULL, 1, 0},
    {"Network layer", list_networks, 1, 0},
    {"TCP flags", list_flags, 1, 1},
    {"ICMP messages", list_icmp, 1, 1},
    {"Sent to", list_dst_types, 1, 2},
    {"Port below 1024 at", list_low_port_sides, 1, 2},
    {"Port ranges", list_classes, 2, 3},
    {"Decode errors", list_reasons, 0, 3},
    {"Recognised payloads", list_signatures, 0, 3},
};

enum { COLUMNS = 4, TABLES = PG_COUNT(breakdowns) };

static void drop_empty_rows(list *rows) {
    uint32_t kept = 0;
    for (uint32_t at = 0; at < rows->count; at++)
        if (rows->rows[at].reading.total.packets)
            rows->rows[kept++] = rows->rows[at];
    rows->count = kept;
}

static void draw_breakdown(pg_frame *frame, pg_rect rect, const struct breakdown *breakdown,
                           const list *rows) {
    static const pg_column columns[] = {
        {NULL, PG_FREE(80), PG_LEFT, 0}, {NULL, 82, PG_RIGHT, 0}, {NULL, 54, PG_RIGHT, 1}};
    pg_card card = pg_card_draw(frame, rect, breakdown->title, *pg_amount_unit(frame) ? NULL : "packets");
    float whole = breakdown->wholes > 0 ? 0 : pg_amount(frame, (pg_reading){frame->rate, frame->summary.all});
    for (uint32_t at = 0; at < rows->count && breakdown->wholes > 0; at++)
        whole += pg_amount(frame, rows->rows[at].reading) / breakdown->wholes;
    pg_table table = pg_table_begin(frame, card.body, columns, PG_COUNT(columns), rows->count);
    if (pg_rows_left(&table) < rows->count)
        pg_write_next(frame, &card.heading, pg_text_style(frame, PG_TINY, PG_RIGHT),
                      pg_format("+%u more", rows->count - pg_rows_left(&table)).text, 0);
    for (const row *each = rows->rows; each < rows->rows + rows->count && pg_table_next(&table); each++) {
        const float amount = pg_amount(frame, each->reading), share = amount >= 0.005f ? amount / whole : 0;
        if (each->target.kind != PG_PICK_NONE)
            pg_cursor_row(frame, table.row, each->target);
        pg_row_bar(frame, table.row, share, frame->palette->series[PG_TRANSPORT_OTHER]);
        pg_write_fitted(frame, table.cells[0], pg_text_style(frame, PG_BODY, PG_LEFT), each->name.text);
        pg_table_write(frame, &table, 1, share > 0 ? PG_BODY : PG_MUTED, pg_amount_label(frame, amount).text);
        pg_table_write(frame, &table, 2, share > 0 ? PG_BODY : PG_MUTED, pg_share_label(share).text);
    }
}

/* With the gap under it. */
static float card_height(const pg_frame *frame, uint32_t table, uint32_t rows) {
    const float head = breakdowns[table].fill ? 44 : 58;
    return rows ? ceilf((head + PG_GAP) * frame->u) + (float)rows * ceilf(19 * frame->u) : 0;
}

static float column_height(const pg_frame *frame, uint32_t column, const uint32_t *rows) {
    float height = 0;
    for (uint32_t at = 0; at < TABLES; at++)
        height += breakdowns[at].column == column ? card_height(frame, at, rows[at]) : 0;
    return height;
}

/* The longest table gives up rows until the column fits, and the last of equals first. */
static void fit_column(const pg_frame *frame, uint32_t column, uint32_t *rows, float most) {
    while (column_height(frame, column, rows) > most) {
        uint32_t longest = TABLES;
        for (uint32_t at = 0; at < TABLES; at++)
            if (breakdowns[at].column == column && (longest == TABLES || rows[at] >= rows[longest]))
                longest = at;
        rows[longest]--;
    }
}

void pg_draw_breakdowns(pg_frame *frame, pg_rect *rect, float most) {
    const float gap = ceilf(PG_GAP * frame->u);
    list lists[TABLES] = {0};
    uint32_t rows[TABLES], shown[COLUMNS], count = 0;
    for (uint32_t at = 0; at < TABLES; at++) {
        if (breakdowns[at].fill)
            breakdowns[at].fill(frame, &lists[at]);
        drop_empty_rows(&lists[at]);
        rows[at] = breakdowns[at].fill ? lists[at].count : pg_mix_rows(frame);
    }
    float height = 0;
    for (uint32_t column = 0; column < COLUMNS && (float)(count + 1) * 270 * frame->u <= rect->w; column++) {
        fit_column(frame, column, rows, most);
        if (column_height(frame, column, rows) > 0)
            shown[count++] = column;
        height = fmaxf(height, column_height(frame, column, rows));
    }
    pg_rect room = count ? pg_take_bottom(frame, rect, height - gap) : (pg_rect){0};
    for (uint32_t turn = 0; turn < count; turn++) {
        pg_rect column = pg_take_column(frame, &room, count - turn);
        const float stretch = height / column_height(frame, shown[turn], rows);
        for (uint32_t at = 0; at < TABLES; at++) {
            if (breakdowns[at].column != shown[turn] || rows[at] == 0)
                continue;
            const pg_rect card =
                pg_take_top(frame, &column, card_height(frame, at, rows[at]) * stretch - gap);
            if (breakdowns[at].fill)
                draw_breakdown(frame, card, &breakdowns[at], &lists[at]);
            else
                pg_draw_mix(frame, card);
        }
    }
}
