/* The demo's packets, as a source gives them. */
#include "support/check.h"

#include <arpa/inet.h>
#include <string.h>
#include <zlib.h>

#include "portglow/capture/demo.h"
#include "portglow/classify/names.h"
#include "portglow/packet/decode.h"

static pg_source *open_demo(uint64_t seed, const char *filter) {
    pg_error error;
    pg_source *source = pg_demo_open(&(pg_demo_desc){.seed = seed, .filter = filter}, &error);
    assert_ok(source, error);
    return source;
}

static bool next_batch(pg_source *source, pg_batch *batch) {
    pg_error error;
    const pg_read result = source->ops->read(source, batch, 0, &error);
    assert_true(result == PG_READ_PACKETS || result == PG_READ_END);
    return result == PG_READ_PACKETS;
}

static uLong digest(pg_source *source, uint32_t batches) {
    uLong sum = 0;
    for (pg_batch batch; batches > 0 && next_batch(source, &batch); batches--) {
        sum = crc32(sum, (const Bytef *)batch.stamps, batch.count * sizeof *batch.stamps);
        for (uint32_t index = 0; index < batch.count; index++)
            sum =
                crc32(sum, batch.bytes + batch.descriptors[index].offset, batch.descriptors[index].captured);
    }
    return sum;
}

static void the_seed_alone_decides_the_packets(void **state) {
    (void)state;
    pg_source *first = open_demo(7, NULL), *again = open_demo(7, NULL), *other = open_demo(8, NULL);
    const uLong expected = digest(first, 40);
    assert_int_equal(digest(again, 40), expected);
    assert_int_not_equal(digest(other, 40), expected);
    pg_source_close(first);
    pg_source_close(again);
    pg_source_close(other);
}

static void seeks_and_clones_repeat_what_was_read(void **state) {
    (void)state;
    pg_error error;
    pg_source *source = open_demo(1, NULL);
    const uLong opening = digest(source, 30), marked = digest(source, 1);
    pg_seek_pos *pos = source->ops->mark(source);
    const uLong following = digest(source, 10);
    pg_source *readers[] = {source, source->ops->clone(source, &error)};
    assert_ok(readers[1], error);
    assert_int_equal(digest(readers[1], 30), opening);
    for (size_t index = 0; index < PG_COUNT(readers); index++) {
        pg_source *reader = readers[index];
        assert_ok(reader->ops->seek(reader, NULL, &error), error);
        assert_int_equal(digest(reader, 30), opening);
        digest(reader, 5);
        assert_ok(reader->ops->seek(reader, pos, &error), error);
        assert_int_equal(digest(reader, 1), marked);
        assert_int_equal(digest(reader, 10), following);
        pg_source_close(reader);
    }
    free(pos);
}

static void seek_to_own_mark(pg_source *source) {
    pg_error error;
    pg_seek_pos *pos = source->ops->mark(source);
    assert_ok(source->ops->seek(source, pos, &error), error);
    free(pos);
}

static void a_position_after_a_seek_or_the_end_repeats_nothing(void **state) {
    (void)state;
    pg_source *source = open_demo(1, NULL);
    digest(source, 3);
    const uLong last = digest(source, 1);
    seek_to_own_mark(source);
    seek_to_own_mark(source);
    assert_int_equal(digest(source, 1), last);
    pg_batch batch;
    while (next_batch(source, &batch))
        continue;
    seek_to_own_mark(source);
    assert_false(next_batch(source, &batch));
    pg_source_close(source);
}

static void a_filter_keeps_what_it_names(void **state) {
    (void)state;
    pg_source *all = open_demo(1, NULL), *filtered = open_demo(1, "arp");
    uint32_t expected = 0, kept = 0;
    for (int tick = 0; tick < 50; tick++) {
        pg_batch batch;
        assert_true(next_batch(all, &batch));
        for (uint32_t index = 0; index < batch.count; index++)
            expected += memcmp(batch.bytes + batch.descriptors[index].offset + 12, "\x08\x06", 2) == 0;
        assert_true(next_batch(filtered, &batch));
        kept += batch.count;
    }
    assert_true(expected > 0);
    assert_int_equal(kept, expected);
    pg_source_close(all);
    pg_source_close(filtered);

    pg_error error;
    assert_null(pg_demo_open(&(pg_demo_desc){.filter = "prot 53"}, &error));
    assert_true(error.usage);
}

typedef struct scene {
    int64_t first, last;
    uint32_t packets;
} scene;

typedef struct tour {
    scene all, call, scan, domain, lookalike, flood;
    uint32_t reflectors[2][256]; /* by whether the third byte of the address is 113, then by the fourth */
} tour;

static void note(scene *of, int64_t time) {
    if (of->packets++ == 0)
        of->first = time;
    of->last = time;
}

static void watch(tour *seen, const uint8_t *bytes, pg_descriptor descriptor, int64_t time) {
    const pg_decoded packet = pg_decode(bytes, descriptor, PG_TUNNELS_OUTER);
    const bool ipv4 = packet.network == PG_NETWORK_IPV4;
    const uint8_t *source = bytes + (ipv4 ? packet.addresses : 0);
    const in_addr_t scanner = inet_addr(PG_DEMO_SCANNER);
    assert_int_equal(packet.reason, PG_REASON_NONE);
    assert_true(time >= seen->all.last);
    note(&seen->all, time);
    if (ipv4 && packet.transport == PG_TRANSPORT_UDP && packet.port[PG_SIDE_SRC] == 123 &&
        descriptor.length == 482) {
        note(&seen->flood, time);
        seen->reflectors[source[2] == 113][source[3]]++;
    } else if (ipv4 && memcmp(source, &scanner, 4) == 0 && packet.detail == 0x02) {
        note(&seen->scan, time);
        assert_int_equal(packet.port[PG_SIDE_DST], seen->scan.packets);
    } else if (packet.transport == PG_TRANSPORT_UDP && packet.vlan == 40 &&
               packet.port[PG_SIDE_SRC] != 5060) {
        note(&seen->call, time);
    } else if (memmem(bytes, descriptor.captured, PG_DEMO_LOOKALIKE, strlen(PG_DEMO_LOOKALIKE))) {
        note(&seen->lookalike, time);
    } else if (memmem(bytes, descriptor.captured, PG_DEMO_DOMAIN, strlen(PG_DEMO_DOMAIN))) {
        note(&seen->domain, time);
    }
}

static void assert_fills(scene of, int start, int end) {
    assert_in_range(of.first, start * PG_SECOND, (start + 2) * PG_SECOND);
    assert_in_range(of.last, (end - 2) * PG_SECOND, end * PG_SECOND - 1);
}

static void the_scenes_are_where_the_header_says(void **state) {
    (void)state;
    tour seen = {0};
    pg_source *source = open_demo(12345, NULL);
    int64_t origin = 0;
    for (pg_batch batch; next_batch(source, &batch);) {
        origin = origin ? origin : batch.stamps[0];
        for (uint32_t index = 0; index < batch.count; index++)
            watch(&seen, batch.bytes + batch.descriptors[index].offset, batch.descriptors[index],
                  batch.stamps[index] - origin);
    }
    pg_source_close(source);
    assert_int_equal(origin % PG_SECOND, 0);
    assert_fills(seen.all, 0, PG_DEMO_END);
    assert_fills(seen.domain, 0, PG_DEMO_END);
    assert_fills(seen.call, PG_DEMO_CALL_START, PG_DEMO_CALL_END);
    assert_fills(seen.scan, PG_DEMO_SCAN_START, PG_DEMO_SCAN_END);
    assert_fills(seen.lookalike, PG_DEMO_LOOKALIKE_START, PG_DEMO_LOOKALIKE_END);
    assert_fills(seen.flood, PG_DEMO_FLOOD_START, PG_DEMO_FLOOD_END);
    assert_int_equal(seen.scan.packets, 65535);
    assert_true(seen.flood.packets > 20000 * (PG_DEMO_FLOOD_END - PG_DEMO_FLOOD_START));

    const uint32_t *heaviest = &seen.reflectors[1][ntohl(inet_addr(PG_DEMO_FLOOD_SOURCE)) & 0xff];
    uint32_t others = 0;
    for (int index = 0; index < 512; index++) {
        const uint32_t *count = &seen.reflectors[index / 256][index % 256];
        others += count != heaviest && *count > 0;
        assert_true(count == heaviest || *count * 5 < *heaviest);
    }
    assert_true(others > 100);
}

static void assert_has_hello(pg_names *names, const uint8_t *bytes, const pg_decoded *packet) {
    pg_address client, server;
    pg_address_read(&client, bytes, packet, PG_SIDE_SRC);
    pg_address_read(&server, bytes, packet, PG_SIDE_DST);
    const pg_name site =
        pg_names_conversation(names, packet->transport, &client, packet->port[PG_SIDE_SRC], &server, 443);
    assert_int_equal(site.source, packet->transport == PG_TRANSPORT_TCP ? PG_NAME_TLS : PG_NAME_QUIC);
    assert_in_range(pg_names_machine(names, &client).source, PG_NAME_MDNS, PG_NAME_DHCP);
}

static void every_visit_to_port_443_has_a_named_site_and_machine(void **state) {
    (void)state;
    pg_error error;
    pg_names *names = pg_names_create(PG_TUNNELS_OUTER);
    const pg_batch_consumer consumer = pg_names_consumer(names);
    pg_source *source = open_demo(5, NULL), *visits = open_demo(5, "dst port 443");
    pg_batch batch;
    for (uint64_t tick = 0, packets = 0; tick < 160 && next_batch(source, &batch);
         tick++, packets += batch.count) {
        batch.first_packet = packets;
        assert_ok(consumer.consume(consumer.context, 0, &batch, &error), error);
    }
    uint32_t checked = 0;
    for (int tick = 0; tick < 150 && next_batch(visits, &batch); tick++)
        for (uint32_t index = 0; index < batch.count; index++, checked++) {
            const uint8_t *bytes = batch.bytes + batch.descriptors[index].offset;
            const pg_decoded packet = pg_decode(bytes, batch.descriptors[index], PG_TUNNELS_OUTER);
            assert_has_hello(names, bytes, &packet);
        }
    assert_true(checked > 1000);
    pg_source_close(source);
    pg_source_close(visits);
    pg_names_destroy(names);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_alone_decides_the_packets),
        cmocka_unit_test(seeks_and_clones_repeat_what_was_read),
        cmocka_unit_test(a_position_after_a_seek_or_the_end_repeats_nothing),
        cmocka_unit_test(a_filter_keeps_what_it_names),
        cmocka_unit_test(the_scenes_are_where_the_header_says),
        cmocka_unit_test(every_visit_to_port_443_has_a_named_site_and_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
