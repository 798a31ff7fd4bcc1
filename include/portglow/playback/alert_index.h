/* A file's alerts, found by the reader that runs ahead of the player. It has a detector of its own, which
 * tells nobody of them. */
#pragma once

#include "portglow/detect/detector.h"
#include "portglow/query/inspector.h"

typedef struct pg_alert_index pg_alert_index;

/* From the player's detector and its archive, whose pointers must outlive the index. Where that has a ring of
 * recent packets, the index keeps another of `ring_bytes` until it is done. */
pg_alert_index *pg_alert_index_create(const pg_detector_desc *detector, const pg_packet_archive *archive,
                                      uint64_t ring_bytes);
void pg_alert_index_destroy(pg_alert_index *index); /* accepts NULL; after the player */

/* As pg_detector_alerts, with the times of the first pass. Any thread. */
uint32_t pg_alert_index_alerts(pg_alert_index *index, pg_alert *alerts, uint32_t most);

/* The rest are for the reader, one thread at a time. It may stop, and resume from any point up to the time
 * reached, which is negative until it has first resumed. */
pg_batch_consumers pg_alert_index_resume(pg_alert_index *index); /* for its pipeline */
int64_t pg_alert_index_reached(const pg_alert_index *index);
void pg_alert_index_ticks(void *context, const pg_tick *ticks, uint32_t count); /* a pg_tick_listener */
void pg_alert_index_finish(pg_alert_index *index); /* once the reader is gone for good */
