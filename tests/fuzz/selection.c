/* What `select`, `inspect` and `stretch` take. A selection's words are printable, and its expression
 * compiles. */
#include "portglow/ui/selection_parser.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/packet/bpf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size), words[PG_LONGEST_EXPRESSION];
    pg_selection selection;
    if (pg_stretch_parse(text, &selection.stretch))
        assert(selection.stretch.from >= 0 && selection.stretch.from < selection.stretch.to);
    if (pg_selection_parse(text, &selection)) {
        pg_selection_describe(&selection, words, sizeof words);
        for (const char *at = words; *at; at++)
            assert((uint8_t)*at >= ' ');
        pg_selection_filter(&selection, size % 2, words, sizeof words);
        pg_bpf *filter = pg_bpf_create(words, &(pg_error){0});
        assert(filter);
        pg_bpf_destroy(filter);
    }
    free(text);
    return 0;
}
