#include "video_formats.h"

#include <string.h>
#include <strings.h>

#include "ffmpeg.h"

/* Players need 4:2:0 and its matrix named. */
#define TO_BT709 \
    "scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709"
#define FOR_MP4 "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2," TO_BT709

static const pg_video_format formats[] = {
    {".mp4",
     {{"libx264", FOR_MP4 " -c:v libx264 -preset fast -crf 18"},
      {"libopenh264", FOR_MP4 " -c:v libopenh264 -b:v 20M"},
      {"mpeg4", FOR_MP4 " -c:v mpeg4 -q:v 2"}},
     "-movflags +faststart -fflags +bitexact -f mp4",
     NULL},
    {".webm",
     {{"libvpx-vp9", "-vf " TO_BT709 " -c:v libvpx-vp9 -crf 28 -b:v 0 -cpu-used 5 -row-mt 1"},
      {"libvpx", "-vf format=yuv420p -c:v libvpx -crf 10 -b:v 20M -cpu-used 5"}},
     "-fflags +bitexact -f webm",
     NULL},
    {".gif",
     {{"palettegen", "-vf palettegen=max_colors=128 -c:v png"}},
     "-f image2pipe pipe:3 -c:v ffv1 -f nut pipe:1",
     "-f nut -i pipe:0 -f png_pipe -i pipe:3 -lavfi paletteuse=dither=none:diff_mode=rectangle -f gif"},
    {.extension = ".y4m"},
};

const pg_video_format *pg_video_format_find(const char *path) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < PG_COUNT(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

/* Only a trial tells: some builds list an encoder whose library is a stub. */
static bool encodes(const pg_video_encoder *encoder, pg_error *error) {
    char words[512];
    snprintf(words, sizeof words,
             "-f rawvideo -pixel_format rgb24 -video_size 64x64 -t 0.1 -i file:/dev/zero %s -f null -",
             encoder->arguments);
    pg_ffmpeg ffmpeg;
    return pg_ffmpeg_start(&ffmpeg, words, NULL, (pg_ffmpeg_pipes){-1, -1, -1}, error) &&
           pg_ffmpeg_wait(&ffmpeg, error);
}

const pg_video_encoder *pg_video_format_encoder(const pg_video_format *format, pg_error *error) {
    pg_error later;
    for (size_t i = 0; i < PG_COUNT(format->encoders) && format->encoders[i].name; i++)
        if (encodes(&format->encoders[i], i == 0 ? error : &later))
            return &format->encoders[i];
    return NULL;
}
