/* Which UDP ports carry which tunnel. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "portglow/packet/decode/transport.h"

#define STANDARD_PORT(id, port, kind) [port] = PG_HEADER_##kind,
const pg_tunnel_ports pg_standard_tunnel_ports = {{PG_TUNNEL_PORT_LIST(STANDARD_PORT)}};

/* clang-format off */
#define KIND_LIST(X) \
    X(VXLAN, "vxlan") \
    X(VXLAN_GPE, "vxlan-gpe") \
    X(GENEVE, "geneve") \
    X(GTP, "gtp-u") \
    X(MPLS, "mpls") \
    X(GRE, "gre") \
    X(CAPWAP, "capwap") \
    X(TZSP, "tzsp") \
    X(L2TP, "l2tp") \
    X(NONE, "none")
/* clang-format on */
#define KIND_ROW(id, name) {name "=", PG_HEADER_##id},
#define KIND_WORD(id, name) "|" name

bool pg_tunnel_ports_set(pg_tunnel_ports *ports, const char *setting, pg_error *error) {
    static const struct {
        const char *start;
        pg_header header;
    } kinds[] = {KIND_LIST(KIND_ROW)};
    static const char words[] = KIND_LIST(KIND_WORD);
    for (size_t index = 0; index < PG_COUNT(kinds); index++) {
        const size_t length = strlen(kinds[index].start);
        if (strncasecmp(setting, kinds[index].start, length) != 0)
            continue;
        const char *digits = setting + length;
        const uint64_t port = strtoull(digits, NULL, 10);
        if (digits[strspn(digits, "0123456789")] || port == 0 || port >= PG_PORTS)
            break;
        ports->header[port] = (uint8_t)kinds[index].header;
        return true;
    }
    return pg_fail(error, "KIND=PORT, such as vxlan=4790, with a port from 1 to 65535 and one of %s",
                   words + 1);
}
