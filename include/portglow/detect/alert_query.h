/* The hosts and the packets behind an alert, from the archive. */
#pragma once

#include "portglow/detect/detector.h"
#include "portglow/query/inspector.h"

/* For pg_detector_desc, whose context is then a pg_packet_archive. */
void pg_alert_query_hosts(void *archive, const pg_alert_query *query,
                          pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]);
bool pg_alert_query_save(void *archive, const pg_alert_query *query, const char *path, uint64_t most_bytes,
                         pg_error *error);
