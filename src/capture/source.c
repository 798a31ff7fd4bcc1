#include "portglow/source.h"

void pg_source_close(pg_source *source) {
    if (source)
        source->ops->close(source);
}

void pg_lanes_close(pg_lanes *lanes) {
    while (lanes->count > 0)
        pg_source_close(lanes->list[--lanes->count]);
}
