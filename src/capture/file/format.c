#include "format.h"

#include <inttypes.h>
#include <stdlib.h>

#include "portglow/base/text.h"
#include "portglow/packet/decode.h"

bool pg_section_same(const pg_section *first, const pg_section *second) {
    bool same = first->format == second->format && first->big_endian == second->big_endian &&
                first->record_header == second->record_header &&
                first->longest_record == second->longest_record &&
                first->interface_count == second->interface_count;
    for (uint32_t index = 0; same && index < first->interface_count; index++) {
        const pg_file_interface *one = &first->interfaces[index], *other = &second->interfaces[index];
        same = one->link == other->link && one->snaplen == other->snaplen && one->units == other->units &&
               one->offset == other->offset && one->number == other->number;
    }
    return same;
}

pg_records pg_records_create(uint32_t span) {
    const size_t room = span / PG_SHORTEST_RECORD + 1;
    return (pg_records){pg_realloc(NULL, room, sizeof(pg_descriptor)),
                        pg_realloc(NULL, room, sizeof(int64_t)), pg_realloc(NULL, room, 1), 0};
}

void pg_records_destroy(pg_records *records) {
    free(records->descriptors);
    free(records->stamps);
    free(records->clocks);
}

void pg_drop_records_add(pg_drop_records *drops, pg_drop_record record) {
    if (drops->count == drops->room)
        drops->list = pg_realloc(drops->list, drops->room = 2 * drops->room + 4, sizeof record);
    drops->list[drops->count++] = record;
}

uint8_t pg_format_link(const pg_parser *parser, const pg_section *section, const uint8_t *name,
                       uint32_t size) {
    if (!parser->links)
        return (uint8_t)PG_MIN(section->interface_count, (uint32_t)PG_OTHER_LINKS);
    const pg_label numbered = pg_format("interface %u", section->interface_count);
    const bool named = size > 0 && *name;
    return (parser->in_order ? pg_link_table_add : pg_link_table_find)(
        parser->links, named ? (const char *)name : numbered.text, named ? size : sizeof numbered);
}

bool pg_format_known(const uint8_t *start) {
    return pg_pcap_known(start) || pg_pcapng_known(start);
}

static bool has_prefixed_link(const pg_section *section) {
    for (uint32_t index = 0; index < section->interface_count; index++)
        if (pg_link_has_prefix(section->interfaces[index].link))
            return true;
    return false;
}

/* Lengths are corrected in a pass of their own, so that other link types pay nothing for it. */
static pg_parsed parse_records(pg_parser *parser, pg_section *section, pg_records *records) {
    const bool prefixed = has_prefixed_link(section);
    pg_descriptor *descriptor = records->descriptors + records->count;
    const pg_parsed parsed =
        (section->format == PG_FILE_PCAP ? pg_pcap_parse : pg_pcapng_parse)(parser, section, records);
    for (; prefixed && descriptor != records->descriptors + records->count; descriptor++)
        descriptor->length -=
            PG_MIN(descriptor->length, pg_prefix_length(parser->bytes + descriptor->offset, *descriptor));
    return parsed;
}

pg_parsed pg_format_parse(pg_parser *parser, pg_section *section, pg_records *records) {
    if (parser->at >= parser->stop)
        return PG_PARSED_ALL;
    if (section->format != PG_FILE_UNREAD)
        return parse_records(parser, section, records);
    if (parser->at + 4 > parser->size)
        return pg_parser_short(parser, 4);
    const uint8_t *start = parser->bytes + parser->at;
    if (!pg_format_known(start))
        return pg_parser_damage(parser, NULL);
    return (pg_pcap_known(start) ? pg_pcap_parse : pg_pcapng_parse)(parser, section, records);
}

uint32_t pg_format_guess(const pg_parser *parser, const pg_section *section) {
    return (section->format == PG_FILE_PCAP ? pg_pcap_guess : pg_pcapng_guess)(parser, section);
}

/* Each record's place comes from the one before, so a single walk waits out one cache miss after another.
 * This walks several stretches at once, from guessed starts, so that their misses overlap. */
void pg_format_prefetch(const pg_parser *parser, const pg_section *section) {
    enum { WALKERS = 12, LINE = 64, AHEAD = 2 * LINE };
    const bool classic = section->format == PG_FILE_PCAP;
    const uint32_t length_at = classic ? 8 : 4, header = classic ? section->record_header : 0;
    const uint32_t stretch = PG_MIN(parser->stop, parser->size - PG_MIN(parser->size, AHEAD)) / WALKERS & ~3u;
    uint64_t at[WALKERS];
    for (uint32_t walker = 0; walker < WALKERS; walker++) {
        const pg_parser part = {.bytes = parser->bytes,
                                .size = parser->size,
                                .at = walker * stretch,
                                .stop = (walker + 1) * stretch};
        at[walker] = pg_format_guess(&part, section);
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (uint32_t walker = 0; walker < WALKERS; walker++) {
            if (at[walker] >= (walker + 1) * stretch)
                continue;
            const uint32_t length = pg_load32(parser->bytes + at[walker] + length_at, section->big_endian);
            at[walker] += (uint64_t)header + PG_MAX(length, 1);
            const uint8_t *next = parser->bytes + PG_MIN(at[walker], WALKERS * stretch);
            __builtin_prefetch(next);
            __builtin_prefetch(next + LINE);
            moved = true;
        }
    }
}

bool pg_format_fail(const pg_parser *parser, pg_parsed parsed, const char *name, uint64_t offset,
                    pg_error *error) {
    if (offset == 0 && parser->size == 0)
        return pg_fail(error, "%s is empty: check the program that wrote it", name);
    if (offset == 0 && (parser->size < 4 || !pg_format_known(parser->bytes)))
        return pg_fail(error,
                       "%s is not a pcap or pcapng capture: if Wireshark opens it, convert it with editcap",
                       name);
    if (parsed == PG_PARSED_SHORT)
        return pg_fail(error,
                       "%s is cut short in the %s at byte %" PRIu64 ", and is counted up to there: "
                       "copy it again, or let its writer finish",
                       name, offset ? "record" : "header", offset);
    return pg_fail(error, "%s is %s at byte %" PRIu64 " (%s), and is counted up to there: %s", name,
                   parser->past_limit ? "damaged or past a limit" : "damaged", offset, parser->damage,
                   parser->past_limit ? "copy it again, or cut it down with editcap"
                                      : "copy it again, or mend it with pcapfix");
}
