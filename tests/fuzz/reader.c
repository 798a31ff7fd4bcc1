/* The input is a capture file. However it is cut into chunks, merged or shared out, it must read the same. */

#undef NDEBUG
#include <assert.h>
#include <string.h>

#include "support/pcap_builder.h"

/* A copy overlaps its original, so the two are merged. */
static void merge_with_copy(const char *path, const uint8_t *data, size_t size, const reading *alone) {
    pcap_builder copy = {.bytes = pg_copy(data, size), .size = size};
    const char *paths[] = {path, pcap_builder_save(&copy, false)};
    pg_file_desc desc = {.paths = paths, .path_count = 2, .chunk_size = 1 << 16};
    reading whole = reading_ordered(&desc);
    assert(whole.failed == alone->failed && (whole.failed || whole.count == 2 * alone->count));
    desc.chunk_size = 64 + (uint32_t)size % 191;
    reading pieces = reading_ordered(&desc);
    assert(pieces.failed == whole.failed && reading_same(&pieces, &whole, 0));
    reading_free(&pieces);
    reading_free(&whole);
    pcap_builder_free(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pcap_builder file = {.bytes = pg_copy(data, size), .size = size};
    const char *path = pcap_builder_save(&file, false);
    pg_file_desc desc = {.paths = &path, .path_count = 1, .chunk_size = 1 << 16};
    desc.links = pg_link_table_create();
    reading whole = reading_ordered(&desc);
    assert(!whole.failed || (*whole.error.text && !strchr(whole.error.text, '\n')));

    desc.chunk_size = 64 + (uint32_t)size % 191;
    reading pieces = reading_ordered(&desc);
    assert(pieces.failed == whole.failed && reading_same(&pieces, &whole, 0));

    merge_with_copy(path, data, size, &whole);

    reading parallel = reading_parallel(&desc, 2);
    /* A simple packet block borrows the stamp before it, which a worker need not have seen. */
    if (memmem(data, size, "\3\0\0\0", 4) || memmem(data, size, "\0\0\0\3", 4))
        for (size_t at = 0; at < whole.count; at++)
            whole.list[at].stamp = READING_ANY_STAMP;
    reading_sort(&whole);
    assert(parallel.failed == whole.failed && reading_same(&parallel, &whole, 0));
    assert(pieces.drops.known == whole.drops.known && pieces.drops.count == whole.drops.count);
    assert(parallel.drops.known == whole.drops.known && parallel.drops.count == whole.drops.count);

    reading_free(&parallel);
    reading_free(&pieces);
    reading_free(&whole);
    pg_link_table_destroy(desc.links);
    pcap_builder_free(&file);
    return 0;
}
