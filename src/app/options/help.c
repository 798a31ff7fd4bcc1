/* --help, from the table of options. */
#include <string.h>

#include "portglow/app/options.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

static void write_wrapped(FILE *out, const char *text, int column) {
    if (column >= HELP_COLUMN - 1) {
        fputc('\n', out);
        column = 0;
    }
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column + 1 + length > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", PG_MAX(HELP_COLUMN - column, 1), "", length, text);
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}

void pg_options_help(FILE *out) {
    fputs("Usage: portglow [OPTION...] [FILE...]\n"
          "Draws network traffic by service, direction and host. In the window, h lists the keys.\n\n"
          "  portglow --demo                   a two-minute tour\n"
          "  portglow capture.pcap             replay a capture\n"
          "  portglow -i eth0                  watch a link\n"
          "  portglow big.pcap --report text   count a capture\n",
          out);
    for (const pg_option *option = pg_option_table; option->name; option++) {
        if (option->group)
            fprintf(out, "\n%s\n", option->group);
        int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
        column += fprintf(out, "--%s%s%s", option->name, option->value ? " " : "",
                          option->value ? option->value : "");
        char help[512];
        snprintf(help, sizeof help, option->preset ? "%s Default: %s." : "%s", option->help, option->preset);
        write_wrapped(out, help, column);
    }
    fputs("\nExit status: 0 done; 1 failed, or the input was cut short; 2 wrong usage.\n", out);
}
