/* Writes the manual page from the tables of options and keys. */
#include <string.h>

#include "portglow/app/options.h"
#include "portglow/ui/keys.h"

static const char opening[] =
    ".TH PORTGLOW 1 \"\" \"portglow " PG_VERSION "\" \"User Commands\"\n"
    ".SH NAME\n"
    "portglow \\- draw network traffic by service, direction and host\n"
    ".SH SYNOPSIS\n"
    ".B portglow\n"
    ".RI [ OPTION ...]\\ [ FILE ...]\n"
    ".SH DESCRIPTION\n"
    "Counts the packets of a capture, a live link or a built-in demo by service, direction, conversation,\n"
    "length and protocol, on a CUDA\n"
    "device or the CPU. It draws them in a window, a picture or a video, prints them as a report, or serves\n"
    "them to Prometheus. Left running, it learns what is normal and raises alerts about what is not.\n";

static const char closing[] =
    ".SH EXAMPLES\n"
    ".TP\n.B portglow \\-\\-demo\nTake a two-minute tour.\n"
    ".TP\n.B portglow \\-i eth0 \\-\\-fullscreen \\-\\-state wall.state\nWatch a link, and remember it.\n"
    ".TP\n.B portglow big.pcap \\-\\-report json \\-\\-alerts\nCount a capture, and list what is unusual in "
    "it.\n"
    ".TP\n.B portglow \\-i eth0 \\-\\-no\\-window \\-\\-metrics 9876\nRun as a probe.\n"
    ".SH FILES\n"
    "No file is read unless it is named. One for\n.B \\-\\-config\nhas a long option on each line, as\n"
    ".BR \"interface = eth0\" ,\nand comments that start with #. The systemd units name these:\n"
    ".TP\n.IR /etc/portglow/probe.conf \", \" /etc/portglow/kiosk.conf\n"
    "Settings of portglow\\-probe.service and portglow\\-kiosk.service; under the prefix, unless that is "
    "/usr.\n"
    ".TP\n.I /var/lib/portglow/\nTheir saved state.\n"
    ".TP\n.I /var/log/portglow/\nTheir alerts, as JSON lines.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nFailed, or the input was cut short; what was read is still reported.\n"
    ".TP\n.B 2\nWrong usage.\n"
    ".SH SEE ALSO\n"
    ".BR pcap\\-filter (7),\n"
    ".BR tcpdump (1).\n"
    "The full manual is in\n"
    ".I share/doc/portglow\n"
    "under the installation's prefix.\n";

/* Text stays text: \& keeps a leading dot from being a request. */
static void put(const char *font, const char *text) {
    printf("\\&\\f%s", font);
    for (; *text; text++) {
        const char *escape = *text == '\\' ? "\\e" : *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    fputs("\\fR", stdout);
}

static void write_option(const pg_option *option) {
    if (option->group)
        printf(".SS %s\n", option->group);
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-\\fR", stdout);
    put("B", option->name);
    if (option->value) {
        putchar(' ');
        put("I", option->value);
    }
    putchar('\n');
    put("R", option->help);
    if (option->preset)
        printf("\nDefault: %s.", option->preset);
    putchar('\n');
}

static void write_keys(void) {
    const char *group = "";
    for (const pg_key_row *row = pg_keys_table(); row->group; group = row++->group) {
        if (strcmp(row->group, group) != 0)
            printf(".SS %s\n", row->group);
        puts(".TP");
        put("B", pg_keys_label(row));
        putchar('\n');
        put("R", row->action);
        putchar('\n');
    }
}

int main(void) {
    fputs(opening, stdout);
    puts(".SH OPTIONS");
    for (const pg_option *option = pg_option_table; option->name; option++)
        write_option(option);
    puts(".SH KEYS");
    write_keys();
    fputs(closing, stdout);
    return fflush(stdout) != 0;
}
