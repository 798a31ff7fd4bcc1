#include "portglow/parcel.h"

#include <string.h>

#include "portglow/decode.h"

enum {
    SMALL_PACKET = 64, /* carried whole: that is quicker than finding where its headers end */
    WIDEST_GAP = 36,   /* a file's record header between small packets is carried with them */
    USUAL_HEAD = 80,   /* copied as a fixed size; the buffer has this much to spare */
    PREFETCH_AHEAD = 8
};

size_t pg_parcel_size(uint32_t slot_room, uint32_t byte_room) {
    return slot_room * sizeof(pg_slot) + byte_room + USUAL_HEAD;
}

pg_parcel pg_parcel_in(void *buffer, uint32_t slot_room, uint32_t byte_room) {
    return (pg_parcel){(uint8_t *)buffer + slot_room * sizeof(pg_slot), slot_room, byte_room, 0, 0};
}

/* Small packets that lie in a row, in one copy: that writes whole cache lines without first fetching them. */
static uint32_t pack_run(pg_parcel *parcel, const uint8_t *source, const pg_slot *slots, uint32_t most) {
    const uint32_t start = slots->offset, room = parcel->byte_room - parcel->used,
                   shift = parcel->used - start;
    pg_slot *packed = pg_parcel_slots(parcel);
    uint32_t end = start, count = 0;
    for (; count < most; count++) {
        pg_slot slot = slots[count];
        if (slot.captured > SMALL_PACKET || slot.offset - end > WIDEST_GAP ||
            slot.offset + slot.captured - start > room)
            break;
        end = slot.offset + slot.captured;
        slot.offset += shift;
        *--packed = slot;
    }
    memcpy(parcel->bytes + parcel->used, source + start, end - start);
    parcel->count += count;
    parcel->used += end - start;
    return count;
}

static uint32_t pack_head(pg_parcel *parcel, const uint8_t *source, pg_slot slot, pg_tunnels tunnels) {
    const uint8_t *packet = source + slot.offset;
    pg_walk walk = pg_walk_start(packet, slot, tunnels);
    const uint32_t reach = PG_LIKELY(slot.link == PG_LINK_ETHERNET && pg_decode_usual(&walk))
                               ? walk.packet.reach
                               : pg_decode_any(packet, slot, tunnels).reach;
    if (reach > parcel->byte_room - parcel->used)
        return 0;
    if (reach <= USUAL_HEAD && slot.captured >= USUAL_HEAD)
        memcpy(parcel->bytes + parcel->used, packet, USUAL_HEAD);
    else
        memcpy(parcel->bytes + parcel->used, packet, reach);
    slot.offset = parcel->used;
    parcel->count++;
    parcel->used += reach;
    *pg_parcel_slots(parcel) = slot;
    return 1;
}

uint32_t pg_parcel_pack(pg_parcel *parcel, const pg_batch *batch, pg_tunnels tunnels) {
    const uint32_t most = PG_MIN(batch->count, parcel->slot_room - parcel->count);
    const pg_slot *const slots = batch->slots;
    pg_parcel filling = *parcel; /* a copy, which the compiler may keep in registers */
    uint32_t done = 0;
    for (uint32_t packed = 1; packed > 0 && done < most; done += packed) {
        __builtin_prefetch(batch->bytes + slots[PG_MIN(done + PREFETCH_AHEAD, most - 1)].offset + 48);
        __builtin_prefetch(
            filling.bytes + PG_MIN(filling.used + PREFETCH_AHEAD * USUAL_HEAD, filling.byte_room), 1);
        packed = slots[done].captured <= SMALL_PACKET
                     ? pack_run(&filling, batch->bytes, slots + done, most - done)
                     : pack_head(&filling, batch->bytes, slots[done], tunnels);
    }
    *parcel = filling;
    return done;
}
