/* Every option, declared once in src/app/options/table.c. Parsing, --help, --config, the manual page and
 * shell completion all come from that table. */
#pragma once

#include <stdio.h>

#include "portglow/base/gpu.h"
#include "portglow/packet/decoded.h"

typedef enum pg_backend_choice { PG_BACKEND_AUTO, PG_BACKEND_CUDA, PG_BACKEND_CPU } pg_backend_choice;

typedef enum pg_tunnel_choice { PG_TUNNEL_CHOICE_OUTER, PG_TUNNEL_CHOICE_INNER } pg_tunnel_choice;

typedef struct pg_strings {
    const char **list;
    uint32_t count;
} pg_strings;

typedef struct pg_size {
    uint32_t width, height;
} pg_size;

typedef struct pg_gpu_list {
    int32_t list[PG_MOST_GPUS];
    uint32_t count;
} pg_gpu_list;

/* Strings are NULL, numbers 0 and choices -1 where not given, unless the table names a default. A choice is
 * the index of its word, which is the value of the enum named beside it. */
typedef struct pg_options {
    pg_strings files, interfaces;
    bool demo, no_promiscuous;
    uint64_t seed, count;
    int64_t duration;
    const char *filter;
    int32_t tunnel_choice; /* pg_tunnel_choice */
    pg_strings tunnel_ports;
    pg_tunnel_ports *tunnels; /* what those two come to, as a pg_tunnels */
    const char *services;
    pg_strings local, capacities;

    int32_t backend; /* pg_backend_choice */
    pg_gpu_list gpus;
    uint64_t threads;
    bool no_interop;

    int32_t report; /* pg_report_format */
    uint64_t top_hosts, top_conversations;
    const char *write, *screenshot, *video;
    bool bare_file_follows_write; /* a bare file name came straight after that of -w */
    uint64_t fps;

    int32_t view, layout, sides, transports, unit, measure, theme; /* as in view.h */
    int32_t period;
    pg_size size;
    bool fullscreen, lock, timing;
    const char *monitor, *title;
    double font_scale;
    int64_t rotate;
    bool show_hosts;

    double speed;
    int64_t fit, start;
    bool paused, loop, exit_at_end, keep_silences, tour, no_tour;
    const char *captions, *script, *write_tour;
    char *tour_script, *tour_captions; /* the files that the last of those names */
    uint64_t history_mib;

    bool is_private, keep_payloads;
    const char *hosts;
    double keep_hosts; /* hours */
    uint64_t buffer_mib, headers_mib;

    pg_strings matches, match_files;
    uint64_t errors;
    bool ignore_case, show_payload;
    int32_t search_engine; /* pg_engine */

    bool no_window, alerts, set_aside_damaged;
    const char *metrics, *state, *alert_log, *on_alert, *alert_captures;
    uint64_t alert_captures_mib;
    pg_strings mute;

    const char *publish, *subscribe, *probe_name;
    bool publish_hosts;
    uint64_t backlog_mib, stream_mib;
    double stream_hours;
    const char *nats_ca, *nats_cert, *nats_key, *nats_creds, *nats_nkey, *nats_password;

    const char *web, *web_token_file;
    pg_strings web_host_names; /* of --web-host */
    bool web_hosts;

    const char *config;
    bool list_interfaces, doctor, help, version;

    pg_strings owned; /* copies of the strings above */
} pg_options;

typedef enum pg_option_kind {
    PG_OPTION_FLAG,
    PG_OPTION_STRING,
    PG_OPTION_STRINGS, /* may be repeated */
    PG_OPTION_COUNT,
    PG_OPTION_REAL,
    PG_OPTION_SPEED,
    PG_OPTION_SECONDS,
    PG_OPTION_CHOICE,
    PG_OPTION_SIZE,
    PG_OPTION_GPUS
} pg_option_kind;

typedef struct pg_option {
    const char *group; /* a heading, on the first row under it */
    const char *name;
    char letter;
    pg_option_kind kind;
    size_t field;
    const char *value; /* its name in help, such as "FILE"; for a choice, the words: "outer|inner" */
    const char *help;
    const char *preset; /* the default, as it would be typed */
    double least, most;
} pg_option;

/* Ends with a row that has no name. */
extern const pg_option pg_option_table[];

/* Defaults, then --config, then the command line. Free the options whatever the result. */
bool pg_options_parse(pg_options *options, int argc, char **argv, pg_error *error);
void pg_options_free(pg_options *options);
bool pg_options_check(const pg_options *options, pg_error *error); /* the last step of parsing */
void pg_options_help(FILE *out);

/* Finds a long name. An unknown one gives NULL, and an error that names the nearest. */
const pg_option *pg_option_find(const char *name, pg_error *error);
/* Keeps a copy of `value`. A flag takes NULL, or yes/no, true/false, on/off or 1/0. */
bool pg_option_set(pg_options *options, const pg_option *option, const char *value, pg_error *error);

/* Applies a file of `name = value` lines. */
bool pg_config_load(pg_options *options, const char *path, pg_error *error);
