/* The Host of an HTTP/1 request, without its port: RFC 9112 sections 3 and 5. */
#include <strings.h>

#include "cursor.h"
#include "parsers.h"

enum { SHORTEST_METHOD = 3, LONGEST_METHOD = 20, MOST_FIELDS = 128 };

/* Without its end, which may be LF alone. Returns false where the end has not come. */
static bool next_line(pg_cursor *request, pg_cursor *line) {
    const uint8_t *const start = request->bytes, *const end = memchr(start, '\n', request->left);
    if (!end)
        return false;
    const uint32_t length = (uint32_t)(end - start);
    *line = pg_cursor_over(start, length - (length > 0 && end[-1] == '\r'));
    pg_cursor_take(request, length + 1);
    return true;
}

bool pg_http_may_be_method(const uint8_t *bytes, uint32_t length) {
    uint32_t at = 0;
    while (at < PG_MIN(length, LONGEST_METHOD) &&
           ((bytes[at] >= 'A' && bytes[at] <= 'Z') || bytes[at] == '-' || bytes[at] == '_'))
        at++;
    return at == length || (at >= SHORTEST_METHOD && bytes[at] == ' ');
}

static bool ends_with_version(pg_cursor line) {
    static const char version[] = " HTTP/1."; /* its NUL stands for the last digit */
    return line.left >= sizeof version &&
           memcmp(line.bytes + line.left - sizeof version, version, sizeof version - 1) == 0;
}

static bool is_blank(uint8_t byte) {
    return byte == ' ' || byte == '\t';
}

/* Its target is then a URI or an authority, and not a path. The line ends with a version. */
static bool is_for_proxy(pg_cursor line) {
    const uint8_t *const space = memchr(line.bytes, ' ', line.left);
    return space && space[1] != '/' && space[1] != '*';
}

static pg_parsed parse_host(pg_cursor value, bool via_proxy, pg_name *name) {
    while (value.left && is_blank(value.bytes[0]))
        pg_cursor_take(&value, 1);
    while (value.left && is_blank(value.bytes[value.left - 1]))
        value.left--;
    const bool is_ipv6 = value.left && value.bytes[0] == '[';
    pg_cursor_take(&value, is_ipv6);
    const uint8_t *const end = memchr(value.bytes, is_ipv6 ? ']' : ':', value.left);
    const uint32_t length = end ? (uint32_t)(end - value.bytes) : value.left;
    const bool named = pg_name_set(name, PG_NAME_HTTP, value.bytes, length);
    name->via_proxy = via_proxy;
    return named ? PG_PARSED_NAME : PG_PARSED_NOTHING;
}

pg_parsed pg_http_parse(const uint8_t *bytes, uint32_t length, pg_name *name) {
    static const char field[] = "host:";
    pg_cursor request = pg_cursor_over(bytes, PG_MIN(length, PG_LONGEST_OPENING)), line;
    if (!pg_http_may_be_method(bytes, length))
        return PG_PARSED_NOTHING;
    if (!next_line(&request, &line))
        return PG_PARSED_MORE;
    if (!ends_with_version(line))
        return PG_PARSED_NOTHING;
    const bool via_proxy = is_for_proxy(line);
    for (uint32_t count = 0; next_line(&request, &line); count++) {
        if (line.left == 0 || count == MOST_FIELDS)
            return PG_PARSED_NOTHING;
        const uint8_t *const start = pg_cursor_take(&line, sizeof field - 1);
        if (start && strncasecmp((const char *)start, field, sizeof field - 1) == 0)
            return parse_host(line, via_proxy, name);
    }
    return PG_PARSED_MORE;
}
