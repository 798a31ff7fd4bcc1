/* The names of what decoded.h enumerates. */
#include "portglow/packet/decoded.h"

#define NAME(id, name) name,
#define DEFINE_NAMES(thing, LIST)                        \
    const char *pg_##thing##_name(pg_##thing thing) {    \
        static const char *const names[] = {LIST(NAME)}; \
        return names[thing];                             \
    }

DEFINE_NAMES(network, PG_NETWORK_LIST)
DEFINE_NAMES(transport, PG_TRANSPORT_LIST)
DEFINE_NAMES(dst_type, PG_DST_TYPE_LIST)
DEFINE_NAMES(direction, PG_DIRECTION_LIST)
DEFINE_NAMES(signature, PG_SIGNATURE_LIST)
DEFINE_NAMES(reason, PG_REASON_LIST)

const char *pg_side_name(pg_side side) {
    return side == PG_SIDE_SRC ? "src" : side == PG_SIDE_DST ? "dst" : "service";
}
