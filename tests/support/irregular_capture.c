#include "support/irregular_capture.h"

#include "portglow/packet/decode.h"
#include "portglow/packet/rules.h"
#include "support/measure.h"
#include "support/traffic.h"

/* Stretches of large frames make the reader map the file, and those of small ones make it read. */
static uint32_t frame_of(uint32_t index, uint8_t frame[TRAFFIC_LONGEST]) {
    return traffic_frame(index / 8000 % 5 == 3 ? TRAFFIC_MIXED : TRAFFIC_SMALL, index, frame, NULL);
}

/* A negative stamp makes a simple block, which has none. */
static void put_packet(FILE *out, uint32_t index, uint32_t interface, int64_t stamp) {
    uint8_t frame[TRAFFIC_LONGEST + 3] = {0};
    const uint32_t length = frame_of(index, frame), padded = (length + 3) & ~3u;
    const uint32_t size = padded + (stamp < 0 ? 16 : 32);
    const uint64_t micros = (uint64_t)stamp / 1000;
    if (stamp < 0)
        fwrite((uint32_t[]){3, size, length}, 4, 3, out);
    else
        fwrite((uint32_t[]){6, size, interface, micros >> 32, (uint32_t)micros, length, length}, 4, 7, out);
    fwrite(frame, 1, padded, out);
    fwrite(&size, 4, 1, out);
}

const irregular_capture *irregular_capture_write(void) {
    static irregular_capture capture;
    if (capture.path)
        return &capture;
    FILE *out = fopen(capture.path = measure_scratch("irregular.pcapng"), "wb");
    fwrite((uint32_t[]){0x0a0d0d0a, 28, 0x1a2b3c4d, 1, ~0u, ~0u, 28}, 4, 7, out);
    for (uint32_t interface = 0; interface < 2; interface++)
        fwrite((uint32_t[]){1, 20, PG_LINK_ETHERNET, 0, 20}, 4, 5, out);

    /* The second interface's clock is three hours ahead, and its packets come at the same times as others. */
    int64_t time = 0, origin = 1700000000 * PG_SECOND;
    const int64_t other_origin = origin + 3 * 3600 * PG_SECOND;
    uint64_t seed = 11;
    for (uint32_t index = 0, still = 3, plain = 200; index < IRREGULAR_PACKETS;
         capture.times[index++] = time) {
        const uint64_t luck = pg_random(&seed);
        const bool odd = !still && !plain && index / 10000 % 2 && index + 100 < IRREGULAR_PACKETS;
        plain -= plain > 0;
        if (odd && luck % 3000 == 0) { /* a step back, which lasts from its 1,000th packet */
            origin -= 3600 * PG_SECOND;
            still = 1000;
        } else if (odd && luck % 3000 < 4) { /* a real gap */
            time += (int64_t)(luck >> 40) % 400 * PG_SECOND;
            plain = 70;
        } else if (!still && !odd) {
            time += (int64_t)(luck >> 40) % (index / 30000 % 2 ? 10 : 3000) * 1000;
        } else if (!still) {
            const uint32_t kind = luck % 3000 / 100;
            const int64_t late = kind == 1 ? -9999 * PG_SECOND : kind == 2 ? 3 * PG_SECOND / 2 : 0;
            plain = kind == 4 ? 0 : 1; /* so that a simple block follows a sound stamp */
            put_packet(out, index, capture.interfaces[index] = kind == 3,
                       kind == 4 ? -1 : (kind == 3 ? other_origin : origin) + time - late);
            continue;
        }
        still -= still > 0;
        put_packet(out, index, 0, index < 2 ? 0 : origin + time);
    }
    fclose(out);
    return &capture;
}

uint64_t irregular_capture_count_before(const irregular_capture *capture, int64_t time) {
    uint64_t count = 0;
    while (count < IRREGULAR_PACKETS && capture->times[count] < time)
        count++;
    return count;
}

pg_model *irregular_capture_model(const irregular_capture *capture, int64_t time, uint64_t history_bytes) {
    pg_model *model = pg_model_create(history_bytes);
    for (uint32_t index = 0; index < IRREGULAR_PACKETS && capture->times[index] < time; index++) {
        uint8_t frame[TRAFFIC_LONGEST];
        const uint32_t length = frame_of(index, frame);
        const pg_descriptor descriptor = {0, length, length, PG_LINK_ETHERNET, 0, capture->interfaces[index]};
        pg_decoded packet = pg_decode(frame, descriptor, PG_TUNNELS_OUTER);
        pg_rules_apply(pg_rules_or_default(NULL), frame, descriptor, &packet);
        pg_counter_update entries[PG_MOST_PACKET_KEYS];
        uint32_t count = 0;
#define ADD(key)                             \
    entries[count++] = (pg_counter_update) { \
        key, {                               \
            1, length                        \
        }                                    \
    }
        PG_FOR_EACH_KEY(&packet, length, ADD);
        pg_model_add(model, capture->times[index] / PG_TICK, (pg_delta){entries, count});
    }
    pg_model_advance(model, time);
    return model;
}
