#include "portglow/playback/alert_index.h"

#include <pthread.h>
#include <stdlib.h>

struct pg_alert_index {
    /* The reader's own. */
    pg_detector_desc desc;
    pg_packet_archive archive;
    uint64_t ring_bytes;     /* 0 where the file is read again instead */
    _Atomic int64_t reached; /* its listener may have a thread of its own */

    pthread_mutex_t lock;  /* guards the rest */
    pg_detector *detector; /* its tables are large, so it lasts only while the file is read */
    pg_alert *alerts;      /* what it found */
    uint32_t count;
};

pg_alert_index *pg_alert_index_create(const pg_detector_desc *detector, const pg_packet_archive *archive,
                                      uint64_t ring_bytes) {
    pg_alert_index *index = pg_alloc(1, sizeof *index);
    index->desc = (pg_detector_desc){.mute = detector->mute,
                                     .mute_count = detector->mute_count,
                                     .find_hosts = detector->find_hosts,
                                     .identify = detector->identify,
                                     .context = &index->archive,
                                     .wait = PG_DETECTOR_WAIT_ALWAYS,
                                     .dense = detector->dense,
                                     .may_trail = detector->may_trail,
                                     .most_packets = detector->most_packets};
    index->archive = *archive;
    index->archive.recent = NULL;
    index->ring_bytes = archive->recent && (detector->find_hosts || detector->identify) ? ring_bytes : 0;
    index->reached = -1;
    pthread_mutex_init(&index->lock, NULL);
    return index;
}

void pg_alert_index_destroy(pg_alert_index *index) {
    if (!index)
        return;
    pg_detector_destroy(index->detector);
    pg_packet_ring_destroy(index->archive.recent);
    pthread_mutex_destroy(&index->lock);
    free(index->alerts);
    free(index);
}

uint32_t pg_alert_index_alerts(pg_alert_index *index, pg_alert *alerts, uint32_t most) {
    pthread_mutex_lock(&index->lock);
    const uint32_t count =
        index->detector ? pg_detector_alerts(index->detector, alerts, most) : PG_MIN(most, index->count);
    for (uint32_t at = 0; !index->detector && at < count; at++)
        alerts[at] = index->alerts[index->count - count + at];
    pthread_mutex_unlock(&index->lock);
    return count;
}

pg_batch_consumers pg_alert_index_resume(pg_alert_index *index) {
    if (index->reached < 0) {
        /* Only a mute could be refused, and the player's detector has taken the same ones. */
        pg_detector *detector = pg_detector_create(&index->desc, &(pg_error){0});
        pthread_mutex_lock(&index->lock);
        index->detector = detector;
        pthread_mutex_unlock(&index->lock);
        index->reached = 0;
    }
    if (!index->ring_bytes)
        return (pg_batch_consumers){0};
    /* A new one, since packets will come again that the last has. */
    pg_packet_ring_destroy(index->archive.recent);
    index->archive.recent = pg_packet_ring_create(
        &(pg_packet_ring_desc){.bytes = index->ring_bytes, .tunnels = index->archive.tunnels});
    return (pg_batch_consumers){{pg_packet_ring_consumer(index->archive.recent)}, 1};
}

int64_t pg_alert_index_reached(const pg_alert_index *index) {
    return index->reached;
}

void pg_alert_index_ticks(void *context, const pg_tick *ticks, uint32_t count) {
    pg_alert_index *index = context;
    for (; count > 0 && ticks->tick * PG_TICK < index->reached; count--)
        ticks++;
    if (count > 0)
        index->reached = (ticks[count - 1].tick + 1) * PG_TICK;
    pg_detector_ticks(index->detector, ticks, count);
}

void pg_alert_index_finish(pg_alert_index *index) {
    pg_detector *detector = index->detector;
    if (!detector)
        return;
    pg_detector_finish(detector);
    const uint32_t count = pg_detector_describe(detector).listed;
    pg_alert *alerts = pg_alloc(PG_MAX(count, 1u), sizeof *alerts);
    pg_detector_alerts(detector, alerts, count);
    pthread_mutex_lock(&index->lock);
    index->alerts = alerts;
    index->count = count;
    index->detector = NULL;
    pthread_mutex_unlock(&index->lock);
    pg_detector_destroy(detector);
    pg_packet_ring_destroy(index->archive.recent);
    index->archive.recent = NULL;
}
