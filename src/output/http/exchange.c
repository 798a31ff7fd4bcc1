#include "exchange.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

enum { FORM_BUFFER = 1024 };

static enum MHD_Result take_field(void *context, enum MHD_ValueKind kind, const char *name, const char *file,
                                  const char *type, const char *encoding, const char *bytes, uint64_t offset,
                                  size_t size) {
    (void)kind, (void)file, (void)type, (void)encoding, (void)offset;
    pg_http_exchange *exchange = context;
    if (!name || !size || strcmp(name, exchange->desc->form_field) != 0)
        return MHD_YES;
    size = PG_MIN(size, PG_LONGEST_FIELD - exchange->field_size);
    memcpy(exchange->field + exchange->field_size, bytes, size);
    exchange->field_size += size;
    return MHD_YES;
}

pg_http_exchange *pg_http_exchange_create(const pg_http_desc *desc, struct MHD_Connection *connection,
                                          const char *method, const char *path) {
    pg_http_exchange *exchange = pg_alloc(1, sizeof *exchange);
    exchange->request = (pg_http_request){method, path, pg_now(), pg_http_connection_value(connection)};
    exchange->desc = desc;
    exchange->connection = connection;
    if (desc->form_field && strcmp(method, "POST") == 0)
        exchange->form = MHD_create_post_processor(connection, FORM_BUFFER, take_field, exchange);
    return exchange;
}

void pg_http_exchange_read(pg_http_exchange *exchange, const char *bytes, size_t size) {
    if (exchange->form && (!size || MHD_post_process(exchange->form, bytes, size) != MHD_YES)) {
        MHD_destroy_post_processor(exchange->form);
        exchange->form = NULL;
    }
}

void pg_http_exchange_destroy(pg_http_exchange *exchange) {
    if (exchange)
        pg_http_exchange_read(exchange, NULL, 0);
    free(exchange);
}

static const pg_http_exchange *exchange_of(const pg_http_request *request) {
    return (const pg_http_exchange *)request;
}

const char *pg_http_header(const pg_http_request *request, const char *name) {
    return MHD_lookup_connection_value(exchange_of(request)->connection, MHD_HEADER_KIND, name);
}

const char *pg_http_cookie(const pg_http_request *request, const char *name) {
    return MHD_lookup_connection_value(exchange_of(request)->connection, MHD_COOKIE_KIND, name);
}

const char *pg_http_parameter(const pg_http_request *request, const char *name) {
    return MHD_lookup_connection_value(exchange_of(request)->connection, MHD_GET_ARGUMENT_KIND, name);
}

const char *pg_http_field(const pg_http_request *request) {
    return exchange_of(request)->field_size ? exchange_of(request)->field : NULL;
}

pg_label pg_http_client_address(const pg_http_request *request) {
    const struct sockaddr *address =
        MHD_get_connection_info(exchange_of(request)->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    pg_label host = {""};
    getnameinfo(address,
                address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
                host.text, sizeof host.text, NULL, 0, NI_NUMERICHOST);
    return host;
}

static struct MHD_Response *wrap_body(const pg_http_response *response) {
    void *body = (void *)response->body;
    if (!response->release)
        return MHD_create_response_from_buffer(response->size, body, MHD_RESPMEM_MUST_COPY);
    struct MHD_Response *wrapped = MHD_create_response_from_buffer_with_free_callback_cls(
        response->size, body, response->release, response->owner);
    if (!wrapped)
        response->release(response->owner);
    return wrapped;
}

void pg_http_respond(pg_http_request *request, const pg_http_response *response) {
    pg_http_exchange *exchange = (pg_http_exchange *)request;
    exchange->status = response->status;
    struct MHD_Response *wrapped = wrap_body(response);
    if (!wrapped)
        return;
    MHD_add_response_header(wrapped, "Content-Type", response->type);
    if (response->status >= MHD_HTTP_BAD_REQUEST)
        MHD_add_response_header(wrapped, "Connection", "close");
    for (const pg_http_header_line *line = exchange->desc->headers; line && line->name; line++)
        MHD_add_response_header(wrapped, line->name, line->value);
    for (size_t at = 0; at < PG_COUNT(response->headers); at++)
        if (response->headers[at].value)
            MHD_add_response_header(wrapped, response->headers[at].name, response->headers[at].value);
    exchange->queued = MHD_queue_response(exchange->connection, response->status, wrapped) == MHD_YES;
    MHD_destroy_response(wrapped);
}
