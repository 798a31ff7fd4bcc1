/* Whether ffmpeg runs, and which kinds of video it can make. */
#include "doctor.h"

#include "../export/ffmpeg.h"
#include "../export/video_formats.h"

static void check_format(pg_doctor *doctor, const char *subject, const char *extension) {
    const pg_video_format *format = pg_video_format_find(extension);
    pg_error error;
    const pg_video_encoder *encoder = pg_video_format_encoder(format, &error);
    if (encoder == format->encoders) {
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_OK, "encodes with %s", encoder->name);
        return;
    }
    if (encoder)
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_WARNING, "encodes with %s, as %s does not work",
                       encoder->name, format->encoders->name);
    else
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_ABSENT, "--video cannot write %s: %s", extension,
                       error.text);
    pg_doctor_advise("Put an ffmpeg with %s first on PATH, such as that of: sudo apt install ffmpeg",
                     format->encoders->name);
}

void pg_doctor_check_video(pg_doctor *doctor) {
    pg_ffmpeg ffmpeg;
    pg_error error;
    const bool found = pg_ffmpeg_start(&ffmpeg, "-version", NULL, (pg_ffmpeg_pipes){-1, -1, -1}, &error);
    if (!found || !pg_ffmpeg_wait(&ffmpeg, &error)) {
        pg_doctor_find(doctor, "ffmpeg", found ? PG_FINDING_LEVEL_FAILED : PG_FINDING_LEVEL_ABSENT,
                       "%s, so --video writes only .y4m", found ? error.text : "not on PATH");
        pg_doctor_advise("sudo apt %s ffmpeg", found ? "reinstall" : "install");
        return;
    }
    pg_doctor_find(doctor, "ffmpeg", PG_FINDING_LEVEL_OK, "it runs");
    check_format(doctor, "MP4", ".mp4");
    check_format(doctor, "WebM", ".webm");
    check_format(doctor, "GIF", ".gif");
}
