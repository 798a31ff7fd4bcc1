/* Rectangles in pixels from the top left, and cutting them up. */
#pragma once

#include <math.h>

#include "portglow/base/base.h"

typedef struct pg_point {
    float x, y;
} pg_point;

typedef struct pg_rect {
    float x, y, w, h;
} pg_rect;

PG_SHARED float pg_right(pg_rect rect) {
    return rect.x + rect.w;
}

PG_SHARED float pg_bottom(pg_rect rect) {
    return rect.y + rect.h;
}

PG_SHARED pg_point pg_centre(pg_rect rect) {
    return (pg_point){rect.x + rect.w / 2, rect.y + rect.h / 2};
}

PG_SHARED pg_rect pg_inset(pg_rect rect, float x, float y) {
    return (pg_rect){rect.x + x, rect.y + y, fmaxf(rect.w - 2 * x, 0), fmaxf(rect.h - 2 * y, 0)};
}

PG_SHARED pg_rect pg_around(pg_point centre, float w, float h) {
    return (pg_rect){centre.x - w / 2, centre.y - h / 2, w, h};
}

PG_SHARED pg_rect pg_snap(pg_rect rect) {
    const float x = rintf(rect.x), y = rintf(rect.y);
    return (pg_rect){x, y, rintf(pg_right(rect)) - x, rintf(pg_bottom(rect)) - y};
}

PG_SHARED bool pg_contains(pg_rect rect, pg_point point) {
    return point.x >= rect.x && point.x < pg_right(rect) && point.y >= rect.y && point.y < pg_bottom(rect);
}

PG_SHARED bool pg_overlap(pg_rect a, pg_rect b) {
    return a.x < pg_right(b) && b.x < pg_right(a) && a.y < pg_bottom(b) && b.y < pg_bottom(a);
}

PG_SHARED bool pg_same_rect(pg_rect a, pg_rect b) {
    return a.x == b.x && a.y == b.y && a.w == b.w && a.h == b.h;
}

/* With no width or no height where they do not overlap. */
PG_SHARED pg_rect pg_intersection(pg_rect a, pg_rect b) {
    const float x = PG_MAX(a.x, b.x), y = PG_MAX(a.y, b.y);
    const float right = PG_MIN(pg_right(a), pg_right(b)), bottom = PG_MIN(pg_bottom(a), pg_bottom(b));
    return (pg_rect){x, y, PG_MAX(right - x, 0.0f), PG_MAX(bottom - y, 0.0f)};
}

/* `rect` moved the least that brings it inside `bounds`. */
PG_SHARED pg_rect pg_keep_inside(pg_rect rect, pg_rect bounds) {
    rect.x = fmaxf(fminf(rect.x, pg_right(bounds) - rect.w), bounds.x);
    rect.y = fmaxf(fminf(rect.y, pg_bottom(bounds) - rect.h), bounds.y);
    return rect;
}

/* Each takes a strip of whole pixels off one side of `*rect`, or all that is left, and returns it. */
PG_SHARED pg_rect pg_cut_left(pg_rect *rect, float size) {
    const pg_rect strip = {rect->x, rect->y, fmaxf(fminf(ceilf(size), rect->w), 0), rect->h};
    rect->x += strip.w;
    rect->w -= strip.w;
    return strip;
}

PG_SHARED pg_rect pg_cut_top(pg_rect *rect, float size) {
    const pg_rect strip = {rect->x, rect->y, rect->w, fmaxf(fminf(ceilf(size), rect->h), 0)};
    rect->y += strip.h;
    rect->h -= strip.h;
    return strip;
}

PG_SHARED pg_rect pg_cut_right(pg_rect *rect, float size) {
    const float w = fmaxf(fminf(ceilf(size), rect->w), 0);
    rect->w -= w;
    return (pg_rect){pg_right(*rect), rect->y, w, rect->h};
}

PG_SHARED pg_rect pg_cut_bottom(pg_rect *rect, float size) {
    const float h = fmaxf(fminf(ceilf(size), rect->h), 0);
    rect->h -= h;
    return (pg_rect){rect->x, pg_bottom(*rect), rect->w, h};
}
