/* The command line. Long names are never abbreviated, so that a new option cannot break an old script. */
#include "portglow/app/options.h"

#include <stdlib.h>
#include <string.h>

static void *field_of(pg_options *options, const pg_option *option) {
    return (char *)options + option->field;
}

static void set_defaults(pg_options *options) {
    *options = (pg_options){0};
    for (const pg_option *option = pg_option_table; option->name; option++) {
        if (option->preset)
            pg_option_set(options, option, option->preset, &(pg_error){0});
        else if (option->kind == PG_OPTION_CHOICE)
            *(int32_t *)field_of(options, option) = -1;
    }
}

void pg_options_free(pg_options *options) {
    for (const pg_option *option = pg_option_table; option->name; option++)
        if (option->kind == PG_OPTION_STRINGS)
            free((void *)((pg_strings *)field_of(options, option))->list);
    for (uint32_t index = 0; index < options->owned.count; index++)
        free((void *)options->owned.list[index]);
    free((void *)options->owned.list);
    free(options->tunnels);
    free(options->tour_script);
    free(options->tour_captions);
}

/* Takes the value from the next word where none was attached. `*words` is left at the last word used. */
static bool apply(pg_options *options, const pg_option *option, const char *value, char ***words,
                  pg_error *error) {
    if (!value && option->kind != PG_OPTION_FLAG) {
        if (!(*words)[1])
            return pg_fail_usage(error, "%s needs a value: %s", **words, option->value);
        value = *++*words;
    }
    return pg_option_set(options, option, value, error);
}

static bool apply_long(pg_options *options, char ***words, pg_error *error) {
    const char *word = **words + 2, *equals = strchr(word, '=');
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const pg_option *option = pg_option_find(name, error);
    return option && apply(options, option, equals ? equals + 1 : NULL, words, error);
}

/* Letters may be run together, as in -pi eth0 or -c10. */
static bool apply_letters(pg_options *options, char ***words, pg_error *error) {
    for (const char *letter = **words + 1; *letter; letter++) {
        const pg_option *option = pg_option_table;
        while (option->name && option->letter != *letter)
            option++;
        if (!option->name)
            return pg_fail_usage(error, "there is no option %.80s: --help lists them all", **words);
        if (option->kind != PG_OPTION_FLAG)
            return apply(options, option, letter[1] ? letter + 1 : NULL, words, error);
        if (!pg_option_set(options, option, NULL, error))
            return false;
    }
    return true;
}

static bool apply_words(pg_options *options, char **words, pg_error *error) {
    const pg_option *read = pg_option_find("read", error);
    bool sound = true;
    for (bool only_files = false; sound && *words; words++) {
        const char *word = *words;
        const char *const write = options->write;
        if (only_files || word[0] != '-' || word[1] == '\0')
            sound = pg_option_set(options, read, word, error);
        else if (strcmp(word, "--") == 0)
            only_files = true;
        else
            sound = (word[1] == '-' ? apply_long : apply_letters)(options, &words, error);
        if (options->write != write)
            options->bare_file_follows_write = words[1] && words[1][0] != '-';
    }
    return sound;
}

/* A list on the command line replaces the file's, and so does an input or a speed of any kind. */
static void yield_to(pg_options *options, pg_options *typed) {
    for (const pg_option *option = pg_option_table; option->name; option++)
        if (option->kind == PG_OPTION_STRINGS && ((pg_strings *)field_of(typed, option))->count > 0)
            ((pg_strings *)field_of(options, option))->count = 0;
    if (typed->files.count || typed->interfaces.count || typed->demo) {
        options->files.count = options->interfaces.count = 0;
        options->demo = false;
    }
    if (typed->speed > 0 || typed->fit) {
        options->speed = 0;
        options->fit = 0;
    }
    if (typed->subscribe)
        options->files.count = options->demo = false;
    if (typed->files.count || typed->demo)
        options->subscribe = NULL;
}

static bool choose_tunnels(pg_options *options, pg_error *error) {
    const pg_strings *settings = &options->tunnel_ports;
    pg_tunnel_ports ports = pg_standard_tunnel_ports;
    for (uint32_t index = 0; index < settings->count; index++)
        if (!pg_tunnel_ports_set(&ports, settings->list[index], error))
            return pg_fail_usage(error, "--tunnel-port cannot be '%.80s': give %s", settings->list[index],
                                 error->text);
    if (options->tunnel_choice == PG_TUNNEL_CHOICE_INNER || (options->tunnel_choice < 0 && settings->count))
        options->tunnels = pg_copy(&ports, sizeof ports);
    return true;
}

static char *with_extension(const char *name, const char *extension) {
    if (!name)
        return NULL;
    const size_t size = strlen(name) + strlen(extension) + 1;
    char *path = pg_alloc(size, 1);
    snprintf(path, size, "%s%s", name, extension);
    return path;
}

static bool complete(pg_options *options, pg_error *error) {
    options->tour_script = with_extension(options->write_tour, ".script");
    options->tour_captions = with_extension(options->write_tour, ".srt");
    return choose_tunnels(options, error) && pg_options_check(options, error);
}

bool pg_options_parse(pg_options *options, int argc, char **argv, pg_error *error) {
    char **words = argv + (argc > 0);
    set_defaults(options);
    if (!apply_words(options, words, error))
        return false;
    if (options->help || options->version)
        return true;
    if (!options->config)
        return complete(options, error);

    pg_options typed = *options;
    set_defaults(options);
    const bool loaded = pg_config_load(options, typed.config, error);
    yield_to(options, &typed);
    pg_options_free(&typed);
    return loaded && apply_words(options, words, error) && complete(options, error);
}
