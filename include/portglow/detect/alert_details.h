/* Settles from an event's packets what its conversations cannot show. */
#pragma once

#include "portglow/detect/alert.h"

/* For pg_detector_desc, whose context is then a pg_packet_archive. It finds the sender and the protocol of a
 * storm, the ends of a busy service, and which end of an ICMP flood is pinging. */
bool pg_alert_identify(void *archive, pg_alert *alert, int64_t from, int64_t to);
