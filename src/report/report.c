#include <errno.h>
#include <string.h>

#include "formats.h"

bool pg_report_write(pg_format format, const pg_report *report, FILE *out, pg_error *error) {
    static void (*const formats[])(const pg_report *, FILE *) = {[PG_FORMAT_TEXT] = pg_report_text,
                                                                 [PG_FORMAT_JSON] = pg_report_json,
                                                                 [PG_FORMAT_CSV] = pg_report_csv,
                                                                 [PG_FORMAT_IAS] = pg_report_ias};
    formats[format](report, out);
    if (fflush(out) == 0 && !ferror(out))
        return true;
    return pg_fail(error, "cannot write the report: %s; %s", strerror(errno),
                   errno == EPIPE ? "let the program that reads it take all of it"
                                  : "send it to a place that has room");
}
