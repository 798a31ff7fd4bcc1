#include "portglow/ui/selection_parser.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "portglow/base/lexer.h"
#include "portglow/base/time_sum.h"
#include "portglow/counters/blocks.h"
#include "portglow/ui/commands.h"

/* `*rest` moves past the word where it is the next. */
static bool take_word(char **rest, const char *word) {
    const size_t length = strcspn(*rest, " ");
    if (length != strlen(word) || strncasecmp(*rest, word, length) != 0)
        return false;
    pg_lexer_word(rest);
    return true;
}

static bool read_bound(const char **text, uint32_t most, uint32_t *value) {
    const char *start = *text;
    for (*value = 0; **text >= '0' && **text <= '9' && *value <= most; ++*text)
        *value = *value * 10 + (uint32_t)(**text - '0');
    return *text > start && *value <= most;
}

static bool read_range(const char *text, uint32_t most, pg_pick *target) {
    if (!read_bound(&text, most, &target->first))
        return false;
    target->last = target->first;
    if (*text == '-' && (text++, !read_bound(&text, most, &target->last)))
        return false;
    return *text == '\0' && target->first <= target->last;
}

static bool read_name(const char *text, char *name, size_t size) {
    pg_text_clean(name, size, text);
    return *text && strlen(text) < size;
}

static bool read_selection(char *text, pg_selection *selection) {
    pg_pick *target = &selection->target;
    if (take_word(&text, "all"))
        return *text == '\0';
    if (take_word(&text, "host"))
        return pg_host_parse(text, &selection->host);
    if (take_word(&text, "name"))
        return read_name(text, selection->name, sizeof selection->name) && !strchr(text, ' ');
    if (take_word(&text, "link"))
        return read_name(text, selection->link, sizeof selection->link);
    if (take_word(&text, "probe")) {
        char name[PG_PROBE_NAME_SIZE];
        const bool fits = read_name(text, name, sizeof name);
        snprintf(selection->link, sizeof selection->link, "%s/", name);
        return fits;
    }
    if (take_word(&text, "arp"))
        selection->headers.network = PG_NETWORK_ARP;
    selection->headers.dst_type = take_word(&text, "broadcast")   ? PG_DST_TYPE_BROADCAST
                                  : take_word(&text, "multicast") ? PG_DST_TYPE_MULTICAST
                                                                  : PG_DST_TYPE_UNKNOWN;
    if (selection->headers.network || selection->headers.dst_type)
        return *text == '\0';
    if (take_word(&text, "length")) {
        selection->lengths.kind = PG_PICK_FRAME_LENGTHS;
        return read_range(text, PG_LONGEST_FRAME, &selection->lengths);
    }
    uint32_t transport = 0;
    while (transport < PG_TRANSPORTS && !take_word(&text, pg_transport_name(transport)))
        transport++;
    if (transport < PG_TRANSPORTS && *text == '\0') {
        *target = (pg_pick){.kind = PG_PICK_TRANSPORT, .first = transport, .last = transport};
        return true;
    }
    if (transport == PG_TRANSPORT_UDP && take_word(&text, "length")) {
        selection->lengths.kind = PG_PICK_UDP_LENGTHS;
        return read_range(text, UINT16_MAX, &selection->lengths);
    }
    if (transport >= PG_PORT_TRANSPORTS && transport < PG_TRANSPORTS)
        return false;
    target->kind = PG_PICK_PORTS;
    target->transports = transport < PG_TRANSPORTS ? PG_SHOW_UDP + transport : PG_SHOW_ALL;
    target->sides = take_word(&text, "src")       ? PG_SHOW_SRC
                    : take_word(&text, "dst")     ? PG_SHOW_DST
                    : take_word(&text, "service") ? PG_SHOW_SERVICE
                                                  : PG_SHOW_BOTH;
    take_word(&text, "port");
    return read_range(text, PG_PORTS - 1, target);
}

bool pg_selection_parse(const char *text, pg_selection *selection) {
    char words[PG_LONGEST_ARGUMENT];
    snprintf(words, sizeof words, "%s", text);
    *selection = (pg_selection){0};
    return read_selection(words, selection);
}

bool pg_stretch_parse(const char *text, pg_stretch *stretch) {
    char copy[PG_LONGEST_ARGUMENT], *rest = copy;
    snprintf(copy, sizeof copy, "%s", text);
    *stretch = (pg_stretch){.to = PG_LATEST_TIME};
    if (!pg_text_seconds(pg_lexer_word(&rest), &stretch->from))
        return false;
    if (strncasecmp(rest, "to ", strlen("to ")) == 0)
        pg_lexer_word(&rest);
    if (*rest && !pg_text_seconds(rest, &stretch->to))
        return false;
    stretch->to = PG_MIN(stretch->to, PG_LATEST_TIME);
    return stretch->from < stretch->to;
}
