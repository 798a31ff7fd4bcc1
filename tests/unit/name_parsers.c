/* Each parser of names on single messages: the standards' examples, and messages whose making is known. */
#include "support/check.h"

#include "src/classify/names/parsers.h"
#include "src/classify/names/quic.h"
#include "support/named_traffic.h"

static void any_text_becomes_small_plain_and_bounded(void **state) {
    (void)state;
    static const struct {
        const char *text, *name;
    } rows[] = {{"WWW.Example.ORG", "www.example.org"},
                {"_sip.*.a-1:", "_sip.*.a-1:"},
                {"a\x1b[2J\n", "a\\x1b\\x5b2j\\x0a"},
                {"<\"\\,= \xc3\xa9", "\\x3c\\x22\\x5c\\x2c\\x3d\\x20\\xc3\\xa9"},
                {"", ""}};
    pg_name name;
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        assert_int_equal(
            pg_name_set(&name, PG_NAME_TLS, (const uint8_t *)rows[row].text, strlen(rows[row].text)),
            *rows[row].name != '\0');
        assert_string_equal(name.text, rows[row].name);
    }
    uint8_t text[254];
    memset(text, 'a', sizeof text);
    assert_true(pg_name_set(&name, PG_NAME_TLS, text, 253));
    assert_int_equal(strlen(name.text), 253);
    assert_false(pg_name_set(&name, PG_NAME_TLS, text, 254));
    text[0] = '\0';
    assert_true(pg_name_set(&name, PG_NAME_TLS, text, 250));
    assert_false(pg_name_set(&name, PG_NAME_TLS, text, 251));
    assert_int_equal(name.source, PG_NAME_NONE);
}

static void a_hello_is_read_as_soon_as_its_name_has_come(void **state) {
    (void)state;
    static const uint32_t records[] = {1, 2, 50, 1000};
    for (size_t row = 0; row < PG_COUNT(records); row++) {
        const pg_payload stream = named_records("Split.Example", 40, records[row]);
        const uint32_t name_end = named_hello("Split.Example", 40).size - 7;
        const uint32_t needed = name_end + 5 * ((name_end - 1) / records[row] + 1);
        pg_name name = {0};
        for (uint32_t length = 0; length <= stream.size; length++)
            assert_int_equal(pg_tls_parse_records(stream.bytes, length, &name),
                             length < needed ? PG_PARSED_MORE : PG_PARSED_NAME);
        assert_string_equal(name.text, "split.example");
    }
}

static void other_records_and_nameless_hellos_give_nothing(void **state) {
    (void)state;
    static const char *const layouts[] = {
        "16 0301 [01 {0303 Z () [1301] (00)}]",
        "16 0301 [01 {0303 Z () [1301] (00) [002b [(0304)]]}]",
        "16 0301 [01 {0303 Z () [1301] (00) [0000 [[00 []]]]}]",
        "16 0301 [01 {0303 Z () [1301] (00) [0000 [[01 [61]]]]}]",
        "16 0301 [01 {0303 Z () [1301] (00) [0000 [[00 0009 61]]]}]",
        "16 0301 [02 {0303 Z () [1301] (00) [0000 [[00 [61]]]]}]",
        "16 0301 [01 000100 0303 Z] 15 0301 [0228]",
        "17 0303 [Z]",
    };
    for (size_t row = 0; row < PG_COUNT(layouts); row++) {
        pg_payload stream = {0};
        pg_payload_put(&stream, layouts[row], 32);
        assert_int_equal(pg_tls_parse_records(stream.bytes, stream.size, &(pg_name){0}), PG_PARSED_NOTHING);
    }
}

static void a_name_behind_too_many_fields_is_not_sought(void **state) {
    (void)state;
    for (uint32_t before = 127; before <= 128; before++) {
        const pg_parsed expected = before < 128 ? PG_PARSED_NAME : PG_PARSED_NOTHING;
        pg_payload hello = {0}, request = {0};
        pg_payload_put(&hello, "01 00ffff 0303 Z () [1301] (00) ffff", 32);
        pg_payload_print(&request, "GET / HTTP/1.1\n");
        for (uint32_t field = 0; field < before; field++) {
            pg_payload_put(&hello, "0015 []");
            pg_payload_print(&request, "a:\n");
        }
        pg_payload_put(&hello, "0000 [[00 [61]]]");
        pg_payload_print(&request, "Host: a\n");
        assert_int_equal(pg_tls_parse_hello(hello.bytes, hello.size, PG_NAME_TLS, &(pg_name){0}), expected);
        assert_int_equal(pg_http_parse(request.bytes, request.size, &(pg_name){0}), expected);
    }
    pg_payload records = {0};
    for (uint32_t count = 0; count < 256; count++)
        pg_payload_put(&records, "16 0301 []");
    assert_int_equal(pg_tls_parse_records(records.bytes, records.size, &(pg_name){0}), PG_PARSED_MORE);
    pg_payload_put(&records, "16 0301 [01]");
    assert_int_equal(pg_tls_parse_records(records.bytes, records.size, &(pg_name){0}), PG_PARSED_NOTHING);
}

static void the_host_of_a_request_loses_its_port(void **state) {
    (void)state;
    static const struct {
        const char *request;
        pg_parsed parsed;
        const char *name;
    } rows[] = {
        {"GET / HTTP/1.1\r\nHost: Example.org:8080\r\n", PG_PARSED_NAME, "example.org"},
        {"VERSION-CONTROL / HTTP/1.0\nX-Host: no\nhOST:\t a.example \nHost: b\n", PG_PARSED_NAME,
         "a.example"},
        {"GET / HTTP/1.1\r\nHost: [2001:DB8::1]:80\r\n", PG_PARSED_NAME, "2001:db8::1"},
        {"GET / HTTP/1.1\r\nHost: cut.exam", PG_PARSED_MORE, ""},
        {"GET /long", PG_PARSED_MORE, ""},
        {"POST / HTTP/1.0\r\n\r\nHost: body.example\r\n", PG_PARSED_NOTHING, ""},
        {"GET / HTTP/1.1\r\nHost: \r\n", PG_PARSED_NOTHING, ""},
        {"HTTP/1.1 200 OK\r\nHost: a.example\r\n", PG_PARSED_NOTHING, ""},
        {"OPTIONS * RTSP/1.0\r\nHost: a.example\r\n", PG_PARSED_NOTHING, ""},
    };
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        pg_name name = {0};
        assert_int_equal(pg_http_parse((const uint8_t *)rows[row].request, strlen(rows[row].request), &name),
                         rows[row].parsed);
        assert_string_equal(name.text, rows[row].name);
    }
}

/* Appendix A.2 of RFC 9001 and of RFC 9369: one hello under each version's keys. */
static void the_standards_initials_are_made_and_read(void **state) {
    (void)state;
    static const char frame[] =
        "060040f1010000ed0303ebf8fa56f12939b9584a3896472ec40bb863cfd3e86804fe3a47f06a2b69484c000004130113"
        "02010000c000000010000e00000b6578616d706c652e636f6dff01000100000a00080006001d00170018001000070005"
        "04616c706e000500050100000000003300260024001d00209370b2c9caa47fbabaf4559fedba753de171fa71f50f1ce1"
        "5d43e994ec74d748002b0003020304000d0010000e0403050306030203080408050806002d00020101001c0002400100"
        "3900320408ffffffffffffffff05048000ffff07048000ffff0801100104800075300901100f088394c8f03e51570806"
        "048000ffff";
    static const struct {
        const char *header, *protected_start;
    } rows[] = {{"c3 00000001 (8394c8f03e515708) 00 00 449e 00000002",
                 "c0 00000001 (8394c8f03e515708) 00 00 449e 7b9aec34 d1b1c98dd7689fb8ec11d242b123dc9b"},
                {"d3 6b3343cf (8394c8f03e515708) 00 00 449e 00000002",
                 "d7 6b3343cf (8394c8f03e515708) 00 00 449e a0c95e82 ffe67b6abcdb4298b485dd04de806071"}};
    static uint8_t room[PG_QUIC_LONGEST_PACKET];
    pg_error error;
    pg_quic_cipher *cipher = pg_quic_cipher_create(&error);
    assert_ok(cipher, error);
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        pg_payload packet = {0}, expected = {0};
        pg_payload_put(&packet, rows[row].header);
        pg_payload_put(&packet, frame);
        pg_payload_put(&expected, rows[row].protected_start);
        pg_cursor datagram = pg_cursor_over(packet.bytes, 1200), data;
        pg_quic_initial initial;
        assert_true(pg_quic_next_initial(&datagram, &initial));
        assert_true(
            pg_quic_cipher_set_keys(cipher, initial.version, PG_QUIC_CLIENT, initial.destination.bytes, 8));
        assert_true(pg_quic_protect(cipher, packet.bytes, initial.number_at, initial.length));
        assert_memory_equal(packet.bytes, expected.bytes, expected.size);

        pg_cursor frames = pg_quic_decrypt(cipher, &initial, &initial.destination, room);
        uint64_t offset;
        pg_name name;
        assert_int_equal(frames.left, 1162);
        assert_true(pg_quic_next_crypto(&frames, &offset, &data) && offset == 0);
        assert_int_equal(pg_tls_parse_hello(data.bytes, data.left, PG_NAME_QUIC, &name), PG_PARSED_NAME);
        assert_string_equal(name.text, "example.com");
        assert_false(pg_quic_next_crypto(&frames, &offset, &data));

        packet.bytes[700] ^= 1;
        assert_int_equal(pg_quic_decrypt(cipher, &initial, &initial.destination, room).left, 0);
    }
    pg_quic_cipher_destroy(cipher);
}

static bool list_address(void *context, const pg_address *address, const pg_name *name) {
    pg_payload_print(context, "%s=%s ", pg_address_text(address).text, name->text);
    return true;
}

#define QUESTION "(61)(42) 00 0001 0001"
#define RECORD "0001 0001 0000003c [c0000201]"
#define LEASE "Z 63825363"

static void addresses_get_their_names(void **state) {
    (void)state;
    static const struct {
        void (*parse)(const uint8_t *, uint32_t, pg_address_listener);
        const char *layout;
        uint32_t zeros;
        const char *listed;
    } rows[] = {
        {pg_dns_parse,
         "0001 8180 0001 0003 0000 0001" QUESTION "c00c 0005 0001 0000003c [(63) c00e] c021" RECORD
         "c021 001c 0001 00000000 [20010db8 Z 01] c00c 0001 0001 0000003c [c0000209]",
         11, "192.0.2.1=a.b 2001:db8::1=a.b "},
        {pg_dns_parse, "0001 8180 0001 0002 0000 0000" QUESTION "c00c" RECORD "c00c 0001", 0,
         "192.0.2.1=a.b "},
        {pg_dns_parse, "0001 0100 0001 0001 0000 0000" QUESTION "c00c" RECORD, 0, ""},     /* a query */
        {pg_dns_parse, "0001 8183 0001 0001 0000 0000" QUESTION "c00c" RECORD, 0, ""},     /* an error */
        {pg_dns_parse, "0001 8180 0001 0001 0000 0000 c00c 0001 0001 c00c" RECORD, 0, ""}, /* a loop */
        {pg_dns_parse, "0001 8180 0001 0001 0000 0000 (61) c00c 0001 0001 c00c" RECORD, 0,
         ""}, /* one that grows */
        {pg_dns_parse, "0001 8180 0001 0001 0000 0000 (61) 00 00fc 0001 c00c" RECORD, 0,
         ""}, /* a whole zone */
        {pg_dns_parse_tcp,
         "[0001 8180 0000 0000 0000 0000] [0002 8180 0001 0001 0000 0000" QUESTION "c00c" RECORD "]", 0,
         "192.0.2.1=a.b "},
        {pg_mdns_parse,
         "0000 8400 0001 0001 0000 0001" QUESTION "c00c 0001 8001 00000000 [c0000209] (63) c00e" RECORD, 0,
         "192.0.2.1=c.b "},
        {pg_dhcp_parse, LEASE "35(03) 32(0a000005) 0c(5043 00) ff", 236, "10.0.0.5=pc "},
        {pg_dhcp_parse, LEASE "35(03) 32(0a000005) 51(04 0000 (7063) (61) 00)", 236, "10.0.0.5=pc "},
        {pg_dhcp_parse, LEASE "35(03) 32(0a000005) 51(00 0000 70632e61)", 236, "10.0.0.5=pc.a "},
        {pg_dhcp_parse, "01010600 0000000000000000 0a000006" LEASE "35(08) 0c(7063)", 220, "10.0.0.6=pc "},
        {pg_dhcp_parse, "02010600 0000000000000000 00000000 0a000007" LEASE "35(05) 0c(7063)", 216,
         "10.0.0.7=pc "},
        {pg_dhcp_parse, LEASE "35(01) 32(0a000005) 0c(7063)", 236,
         ""}, /* an address that is only hoped for */
        {pg_dhcp_parse, LEASE "35(03) 0c(7063)", 236, ""},
        {pg_dhcp_parse, LEASE "35(03) 32(0a000005) ff 0c(7063)", 236, ""},
    };
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        pg_payload message = {0}, listed = {0};
        pg_payload_put(&message, rows[row].layout, rows[row].zeros);
        rows[row].parse(message.bytes, message.size, (pg_address_listener){&listed, list_address});
        assert_string_equal((const char *)listed.bytes, rows[row].listed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_becomes_small_plain_and_bounded),
        cmocka_unit_test(a_hello_is_read_as_soon_as_its_name_has_come),
        cmocka_unit_test(other_records_and_nameless_hellos_give_nothing),
        cmocka_unit_test(a_name_behind_too_many_fields_is_not_sought),
        cmocka_unit_test(the_host_of_a_request_loses_its_port),
        cmocka_unit_test(the_standards_initials_are_made_and_read),
        cmocka_unit_test(addresses_get_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
