/* A batch whose counts are known goes through the CPU and through each CUDA device. */
#include "doctor.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/classify/classifier.h"
#include "portglow/counters/derived_figures.h"

enum { FRAME_ROOM = 64, KNOWN_PACKETS = 1000 + 333 + 70 };

/* Raw IP, cut after the transport header. The copies add up to no multiple of a warp or a block. */
static const struct known {
    uint32_t copies, length;
    pg_transport transport;
    uint32_t ports[PG_SIDES];
    uint8_t bytes[FRAME_ROOM];
} known[] = {
    {1000, 80, PG_TRANSPORT_UDP, {40000, 53}, {0x45, 0, 0, 80, [9] = 17, [20] = 0x9c, 0x40, 0, 53, 0, 60}},
    {333,
     1500,
     PG_TRANSPORT_TCP,
     {443, 65535},
     {0x60, [4] = 0x05, 0xb4, 6, [40] = 0x01, 0xbb, 0xff, 0xff, [52] = 0x50}},
    {70, 9000, PG_TRANSPORT_SCTP, {3868, 1}, {0x45, 0, 0x23, 0x28, [9] = 132, [20] = 0x0f, 0x1c, 0, 1}},
};

static bool count_known(const pg_backend_config *backend, pg_counter *counters, pg_error *error) {
    uint8_t bytes[PG_COUNT(known) * FRAME_ROOM];
    pg_descriptor descriptors[KNOWN_PACKETS];
    const int64_t stamps[KNOWN_PACKETS] = {0};
    pg_batch batch = {
        .bytes = bytes, .descriptors = descriptors, .stamps = stamps, .times = stamps, .count = 0};
    for (uint32_t row = 0; row < PG_COUNT(known); row++) {
        memcpy(bytes + row * FRAME_ROOM, known[row].bytes, FRAME_ROOM);
        for (uint32_t copy = 0; copy < known[row].copies; copy++)
            descriptors[batch.count++] =
                (pg_descriptor){row * FRAME_ROOM, FRAME_ROOM, known[row].length, PG_LINK_RAW, false, 0};
    }
    pg_classifier *classifier = pg_classifier_create(backend, 0, pg_delta_consumer_into(counters), error);
    const bool counted = classifier && pg_classifier_add(classifier, &batch, 0, error) &&
                         pg_classifier_flush(classifier, error);
    pg_classifier_destroy(classifier);
    return counted;
}

static bool counts_are_right(const pg_counter *counters) {
    for (const struct known *row = known; row < known + PG_COUNT(known); row++) {
        const uint32_t keys[] = {pg_key_port(row->transport, PG_SIDE_SRC, row->ports[PG_SIDE_SRC]),
                                 pg_key_port(row->transport, PG_SIDE_DST, row->ports[PG_SIDE_DST]),
                                 pg_key_frame_length(row->length)};
        for (const uint32_t *key = keys; key < keys + PG_COUNT(keys); key++)
            if (counters[*key].packets != row->copies ||
                counters[*key].bytes != (uint64_t)row->copies * row->length)
                return false;
    }
    return pg_summary_of(counters).all.packets == KNOWN_PACKETS &&
           pg_counters_sum(counters, PG_KEY_PORTS, PG_KEY_FRAME_LENGTHS).packets ==
               (uint64_t)PG_PORT_SIDES * KNOWN_PACKETS;
}

static bool check_backend(pg_doctor *doctor, const char *subject, const pg_backend_config *backend) {
    pg_error error;
    pg_counter *counters = pg_alloc(PG_KEYS, sizeof *counters);
    const bool right = count_known(backend, counters, &error) &&
                       (counts_are_right(counters) || pg_fail(&error, "a known batch gave the wrong counts"));
    free(counters);
    if (right) {
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_OK, "%d known packets gave the right counts",
                       KNOWN_PACKETS);
    } else {
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_FAILED, "%s", error.text);
        pg_doctor_advise(backend->cuda
                             ? "Use --backend cpu, and look for faults with nvidia-smi -q."
                             : "Rebuild with make clean && make. If that does not mend it, report a bug.");
    }
    return right;
}

static void check_device(pg_doctor *doctor, int32_t device) {
    char subject[32];
    snprintf(subject, sizeof subject, "CUDA device %d", device);
    pg_error error;
    pg_gpu_info info;
    if (!pg_gpu_open(device, &info, &error)) {
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_FAILED, "%s", error.text);
        return;
    }
    pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_OK, "%s, sm_%d%d, %d multiprocessors, %.0f GiB",
                   info.name, info.major, info.minor, info.multiprocessors, (double)info.memory / (1 << 30));
    const pg_backend_config backend = {.cuda = true, .gpus = {device}, .gpu_count = 1};
    const pg_gpu_list *chosen = &doctor->options->gpus;
    if (check_backend(doctor, "CUDA back end", &backend) &&
        (!doctor->cuda || (chosen->count > 0 && chosen->list[0] == device))) {
        doctor->cuda = true;
        doctor->gpu = device;
    }
}

void pg_doctor_check_counting(pg_doctor *doctor) {
    check_backend(doctor, "CPU back end", &(pg_backend_config){.cuda = false});
    pg_error error;
    const int32_t devices = pg_gpu_count(&error);
    if (devices == 0) {
        pg_doctor_find(doctor, "CUDA", PG_FINDING_LEVEL_ABSENT, "%s", error.text);
        pg_doctor_advise("Everything works on the CPU back end, with the same counts.");
    }
    for (int32_t device = 0; device < devices; device++)
        check_device(doctor, device);
}
