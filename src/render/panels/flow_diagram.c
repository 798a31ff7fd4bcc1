/* Bands from local machines through services to remote machines, each as wide as its traffic. */
#include <string.h>

#include "../flow_layout.h"
#include "../host_panels.h"
#include "portglow/packet/services.h"

#define BAR 5.0f
#define LINE 22.0f      /* of a small node's label */
#define TWO_LINES 40.0f /* the least heights for larger labels */
#define THREE_LINES 66.0f
enum { STEPS = 24 /* of a curve */, SHADES = 2 * PG_BANDS /* of the chosen host, then of the rest */ };

typedef struct drawing {
    pg_frame *frame;
    const pg_conversation_data *data;
    pg_flow_layout layout;
    pg_rect labels[PG_FLOW_COLUMNS]; /* the bands run between these */
    int32_t chosen[PG_FLOW_COLUMNS]; /* a node, or -1 */
} drawing;

static float thickness(const drawing *self, uint64_t amount) {
    return (float)amount * self->layout.scale;
}

/* `from` and `to` are on its upper edge. A thin one is a line, so that it stays in sight. */
static void draw_band(const drawing *self, pg_point from, pg_point to, float width, pg_color color) {
    pg_draw_list *list = self->frame->draw_list;
    pg_point tops[STEPS + 1], bottoms[STEPS + 1];
    for (uint32_t at = 0; at <= STEPS; at++) {
        const float along = (float)at / STEPS, eased = along * along * (3 - 2 * along);
        tops[at] = (pg_point){from.x + (to.x - from.x) * along, from.y + (to.y - from.y) * eased};
        bottoms[at] = (pg_point){tops[at].x, tops[at].y + width};
    }
    if (width < 2) {
        for (uint32_t at = 0; at <= STEPS; at++)
            tops[at].y += width / 2;
        pg_draw_list_line(list, tops, STEPS + 1, fmaxf(width, 1), pg_alpha(color, 0.4f + 0.3f * width));
        return;
    }
    pg_draw_list_band(list, tops, bottoms, STEPS + 1, color);
}

pg_color pg_unlisted_color(const pg_frame *frame) {
    return pg_mix(frame->palette->card, frame->palette->faint, 0.3f);
}

/* It is known how much each node has in unlisted conversations, but not with whom. So those bands all meet
 * halfway, and part again. */
static void draw_unlisted(const drawing *self, pg_flow_column left, float from, float to) {
    const pg_flow_layout *layout = &self->layout;
    const uint64_t all = self->data->diagram.unlisted;
    const pg_color color =
        pg_alpha(pg_unlisted_color(self->frame), self->frame->view->inspection.chosen.version ? 0.5f : 1);
    float centre = 0;
    for (pg_flow_column column = left; all && column <= left + 1; column++)
        for (const pg_flow_slot *slot = layout->slots[column];
             slot < layout->slots[column] + layout->count[column]; slot++)
            centre += (slot->top + thickness(self, slot->amount) - thickness(self, slot->unlisted) / 2) *
                      (float)slot->unlisted / (2 * (float)all);
    for (pg_flow_column column = left; all && column <= left + 1; column++) {
        pg_point middle = {rintf((from + to) / 2), centre - thickness(self, all) / 2};
        for (const pg_flow_slot *slot = layout->slots[column];
             slot < layout->slots[column] + layout->count[column]; slot++) {
            const float width = thickness(self, slot->unlisted);
            const pg_point end = {column == left ? from : to,
                                  slot->top + thickness(self, slot->amount) - width};
            if (slot->unlisted)
                draw_band(self, column == left ? end : middle, column == left ? middle : end, width,
                          (int32_t)slot->node == self->chosen[column] ? pg_unlisted_color(self->frame)
                                                                      : color);
            middle.y += width;
        }
    }
}

static pg_color shade_color(const pg_frame *frame, uint32_t shade) {
    return pg_alpha(pg_band_color(frame, (pg_band)(shade % PG_BANDS)), shade < PG_BANDS ? 0.72f : 0.16f);
}

/* From one column to the next. Bands leave a node in the order of the nodes that they go to. */
static void draw_bands(const drawing *self, pg_flow_column left) {
    const pg_flow_layout *layout = &self->layout;
    const pg_conversation_data *data = self->data;
    const float bar = rintf(BAR * self->frame->u);
    const float from = pg_right(self->labels[left]) + bar, to = self->labels[left + 1].x - bar;
    uint64_t amounts[PG_FLOW_SLOTS + 1][PG_FLOW_SLOTS + 1][SHADES] = {0};
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++) {
        uint64_t *pair =
            amounts[layout->slot_of[left][row->nodes[left]]][layout->slot_of[left + 1][row->nodes[left + 1]]];
        pair += pg_conversation_is_chosen(self->frame, row) ? 0 : PG_BANDS;
        pair[pg_conversation_band(row, true)] += pg_conversation_row_sent(row, PG_FLOW_REMOTE, data->unit);
        pair[pg_conversation_band(row, false)] += pg_conversation_row_sent(row, PG_FLOW_LOCAL, data->unit);
    }
    draw_unlisted(self, left, from, to);
    float arrived[PG_FLOW_SLOTS] = {0};
    for (uint32_t one = 0; one < layout->count[left]; one++) {
        float y = layout->slots[left][one].top;
        for (uint32_t other = 0; other < layout->count[left + 1]; other++)
            for (uint32_t shade = 0; shade < SHADES; shade++) {
                const float width = thickness(self, amounts[one][other][shade]);
                if (width > 0)
                    draw_band(self, (pg_point){from, y},
                              (pg_point){to, layout->slots[left + 1][other].top + arrived[other]}, width,
                              shade_color(self->frame, shade));
                y += width;
                arrived[other] += width;
            }
    }
}

/* The largest size up to the style's at which the text fits, but not below `least`. */
static pg_style shrunk(pg_frame *frame, pg_style style, const char *text, float width, float least) {
    for (uint32_t round = 0; round < 4 && pg_draw_list_measure(frame->draw_list, style, text) > width;
         round++)
        style.size = fmaxf(style.size * 0.86f, least * frame->u);
    return style;
}

/* What a large label says under its figure. */
static pg_label detail_of(const pg_frame *frame, pg_flow_column column, const pg_flow_node *node) {
    if (column == PG_FLOW_LOCAL)
        return pg_format("receives %s, sends %s", pg_flow_label(frame, node->received, 0).text,
                         pg_flow_label(frame, node->sent, 0).text);
    if (column == PG_FLOW_SERVICE)
        return node->service.transport != PG_TRANSPORT_NONE &&
                       pg_service_name(node->service.transport, node->service.number)
                   ? pg_format("%s %u", pg_transport_name(node->service.transport), node->service.number)
                   : (pg_label){""};
    return *node->machine.name ? pg_format("%s%s", pg_address_text(&node->machine.address).text,
                                           node->several_addresses ? " and more" : "")
                               : (pg_label){""};
}

static void draw_label(const drawing *self, pg_flow_column column, const pg_flow_slot *slot, pg_rect box) {
    pg_frame *frame = self->frame;
    const float u = frame->u, bar = thickness(self, slot->amount);
    const pg_flow_node *node =
        slot->node == PG_NO_FLOW_NODE ? NULL : &self->data->diagram.nodes[column][slot->node];
    const pg_label figure = pg_flow_label(frame, slot->amount, node ? node->error : 0);
    const pg_align align = column == PG_FLOW_LOCAL     ? PG_RIGHT
                           : column == PG_FLOW_SERVICE ? PG_CENTRE
                                                       : PG_LEFT;
    pg_machine subject = node && column != PG_FLOW_SERVICE ? node->machine : (pg_machine){0};
    if (!subject.address.version)
        snprintf(subject.name, sizeof subject.name, "%s",
                 node ? pg_service_label(node->service).text : "others");
    pg_label room;
    const char *name = pg_machine_label(&subject, &room);
    pg_style strong = {16 * u,
                       (int32_t)slot->node == self->chosen[column] ? frame->palette->accent
                       : node                                      ? frame->palette->text
                                                                   : frame->palette->faint,
                       node != NULL, align};
    pg_style plain = {13 * u, frame->palette->soft, false, align};
    if (box.h < TWO_LINES * u || bar < LINE * u / 2) {
        /* The figure is on the far side from the bands, and gives way where the room is short. */
        plain.align = column == PG_FLOW_LOCAL ? PG_LEFT : PG_RIGHT;
        strong.align = column == PG_FLOW_LOCAL ? PG_RIGHT : PG_LEFT;
        strong.bold = false;
        const float needed = pg_draw_list_measure(frame->draw_list, plain, figure.text) + 10 * u;
        const float width = pg_draw_list_measure(frame->draw_list, strong, name);
        const bool both = box.w - needed >= fminf(width, (column == PG_FLOW_SERVICE ? 80.0f : 150.0f) * u);
        pg_rect place = box;
        place.w -= both ? needed : 0;
        place.x += both && column == PG_FLOW_LOCAL ? needed : 0;
        const float used =
            pg_write_machine(frame, place, shrunk(frame, strong, name, place.w, 12), &subject) + 10 * u;
        (column == PG_FLOW_LOCAL ? pg_cut_right : pg_cut_left)(&box, used - 2);
        plain.align = column == PG_FLOW_SERVICE ? PG_RIGHT : align;
        if (both)
            pg_write_next(frame, &box, plain, figure.text, 0);
        return;
    }
    const bool large = node && bar >= THREE_LINES * u;
    const pg_label detail = large ? detail_of(frame, column, node) : (pg_label){""};
    strong.size = (large ? 26.0f : node ? 19.0f : 16.0f) * u;
    plain.size = (large ? 18.0f : 14.0f) * u;
    const pg_style tiny = pg_text_style(frame, PG_TINY, align);
    const bool detailed = *detail.text && pg_draw_list_measure(frame->draw_list, tiny, detail.text) <= box.w;
    box = pg_around(pg_centre(box), box.w, (strong.size + plain.size) * 1.2f + (detailed ? 16 * u : 0));
    pg_write_machine(frame, pg_cut_top(&box, strong.size * 1.2f), shrunk(frame, strong, name, box.w, 14),
                     &subject);
    pg_draw_list_text(frame->draw_list, pg_cut_top(&box, plain.size * 1.2f - 1),
                      shrunk(frame, plain, figure.text, box.w, 11), figure.text);
    if (detailed)
        pg_draw_list_text(frame->draw_list, box, tiny, detail.text);
}

static void draw_node(const drawing *self, pg_flow_column column, const pg_flow_slot *slot) {
    pg_frame *frame = self->frame;
    const pg_palette *palette = frame->palette;
    const pg_rect labels = self->labels[column],
                  box = {labels.x, slot->label_top, labels.w, slot->label_height};
    const float bar = rintf(BAR * frame->u), height = fmaxf(thickness(self, slot->amount), 2 * frame->u);
    const float top = pg_centre(box).y - height / 2;
    const pg_color color = (int32_t)slot->node == self->chosen[column] ? palette->accent
                           : slot->node == PG_NO_FLOW_NODE             ? palette->faint
                                                                       : palette->soft;
    if (column == PG_FLOW_SERVICE)
        pg_draw_list_rect(frame->draw_list,
                          (pg_rect){box.x, fminf(top, pg_centre(box).y - LINE * frame->u / 2), box.w,
                                    fmaxf(height, LINE * frame->u)},
                          palette->raised);
    if (column != PG_FLOW_LOCAL)
        pg_draw_list_rect(frame->draw_list, (pg_rect){box.x - bar, top, bar, height}, color);
    if (column != PG_FLOW_REMOTE)
        pg_draw_list_rect(frame->draw_list, (pg_rect){pg_right(box), top, bar, height}, color);
    if (slot->node != PG_NO_FLOW_NODE)
        pg_frame_hit(frame,
                     (pg_hit){.rect = box,
                              .target = {.kind = column == PG_FLOW_SERVICE ? PG_PICK_SERVICE : PG_PICK_HOST,
                                         .first = slot->node,
                                         .sides = column == PG_FLOW_LOCAL ? PG_SHOW_SRC : PG_SHOW_DST}});
    draw_label(self, column, slot, pg_inset(box, 8 * frame->u, 0));
}

void pg_draw_flow_diagram(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_inspection *inspection = &frame->view->inspection;
    drawing self = {.frame = frame, .data = &frame->data->conversations, .chosen = {-1, -1, -1}};
    const pg_flow_column side = pg_flow_column_of(inspection->chosen_side);
    self.chosen[side] = pg_flow_diagram_find(&self.data->diagram, side, &inspection->chosen);
    const pg_rect titles = pg_cut_top(&rect, 18 * u);
    if (rect.h < 3 * LINE * u)
        return;
    const float width = rect.w;
    self.labels[PG_FLOW_LOCAL] = pg_cut_left(&rect, width * 0.21f);
    self.labels[PG_FLOW_REMOTE] = pg_cut_right(&rect, width * 0.27f);
    self.labels[PG_FLOW_SERVICE] = pg_snap(pg_around(pg_centre(rect), fminf(200 * u, width * 0.2f), rect.h));

    pg_flow_layout_desc desc = {
        .diagram = &self.data->diagram, .top = rect.y, .height = rect.h, .line = LINE * u, .gap = 4 * u};
    memcpy(desc.kept, self.chosen, sizeof desc.kept);
    pg_flow_lay_out(&self.layout, &desc);
    draw_bands(&self, PG_FLOW_LOCAL);
    draw_bands(&self, PG_FLOW_SERVICE);
    for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++) {
        const pg_rect title = {self.labels[column].x, titles.y, self.labels[column].w, titles.h};
        pg_write(frame, pg_inset(title, 8 * u, 0), PG_TINY,
                 column == PG_FLOW_LOCAL     ? PG_RIGHT
                 : column == PG_FLOW_SERVICE ? PG_CENTRE
                                             : PG_LEFT,
                 pg_flow_column_title(frame, column));
        for (uint32_t at = 0; at < self.layout.count[column]; at++)
            draw_node(&self, column, &self.layout.slots[column][at]);
    }
}
