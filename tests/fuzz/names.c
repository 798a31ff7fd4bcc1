/* The input is a row of raw IP packets, each after its packet number (a byte) and its length (two). QUIC's
 * Initials are in the clear, and are protected first. */
#include "name_checks.h"
#include "portglow/packet/decode.h"
#include "src/classify/names/quic.h"

/* Where the packet number is odd, under the keys of the Initial before. */
static void protect_initials(uint8_t *payload, uint32_t length, pg_quic_id *id, bool keep_id) {
    static pg_quic_cipher *cipher;
    if (!cipher)
        cipher = pg_quic_cipher_create(&(pg_error){0});
    pg_cursor datagram = pg_cursor_over(payload, length);
    for (pg_quic_initial initial; pg_quic_next_initial(&datagram, &initial);) {
        if (!keep_id)
            *id = initial.destination;
        pg_quic_cipher_set_keys(cipher, initial.version, PG_QUIC_CLIENT, id->bytes, id->length);
        pg_quic_protect(cipher, payload + (initial.bytes - payload), initial.number_at, initial.length);
    }
}

static void check_names(pg_names *names, const uint8_t *bytes, const pg_decoded *packet) {
    pg_address ends[PG_SIDES];
    for (pg_side side = 0; side < PG_SIDES; side++) {
        pg_address_read(&ends[side], bytes, packet, side);
        const pg_name machine = pg_names_machine(names, &ends[side]);
        check_name(&machine);
    }
    const pg_name name = pg_names_conversation(names, packet->transport, &ends[0], (uint16_t)packet->port[0],
                                               &ends[1], (uint16_t)packet->port[1]);
    check_name(&name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pg_names *names = pg_names_create(PG_TUNNELS_INNER);
    pg_quic_id id = {0};
    for (pg_cursor input = pg_cursor_over(data, (uint32_t)size); input.left;) {
        const uint32_t number = pg_cursor_be(&input, 1);
        const pg_cursor next = pg_cursor_field(&input, 2);
        uint8_t *bytes = pg_copy(next.bytes, next.left);
        const pg_descriptor descriptor = {.captured = next.left, .length = next.left, .link = PG_LINK_RAW};
        const pg_decoded packet = pg_decode(bytes, descriptor, PG_TUNNELS_INNER);
        if (packet.transport == PG_TRANSPORT_UDP)
            protect_initials(bytes + packet.payload, packet.payload_length, &id, number % 2);
        const pg_batch batch = {.bytes = bytes,
                                .descriptors = &descriptor,
                                .stamps = &(int64_t){0},
                                .count = 1,
                                .first_packet = number};
        assert(pg_names_consumer(names).consume(names, 0, &batch, &(pg_error){0}));
        if (packet.has_ports)
            check_names(names, bytes, &packet);
        free(bytes);
    }
    pg_names_destroy(names);
    return 0;
}
