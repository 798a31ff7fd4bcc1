/* The text of --mute. A host that it takes silences that host's alerts. */
#include "src/detect/mute.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    pg_mutes *mutes = pg_alloc(1, sizeof *mutes);
    pg_error error;
    assert(pg_mutes_add(mutes, text, &error) || error.usage);
    for (const pg_prefix *host = mutes->hosts; host < mutes->hosts + mutes->host_count; host++) {
        const pg_alert alert = {.parties.culprit = host->address};
        assert(pg_mutes_cover(mutes, &alert));
    }
    free(mutes);
    free(text);
    return 0;
}
