/* Finds addresses and host names in typed text, word by word. Any thread. */
#pragma once

#include "portglow/base/base.h"

/* Turns each word that may be an address into asterisks. */
void pg_mask_addresses(char *text);

/* Refuses a filter that names a host: libpcap would ask DNS, and the window would hang until it answered. */
bool pg_refuse_host_names(const char *text, pg_error *error);
