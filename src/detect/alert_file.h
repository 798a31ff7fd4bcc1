/* An alert in saved state, which docs/state.md lays out, and in a probe's message. */
#pragma once

#include "portglow/detect/alert.h"

/* Its part of the section "alerts". Format 2 may give a kind from PG_ALERT_KINDS up. */
void pg_alert_serialize(pg_alert *alert, pg_serial *serial, bool format_1);
/* Its part of the section "alert details", with its id. */
void pg_alert_serialize_details(pg_alert *alert, pg_serial *serial);
void pg_alert_copy_details(pg_alert *to, const pg_alert *from);
/* Its part of the section "alert probes", with its id. */
void pg_alert_serialize_probe(pg_alert *alert, pg_serial *serial);
