/* Packs packets for a GPU: a slot each, and only the bytes that the decoder will read. Slots grow down from a
 * point in the buffer and bytes grow up from it, so one copy carries both. */
#pragma once

#include "portglow/batch.h"
#include "portglow/packet.h"

typedef struct pg_parcel {
    uint8_t *bytes; /* slots lie just below; their offsets count from here */
    uint32_t slot_room, byte_room;
    uint32_t count, used;
} pg_parcel;

PG_BEGIN_C

/* The size of a buffer for these rooms, and an empty parcel within it. `buffer` is aligned to 16 bytes. */
size_t pg_parcel_size(uint32_t slot_room, uint32_t byte_room);
pg_parcel pg_parcel_in(void *buffer, uint32_t slot_room, uint32_t byte_room);

/* Packs as many of the batch's first packets as fit, and returns how many. */
uint32_t pg_parcel_pack(pg_parcel *parcel, const pg_batch *batch, pg_tunnels tunnels);

PG_END_C

/* The first of `count` slots. They are in reverse order, which counting does not mind. */
PG_SHARED pg_slot *pg_parcel_slots(const pg_parcel *parcel) {
    return (pg_slot *)(void *)parcel->bytes - parcel->count;
}

PG_SHARED size_t pg_parcel_filled(const pg_parcel *parcel) {
    return parcel->count * sizeof(pg_slot) + parcel->used;
}
