#include "portglow/parcel.h"

#include <string.h>

#include "portglow/decode.h"

enum {
    SMALL_PACKET = 64, /* carried whole: that is quicker than finding where its headers end */
    USUAL_HEAD = 80,   /* copied as a fixed size; the buffer has this much to spare */
    PREFETCH_AHEAD = 8
};

size_t pg_parcel_size(uint32_t slot_room, uint32_t byte_room) {
    return slot_room * sizeof(pg_slot) + byte_room + USUAL_HEAD;
}

pg_parcel pg_parcel_in(void *buffer, uint32_t slot_room, uint32_t byte_room) {
    return (pg_parcel){(uint8_t *)buffer + slot_room * sizeof(pg_slot), slot_room, byte_room, 0, 0};
}

uint32_t pg_parcel_pack(pg_parcel *parcel, const pg_batch *batch, pg_tunnels tunnels) {
    const uint32_t most = PG_MIN(batch->count, parcel->slot_room - parcel->count), room = parcel->byte_room;
    const pg_slot *const slots = batch->slots;
    const uint8_t *const source = batch->bytes;
    uint8_t *const bytes = parcel->bytes;
    pg_slot *packed = pg_parcel_slots(parcel);
    uint32_t used = parcel->used, index = 0;

    for (; index < most; index++) {
        pg_slot slot = slots[index];
        const uint8_t *packet = source + slot.offset;
        uint32_t carried = slot.captured;
        if (carried > SMALL_PACKET) {
            if (index + PREFETCH_AHEAD < most)
                __builtin_prefetch(source + slots[index + PREFETCH_AHEAD].offset + 48);
            carried = pg_decode(packet, slot, tunnels).reach;
        }
        if (carried > room - used)
            break;
        if (carried <= USUAL_HEAD && slot.captured >= USUAL_HEAD)
            memcpy(bytes + used, packet, USUAL_HEAD);
        else
            memcpy(bytes + used, packet, carried);
        slot.offset = used;
        *--packed = slot;
        used += carried;
    }
    parcel->count += index;
    parcel->used = used;
    return index;
}
