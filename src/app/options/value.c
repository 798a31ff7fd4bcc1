/* Turns the text of one option into its field. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "portglow/app/options.h"
#include "portglow/base/text.h"

static void append(pg_strings *strings, const char *text) {
    strings->list = pg_realloc((void *)strings->list, strings->count + 1, sizeof(char *));
    strings->list[strings->count++] = text;
}

static const char *keep(pg_options *options, const char *text) {
    const char *copy = pg_copy(text, strlen(text) + 1);
    append(&options->owned, copy);
    return copy;
}

/* The index of `text` among words with | between them, or -1. */
static int32_t word_index(const char *words, const char *text) {
    for (int32_t index = 0; *words; index++) {
        const size_t length = strcspn(words, "|");
        if (length == strlen(text) && strncasecmp(words, text, length) == 0)
            return index;
        words += length + (words[length] != '\0');
    }
    return -1;
}

static bool in_range(const pg_option *option, double value) {
    return value >= option->least && value <= option->most;
}

/* Digits alone, since strtoull would also take a sign. Moves `*text` past them. */
static bool read_digits(const char **text, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(*text, &end, 10);
    const bool sound = **text >= '0' && **text <= '9' && errno == 0;
    *text = end;
    return sound;
}

static bool read_real(const pg_option *option, const char *text, const char *suffix, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && (*end == '\0' || strcmp(end, suffix) == 0) && in_range(option, *value);
}

static bool read_size(const pg_option *option, const char *text, pg_size *size) {
    uint64_t width, height;
    if (!read_digits(&text, &width) || (*text != 'x' && *text != 'X'))
        return false;
    text++;
    if (!read_digits(&text, &height) || *text)
        return false;
    *size = (pg_size){(uint32_t)width, (uint32_t)height};
    return in_range(option, (double)width) && in_range(option, (double)height);
}

static bool read_gpus(const char *text, pg_gpu_list *gpus) {
    for (gpus->count = 0; gpus->count < PG_MOST_GPUS; text += strspn(text + 1, " ") + 1) {
        uint64_t device;
        if (!read_digits(&text, &device) || device > INT32_MAX)
            return false;
        gpus->list[gpus->count++] = (int32_t)device;
        if (*text != ',')
            return *text == '\0';
    }
    return false;
}

static bool read_value(pg_options *options, const pg_option *option, const char *text) {
    void *field = (char *)options + option->field;
    switch (option->kind) {
    case PG_OPTION_FLAG:
        *(bool *)field = word_index("yes|true|on|1", text) >= 0;
        return *(bool *)field || word_index("no|false|off|0", text) >= 0;
    case PG_OPTION_STRING:
        *(const char **)field = keep(options, text);
        return true;
    case PG_OPTION_STRINGS:
        append(field, keep(options, text));
        return true;
    case PG_OPTION_COUNT:
        return read_digits(&text, field) && !*text && in_range(option, (double)*(uint64_t *)field);
    case PG_OPTION_REAL:
        return read_real(option, text, "", field);
    case PG_OPTION_SPEED:
        *(double *)field = INFINITY;
        return strcasecmp(text, "max") == 0 || read_real(option, text, "x", field);
    case PG_OPTION_SECONDS:
        return pg_text_seconds(text, field) && in_range(option, (double)*(int64_t *)field / PG_SECOND);
    case PG_OPTION_CHOICE:
        return (*(int32_t *)field = word_index(option->value, text)) >= 0;
    case PG_OPTION_SIZE:
        return read_size(option, text, field);
    case PG_OPTION_GPUS:
        return read_gpus(text, field);
    }
    return false;
}

/* Writes what the option takes into the error, as the end of its sentence. */
static void describe_values(const pg_option *option, pg_error *error) {
    const double least = option->least, most = option->most;
    if (option->kind == PG_OPTION_FLAG)
        pg_fail(error, "yes or no");
    else if (option->kind == PG_OPTION_COUNT && most >= 0x1p64)
        pg_fail(error, "a whole number of %.0f or more", least);
    else if (option->kind == PG_OPTION_COUNT)
        pg_fail(error, "a whole number from %.0f to %.0f", least, most);
    else if (option->kind == PG_OPTION_REAL)
        pg_fail(error, "a number from %g to %g", least, most);
    else if (option->kind == PG_OPTION_SPEED)
        pg_fail(error, "a number from %g up, such as 0.5 or 60, or max", least);
    else if (option->kind == PG_OPTION_SECONDS && least > 1.0 / PG_SECOND)
        pg_fail(error, "seconds from %g up, such as 90, 2.5 or 1:30", least);
    else if (option->kind == PG_OPTION_SECONDS)
        pg_fail(error, "seconds%s, such as 90, 2.5 or 1:30", least > 0 ? " above zero" : "");
    else if (option->kind == PG_OPTION_SIZE)
        pg_fail(error, "a size such as 1920x1080, each side from %g to %g", least, most);
    else if (option->kind == PG_OPTION_GPUS)
        pg_fail(error, "up to %d device numbers, such as 0 or 0,1", PG_MOST_GPUS);
    else
        pg_fail(error, "one of %s", option->value);
}

bool pg_option_set(pg_options *options, const pg_option *option, const char *value, pg_error *error) {
    if (read_value(options, option, value ? value : "yes"))
        return true;
    describe_values(option, error);
    return pg_fail_usage(error, "--%s cannot be '%.80s': give %s", option->name, value ? value : "",
                         error->text);
}

/* Edit distance, with the second name no longer than an option's. */
static uint32_t distance(const char *typed, const char *name) {
    uint32_t row[32];
    const uint32_t length = (uint32_t)strnlen(name, PG_COUNT(row) - 1);
    for (uint32_t at = 0; at < PG_COUNT(row); at++)
        row[at] = at;
    for (; *typed; typed++) {
        uint32_t diagonal = row[0]++;
        for (uint32_t at = 1; at <= length; at++) {
            const uint32_t changed = diagonal + (*typed != name[at - 1]);
            diagonal = row[at];
            row[at] = PG_MIN(changed, PG_MIN(row[at], row[at - 1]) + 1);
        }
    }
    return row[length];
}

const pg_option *pg_option_find(const char *name, pg_error *error) {
    const pg_option *nearest = pg_option_table;
    uint32_t least = UINT32_MAX;
    for (const pg_option *option = pg_option_table; option->name; option++) {
        const uint32_t apart = distance(name, option->name);
        if (apart == 0)
            return option;
        const bool its_letter = name[0] && name[0] == option->letter && !name[1];
        if (its_letter || apart < least) {
            least = its_letter ? 0 : apart;
            nearest = option;
        }
    }
    pg_fail_usage(error, "there is no option '%.80s': did you mean '%s'? --help lists them all", name,
                  nearest->name);
    return NULL;
}
