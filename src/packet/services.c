#include "portglow/packet/services.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "port_ranks.h"
#include "portglow/base/assets.h"
#include "portglow/base/lexer.h"
#include "portglow/base/text.h"

enum { LONGEST_FILE = 16 << 20, LONGEST_NAME = 31, NFS_PORT = 2049, ANY = PG_PORT_TRANSPORTS };

/* In order of precedence. */
typedef enum origin { FROM_USER, BUILT_IN, FROM_SYSTEM, ORIGINS } origin;

/* By transport, and then under ANY the port's first name. Only the pages in use take memory. */
static char *names[ORIGINS][ANY + 1][PG_PORTS];
/* A bit for each port with a name that bears on its rank. */
static uint64_t ranked_by_name[PG_PORTS / 64];

static void add_name(origin from, uint32_t transport, uint32_t port, const char *typed) {
    char name[LONGEST_NAME + 1];
    pg_text_clean(name, sizeof name, typed);
    if (!names[from][transport][port])
        names[from][transport][port] = pg_copy(name, strlen(name) + 1);
    if (!names[from][ANY][port])
        names[from][ANY][port] = names[from][transport][port];
    if (from != FROM_SYSTEM)
        ranked_by_name[port / 64] |= UINT64_C(1) << port % 64;
}

/* Aliases, and the other protocols of /etc/services, are passed over. */
static bool add_line(origin from, char *line, pg_error *error) {
    *pg_lexer_comment(line, "#", false) = '\0';
    const char *name = pg_lexer_word(&line), *number = pg_lexer_word(&line);
    if (!*name)
        return true;
    char *end;
    const uint64_t port = strtoull(number, &end, 10);
    if (*number < '0' || *number > '9' || *end != '/' || port >= PG_PORTS)
        return pg_fail(error, "the name is not followed by a port from 0 to 65535 and its transport");
    bool known = strcasecmp(end, "/ddp") == 0 || strcasecmp(end, "/dccp") == 0;
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        if (strcasecmp(end + 1, pg_transport_name((pg_transport)transport)) == 0 ||
            strcasecmp(end, "/any") == 0) {
            add_name(from, transport, (uint32_t)port, name);
            known = true;
        }
    return known || pg_fail(error, "the transport is not tcp, udp, sctp or any");
}

/* A line that the system's file has wrong is not the user's to mend. */
static bool add_lines(origin from, char *text, pg_error *error) {
    pg_lexer lexer = pg_lexer_start(text);
    for (char *line; (line = pg_lexer_line(&lexer));)
        if (!add_line(from, line, error) && from != FROM_SYSTEM)
            return pg_fail(error, "line %" PRIu32 ": %s; write it as in \"jupyter 8888/tcp\"", lexer.number,
                           error->text);
    return true;
}

bool pg_services_add(char *text, pg_error *error) {
    return add_lines(FROM_USER, text, error);
}

bool pg_services_load(const char *path, pg_error *error) {
    char *text = pg_lexer_load(path, LONGEST_FILE, error);
    const bool loaded = text && (pg_services_add(text, error) || pg_fail(error, "%s, %s", path, error->text));
    free(text);
    return loaded;
}

static void load_built_in(void) {
    const char *asset = pg_asset("assets/services.txt");
    char *text = pg_copy(asset, strlen(asset) + 1);
    add_lines(BUILT_IN, text, &(pg_error){0});
    free(text);
}

static void load_systems(void) {
    pg_error absent;
    char *text = pg_lexer_load("/etc/services", LONGEST_FILE, &absent);
    if (text)
        add_lines(FROM_SYSTEM, text, &absent);
    free(text);
}

static const char *built_in_name(uint32_t transport, uint32_t port) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_built_in);
    return names[BUILT_IN][transport][port];
}

const char *pg_service_name(pg_transport transport, uint32_t port) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const uint32_t row = PG_MIN((uint32_t)transport, (uint32_t)ANY);
    if (port >= PG_PORTS)
        return NULL;
    const char *name = names[FROM_USER][row][port] ? names[FROM_USER][row][port] : built_in_name(row, port);
    if (name)
        return name;
    pthread_once(&once, load_systems);
    return names[FROM_SYSTEM][row][port];
}

pg_port_rank pg_port_rank_of(pg_transport transport, uint32_t port) {
    const bool built_in = built_in_name(transport, port);
    return names[FROM_USER][transport][port]    ? PG_RANK_USERS
           : port == NFS_PORT                   ? PG_RANK_NFS
           : built_in && port < PG_CLIENT_PORTS ? PG_RANK_BUILT_IN
           : port < PG_SYSTEM_PORTS             ? PG_RANK_SYSTEM
           : built_in                           ? PG_RANK_BUILT_IN_AMONG_CLIENTS
                                                : PG_RANK_UNKNOWN;
}

void pg_port_ranks_fill(uint8_t ranks[PG_PORTS], pg_transport transport) {
    memset(ranks, PG_RANK_UNKNOWN, PG_PORTS);
    memset(ranks, PG_RANK_SYSTEM, PG_SYSTEM_PORTS);
    ranks[NFS_PORT] = (uint8_t)pg_port_rank_of(transport, NFS_PORT); /* which loads the built-in names */
    for (uint32_t word = 0; word < PG_COUNT(ranked_by_name); word++)
        for (uint64_t left = ranked_by_name[word]; left; left &= left - 1) {
            const uint32_t port = word * 64 + (uint32_t)__builtin_ctzll(left);
            ranks[port] = (uint8_t)pg_port_rank_of(transport, port);
        }
}
