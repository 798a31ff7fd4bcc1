/* One text as each kind of file that signs in to NATS. What is taken must be safe within JSON's quotes. */
#undef NDEBUG
#include "src/remote/credentials.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pg_credentials_parser *const parsers[] = {pg_credentials_parse_password, pg_credentials_parse_nkey,
                                              pg_credentials_parse_creds};
    for (size_t at = 0; at < PG_COUNT(parsers); at++) {
        char *text = strndup((const char *)data, size);
        pg_credentials given;
        if (parsers[at](&given, text, "file", &(pg_error){0})) {
            const char *const fields[] = {given.user, given.password, given.seed, given.public_key,
                                          given.jwt};
            assert(given.password || (given.seed && (given.public_key || given.jwt)));
            for (size_t field = 0; field < PG_COUNT(fields); field++)
                assert(!fields[field] || !strpbrk(fields[field], "\"\\\r\n\t"));
        }
        free(text);
    }
    return 0;
}
