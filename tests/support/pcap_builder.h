/* Builds capture files in memory, and remembers what a reader should find in them. */
#pragma once

#include "support/reading.h"

typedef enum forge_block { FORGE_OBSOLETE = 2, FORGE_SIMPLE = 3, FORGE_ENHANCED = 6 } forge_block;

typedef struct forge_link {
    uint16_t link;
    uint32_t snaplen;
    uint8_t resolution; /* as in if_tsresol; 0 leaves the option out */
    int64_t offset;     /* seconds */
} forge_link;

typedef struct forge {
    uint64_t dice;
    uint8_t *bytes;
    size_t size, capacity;
    bool pcapng, big_endian;
    forge_link links[64];
    uint32_t link_count;
    reading written;
    char path[32];
    int file;
} forge;

void forge_pcap(forge *out, bool big_endian, bool nano, uint16_t link);
void forge_section(forge *out, bool big_endian);
void forge_interface(forge *out, forge_link link);
void forge_ethernet(forge *out, bool pcapng, bool big_endian); /* the headers of a plain capture */
void forge_other_block(forge *out, uint32_t type, const uint8_t *body, uint32_t size);

/* NULL bytes are noise. The time, any options and whether the packet was clipped come from the dice. */
void forge_packet(forge *out, forge_block block, uint32_t interface, const uint8_t *bytes, uint32_t size);
/* Packets of up to `longest` bytes on all the section's interfaces. */
void forge_packets(forge *out, uint32_t count, uint32_t longest);

uint32_t forge_roll(forge *out, uint32_t sides);
/* A path to the bytes so far, gzipped or not, which lasts until forge_free. */
const char *forge_save(forge *out, bool gzip);
void forge_free(forge *out);
