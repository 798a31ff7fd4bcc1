/* The names of addresses, from a file in the format of /etc/hosts. Nothing here asks DNS. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/lexer.h"
#include "portglow/query/hosts_file.h"

enum { LONGEST_FILE = 64 << 20, LONGEST_NAME = 255 };

typedef struct entry {
    pg_address address;
    uint32_t line;
    char *name;
} entry;

struct pg_hosts_file {
    entry *entries; /* by address, each once */
    size_t count, room;
};

static int by_address(const void *one, const void *other) {
    return memcmp(&((const entry *)one)->address, &((const entry *)other)->address, sizeof(pg_address));
}

static int by_address_and_line(const void *one, const void *other) {
    const int order = by_address(one, other);
    return order ? order : (int)((const entry *)one)->line - (int)((const entry *)other)->line;
}

static bool read_line(pg_hosts_file *names, char *line, uint32_t number, pg_error *error) {
    *pg_lexer_comment(line, "#", false) = '\0';
    char *text = pg_lexer_word(&line);
    if (!*text)
        return true;
    const char *name = pg_lexer_word(&line);
    text[strcspn(text, "%")] = '\0'; /* packets carry no zone, as in fe80::1%lo0 */
    entry fresh = {.line = number};
    if (!pg_address_parse(text, &fresh.address))
        return pg_fail(error, "\"%.64s\" is not an IP address", text);
    if (!*name)
        return pg_fail(error, "%s has no name", text);

    char clean[LONGEST_NAME + 1];
    pg_text_clean(clean, sizeof clean, name);
    fresh.name = pg_copy(clean, strlen(clean) + 1);
    if (names->count == names->room) {
        names->room *= 2;
        names->entries = pg_realloc(names->entries, names->room, sizeof fresh);
    }
    names->entries[names->count++] = fresh;
    return true;
}

static void keep_first_names(pg_hosts_file *names) {
    qsort(names->entries, names->count, sizeof(entry), by_address_and_line);
    size_t kept = 0;
    for (size_t at = 0; at < names->count; at++) {
        if (kept && by_address(&names->entries[kept - 1], &names->entries[at]) == 0)
            free(names->entries[at].name);
        else
            names->entries[kept++] = names->entries[at];
    }
    names->count = kept;
}

pg_hosts_file *pg_hosts_file_load(const char *path, pg_error *error) {
    char *text = pg_lexer_load(path, LONGEST_FILE, error);
    if (!text)
        return NULL;
    pg_hosts_file *names = pg_alloc(1, sizeof *names);
    *names = (pg_hosts_file){.entries = pg_alloc(1, sizeof(entry)), .room = 1};
    pg_lexer lexer = pg_lexer_start(text);
    bool good = true;
    for (char *line; good && (line = pg_lexer_line(&lexer));)
        good = read_line(names, line, lexer.number, error);
    free(text);
    if (good) {
        keep_first_names(names);
        return names;
    }
    pg_fail(error, "%s, line %" PRIu32 ": %s; write an address, a space and a name, or start the line with #",
            path, lexer.number, error->text);
    pg_hosts_file_destroy(names);
    return NULL;
}

void pg_hosts_file_destroy(pg_hosts_file *names) {
    if (!names)
        return;
    for (size_t at = 0; at < names->count; at++)
        free(names->entries[at].name);
    free(names->entries);
    free(names);
}

const char *pg_hosts_file_find(const pg_hosts_file *names, const pg_address *address) {
    const entry wanted = {.address = *address};
    const entry *found =
        names ? bsearch(&wanted, names->entries, names->count, sizeof wanted, by_address) : NULL;
    return found ? found->name : NULL;
}
