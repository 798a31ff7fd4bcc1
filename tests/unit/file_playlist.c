/* What a playlist tells the rest of the program: which reader it needs, and whose each packet is. */

#include <stdio.h>
#include <string.h>

#include "support/check.h"
#include "support/measure.h"
#include "support/pcap_builder.h"

enum { MOST_FILES = 300, FRAME = 60, START = 1700000000 };

typedef struct fixture {
    pcap_builder files[MOST_FILES];
    const char *paths[MOST_FILES];
    pg_file_desc desc;
} fixture;

static int set_up(void **state) {
    fixture *list = *state = pg_alloc(1, sizeof *list);
    list->desc = (pg_file_desc){.paths = list->paths, .chunk_size = 1000};
    return 0;
}

static int tear_down(void **state) {
    fixture *list = *state;
    for (uint32_t at = 0; at < list->desc.path_count; at++)
        pcap_builder_free(&list->files[at]);
    free(list);
    return 0;
}

/* A pcapng with a packet each second, on two interfaces in turn. A packet starts with its file's and its
 * interface's number. Every `stray_every`th is stamped ten years on. */
static void add_file(fixture *list, uint32_t first, uint32_t count, uint32_t stray_every, bool gzip) {
    const uint32_t index = list->desc.path_count++;
    pcap_builder *file = &list->files[index];
    pcap_builder_ethernet(file, true, false);
    pcap_builder_interface(file, (pcap_builder_link){.link = PG_LINK_ETHERNET});
    for (uint32_t at = 0; at < count; at++) {
        const bool stray = stray_every && at % stray_every == stray_every - 1;
        const uint64_t time = (uint64_t)(START + first + at + (stray ? 315360000 : 0)) * 1000000;
        const uint32_t body[5 + FRAME / 4] = {at % 2, (uint32_t)(time >> 32), (uint32_t)time, FRAME,
                                              FRAME,  2 * index + at % 2};
        pcap_builder_other_block(file, PCAPNG_ENHANCED, (const uint8_t *)body, sizeof body);
    }
    list->paths[index] = pcap_builder_save(file, gzip);
}

static uint32_t queues_for(const fixture *list) {
    pg_rx_queues queues;
    pg_error error;
    assert_ok(pg_file_open_queues(&list->desc, 2, &queues, &error), error);
    const uint32_t count = queues.count;
    pg_rx_queues_close(&queues);
    return count;
}

static void only_overlap_takes_plain_files_off_the_parallel_reader(void **state) {
    fixture *list = *state;
    add_file(list, 1999, 1000, 0, false);
    add_file(list, 0, 1000, 100, false);
    add_file(list, 0, 0, 0, false);
    add_file(list, 1000, 1000, 7, false);
    assert_int_equal(queues_for(list), 2);
    add_file(list, 2997, 10, 0, false);
    assert_int_equal(queues_for(list), 1);
    list->desc.totals_only = true;
    assert_int_equal(queues_for(list), 2);
    add_file(list, 500, 10, 0, false);
    assert_int_equal(queues_for(list), 1);
}

typedef struct origin {
    uint32_t sender; /* as the packet says */
    uint32_t file, interface;
} origin;

/* Returns the number of packets from the present position on. */
static uint32_t read_origins(pg_source *source, origin *origins) {
    uint32_t count = 0;
    double progress = 0;
    pg_batch batch;
    pg_error error;
    pg_source_status status;
    for (pg_read result; (result = source->ops->read(source, &batch, 0, &error)) != PG_READ_END;) {
        assert_ok(result == PG_READ_PACKETS, error);
        for (uint32_t at = 0; at < batch.count; at++, count++) {
            origins[count] = (origin){.file = batch.file, .interface = batch.clocks[at]};
            memcpy(&origins[count].sender, batch.bytes + batch.descriptors[at].offset, sizeof(uint32_t));
        }
        source->ops->status(source, &status);
        assert_true(status.progress >= progress);
        progress = status.progress;
    }
    source->ops->status(source, &status);
    assert_true(status.progress == 1);
    return count;
}

static void file_changes_only_between_merges(void **state) {
    fixture *list = *state;
    add_file(list, 0, 100, 0, true);
    add_file(list, 100, 100, 0, true);
    add_file(list, 150, 100, 0, true);
    add_file(list, 300, 100, 0, true);
    pg_error error;
    pg_source *source = pg_file_open(&list->desc, &error);
    assert_ok(source, error);
    origin origins[400] = {0};
    assert_int_equal(read_origins(source, origins), 400);
    for (uint32_t at = 0; at < 400; at++) {
        static const uint32_t files[] = {0, 0, 1, 1, 1, 1, 3, 3}, interfaces[] = {0, 1, 0, 1, 2, 3, 0, 1};
        assert_int_equal(origins[at].file, files[origins[at].sender]);
        assert_int_equal(origins[at].interface, interfaces[origins[at].sender]);
    }
    pg_source_close(source);
}

/* One long file keeps the merge going while more interfaces come and go than there are numbers. */
static void interface_numbers_stay_apart_and_survive_seeks(void **state) {
    enum { LONG = 10 * MOST_FILES, SHORT = 14, PACKETS = LONG + SHORT * (MOST_FILES - 1) };
    fixture *list = *state;
    add_file(list, 0, LONG, 50, false);
    for (uint32_t at = 1; at < MOST_FILES; at++)
        add_file(list, 10 * at - 5, SHORT, 5, at % 50 == 0);
    pg_error error;
    pg_source *source = pg_file_open(&list->desc, &error);
    assert_ok(source, error);
    static origin whole[PACKETS], rest[PACKETS];
    assert_int_equal(read_origins(source, whole), PACKETS);
    for (uint32_t at = 0; at < PACKETS; at++) {
        assert_int_equal(whole[at].file, 0);
        for (uint32_t near = at - PG_MIN(at, 40); near < at; near++)
            assert_int_equal(whole[near].sender == whole[at].sender,
                             whole[near].interface == whole[at].interface);
    }

    pg_source *clone = source->ops->clone(source, &error);
    assert_ok(clone, error);
    pg_batch batch;
    for (uint32_t first = 0, batches = 0; clone->ops->read(clone, &batch, 0, &error) == PG_READ_PACKETS;
         first += batch.count) {
        if (batches++ % 97)
            continue;
        pg_seek_pos *mark = clone->ops->mark(clone);
        assert_ok(source->ops->seek(source, mark, &error), error);
        free(mark);
        assert_int_equal(read_origins(source, rest), PACKETS - first);
        assert_memory_equal(rest, whole + first, (PACKETS - first) * sizeof *rest);
    }
    pg_source_close(clone);
    pg_source_close(source);
}

static void order_is_the_same_for_every_chunk_size(void **state) {
    fixture *list = *state;
    for (uint32_t at = 0; at < 6; at++) {
        add_file(list, 40 * at, 200, 3 + 11 * at, false);
        pcap_builder_packets(&list->files[at], 200, 300); /* stamped at random */
        list->paths[at] = pcap_builder_save(&list->files[at], at == 2);
    }
    list->desc.chunk_size = 0;
    reading whole = reading_ordered(&list->desc);
    assert_ok(!whole.failed, whole.error);
    assert_int_equal(whole.count, 6 * 400);
    for (list->desc.chunk_size = 16; list->desc.chunk_size < 20000; list->desc.chunk_size *= 3) {
        reading pieces = reading_ordered(&list->desc);
        assert_true(reading_same(&pieces, &whole, 0));
        reading_free(&pieces);
    }
    reading_free(&whole);
}

/* All the files are open at once. Each begins, and later ends, between two packets of the others. */
static void batches_go_on_while_files_begin_and_end(void **state) {
    enum { EACH = MOST_FILES + 10, PACKETS = EACH * MOST_FILES };
    fixture *list = *state;
    for (uint32_t at = 0; at < MOST_FILES; at++)
        add_file(list, at, EACH, 0, false);
    list->desc.chunk_size = 0;
    pg_error error;
    pg_source *source = pg_file_open(&list->desc, &error);
    assert_ok(source, error);
    static origin whole[PACKETS], rest[PACKETS];
    assert_int_equal(read_origins(source, whole), PACKETS);
    for (uint32_t second = 0, at = 0; at < PACKETS; second++)
        for (uint32_t file = 0; file < MOST_FILES; file++)
            if (second >= file && second < file + EACH)
                assert_int_equal(whole[at++].sender, 2 * file + (second - file) % 2);

    pg_source *clone = source->ops->clone(source, &error);
    assert_ok(clone, error);
    pg_batch batch;
    uint32_t batches = 0;
    for (uint32_t first = 0; clone->ops->read(clone, &batch, 0, &error) == PG_READ_PACKETS;
         first += batch.count) {
        /* The packets fill 22 chunks. */
        assert_in_range(++batches, 1, 30);
        pg_seek_pos *mark = clone->ops->mark(clone);
        assert_ok(source->ops->seek(source, mark, &error), error);
        free(mark);
        assert_int_equal(read_origins(source, rest), PACKETS - first);
        assert_memory_equal(rest, whole + first, (PACKETS - first) * sizeof *rest);
    }
    pg_source_close(clone);
    pg_source_close(source);
}

/* Moves a small file from memory to the disk, where it can be renamed. */
static void give_name(fixture *list, uint32_t file, const char *name) {
    static uint8_t bytes[1 << 16];
    FILE *from = fopen(list->paths[file], "rb");
    list->paths[file] = measure_scratch(name);
    FILE *to = fopen(list->paths[file], "wb");
    assert_true(from && to);
    assert_int_equal(fwrite(bytes, fread(bytes, 1, sizeof bytes, from), 1, to), 1);
    fclose(from);
    assert_int_equal(fclose(to), 0);
}

static void expect_clone_to_read(pg_source *source, uint32_t packets) {
    pg_rx_queues clone;
    reading all = {0};
    assert_ok(pg_source_clone(source, 1, &clone, &all.error), all.error);
    while (reading_step(&all, clone.list[0]))
        continue;
    assert_ok(!all.failed, all.error);
    assert_int_equal(all.count, packets);
    reading_free(&all);
    pg_rx_queues_close(&clone);
}

static void clones_read_the_files_that_were_opened(void **state) {
    fixture *list = *state;
    add_file(list, 0, 100, 0, false);
    add_file(list, 200, 30, 0, false);
    add_file(list, 50, 7, 0, true);
    give_name(list, 0, "first");
    give_name(list, 1, "second");
    give_name(list, 2, "compressed");
    pg_error error;
    pg_rx_queues parallel;
    const pg_file_desc plain = {.paths = list->paths, .path_count = 2};
    assert_ok(pg_file_open_queues(&plain, 1, &parallel, &error), error);
    pg_source *merging = pg_file_open(&list->desc, &error);
    assert_ok(merging, error);
    /* The first is replaced, and the others are gone. */
    assert_int_equal(rename(list->paths[1], list->paths[0]), 0);
    assert_int_equal(remove(list->paths[2]), 0);
    expect_clone_to_read(parallel.list[0], 130);
    expect_clone_to_read(merging, 137);
    pg_source_close(merging);
    pg_rx_queues_close(&parallel);
}

static void a_replaced_file_that_was_not_held_open_is_a_fault(void **state) {
    fixture *list = *state;
    for (uint32_t at = 0; at < MOST_FILES; at++)
        add_file(list, 10 * at, 3, 0, false);
    give_name(list, 5, "replaced");
    give_name(list, 9, "replacement");
    reading all = {0};
    pg_source *source = pg_file_open(&list->desc, &all.error);
    assert_ok(source, all.error);
    assert_int_equal(rename(list->paths[9], list->paths[5]), 0);
    while (reading_step(&all, source))
        continue;
    assert_true(all.failed);
    assert_non_null(strstr(all.error.text, "replaced and 1 more"));
    assert_int_equal(all.count, (MOST_FILES - 2) * 3);
    reading_free(&all);
    pg_source_close(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_overlap_takes_plain_files_off_the_parallel_reader, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(file_changes_only_between_merges, set_up, tear_down),
        cmocka_unit_test_setup_teardown(interface_numbers_stay_apart_and_survive_seeks, set_up, tear_down),
        cmocka_unit_test_setup_teardown(order_is_the_same_for_every_chunk_size, set_up, tear_down),
        cmocka_unit_test_setup_teardown(batches_go_on_while_files_begin_and_end, set_up, tear_down),
        cmocka_unit_test_setup_teardown(clones_read_the_files_that_were_opened, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_replaced_file_that_was_not_held_open_is_a_fault, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
