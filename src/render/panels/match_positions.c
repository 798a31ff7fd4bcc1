/* Where the chosen pattern matched: a row a packet, with the stretch as a cell a byte. */
#include <inttypes.h>
#include <string.h>

#include "../search_alert_panels.h"
#include "portglow/base/time_text.h"

#define CONTEXT_WIDTH 130.0f /* before the stretch, so that the stretches line up */

enum { TIME, CLOCK, FRAME, FLOW_GAP, FLOW, OFFSET, DISTANCE, GAP, STRETCH, COLUMNS };

typedef struct glyph {
    char text[5];
    float width;
} glyph;

/* A hidden byte's cell says nothing of it, not even by its width. */
static glyph glyph_of(const pg_frame *frame, const pg_position *position, uint32_t at, float plain) {
    glyph result = {"", plain};
    if (frame->data->search.has_bytes)
        snprintf(result.text, sizeof result.text, "%.4s", pg_payload_byte_label(position->bytes[at]).text);
    if (*result.text && result.text[1])
        result.width = rintf((result.text[2] ? 38.0f : 16.0f) * frame->u);
    return result;
}

static float width_of(const pg_frame *frame, const pg_position *position, uint32_t first, uint32_t end,
                      float plain) {
    float width = 0;
    for (uint32_t at = first; at < end; at++)
        width += glyph_of(frame, position, at, plain).width;
    return width;
}

static void draw_byte(pg_frame *frame, pg_rect cell, const char *text, bool differs) {
    const pg_palette *palette = frame->palette;
    const float u = frame->u;
    pg_cut_right(&cell, cell.w > 3 ? floorf(fmaxf(u, 1)) : 0);
    const pg_rect face = pg_around(pg_centre(cell), cell.w, (*text ? 19.0f : 13.0f) * u);
    pg_draw_list_round(frame->draw_list, face, 2 * u,
                       differs ? palette->accent : pg_alpha(palette->good, *text ? 0.13f : 0.4f));
    if (*text)
        pg_draw_list_text(frame->draw_list, cell,
                          (pg_style){13 * u, differs ? palette->card : palette->text, differs, PG_CENTRE},
                          text);
}

/* As in a hex dump, with a dot for what is not printable. It gives up the bytes farthest from the stretch. */
static void draw_context(pg_frame *frame, pg_rect box, const uint8_t *bytes, uint32_t count, pg_align align) {
    const pg_style style = pg_tinted(pg_text_style(frame, PG_BODY, align), frame->palette->faint);
    char text[2 * PG_CONTEXT_BYTES + 1];
    for (uint32_t shown = count; shown > 0; shown--) {
        char *out = text;
        for (const uint8_t *at = align == PG_RIGHT ? bytes + count - shown : bytes, *end = at + shown;
             at < end; at++)
            out = stpcpy(out, *at >= ' ' && *at <= '~' ? (char[]){(char)*at, 0} : "·");
        if (pg_draw_list_measure(frame->draw_list, style, text) <= box.w) {
            pg_draw_list_text(frame->draw_list, box, style, text);
            return;
        }
    }
}

/* A stretch too long for the line starts shortly before its first difference, and has no context. */
static void draw_range(pg_frame *frame, pg_rect line, const pg_position *position) {
    const float u = frame->u;
    const pg_style aside = pg_text_style(frame, PG_TINY, PG_LEFT);
    const float spare = (position->missing ? 110.0f : 20.0f) * u;
    const bool has_context =
        frame->data->search.has_bytes &&
        width_of(frame, position, 0, position->length, rintf(15 * u)) + CONTEXT_WIDTH * u + spare <= line.w;
    const pg_rect before = pg_cut_left(&line, has_context ? CONTEXT_WIDTH * u : 0);
    const float plain =
        frame->data->search.has_bytes
            ? rintf(15 * u)
            : PG_CLAMP(floorf((line.w - spare) / (float)PG_MAX(position->length, 1u)), 2, rintf(15 * u));
    uint32_t at = 0, difference = 0;
    while (difference < position->length && !position->differs[difference])
        difference++;
    if (difference < position->length && difference > 8 &&
        width_of(frame, position, 0, difference + 1, plain) > line.w - spare) {
        at = difference - 8;
        pg_write_next(frame, &line, aside, "…", 3);
    } else if (has_context) {
        draw_context(frame, pg_inset(before, 3 * u, 0), position->context[0], position->before, PG_RIGHT);
    }
    for (; at < position->length; at++) {
        const glyph byte = glyph_of(frame, position, at, plain);
        if (byte.width > line.w - spare + 1) {
            pg_write_next(frame, &line, aside, "…", 0);
            break;
        }
        draw_byte(frame, pg_cut_left(&line, byte.width), byte.text, position->differs[at]);
    }
    const pg_label missing = position->missing
                                 ? pg_format("%s missing", pg_plural(position->missing, "byte").text)
                                 : (pg_label){""};
    pg_cut_left(&line, 3 * u);
    if (*missing.text)
        pg_write_next(frame, &line,
                      pg_tinted(pg_text_style(frame, PG_TINY, has_context ? PG_RIGHT : PG_LEFT),
                                frame->palette->accent),
                      missing.text, 8);
    if (has_context)
        draw_context(frame, line, position->context[1], position->after, PG_LEFT);
}

typedef struct flow_text {
    char text[2 * sizeof(pg_label) + 16];
} flow_text;

static pg_label end_label(const pg_position *position, pg_side side) {
    const pg_address *host = &position->hosts[side];
    if (!host->version)
        return pg_format("%u", position->port[side]);
    return pg_format(host->version == 6 ? "[%.46s]:%u" : "%.46s:%u", pg_address_text(host).text,
                     position->port[side]);
}

static flow_text flow_of(const pg_position *position) {
    flow_text flow;
    snprintf(flow.text, sizeof flow.text, "%s %s to %s", pg_transport_title(position->transport),
             end_label(position, PG_SIDE_SRC).text, end_label(position, PG_SIDE_DST).text);
    return flow;
}

static void draw_row(pg_frame *frame, const pg_table *table, const pg_position *position) {
    const int64_t time = PG_MAX(position->time, 0);
    pg_table_write(frame, table, TIME, PG_BODY,
                   time < PG_LONGEST_CLOCK ? pg_format_time(time, true).text : pg_clock_label(time).text);
    pg_table_write(frame, table, CLOCK, PG_SMALL, pg_stamp_label(frame, position->stamp).text);
    pg_table_write(frame, table, FRAME, PG_BODY, pg_format("%" PRIu64, position->frame).text);
    pg_table_write(frame, table, FLOW, PG_SMALL, flow_of(position).text);
    pg_table_write(frame, table, OFFSET, PG_SMALL, pg_text_count(position->offset).text);
    pg_table_write(frame, table, DISTANCE, position->distance ? PG_BODY : PG_SMALL,
                   position->distance ? pg_plural(position->distance, "edit").text : "exact");
    draw_range(frame, table->cells[STRETCH], position);
}

static void draw_key(pg_frame *frame, pg_rect *line, pg_color color, const char *text) {
    const pg_style style = pg_text_style(frame, PG_TINY, PG_RIGHT);
    if (line->w < pg_draw_list_measure(frame->draw_list, style, text) + 16 * frame->u)
        return;
    pg_write_next(frame, line, style, text, 0);
    pg_rect place = pg_cut_right(line, 14 * frame->u);
    pg_swatch(frame, &place, color);
    pg_cut_right(line, 14 * frame->u);
}

/* How many positions replay has passed. The list follows it. */
static uint32_t passed(const pg_frame *frame, const pg_search_data *matches) {
    uint32_t count = 0;
    while (count < matches->position_count && matches->positions[count].time <= frame->data->status.time)
        count++;
    return count;
}

/* In units. */
static float flows_width(pg_frame *frame, const pg_search_data *matches) {
    float width = 0;
    for (uint32_t at = 0; at < matches->position_count; at++)
        width = fmaxf(width, pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_SMALL, PG_LEFT),
                                                  flow_of(&matches->positions[at]).text));
    return fmaxf(width / frame->u + 8, 130);
}

void pg_draw_positions(pg_frame *frame, pg_rect rect) {
    const pg_search_data *matches = &frame->data->search;
    const pg_pattern_row *row = &matches->rows[matches->chosen - matches->first_row];
    const pg_label subtitle = matches->position_count < row->match.packets
                                  ? pg_format("the first %u of %s", matches->position_count,
                                              pg_plural(row->match.packets, "packet").text)
                                  : pg_plural(row->match.packets, "packet");
    pg_card card = pg_card_draw(frame, rect, "Positions",
                                pg_format("%s  ·  %s", subtitle.text, pg_allowance_label(row).text).text);
    if (!frame->summary.all.packets && matches->position_count == 0)
        return; /* the empty state has this place */
    if (matches->position_count == 0) {
        pg_say_empty(frame, card.body,
                     matches->status.state != PG_SEARCH_JOB_DONE ? "nothing found yet"
                     : row->typed && row->errors < PG_MOST_ERRORS && pg_view_has_keys(frame->view)
                         ? "nothing found: E allows more errors"
                         : "nothing found");
        return;
    }
    draw_key(frame, &card.heading, frame->palette->accent, "differs");
    draw_key(frame, &card.heading, pg_alpha(frame->palette->good, 0.5f), "as in the pattern");
    if (!matches->has_bytes && !frame->data->is_private && pg_view_has_keys(frame->view))
        pg_write_next(frame, &card.heading, pg_text_style(frame, PG_TINY, PG_RIGHT),
                      "v reveals hosts and bytes", 0);
    const pg_column columns[COLUMNS] = {
        [TIME] = {"time", 88, PG_LEFT, 0},
        [CLOCK] = {"clock", 84, PG_LEFT, 5},
        [FRAME] = {"frame", 72, PG_RIGHT, 1},
        [FLOW_GAP] = {"", 18, PG_LEFT, 1},
        [FLOW] = {matches->has_hosts ? "hosts and ports" : "ports", flows_width(frame, matches), PG_LEFT, 2},
        [OFFSET] = {"at byte", 52, PG_RIGHT, 4},
        [DISTANCE] = {"distance", 64, PG_RIGHT, 3},
        [GAP] = {"", 18, PG_LEFT, 0},
        [STRETCH] = {
            matches->has_bytes ? "closest stretch, and the bytes around it" : "closest stretch",
            PG_FREE(matches->has_bytes && card.body.w > 1000 * frame->u ? 3 * CONTEXT_WIDTH + 1 : 80),
            PG_LEFT, 0}};
    pg_table table =
        pg_table_begin(frame, card.body, columns, COLUMNS, (uint32_t)(card.body.h / (24 * frame->u)));
    const uint32_t count = passed(frame, matches);
    for (uint32_t at = pg_first_row(count, matches->position_count, pg_rows_left(&table));
         at < matches->position_count && pg_table_next(&table); at++) {
        pg_choice_row(frame, table.row, (pg_pick){.kind = PG_PICK_POSITION, .first = at},
                      at + 1 == count && count < PG_MOST_POSITIONS);
        draw_row(frame, &table, &matches->positions[at]);
    }
}
