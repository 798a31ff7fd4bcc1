/* A selection as a set of choices. */
#include "portglow/query/selection.h"

#include <string.h>

pg_selection pg_selection_of(pg_pick pick) {
    pick.listed = false;
    if (pick.kind == PG_PICK_FRAME_LENGTHS || pick.kind == PG_PICK_UDP_LENGTHS)
        return (pg_selection){.lengths = {.kind = pick.kind, .first = pick.first, .last = pick.last}};
    return (pg_selection){
        .target = pick.kind == PG_PICK_PORTS || pick.kind == PG_PICK_TRANSPORT ? pick : (pg_pick){0}};
}

static bool same_pick(const pg_pick *one, const pg_pick *other) {
    return one->kind == other->kind && one->first == other->first && one->last == other->last &&
           one->sides == other->sides && one->transports == other->transports;
}

static uint32_t choices_that_differ(const pg_selection *a, const pg_selection *b) {
    const bool same[PG_CHOICES] = {
        [PG_CHOICE_STRETCH] = a->stretch.from == b->stretch.from && a->stretch.to == b->stretch.to,
        [PG_CHOICE_FILTER] = strcmp(a->filter, b->filter) == 0,
        [PG_CHOICE_LINK] = strcmp(a->link, b->link) == 0,
        [PG_CHOICE_SERVICE] = same_pick(&a->target, &b->target) && a->fragments == b->fragments &&
                              a->unprompted == b->unprompted &&
                              memcmp(&a->headers, &b->headers, sizeof a->headers) == 0,
        [PG_CHOICE_LENGTH] = same_pick(&a->lengths, &b->lengths) && a->longest == b->longest,
        [PG_CHOICE_HOST] = pg_address_same(&a->host, &b->host),
        [PG_CHOICE_NAME] = strcmp(a->name, b->name) == 0};
    uint32_t choices = 0;
    for (pg_choice choice = 0; choice < PG_CHOICES; choice++)
        choices |= (uint32_t)!same[choice] << choice;
    return choices;
}

static const pg_selection everything;

uint32_t pg_selection_choices(const pg_selection *selection) {
    return choices_that_differ(selection, &everything);
}

bool pg_selection_same(const pg_selection *one, const pg_selection *other, uint32_t choices) {
    return !(choices_that_differ(one, other) & choices);
}

static void copy_choices(pg_selection *to, const pg_selection *from, uint32_t choices) {
    if (choices >> PG_CHOICE_STRETCH & 1)
        to->stretch = from->stretch;
    if (choices >> PG_CHOICE_FILTER & 1)
        memcpy(to->filter, from->filter, sizeof to->filter);
    if (choices >> PG_CHOICE_LINK & 1)
        memcpy(to->link, from->link, sizeof to->link);
    if (choices >> PG_CHOICE_SERVICE & 1) {
        to->target = from->target;
        to->headers = from->headers;
        to->fragments = from->fragments;
        to->unprompted = from->unprompted;
    }
    if (choices >> PG_CHOICE_LENGTH & 1) {
        to->lengths = from->lengths;
        to->longest = from->longest;
    }
    if (choices >> PG_CHOICE_HOST & 1)
        to->host = from->host;
    if (choices >> PG_CHOICE_NAME & 1) {
        memcpy(to->name, from->name, sizeof to->name);
        to->named = from->named;
    }
}

void pg_selection_remove(pg_selection *selection, uint32_t choices) {
    copy_choices(selection, &everything, choices);
}

void pg_selection_add(pg_selection *selection, const pg_selection *more) {
    copy_choices(selection, more, pg_selection_choices(more));
}

pg_packet_conditions pg_selection_packet_conditions(const pg_selection *selection) {
    const uint32_t tested = 1u << PG_CHOICE_SERVICE | 1u << PG_CHOICE_LENGTH | 1u << PG_CHOICE_HOST;
    return (pg_packet_conditions){.has_conditions = pg_selection_choices(selection) & tested,
                                  .target = selection->target,
                                  .headers = selection->headers,
                                  .fragments = selection->fragments,
                                  .unprompted = selection->unprompted,
                                  .lengths = selection->lengths,
                                  .longest = selection->longest,
                                  .host = selection->host};
}
