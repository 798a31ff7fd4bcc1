#include "portglow/view/typed_addresses.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BREAKS " \t()'\"!&|=<>[],;"

static bool is_among(const char *at, size_t length, const char *words) {
    for (size_t size; *(words += *words == ' '); words += size) {
        size = strcspn(words, " ");
        if (size == length && strncmp(at, words, length) == 0)
            return true;
    }
    return false;
}

static size_t count_of(const char *at, size_t length, const char *characters) {
    size_t count = 0;
    for (size_t index = 0; index < length; index++)
        count += strchr(characters, at[index]) != NULL;
    return count;
}

/* Errs towards yes, since half an address must be masked while it is being typed. */
static bool may_be_address(const char *at, size_t length) {
    const size_t digits = count_of(at, length, DIGITS), marks = count_of(at, length, ".:"),
                 dashes = count_of(at, length, "-");
    const bool punctuated = (digits && marks) || marks > 1 || (digits && dashes > 1);
    const bool too_long_for_a_port =
        (digits > strlen("65535") && !dashes) || (length > strlen("0xffff") && strncasecmp(at, "0x", 2) == 0);
    return punctuated || too_long_for_a_port;
}

void pg_mask_addresses(char *text) {
    for (size_t length; *(text += strspn(text, BREAKS)); text += length) {
        length = strcspn(text, BREAKS);
        if (may_be_address(text, length))
            memset(text, '*', length);
    }
}

/* IPv4 with any prefix, IPv6, or a MAC with colons or dashes. */
static bool is_numeric(const char *at, size_t length) {
    return (count_of(at, length, DIGITS "./") == length && count_of(at, length, ".") < 4) ||
           count_of(at, length, ":") || count_of(at, length, "-") == 5;
}

static bool is_keyword(const char *at, size_t length) {
    static const char keywords[] =
        "host net mask gateway port portrange proto protochain src dst or and not ether link wlan ppp ip ip6 "
        "arp rarp tcp udp sctp icmp icmp6 igmp igrp pim vrrp carp ah esp stp llc isis vlan mpls pppoed "
        "pppoes geneve broadcast multicast inbound outbound ifindex less greater len length tcpflags "
        "icmptype icmpcode icmp6type icmp6code";
    return strncmp(at, "tcp-", 4) == 0 || strncmp(at, "icmp-", 5) == 0 || strncmp(at, "icmp6-", 6) == 0 ||
           is_among(at, length, keywords);
}

/* A word with no keyword of its own takes the last one: in "host 192.0.2.1 or printer" both are hosts. */
bool pg_refuse_host_names(const char *text, pg_error *error) {
    bool of_hosts = false;
    for (size_t length; *(text += strspn(text, BREAKS)); text += length) {
        length = strcspn(text, BREAKS);
        const bool has_letters =
            count_of(text, length, DIGITS "-+*/%^") < length && strncasecmp(text, "0x", 2) != 0;
        if (((of_hosts && has_letters) || count_of(text, length, ".")) && !is_numeric(text, length) &&
            !is_keyword(text, length))
            return pg_fail(error, "names are not looked up: give an address in place of \"%.*s\"",
                           (int)PG_MIN(length, (size_t)60), text);
        if (is_among(text, length, "host net gateway src dst"))
            of_hosts = true;
        else if (is_among(text, length, "port portrange proto protochain"))
            of_hosts = false;
    }
    return true;
}
