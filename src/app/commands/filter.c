/* Commands that set the display filter. */
#include <strings.h>

#include "../control/control.h"
#include "../words.h"
#include "portglow/filter.h"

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

void pg_inquiry_veil(char *text) {
    for (size_t length; *(text += strspn(text, BREAKS)); text += length) {
        length = strcspn(text, BREAKS);
        const size_t digits = count_of(text, length, "0123456789"), marks = count_of(text, length, ".:"),
                     dashes = count_of(text, length, "-");
        if ((digits && marks) || marks > 1 || (digits && dashes > 1) || (digits > 5 && !dashes) ||
            (length > 6 && strncasecmp(text, "0x", 2) == 0))
            memset(text, '*', length);
    }
}

static bool is_numeric(const char *at, size_t length) {
    return (count_of(at, length, "0123456789./") == length && count_of(at, length, ".") < 4) ||
           count_of(at, length, ":") || count_of(at, length, "-") == 5;
}

static bool is_keyword(const char *at, size_t length) {
    return strncmp(at, "tcp-", 4) == 0 || strncmp(at, "icmp-", 5) == 0 || strncmp(at, "icmp6-", 6) == 0 ||
           is_among(
               at, length,
               "host net mask gateway port portrange proto protochain src dst or and not ether link wlan ppp "
               "ip ip6 arp rarp tcp udp sctp icmp icmp6 igmp igrp pim vrrp carp ah esp stp llc isis vlan "
               "mpls "
               "pppoed pppoes geneve broadcast multicast inbound outbound ifindex less greater len length "
               "tcpflags icmptype icmpcode icmp6type icmp6code");
}

/* libpcap would ask DNS for a host's name, and the window would hang until it answered. A word with no
 * keyword of its own takes the last one, so in "host 192.0.2.1 or printer" the last word is a host too. */
static bool check_no_names(const char *text, pg_error *error) {
    bool of_hosts = false;
    for (size_t length; *(text += strspn(text, BREAKS)); text += length) {
        length = strcspn(text, BREAKS);
        const bool has_letters =
            count_of(text, length, "0123456789-+*/%^") < length && strncasecmp(text, "0x", 2) != 0;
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

static bool clears(const char *text) {
    return *text == '\0' || strcasecmp(text, "off") == 0;
}

static bool check_filter(const char *text, pg_error *error) {
    if (clears(text))
        return true;
    pg_filter *filter = check_no_names(text, error) ? pg_filter_create(text, error) : NULL;
    const bool compiles = filter != NULL;
    pg_filter_destroy(filter);
    return compiles;
}

static void set_filter(pg_control *control, const char *text) {
    const pg_source *source = control->session->lanes.list[0];
    if (!clears(text) && !source->ops->clone && !pg_session_past(control->session).recent) {
        pg_control_notice(control, "A display filter needs recent packets, and none are kept: start with -f");
        return;
    }
    snprintf(control->view.filter, sizeof control->view.filter, "%s", clears(text) ? "" : text);
    pg_control_notice(control, "Display filter %s", clears(text) ? "off" : "on");
}

static void run_filter(pg_control *control, const pg_request *request) {
    set_filter(control, request->text);
}

static bool submit_filter(pg_control *control, const char *typed, pg_error *error) {
    char copy[PG_LONGEST_FILTER];
    snprintf(copy, sizeof copy, "%s", typed);
    const char *text = pg_words_trim(copy);
    if (!check_filter(text, error))
        return false;
    set_filter(control, text);
    return true;
}

static void run_ask_filter(pg_control *control, const pg_request *request) {
    (void)request;
    pg_prompt_open(control, "Display filter", control->view.filter, submit_filter);
}

const pg_command pg_filter_commands[] = {
    {.name = "filter",
     .run = run_filter,
     .check_text = check_filter,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, filter),
     .size = PG_LONGEST_FILTER},
    {.name = "ask-filter", .run = run_ask_filter},
    {0},
};
