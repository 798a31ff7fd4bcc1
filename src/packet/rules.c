#include "portglow/packet/rules.h"

#include "port_ranks.h"

static pg_rules defaults;

void pg_rules_init(pg_rules *rules, bool private_ranges) {
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        pg_port_ranks_fill(rules->port_ranks[transport], (pg_transport)transport);
    pg_local_networks_init(&rules->local, private_ranges);
    rules->length_by_direction = false;
    rules->cells.counted = false;
}

static void init_defaults(void) {
    pg_rules_init(&defaults, true);
}

const pg_rules *pg_rules_or_default(const pg_rules *rules) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!rules)
        pthread_once(&once, init_defaults);
    return rules ? rules : &defaults;
}
