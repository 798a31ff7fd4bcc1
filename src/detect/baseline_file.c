/* The saved form of a baseline, which docs/state.md lays out. It must stay readable for ever. */
#include <string.h>

#include "baseline_state.h"
#include "portglow/counters/saved_blocks.h"

enum {
    CHUNK = 256, /* keys; a chunk of zeros is left out */
    FORMAT_1_SUMS = PG_FORMAT_1_PROTO_CLASSES,
    FORMAT_1_CALLS = FORMAT_1_SUMS + 15,
    FORMAT_1_SCAN_WIDTHS = FORMAT_1_SUMS + 16,
    FORMAT_1_KEYS = 524544,
    SCAN_WIDTHS = 9
};

static void transfer_clock(pg_baseline *baseline, pg_serial *serial) {
    baseline->hour = pg_serial_below(serial, baseline->hour, PG_HOURS);
    baseline->seconds = pg_serial_below(serial, baseline->seconds, PG_HOUR_SECONDS + 1);
    baseline->previous = pg_serial_below(serial, baseline->previous, PG_HOURS + 1);
}

static void transfer_days(pg_baseline *baseline, uint32_t hour, pg_serial *serial) {
    baseline->days[hour] = pg_serial_below(serial, baseline->days[hour], PG_MEMORY_DAYS + 1);
}

static void transfer_hours(void *baseline, pg_serial *serial) {
    transfer_clock(baseline, serial);
    for (uint32_t hour = 0; hour < PG_HOURS; hour++)
        transfer_days(baseline, hour, serial);
}

static bool has_any(const uint8_t *codes, uint32_t count) {
    static const uint8_t zeros[CHUNK];
    return memcmp(codes, zeros, count) != 0;
}

static void transfer_codes(uint8_t *codes, uint32_t count, pg_serial *serial) {
    for (uint32_t at = 0; at < count && !serial->failed; at += CHUNK) {
        const uint32_t size = PG_MIN(count - at, (uint32_t)CHUNK);
        uint8_t present = !serial->reading && has_any(codes + at, size);
        pg_serial_bytes(serial, &present, 1);
        if (present)
            pg_serial_bytes(serial, codes + at, size);
    }
}

static void transfer_sums(uint32_t *steady, pg_hour_sums *now, pg_serial *serial) {
    *steady = pg_serial_below(serial, *steady, 1 << PG_HOURS);
    now->active = pg_serial_below(serial, now->active, PG_HOUR_SECONDS + 1);
    pg_serial_rate(serial, &now->sum);
    pg_serial_rate(serial, &now->peak);
    pg_serial_rate(serial, &now->excess);
    pg_serial_rate(serial, &now->suspect_peak);
}

typedef struct table {
    pg_baseline *baseline;
    uint32_t first, size; /* among the tracked keys */
} table;

static void transfer_table(void *context, pg_serial *serial) {
    const table *self = context;
    pg_baseline *baseline = self->baseline;
    const uint32_t first = self->first, size = pg_serial_below(serial, self->size, self->size + 1);
    const uint32_t hour_then = pg_serial_below(serial, baseline->hour, PG_HOURS);
    const uint32_t seconds_then = pg_serial_below(serial, baseline->seconds, PG_HOUR_SECONDS + 1);
    for (uint32_t hour = 0; hour < PG_HOURS; hour++) {
        transfer_codes(baseline->mean[hour] + first, size, serial);
        transfer_codes(baseline->peak[hour] + first, size, serial);
    }
    for (uint32_t at = 0; !serial->failed; at++) {
        while (!serial->reading && at < size && !baseline->now[first + at].active &&
               !baseline->steady[first + at])
            at++;
        at = pg_serial_below(serial, at, size + 1);
        if (at == size)
            return;
        transfer_sums(&baseline->steady[first + at], &baseline->now[first + at], serial);
        /* A release that lacks the table has kept it, and the hour has moved on since. */
        if (hour_then != baseline->hour || seconds_then != baseline->seconds)
            baseline->now[first + at] = (pg_hour_sums){0};
    }
}

static void transfer_named(pg_sections *sections, const char *name, table self) {
    pg_sections_transfer(sections, pg_format("baseline/%s", name).text, transfer_table, &self);
}

void pg_baseline_transfer(pg_baseline *baseline, pg_sections *sections) {
    pg_sections_transfer(sections, "baseline", transfer_hours, baseline);
    for (uint32_t at = 0; at < PG_SAVED_BLOCKS; at++) {
        const pg_saved_block block = pg_saved_block_at(at);
        const uint32_t first = pg_key_index(block.first, PG_BLOCK_LEARNED);
        if (first != PG_ABSENT)
            transfer_named(sections, block.name.text, (table){baseline, first, block.size});
    }
    transfer_named(sections, "transports", (table){baseline, PG_KEY_TRANSPORT_SUMS, PG_TRANSPORTS});
    transfer_named(sections, "calls", (table){baseline, PG_KEY_CALLS, 1});
    transfer_named(sections, "scan_widths", (table){baseline, PG_KEY_SCAN_WIDTHS, SCAN_WIDTHS});
    transfer_named(sections, "incidents", (table){baseline, PG_KEY_INCIDENTS, PG_INCIDENT_KEYS});
}

/* PG_ABSENT for one that was never used. */
static uint32_t from_format_1(uint32_t key) {
    if (key < FORMAT_1_SUMS)
        return pg_key_index(pg_key_from_format_1(key), PG_BLOCK_LEARNED);
    if (key - FORMAT_1_SUMS < PG_TRANSPORTS)
        return PG_KEY_TRANSPORT_SUMS + (key - FORMAT_1_SUMS);
    if (key - FORMAT_1_SCAN_WIDTHS < SCAN_WIDTHS)
        return PG_KEY_SCAN_WIDTHS + (key - FORMAT_1_SCAN_WIDTHS);
    return key == FORMAT_1_CALLS ? PG_KEY_CALLS : PG_ABSENT;
}

static void load_format_1_codes(uint8_t *codes, pg_serial *serial) {
    for (uint32_t first = 0; first < FORMAT_1_KEYS && !serial->failed; first += CHUNK) {
        uint8_t old[CHUNK] = {0};
        transfer_codes(old, CHUNK, serial);
        const bool any = has_any(old, CHUNK);
        for (uint32_t at = 0; any && at < CHUNK; at++)
            if (old[at] && from_format_1(first + at) != PG_ABSENT)
                codes[from_format_1(first + at)] = old[at];
    }
}

/* Each of a service's packets has its port on one side or the other. So the sum of the two is right for a
 * server's port, and too high for a client's, which raises no alert. */
static void estimate_services(pg_baseline *baseline, pg_transport transport, uint32_t first_port) {
    const uint32_t src = pg_key_port(transport, PG_SIDE_SRC, first_port),
                   dst = pg_key_port(transport, PG_SIDE_DST, first_port),
                   service = pg_key_port(transport, PG_SIDE_SERVICE, first_port);
    for (uint32_t at = 0; at < 2 * PG_HOURS; at++) {
        uint8_t *codes = at < PG_HOURS ? baseline->mean[at] : baseline->peak[at - PG_HOURS];
        const bool any = has_any(codes + src, CHUNK) || has_any(codes + dst, CHUNK);
        for (uint32_t port = 0; any && port < CHUNK; port++)
            if (codes[src + port] | codes[dst + port])
                pg_baseline_store(&codes[service + port],
                                  baseline->rates[codes[src + port]] + baseline->rates[codes[dst + port]]);
    }
    for (uint32_t port = 0; port < CHUNK; port++) {
        const pg_hour_sums from = baseline->now[src + port], to = baseline->now[dst + port];
        const uint32_t steady = baseline->steady[src + port] | baseline->steady[dst + port];
        if (steady)
            baseline->steady[service + port] = steady;
        if (from.active || to.active)
            baseline->now[service + port] =
                (pg_hour_sums){from.sum + to.sum, from.peak + to.peak, from.excess + to.excess,
                               from.suspect_peak + to.suspect_peak, PG_MAX(from.active, to.active)};
    }
}

void pg_baseline_load_format_1(pg_baseline *baseline, pg_serial *serial) {
    transfer_clock(baseline, serial);
    for (uint32_t hour = 0; hour < PG_HOURS; hour++) {
        transfer_days(baseline, hour, serial);
        load_format_1_codes(baseline->mean[hour], serial);
        load_format_1_codes(baseline->peak[hour], serial);
    }
    for (uint32_t old; (old = pg_serial_below(serial, 0, FORMAT_1_KEYS + 1)) != FORMAT_1_KEYS;) {
        const uint32_t key = from_format_1(old);
        serial->failed |= key == PG_ABSENT;
        if (serial->failed)
            return;
        transfer_sums(&baseline->steady[key], &baseline->now[key], serial);
    }
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        for (uint32_t port = 0; port < PG_PORTS; port += CHUNK)
            estimate_services(baseline, transport, port);
}
