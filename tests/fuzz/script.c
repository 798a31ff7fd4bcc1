/* Scripts and captions. Steps are in order, a script takes no negative time, and a label or a caption that is
 * written comes back as one. */
#include "portglow/ui/script.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/ui/captions.h"

static void check_script(char *text) {
    const int64_t length = 100000 * PG_SECOND;
    pg_script script = {0};
    pg_error error;
    if (pg_script_parse(&script, "fuzz", text, &error) &&
        pg_script_resolve(&script, "fuzz", length, 1700000000 * PG_SECOND, &error)) {
        for (uint32_t at = 0; at < script.count; at++) {
            const pg_script_step *step = &script.steps[at];
            assert(step->time >= (at ? step[-1].time : 0) && step->time < PG_FOREVER);
            assert(step->target <= length && (step->when.kind == PG_MOMENT_ELAPSED || step->time <= length));
            assert(step->kind != PG_SCRIPT_HOLD || strlen(step->label) < PG_LONGEST_CARD);
        }
        const pg_running_time time =
            pg_script_running_time(&script, (pg_time_range){0, length}, 1, &(pg_time_set){0});
        assert(time.played >= 0 && time.held >= 0);
    }
    pg_script_free(&script);
}

static void check_label(const char *label) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("1 bookmark ", out);
    pg_script_write_text(out, label);
    fclose(out);
    pg_script script = {0};
    const bool parsed = pg_script_parse(&script, "fuzz", text, &(pg_error){0});
    assert(parsed && script.count == 1 && script.steps->kind == PG_SCRIPT_BOOKMARK);
    pg_script_free(&script);
    free(text);
}

static void check_captions(char *text) {
    pg_captions captions = {0};
    if (pg_captions_parse(&captions, "fuzz", text, &(pg_error){0}))
        for (uint32_t at = 0; at < captions.count; at++)
            assert(captions.list[at].start <= captions.list[at].end);
    pg_captions_free(&captions);
}

static void check_written_caption(const char *words) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    pg_captions_write(out, 1, 0, PG_SECOND, words);
    fclose(out);
    pg_captions captions = {0};
    pg_captions_parse(&captions, "fuzz", text, &(pg_error){0}); /* which may find it too long */
    assert(captions.count == 1 && captions.list->end == PG_SECOND);
    pg_captions_free(&captions);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *script = strndup((const char *)data, size), *captions = strdup(script);
    check_label(script);
    check_written_caption(script);
    check_script(script);
    check_captions(captions);
    free(script);
    free(captions);
    return 0;
}
