#include "page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/assets.h"
#include "portglow/base/text.h"

#define SCRIPT "assets/web/page.js"

const char *pg_web_view_name(pg_view_id view) {
#define NAME(id, name) name,
    static const char *const names[PG_VIEWS] = {PG_VIEW_LIST(NAME)};
    return names[view];
}

/* Replaces the first `mark` in the text, which it takes over. */
static char *fill(char *text, const char *mark, const char *content) {
    const char *place = strstr(text, mark), *rest = place + strlen(mark);
    char *filled = pg_alloc(strlen(text) + strlen(content) + 1, 1);
    memcpy(stpcpy(mempcpy(filled, text, (size_t)(place - text)), content), rest, strlen(rest) + 1);
    free(text);
    return filled;
}

static char *copy(const char *text) {
    return pg_copy(text, strlen(text) + 1);
}

static char *page_of(const char *body) {
    char *page = fill(copy(pg_asset("assets/web/shell.html")), "{{body}}", pg_asset(body));
    return fill(page, "{{style}}", pg_asset("assets/web/page.css"));
}

char *pg_web_page(pg_view_id shown, uint32_t offered) {
    char *page = fill(page_of("assets/web/wall.html"), "{{view}}", pg_web_view_name(shown));
    for (pg_view_id view = 0; view < PG_VIEWS; view++) {
        const char *name = pg_web_view_name(view);
        if (offered >> view & 1)
            page =
                fill(page, "{{links}}", pg_format("<a href=\"?view=%s\">%s</a>\n{{links}}", name, name).text);
    }
    return fill(fill(page, "{{links}}", ""), "{{script}}", pg_asset(SCRIPT));
}

char *pg_web_token_form(bool after_wrong_token) {
    return fill(page_of("assets/web/token.html"), "{{complaint}}",
                after_wrong_token ? "That is not the token." : "");
}

char *pg_web_page_policy(void) {
    uint8_t digest[SHA256_DIGEST_LENGTH] = {0}, base64[2 * SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)pg_asset(SCRIPT), strlen(pg_asset(SCRIPT)), digest);
    EVP_EncodeBlock(base64, digest, sizeof digest);
    return fill(copy("default-src 'none'; script-src 'sha256-{{digest}}'; style-src 'unsafe-inline'; "
                     "img-src 'self' blob: data:; connect-src 'self'; form-action 'self'; base-uri 'none'"),
                "{{digest}}", (const char *)base64);
}
