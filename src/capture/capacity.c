#include "portglow/capture/capacity.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SLOWEST 1e3 /* lower figures are megabits with the M left off */
#define FASTEST 1e15

/* Returns where the rate ends, or NULL where there is none. */
static const char *read_rate(const char *text, double *rate) {
    static const char prefixes[] = "kmgt";
    char *end;
    *rate = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return NULL;
    const char *prefix = *end ? strchr(prefixes, tolower((unsigned char)*end)) : NULL;
    if (prefix)
        *rate *= pow(1000, (double)(prefix - prefixes + 1));
    end += prefix != NULL;
    static const char *const units[] = {"bit/s", "bit", "bps", "b/s"}; /* a capital B would be bytes */
    for (size_t at = 0; at < PG_COUNT(units); at++)
        if (strncmp(end, units[at], strlen(units[at])) == 0)
            return end + strlen(units[at]);
    return end;
}

bool pg_capacity_parse(const char *text, pg_capacity_setting *setting, pg_error *error) {
    const char *equals = strrchr(text, '=');
    double in = 0, out = 0;
    const char *end = read_rate(equals ? equals + 1 : text, &in);
    if (end && *end == '/')
        end = read_rate(end + 1, &out);
    else
        out = in;
    if (!end || *end || equals == text)
        return pg_fail(error,
                       "'%.200s' is not a link's speed: write bits a second as in 1G, or 100M/20M for in and "
                       "out, or eth0=2.5G for one link",
                       text);
    if (fmin(in, out) < SLOWEST || fmax(in, out) > FASTEST)
        return pg_fail(error, "'%.200s' is out of range: give from 1k to 1000T bits a second, as in 100M",
                       text);
    *setting = (pg_capacity_setting){equals ? text : NULL,
                                     equals ? (size_t)(equals - text) : 0,
                                     {(uint64_t)llround(in), (uint64_t)llround(out)}};
    return true;
}

bool pg_capacity_names(const pg_capacity_setting *setting, const char *link) {
    return setting->link && strlen(link) == setting->link_length &&
           memcmp(link, setting->link, setting->link_length) == 0;
}
