/* Writes the bash completion from the table of options. It needs nothing from the bash-completion package. */
#include <string.h>

#include "portglow/app/options.h"

static const char opening[] = "# shellcheck shell=bash\n"
                              "_portglow() {\n"
                              "    local word=$2 option=$3 offer=()\n"
                              "    # bash splits --name=value into three words.\n"
                              "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n"
                              "    [[ $word == = ]] && word=\n"
                              "    case $option in\n";

static const char closing[] = "\") || offer=(-f)\n"
                              "        ;;\n"
                              "    esac\n"
                              "    COMPREPLY=()\n"
                              "    case ${offer[0]} in\n"
                              "    -f) compopt -o default 2>/dev/null ;;\n"
                              "    -d) compopt -o dirnames 2>/dev/null ;;\n"
                              "    -?) mapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\") ;;\n"
                              "    esac\n"
                              "    return 0\n"
                              "}\n"
                              "complete -F _portglow portglow\n";

/* The arguments of compgen that list an option's values. */
static void write_offer(const pg_option *option) {
    if (option->kind == PG_OPTION_CHOICE) {
        fputs("-W \"", stdout);
        for (const char *at = option->value; *at; at++)
            putchar(*at == '|' ? ' ' : *at);
        putchar('"');
    } else if (option->field == offsetof(pg_options, interfaces)) {
        fputs("-W \"any $(ls /sys/class/net 2>/dev/null)\"", stdout);
    } else if (strstr(option->value, "FILE") || strstr(option->value, "PROGRAM")) {
        fputs("-f", stdout);
    } else if (strstr(option->value, "FOLDER")) {
        fputs("-d", stdout);
    }
}

int main(void) {
    fputs(opening, stdout);
    for (const pg_option *option = pg_option_table; option->name; option++) {
        if (option->kind == PG_OPTION_FLAG)
            continue;
        printf("    --%s", option->name);
        if (option->letter)
            printf(" | -%c", option->letter);
        fputs(") offer=(", stdout);
        write_offer(option);
        puts(") ;;");
    }
    fputs("    *)\n        [[ $word == -* ]] && offer=(-W \"", stdout);
    for (const pg_option *option = pg_option_table; option->name; option++)
        printf("\n            --%s", option->name);
    fputs(closing, stdout);
    return fflush(stdout) != 0;
}
