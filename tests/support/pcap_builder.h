/* Builds capture files in memory, and remembers what a reader should find in them. */
#pragma once

#include "support/reader_output.h"

typedef enum pcapng_block { PCAPNG_OBSOLETE = 2, PCAPNG_SIMPLE = 3, PCAPNG_ENHANCED = 6 } pcapng_block;

typedef struct pcap_builder_link {
    uint16_t link;
    uint32_t snaplen;
    uint8_t resolution; /* as in if_tsresol; 0 leaves the option out */
    int64_t offset;     /* seconds */
} pcap_builder_link;

typedef struct pcap_builder {
    uint64_t random;
    uint8_t *bytes;
    size_t size, capacity;
    bool pcapng, big_endian;
    pcap_builder_link links[64];
    uint32_t link_count;
    reading written;
    char path[32];
    int file;
} pcap_builder;

void pcap_builder_classic(pcap_builder *out, bool big_endian, bool nano, uint16_t link);
void pcap_builder_section(pcap_builder *out, bool big_endian);
void pcap_builder_interface(pcap_builder *out, pcap_builder_link link);
void pcap_builder_ethernet(pcap_builder *out, bool pcapng,
                           bool big_endian); /* the headers of a plain capture */
void pcap_builder_other_block(pcap_builder *out, uint32_t type, const uint8_t *body, uint32_t size);

/* NULL bytes are noise. The time, any options and whether the packet was clipped come from the random
 * numbers. */
void pcap_builder_packet(pcap_builder *out, pcapng_block block, uint32_t interface, const uint8_t *bytes,
                         uint32_t size);
/* Packets of up to `longest` bytes on all the section's interfaces. */
void pcap_builder_packets(pcap_builder *out, uint32_t count, uint32_t longest);

uint32_t pcap_builder_random(pcap_builder *out, uint32_t sides);
/* A path to the bytes so far, gzipped or not, which lasts until pcap_builder_free. */
const char *pcap_builder_save(pcap_builder *out, bool gzip);
void pcap_builder_free(pcap_builder *out);
