#include "access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/lexer.h"

#define MAKE_TOKEN "make one with: openssl rand -hex 24 > FILE"
#define DIGITS "0123456789"

typedef struct host_name {
    char text[256]; /* empty where there is none */
} host_name;

/* Of a Host header, less its port and a last dot. */
static host_name name_in(const char *header) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-._";
    host_name name = {""};
    const bool bracketed = *header == '[';
    size_t length = bracketed ? 1 + strspn(header + 1, "abcdefABCDEF" DIGITS ":.") : strspn(header, plain);
    if (bracketed && header[length++] != ']')
        return name;
    const char *rest = header + length;
    if (*rest == ':')
        rest += 1 + strspn(rest + 1, DIGITS);
    length -= length && header[length - 1] == '.';
    if (!*rest && length < sizeof name.text)
        memcpy(name.text, header, length);
    return name;
}

bool pg_web_access_init(pg_web_access *access, bool on_loopback, pg_strings host_names, pg_error *error) {
    *access = (pg_web_access){.checks_host = on_loopback, .host_names = host_names};
    for (uint32_t at = 0; at < host_names.count; at++)
        if (!*name_in(host_names.list[at]).text)
            return pg_fail_usage(error,
                                 "--web-host cannot be '%.80s': give one name with no scheme or path, such "
                                 "as wall.example.org",
                                 host_names.list[at]);
    return true;
}

/* Any other name may be one that a stranger's page has pointed at this machine. */
static bool is_known_host(const pg_web_access *access, const char *header) {
    const host_name name = name_in(header);
    struct in_addr address;
    bool known =
        strcasecmp(name.text, "localhost") == 0 || strcmp(name.text, "[::1]") == 0 ||
        (inet_pton(AF_INET, name.text, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
    for (uint32_t at = 0; at < access->host_names.count; at++)
        known |= strcasecmp(name.text, name_in(access->host_names.list[at]).text) == 0;
    return known;
}

/* `size` bytes of a secret that gives nothing of the token away, in hexadecimal. */
static pg_label derive(const char *token, const char *purpose, size_t size) {
    uint8_t secret[EVP_MAX_MD_SIZE];
    pg_label text = {""};
    if (!HMAC(EVP_sha256(), token, (int)strlen(token), (const uint8_t *)purpose, strlen(purpose), secret,
              NULL) ||
        !OPENSSL_buf2hexstr_ex(text.text, sizeof text.text, NULL, secret, size, '\0'))
        return (pg_label){""};
    return text;
}

bool pg_web_access_set_token(pg_web_access *access, const char *path, char *text, pg_error *error) {
    pg_lexer lexer = pg_lexer_start(text);
    const char *token = pg_lexer_line(&lexer);
    if (!token)
        return pg_fail_usage(error, "%s is empty, and --web-token-file needs a token in it: " MAKE_TOKEN,
                             path);
    if (pg_lexer_line(&lexer))
        return pg_fail_usage(error, "%s, line %u: a token is one line; delete the others", path,
                             lexer.number);
    const size_t length = strlen(token);
    if (length < PG_SHORTEST_TOKEN || length > PG_LONGEST_TOKEN)
        return pg_fail_usage(
            error, "the token in %s is too %s: it has %zu characters, and needs %d to %d; " MAKE_TOKEN, path,
            length < PG_SHORTEST_TOKEN ? "short" : "long", length, PG_SHORTEST_TOKEN, PG_LONGEST_TOKEN);
    access->cookie_name = pg_format("portglow-%s", derive(token, "cookie name", 4).text);
    access->cookie = derive(token, "cookie", 24);
    access->has_token = SHA256((const uint8_t *)token, length, access->token_digest) && *access->cookie.text;
    return access->has_token ||
           pg_fail(error, "OpenSSL offers no SHA-256 for the token: check its configuration");
}

/* Digests have one length, so the time taken does not tell even that of the token. */
bool pg_web_access_is_token(const pg_web_access *access, const char *text) {
    char *copy = pg_copy(text, strlen(text) + 1);
    const char *token = pg_lexer_trim(copy);
    uint8_t digest[PG_DIGEST_SIZE];
    const bool same = access->has_token && SHA256((const uint8_t *)token, strlen(token), digest) &&
                      CRYPTO_memcmp(digest, access->token_digest, sizeof digest) == 0;
    free(copy);
    return same;
}

static bool has_bearer(const pg_web_access *access, const char *header) {
    static const char scheme[] = "Bearer ";
    return header && strncasecmp(header, scheme, strlen(scheme)) == 0 &&
           pg_web_access_is_token(access, header + strlen(scheme));
}

static bool has_cookie(const pg_web_access *access, const char *cookie) {
    const size_t length = strlen(access->cookie.text);
    return cookie && strlen(cookie) == length && CRYPTO_memcmp(cookie, access->cookie.text, length) == 0;
}

pg_web_verdict pg_web_access_judge(const pg_web_access *access, const pg_web_credentials *credentials) {
    if (access->checks_host && credentials->host && !is_known_host(access, credentials->host))
        return PG_WEB_WRONG_HOST;
    const bool admitted = access->has_token ? has_bearer(access, credentials->authorization) ||
                                                  has_cookie(access, credentials->cookie)
                                            : !credentials->forwarded;
    return admitted ? PG_WEB_ADMITTED : PG_WEB_NEEDS_TOKEN;
}
