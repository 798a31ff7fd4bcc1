/* Draws the app of app_fixture.h off screen. */
#pragma once

#include "support/app_fixture.h"
#include "support/composed_frame.h"

const pg_draw_list *app_draw(uint32_t width, uint32_t height); /* skips the test where there is no OpenGL */
int app_close_drawn(void **state);                             /* in place of app_close */
