/* The names that the user gives to addresses. */
#pragma once

#include "portglow/packet/address.h"

typedef struct pg_hosts_file pg_hosts_file; /* immutable */

/* Reads a file in the format of /etc/hosts. Returns NULL on failure. */
pg_hosts_file *pg_hosts_file_load(const char *path, pg_error *error);
void pg_hosts_file_destroy(pg_hosts_file *names); /* accepts NULL */
/* The first name given to the address, as printable UTF-8; NULL where it has none, or `names` is NULL. */
const char *pg_hosts_file_find(const pg_hosts_file *names, const pg_address *address);
