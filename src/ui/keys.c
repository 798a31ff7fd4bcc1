/* The table that binds keys to commands. */
#include "portglow/ui/keys.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "portglow/view/view.h"

/* clang-format off */
static pg_key_row table[] = {
    {"Views", "Choose a view", {{NULL, NULL}} /* one key a view: see complete_table */, NULL},
    {"Views", "Next view", {{"Tab", "view next"}}, NULL},
    {"Views", "Services, destination, source or both", {{"s", "side next"}}, NULL},
    {"Views", "All transports, UDP, TCP or SCTP", {{"p", "transport next"}}, NULL},
    {"Views", "Packets or bits", {{"b", "unit next"}}, NULL},
    {"Views", "Fading rate or total", {{"c", "measure next"}}, NULL},
    {"Views", "Layout of the port map", {{"l", "layout next"}}, NULL},
    {"Views", "Frame or UDP lengths", {{"u", "lengths next"}}, NULL},
    {"Views", "Width of the length bins", {{"i", "bins next"}}, NULL},
    {"Views", "Log or linear bars", {{"y", "scale next"}}, NULL},
    {"Views", "Links over an hour, a day or a month", {{"T", "period next"}}, NULL},

    {"Look closer", "Zoom in, zoom out", {{"z", "zoom in"}, {"Z", "zoom out"}}, NULL},
    {"Look closer", "Show the whole chart", {{"0", "zoom all"}}, NULL},
    {"Look closer", "Pan",
     {{"Ctrl+Left", "pan left"}, {"Ctrl+Right", "pan right"}, {"Ctrl+Up", "pan up"}, {"Ctrl+Down", "pan down"}},
     "Ctrl+arrows"},
    {"Look closer", "Move the cursor",
     {{"Shift+Left", "cursor left"}, {"Shift+Right", "cursor right"}, {"Shift+Up", "cursor up"},
      {"Shift+Down", "cursor down"}},
     "Shift+arrows"},
    {"Look closer", "Next or previous row of a table", {{"j", "row down"}, {"Down", "row down"}, {"k", "row up"}, {"Up", "row up"}}, "j k"},
    {"Look closer", "Go to a port by number", {{"g", "ask-port"}}, NULL},
    {"Look closer", "Freeze the picture", {{"e", "freeze"}}, NULL},
    {"Look closer", "Reset totals and history", {{"r", "reset"}}, NULL},

    {"Inspect", "Inspect the cursor, hit or top port", {{"Enter", "inspect"}}, NULL},
    {"Inspect", "Inspect the range in sight", {{"I", "inspect sight"}}, NULL},
    {"Inspect", "Close the inspector", {{"Backspace", "inspect off"}}, NULL},
    {"Inspect", "Show or hide hosts on the wall", {{"H", "show-hosts next"}}, NULL},

    {"Select", "Display filter", {{"f", "ask-filter"}}, NULL},
    {"Select", "Select the cursor, host or top port", {{"S", "select"}}, NULL},
    {"Select", "Start or end a stretch here", {{"[", "mark-start"}, {"]", "mark-end"}}, NULL},
    {"Select", "Remove the last chip, or all", {{"Delete", "unselect"}, {"U", "unselect all"}}, NULL},
    {"Select", "Save the selection's packets", {{"w", "save"}}, NULL},

    {"Search and alerts", "Search payloads", {{"/", "ask-search"}}, NULL},
    {"Search and alerts", "Errors that a search allows", {{"E", "errors next"}}, NULL},
    {"Search and alerts", "Next or previous hit", {{"m", "hit next"}, {"M", "hit previous"}}, NULL},
    {"Search and alerts", "Reveal the hosts and bytes of hits", {{"v", "reveal next"}}, NULL},
    {"Search and alerts", "List the alerts", {{"a", "view alerts"}}, NULL},
    {"Search and alerts", "Go to the start of an alert", {{"A", "go-to-alert"}}, NULL},
    {"Search and alerts", "Mute a port or host, or a kind of alert", {{"x", "mute"}, {"X", "mute-kind"}}, NULL},

    {"Replay", "Pause or play", {{"Space", "pause"}}, NULL},
    {"Replay", "Step back, step on", {{",", "step back"}, {".", "step on"}}, NULL},
    {"Replay", "Slower, faster", {{"-", "speed slower"}, {"+", "speed faster"}, {"=", "speed faster"}}, "- +"},
    {"Replay", "Normal speed", {{"*", "speed 1"}}, NULL},
    {"Replay", "Back or on by 5 seconds", {{"Left", "back 5"}, {"Right", "forward 5"}}, NULL},
    {"Replay", "Back or on by a minute", {{"<", "back 60"}, {">", "forward 60"}}, NULL},
    {"Replay", "Next activity", {{"n", "next-activity"}}, NULL},
    {"Replay", "Restart", {{"Home", "restart"}}, NULL},
    {"Replay", "Go to the end, or back to now", {{"End", "end"}}, NULL},
    {"Replay", "Bookmark this moment, or with a label", {{"B", "add-bookmark"}, {"Ctrl+B", "ask-bookmark"}}, NULL},
    {"Replay", "Previous or next bookmark", {{"PageUp", "previous-bookmark"}, {"PageDown", "next-bookmark"}}, NULL},

    {"Window", "List the keys", {{"h", "help"}, {"?", "help"}, {"F1", "help"}}, NULL},
    {"Window", "Timing column", {{"t", "timing next"}}, NULL},
    {"Window", "Dark or light theme", {{"d", "theme next"}}, NULL},
    {"Window", "Fullscreen", {{"F11", "fullscreen"}}, NULL},
    {"Window", "Save a screenshot", {{"F12", "screenshot"}}, NULL},
    {"Window", "Type a command", {{":", "ask-command"}}, NULL},
    {"Window", "Lock or unlock keys and mouse", {{"Ctrl+L", "lock"}}, NULL},
    {"Window", "Close what is open, or else quit", {{"Esc", "close"}}, NULL},
    {NULL, NULL, {{NULL, NULL}}, NULL},
};
/* clang-format on */

static char labels[PG_COUNT(table)][32];

static void complete_table(void) {
#define VIEW_COMMAND(id, name) "view " name,
    static const char *const views[] = {PG_VIEW_LIST(VIEW_COMMAND)};
#undef VIEW_COMMAND
    _Static_assert(sizeof PG_VIEW_KEYS - 1 == PG_VIEWS, "every view needs a key");
    static char keys[PG_VIEWS][2];
    strcpy(labels[0], "1 to 9");
    for (size_t i = 0; i < PG_VIEWS; i++) {
        keys[i][0] = PG_VIEW_KEYS[i];
        table[0].bindings[i] = (pg_binding){keys[i], views[i]};
        const size_t used = strlen(labels[0]);
        if (keys[i][0] > '9')
            snprintf(labels[0] + used, sizeof labels[0] - used, " %s", keys[i]);
    }

    for (size_t row = 1; row < PG_COUNT(table); row++)
        for (const pg_binding *binding = table[row].bindings; binding->key; binding++) {
            const size_t used = strlen(labels[row]);
            snprintf(labels[row] + used, sizeof labels[row] - used, "%s%s", used ? " " : "", binding->key);
        }
}

const pg_key_row *pg_keys_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, complete_table);
    return table;
}

const char *pg_keys_label(const pg_key_row *row) {
    return row->brief ? row->brief : labels[row - table];
}

const char *pg_keys_command(const char *key) {
    for (const pg_key_row *row = pg_keys_table(); row->group; row++)
        for (const pg_binding *binding = row->bindings; binding->key; binding++)
            if (strcmp(binding->key, key) == 0)
                return binding->command;
    return NULL;
}
