/* The input is a datagram in the clear. Each Initial is protected first, since no mutation would find its
 * tag. */
#include "src/classify/names/quic.h"
#include "name_checks.h"

static void check_frames(pg_cursor frames) {
    const uint8_t *const end = frames.bytes + frames.left;
    pg_cursor data;
    for (uint64_t offset; pg_quic_next_crypto(&frames, &offset, &data);) {
        pg_name name = {0};
        assert(data.bytes + data.left <= end);
        pg_tls_parse_hello(data.bytes, data.left, PG_NAME_QUIC, &name);
        check_name(&name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pg_quic_cipher *cipher;
    static uint8_t room[PG_QUIC_LONGEST_PACKET];
    if (!cipher)
        cipher = pg_quic_cipher_create(&(pg_error){0});
    pg_cursor datagram = pg_cursor_over(data, (uint32_t)size);
    for (pg_quic_initial initial; pg_quic_next_initial(&datagram, &initial);) {
        const pg_quic_id *const id = &initial.destination;
        const uint8_t *const clear = initial.bytes;
        uint8_t *packet = pg_copy(clear, initial.length);
        assert(pg_quic_cipher_set_keys(cipher, initial.version, PG_QUIC_CLIENT, id->bytes, id->length));
        const bool fits = pg_quic_protect(cipher, packet, initial.number_at, initial.length);
        initial.bytes = packet;
        const pg_cursor frames = pg_quic_decrypt(cipher, &initial, id, room);
        if (fits && initial.length <= sizeof room) {
            assert(frames.bytes + frames.left == room + initial.length - PG_QUIC_TAG);
            assert(memcmp(room, clear, initial.length - PG_QUIC_TAG) == 0);
        }
        check_frames(frames);
        free(packet);
    }
    return 0;
}
