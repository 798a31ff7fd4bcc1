/* Says what an alert is, in an engineer's words and with no address. */
#pragma once

#include "finding.h"

void pg_alert_write_sentence(pg_alert *alert, const pg_alert_detail *detail); /* writes alert->text */
