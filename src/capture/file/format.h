/* pcap and pcapng, parsed from memory. Nothing here reads a file or keeps a pointer. */
#pragma once

#include <string.h>

#include "portglow/base/byte_order.h"
#include "portglow/capture/links.h"

enum {
    PG_MOST_FILE_INTERFACES = 4096, /* in one section */
    PG_LONGEST_BLOCK = PG_LONGEST_RECORD + (128 << 10),
    PG_SHORTEST_RECORD = 16, /* in either format, with its header */
    PG_PARSE_AHEAD = 512,    /* prefetched, or each small record would wait for the cache */
    PG_FIRST_CHUNK = 4096,   /* holds the headers of any ordinary file */
    PG_DEFAULT_CHUNK = 256 << 10
};

typedef enum pg_file_format { PG_FILE_UNREAD, PG_FILE_PCAP, PG_FILE_PCAPNG } pg_file_format;

typedef struct pg_file_interface {
    uint16_t link;
    uint8_t number; /* of its name, among the run's links */
    uint32_t snaplen;
    uint64_t units;     /* of its timestamps in a second */
    uint64_t unit_time; /* nanoseconds in one, or 0 where that is no whole number */
    int64_t offset;     /* seconds to add */
} pg_file_interface;

/* What the headers so far say about the records to come. Zeroed, it is the start of a file. */
typedef struct pg_section {
    pg_file_format format;
    bool big_endian;
    uint32_t record_header, longest_record; /* pcap only */
    int64_t last_stamp;                     /* stands in for the stamp that a simple block lacks */
    uint32_t interface_count;
    pg_file_interface interfaces[PG_MOST_FILE_INTERFACES];
} pg_section;

/* The part in use, which is all that a copy needs. */
static inline size_t pg_section_size(const pg_section *section) {
    return offsetof(pg_section, interfaces) + section->interface_count * sizeof(pg_file_interface);
}

static inline void pg_section_reset(pg_section *section) {
    memset(section, 0, offsetof(pg_section, interfaces));
}

/* Whether the two would make the same of any record. */
bool pg_section_same(const pg_section *first, const pg_section *second);

typedef struct pg_records {
    pg_descriptor *descriptors;
    int64_t *stamps;
    uint8_t *clocks; /* as in a batch */
    uint32_t count;
} pg_records;

/* Room for every record that can start within `span` bytes. */
pg_records pg_records_create(uint32_t span);
void pg_records_destroy(pg_records *records);

static inline pg_batch pg_records_batch(const pg_records *records, const uint8_t *bytes) {
    return (pg_batch){.bytes = bytes,
                      .descriptors = records->descriptors,
                      .stamps = records->stamps,
                      .clocks = records->clocks,
                      .count = records->count};
}

typedef enum pg_drop_kind {
    PG_DROP_BEFORE_PACKET, /* since the interface's packet before */
    PG_DROP_BY_INTERFACE,  /* these two since the capture began */
    PG_DROP_BY_SYSTEM,
    PG_DROP_SECTION /* no count: the interfaces after it are others */
} pg_drop_kind;

/* What a pcapng says of packets that it lacks. */
typedef struct pg_drop_record {
    uint64_t offset; /* in its file, where no other has the same */
    uint64_t count;
    uint32_t file;   /* its place on the command line */
    uint32_t before; /* the packet record that it precedes, or is part of */
    uint32_t interface;
    uint8_t link; /* that interface's `number` */
    pg_drop_kind kind;
} pg_drop_record;

typedef struct pg_drop_records {
    pg_drop_record *list; /* free() it */
    size_t count, room;
    uint32_t file; /* for those that a parser adds */
} pg_drop_records;

void pg_drop_records_add(pg_drop_records *drops, pg_drop_record record);

typedef enum pg_parsed {
    PG_PARSED_ALL,    /* `at` has reached `stop` */
    PG_PARSED_HEADER, /* a header has changed the section; call again */
    PG_PARSED_SHORT,  /* what starts at `at` needs `needed` bytes */
    PG_PARSED_DAMAGE  /* what starts at `at` is wrong, as `damage` says */
} pg_parsed;

typedef struct pg_parser {
    const uint8_t *bytes;
    uint32_t size; /* bytes present */
    uint32_t at;   /* the next record */
    uint32_t stop; /* records that start here or later are left */
    uint32_t needed;
    const char *damage;
    bool past_limit; /* the "damage" may be a sound file that is past a limit */

    pg_link_table *links; /* with NULL, an interface's number is its place in the section */
    bool in_order;        /* all earlier input has been parsed, so a new name may be given its number */

    pg_drop_records *drops; /* NULL where they are not wanted */
    uint64_t offset;        /* for them: of `bytes` in the file */
} pg_parser;

/* Appends records, with offsets from parser->bytes. */
pg_parsed pg_format_parse(pg_parser *parser, pg_section *section, pg_records *records);

/* Brings the records' headers into the cache, for bytes that are not there yet. It changes no result. */
void pg_format_prefetch(const pg_parser *parser, const pg_section *section);

/* The first offset from `at` to `stop` that looks like the start of a record, or `stop`. It may be wrong. */
uint32_t pg_format_guess(const pg_parser *parser, const pg_section *section);

/* Words the error for a parse that ended at damage, or short with no more to read. `offset` is where. */
bool pg_format_fail(const pg_parser *parser, pg_parsed parsed, const char *name, uint64_t offset,
                    pg_error *error);

/* Whether a file that starts with these four bytes can be parsed as it stands. */
bool pg_format_known(const uint8_t *start);

/* The link of a section's next interface. One with an empty name goes by its place in the section. */
uint8_t pg_format_link(const pg_parser *parser, const pg_section *section, const uint8_t *name,
                       uint32_t size);

/* The two formats, for format.c. */
bool pg_pcap_known(const uint8_t *start);
pg_parsed pg_pcap_parse(pg_parser *parser, pg_section *section, pg_records *records);
uint32_t pg_pcap_guess(const pg_parser *parser, const pg_section *section);
bool pg_pcapng_known(const uint8_t *start);
pg_parsed pg_pcapng_parse(pg_parser *parser, pg_section *section, pg_records *records);
uint32_t pg_pcapng_guess(const pg_parser *parser, const pg_section *section);

static inline pg_parsed pg_parser_short(pg_parser *parser, uint32_t needed) {
    parser->needed = needed;
    return PG_PARSED_SHORT;
}

static inline pg_parsed pg_parser_damage(pg_parser *parser, const char *damage) {
    parser->damage = damage;
    return PG_PARSED_DAMAGE;
}

static inline pg_parsed pg_parser_past_limit(pg_parser *parser, const char *limit) {
    parser->past_limit = true;
    return pg_parser_damage(parser, limit);
}
