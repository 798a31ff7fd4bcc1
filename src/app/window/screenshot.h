/* The screenshot key. */
#pragma once

#include "../presentation.h"

/* Saves the frame just drawn under a new name in the working folder, and says how that went in a notice. */
void pg_screenshot_take(pg_ui *ui, pg_size size);
