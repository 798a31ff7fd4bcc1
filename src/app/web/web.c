#include "web.h"

#include <stdlib.h>
#include <string.h>

#include "../presentation.h"
#include "access.h"
#include "frames.h"
#include "page.h"
#include "portglow/base/lexer.h"
#include "portglow/output/http.h"

#define TEXT "text/plain; charset=utf-8"
#define CHALLENGE \
    { "WWW-Authenticate", "Bearer realm=\"portglow\"" }
#define VIEW_WORD(id, name) " " name

/* The metrics may have half of the descriptors. */
enum { MOST_CONNECTIONS = 256, LIMIT_SHARE = 4, IDLE_SECONDS = 60 };
enum { LARGEST_TOKEN_FILE = 10000, COOKIE_SECONDS = 365 * 24 * 3600 };

struct pg_web {
    pg_web_access access;
    pg_view_id first_view;
    uint32_t offered; /* a bit for each view that has something to show */
    char *policy;
    pg_http_header_line headers[5];
    pg_search_job *no_search; /* in place of the window's, which has what is typed there */
    pg_web_frames *frames;
    pg_http_server *server;
};

static void say(pg_http_request *request, uint32_t status, const char *text, pg_http_header_line header) {
    pg_http_respond(request, &(pg_http_response){status, TEXT, {header}, text, .size = strlen(text)});
}

static void refuse(pg_http_request *request, uint32_t status, const char *why) {
    say(request, status, why, (pg_http_header_line){0});
}

static void send_page(pg_http_request *request, uint32_t status, char *page, pg_http_header_line header) {
    pg_http_respond(
        request,
        &(pg_http_response){status, "text/html; charset=utf-8", {header}, page, strlen(page), free, page});
}

static void send_frame(pg_web *web, pg_http_request *request, pg_view_id view, pg_web_form form) {
    pg_web_frame *frame = pg_web_frames_get(web->frames, view, form, request->arrived);
    if (!frame)
        return;
    const char *type = form == PG_WEB_STATUS ? "application/json" : "image/png";
    pg_http_respond(request, &(pg_http_response){.status = frame->failed ? 503 : 200,
                                                 .type = frame->failed ? TEXT : type,
                                                 .body = frame->bytes,
                                                 .size = frame->size,
                                                 .release = pg_web_frame_release,
                                                 .owner = frame});
}

/* PG_VIEWS where it names none that there is. */
static pg_view_id view_asked_for(const pg_web *web, const pg_http_request *request) {
    const char *name = pg_http_parameter(request, "view");
    pg_view_id view = name ? 0 : web->first_view;
    while (name && view < PG_VIEWS && strcmp(name, pg_web_view_name(view)) != 0)
        view++;
    return view;
}

static void serve(pg_web *web, pg_http_request *request) {
    const bool is_page = strcmp(request->path, "/") == 0;
    const pg_view_id view = view_asked_for(web, request);
    const char *shape = pg_http_parameter(request, "shape");
    const bool narrow = shape && strcmp(shape, "narrow") == 0;
    if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0)
        say(request, 405, "This page can only be read: use GET.\n",
            (pg_http_header_line){"Allow", "GET, HEAD"});
    else if (strcmp(request->path, "/status.json") == 0)
        send_frame(web, request, web->first_view, PG_WEB_STATUS);
    else if (!is_page && strcmp(request->path, "/frame.png") != 0)
        refuse(request, 404,
               "portglow serves /, /frame.png?view=NAME and /status.json. A reverse proxy must take its "
               "prefix off the path.\n");
    else if (view == PG_VIEWS)
        refuse(request, 404, "There is no such view. Give one of:" PG_VIEW_LIST(VIEW_WORD) "\n");
    else if (is_page)
        send_page(request, 200, pg_web_page(view, web->offered), (pg_http_header_line){0});
    else if (shape && !narrow && strcmp(shape, "wide") != 0)
        refuse(request, 404, "There is no such shape. Give wide or narrow.\n");
    else
        send_frame(web, request, view, narrow ? PG_WEB_NARROW : PG_WEB_WIDE);
}

static bool starts_with(const char *header, const char *text) {
    return header && strncasecmp(header, text, strlen(text)) == 0;
}

/* The cookie has no path and the redirection only a query, so both keep to a proxy's prefix. */
static void take_form(const pg_web *web, pg_http_request *request) {
    const char *token = pg_http_field(request);
    if (!token || !pg_web_access_is_token(&web->access, token)) {
        send_page(request, 401, pg_web_token_form(true), (pg_http_header_line)CHALLENGE);
        return;
    }
    const bool secure = starts_with(pg_http_header(request, "Origin"), "https:") ||
                        starts_with(pg_http_header(request, "X-Forwarded-Proto"), "https");
    char cookie[256];
    snprintf(cookie, sizeof cookie, "%s=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s",
             web->access.cookie_name.text, web->access.cookie.text, COOKIE_SECONDS, secure ? "; Secure" : "");
    const pg_view_id view = view_asked_for(web, request);
    const pg_label page = pg_format("?view=%s", pg_web_view_name(view < PG_VIEWS ? view : web->first_view));
    pg_http_respond(request, &(pg_http_response){
                                 303, TEXT, {{"Set-Cookie", cookie}, {"Location", page.text}}, .body = ""});
}

static bool is_forwarded(const pg_http_request *request) {
    static const char *const signs[] = {"Forwarded",         "X-Forwarded-For", "X-Forwarded-Host",
                                        "X-Forwarded-Proto", "X-Real-IP",       "Via"};
    bool forwarded = false;
    for (size_t at = 0; at < PG_COUNT(signs); at++)
        forwarded |= pg_http_header(request, signs[at]) != NULL;
    return forwarded;
}

static void answer(void *context, pg_http_request *request) {
    pg_web *web = context;
    const pg_web_credentials credentials = {
        pg_http_header(request, "Host"), pg_http_header(request, "Authorization"),
        pg_http_cookie(request, web->access.cookie_name.text), is_forwarded(request)};
    const pg_web_verdict verdict = pg_web_access_judge(&web->access, &credentials);
    const bool has_form = web->access.has_token && strcmp(request->path, "/") == 0;
    if (verdict == PG_WEB_WRONG_HOST)
        refuse(request, 403,
               "This page is not served under that host name. Use localhost, or start portglow with "
               "--web-host NAME and --web-token-file FILE.\n");
    else if (has_form && strcmp(request->method, "POST") == 0)
        take_form(web, request);
    else if (verdict == PG_WEB_ADMITTED)
        serve(web, request);
    else if (has_form)
        send_page(request, 401, pg_web_token_form(false), (pg_http_header_line)CHALLENGE);
    else
        say(request, 401,
            web->access.has_token
                ? "This needs the token, as in: Authorization: Bearer TOKEN\n"
                : "A request through a proxy needs a token. Start portglow with --web-token-file FILE.\n",
            (pg_http_header_line)CHALLENGE);
}

static bool load_token(pg_web_access *access, const char *path, pg_error *error) {
    char *text = pg_lexer_load(path, LARGEST_TOKEN_FILE, error);
    const bool loaded = text && pg_web_access_set_token(access, path, text, error);
    free(text);
    return loaded;
}

pg_web *pg_web_create(const pg_options *options, pg_error *error) {
    pg_web *web = pg_alloc(1, sizeof *web);
    if (!pg_web_access_init(&web->access, pg_http_is_loopback(options->web), options->web_host_names,
                            error) ||
        (options->web_token_file && !load_token(&web->access, options->web_token_file, error)))
        pg_web_close(&web);
    return web;
}

static void offer_views(pg_web *web, const pg_session *session, pg_view_id opening) {
    for (pg_view_id view = 0; view < PG_VIEWS; view++) {
        const bool blank = pg_view_is_personal(view) ? !session->options->web_hosts
                                                     : view == PG_VIEW_MATCHES && !session->patterns;
        web->offered |= (uint32_t)!blank << view;
    }
    web->first_view = web->offered >> opening & 1 ? opening : PG_VIEW_OVERVIEW;
}

static void on_frame(void *context) {
    const pg_web *web = context;
    pg_http_retry_deferred(web->server);
}

bool pg_web_open(pg_web *web, const pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    pg_web_frames_desc frames = {pg_presentation_opening_view(session),
                                 pg_presentation_size(options, (pg_size){1600, 900}), options->gpus.list[0],
                                 on_frame, web};
    frames.view.in_browser = true;
    frames.view.show_hosts = options->web_hosts;
    frames.view.timing = false;
    frames.view.theme = PG_THEME_DARK; /* as the page around it is */
    offer_views(web, session, frames.view.id);
    web->frames = pg_web_frames_create(&frames, error);
    if (!web->frames)
        return pg_fail(error, "--web cannot draw, since %s", error->text);

    web->policy = pg_web_page_policy();
    const pg_http_header_line headers[PG_COUNT(web->headers)] = {
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", web->policy},
        {"Cross-Origin-Resource-Policy", "same-site"},
        {"X-Content-Type-Options", "nosniff"}};
    memcpy(web->headers, headers, sizeof headers);
    const pg_http_desc server = {.address = options->web,
                                 .option = "--web",
                                 .name = "the web page",
                                 .most_connections = MOST_CONNECTIONS,
                                 .limit_share = LIMIT_SHARE,
                                 .idle_seconds = IDLE_SECONDS,
                                 .form_field = "token",
                                 .headers = web->headers,
                                 .handle = answer,
                                 .context = web,
                                 .may_defer = true};
    web->server = pg_http_start(&server, error);
    return web->server != NULL;
}

/* The collector redacts as for --private unless hosts were asked for. */
void pg_web_start(pg_web *web, const pg_session *session) {
    pg_collector_desc inputs = pg_presentation_inputs(session);
    inputs.player = pg_player_present(session->player);
    inputs.backend.cuda = false;
    inputs.search_job = web->no_search =
        pg_search_job_create(&(pg_search_job_desc){.backend = inputs.backend});
    inputs.is_private = !session->options->web_hosts;
    inputs.show_payload = false;
    inputs.repeatable =
        true; /* each frame may be of another view, so none can make do with an earlier answer */
    pg_web_frames_start(web->frames, &inputs);
    pg_http_announce(web->server, "/");
}

void pg_web_close(pg_web **web) {
    pg_web *self = *web;
    *web = NULL;
    if (!self)
        return;
    if (self->frames)
        pg_web_frames_stop(self->frames);
    pg_http_stop(self->server);
    if (self->frames)
        pg_web_frames_destroy(self->frames);
    pg_search_job_destroy(self->no_search);
    free(self->policy);
    free(self);
}
