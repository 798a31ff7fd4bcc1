#include "video.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ffmpeg.h"
#include "portglow/base/draft.h"
#include "video_formats.h"

struct pg_video {
    const char *path;
    const pg_video_format *format;
    const pg_video_encoder *encoder; /* NULL where ffmpeg is not needed */
    pg_size size;
    uint32_t fps;
    size_t pixels;
    bool started;
    pg_draft draft;
    FILE *out;       /* the file, or ffmpeg's input */
    int write_error; /* an errno */
    uint8_t *planes;
    char *url; /* the path in a form that ffmpeg cannot take for an option or a protocol */
    pg_ffmpeg ffmpeg;
    FILE *frames, *palette;
};

static bool start_y4m(pg_video *video, pg_error *error) {
    video->out = fopen(video->draft.path.text, "we");
    if (!video->out)
        return pg_fail(error, "cannot write %s: %s", video->path, strerror(errno));
    video->planes = pg_alloc(video->pixels, 3);
    fprintf(video->out, "YUV4MPEG2 W%u H%u F%u:1 Ip A1:1 C444\n", video->size.width, video->size.height,
            video->fps);
    return true;
}

static bool choose_encoder(pg_video *video, pg_error *error) {
    const pg_video_encoder *encoder = video->encoder = pg_video_format_encoder(video->format, error);
    if (!encoder)
        return pg_fail(error, "cannot write %s: %s; --doctor lists the formats that work", video->path,
                       error->text);
    if (encoder != video->format->encoders)
        pg_say("this ffmpeg cannot encode with %s, so %s gets %s", video->format->encoders->name, video->path,
               encoder->name);
    return true;
}

static bool start_ffmpeg(pg_video *video, pg_error *error) {
    const size_t url_size = sizeof "file:" + strlen(video->draft.path.text);
    video->url = pg_alloc(url_size, 1);
    snprintf(video->url, url_size, "file:%s", video->draft.path.text);
    const bool twice = video->format->finish;
    if (twice && !((video->frames = pg_ffmpeg_scratch(error)) && (video->palette = pg_ffmpeg_scratch(error))))
        return false;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pg_fail(error, "cannot make a pipe to ffmpeg: %s", strerror(errno));
    video->out = fdopen(ends[1], "w");
    char words[512];
    snprintf(words, sizeof words,
             "-f rawvideo -pixel_format rgb24 -video_size %ux%u -framerate %u -i pipe:0 %s %s",
             video->size.width, video->size.height, video->fps, video->encoder->arguments,
             video->format->output);
    const pg_ffmpeg_pipes pipes = {ends[0], twice ? fileno(video->frames) : -1,
                                   twice ? fileno(video->palette) : -1};
    const bool started = pg_ffmpeg_start(&video->ffmpeg, words, twice ? NULL : video->url, pipes, error);
    close(ends[0]);
    return started;
}

static void destroy(pg_video *video) {
    FILE *const files[] = {video->out, video->frames, video->palette};
    for (size_t i = 0; i < PG_COUNT(files); i++)
        if (files[i])
            fclose(files[i]);
    free(video->planes);
    free(video->url);
    free(video);
}

pg_video *pg_video_open(const char *path, pg_size size, uint32_t fps, pg_error *error) {
    const pg_video_format *format = pg_video_format_find(path);
    if (!format) {
        pg_fail_usage(error, "--video %s: end the name with .mp4, .webm, .gif or .y4m", path);
        return NULL;
    }
    pg_video *video = pg_alloc(1, sizeof *video);
    *video = (pg_video){
        .path = path, .format = format, .size = size, .fps = fps, .pixels = (size_t)size.width * size.height};
    if (!format->output || choose_encoder(video, error))
        return video;
    destroy(video);
    return NULL;
}

bool pg_video_start(pg_video *video, pg_error *error) {
    if (!pg_draft_begin(&video->draft, video->path))
        return pg_fail(error, "cannot write %s: %s", video->path, strerror(errno));
    video->started = (video->encoder ? start_ffmpeg : start_y4m)(video, error);
    if (!video->started)
        pg_draft_discard(&video->draft);
    return video->started;
}

/* BT.601 in its limited range, which is what readers of Y4M assume. */
static void to_planes(const uint8_t *rgb, size_t pixels, uint8_t *planes) {
    for (size_t i = 0; i < pixels; i++, rgb += 3) {
        planes[i] = (uint8_t)((66 * rgb[0] + 129 * rgb[1] + 25 * rgb[2] + 0x1080) >> 8);
        planes[pixels + i] = (uint8_t)((-38 * rgb[0] - 74 * rgb[1] + 112 * rgb[2] + 0x8080) >> 8);
        planes[2 * pixels + i] = (uint8_t)((112 * rgb[0] - 94 * rgb[1] - 18 * rgb[2] + 0x8080) >> 8);
    }
}

bool pg_video_add(pg_video *video, const uint8_t *rgb) {
    if (video->planes) {
        to_planes(rgb, video->pixels, video->planes);
        fputs("FRAME\n", video->out);
    }
    if (fwrite(video->planes ? video->planes : rgb, 3, video->pixels, video->out) < video->pixels)
        video->write_error = errno;
    return !video->write_error;
}

static bool run_again(pg_video *video, pg_error *error) {
    const pg_ffmpeg_pipes pipes = {fileno(video->frames), -1, fileno(video->palette)};
    lseek(pipes.input, 0, SEEK_SET);
    lseek(pipes.extra, 0, SEEK_SET);
    return pg_ffmpeg_start(&video->ffmpeg, video->format->finish, video->url, pipes, error) &&
           pg_ffmpeg_wait(&video->ffmpeg, error);
}

bool pg_video_close(pg_video *video, bool whole, pg_error *error) {
    if (!video->started) {
        destroy(video);
        return true;
    }
    if (fclose(video->out) != 0 && !video->write_error)
        video->write_error = errno;
    video->out = NULL;
    const bool written = (!video->ffmpeg.pid || pg_ffmpeg_wait(&video->ffmpeg, error)) &&
                         (!video->write_error || pg_fail(error, "%s", strerror(video->write_error))) &&
                         (!video->format->finish || run_again(video, error)) &&
                         (!whole || pg_draft_commit(&video->draft) || pg_fail(error, "%s", strerror(errno)));
    if (!written || !whole)
        pg_draft_discard(&video->draft);
    if (!written)
        pg_fail(error, "cannot write %s: %s", video->path, error->text);
    destroy(video);
    return written;
}
