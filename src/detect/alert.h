/* One alert in words, and in saved state. */
#pragma once

#include "portglow/detect/detector.h"

/* Writes alert->text. `others` counts the ports that fell silent with it; `delivered`, the packets that were
 * not lost during a loss. */
void pg_alert_word(pg_alert *alert, uint32_t others, uint64_t delivered);
/* Format 2 may give a kind from PG_ALERT_KINDS up. */
void pg_alert_serialize(pg_alert *alert, pg_serial *serial, bool format_1);
