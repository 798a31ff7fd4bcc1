/* The folder of packets that alerts have saved, kept under its cap. */
#pragma once

#include "portglow/detect/detector.h"

/* Creates the folder if need be, and checks that it can be written. */
bool pg_captures_prepare(const char *folder, pg_error *error);
/* Deletes the oldest captures to make room, saves the query's packets, and gives the new file's name. */
bool pg_captures_save(const pg_detector_desc *desc, const pg_alert_query *query, char *name, size_t name_size,
                      pg_error *error);
