/* The hosts and the packets behind an alert, from the archive. */
#pragma once

#include "portglow/detect/detector.h"
#include "portglow/query/inspector.h"

/* What an alert is about: for its hosts, its saved packets and the inspector. */
pg_selection pg_alert_selection(const pg_alert *alert);

/* For pg_detector_desc, whose context is then a pg_packet_archive. */
void pg_alert_query_hosts(void *archive, const pg_alert_query *query,
                          pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]);
bool pg_alert_query_save(void *archive, const pg_alert_query *query, const char *path, uint64_t most_bytes,
                         pg_error *error);
