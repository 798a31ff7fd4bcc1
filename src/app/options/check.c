/* Options that are each sound, but not together. */
#include <string.h>

#include "portglow/app/input_choice.h"
#include "portglow/base/path.h"
#include "portglow/output/http.h"
#include "portglow/output/report.h"

static uint32_t count_dashes(pg_strings files) {
    uint32_t dashes = 0;
    for (uint32_t file = 0; file < files.count; file++)
        dashes += pg_path_is_dash(files.list[file]);
    return dashes;
}

static bool has_base_name(const char *path) {
    const char *name = basename(path);
    return *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

bool pg_options_check(const pg_options *options, pg_error *error) {
    const bool live = options->interfaces.count > 0, report = options->report != PG_FORMAT_NONE;
    const bool wall = options->subscribe, only_wall = wall && !live, uses_broker = wall || options->publish;
    const bool tours = options->tour || options->write_tour;
    const bool hidden = options->is_private;
    const bool off_loopback = options->web && !pg_http_is_loopback(options->web);
    const bool runs = !options->doctor && !options->list_interfaces;
    const bool no_input = runs && !pg_options_name_input(options),
               looks = runs && pg_options_view_saved_state(options);
    const struct {
        bool broken;
        const char *message;
    } rules[] = {
        {live && options->files.count,
         "-i cannot go with a file: give one kind of input, and put a filter after -f"},
        {options->demo && (live || options->files.count),
         "--demo cannot go with -i or a file: give one kind of input"},
        {(live || wall) && (options->start || options->loop),
         "live input cannot --start or --loop: leave that out"},
        {options->fit && options->speed > 0, "--fit sets the speed, so it cannot go with --speed: drop one"},
        {options->fit && (live || wall || looks),
         "--fit needs an input whose length is known: name a file, or leave it out"},
        {tours && (live || wall || options->state),
         "a tour is of one whole capture, and cannot go with -i, --subscribe or --state: name a file"},
        {tours && (options->script || options->captions || options->no_tour),
         "a tour has its own script and captions: drop --script, --captions and --no-tour, or the tour"},
        {tours && options->speed > 0,
         "a tour chooses its own speeds: give --fit SECONDS in place of --speed"},
        {tours && (report || options->no_window || options->write),
         "a tour cannot go with --report, --no-window or -w: make it in a run of its own"},
        {options->write_tour && !has_base_name(options->write_tour),
         "--write-tour has no name to put before .script and .srt: give one, such as talk or folder/talk"},
        {options->duration && options->start >= options->duration,
         "--start is past --duration, which counts from the capture's beginning: raise --duration"},
        {options->backend == PG_BACKEND_CPU && options->gpus.count,
         "--gpu cannot go with --backend cpu: drop one"},
        {report + pg_path_is_dash(options->write) + pg_path_is_dash(options->alert_log) > 1,
         "only one of --report, -w - and --alert-log - can have standard output: name a file for the others"},
        {options->top_hosts && !report, "--top-hosts adds to a report: add --report text"},
        {hidden && options->top_hosts, "--private forbids the addresses that --top-hosts lists: drop one"},
        {options->top_conversations && !report, "--top-conversations adds to a report: add --report text"},
        {hidden && options->top_conversations,
         "--private forbids the addresses and names that --top-conversations lists: drop one"},
        {hidden && options->show_hosts,
         "--private forbids the addresses and names that --show-hosts shows: drop one"},
        {hidden && options->show_payload, "--private forbids the bytes that --show-payload shows: drop one"},
        {hidden && (options->write || options->alert_captures),
         "--private forbids saving packets, which hold addresses: drop it, or -w and --alert-captures"},
        {!options->web && (options->web_token_file || options->web_host_names.count || options->web_hosts),
         "--web-token-file, --web-host and --web-hosts are settings of the web page: add --web PORT"},
        {options->web && (options->screenshot || options->video),
         "--web cannot go with --screenshot or --video, which keep their own time: drop one"},
        {(off_loopback || options->web_host_names.count) && !options->web_token_file,
         "--web off loopback or with --web-host can be reached by others: add --web-token-file FILE"},
        {off_loopback && options->web_hosts,
         "--web-hosts would send addresses and names over the network unencrypted: give --web only a port, "
         "and put a reverse proxy with TLS in front"},
        {hidden && options->web_hosts,
         "--private forbids the addresses and names that --web-hosts shows: drop one"},
        {count_dashes(options->files) > 1, "standard input can be read only once: give -r - once"},
        {no_input && options->write, "-w saves packets, and no input was named: to read a capture use -r; to "
                                     "save one add -i NAME, a file or --demo"},
        {no_input && !looks && (options->alert_log || options->alert_captures || options->on_alert),
         "no input was named, and the demo's alerts are passed on only when asked: add -i NAME, a file or "
         "--demo"},
        {looks && (options->no_window || options->video),
         "with no input, --state shows its history in a window, a screenshot or a report: add -i NAME, a "
         "file or --demo"},
        {looks && (options->filter || options->count || (options->duration && report)),
         "with no input, --state has totals but no packets for -f, -c or a report's --duration to select: "
         "leave that out, or add -i NAME or a file"},
        {looks && options->top_conversations,
         "with no input, --state has no packets for --top-conversations to list: see its saved conversations "
         "with --view hosts, or add -i NAME or a file"},
        {wall && (options->demo || options->files.count),
         "--subscribe is live input, and cannot go with --demo or a file: give those to a probe, with "
         "--publish"},
        {wall && options->publish, "--publish cannot go with --subscribe, since the wall would count its own "
                                   "packets twice: run a probe beside it"},
        {wall && options->count, "-c cannot stop a wall, whose packets come many at a time: use --duration"},
        {only_wall && (options->filter || options->write || options->matches.count ||
                       options->match_files.count || options->alert_captures),
         "the packets are at the probes, so a wall has none for -f, -w, --match or --alert-captures: give "
         "that to a probe, or add -i NAME"},
        {only_wall && (options->top_hosts || options->top_conversations),
         "the packets are at the probes, so a wall's report has no hosts or conversations: use --view hosts, "
         "or ask a probe"},
        {no_input && options->publish,
         "--publish sends counts, and no input was named: add -i NAME, a file or --demo"},
        {!options->publish && (options->publish_hosts || options->probe_name),
         "--publish-hosts and --probe-name are for a probe: add --publish URL"},
        {hidden && options->publish_hosts,
         "--private forbids the addresses and names that --publish-hosts sends: drop one"},
        {options->publish_hosts && options->keep_hosts == 0,
         "--keep-hosts 0 leaves no conversations for --publish-hosts to send: drop one"},
        {!uses_broker && (options->nats_ca || options->nats_cert || options->nats_creds ||
                          options->nats_nkey || options->nats_password),
         "the --nats options are for a broker: add --publish URL or --subscribe URL"},
        {options->nats_key && !options->nats_cert,
         "--nats-key is the key of a certificate: add --nats-cert FILE"},
        {!!options->nats_password + !!options->nats_nkey + !!options->nats_creds > 1,
         "a broker takes one way to log in: give only one of --nats-password, --nats-nkey and --nats-creds"},
    };
    for (size_t rule = 0; rule < PG_COUNT(rules); rule++)
        if (rules[rule].broken)
            return pg_fail_usage(error, "%s", rules[rule].message);
    return true;
}
