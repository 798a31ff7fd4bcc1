/* The inside of a renderer, for the files that share its work and for tests. */
#pragma once

#include "gl_draw.h"
#include "panels.h"

struct pg_renderer {
    pg_gl_draw *gl;
    pg_frame frame;
};
