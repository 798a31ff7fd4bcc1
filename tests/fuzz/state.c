/* The input is a state file without its checksum. Or, where it does not start as one, it is sections as they
 * are once unpacked: each a name, a NUL, a size (three bytes) and that many bytes. */

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "portglow/store/saved_model.h"
#include "src/output/state/format_1_services.h"
#include "src/output/state/state_file.h"

enum { HISTORY = 1 << 20, SIZE_BYTES = 3 };

static bool read_file(const uint8_t *data, size_t size, pg_sections *sections) {
    const int file = memfd_create("state", 0);
    const uint32_t checksum = htole32((uint32_t)crc32_z(0, data, size));
    assert(write(file, data, size) == (ssize_t)size && write(file, &checksum, sizeof checksum) > 0);
    const pg_load_result result =
        pg_state_file_read(pg_format("/proc/self/fd/%d", file).text, false, sections, &(pg_error){0});
    close(file);
    return result == PG_LOAD_RESULT_GOOD;
}

static void split(const uint8_t *data, const uint8_t *end, pg_sections *sections) {
    for (const uint8_t *nul; (nul = memchr(data, 0, (size_t)(end - data))) && end - nul > SIZE_BYTES;) {
        const uint8_t *bytes = nul + 1 + SIZE_BYTES;
        const size_t size = PG_MIN((size_t)(nul[1] << 16 | nul[2] << 8 | nul[3]), (size_t)(end - bytes));
        const pg_section section = {pg_format("%s", (const char *)data), pg_alloc(size + !size, 1), size};
        memcpy(section.bytes, bytes, size);
        pg_sections_add(sections, section);
        data = bytes + size;
    }
}

/* What loads must save, in a form that loads and gives the same totals. */
static void check_model(pg_sections *sections) {
    pg_error error;
    pg_model *model = pg_model_create(HISTORY);
    if (pg_model_load(model, sections, &error)) {
        pg_model_set_clock_back(model, sections);
        pg_sections saved = {0};
        pg_model_save(model, &saved);
        pg_model *again = pg_model_create(HISTORY);
        assert(pg_model_load(again, &saved, &error) && saved.count == 0);
        assert(memcmp(pg_model_totals(model), pg_model_totals(again), PG_KEYS * sizeof(pg_counter)) == 0);
        pg_model_advance(again, pg_model_time(again) + PG_SECOND);
        pg_model_destroy(again);
        pg_sections_clear(&saved);
    }
    pg_model_destroy(model);
}

static void check_detector(pg_sections *sections) {
    pg_detector *detector = pg_detector_create(&(pg_detector_desc){0}, &(pg_error){0});
    pg_detector_transfer(detector, sections);
    if (!*sections->failed.text)
        pg_detector_describe(detector);
    pg_detector_destroy(detector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const size_t magic = strlen(PG_STATE_MAGIC);
    const bool packed = size >= magic && memcmp(data, PG_STATE_MAGIC, magic) == 0;
    pg_sections sections = {.reading = true};
    if (!packed && size)
        split(data, data + size, &sections);
    if (packed ? read_file(data, size, &sections) : sections.count > 0) {
        /* Both are slow to make. */
        if (pg_sections_find(&sections, "buckets") || pg_sections_find(&sections, PG_SECTION_FORMAT_1_MODEL))
            check_model(&sections);
        else
            check_detector(&sections);
        pg_stand_ins stand_ins = {0};
        pg_stand_ins_transfer(&stand_ins, &sections);
        pg_stand_ins_clear(&stand_ins);
    }
    pg_sections_clear(&sections);
    return 0;
}
