#include "run_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file_kind.h"
#include "portglow/app/input_choice.h"
#include "portglow/base/path.h"
#include "portglow/output/report.h"
#include "portglow/output/state.h"

/* What the run does to a file. */
typedef enum access_mode {
    READS,
    PRINTS, /* a standard stream, which the shell has opened already */
    APPENDS,
    REPLACES,
    MANAGES, /* its module checks what it holds, and whether it can be written */
    FILLS    /* a folder */
} access_mode;

typedef struct run_file {
    const char *name;
    const char *role; /* for messages: "an input", "the file of -w" */
    access_mode mode;
    pg_file_kind kind; /* that is written to it */
    int stream;        /* the standard stream that it is, or -1 */

    /* A file is known by its inode, or by its whole path while it does not exist. */
    mode_t type; /* 0 while it does not exist */
    dev_t device;
    ino_t inode;
    char *path; /* NULL where there can be no such file */
} run_file;

struct pg_run_files {
    run_file *list;
    uint32_t count, room;
    bool implied_demo, bare_file_follows_write;
    pg_state_paths state;
};

static void identify(run_file *file) {
    struct stat status;
    pg_path path;
    if ((file->stream >= 0 ? fstat(file->stream, &status) : stat(file->name, &status)) == 0) {
        file->type = status.st_mode & S_IFMT;
        file->device = status.st_dev;
        file->inode = status.st_ino;
    } else if (file->stream < 0 && pg_path_resolve(file->name, &path)) {
        file->path = pg_copy(path.text, strlen(path.text) + 1);
    }
}

static void append(pg_run_files *files, run_file file) {
    if (files->count == files->room)
        files->list = pg_realloc(files->list, files->room = 2 * files->room + 16, sizeof *files->list);
    identify(&file);
    files->list[files->count++] = file;
}

static void add(pg_run_files *files, const char *name, const char *role, access_mode mode,
                pg_file_kind kind) {
    if (name)
        append(files, (run_file){name, role, mode, kind, .stream = -1});
}

static void add_stream(pg_run_files *files, int stream, pg_file_kind kind) {
    static const char *const names[] = {"standard input", "standard output", "standard error"};
    append(files, (run_file){names[stream], names[stream], stream == STDIN_FILENO ? READS : PRINTS, kind,
                             .stream = stream});
}

static void add_inputs(pg_run_files *files, const pg_options *options) {
    for (uint32_t at = 0; at < options->files.count; at++)
        if (pg_path_is_dash(options->files.list[at]))
            add_stream(files, STDIN_FILENO, PG_FILE_CAPTURE);
        else
            add(files, options->files.list[at], "an input", READS, PG_FILE_CAPTURE);
    for (uint32_t at = 0; at < options->match_files.count; at++)
        add(files, options->match_files.list[at], "the file of --match-file", READS, PG_FILE_TEXT);
    add(files, options->hosts, "the file of --hosts", READS, PG_FILE_TEXT);
    add(files, options->services, "the file of --services", READS, PG_FILE_TEXT);
    add(files, options->config, "the file of --config", READS, PG_FILE_TEXT);
    add(files, options->script, "the file of --script", READS, PG_FILE_TEXT);
    add(files, options->captions, "the file of --captions", READS, PG_FILE_TEXT);
    add(files, options->nats_ca, "the file of --nats-ca", READS, PG_FILE_TEXT);
    add(files, options->nats_cert, "the file of --nats-cert", READS, PG_FILE_TEXT);
    add(files, options->nats_key, "the file of --nats-key", READS, PG_FILE_TEXT);
    add(files, options->nats_password, "the file of --nats-password", READS, PG_FILE_TEXT);
    add(files, options->nats_nkey, "the file of --nats-nkey", READS, PG_FILE_TEXT);
    add(files, options->nats_creds, "the file of --nats-creds", READS, PG_FILE_TEXT);
    add(files, options->web_token_file, "the file of --web-token-file", READS, PG_FILE_TEXT);
    if (options->on_alert && strchr(options->on_alert, '/'))
        add(files, options->on_alert, "the program of --on-alert", READS, PG_FILE_UNKNOWN);
}

static void add_state(pg_run_files *files, const pg_options *options) {
    const bool looks = pg_options_view_saved_state(options);
    add(files, options->state, "the file of --state", looks ? READS : MANAGES, PG_FILE_STATE);
    if (!options->state || !pg_state_paths_of(options->state, &files->state))
        return;
    const access_mode mode = looks ? READS : MANAGES;
    add(files, files->state.draft.text, "where --state writes each save first", mode, PG_FILE_STATE);
    add(files, files->state.lock.text, "the lock of --state", mode, PG_FILE_EMPTY);
    if (!looks)
        add(files, files->state.old_copy.text, "where --state would copy a file in format 1", mode,
            PG_FILE_STATE);
    if (options->set_aside_damaged)
        add(files, files->state.aside.text, "where --state would set a damaged file aside", mode,
            PG_FILE_STATE);
}

static void add_outputs(pg_run_files *files, const pg_options *options) {
    add_stream(files, STDERR_FILENO, PG_FILE_TEXT);
    if (options->report != PG_FORMAT_NONE || pg_path_is_dash(options->alert_log) ||
        pg_path_is_dash(options->write))
        add_stream(files, STDOUT_FILENO, pg_path_is_dash(options->write) ? PG_FILE_CAPTURE : PG_FILE_TEXT);
    if (!pg_path_is_dash(options->write))
        add(files, options->write, "the file of -w", REPLACES, PG_FILE_CAPTURE);
    add(files, options->screenshot, "the file of --screenshot", REPLACES, PG_FILE_PICTURE);
    add(files, options->video, "the file of --video", REPLACES, PG_FILE_VIDEO);
    add(files, options->tour_script, "the script of --write-tour", REPLACES, PG_FILE_TEXT);
    add(files, options->tour_captions, "the captions of --write-tour", REPLACES, PG_FILE_TEXT);
    if (pg_options_view_saved_state(options))
        return;
    if (!pg_path_is_dash(options->alert_log))
        add(files, options->alert_log, "the file of --alert-log", APPENDS, PG_FILE_TEXT);
    add(files, options->alert_captures, "the folder of --alert-captures", FILLS, PG_FILE_CAPTURE);
}

pg_run_files *pg_run_files_create(const pg_options *options) {
    pg_run_files *files = pg_alloc(1, sizeof *files);
    files->implied_demo = !pg_options_name_input(options) && !pg_options_view_saved_state(options);
    files->bare_file_follows_write = options->bare_file_follows_write;
    add_inputs(files, options);
    add_state(files, options);
    add_outputs(files, options);
    return files;
}

void pg_run_files_destroy(pg_run_files *files) {
    if (!files)
        return;
    for (uint32_t at = 0; at < files->count; at++)
        free(files->list[at].path);
    free(files->list);
    free(files);
}

static bool is_same(const run_file *one, const run_file *other) {
    if (one->type && other->type)
        return one->device == other->device && one->inode == other->inode;
    return one->path && other->path && strcmp(one->path, other->path) == 0;
}

static bool appends(const run_file *file) {
    return file->mode == APPENDS || (file->mode == PRINTS && (fcntl(file->stream, F_GETFL) & O_APPEND));
}

/* `one` is written. Lines of text may mingle, as long as none is written over another. */
static bool can_share(const run_file *one, const run_file *other) {
    if (S_ISCHR(one->type) || S_ISSOCK(one->type) || (one->mode == PRINTS && other->mode == PRINTS))
        return true;
    return other->mode != READS && one->kind == PG_FILE_TEXT && other->kind == PG_FILE_TEXT &&
           (S_ISFIFO(one->type) || (appends(one) && appends(other)));
}

static bool check_alone(const pg_run_files *files, const run_file *output, pg_error *error) {
    for (const run_file *other = files->list; other < files->list + files->count; other++)
        if (other != output && is_same(output, other) && !can_share(output, other))
            return pg_fail_usage(
                error, "%s is both %s and %s, so one would spoil the other: write to another name%s",
                other->stream < 0 ? other->name : output->name, other->role, output->role,
                output->kind == PG_FILE_TEXT && other->kind == PG_FILE_TEXT && other->mode != READS
                    ? ", or redirect with >>"
                    : "");
    return true;
}

static bool check_kind(const pg_run_files *files, const run_file *output, pg_error *error) {
    const pg_file_kind held = pg_file_kind_of(output->name);
    const bool unreadable_log = output->mode == APPENDS && access(output->name, R_OK) != 0;
    if (held == PG_FILE_EMPTY || unreadable_log)
        return true;
    if (held != output->kind)
        return pg_fail_usage(error, "%s holds %s, which would be spoilt as %s: write to another name%s",
                             output->name, pg_file_kind_words(held), output->role,
                             held == PG_FILE_CAPTURE || held == PG_FILE_COMPRESSED
                                 ? ", and put -r before a capture that is to be read"
                                 : ", or delete it first");
    if (output->kind == PG_FILE_CAPTURE && files->bare_file_follows_write)
        return pg_fail_usage(
            error,
            "%s exists and heads a list of files, as in -w *.pcap: to replace it, put -w after "
            "the inputs, or -r before each",
            output->name);
    return !files->implied_demo ||
           pg_fail_usage(error, "no input was named, and %s exists: name one, or add --demo to replace it",
                         output->name);
}

bool pg_run_files_check_harmless(const pg_run_files *files, pg_error *error) {
    const run_file *const end = files->list + files->count;
    for (const run_file *file = files->list; file < end; file++)
        if (file->mode != READS && !check_alone(files, file, error))
            return false;
    for (const run_file *file = files->list; file < end; file++) {
        const bool changes_content = S_ISREG(file->type) && (file->mode == APPENDS || file->mode == REPLACES);
        if (changes_content && !check_kind(files, file, error))
            return false;
    }
    return true;
}

static bool will_be_made(const pg_run_files *files, const char *folder) {
    for (const run_file *file = files->list; file < files->list + files->count; file++)
        if (file->mode == FILLS && file->path && strcmp(file->path, folder) == 0)
            return true;
    return false;
}

/* Sets errno. */
static bool is_writable(const pg_run_files *files, const run_file *file) {
    if (file->path) {
        const pg_path folder = pg_path_folder(file->path);
        return will_be_made(files, folder.text) || access(folder.text, W_OK | X_OK) == 0;
    }
    if (file->type && !S_ISDIR(file->type) && file->mode == FILLS) {
        errno = ENOTDIR;
        return false;
    }
    return access(file->name, file->mode == FILLS ? W_OK | X_OK : W_OK) == 0;
}

/* Saved state is replaced by renaming, so it is the draft's folder that has to be writable. */
bool pg_run_files_check_writable(const pg_run_files *files, pg_error *error) {
    for (const run_file *file = files->list; file < files->list + files->count; file++) {
        const bool draft = file->mode == MANAGES && file->name == files->state.draft.text;
        const bool written = file->mode == APPENDS || file->mode == REPLACES || file->mode == FILLS;
        if (written && file->mode != FILLS && S_ISDIR(file->type))
            return pg_fail(error, "cannot write %s, which is a folder: name a file in it", file->name);
        if ((written || (draft && !file->type)) && !is_writable(files, file))
            return pg_fail(error, "cannot write %s: %s; name %s that this user can write",
                           draft ? files->state.file.text : file->name, strerror(errno),
                           file->mode == FILLS ? "a folder" : "a file in a folder");
    }
    return true;
}

bool pg_run_files_include(const pg_run_files *files, const char *path) {
    run_file asked = {.name = path, .stream = -1};
    identify(&asked);
    bool found = false;
    for (const run_file *file = files->list; !found && file < files->list + files->count; file++) {
        /* An output may have been made since the list was. */
        run_file now = {.name = file->name, .stream = file->stream};
        if (file->mode != READS)
            identify(&now);
        found = is_same(&asked, file->mode == READS ? file : &now);
        free(now.path);
    }
    free(asked.path);
    return found;
}
