/* Reading the past again, and saving from it. */
#include "stretch.h"

#include <stdio.h>

#include "portglow/decode.h"
#include "portglow/writer.h"

enum { MOST_OVERHEAD = 96 /* a packet's block and padding, with a section and an interface before it */ };

pg_stretch pg_stretch_take(const pg_past *past, const pg_selection *selection, int64_t from, int64_t to) {
    pg_stretch stretch = {.past = *past, .selection = *selection, .from = PG_MAX(from, 0), .to = to};
    if (past->recent) {
        stretch.excerpt = pg_recent_excerpt(past->recent, stretch.from, to, NULL);
        stretch.from = pg_excerpt_start(stretch.excerpt);
    } else {
        stretch.pass_start = pg_player_describe(past->player).pass_start;
        stretch.from = PG_MAX(from, stretch.pass_start);
        stretch.to = PG_CLAMP(to, stretch.from, PG_LATEST_TIME);
    }
    return stretch;
}

bool pg_stretch_scan(const pg_stretch *stretch, pg_tap tap, pg_error *error) {
    if (stretch->excerpt)
        return pg_excerpt_scan(stretch->excerpt, tap, error);
    const int64_t shift = pg_player_describe(stretch->past.player).pass_start - stretch->pass_start;
    return pg_player_scan(stretch->past.player, stretch->from + shift, stretch->to + shift, tap, error);
}

bool pg_stretch_holds(const pg_stretch *stretch, const uint8_t *bytes, const pg_packet *packet,
                      uint32_t length) {
    const bool unprompted = packet->transport == PG_TRANSPORT_TCP && packet->detail != PG_ABSENT &&
                            !(packet->detail & (PG_TCP_ACK | PG_TCP_RST));
    return (unprompted || !stretch->unprompted) &&
           pg_selection_holds(&stretch->selection, bytes, packet, length);
}

typedef struct saving {
    const pg_stretch *stretch;
    pg_writer *writer;
    uint64_t most_bytes;
    pg_saved *saved;
} saving;

static bool save_selected(void *context, uint32_t lane, const pg_batch *batch, pg_error *error) {
    (void)lane;
    const saving *job = context;
    for (uint32_t at = 0; at < batch->count; at++) {
        const pg_slot slot = batch->slots[at];
        const uint8_t *bytes = batch->bytes + slot.offset;
        const pg_packet packet = pg_decode(bytes, slot, job->stretch->past.tunnels);
        if (!pg_stretch_holds(job->stretch, bytes, &packet, slot.length))
            continue;
        if (job->most_bytes && pg_writer_size(job->writer) + slot.captured + MOST_OVERHEAD > job->most_bytes)
            return pg_fail(error, "the capture has reached its limit");
        const pg_batch one = pg_batch_part(batch, at, 1);
        if (!pg_writer_add(job->writer, &one, error))
            return false;
        job->saved->packets++;
    }
    return true;
}

bool pg_stretch_save(const pg_stretch *stretch, const char *path, uint64_t most_bytes, pg_saved *saved,
                     pg_error *error) {
    *saved = (pg_saved){0};
    snprintf(saved->path, sizeof saved->path, "%s", path);
    saving job = {stretch, pg_writer_open(&(pg_writer_desc){.path = path, .never_overwrite = true}, error),
                  most_bytes, saved};
    if (!job.writer)
        return false;
    saved->cut = !pg_stretch_scan(stretch, (pg_tap){.context = &job, .see = save_selected}, error);
    saved->bytes = pg_writer_size(job.writer);
    return pg_writer_close(job.writer, error) && (!saved->cut || saved->packets);
}
