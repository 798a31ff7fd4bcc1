#include "presentation.h"

#include "portglow/base/assets.h"
#include "portglow/render/offscreen.h"
#include "replay_plan.h"
#include "tour/tour.h"

static pg_ui_desc describe_ui(const pg_session *session) {
    const pg_options *options = session->options;
    return (pg_ui_desc){
        .given = {options->view, options->layout, options->sides, options->transports, options->unit,
                  options->measure, options->theme},
        .period = (pg_period)PG_MAX(options->period, 0),
        .title = options->title,
        .font_scale = (float)options->font_scale,
        .errors = (uint32_t)options->errors,
        .ignore_case = options->ignore_case,
        .timing = options->timing,
        .fullscreen = options->fullscreen,
        .locked = options->lock,
        .rotate = options->rotate,
        .show_hosts = options->show_hosts,
        .in_video = options->video != NULL,
        .captions = options->captions,
        .script = options->script,
        .demo_hint = session->implied_demo,
    };
}

bool pg_presentation_open_ui(pg_ui *ui, pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    pg_ui_desc desc = describe_ui(session);
    pg_tour tour = {0};
    bool made = true;
    if (options->tour || options->write_tour) {
        made = pg_tour_make(&tour, session, error);
        desc.tour_script = tour.script;
        desc.tour_captions = tour.captions;
    } else if (session->queues.list[0]->kind == PG_SOURCE_DEMO && !options->no_tour && !options->captions &&
               !options->script) {
        desc.tour_script = pg_asset("assets/tour.script");
        desc.tour_captions = pg_asset("assets/tour.srt");
    }
    const bool opened = made && pg_ui_open(ui, &desc, error);
    pg_tour_free(&tour);
    return opened;
}

pg_view pg_presentation_opening_view(const pg_session *session) {
    const pg_ui_desc desc = describe_ui(session);
    return pg_ui_opening_view(&desc);
}

pg_collector_desc pg_presentation_inputs(const pg_session *session) {
    return (pg_collector_desc){
        .player = session->player,
        .detector = session->detector,
        .alert_index = session->alert_index,
        .source = session->queues.list[0],
        .archive = pg_session_archive(session),
        .recording = session->recording,
        .search_job = session->search_job,
        .patterns = session->patterns,
        .search = session->search,
        .backend = session->backend,
        .is_private = session->options->is_private,
        .show_payload = session->options->show_payload,
        .repeatable = session->front_end == PG_FRONT_EXPORT,
    };
}

bool pg_presentation_play(pg_ui *ui, pg_session *session, const pg_player_desc *desc, pg_error *error) {
    pg_player_desc planned = *desc;
    if (desc->alert_index && pg_alert_index_reached(desc->alert_index) >= 0)
        planned.alert_index = NULL; /* making the tour has filled it */
    if (!pg_replay_plan(ui, session, &planned, error) || !pg_session_play(session, &planned, error))
        return false;
    const pg_collector_desc inputs = pg_presentation_inputs(session);
    pg_ui_attach(ui, &inputs);
    return true;
}

pg_renderer *pg_presentation_renderer(const pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const pg_render_desc desc = {
        .cuda = session->backend.cuda,
        .gpu = session->backend.gpus[0],
        .no_interop = options->no_interop,
    };
    return pg_render_create(&desc, error);
}

bool pg_presentation_draw(pg_ui *ui, const pg_session *session, pg_size size, pg_error *error) {
    const pg_frame_desc desc = {
        .view = &ui->view,
        .width = size.width,
        .height = size.height,
        .timeline_columns = pg_render_timeline_columns(ui->renderer, &ui->view, size.width, size.height,
                                                       ui->data->status.length),
        .counted_on = pg_session_counted_on(session),
    };
    pg_render_compose(ui->renderer, pg_collector_begin_frame(ui->collector, &desc));
    const bool drawn = pg_render_draw(ui->renderer, error);
    pg_collector_end_frame(ui->collector);
    return drawn;
}

uint8_t *pg_presentation_read(pg_size size) {
    uint8_t *rgb = pg_realloc(NULL, (size_t)size.width * size.height, 3);
    pg_picture_read(size.width, size.height, rgb);
    return rgb;
}

pg_size pg_presentation_size(const pg_options *options, pg_size usual) {
    return options->size.width ? options->size : usual;
}
