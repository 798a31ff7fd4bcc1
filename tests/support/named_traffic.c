#include "support/named_traffic.h"

#include <stdlib.h>

#include "portglow/packet/quic_keys.h"

pg_address named_address(const char *text) {
    pg_address address;
    if (!pg_address_parse(text, &address))
        abort();
    return address;
}

static void put_bytes(pg_payload *out, const uint8_t *bytes, uint32_t count) {
    pg_payload_put(out, "Z", count);
    memcpy(out->bytes + out->size - count, bytes, count);
}

static void put_address(pg_payload *out, const char *text) {
    const pg_address address = named_address(text);
    put_bytes(out, address.bytes, address.version == 4 ? 4 : 16);
}

static void put_address_record(pg_payload *out, uint32_t class, const char *address) {
    const bool ipv6 = strchr(address, ':');
    pg_payload_put(out, "W W 0000003c W", ipv6 ? 28 : 1, class, ipv6 ? 16 : 4);
    put_address(out, address);
}

pg_payload named_hello(const char *name, uint32_t padding) {
    pg_payload out = {0};
    pg_payload_put(&out, "01 {0303 R (R) [1301] (00) [0015 [Z] 0000 [[00 [S]]] 002b [(0304)]]}", 32, 32,
                   padding, name);
    return out;
}

pg_payload named_records(const char *name, uint32_t padding, uint32_t record) {
    const pg_payload hello = named_hello(name, padding);
    pg_payload out = {0};
    for (uint32_t at = 0; at < hello.size; at += record) {
        pg_payload_put(&out, "16 0301 W", PG_MIN(record, hello.size - at));
        put_bytes(&out, hello.bytes + at, PG_MIN(record, hello.size - at));
    }
    return out;
}

pg_payload named_request(const char *host, uint32_t path_length) {
    pg_payload out = {0};
    pg_payload_print(&out, "GET /%0*d HTTP/1.1\r\nAccept: */*\r\nHost: %s\r\n\r\n", (int)path_length, 0,
                     host);
    return out;
}

pg_payload named_answer(const char *asked, const char *address) {
    pg_payload out = {0};
    pg_payload_put(&out, "0001 8180 0001 0002 0000 0000 N 0001 0001 c00c 0005 0001 0000003c [N] N", asked,
                   "alias.example", "alias.example");
    put_address_record(&out, 1, address);
    return out;
}

pg_payload named_announcement(const char *name, const char *address) {
    pg_payload out = {0};
    pg_payload_put(&out, "0000 8400 0000 0001 0000 0001 N 000c 0001 0000003c [c00c] N", "_ipp._tcp.local",
                   name);
    put_address_record(&out, 0x8001, address);
    return out;
}

pg_payload named_lease_request(const char *name, const char *address) {
    pg_payload out = {0};
    pg_payload_put(&out, "01 01 06 00 Z 63825363 35(03) 00 0c(S) 32 04", 232, name);
    put_address(&out, address);
    pg_payload_put(&out, "ff");
    return out;
}

pg_payload named_google_hello(const char *name) {
    pg_payload out = {0};
    const uint32_t padding = 1000, end = padding + (uint32_t)strlen(name);
    pg_payload_put(&out, "09 R S 01 R a0 01 W S 0200 0000 S00 L S00 L Z S", 8, "Q043", 12, 24 + end, "CHLO",
                   "PAD", __builtin_bswap32(padding), "SNI", __builtin_bswap32(end), padding, name);
    return out;
}

void named_crypto_frame(pg_payload *frames, const pg_payload *hello, uint32_t from, uint32_t to) {
    to = PG_MIN(to, hello->size);
    pg_payload_put(frames, "06 W W", 0x4000 | from, 0x4000 | (to - from));
    put_bytes(frames, hello->bytes + from, to - from);
}

void named_append_initial(pg_payload *datagram, named_initial header, const pg_payload *frames) {
    enum { VERSION_2 = 0x6b3343cf, PADDING = 8 };
    const char *const id = header.first_destination ? header.first_destination : header.destination;
    const uint32_t start = datagram->size, length = 2 + frames->size + PADDING + PG_QUIC_TAG;
    pg_payload_put(datagram, "B L (S) () (S) W W", header.version == VERSION_2 ? 0xd1 : 0xc1, header.version,
                   header.destination, header.token ? header.token : "", 0x4000 | length, header.number);
    pg_payload_append(datagram, frames);
    pg_payload_put(datagram, "Z", PADDING + PG_QUIC_TAG);
    pg_quic_cipher *cipher = pg_quic_cipher_create(&(pg_error){0});
    if (!cipher ||
        !pg_quic_cipher_set_keys(cipher, pg_quic_version_find(header.version), PG_QUIC_CLIENT,
                                 (const uint8_t *)id, (uint32_t)strlen(id)) ||
        !pg_quic_protect(cipher, datagram->bytes + start, datagram->size - start - length,
                         datagram->size - start))
        abort();
    pg_quic_cipher_destroy(cipher);
}

static void add_packet(named_capture *capture, named_flow flow, uint32_t sequence, uint32_t flags,
                       const uint8_t *bytes, uint32_t count) {
    const bool tcp = flow.transport == PG_TRANSPORT_TCP;
    const uint32_t length = (tcp ? 20 : 8) + count;
    pg_payload headers = {0};
    if (strchr(flow.source, ':'))
        pg_payload_put(&headers, "60000000 W B 40", length, tcp ? 6 : 17);
    else
        pg_payload_put(&headers, "4500 W 00000000 40 B 0000", 20 + length, tcp ? 6 : 17);
    put_address(&headers, flow.source);
    put_address(&headers, flow.destination);
    pg_payload_put(&headers, "W W", flow.source_port, flow.destination_port);
    if (tcp)
        pg_payload_put(&headers, "L 00000000 50 B ffff 00000000", sequence, flags);
    else
        pg_payload_put(&headers, "W 0000", length);

    const uint32_t size = headers.size + count;
    if (capture->count == capture->room) {
        capture->room = 2 * capture->room + 16;
        capture->descriptors = pg_realloc(capture->descriptors, capture->room, sizeof *capture->descriptors);
        capture->stamps = pg_realloc(capture->stamps, capture->room, sizeof *capture->stamps);
    }
    if (capture->size + size > capture->byte_room)
        capture->bytes = pg_realloc(capture->bytes, capture->byte_room = 2 * capture->size + size, 1);
    memcpy(capture->bytes + capture->size, headers.bytes, headers.size);
    memcpy(capture->bytes + capture->size + headers.size, bytes, count);
    capture->descriptors[capture->count] = (pg_descriptor){capture->size, size, size, PG_LINK_RAW};
    capture->stamps[capture->count++] = capture->now;
    capture->size += size;
}

void named_add(named_capture *capture, named_flow flow, const pg_payload *payload) {
    add_packet(capture, flow, 1, PG_TCP_ACK, payload->bytes, payload->size);
}

void named_add_part(named_capture *capture, named_flow flow, uint32_t start, const pg_payload *stream,
                    uint32_t from, uint32_t to) {
    add_packet(capture, flow, start + from, PG_TCP_ACK, stream->bytes + from,
               PG_MIN(to, stream->size) - from);
}

void named_add_syn(named_capture *capture, named_flow flow, uint32_t start) {
    add_packet(capture, flow, start - 1, PG_TCP_SYN, (const uint8_t *)"", 0);
}

pg_batch named_batch(const named_capture *capture) {
    return (pg_batch){.bytes = capture->bytes,
                      .descriptors = capture->descriptors,
                      .stamps = capture->stamps,
                      .count = capture->count};
}

void named_free(named_capture *capture) {
    free(capture->bytes);
    free(capture->descriptors);
    free(capture->stamps);
    *capture = (named_capture){0};
}
