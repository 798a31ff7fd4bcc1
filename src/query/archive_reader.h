/* Reads on through an archive, a step at a time, and shows a consumer the packets of a selection: from kept
 * headers where they will do, and otherwise from the file or the ring. One thread at a time. */
#pragma once

#include "device_reader.h"

typedef struct pg_archive_reader pg_archive_reader;

typedef struct pg_archive_reader_desc {
    const pg_packet_archive *archive; /* borrowed, as the selection is */
    const pg_selection *selection;
    int64_t pass_start; /* of a file */
    int64_t from;
    const pg_packet_range *range; /* to read in place of the ring, at one step; or NULL */
    bool in_order;              /* on the caller's thread, as worker 0; otherwise on the archive's threads */
    bool to_save;               /* a file's packets must have their stamps, and all their bytes */
    pg_batch_consumer consumer; /* is never flushed */
} pg_archive_reader_desc;

typedef struct pg_archive_progress {
    int64_t from;      /* later than was asked where the ring lacks earlier packets */
    int64_t covered;   /* every packet from then until this time has been read */
    bool missed;       /* but for some that the ring dropped first */
    bool lacked_bytes; /* the filter looked past the end of some that were cut short */
    uint64_t packets;  /* read, selected or not */
    int64_t last_time; /* of those */
    int64_t pass_start;
} pg_archive_progress;

pg_archive_reader *pg_archive_reader_open(const pg_archive_reader_desc *desc);
void pg_archive_reader_close(pg_archive_reader *self); /* accepts NULL */

/* Reads towards `until`, and stops sooner after about `most` packets a thread. No packet is earlier than
 * those of an earlier step, but for one that a link's slow worker brought late. Do not go on after a failure.
 */
bool pg_archive_reader_step(pg_archive_reader *self, int64_t until, uint64_t most, pg_error *error);
pg_archive_progress pg_archive_reader_describe(const pg_archive_reader *self);

/* In place of a step: the device, where it has the next packets, and how far it has them towards `until`.
 * NULL otherwise. Once it has counted some of them, pass over those. These times are within the pass. */
pg_device_reader *pg_archive_reader_device(pg_archive_reader *self, int64_t until, pg_stretch *span);
void pg_archive_reader_pass_over(pg_archive_reader *self, int64_t to, pg_packets_read read);
