/* Makes the run's table of links, with the capacities that the options give and the names that saved state
 * has. */
#include <stdlib.h>

#include "session_private.h"

/* A file's links are not known until it has been read, so those are checked at the end. */
static bool check_interface(const pg_options *options, const char *text, pg_error *error) {
    pg_capacity_setting setting;
    bool found = !options->interfaces.count || options->subscribe ||
                 !pg_capacity_parse(text, &setting, error) || !setting.link;
    for (uint32_t at = 0; at < options->interfaces.count && !found; at++)
        found = pg_capacity_names(&setting, options->interfaces.list[at]);
    return found ||
           pg_fail(error, "'%.200s' names no interface that is captured: use a name given to -i", text);
}

bool pg_session_make_links(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    session->links = pg_link_table_create();
    for (uint32_t at = 0; at < options->capacities.count; at++)
        if (!pg_link_table_set_capacity(session->links, options->capacities.list[at], error) ||
            !check_interface(options, options->capacities.list[at], error))
            return pg_fail_usage(error, "in --capacity, %s", error->text);
    return true;
}

static void serialize_names(void *links, pg_serial *serial) {
    pg_link_table_serialize(links, serial);
}

static void forget_names(void *links) {
    pg_link_table_forget_names(links);
}

pg_state_section pg_session_link_section(pg_session *session) {
    return (pg_state_section){
        .name = "link names", .serialize = serialize_names, .reset = forget_names, .context = session->links};
}

static void serialize_vlans(void *metrics, pg_serial *serial) {
    pg_metrics_serialize_vlans(metrics, serial);
}

static void reset_metrics(void *metrics) {
    pg_metrics_reset(metrics);
}

pg_state_section pg_session_vlan_section(pg_session *session) {
    return (pg_state_section){.name = session->metrics ? "vlan metrics" : NULL,
                              .serialize = serialize_vlans,
                              .reset = reset_metrics,
                              .context = session->metrics,
                              .last_save_only = true};
}

pg_link_list *pg_session_read_links(pg_session *session) {
    pg_link_list *list = pg_alloc(1, sizeof *list);
    pg_link_table_read(session->links, session->queues.list[0],
                       session->player ? pg_player_describe(session->player).counted : PG_ALL_THAT_WAS_READ,
                       list);
    return list;
}

void pg_session_tell_of_unused_capacities(pg_session *session) {
    const pg_strings *given = &session->options->capacities;
    pg_link_list *list = pg_session_read_links(session);
    for (uint32_t at = 0; at < given->count && list->count; at++) {
        pg_capacity_setting setting;
        bool used = !pg_capacity_parse(given->list[at], &setting, &(pg_error){0}) || !setting.link;
        for (uint32_t link = 0; link < list->count && !used; link++)
            used = pg_capacity_names(&setting, list->links[link].name);
        if (!used)
            pg_say("--capacity %s named no link of this input; --report text lists their names",
                   given->list[at]);
    }
    free(list);
}
