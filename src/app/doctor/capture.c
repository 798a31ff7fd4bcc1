/* Capture rights, and whether the interfaces given with -i show the traffic as it is on the wire. */
#include "doctor.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "portglow/base/interrupt.h"
#include "portglow/capture/live.h"
#include "portglow/packet/decode.h"

enum { LISTENING_SECONDS = 2 };

static uint32_t ask_driver(const char *name, uint32_t command) {
    struct ethtool_value value = {.cmd = command};
    struct ifreq request = {.ifr_data = (char *)&value};
    snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
    const int ui = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (ui < 0)
        return 0;
    const bool answered = ioctl(ui, SIOCETHTOOL, &request) == 0;
    close(ui);
    return answered ? value.data : 0;
}

/* Merged frames count as their packets either way, but only exactly where the kernel gives their sizes. */
static void warn_of_estimates(pg_doctor *doctor, const char *name, bool sizes_unknown) {
    const bool lro = ask_driver(name, ETHTOOL_GFLAGS) & ETH_FLAG_LRO, any = strcmp(name, "any") == 0;
    if (!lro && !(sizes_unknown && (any || ask_driver(name, ETHTOOL_GGRO) || ask_driver(name, ETHTOOL_GTSO))))
        return;
    pg_doctor_find(
        doctor, name, PG_FINDING_LEVEL_WARNING,
        "the %s does not say how it merged packets here, so their number and lengths are estimated",
        lro ? "card" : "kernel");
    if (lro)
        pg_doctor_advise("For exact counts: sudo ethtool -K %s lro off", name);
    else
        pg_doctor_advise("For exact counts, use Linux 5.9 or later.");
}

typedef struct hearing {
    uint64_t packets, unicast;
    pg_source_status status;
} hearing;

static bool listen_to(pg_source *worker, hearing *heard, pg_error *error) {
    const int64_t end = pg_now() + LISTENING_SECONDS * PG_SECOND;
    while (heard->unicast == 0 && pg_now() < end && !pg_interrupted()) {
        pg_batch batch;
        const pg_read result = worker->ops->read(worker, &batch, PG_TICK, error);
        if (result == PG_READ_FAILED)
            return false;
        for (uint32_t index = 0; result == PG_READ_PACKETS && index < batch.count; index++) {
            const pg_descriptor descriptor = batch.descriptors[index];
            const pg_dst_type dst_type =
                pg_decode(batch.bytes + descriptor.offset, descriptor, PG_TUNNELS_OUTER).dst_type;
            heard->packets++;
            heard->unicast += dst_type != PG_DST_TYPE_MULTICAST && dst_type != PG_DST_TYPE_BROADCAST;
        }
    }
    worker->ops->status(worker, &heard->status);
    return true;
}

static void judge(pg_doctor *doctor, const char *name, const hearing *heard) {
    if (heard->unicast > 0) {
        pg_doctor_find(doctor, name, PG_FINDING_LEVEL_OK, "unicast traffic arrives");
    } else if (heard->status.trouble[0]) {
        pg_doctor_find(doctor, name, PG_FINDING_LEVEL_WARNING, "%s", heard->status.trouble);
        pg_doctor_advise("Check the cable, and run: sudo ip link set %s up", name);
    } else if (heard->packets > 0) {
        pg_doctor_find(doctor, name, PG_FINDING_LEVEL_WARNING,
                       "no unicast traffic in %d seconds, only broadcast and multicast", LISTENING_SECONDS);
        pg_doctor_advise("To see other machines, mirror their switch ports to this one, and leave out -p.");
    } else {
        pg_doctor_find(doctor, name, PG_FINDING_LEVEL_WARNING, "no traffic at all in %d seconds",
                       LISTENING_SECONDS);
        pg_doctor_advise("portglow -D shows which interfaces carry traffic.%s",
                         doctor->options->filter ? " The filter may also be too narrow." : "");
    }
}

static void check_traffic(pg_doctor *doctor, const char *name) {
    const pg_live_desc desc = {.interfaces = &name,
                               .interface_count = 1,
                               .filter = doctor->options->filter,
                               .no_promiscuous = doctor->options->no_promiscuous};
    pg_rx_queues queues = {0};
    pg_error error;
    hearing heard = {0};
    if (pg_live_open(&desc, &queues, &error) && listen_to(queues.list[0], &heard, &error))
        judge(doctor, name, &heard);
    else
        pg_doctor_find(doctor, name, PG_FINDING_LEVEL_FAILED, "%s", error.text);
    if (queues.count)
        warn_of_estimates(doctor, name, pg_live_estimates_segments(queues.list[0]));
    pg_rx_queues_close(&queues);
}

void pg_doctor_check_capture(pg_doctor *doctor) {
    if (pg_live_permitted()) {
        pg_doctor_find(doctor, "Capture rights", PG_FINDING_LEVEL_OK, "live capture is allowed");
    } else {
        pg_doctor_find(doctor, "Capture rights", PG_FINDING_LEVEL_ABSENT,
                       "files and the demo work, but -i needs this:");
        pg_doctor_advise("%s", pg_live_setcap_command().text);
    }
    const pg_strings *names = &doctor->options->interfaces;
    for (uint32_t index = 0; index < names->count; index++)
        check_traffic(doctor, names->list[index]);
}
