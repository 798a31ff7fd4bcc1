/* Names from whole captures, in batches of any size and order and on several threads; the budget; and memory.
 */
#include "support/check.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "portglow/packet/decode.h"
#include "src/classify/names/prefilter.h"
#include "support/named_traffic.h"

#define CLIENT "10.0.0.5"
#define SERVER "198.51.100.7"
#define END UINT32_MAX

enum { VERSION_2 = 0x6b3343cf, THREADS = 4 };

static named_flow tcp(uint16_t port) {
    return (named_flow){PG_TRANSPORT_TCP, CLIENT, port, SERVER, 443};
}

static named_flow udp(uint16_t port) {
    return (named_flow){PG_TRANSPORT_UDP, CLIENT, port, SERVER, 443};
}

static pg_name name_of(pg_names *names, named_flow flow) {
    const pg_address client = named_address(flow.source), server = named_address(flow.destination);
    return pg_names_conversation(names, flow.transport, &client, flow.source_port, &server,
                                 flow.destination_port);
}

static void assert_name(pg_name name, pg_name_source source, const char *text) {
    assert_string_equal(name.text, text);
    assert_int_equal(name.source, source);
}

static void give(pg_names *names, uint32_t worker, const named_capture *capture, uint32_t first,
                 uint32_t count) {
    const pg_batch_consumer consumer = pg_names_consumer(names);
    const pg_batch all = named_batch(capture),
                   part = pg_batch_part(&all, first, PG_MIN(count, all.count - first));
    if (!consumer.consume(consumer.context, worker, &part, &(pg_error){0}))
        abort();
}

typedef struct sharing {
    pg_names *names;
    const named_capture *capture;
    const uint32_t *order;
    uint32_t size, batches;
    bool previewed; /* each batch, by a worker of its own, which then takes it in two parts */
    atomic_uint taken, workers;
} sharing;

static void *take_batches(void *context) {
    sharing *shared = context;
    const uint32_t worker = shared->workers++;
    for (uint32_t turn; (turn = shared->taken++) < shared->batches;) {
        const uint32_t batch = shared->order[turn], first = batch * shared->size;
        const uint32_t part =
            shared->previewed && first + shared->size / 2 < shared->capture->count ? shared->size / 2 : 0;
        if (part)
            give(shared->names, batch, shared->capture, first, part);
        give(shared->names, shared->previewed ? batch : worker, shared->capture, first + part,
             shared->size - part);
        name_of(shared->names, tcp(40000));
    }
    return NULL;
}

static void preview_batches(const sharing *shared) {
    const pg_batch_consumer consumer = pg_names_consumer(shared->names);
    const pg_batch all = named_batch(shared->capture);
    assert_in_range(shared->batches, 1, PG_MOST_WORKERS);
    for (uint32_t batch = 0, first = 0; batch < shared->batches; batch++, first += shared->size) {
        const pg_batch part = pg_batch_part(&all, first, PG_MIN(shared->size, all.count - first));
        consumer.preview(consumer.context, batch, &part);
    }
}

/* Checks the capture under many ways of dealing it out, and frees it. */
static void in_every_order(named_capture *capture, void (*check)(pg_names *)) {
    static const uint32_t sizes[] = {1, 1, 2, 3, 7, 100000};
    uint64_t random = 1;
    for (uint32_t trial = 0; trial < 16 * PG_COUNT(sizes); trial++) {
        const uint32_t size = sizes[trial % PG_COUNT(sizes)], way = trial / PG_COUNT(sizes) % 8;
        const uint32_t batches = (capture->count + size - 1) / size,
                       threads = way % 2 && way > 1 ? THREADS : 1;
        uint32_t *order = pg_alloc(batches, sizeof *order);
        for (uint32_t at = 0; at < batches; at++) {
            const uint32_t other = way > 3 || way == 2 ? pg_random(&random) % (at + 1) : at;
            order[at] = order[other];
            order[other] = way == 1 ? batches - 1 - at : at;
        }
        sharing shared = {pg_names_create(PG_TUNNELS_OUTER), capture, order, size, batches,
                          trial >= 8 * PG_COUNT(sizes)};
        if (shared.previewed)
            preview_batches(&shared);
        pthread_t running[THREADS];
        for (uint32_t thread = 0; thread < threads; thread++)
            running[thread] = pg_thread_start(take_batches, &shared);
        for (uint32_t thread = 0; thread < threads; thread++)
            pthread_join(running[thread], NULL);
        check(shared.names);
        assert_int_equal(pg_names_lost(shared.names).skipped + pg_names_lost(shared.names).forgotten, 0);
        pg_names_destroy(shared.names);
        free(order);
    }
    named_free(capture);
}

static const named_flow over_ipv6 = {PG_TRANSPORT_TCP, "fd00::5", 40000, "2001:db8::7", 50443};

static void check_segments(pg_names *names) {
    for (uint16_t port = 40000; port <= 40005; port++)
        assert_name(name_of(names, tcp(port)), PG_NAME_TLS, "tls.example");
    assert_name(name_of(names, over_ipv6), PG_NAME_TLS, "tls.example");
    assert_name(name_of(names, (named_flow){PG_TRANSPORT_TCP, SERVER, 443, CLIENT, 40000}), PG_NAME_TLS,
                "tls.example");
    assert_name(name_of(names, udp(40000)), PG_NAME_NONE, "");
    assert_name(name_of(names, tcp(40006)), PG_NAME_NONE, "");
    assert_name(name_of(names, tcp(40007)), PG_NAME_NONE, "");
    assert_name(name_of(names, tcp(40008)), PG_NAME_HTTP, "first.example");
}

static void hellos_and_requests_are_read_across_segments(void **state) {
    (void)state;
    static const struct {
        bool syn;
        uint32_t start, parts[4][2];
    } rows[] = {
        {true, 7, {{0, END}}},
        {false, 7, {{0, 400}, {400, 800}, {800, END}}},
        {false, UINT32_MAX - 500, {{0, 400}, {800, END}, {400, 800}}}, /* the numbers wrap */
        {true, 7, {{800, END}, {400, 800}, {0, 400}}},
        {false, 7, {{0, 400}, {300, 900}, {0, 400}, {850, END}}}, /* sent again, and overlapping */
        {true, 7, {{0, 2}, {2, END}}},
        {true, 7, {{0, 400}, {401, END}}},  /* a byte is missing */
        {false, 7, {{400, END}, {0, 400}}}, /* nothing says that the first is wanted */
    };
    const pg_payload hello = named_records("TLS.example", 1000, 300),
                     first = named_request("first.example", 900), second = named_request("second.example", 1);
    named_capture capture = {0};
    for (uint32_t step = 0; step < 4; step++)
        for (size_t row = 0; row < PG_COUNT(rows); row++) {
            const uint32_t *part = rows[row].parts[step];
            if (step == 0 && rows[row].syn)
                named_add_syn(&capture, tcp(40000 + row), rows[row].start);
            if (part[1])
                named_add_part(&capture, tcp(40000 + row), rows[row].start, &hello, part[0], part[1]);
        }
    named_add_part(&capture, over_ipv6, 9, &hello, 0, 600);
    named_add_part(&capture, tcp(40008), 9, &first, 0, 500);
    named_add_part(&capture, tcp(40008), 9 + first.size, &second, 0, END);
    named_add_part(&capture, tcp(40008), 9, &first, 500, END);
    named_add_part(&capture, over_ipv6, 9, &hello, 600, END);
    in_every_order(&capture, check_segments);
}

static void add_initial(named_capture *capture, uint16_t port, named_initial header, uint32_t from,
                        uint32_t to) {
    const pg_payload hello = named_hello("QUIC.example", 800);
    pg_payload frames = {0}, datagram = {0};
    const uint32_t middle = (from + PG_MIN(to, hello.size)) / 2;
    pg_payload_put(&frames,
                   "01 0000 03 05 00 01 00 01 00 00 00 00"); /* PING, PADDING, and an ACK of two ranges */
    named_crypto_frame(&frames, &hello, middle, to);
    named_crypto_frame(&frames, &hello, from, middle);
    named_append_initial(&datagram, header, &frames);
    named_add(capture, udp(port), &datagram);
}

static const uint32_t versions[] = {1,          VERSION_2,  0xff00001d, 0xff000020,
                                    0xff000017, 0xff00001c, 0xfaceb002, 0x0a0a0a0a};

static void check_initials(pg_names *names) {
    for (uint16_t port = 40000; port < 40004; port++)
        assert_name(name_of(names, udp(port)), PG_NAME_QUIC, "quic.example");
    assert_name(name_of(names, udp(40004)), PG_NAME_NONE, "");
}

static void hellos_are_read_across_initials(void **state) {
    (void)state;
    named_capture capture = {0};
    add_initial(&capture, 40000, (named_initial){VERSION_2, 1, "shuffled"}, 600, END);
    add_initial(&capture, 40001, (named_initial){1, 0, "before retry"}, 0, 500);
    add_initial(&capture, 40002, (named_initial){1, 0, "client's choice"}, 0, 500);
    add_initial(&capture, 40000, (named_initial){VERSION_2, 0, "shuffled"}, 0, 300);
    add_initial(&capture, 40001, (named_initial){1, 1, "after retry", NULL, "token"}, 0, 500);
    add_initial(&capture, 40001, (named_initial){1, 2, "after retry", NULL, "token"}, 500, END);
    add_initial(&capture, 40002, (named_initial){1, 2, "server's choice", "client's choice"}, 500, END);
    add_initial(&capture, 40000, (named_initial){VERSION_2, 2, "shuffled"}, 300, 600);
    add_initial(&capture, 40004, (named_initial){1, 0, "one connection"}, 0, 500);
    add_initial(&capture, 40004, (named_initial){1, 0, "and another"}, 500, END);

    const pg_payload hello = named_hello("quic.example", 100);
    pg_payload datagram = {0};
    for (uint32_t half = 0; half < 2; half++) {
        pg_payload frames = {0};
        named_crypto_frame(&frames, &hello, half ? 90 : 0, half ? END : 90);
        named_append_initial(&datagram, (named_initial){1, half, "coalesced"}, &frames);
        pg_payload_put(&datagram, "d0 00000001 (S) () (R)", "coalesced", 40); /* 0-RTT */
    }
    named_add(&capture, udp(40003), &datagram);
    in_every_order(&capture, check_initials);
}

static void add_answer(named_capture *capture, const char *client, const char *asked, const char *address) {
    const pg_payload answer = named_answer(asked, address);
    named_add(capture, (named_flow){PG_TRANSPORT_UDP, "10.0.0.1", 53, client, 50000}, &answer);
}

static pg_name machine(pg_names *names, const char *text) {
    const pg_address address = named_address(text);
    return pg_names_machine(names, &address);
}

static void check_preferences(pg_names *names) {
    assert_name(name_of(names, tcp(40000)), PG_NAME_HTTP, "host.example");
    assert_name(name_of(names, tcp(40001)), PG_NAME_DNS, "mine.example");
    assert_name(name_of(names, (named_flow){PG_TRANSPORT_SCTP, "10.0.0.9", 1, SERVER, 2}), PG_NAME_DNS,
                "theirs.example");
    assert_name(name_of(names, over_ipv6), PG_NAME_DNS, "six.example");
    assert_name(machine(names, CLIENT), PG_NAME_DHCP, "renamed");
    assert_name(machine(names, "10.0.0.6"), PG_NAME_MDNS, "printer.local");
    assert_name(machine(names, SERVER), PG_NAME_DNS, "theirs.example");
    assert_name(machine(names, "10.0.0.9"), PG_NAME_NONE, "");
}

static void the_best_source_and_then_the_packet_number_decide(void **state) {
    (void)state;
    const named_flow dhcp = {PG_TRANSPORT_UDP, "0.0.0.0", 68, "255.255.255.255", 67},
                     mdns = {PG_TRANSPORT_UDP, "10.0.0.6", 5353, "224.0.0.251", 5353};
    const pg_payload request = named_request("host.example:81", 1),
                     answer = named_answer("six.example", "2001:db8::7"),
                     leases[] = {named_lease_request("laptop", CLIENT),
                                 named_lease_request("Renamed", CLIENT)},
                     announced[] = {named_announcement("laptop.local", CLIENT),
                                    named_announcement("Printer.local", "10.0.0.6")};
    named_capture capture = {0};
    named_add(&capture, tcp(40000), &request);
    for (uint32_t at = 0; at < 2; at++) {
        named_add(&capture, dhcp, &leases[at]);
        add_answer(&capture, CLIENT, at ? "mine.example" : "a-much-longer-and-older.example", SERVER);
    }
    for (uint32_t at = 0; at < 2; at++)
        named_add(&capture, mdns, &announced[at]);
    add_answer(&capture, "10.0.0.6", "theirs.example", SERVER);
    add_answer(&capture, CLIENT, "print.example", "10.0.0.6");
    pg_payload stream = {0};
    pg_payload_put(&stream, "W", answer.size);
    pg_payload_append(&stream, &answer);
    named_add(&capture, (named_flow){PG_TRANSPORT_TCP, "fd00::1", 53, "fd00::5", 50000}, &stream);
    in_every_order(&capture, check_preferences);
}

static void check_servers(pg_names *names) {
    assert_name(machine(names, "198.51.100.1"), PG_NAME_HTTP, "one.example");
    for (uint32_t last = 2; last <= 5; last++)
        assert_name(machine(names, pg_format("198.51.100.%u", last).text), PG_NAME_NONE, "");
}

static void a_server_has_the_one_name_that_it_is_called_by(void **state) {
    (void)state;
    static const char *const requests[][3] = {{"198.51.100.1", "GET /", "one.example"},
                                              {"198.51.100.1", "GET /", "198.51.100.1"},
                                              {"198.51.100.2", "GET /", "one.example"},
                                              {"198.51.100.2", "GET /", "other.example"},
                                              {"198.51.100.3", "GET /", "198.51.100.3"},
                                              {"198.51.100.4", "CONNECT one.example:443", "one.example"},
                                              {"198.51.100.5", "GET http://one.example/", "one.example"}};
    named_capture capture = {0};
    for (uint32_t at = 0; at < PG_COUNT(requests); at++) {
        pg_payload request = {0};
        pg_payload_print(&request, "%s HTTP/1.1\r\nHost: %s\r\n\r\n", requests[at][1], requests[at][2]);
        named_add(&capture, (named_flow){PG_TRANSPORT_TCP, CLIENT, 40000 + at, requests[at][0], 80},
                  &request);
    }
    in_every_order(&capture, check_servers);
}

static void write_capture(FILE *file, const named_capture *capture) {
    fwrite((uint32_t[]){0xa1b2c3d4, 0x00040002, 0, 0, 65535, PG_LINK_RAW}, 4, 6, file);
    for (const pg_descriptor *each = capture->descriptors; each < capture->descriptors + capture->count;
         each++) {
        fwrite((uint32_t[]){0, 0, each->captured, each->length}, 4, 4, file);
        fwrite(capture->bytes + each->offset, 1, each->captured, file);
    }
    fclose(file);
}

/* The standards have examples of two versions only, and the builder shares the reader's keys. */
static void every_version_of_quic_is_read_as_tshark_reads_it(void **state) {
    (void)state;
    if (system("tshark -v 2>/dev/null | grep -q 'shark) [4-9]'") != 0)
        skip_because("tshark 4 is not installed");
    named_capture capture = {0};
    for (size_t row = 0; row < PG_COUNT(versions); row++)
        add_initial(&capture, 40000 + row,
                    (named_initial){versions[row], 0, pg_format("version %zu", row).text}, 0, END);
    const pg_payload old = named_google_hello("Google.example");
    named_add(&capture, udp(40000 + PG_COUNT(versions)), &old);
    pg_names *names = pg_names_create(PG_TUNNELS_OUTER);
    give(names, 0, &capture, 0, END);

    char path[] = "/tmp/portglow-names-XXXXXX", command[256], told[256];
    write_capture(fdopen(mkstemp(path), "w"), &capture);
    snprintf(command, sizeof command,
             "tshark -nr %s -Tfields -etls.handshake.extensions_server_name -egquic.tag.sni 2>/dev/null | tr "
             "A-Z a-z",
             path);
    FILE *tshark = popen(command, "r");
    uint32_t rows = 0;
    for (; fscanf(tshark, "%255s", told) == 1; rows++)
        assert_name(name_of(names, udp(40000 + rows)), PG_NAME_QUIC, told);
    pclose(tshark);
    unlink(path);
    assert_int_equal(rows, capture.count);
    pg_names_destroy(names);
    named_free(&capture);
}

static void a_flood_of_initials_spends_only_its_own_budget(void **state) {
    (void)state;
    enum { FLOOD = 12000, AT_ONCE = 10000 };
    const pg_payload hello = named_records("tls.example", 0, 1000);
    pg_payload noise = {0};
    pg_payload_put(&noise, "c0 00000001 (R) () () (R)", 8, 60);
    named_capture capture = {0};
    for (uint32_t at = 0; at < FLOOD; at++)
        named_add(&capture, udp(10000 + at), &noise);
    add_initial(&capture, 40000, (named_initial){1, 0, "too soon"}, 0, END);
    named_add(&capture, tcp(40000), &hello);
    capture.now += PG_MILLISECOND;
    add_initial(&capture, 40001, (named_initial){1, 0, "a little later"}, 0, END);

    pg_names *names = pg_names_create(PG_TUNNELS_OUTER);
    give(names, 0, &capture, 0, END);
    assert_int_equal(pg_names_lost(names).skipped, FLOOD + 1 - AT_ONCE);
    assert_name(name_of(names, udp(40000)), PG_NAME_NONE, "");
    assert_name(name_of(names, tcp(40000)), PG_NAME_TLS, "tls.example");
    assert_name(name_of(names, udp(40001)), PG_NAME_QUIC, "quic.example");
    pg_names_destroy(names);
    named_free(&capture);
}

static void a_low_clients_split_hello_is_read_in_any_order(void **state) {
    (void)state;
    const named_flow low = {PG_TRANSPORT_TCP, CLIENT, 700, SERVER, 8443};
    const pg_payload hello = named_records("tls.example", 1000, 300);
    named_capture capture = {0};
    named_add_syn(&capture, low, 7);
    for (uint32_t from = 0; from < hello.size; from += 400)
        named_add_part(&capture, low, 7, &hello, from, from + 400);
    for (uint32_t turn = 0; turn < 2 * capture.count; turn++) {
        uint32_t order[8];
        for (uint32_t at = 0; at < capture.count; at++)
            order[at] = (turn + (turn < capture.count ? at : capture.count - at)) % capture.count;
        sharing shared = {pg_names_create(PG_TUNNELS_OUTER), &capture, order, 1, capture.count, true};
        preview_batches(&shared);
        take_batches(&shared);
        assert_name(name_of(shared.names, low), PG_NAME_TLS, "tls.example");
        pg_names_destroy(shared.names);
    }
    named_free(&capture);
}

static void names_that_nobody_looks_up_give_way(void **state) {
    (void)state;
    enum { ROUNDS = 40, A_ROUND = 4000 };
    const pg_payload announcement = named_announcement("any.local", "10.0.0.0");
    named_capture capture = {0};
    for (uint32_t at = 0; at < ROUNDS * A_ROUND; at++) {
        named_add(&capture, (named_flow){PG_TRANSPORT_UDP, CLIENT, 5353, "224.0.0.251", 5353}, &announcement);
        pg_put_big_endian(capture.bytes + capture.size - 3, 3, at);
        capture.now += PG_MILLISECOND;
    }
    pg_names *names = pg_names_create(PG_TUNNELS_OUTER);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        give(names, 0, &capture, round * A_ROUND, A_ROUND);
        assert_name(machine(names, "10.0.0.1"), PG_NAME_MDNS, "any.local");
    }
    assert_name(machine(names, "10.0.0.2"), PG_NAME_NONE, "");
    assert_name(machine(names, "10.2.112.255"), PG_NAME_MDNS, "any.local");
    assert_in_range(pg_names_lost(names).forgotten, ROUNDS * A_ROUND / 2, ROUNDS * A_ROUND - 50000);
    assert_int_equal(pg_names_lost(names).skipped, 0);
    pg_names_destroy(names);
    named_free(&capture);
}

/* As after a seek. Nothing is lost unless the missing batch does come, too late for what followed it. */
static void a_gap_is_not_waited_for_for_ever(void **state) {
    (void)state;
    const pg_payload hello = named_records("tls.example", 1000, 2000);
    named_capture capture = {0};
    named_add_part(&capture, tcp(40000), 1, &hello, 0, 100);
    named_add_part(&capture, tcp(40000), 1, &hello, 100, END);
    named_add_part(&capture, tcp(40001), 1, &hello, 0, 100);
    named_add_part(&capture, tcp(40001), 1, &hello, 100, END);
    named_add_part(&capture, tcp(40002), 1, &hello, 100, END);
    pg_names *names = pg_names_create(PG_TUNNELS_OUTER);
    for (uint32_t at = 1; at < capture.count; at++)
        give(names, 0, &capture, at, 1);
    assert_name(name_of(names, tcp(40001)), PG_NAME_TLS, "tls.example");

    const pg_batch_consumer consumer = pg_names_consumer(names);
    const pg_batch all = named_batch(&capture);
    for (pg_batch more = pg_batch_part(&all, 4, 1); more.first_packet++ < 100000;)
        assert_true(consumer.consume(consumer.context, 0, &more, &(pg_error){0}));
    assert_int_equal(pg_names_lost(names).skipped, 0);
    give(names, 0, &capture, 0, 1);
    assert_name(name_of(names, tcp(40000)), PG_NAME_NONE, "");
    assert_int_equal(pg_names_lost(names).skipped, 1);
    pg_names_destroy(names);
    named_free(&capture);
}

static void a_hello_among_a_flood_of_syns_is_waited_for(void **state) {
    (void)state;
    enum { FLOOD = 3000 };
    const pg_payload hello = named_records("tls.example", 1000, 2000);
    named_capture capture = {0};
    for (uint32_t at = 0; at < FLOOD; at++)
        named_add_syn(&capture, tcp(10000 + at), 1);
    named_add_part(&capture, tcp(40000), 1, &hello, 0, 100);
    named_add_part(&capture, tcp(40000), 1, &hello, 100, END);
    sharing shared = {pg_names_create(PG_TUNNELS_OUTER), &capture, (uint32_t[]){1, 0}, FLOOD + 1, 2, true};
    preview_batches(&shared);
    take_batches(&shared);
    assert_name(name_of(shared.names, tcp(40000)), PG_NAME_TLS, "tls.example");
    pg_names_destroy(shared.names);
    named_free(&capture);
}

/* A packet by itself is past the short cut for plain ones, which must list all that the decoder does. */
static void plain_packets_are_filtered_as_the_decoder_has_them(void **state) {
    (void)state;
    enum { FRAME = 80, BLOCK = 64, ROW = 2 * BLOCK };
    uint64_t seed = 9, notable = 0, segments = 0;
    pg_name_prefilter plain = {0}, alone = {0};
    for (uint32_t turn = 0; turn < 200000; turn++) {
        static const uint8_t places[] = {14, 16, 17, 17, 20, 21, 23, 23, 34,
                                         35, 36, 37, 39, 46, 46, 47, 54, 55};
        static const uint8_t values[] = {0,  0,  1,  2,  3,  6,  17,   20,   23,
                                         28, 41, 45, 46, 53, 67, 0x46, 0x60, 0xff};
        uint8_t bytes[2 * FRAME + 4] = {
            [12] = 8,  [14] = 0x45, [17] = FRAME - 14, [23] = turn % 2 ? 6 : 17,   [26] = 10,
            [34] = 99, [36] = 1,    [39] = FRAME - 34, [46] = turn % 2 ? 0x50 : 1, [47] = 0x10};
        memcpy(bytes + 54, turn % 3 ? "abcdef" : "GET / ", sizeof "GET / ");
        for (uint32_t changes = turn % 5; changes > 0; changes--)
            bytes[places[pg_random(&seed) % sizeof places]] = values[pg_random(&seed) % sizeof values];
        memcpy(bytes + FRAME, (uint8_t[16]){[12] = 0x81, 0, 0, 7}, 16);
        memcpy(bytes + FRAME + 16, bytes + 12, FRAME - 12);
        const uint32_t captured = turn % 7 ? FRAME : 40 + pg_random(&seed) % 40,
                       length = turn % 11 ? FRAME : captured;
        const pg_descriptor descriptors[] = {{0, captured, length, PG_LINK_ETHERNET},
                                             {FRAME, captured + 4, length + 4, PG_LINK_ETHERNET}};
        const pg_descriptor chosen = descriptors[pg_random(&seed) % 2];
        const uint32_t place = pg_random(&seed) % ROW; /* tags are expected in the first block only */
        pg_descriptor row[ROW] = {0};
        row[place] = chosen;
        pg_name_prefilter_run(&plain, &(pg_batch){bytes, row, .count = ROW}, PG_TUNNELS_OUTER);
        pg_name_prefilter_run(&alone, &(pg_batch){bytes, &chosen, .count = 1}, PG_TUNNELS_OUTER);
        const pg_decoded packet = pg_decode(bytes + chosen.offset, chosen, PG_TUNNELS_OUTER);
        if (pg_name_prefilter_next(plain.notable, 0, ROW) == place) {
            assert_true(!alone.openers[0] || pg_name_prefilter_next(plain.openers, 0, ROW) == place);
            notable++;
        } else if (packet.payload_length) {
            assert_true(!alone.notable[0] && plain.segment_count == alone.segment_count);
        } else {
            assert_false(alone.openers[0]);
        }
        if (plain.segment_count && alone.segment_count) {
            assert_int_equal(plain.segments[0].flow_hash, alone.segments[0].flow_hash);
            segments++;
        }
    }
    assert_true(notable > 10000 && segments > 10000);
    pg_name_prefilter_free(&plain);
    pg_name_prefilter_free(&alone);
}

static void payloads_that_were_not_kept_are_not_read(void **state) {
    (void)state;
    const pg_payload hello = named_records("tls.example", 0, 1000);
    named_capture capture = {0};
    named_add(&capture, tcp(40000), &hello);
    pg_batch batch = named_batch(&capture);
    batch.headers_only = true;
    pg_names *names = pg_names_create(PG_TUNNELS_OUTER);
    assert_true(pg_names_consumer(names).consume(names, 0, &batch, &(pg_error){0}));
    assert_name(name_of(names, tcp(40000)), PG_NAME_NONE, "");
    pg_names_destroy(names);
    named_free(&capture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hellos_and_requests_are_read_across_segments),
        cmocka_unit_test(hellos_are_read_across_initials),
        cmocka_unit_test(the_best_source_and_then_the_packet_number_decide),
        cmocka_unit_test(a_server_has_the_one_name_that_it_is_called_by),
        cmocka_unit_test(every_version_of_quic_is_read_as_tshark_reads_it),
        cmocka_unit_test(a_flood_of_initials_spends_only_its_own_budget),
        cmocka_unit_test(a_low_clients_split_hello_is_read_in_any_order),
        cmocka_unit_test(names_that_nobody_looks_up_give_way),
        cmocka_unit_test(a_gap_is_not_waited_for_for_ever),
        cmocka_unit_test(a_hello_among_a_flood_of_syns_is_waited_for),
        cmocka_unit_test(plain_packets_are_filtered_as_the_decoder_has_them),
        cmocka_unit_test(payloads_that_were_not_kept_are_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
