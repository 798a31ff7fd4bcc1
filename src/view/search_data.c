/* The results of the view's own search and of --match, as one ranked list. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector_private.h"

enum { TYPED, LISTED, SEARCHES };

typedef struct entry {
    uint64_t packets;
    uint32_t search, pattern;
} entry;

struct pg_search_reader {
    const pg_collector_desc *inputs;
    /* The search that was given sees only what has been played, so this one reads a file ahead. */
    pg_search_job *ahead;
    bool started;
    pg_search_input asked;
    bool reveals_hits, show_hosts;
    pg_error refusal; /* of the pattern asked for, or empty */
    pg_search *each[SEARCHES];

    bool stale, moved;
    uint32_t count, chosen;
    entry *order;
    bool has_choice;
    entry choice;
    /* Row r was last read into slot r % PG_PATTERN_ROWS. Reading one sorts all of its ports. */
    pg_pattern_row read[PG_PATTERN_ROWS];
    const char *read_texts[PG_PATTERN_ROWS];
};

pg_search_reader *pg_search_reader_create(const pg_collector_desc *inputs) {
    pg_search_reader *self = pg_alloc(1, sizeof *self);
    self->inputs = inputs;
    self->order = pg_alloc(1 + (inputs->patterns ? pg_patterns_count(inputs->patterns) : 0), sizeof(entry));
    return self;
}

void pg_search_reader_destroy(pg_search_reader *self) {
    pg_search_job_destroy(self->ahead);
    free(self->order);
    free(self);
}

static void start_listed(pg_search_reader *self) {
    const pg_collector_desc *inputs = self->inputs;
    self->each[LISTED] = inputs->search;
    if (!inputs->search || !pg_recording_can_read_again(inputs->recording))
        return;
    const uint32_t count = pg_patterns_count(inputs->patterns);
    const char **texts = pg_alloc(count, sizeof *texts);
    for (uint32_t at = 0; at < count; at++)
        texts[at] = pg_patterns_text(inputs->patterns, at);
    const pg_patterns_desc desc = {.texts = texts,
                                   .text_count = count,
                                   .errors = pg_patterns_errors(inputs->patterns),
                                   .ignore_case = pg_patterns_ignore_case(inputs->patterns)};
    pg_error error;
    self->ahead =
        pg_search_job_create(&(pg_search_job_desc){.backend = inputs->backend, .engine = PG_ENGINE_SCAN});
    if (pg_search_job_start(self->ahead, inputs->recording, &desc, &error))
        self->each[LISTED] = pg_search_job_search(self->ahead);
    free((void *)texts);
}

static bool same_search(const pg_search_input *a, const pg_search_input *b) {
    return strcmp(a->text, b->text) == 0 &&
           (!*a->text || (a->errors == b->errors && a->ignore_case == b->ignore_case));
}

bool pg_search_reader_ask(pg_search_reader *self, const pg_view *view) {
    /* What was hidden has been blanked, and must be read again. */
    const bool shows_otherwise =
        view->reveals_hits != self->reveals_hits || view->show_hosts != self->show_hosts;
    self->moved |= shows_otherwise;
    self->reveals_hits = view->reveals_hits;
    self->show_hosts = view->show_hosts;
    if (!self->started)
        start_listed(self);
    else if (same_search(&self->asked, &view->search))
        return shows_otherwise;
    pg_search_job *search_job = self->inputs->search_job;
    self->started = self->stale = true;
    self->has_choice = false;
    self->asked = view->search;
    const char *text = self->asked.text;
    const pg_patterns_desc desc = {.texts = &text,
                                   .text_count = 1,
                                   .errors = (uint32_t)self->asked.errors,
                                   .ignore_case = self->asked.ignore_case};
    self->refusal.text[0] = '\0';
    if (!*text || !pg_search_job_start(search_job, self->inputs->recording, &desc, &self->refusal))
        pg_search_job_cancel(search_job);
    self->each[TYPED] = pg_search_job_search(search_job);
    memset((void *)self->read_texts, 0, sizeof self->read_texts);
    return true;
}

void pg_search_reader_settle(pg_search_reader *self) {
    pg_search_job_wait_idle(self->inputs->search_job);
    if (self->ahead)
        pg_search_job_wait_idle(self->ahead);
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->packets != b->packets)
        return a->packets > b->packets ? -1 : 1;
    return (a->pattern > b->pattern) - (a->pattern < b->pattern);
}

static void rank(pg_search_reader *self, pg_search_data *data) {
    self->count = self->chosen = data->matched = 0;
    for (uint32_t which = 0; which < SEARCHES; which++) {
        pg_search *search = self->each[which];
        entry *first = self->order + self->count;
        const uint32_t count = search ? pg_patterns_count(pg_search_patterns(search)) : 0;
        for (uint32_t at = 0; at < count; at++) {
            first[at] = (entry){pg_search_match(search, at).packets, which, at};
            data->matched += first[at].packets > 0;
        }
        qsort(first, count, sizeof *first, compare_entries);
        self->count += count;
    }
    for (uint32_t row = 0; row < self->count && self->has_choice; row++)
        if (self->order[row].search == self->choice.search &&
            self->order[row].pattern == self->choice.pattern)
            self->chosen = row;
    data->patterns = self->count;
}

static pg_pattern_row read_row(pg_search_reader *self, uint32_t row) {
    const entry *listed = &self->order[row];
    pg_search *search = self->each[listed->search];
    const pg_patterns *patterns = pg_search_patterns(search);
    const char *text = pg_patterns_text(patterns, listed->pattern);
    pg_pattern_row *kept = &self->read[row % PG_PATTERN_ROWS];
    if (self->read_texts[row % PG_PATTERN_ROWS] != text || kept->match.packets != listed->packets) {
        self->read_texts[row % PG_PATTERN_ROWS] = text;
        *kept = (pg_pattern_row){.typed = listed->search == TYPED,
                                 .errors = pg_patterns_errors(patterns),
                                 .ignore_case = pg_patterns_ignore_case(patterns),
                                 .match = pg_search_match(search, listed->pattern)};
        snprintf(kept->text, sizeof kept->text, "%s", text);
        pg_search_ports(search, listed->pattern, kept->ports, PG_ROW_PORTS);
    }
    return *kept;
}

/* Results for input that cannot be read again have the model's times, which saved state starts late. */
static int64_t pass_offset(const pg_search_reader *self) {
    pg_recording *recording = self->inputs->recording;
    return pg_recording_can_read_again(recording) ? 0 : pg_recording_playhead(recording).pass_start;
}

static void read_chosen(pg_search_reader *self, pg_search_data *data) {
    data->chosen = self->chosen;
    data->row_count = PG_MIN(self->count, (uint32_t)PG_PATTERN_ROWS);
    data->first_row = (uint32_t)PG_CLAMP((int64_t)self->chosen - PG_PATTERN_ROWS / 2, 0,
                                         (int64_t)(self->count - data->row_count));
    for (uint32_t at = 0; at < data->row_count; at++)
        data->rows[at] = read_row(self, data->first_row + at);
    const entry *chosen = &self->order[self->chosen];
    data->position_count = self->count ? pg_search_positions(self->each[chosen->search], chosen->pattern,
                                                             data->positions, PG_MOST_POSITIONS)
                                       : 0;
    for (uint32_t at = 0; at < data->position_count; at++)
        data->positions[at].time -= pass_offset(self);
}

static void read_ports(const pg_search_reader *self, pg_search_data *data) {
    data->port_count = 0;
    for (uint32_t which = 0; which < SEARCHES; which++)
        if (self->each[which])
            data->port_count += pg_search_ports(self->each[which], PG_ANY_PATTERN,
                                                data->ports + data->port_count, PG_MARKED_PORTS);
}

static int64_t nearest_hit(const pg_search_reader *self, int64_t time, bool after) {
    const int64_t offset = pass_offset(self);
    int64_t nearest = -1;
    time = pg_time_sum(time, offset);
    for (uint32_t which = 0; which < SEARCHES; which++) {
        pg_search *search = self->each[which];
        const int64_t hit = !search ? -1
                            : after ? pg_search_next(search, time)
                                    : pg_search_previous(search, time);
        if (hit >= 0 && (nearest < 0 || (hit < nearest) == after))
            nearest = hit;
    }
    return nearest < 0 ? -1 : nearest - offset;
}

/* Live input's timeline slides, so this is needed even when nothing new has matched. */
static void read_times(const pg_search_reader *self, pg_search_data *data) {
    pg_player *player = self->inputs->player;
    data->time_count = 0;
    int64_t last = -1;
    for (uint32_t part = 0; part < PG_MARKED_TIMES && data->packets; part++) {
        const int64_t from = pg_player_time_at(player, (double)part / PG_MARKED_TIMES);
        if (from <= last)
            continue;
        last = nearest_hit(self, from - 1, true);
        if (last < 0)
            return;
        data->times[data->time_count++] = last;
    }
}

static pg_search_job_status status_of(const pg_search_reader *self) {
    pg_search_job_status typed = pg_search_job_describe(self->inputs->search_job), listed = {0};
    if (*self->refusal.text) {
        typed.state = PG_SEARCH_JOB_FAILED;
        snprintf(typed.fault, sizeof typed.fault, "%.*s", (int)sizeof typed.fault - 1, self->refusal.text);
    }
    if (self->ahead)
        listed = pg_search_job_describe(self->ahead);
    if (self->each[LISTED] && listed.state == PG_SEARCH_JOB_IDLE)
        listed.state = PG_SEARCH_JOB_FOLLOWING;
    const bool busy = listed.state == PG_SEARCH_JOB_SEARCHING || listed.state == PG_SEARCH_JOB_FAILED;
    return typed.state == PG_SEARCH_JOB_IDLE || (typed.state == PG_SEARCH_JOB_DONE && busy) ? listed : typed;
}

bool pg_search_reader_read(pg_search_reader *self, pg_search_data *data) {
    /* The status is read first, so that a search that is said to be done has all of its results. */
    const pg_search_job_status status = status_of(self);
    uint64_t packets = 0;
    for (uint32_t which = 0; which < SEARCHES; which++)
        packets += self->each[which] ? pg_search_describe(self->each[which]).packets : 0;
    const bool ended = status.state != data->status.state;
    const bool grown = self->stale || ended || packets != data->packets;
    const bool changed = grown || self->moved || status.progress != data->status.progress;
    data->status = status;
    data->packets = packets;
    if (grown) {
        rank(self, data);
        read_ports(self, data);
    }
    if (grown || self->moved)
        read_chosen(self, data);
    read_times(self, data);
    self->stale = self->moved = false;
    return changed;
}

void pg_collector_choose_pattern(pg_collector *collector, int64_t row) {
    pg_search_reader *self = collector->search;
    if (self->count == 0)
        return;
    self->chosen = (uint32_t)PG_CLAMP(row, 0, (int64_t)self->count - 1);
    self->choice = self->order[self->chosen];
    self->has_choice = self->moved = true;
}

pg_search_hit pg_collector_nearest_hit(const pg_collector *collector, int64_t time, bool after) {
    const pg_search_reader *self = collector->search;
    /* A search under way may put an earlier packet in the place of the one found. */
    for (int64_t found; (found = nearest_hit(self, time, after)) >= 0;)
        for (uint32_t which = 0; which < SEARCHES; which++) {
            uint32_t key;
            uint64_t frame;
            if (self->each[which] &&
                pg_search_packet_at(self->each[which], found + pass_offset(self), &key, &frame))
                return (pg_search_hit){found, pg_key_transport(key), pg_key_port_number(key), frame};
        }
    return (pg_search_hit){.time = -1};
}
