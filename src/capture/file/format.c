#include "format.h"

#include <inttypes.h>
#include <stdlib.h>

pg_records pg_records_create(uint32_t span) {
    const size_t room = span / PG_SHORTEST_RECORD + 1;
    return (pg_records){pg_realloc(NULL, room, sizeof(pg_slot)), pg_realloc(NULL, room, sizeof(int64_t)), 0};
}

void pg_records_destroy(pg_records *records) {
    free(records->slots);
    free(records->stamps);
}

bool pg_format_known(const uint8_t *start) {
    return pg_pcap_known(start) || pg_pcapng_known(start);
}

pg_parsed pg_format_parse(pg_parser *parser, pg_section *section, pg_records *records) {
    if (parser->at >= parser->stop)
        return PG_PARSED_ALL;
    if (section->format != PG_FILE_UNREAD)
        return (section->format == PG_FILE_PCAP ? pg_pcap_parse : pg_pcapng_parse)(parser, section, records);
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
