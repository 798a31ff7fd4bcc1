/* Generated traffic whose counts are known without decoding it. A packet depends on its index alone. */
#pragma once

#include "portglow/counters/counters.h"

typedef enum traffic_mix {
    TRAFFIC_SMALL,    /* 60-byte UDP frames with uniform ports */
    TRAFFIC_MIXED,    /* TCP and UDP, a mean of about 750 bytes, a fifth tagged and a fifth IPv6 */
    TRAFFIC_ONE_FLOW, /* one 60-byte UDP frame over and over */
    TRAFFIC_MIXES
} traffic_mix;

enum { TRAFFIC_LONGEST = 1514 };

/* Packets, by what the generator chose. The first index of `ports` is PG_TRANSPORT_UDP or _TCP. */
typedef struct traffic_counts {
    uint64_t packets, bytes, ipv6, tcp;
    uint64_t ports[2][PG_SIDES][PG_PORTS];
    uint64_t frame_lengths[TRAFFIC_LONGEST + 1], udp_lengths[TRAFFIC_LONGEST + 1];
} traffic_counts;

typedef struct traffic_desc {
    traffic_mix mix;
    bool pcapng;
    /* The mix's frames, as a million two-way TCP and UDP conversations whose sizes follow Zipf's law. */
    bool conversations;
    uint32_t even_conversations; /* unless 0, there are so many of those instead, all equally busy */
    uint64_t size;               /* the file has at least this many bytes, and few more */
    uint64_t packets;            /* in place of `size`: exactly this many */
    int64_t gap;                 /* nanoseconds between packets; 0 is one microsecond */
} traffic_desc;

PG_BEGIN_C

const char *traffic_name(traffic_mix mix); /* "small", "mixed" or "flow" */

/* Writes an Ethernet frame and returns its length. Adds it to `counts`, unless that is NULL. */
uint32_t traffic_frame(traffic_mix mix, uint64_t index, uint8_t frame[TRAFFIC_LONGEST],
                       traffic_counts *counts);

uint32_t traffic_frame_of(const traffic_desc *desc, uint64_t index, uint8_t frame[TRAFFIC_LONGEST]);

/* Writes a capture on all cores, or exits. The caller frees the counts. */
traffic_counts *traffic_write(const char *path, const traffic_desc *desc);

/* Exits, naming `who`, unless the table of PG_KEYS counters has exactly these counts. */
void traffic_check(const char *who, const traffic_counts *counts, const pg_counter *counters);

PG_END_C
