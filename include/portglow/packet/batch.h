/* Packets on their way from a source: descriptors and bytes. */
#pragma once

#include "portglow/base/base.h"

enum { PG_LONGEST_RECORD = 16 << 20 /* captured bytes of one packet */, PG_MOST_BATCH_INTERFACES = 256 };

/* Link types as files number them (LINKTYPE_, not DLT_). */
typedef enum pg_link {
    PG_LINK_NULL = 0,
    PG_LINK_ETHERNET = 1,
    PG_LINK_PPP = 9,
    PG_LINK_RAW_OLD = 12, /* DLT_RAW, as some writers store it */
    PG_LINK_RAW_OPENBSD = 14,
    PG_LINK_PPP_HDLC = 50,
    PG_LINK_PPPOE = 51,
    PG_LINK_RAW = 101,
    PG_LINK_CISCO_HDLC = 104,
    PG_LINK_WIFI = 105,
    PG_LINK_LOOP = 108,
    PG_LINK_ENC = 109,
    PG_LINK_CISCO_HDLC_BSD = 112,
    PG_LINK_SLL = 113,
    PG_LINK_PFLOG = 117,
    PG_LINK_RADIOTAP = 127,
    PG_LINK_PKTAP_DARWIN = 149, /* USER2, as macOS stores PKTAP */
    PG_LINK_JUNIPER_ETHERNET = 178,
    PG_LINK_PPI = 192,
    PG_LINK_ERF = 197,
    PG_LINK_PPP_DIRECTED = 204,
    PG_LINK_IPV4 = 228,
    PG_LINK_IPV6 = 229,
    PG_LINK_NFLOG = 239,
    PG_LINK_IPOIB = 242,
    PG_LINK_EXPORTED_PDU = 252,
    PG_LINK_PKTAP = 258,
    PG_LINK_MPACKET = 274,
    PG_LINK_SLL2 = 276,
    PG_LINK_DSA_BROADCOM = 281,
    PG_LINK_DSA_BROADCOM_PREPENDED = 282,
    PG_LINK_DSA_MARVELL = 284,
    PG_LINK_DSA_MARVELL_TYPED = 285
} pg_link;

typedef enum pg_descriptor_flag {
    PG_BIG_ENDIAN = 1, /* the capturing host is, whose order NULL and NFLOG headers follow */
    /* Its conversation's handshake showed that the server is not where the ports suggest. The pipeline sets
     * this in the source's own descriptors, before anyone else sees them. */
    PG_SERVER_RANKS_SECOND = 2,
    /* That address is in a network that live capture has learned to be local, since the rules were made. */
    PG_DST_LEARNED_LOCAL = 64,
    PG_SRC_LEARNED_LOCAL = 128
} pg_descriptor_flag;

typedef struct pg_descriptor {
    uint32_t offset;   /* into the batch's bytes */
    uint32_t captured; /* bytes present */
    uint32_t length;   /* on the wire; odd files put it below `captured` */
    uint16_t link;     /* a pg_link, or any other LINKTYPE_ value */
    uint8_t flags;     /* pg_descriptor_flag */
    uint8_t interface; /* the number of the link that it was captured on, as a pg_link_table gave it */
} pg_descriptor;

PG_SHARED bool pg_is_big_endian(pg_descriptor descriptor) {
    return descriptor.flags & PG_BIG_ENDIAN;
}

/* Packets of one link type and byte order, which take the same BPF program. */
PG_SHARED uint32_t pg_link_kind(pg_descriptor descriptor) {
    return descriptor.link | (uint32_t)pg_is_big_endian(descriptor) << 16;
}

typedef struct pg_header_block pg_header_block;
typedef struct pg_plain_kinds pg_plain_kinds;

/* A view of memory that the source owns, valid until its next read. */
typedef struct pg_batch {
    const uint8_t *bytes;
    const pg_descriptor *descriptors;
    const int64_t *stamps;
    const int64_t *times; /* set by the pipeline; NULL where only totals are wanted */
    uint32_t count;
    uint64_t first_packet; /* set by the pipeline: that packet's number in the pass, from 0 */
    uint32_t file;         /* its place in a playlist. Where it changes, the clocks start afresh */
    uint64_t sequence; /* where several queues share a file: the batch's place in it, from 0 at each seek */
    /* Not 0 where only totals are wanted, and this file is not merged with an earlier one that it overlaps:
     * its first stamp. */
    int64_t overlap_start;
    pg_header_block *block; /* where the descriptors, stamps and bytes lie, for keeping them; or NULL */
    bool headers_only;      /* only what the decoder reads is there, and not every captured byte */
    /* Interfaces with one name are one link, and still have a clock each. This numbers them within their
     * file, up to PG_MOST_BATCH_INTERFACES - 1; NULL where each link has one clock. */
    const uint8_t *clocks;
    const pg_plain_kinds *kinds; /* in a preview, the pipeline's `for_names` of all its packets; or NULL */
} pg_batch;

PG_SHARED pg_batch pg_batch_part(const pg_batch *batch, uint32_t first, uint32_t count) {
    pg_batch part = *batch;
    part.descriptors += first;
    part.stamps = batch->stamps ? batch->stamps + first : NULL;
    part.clocks = batch->clocks ? batch->clocks + first : NULL;
    part.times = batch->times ? batch->times + first : NULL;
    part.kinds = NULL;
    part.count = count;
    part.first_packet += first;
    return part;
}

/* How many of its packets are before `time`. */
PG_SHARED uint32_t pg_batch_first_at(const pg_batch *batch, int64_t time) {
    uint32_t low = 0, high = batch->count;
    if (high == 0 || batch->times[0] >= time)
        return 0;
    if (batch->times[high - 1] < time)
        return high;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (batch->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

PG_SHARED uint8_t pg_batch_clock(const pg_batch *batch, uint32_t packet) {
    return batch->clocks ? batch->clocks[packet] : batch->descriptors[packet].interface;
}

/* Sees every packet that is counted. `worker` is below PG_MOST_WORKERS: calls for one worker never overlap,
 * calls for different workers may. A failure ends the input. */
enum { PG_MOST_WORKERS = 256 };

typedef struct pg_batch_consumer {
    void *context;
    bool (*consume)(void *context, uint32_t worker, const pg_batch *batch, pg_error *error);
    /* Optional. Finishes what `consume` put off: called when the worker flushes, and at the end. */
    bool (*flush)(void *context, uint32_t worker, pg_error *error);
    /* Optional. Sees a batch before it has times or numbers, and before any later packet is consumed. Until
     * its next preview, the worker consumes only parts of that batch, in order, and perhaps not all. A caller
     * previews every batch or none. */
    void (*preview)(void *context, uint32_t worker, const pg_batch *batch);
} pg_batch_consumer;

typedef struct pg_batch_consumers {
    pg_batch_consumer list[8];
    uint32_t count;
} pg_batch_consumers;

PG_BEGIN_C

void pg_batch_consumers_preview(const pg_batch_consumers *consumers, uint32_t worker, const pg_batch *batch);
bool pg_batch_consumers_consume(const pg_batch_consumers *consumers, uint32_t worker, const pg_batch *batch,
                                pg_error *error);
bool pg_batch_consumers_flush(const pg_batch_consumers *consumers, uint32_t worker, pg_error *error);

PG_END_C
