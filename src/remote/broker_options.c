#include "broker_options.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "credentials.h"
#include "portglow/base/lexer.h"

enum { MOST_SERVERS = 16, LONGEST_FILE = 1 << 16, CONNECT_MILLISECONDS = 2000, WRITE_MILLISECONDS = 10000 };

const char *pg_nats_cause(natsStatus status) {
    natsStatus last = NATS_OK;
    const char *text = nats_GetLastError(&last);
    if (last != status || !text)
        return natsStatus_GetText(status);
    const char *place_end = *text == '(' ? strstr(text, "): ") : NULL; /* of "(conn.c:123): " */
    text = place_end ? place_end + 3 : text;
    return *text ? text : natsStatus_GetText(status);
}

static bool is_loopback(const char *host) {
    struct in_addr address;
    return strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

typedef struct servers {
    const char *urls[MOST_SERVERS];
    uint32_t count;
    bool secure, only_loopback;
} servers;

static bool add_server(servers *all, const char *url, const char *flag, pg_error *error) {
    static const char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
    if (strchr(url, '@'))
        return pg_fail_usage(error,
                             "a password in the URL of %s would be seen by others: put it in a file, and "
                             "name that with --nats-password",
                             flag);
    const bool secure = strncmp(url, "tls://", 6) == 0;
    const char *start = url + (secure ? 6 : strncmp(url, "nats://", 7) == 0 ? 7 : 0);
    const size_t length =
        *start == '[' ? strspn(start + 1, "0123456789abcdefABCDEF:.") + 2 : strspn(start, name_letters);
    const bool has_host = length > 0 && length < 256 && (*start != '[' || start[length - 1] == ']');
    char *rest = has_host ? (char *)start + length : NULL;
    const bool has_port = rest && *rest == ':' && rest[1] >= '0' && rest[1] <= '9';
    const unsigned long port = has_port ? strtoul(rest + 1, &rest, 10) : 1;
    if (!rest || *rest || port - 1 >= UINT16_MAX)
        return pg_fail_usage(error,
                             "%s cannot use \"%.200s\": give nats://HOST[:PORT] or tls://HOST[:PORT], with "
                             "commas between servers",
                             flag, url);
    if (all->count == MOST_SERVERS)
        return pg_fail_usage(error, "%s has over %d servers: name fewer", flag, MOST_SERVERS);
    char host[256];
    snprintf(host, sizeof host, "%.*s", (int)length, start);
    all->urls[all->count++] = url;
    all->secure |= secure;
    all->only_loopback &= is_loopback(host);
    return true;
}

static bool set_servers(natsOptions *options, const pg_broker_desc *desc, pg_error *error) {
    servers all = {.secure = desc->ca || desc->certificate, .only_loopback = true};
    char *text = pg_copy(desc->urls, strlen(desc->urls) + 1), *rest = text;
    bool sound = true;
    for (char *url; sound && (url = strsep(&rest, ","));) {
        url = pg_lexer_trim(url);
        const size_t length = strlen(url);
        if (length && url[length - 1] == '/')
            url[length - 1] = '\0';
        sound = add_server(&all, url, desc->flag, error);
    }
    if (sound && desc->carries_hosts && !all.secure && !all.only_loopback)
        sound = pg_fail_usage(error, "--publish-hosts would send addresses and names across the network in "
                                     "the clear: use tls:// in --publish");
    if (sound && (natsOptions_SetServers(options, all.urls, (int)all.count) ||
                  natsOptions_SetSecure(options, all.secure)))
        sound = pg_fail(error, "libnats cannot use %s: install a build of it that has TLS", desc->urls);
    free(text);
    return sound;
}

static bool load_certificates(natsOptions *options, const pg_broker_desc *desc, pg_error *error) {
    if (desc->ca && natsOptions_LoadCATrustedCertificates(options, desc->ca))
        return pg_fail(error,
                       "cannot read certificates from %s: give --nats-ca a PEM file that this user can read",
                       desc->ca);
    const char *key = desc->key ? desc->key : desc->certificate;
    if (desc->certificate && natsOptions_LoadCertificatesChain(options, desc->certificate, key))
        return pg_fail(error,
                       "cannot read a certificate from %s with its key from %s: give --nats-cert and "
                       "--nats-key PEM files that belong together, and that this user can read",
                       desc->certificate, key);
    return true;
}

static natsStatus sign(char **cause, unsigned char **signature, int *size, const char *nonce, void *seed) {
    (void)cause;
    return nats_Sign(seed, nonce, signature, size);
}

static natsStatus give_jwt(char **copy, char **cause, void *jwt) {
    (void)cause;
    *copy = pg_copy(jwt, strlen(jwt) + 1);
    return NATS_OK;
}

static bool sign_in(natsOptions *options, const pg_credentials *given, pg_nats_keys *keys, const char *path,
                    pg_error *error) {
    if (!given->seed)
        return !(given->user ? natsOptions_SetUserInfo(options, given->user, given->password)
                             : natsOptions_SetToken(options, given->password));
    unsigned char *trial = NULL;
    const natsStatus status = nats_Sign(given->seed, "trial", &trial, &(int){0});
    free(trial);
    if (status != NATS_OK)
        return pg_fail(error, "the seed in %s is damaged: copy the file again, whole", path);
    keys->seed = pg_copy(given->seed, strlen(given->seed) + 1);
    if (!given->jwt)
        return !natsOptions_SetNKey(options, given->public_key, sign, keys->seed);
    keys->jwt = pg_copy(given->jwt, strlen(given->jwt) + 1);
    return !natsOptions_SetUserCredentialsCallbacks(options, give_jwt, keys->jwt, sign, keys->seed);
}

static bool use_file(natsOptions *options, const char *path, pg_credentials_parser *parse, pg_nats_keys *keys,
                     pg_error *error) {
    if (!path)
        return true;
    pg_fail(error, "libnats cannot use %s: check what it holds", path);
    char *text = pg_lexer_load(path, LONGEST_FILE, error);
    pg_credentials given = {0};
    const bool used = text && parse(&given, text, path, error) && sign_in(options, &given, keys, path, error);
    free(text);
    return used;
}

/* Whatever matters also fails a request, and is said then. */
static void ignore_fault(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                         void *context) {
    (void)connection, (void)subscription, (void)status, (void)context;
}

/* The library's own reconnecting would hold messages back and send them unasked, and would follow servers
 * that were not named. */
natsOptions *pg_broker_options(const pg_broker_desc *desc, pg_nats_keys *keys, pg_error *error) {
    natsOptions *options = NULL;
    pg_fail(error, "cannot start libnats: raise the limits on processes and open files");
    if (!natsOptions_Create(&options) && !natsOptions_SetAllowReconnect(options, false) &&
        !natsOptions_SetName(options, "portglow " PG_VERSION) && !natsOptions_SetSendAsap(options, true) &&
        !natsOptions_SetTimeout(options, CONNECT_MILLISECONDS) &&
        !natsOptions_SetWriteDeadline(options, WRITE_MILLISECONDS) &&
        !natsOptions_SetErrorHandler(options, ignore_fault, NULL) && set_servers(options, desc, error) &&
        load_certificates(options, desc, error) &&
        use_file(options, desc->password, pg_credentials_parse_password, keys, error) &&
        use_file(options, desc->nkey, pg_credentials_parse_nkey, keys, error) &&
        use_file(options, desc->creds, pg_credentials_parse_creds, keys, error))
        return options;
    natsOptions_Destroy(options);
    return NULL;
}
