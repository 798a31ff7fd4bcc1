#include "support/pcap_builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum { EPOCH = 1700000000, MICRO = 6, NANO = 9, BINARY = 0x80 };

uint32_t pcap_builder_random(pcap_builder *out, uint32_t sides) {
    return (uint32_t)(pg_random(&out->random) % sides);
}

static uint8_t *grow(pcap_builder *out, size_t size) {
    if (out->size + size >= out->capacity) {
        out->capacity = (out->size + size) * 2 + 64;
        out->bytes = pg_realloc(out->bytes, out->capacity, 1);
    }
    out->size += size;
    return out->bytes + out->size - size;
}

static void store(const pcap_builder *out, uint8_t *at, uint64_t value, uint32_t width) {
    for (uint32_t index = 0; index < width; index++)
        at[out->big_endian ? width - 1 - index : index] = (uint8_t)(value >> 8 * index);
}

static void put(pcap_builder *out, uint64_t value, uint32_t width) {
    store(out, grow(out, width), value, width);
}

static const uint8_t *put_bytes(pcap_builder *out, const uint8_t *bytes, uint32_t size) {
    uint8_t *at = grow(out, size);
    for (uint32_t index = 0; index < size; index++)
        at[index] = bytes ? bytes[index] : (uint8_t)pcap_builder_random(out, 256);
    return at;
}

static void pad(pcap_builder *out) {
    while (out->size % 4)
        put(out, 0, 1);
}

static void put_option(pcap_builder *out, uint16_t code, uint64_t value, uint32_t width) {
    pad(out);
    put(out, code, 2);
    put(out, width, 2);
    put(out, value, width);
}

static size_t begin_block(pcap_builder *out, uint32_t type) {
    put(out, type, 4);
    put(out, 0, 4);
    return out->size - 8;
}

static void end_block(pcap_builder *out, size_t start) {
    pad(out);
    put(out, out->size + 4 - start, 4);
    store(out, out->bytes + start + 4, out->size - start, 4);
}

void pcap_builder_classic(pcap_builder *out, bool big_endian, bool nano, uint16_t link) {
    out->big_endian = big_endian;
    out->links[out->link_count++] = (pcap_builder_link){link, 262144, nano ? NANO : MICRO, 0};
    put(out, nano ? 0xa1b23c4d : 0xa1b2c3d4, 4);
    put(out, 2, 2);
    put(out, 4, 2);
    put(out, 0, 8);
    put(out, out->links->snaplen, 4);
    put(out, link, 4);
}

void pcap_builder_section(pcap_builder *out, bool big_endian) {
    out->pcapng = true;
    out->big_endian = big_endian;
    out->link_count = 0;
    const size_t start = begin_block(out, 0x0a0d0d0a);
    put(out, 0x1a2b3c4d, 4);
    put(out, 1, 2);
    put(out, 0, 2);
    put(out, UINT64_MAX, 8);
    end_block(out, start);
}

void pcap_builder_interface(pcap_builder *out, pcap_builder_link link) {
    const size_t start = begin_block(out, 1);
    put(out, link.link, 2);
    put(out, 0, 2);
    put(out, link.snaplen, 4);
    put_option(out, 2, 0x657465, 3); /* a name that needs padding */
    if (link.resolution)
        put_option(out, 9, link.resolution, 1);
    if (link.offset)
        put_option(out, 14, (uint64_t)link.offset, 8);
    if (pcap_builder_random(out, 2))
        put_option(out, 0, 0, 0);
    end_block(out, start);
    link.resolution = link.resolution ? link.resolution : MICRO;
    out->links[out->link_count++] = link;
}

void pcap_builder_ethernet(pcap_builder *out, bool pcapng, bool big_endian) {
    if (pcapng) {
        pcap_builder_section(out, big_endian);
        pcap_builder_interface(out, (pcap_builder_link){.link = PG_LINK_ETHERNET});
    } else
        pcap_builder_classic(out, big_endian, false, PG_LINK_ETHERNET);
}

void pcap_builder_other_block(pcap_builder *out, uint32_t type, const uint8_t *body, uint32_t size) {
    const size_t start = begin_block(out, type);
    put_bytes(out, body, size);
    end_block(out, start);
}

/* Writes a time within 1,000 seconds of EPOCH in the link's units, and returns it as a stamp. */
static int64_t put_time(pcap_builder *out, const pcap_builder_link *link) {
    uint64_t units = 1;
    for (int power = 0; power < (link->resolution & ~BINARY); power++)
        units *= link->resolution & BINARY ? 2 : 10;
    const int64_t seconds = EPOCH + pcap_builder_random(out, 1000);
    const uint64_t fraction = pg_random(&out->random) % units;
    const uint64_t time = (uint64_t)(seconds - link->offset) * units + fraction;
    put(out, out->pcapng ? time >> 32 : (uint64_t)seconds, 4);
    put(out, out->pcapng ? time : fraction, 4);
    return seconds * PG_SECOND + (int64_t)((unsigned __int128)fraction * PG_SECOND / units);
}

void pcap_builder_packet(pcap_builder *out, pcapng_block block, uint32_t interface, const uint8_t *bytes,
                         uint32_t size) {
    const pcap_builder_link *link = &out->links[interface];
    pg_descriptor descriptor = {.captured = link->snaplen ? PG_MIN(size, link->snaplen) : size,
                                .length = block == PCAPNG_SIMPLE || pcap_builder_random(out, 8)
                                              ? size
                                              : size + pcap_builder_random(out, 70000),
                                .link = link->link,
                                .flags = out->big_endian ? PG_BIG_ENDIAN : 0};
    const size_t start = out->pcapng ? begin_block(out, block) : 0;
    if (out->pcapng && block != PCAPNG_SIMPLE)
        put(out, interface, block == PCAPNG_OBSOLETE ? 2 : 4);
    if (block == PCAPNG_OBSOLETE)
        put(out, 7, 2); /* drops */
    const int64_t stamp = block == PCAPNG_SIMPLE ? READING_ANY_STAMP : put_time(out, link);
    if (block != PCAPNG_SIMPLE)
        put(out, descriptor.captured, 4);
    put(out, descriptor.length, 4);
    reading_add(&out->written, put_bytes(out, bytes, descriptor.captured), descriptor, stamp);
    if (out->pcapng && block != PCAPNG_SIMPLE && !pcap_builder_random(out, 4))
        put_option(out, 2, 1, 4); /* flags */
    if (out->pcapng)
        end_block(out, start);
}

void pcap_builder_packets(pcap_builder *out, uint32_t count, uint32_t longest) {
    while (count--) {
        const uint32_t interface = pcap_builder_random(out, out->link_count);
        pcap_builder_packet(out, PCAPNG_ENHANCED, interface, NULL, pcap_builder_random(out, longest + 1));
    }
}

const char *pcap_builder_save(pcap_builder *out, bool gzip) {
    if (!*out->path) {
        out->file = memfd_create("capture", MFD_CLOEXEC);
        snprintf(out->path, sizeof out->path, "/proc/self/fd/%d", out->file);
    }
    gzFile file = gzopen(out->path, gzip ? "wb1" : "wbT");
    if (!file || gzfwrite(out->bytes, 1, out->size, file) != out->size || gzclose(file) != Z_OK)
        abort();
    return out->path;
}

void pcap_builder_free(pcap_builder *out) {
    if (*out->path)
        close(out->file);
    free(out->bytes);
    reading_free(&out->written);
    *out = (pcap_builder){.random = out->random};
}
