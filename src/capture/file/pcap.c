/* Classic pcap (draft-ietf-opsawg-pcap). */
#include "format.h"

enum {
    FILE_HEADER = 24,
    USUAL_LONGEST_RECORD = 262144, /* a longer record is damage, unless the file's snaplen allows it */
    GUESS_CHAIN = 4
};

typedef struct flavour {
    uint32_t magic, record_header, units;
} flavour;

static const flavour *flavour_of(const uint8_t *start, bool big_endian) {
    static const flavour flavours[] = {
        {0xa1b2c3d4, 16, 1000000},
        {0xa1b23c4d, 16, 1000000000},
        {0xa1b2cd34, 24, 1000000}, /* "modified" pcap, which some routers still write */
    };
    for (size_t index = 0; index < PG_COUNT(flavours); index++)
        if (flavours[index].magic == pg_load32(start, big_endian))
            return &flavours[index];
    return NULL;
}

bool pg_pcap_known(const uint8_t *start) {
    return flavour_of(start, false) || flavour_of(start, true);
}

static pg_parsed parse_header(pg_parser *parser, pg_section *section) {
    if (parser->at + FILE_HEADER > parser->size)
        return pg_parser_short(parser, FILE_HEADER);
    const uint8_t *header = parser->bytes + parser->at;
    const bool big_endian = flavour_of(header, true);
    const flavour *kind = flavour_of(header, big_endian);
    if (!kind || pg_load16(header + 4, big_endian) != 2)
        return pg_parser_damage(parser, "its pcap version is not 2");
    const uint32_t snaplen = pg_load32(header + 16, big_endian);
    section->format = PG_FILE_PCAP;
    section->big_endian = big_endian;
    section->record_header = kind->record_header;
    section->longest_record = PG_CLAMP(snaplen, USUAL_LONGEST_RECORD, PG_LONGEST_RECORD);
    /* The link type's upper bits describe the frame check sequence. */
    section->interfaces[0] = (pg_file_interface){.link = (uint16_t)pg_load32(header + 20, big_endian),
                                                 .number = pg_format_link(parser, section, NULL, 0),
                                                 .snaplen = snaplen,
                                                 .units = kind->units,
                                                 .unit_time = PG_SECOND / kind->units};
    section->interface_count = 1;
    parser->at += FILE_HEADER;
    return PG_PARSED_HEADER;
}

/* Inlined for each byte order: finding the next record is a chain of loads, which nothing may lengthen. */
static inline __attribute__((always_inline)) pg_parsed
parse_records(pg_parser *parser, const pg_section *section, pg_records *records, bool big_endian) {
    const uint8_t *const bytes = parser->bytes;
    const size_t size = parser->size, header = section->record_header, longest = section->longest_record;
    const size_t stop = PG_MIN(parser->stop, size - PG_MIN(size, header - 1)); /* of whole headers */
    const int64_t unit_time = (int64_t)section->interfaces[0].unit_time;
    const pg_descriptor common = {
        .link = section->interfaces[0].link, .flags = big_endian, .interface = section->interfaces[0].number};
    pg_descriptor *descriptor = records->descriptors + records->count;
    int64_t *stamp = records->stamps + records->count;
    size_t at = parser->at;

    for (; at < stop; descriptor++, stamp++) {
        const uint8_t *record = bytes + at;
        __builtin_prefetch(record + PG_PARSE_AHEAD);
        const size_t start = at + header, captured = pg_load32(record + 8, big_endian);
        if (captured > longest || start + captured > size)
            break;
        *stamp = pg_load32(record, big_endian) * PG_SECOND + pg_load32(record + 4, big_endian) * unit_time;
        const uint32_t length = pg_load32(record + 12, big_endian);
        *descriptor = common;
        descriptor->offset = (uint32_t)start;
        descriptor->captured = (uint32_t)captured;
        descriptor->length = length;
        at = start + captured;
    }
    const uint32_t count = (uint32_t)(descriptor - records->descriptors);
    parser->at = (uint32_t)at;
    memset(records->clocks + records->count, 0, count - records->count);
    records->count = count;
    if (at >= parser->stop)
        return PG_PARSED_ALL;
    const uint32_t captured = at < stop ? pg_load32(bytes + at + 8, big_endian) : 0;
    if (captured > PG_LONGEST_RECORD)
        return pg_parser_past_limit(parser, "a record claims more than 16 MiB");
    if (captured > longest)
        return pg_parser_past_limit(parser, "a record claims more than 256 KiB and the file's snaplen");
    return pg_parser_short(parser, section->record_header + captured);
}

pg_parsed pg_pcap_parse(pg_parser *parser, pg_section *section, pg_records *records) {
    if (section->format == PG_FILE_UNREAD)
        return parse_header(parser, section);
    return section->big_endian ? parse_records(parser, section, records, true)
                               : parse_records(parser, section, records, false);
}

static inline bool is_sane_length(const pg_section *section, const uint8_t *record) {
    return pg_load32(record + 12, section->big_endian) - 1 < section->longest_record;
}

/* A few records in a row with sane lengths, written within a day of each other. */
static bool starts_chain(const pg_parser *parser, const pg_section *section, uint32_t at) {
    enum { DAY = 86400 };
    const bool big_endian = section->big_endian;
    const uint8_t *first = parser->bytes + at;
    for (uint32_t link = 0; link < GUESS_CHAIN && at + section->record_header <= parser->size; link++) {
        const uint8_t *record = parser->bytes + at;
        const uint32_t captured = pg_load32(record + 8, big_endian),
                       length = pg_load32(record + 12, big_endian);
        if (!is_sane_length(section, record) || captured == 0 || captured > length ||
            pg_load32(record + 4, big_endian) >= section->interfaces[0].units ||
            pg_load32(record, big_endian) - pg_load32(first, big_endian) + DAY > 2 * DAY)
            return false;
        at += section->record_header + captured;
    }
    return true;
}

/* Nearly every place fails the first test, which therefore costs no wrong branch. */
uint32_t pg_pcap_guess(const pg_parser *parser, const pg_section *section) {
    const uint32_t end =
        PG_MIN(parser->stop, parser->size - PG_MIN(parser->size, section->record_header - 1));
    uint32_t at = parser->at;
    while (at < end && !(is_sane_length(section, parser->bytes + at) && starts_chain(parser, section, at)))
        at++;
    return at;
}
