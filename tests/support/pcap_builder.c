#include "support/pcap_builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum { EPOCH = 1700000000, MICRO = 6, NANO = 9, BINARY = 0x80 };

uint32_t forge_roll(forge *out, uint32_t sides) {
    return (uint32_t)(pg_random(&out->dice) % sides);
}

static uint8_t *grow(forge *out, size_t size) {
    if (out->size + size >= out->capacity) {
        out->capacity = (out->size + size) * 2 + 64;
        out->bytes = pg_realloc(out->bytes, out->capacity, 1);
    }
    out->size += size;
    return out->bytes + out->size - size;
}

static void store(const forge *out, uint8_t *at, uint64_t value, uint32_t width) {
    for (uint32_t index = 0; index < width; index++)
        at[out->big_endian ? width - 1 - index : index] = (uint8_t)(value >> 8 * index);
}

static void put(forge *out, uint64_t value, uint32_t width) {
    store(out, grow(out, width), value, width);
}

static const uint8_t *put_bytes(forge *out, const uint8_t *bytes, uint32_t size) {
    uint8_t *at = grow(out, size);
    for (uint32_t index = 0; index < size; index++)
        at[index] = bytes ? bytes[index] : (uint8_t)forge_roll(out, 256);
    return at;
}

static void pad(forge *out) {
    while (out->size % 4)
        put(out, 0, 1);
}

static void put_option(forge *out, uint16_t code, uint64_t value, uint32_t width) {
    pad(out);
    put(out, code, 2);
    put(out, width, 2);
    put(out, value, width);
}

static size_t begin_block(forge *out, uint32_t type) {
    put(out, type, 4);
    put(out, 0, 4);
    return out->size - 8;
}

static void end_block(forge *out, size_t start) {
    pad(out);
    put(out, out->size + 4 - start, 4);
    store(out, out->bytes + start + 4, out->size - start, 4);
}

void forge_pcap(forge *out, bool big_endian, bool nano, uint16_t link) {
    out->big_endian = big_endian;
    out->links[out->link_count++] = (forge_link){link, 262144, nano ? NANO : MICRO, 0};
    put(out, nano ? 0xa1b23c4d : 0xa1b2c3d4, 4);
    put(out, 2, 2);
    put(out, 4, 2);
    put(out, 0, 8);
    put(out, out->links->snaplen, 4);
    put(out, link, 4);
}

void forge_section(forge *out, bool big_endian) {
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

void forge_interface(forge *out, forge_link link) {
    const size_t start = begin_block(out, 1);
    put(out, link.link, 2);
    put(out, 0, 2);
    put(out, link.snaplen, 4);
    put_option(out, 2, 0x657465, 3); /* a name that needs padding */
    if (link.resolution)
        put_option(out, 9, link.resolution, 1);
    if (link.offset)
        put_option(out, 14, (uint64_t)link.offset, 8);
    if (forge_roll(out, 2))
        put_option(out, 0, 0, 0);
    end_block(out, start);
    link.resolution = link.resolution ? link.resolution : MICRO;
    out->links[out->link_count++] = link;
}

void forge_ethernet(forge *out, bool pcapng, bool big_endian) {
    if (pcapng) {
        forge_section(out, big_endian);
        forge_interface(out, (forge_link){.link = PG_LINK_ETHERNET});
    } else
        forge_pcap(out, big_endian, false, PG_LINK_ETHERNET);
}

void forge_other_block(forge *out, uint32_t type, const uint8_t *body, uint32_t size) {
    const size_t start = begin_block(out, type);
    put_bytes(out, body, size);
    end_block(out, start);
}

/* Writes a time within 1,000 seconds of EPOCH in the link's units, and returns it as a stamp. */
static int64_t put_time(forge *out, const forge_link *link) {
    uint64_t units = 1;
    for (int power = 0; power < (link->resolution & ~BINARY); power++)
        units *= link->resolution & BINARY ? 2 : 10;
    const int64_t seconds = EPOCH + forge_roll(out, 1000);
    const uint64_t fraction = pg_random(&out->dice) % units;
    const uint64_t time = (uint64_t)(seconds - link->offset) * units + fraction;
    put(out, out->pcapng ? time >> 32 : (uint64_t)seconds, 4);
    put(out, out->pcapng ? time : fraction, 4);
    return seconds * PG_SECOND + (int64_t)((unsigned __int128)fraction * PG_SECOND / units);
}

void forge_packet(forge *out, forge_block block, uint32_t interface, const uint8_t *bytes, uint32_t size) {
    const forge_link *link = &out->links[interface];
    pg_descriptor descriptor = {
        .captured = link->snaplen ? PG_MIN(size, link->snaplen) : size,
        .length = block == FORGE_SIMPLE || forge_roll(out, 8) ? size : size + forge_roll(out, 70000),
        .link = link->link,
        .big_endian = out->big_endian};
    const size_t start = out->pcapng ? begin_block(out, block) : 0;
    if (out->pcapng && block != FORGE_SIMPLE)
        put(out, interface, block == FORGE_OBSOLETE ? 2 : 4);
    if (block == FORGE_OBSOLETE)
        put(out, 7, 2); /* drops */
    const int64_t stamp = block == FORGE_SIMPLE ? READING_ANY_STAMP : put_time(out, link);
    if (block != FORGE_SIMPLE)
        put(out, descriptor.captured, 4);
    put(out, descriptor.length, 4);
    reading_add(&out->written, put_bytes(out, bytes, descriptor.captured), descriptor, stamp);
    if (out->pcapng && block != FORGE_SIMPLE && !forge_roll(out, 4))
        put_option(out, 2, 1, 4); /* flags */
    if (out->pcapng)
        end_block(out, start);
}

void forge_packets(forge *out, uint32_t count, uint32_t longest) {
    while (count--) {
        const uint32_t interface = forge_roll(out, out->link_count);
        forge_packet(out, FORGE_ENHANCED, interface, NULL, forge_roll(out, longest + 1));
    }
}

const char *forge_save(forge *out, bool gzip) {
    if (!*out->path) {
        out->file = memfd_create("capture", MFD_CLOEXEC);
        snprintf(out->path, sizeof out->path, "/proc/self/fd/%d", out->file);
    }
    gzFile file = gzopen(out->path, gzip ? "wb1" : "wbT");
    if (!file || gzfwrite(out->bytes, 1, out->size, file) != out->size || gzclose(file) != Z_OK)
        abort();
    return out->path;
}

void forge_free(forge *out) {
    if (*out->path)
        close(out->file);
    free(out->bytes);
    reading_free(&out->written);
    *out = (forge){.dice = out->dice};
}
