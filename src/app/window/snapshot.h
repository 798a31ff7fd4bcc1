/* The screenshot key. */
#pragma once

#include "../control/control.h"

/* Saves the frame just drawn under a new name in the working folder, and says how that went in a notice. */
void pg_snapshot_take(pg_control *control, pg_size size);
