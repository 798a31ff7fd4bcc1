/* Which packets a question is about. */
#pragma once

#include "portglow/capture/links.h"
#include "portglow/classify/names.h"
#include "portglow/query/packet_conditions.h"

enum { PG_LONGEST_FILTER = 1024, PG_LONGEST_EXPRESSION = PG_LONGEST_FILTER + 1024 };

/* Times in [from, to), within the pass. With a `to` of 0 it is none. */
typedef struct pg_stretch {
    int64_t from, to;
    int64_t origin; /* the stamp of time 0, where it is to be put in words as clock time; or 0 */
} pg_stretch;

/* Packets that meet every condition. A field that is zero or empty is none, so all zero is everything. */
typedef struct pg_selection {
    pg_pick target; /* ports or a transport */
    pg_header_match headers;
    bool fragments;  /* the ports of one transport also take its later fragments, which have none */
    bool unprompted; /* TCP packets with neither ACK nor RST */

    pg_pick lengths;  /* of frames or of UDP */
    uint32_t longest; /* frame */

    pg_address host;                /* to or from this IP or MAC address */
    char name[PG_LONGEST_NAME + 1]; /* of either end of its conversation, as the hosts view gives it */
    pg_address named;               /* an address with that name, for the tcpdump expression alone */
    char link[PG_LINK_NAME_SIZE];   /* or "PROBE/" for all of that probe's */
    char filter[PG_LONGEST_FILTER]; /* BPF */
    pg_stretch stretch; /* for whoever asks to choose the span by; packets are not tested for it */
} pg_selection;

/* A selection has at most one choice of each kind. */
/* clang-format off */
#define PG_CHOICE_LIST(X) \
    X(STRETCH, "stretch") \
    X(FILTER, "filter") \
    X(LINK, "link") \
    X(SERVICE, "service") /* or other ports, or a protocol */ \
    X(LENGTH, "length") \
    X(HOST, "host") \
    X(NAME, "name")
/* clang-format on */

#define PG_ENUMERATE(id, name) PG_CHOICE_##id,
typedef enum pg_choice { PG_CHOICE_LIST(PG_ENUMERATE) PG_CHOICES } pg_choice;
#undef PG_ENUMERATE

#define PG_ALL_CHOICES ((1u << PG_CHOICES) - 1)
#define PG_PACKET_CHOICES (PG_ALL_CHOICES & ~(1u << PG_CHOICE_STRETCH)) /* which packets are tested for */
#define PG_PERSONAL_CHOICES (1u << PG_CHOICE_HOST | 1u << PG_CHOICE_NAME)

/* On a wall, how much of a selection is the probes' counts. */
typedef enum pg_probe_share {
    PG_SHARE_NONE,
    PG_SHARE_PART,
    PG_SHARE_ALL,
    /* These two take packets, which stay at the probes. */
    PG_SHARE_PART_MISSING,
    PG_SHARE_ALL_MISSING
} pg_probe_share;

/* Ports, lengths or a transport. Any other pick gives everything. */
pg_selection pg_selection_of(pg_pick pick);

/* `choices` have a bit for each pg_choice. */
uint32_t pg_selection_choices(const pg_selection *selection); /* those that it has */
bool pg_selection_same(const pg_selection *one, const pg_selection *other, uint32_t choices);
void pg_selection_remove(pg_selection *selection, uint32_t choices);
/* Each choice that `more` has replaces the one of its kind. */
void pg_selection_add(pg_selection *selection, const pg_selection *more);

pg_packet_conditions pg_selection_packet_conditions(const pg_selection *selection);

/* Words for a heading: "UDP destination port 53", "frames of 64-127 bytes, host 192.0.2.1". They leave out
 * the filter and the stretch. */
void pg_selection_describe(const pg_selection *selection, char *text, size_t size);
/* Words for one choice that it has. */
void pg_selection_describe_choice(const pg_selection *selection, pg_choice choice, char *text, size_t size);
/* The nearest tcpdump expression; empty for everything. It has no stretch or link, and a name's address. With
 * `tagged` it also looks behind a VLAN tag. PG_LONGEST_EXPRESSION bytes hold any. */
void pg_selection_filter(const pg_selection *selection, bool tagged, char *text, size_t size);
