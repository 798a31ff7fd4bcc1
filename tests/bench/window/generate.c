/* Writes one input of the window benchmark, and prints the totals that it chose as JSON. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/measure.h"
#include "support/traffic.h"

typedef struct input {
    const char *name;
    traffic_mix mix;
    uint32_t packets, packets_per_second, even_conversations;
} input;

static const input inputs[] = {
    {"small", TRAFFIC_SMALL, 57000000, 5000000},
    {"mixed", TRAFFIC_MIXED, 11000000, 1000000},
    {"long", TRAFFIC_SMALL, 14000000, 10000},
    {"even", TRAFFIC_SMALL, 4000000, 100000, 100000},
};

static const input *find_input(const char *name) {
    for (size_t at = 0; at < sizeof inputs / sizeof *inputs; at++)
        if (!strcmp(inputs[at].name, name))
            return &inputs[at];
    return NULL;
}

/* The sum of every packet's port on one side: a checksum of that side's counts. */
static uint64_t port_sum(const traffic_counts *counts, int side) {
    uint64_t sum = 0;
    for (uint32_t port = 0; port < PG_PORTS; port++)
        sum += port *
               (counts->ports[PG_TRANSPORT_UDP][side][port] + counts->ports[PG_TRANSPORT_TCP][side][port]);
    return sum;
}

int main(int argc, char **argv) {
    const input *chosen = argc == 3 || argc == 4 ? find_input(argv[1]) : NULL;
    char *rest = "";
    const double scale = argc == 4 ? strtod(argv[3], &rest) : 1;
    if (!chosen || *rest || !(scale >= 1e-6 && scale <= 1000)) {
        fputs("Usage: generate small|mixed|long|even PATH [SCALE]\n"
              "SCALE, from 0.000001 to 1000, multiplies the number of packets. Default: 1.\n",
              stderr);
        return 2;
    }
    const traffic_desc desc = {.mix = chosen->mix,
                               .conversations = true,
                               .even_conversations = chosen->even_conversations,
                               .packets = (uint64_t)(chosen->packets * scale + 0.5),
                               .gap = PG_SECOND / chosen->packets_per_second};
    traffic_counts *counts = traffic_write(argv[2], &desc);
    printf("{\"packets\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"ipv6\": %" PRIu64 ", \"tcp\": %" PRIu64
           ", \"src_port_sum\": %" PRIu64 ", \"dst_port_sum\": %" PRIu64 ", \"packets_per_second\": %" PRIu32
           "}\n",
           counts->packets, counts->bytes, counts->ipv6, counts->tcp, port_sum(counts, PG_SIDE_SRC),
           port_sum(counts, PG_SIDE_DST), chosen->packets_per_second);
    free(counts);
    return 0;
}
