/* A stranger's bytes as text that is harmless on a terminal, in markup and in a CSV field. */
#include "parsers.h"

static bool is_plain(uint8_t byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' ||
           byte == '_' || byte == ':' || byte == '*';
}

bool pg_name_set(pg_name *name, pg_name_source source, const uint8_t *text, uint32_t length) {
    static const char digits[] = "0123456789abcdef";
    uint32_t used = 0;
    for (uint32_t at = 0; at < length; at++) {
        const uint8_t byte = text[at] >= 'A' && text[at] <= 'Z' ? (uint8_t)(text[at] - 'A' + 'a') : text[at];
        const char escape[] = {'\\', 'x', digits[byte >> 4], digits[byte & 0x0f]};
        if (used + (is_plain(byte) ? 1 : sizeof escape) > PG_LONGEST_NAME) {
            used = 0;
            break;
        }
        if (is_plain(byte)) {
            name->text[used++] = (char)byte;
        } else {
            memcpy(name->text + used, escape, sizeof escape);
            used += sizeof escape;
        }
    }
    name->text[used] = '\0';
    name->source = used ? source : PG_NAME_NONE;
    name->via_proxy = false;
    return used > 0;
}
