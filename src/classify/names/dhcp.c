/* A machine's name for itself in DHCP: RFC 2131 section 2, RFC 2132 and RFC 4702. A request carries the
 * address that it is about, so no exchange needs to be followed. */
#include "cursor.h"
#include "parsers.h"

enum { CLIENT_ADDRESS = 12, YOUR_ADDRESS = 16, FIXED_FIELDS = 236, MAGIC_COOKIE = 0x63825363, IPV4 = 4 };
enum { PAD = 0, HOST_NAME = 12, REQUESTED_ADDRESS = 50, MESSAGE_TYPE = 53, CLIENT_FQDN = 81, END = 255 };
enum { REQUEST = 3, ACKNOWLEDGEMENT = 5, INFORM = 8 };

/* The first label, where the name is written as in DNS. */
static pg_cursor name_in_fqdn(pg_cursor option) {
    enum { DNS_ENCODING = 0x04 };
    const uint32_t flags = pg_cursor_be(&option, 1);
    pg_cursor_take(&option, 2);
    return flags & DNS_ENCODING ? pg_cursor_field(&option, 1) : option;
}

void pg_dhcp_parse(const uint8_t *bytes, uint32_t length, pg_address_listener listener) {
    static const uint8_t unspecified[IPV4];
    pg_cursor options = pg_cursor_over(bytes, length), text = {0};
    pg_cursor_take(&options, FIXED_FIELDS);
    if (pg_cursor_be(&options, 4) != MAGIC_COOKIE)
        return;
    const uint8_t *requested = bytes + CLIENT_ADDRESS;
    uint32_t type = 0;
    for (uint32_t code; options.left && (code = pg_cursor_be(&options, 1)) != END;) {
        if (code == PAD)
            continue;
        pg_cursor option = pg_cursor_field(&options, 1);
        if (code == MESSAGE_TYPE)
            type = pg_cursor_be(&option, 1);
        else if (code == REQUESTED_ADDRESS && option.left == IPV4)
            requested = option.bytes;
        else if (code == HOST_NAME && option.left)
            text = option;
        else if (code == CLIENT_FQDN && !text.left)
            text = name_in_fqdn(option);
    }
    while (text.left && text.bytes[text.left - 1] == '\0')
        text.left--;

    pg_address address = {.version = 4};
    memcpy(address.bytes, type == ACKNOWLEDGEMENT ? bytes + YOUR_ADDRESS : requested, IPV4);
    pg_name name;
    if ((type == REQUEST || type == ACKNOWLEDGEMENT || type == INFORM) &&
        memcmp(address.bytes, unspecified, IPV4) != 0 &&
        pg_name_set(&name, PG_NAME_DHCP, text.bytes, text.left))
        listener.named(listener.context, &address, &name);
}
