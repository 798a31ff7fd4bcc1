/* pcapng (draft-ietf-opsawg-pcapng). Blocks of any other type are passed over. */
#include "format.h"

enum {
    BLOCK_INTERFACE = 1,
    BLOCK_OBSOLETE_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_STATISTICS = 5,
    BLOCK_PACKET = 6,
    BLOCK_SECTION = 0x0a0d0d0a,
    BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    OPTION_END = 0,
    OPTION_NAME = 2,
    OPTION_DESCRIPTION = 3,
    OPTION_PACKET_DROPS = 4,
    OPTION_INTERFACE_DROPS = 5,
    OPTION_SYSTEM_DROPS = 7,
    OPTION_RESOLUTION = 9,
    OPTION_OFFSET = 14,
    SHORTEST_BLOCK = 12,
    PACKET_HEADER = 28,
    STATISTICS_HEADER = 20,
    COUNT_OPTION = 12,
    TRAILER = 4
};

bool pg_pcapng_known(const uint8_t *start) {
    return pg_load32(start, false) == BLOCK_SECTION;
}

static uint64_t load64(const uint8_t *bytes, bool big_endian) {
    return (uint64_t)pg_load32(bytes + (big_endian ? 0 : 4), big_endian) << 32 |
           pg_load32(bytes + (big_endian ? 4 : 0), big_endian);
}

/* Units in a second: a power of ten, or with the top bit set a power of two. 0 where it is too fine. */
static uint64_t units_of(uint8_t resolution) {
    uint64_t units = 1;
    for (uint32_t power = resolution & 0x7fu; power > 0; power--)
        if (__builtin_mul_overflow(units, resolution & 0x80 ? 2 : 10, &units))
            return 0;
    return units;
}

static pg_parsed add_interface(pg_parser *parser, pg_section *section, const uint8_t *block,
                               uint32_t length) {
    const bool big_endian = section->big_endian;
    if (length < 20)
        return pg_parser_damage(parser, "an interface block is too short");
    if (section->interface_count == PG_MOST_FILE_INTERFACES)
        return pg_parser_past_limit(parser, "a section has more than 4,096 interfaces");
    pg_file_interface interface = {.link = (uint16_t)pg_load16(block + 8, big_endian),
                                   .snaplen = pg_load32(block + 12, big_endian),
                                   .units = 1000000};
    const uint8_t *name = NULL;
    uint32_t name_size = 0;
    for (uint32_t at = 16; at + 4 <= length - TRAILER;) {
        const uint32_t code = pg_load16(block + at, big_endian), size = pg_load16(block + at + 2, big_endian);
        const uint8_t *value = block + at + 4;
        if (code == OPTION_END)
            break;
        if (at + 4 + size > length - TRAILER)
            return pg_parser_damage(parser, "an interface option overruns its block");
        if (size > 0 && *value && (code == OPTION_NAME || (code == OPTION_DESCRIPTION && !name))) {
            name = value;
            name_size = size;
        }
        if (code == OPTION_RESOLUTION && size == 1)
            interface.units = units_of(*value);
        if (code == OPTION_OFFSET && size == 8)
            interface.offset = (int64_t)load64(value, big_endian);
        at += 4 + ((size + 3) & ~3u);
    }
    if (interface.units == 0)
        return pg_parser_damage(parser, "an interface's time resolution is finer than 64 bits hold");
    interface.unit_time = PG_SECOND % interface.units ? 0 : PG_SECOND / interface.units;
    interface.number = pg_format_link(parser, section, name, name_size);
    section->interfaces[section->interface_count++] = interface;
    return PG_PARSED_HEADER;
}

static bool has_lately(const pg_drop_records *drops, uint8_t link) {
    enum { RECENT = 16 };
    for (size_t back = 1; back <= PG_MIN(drops->count, (size_t)RECENT); back++) {
        const pg_drop_record *record = &drops->list[drops->count - back];
        if (record->kind == PG_DROP_SECTION || record->link == link)
            return record->kind != PG_DROP_SECTION;
    }
    return false;
}

/* Some writers give every packet a count of 0, of which one for each link shows that its drops are known. */
static void add_drops(const pg_parser *parser, const uint8_t *field, pg_drop_record record) {
    pg_drop_records *drops = parser->drops;
    if (!drops ||
        (record.kind == PG_DROP_BEFORE_PACKET && record.count == 0 && has_lately(drops, record.link)))
        return;
    record.offset = parser->offset + (uint64_t)(field - parser->bytes);
    record.file = drops->file;
    pg_drop_records_add(drops, record);
}

/* From the options of a packet or statistics block, which start at `at`. A count of all ones is unknown. */
static void add_drop_options(const pg_parser *parser, const pg_section *section, const uint8_t *block,
                             uint32_t at, uint32_t before) {
    const bool big_endian = section->big_endian;
    const uint32_t interface = pg_load32(block + 8, big_endian);
    const bool statistics = pg_load32(block, big_endian) == BLOCK_STATISTICS;
    const uint32_t end = pg_load32(block + 4, big_endian) - TRAILER;
    for (uint32_t size; at + COUNT_OPTION <= end; at += 4 + ((size + 3) & ~3u)) {
        const uint32_t code = pg_load16(block + at, big_endian);
        size = pg_load16(block + at + 2, big_endian);
        if (code == OPTION_END)
            return;
        const bool counts = statistics ? code == OPTION_INTERFACE_DROPS || code == OPTION_SYSTEM_DROPS
                                       : code == OPTION_PACKET_DROPS;
        const uint64_t count = counts && size == 8 ? load64(block + at + 4, big_endian) : UINT64_MAX;
        if (count != UINT64_MAX)
            add_drops(parser, block + at,
                      (pg_drop_record){.count = count,
                                       .before = before,
                                       .interface = interface,
                                       .link = section->interfaces[interface].number,
                                       .kind = !statistics                   ? PG_DROP_BEFORE_PACKET
                                               : code == OPTION_SYSTEM_DROPS ? PG_DROP_BY_SYSTEM
                                                                             : PG_DROP_BY_INTERFACE});
    }
}

static pg_parsed begin_section(pg_parser *parser, pg_section *section, const uint8_t *block, uint32_t length,
                               bool big_endian) {
    if (length < 28 || pg_load32(block + 8, big_endian) != BYTE_ORDER_MAGIC ||
        pg_load16(block + 12, big_endian) != 1)
        return pg_parser_damage(parser, "a section header is not that of pcapng 1");
    section->format = PG_FILE_PCAPNG;
    section->big_endian = big_endian;
    section->interface_count = 0;
    return PG_PARSED_HEADER;
}

/* Stamps before 1970 or after 2262 are held at those ends. */
static inline int64_t stamp_of(const pg_file_interface *interface, uint64_t count) {
    int64_t stamp;
    if (PG_LIKELY(interface->unit_time && !interface->offset) &&
        !__builtin_mul_overflow(count, interface->unit_time, &stamp))
        return stamp;
    const __int128 exact =
        (__int128)count * PG_SECOND / interface->units + (__int128)interface->offset * PG_SECOND;
    return (int64_t)PG_CLAMP(exact, 0, INT64_MAX);
}

static inline __attribute__((always_inline)) const char *
add_packet(const pg_parser *parser, pg_section *section, pg_records *records, const uint8_t *block,
           uint32_t at, uint32_t length, uint32_t type, bool big_endian) {
    if (length < PACKET_HEADER + TRAILER)
        return "a packet block is too short";
    const uint32_t number =
        type == BLOCK_PACKET ? pg_load32(block + 8, big_endian) : pg_load16(block + 8, big_endian);
    const uint32_t captured = pg_load32(block + 20, big_endian);
    if (number >= section->interface_count)
        return "a packet names an interface that was not described";
    if (captured > PG_MIN(length - PACKET_HEADER - TRAILER, PG_LONGEST_RECORD))
        return "a packet is longer than its block, or than 16 MiB";
    const pg_file_interface *interface = &section->interfaces[number];
    const uint64_t count =
        (uint64_t)pg_load32(block + 12, big_endian) << 32 | pg_load32(block + 16, big_endian);
    const uint32_t index = records->count++;
    records->descriptors[index] =
        (pg_descriptor){at + PACKET_HEADER, captured,   pg_load32(block + 24, big_endian),
                        interface->link,    big_endian, interface->number};
    records->clocks[index] = (uint8_t)PG_MIN(number, PG_MOST_BATCH_INTERFACES - 1);
    records->stamps[index] = section->last_stamp = stamp_of(interface, count);
    if (type == BLOCK_OBSOLETE_PACKET && pg_load16(block + 10, big_endian) != UINT16_MAX)
        add_drops(parser, block,
                  (pg_drop_record){.count = pg_load16(block + 10, big_endian),
                                   .before = index,
                                   .interface = number,
                                   .link = interface->number,
                                   .kind = PG_DROP_BEFORE_PACKET});
    if (type == BLOCK_PACKET && !PG_LIKELY(length - captured < PACKET_HEADER + COUNT_OPTION + TRAILER))
        add_drop_options(parser, section, block, PACKET_HEADER + ((captured + 3) & ~3u), index);
    return NULL;
}

static const char *add_simple_packet(const pg_section *section, pg_records *records, const uint8_t *block,
                                     uint32_t at, uint32_t length) {
    if (length < 16 || section->interface_count == 0)
        return "a simple packet block is too short, or has no interface";
    const pg_file_interface *interface = &section->interfaces[0];
    const uint32_t original = pg_load32(block + 8, section->big_endian);
    const uint32_t captured = interface->snaplen ? PG_MIN(original, interface->snaplen) : original;
    if (captured > PG_MIN(length - 16, PG_LONGEST_RECORD))
        return "a packet is longer than its block, or than 16 MiB";
    records->descriptors[records->count] =
        (pg_descriptor){at + 12, captured, original, interface->link, section->big_endian, interface->number};
    records->clocks[records->count] = 0;
    records->stamps[records->count++] = section->last_stamp;
    return NULL;
}

/* Any one block. Returns PG_PARSED_ALL where it has been passed and the section is unchanged. */
static pg_parsed parse_block(pg_parser *parser, pg_section *section, pg_records *records) {
    if (parser->at + SHORTEST_BLOCK > parser->size)
        return pg_parser_short(parser, SHORTEST_BLOCK);
    const uint8_t *block = parser->bytes + parser->at;
    const uint32_t type = pg_load32(block, section->big_endian);
    const bool big_endian =
        type == BLOCK_SECTION ? pg_load32(block + 8, true) == BYTE_ORDER_MAGIC : section->big_endian;
    const uint32_t length = pg_load32(block + 4, big_endian);
    if (length < SHORTEST_BLOCK || length % 4)
        return pg_parser_damage(parser, "a block's length is impossible");
    if (length > PG_LONGEST_BLOCK)
        return pg_parser_past_limit(parser, "a block claims more than 16 MiB");
    if (parser->at + length > parser->size)
        return pg_parser_short(parser, length);
    if (pg_load32(block + length - TRAILER, big_endian) != length)
        return pg_parser_damage(parser, "a block's two lengths differ");

    pg_parsed parsed = PG_PARSED_ALL;
    const char *damage = NULL;
    if (type == BLOCK_SECTION)
        parsed = begin_section(parser, section, block, length, big_endian);
    else if (type == BLOCK_INTERFACE)
        parsed = add_interface(parser, section, block, length);
    else if (type == BLOCK_PACKET || type == BLOCK_OBSOLETE_PACKET)
        damage = add_packet(parser, section, records, block, parser->at, length, type, big_endian);
    else if (type == BLOCK_SIMPLE_PACKET)
        damage = add_simple_packet(section, records, block, parser->at, length);
    else if (type == BLOCK_STATISTICS && pg_load32(block + 8, big_endian) < section->interface_count)
        add_drop_options(parser, section, block, STATISTICS_HEADER, records->count);
    if (damage)
        return pg_parser_damage(parser, damage);
    if (type == BLOCK_SECTION)
        add_drops(parser, block, (pg_drop_record){.before = records->count, .kind = PG_DROP_SECTION});
    if (parsed != PG_PARSED_DAMAGE)
        parser->at += length;
    return parsed;
}

/* The length of the whole, sound packet block at `at`, or 0 where there is none. */
static inline uint32_t packet_block_at(const uint8_t *bytes, uint32_t size, uint32_t at, bool big_endian) {
    if (at + SHORTEST_BLOCK > size || pg_load32(bytes + at, big_endian) != BLOCK_PACKET)
        return 0;
    const uint32_t length = pg_load32(bytes + at + 4, big_endian);
    const bool sound = length >= SHORTEST_BLOCK && length <= PG_MIN(size - at, PG_LONGEST_BLOCK) &&
                       length % 4 == 0 && pg_load32(bytes + at + length - TRAILER, big_endian) == length;
    return sound ? length : 0;
}

/* Nearly every block is one of these, so they have a loop whose state stays in registers. */
static void parse_little_endian_packets(pg_parser *parser, pg_section *section, pg_records *records) {
    const uint8_t *const bytes = parser->bytes;
    const uint32_t size = parser->size, stop = parser->stop;
    pg_records found = *records;
    uint32_t at = parser->at;
    while (at < stop) {
        __builtin_prefetch(bytes + at + PG_PARSE_AHEAD);
        const uint32_t length = packet_block_at(bytes, size, at, false);
        if (add_packet(parser, section, &found, bytes + at, at, length, BLOCK_PACKET, false))
            break;
        at += length;
    }
    parser->at = at;
    *records = found;
}

pg_parsed pg_pcapng_parse(pg_parser *parser, pg_section *section, pg_records *records) {
    for (;;) {
        if (!section->big_endian)
            parse_little_endian_packets(parser, section, records);
        if (parser->at >= parser->stop)
            return PG_PARSED_ALL;
        const pg_parsed parsed = parse_block(parser, section, records);
        if (parsed != PG_PARSED_ALL)
            return parsed;
    }
}

/* Blocks start at multiples of four, as chunks do. */
uint32_t pg_pcapng_guess(const pg_parser *parser, const pg_section *section) {
    for (uint32_t at = parser->at; at < parser->stop; at += 4)
        if (packet_block_at(parser->bytes, parser->size, at, section->big_endian))
            return at;
    return parser->stop;
}
